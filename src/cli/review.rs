//! `cordon review`

use std::path::{Path, PathBuf};

use super::Exit;
use super::delivery::{Delivery, ReportFlags, mind_interrupted_fixes, offer_fixes};
use super::flags::{CheckFlags, CommitFlags, FixFlags};
use super::forge::{self, ForgeFlags};
use super::model_flags::ModelFlags;
use crate::audit::Session;
use crate::config::Config;
use crate::error::Result;
use crate::fix::Rules;
use crate::git::{Subject, Workspace};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("uncommitted").conflicts_with_all(["revision", "branch"]))]
pub struct Arguments {
    #[command(flatten)]
    commits: CommitFlags,
    /// What is staged for the next commit
    #[arg(long, group = "uncommitted")]
    staged: bool,
    /// All that is not committed, new files too
    #[arg(long, group = "uncommitted")]
    dirty: bool,
    /// A unified diff against this folder, applied or not; `-` reads standard input
    #[arg(long, value_name = "FILE", group = "uncommitted")]
    patch: Option<PathBuf>,
    #[command(flatten)]
    forge: ForgeFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    fixes: FixFlags,
    #[command(flatten)]
    models: ModelFlags,
}

pub fn run(arguments: Arguments, config: &Config) -> Result<Exit> {
    let delivery = Delivery::new(arguments.report)?;
    if arguments.forge.are_given() {
        let (request, options) = (arguments.checks.into(), arguments.models.into());
        return forge::run(arguments.forge, arguments.fixes.is_dry_run(), request, options, delivery, config);
    }
    let fix_rules = arguments.fixes.rules()?;
    let subject = match arguments.patch {
        Some(file) => Subject::Patch(file),
        None if arguments.staged => Subject::Staged,
        None if arguments.dirty => Subject::Dirty,
        None => arguments.commits.into(),
    };
    let mut session = Session::start(config, arguments.models.into(), &delivery)?;
    let workspace = Workspace::around(Path::new("."))?;
    let may_write = fix_rules.as_ref().is_some_and(|rules| !rules.dry_run);
    mind_interrupted_fixes(config, &workspace.root, may_write)?;
    session.confine(delivery.writable().into_iter().chain(may_write.then(|| workspace.root.clone())));
    let mut report = session.review(&workspace, &subject, &arguments.checks.into(), &delivery)?;
    if let Some(rules) = fix_rules {
        // Uncommitted work is what was asked about.
        let rules = Rules { allow_dirty: rules.allow_dirty || arguments.staged || arguments.dirty, ..rules };
        offer_fixes(config, &workspace.root, &mut report, &rules, arguments.dirty)?;
    }
    delivery.deliver(report)
}
