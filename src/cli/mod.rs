//! The command line: parses arguments, calls the library and prints.

mod audit;
mod guidelines;
mod models;
mod plc;
mod rules;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use cordon_findings::STACK_BYTES;

use crate::config::Config;
use crate::error::Result;

#[derive(Parser)]
#[command(name = "cordon", version, about, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, env = "CORDON_THREADS", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Audit folders, files and archives
    Audit(audit::Arguments),
    /// Look into PLC projects
    #[command(subcommand)]
    Plc(plc::Command),
    /// List, explain and test the rules
    #[command(subcommand)]
    Rules(rules::Command),
    /// Add and search the site's own guidelines
    #[command(subcommand)]
    Guidelines(guidelines::Command),
    /// Install, run and time models
    #[command(subcommand)]
    Models(models::Command),
    #[command(name = crate::models::BROKER_COMMAND, hide = true)]
    Broker,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Clean = 0,
    /// The command could not run.
    Failed = 1,
    /// A finding at or above `--fail-on`, a difference or a counterexample.
    Found = 2,
    /// Nothing of that kind, but something was not audited or not decided.
    Incomplete = 3,
    Interrupted = 130,
}

impl Exit {
    fn of(found: bool, complete: bool) -> Self {
        match (found, complete) {
            (true, _) => Self::Found,
            (false, true) => Self::Clean,
            (false, false) => Self::Incomplete,
        }
    }
}

pub fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => run(cli).unwrap_or_else(|error| {
            terminal::error(&error);
            Exit::Failed
        }),
        // clap's own exit code for bad usage is 2, which here means a finding.
        Err(usage) if usage.print().is_err() || usage.use_stderr() => Exit::Failed,
        Err(_) => Exit::Clean,
    };
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    terminal::exit_on_interrupt();
    let config = Config::load()?;
    let threads = cli.threads.map(usize::from).or(config.settings.threads).unwrap_or(0);
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build_global()?;
    // On one of the pool's threads, whose stacks the nesting limits are made for.
    rayon::scope(|_| match cli.command {
        Command::Audit(arguments) => audit::run(arguments, &config),
        Command::Plc(command) => plc::run(command, &config),
        Command::Rules(command) => rules::run(command),
        Command::Guidelines(command) => guidelines::run(command, &config),
        Command::Models(command) => models::run(command, &config),
        Command::Broker => Ok(cordon_airgap::serve().map(|()| Exit::Clean)?),
    })
}

/// For commands that read input and write no report. Where the kernel has no seal they run all the same.
fn seal() {
    let _ = cordon_airgap::seal();
}
