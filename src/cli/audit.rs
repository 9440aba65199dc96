//! `cordon audit`

use std::path::PathBuf;

use super::Exit;
use super::delivery::{Delivery, ReportFlags, mind_interrupted_fixes, offer_fixes};
use super::flags::{CheckFlags, FixFlags};
use super::model_flags::ModelFlags;
use super::submit::ServerFlags;
use crate::audit::{Request, Session, model};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::input::Target;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, files or archives; `-` reads standard input [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The file name that standard input stands for
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    fixes: FixFlags,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    server: ServerFlags,
}

pub fn run(arguments: Arguments, config: &Config) -> Result<Exit> {
    run_with(arguments, config, |_, _| {})
}

/// `adjust` may change what the flags ask for.
pub fn run_with(
    arguments: Arguments,
    config: &Config,
    adjust: fn(&mut Request, &mut model::Options),
) -> Result<Exit> {
    let (mut request, mut models) = (arguments.checks.into(), arguments.models.into());
    adjust(&mut request, &mut models);
    let (delivery, fix_rules) = (Delivery::new(arguments.report)?, arguments.fixes.rules()?);
    let mut target = Target::new(&arguments.paths, arguments.stdin_name)?;
    if fix_rules.is_some() && target.snippet.is_some() {
        return Err(Error::Usage("`--fix` changes files, and standard input is none".to_owned()));
    }
    if let Some(submission) = arguments.server.connect(config, &arguments.paths, &mut target)? {
        return delivery.deliver(submission.audit(target, &request, models, delivery.writable())?);
    }
    let (root, may_write) = (target.root.clone(), fix_rules.as_ref().is_some_and(|rules| !rules.dry_run));
    let mut session = Session::start(config, models, &delivery)?;
    mind_interrupted_fixes(config, &root, may_write)?;
    session.confine(delivery.writable().into_iter().chain(may_write.then(|| root.clone())));
    let mut report = session.audit(target, &request, &delivery)?;
    fix_rules.map(|rules| offer_fixes(config, &root, &mut report, &rules, true)).transpose()?;
    delivery.deliver(report)
}
