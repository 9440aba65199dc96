//! What the REPL has its worker do: all that opens an audited file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::to_value;

use crate::audit::model::Options;
use crate::error::Result;
use crate::fix::{self, Answer, Journal, Rules};
use crate::report::FindingEntry;
use crate::worker::{self, Job};

/// The hidden subcommand that runs [`work`].
pub const WORKER_COMMAND: &str = "repl-worker";

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Gives the root and the report.
    Run { job: Box<Job>, options: Options },
    /// Gives what `Session::answer` does.
    Ask { question: String, finding: Box<FindingEntry>, options: Options },
    /// Gives a `Fixing`. The user has accepted each, unless it is a dry run.
    Fix { root: PathBuf, findings: Vec<FindingEntry>, dry_run: bool, allow_dirty: bool },
    /// Gives the number of the snapshot that takes the undoing back.
    Undo { root: PathBuf, snapshot: u64 },
}

pub fn work() -> Result<()> {
    worker::serve(true, |order, session, relay| {
        Ok(match order {
            Order::Run { job, options } => {
                session.options = options;
                to_value(job.run(session, relay)?)?
            }
            Order::Ask { question, finding, options } => {
                session.options = options;
                to_value(session.answer(&question, &finding, &relay.sources())?)?
            }
            Order::Fix { root, findings, dry_run, allow_dirty } => {
                let rules = Rules { dry_run, allow_dirty, ..Rules::default() };
                to_value(fix::apply(session.config, &root, &findings, &rules, &mut Answer::Yes)?)?
            }
            Order::Undo { root, snapshot } => {
                let journal = Journal::open(session.config, &root)?;
                to_value(journal.undo(&journal.find(&root, Some(snapshot))?, false)?)?
            }
        })
    })
}
