//! One run of the pipeline, as a face orders it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::audit::{DEDUP_RULES, Request, Session, Watcher};
use crate::error::{At, Result};
use crate::fix::Journal;
use crate::git::{Subject, Workspace};
use crate::input::Target;
use crate::report::Report;

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub scope: Scope,
    /// See [`Target::seen_from`].
    pub here: PathBuf,
    pub request: Request,
    pub no_model: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    Paths(Vec<PathBuf>),
    Snippet {
        name: Option<String>,
        text: String,
    },
    /// In the repository around a folder.
    Change(PathBuf, Change),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Revision(String),
    Branch { tip: String, base: Option<String> },
    Staged,
    Dirty,
    PatchFile(PathBuf),
    PatchText(String),
}

impl Job {
    /// As `cordon dedup` does it.
    pub fn into_dedup(mut self) -> Self {
        self.request.select = DEDUP_RULES.map(str::to_owned).to_vec();
        Self { no_model: true, ..self }
    }

    /// The report, with the folder that its paths start from.
    pub fn run(self, session: &mut Session, watcher: &dyn Watcher) -> Result<(PathBuf, Report)> {
        let was_off = session.options.no_model;
        session.options.no_model |= self.no_model;
        let result = self.scope.run(&self.here, session, &self.request, watcher);
        session.options.no_model = was_off;
        let (root, mut report) = result?;
        if Journal::is_pending(session.config, &root) {
            let problem = "a fix was interrupted here, or is under way; `cordon fix history` rolls it back";
            report.problems.push(problem.to_owned());
            report.conclude();
        }
        Ok((root, report))
    }
}

impl Scope {
    fn run(
        self,
        here: &Path,
        session: &Session,
        request: &Request,
        watcher: &dyn Watcher,
    ) -> Result<(PathBuf, Report)> {
        let audit = |target: Target| {
            let target = target.seen_from(here.canonicalize().at(here)?);
            Ok((target.root.clone(), session.audit(target, request, watcher)?))
        };
        match self {
            Self::Paths(paths) => {
                audit(Target::new(&Vec::from_iter(paths.into_iter().map(not_stdin)), None)?)
            }
            Self::Snippet { name, text } => audit(Target::of_text(name, text)?),
            Self::Change(folder, change) => {
                let (workspace, scratch) =
                    (Workspace::around(&folder)?, tempfile::tempdir().at("a temporary folder")?);
                let subject = match change {
                    Change::Revision(text) => Subject::Revision(text),
                    Change::Branch { tip, base } => Subject::Branch { tip, base },
                    Change::Staged => Subject::Staged,
                    Change::Dirty => Subject::Dirty,
                    Change::PatchFile(file) => Subject::Patch(not_stdin(file)),
                    Change::PatchText(text) => {
                        let file = scratch.path().join("given.diff");
                        std::fs::write(&file, text).at(&file)?;
                        Subject::Patch(file)
                    }
                };
                Ok((workspace.root.clone(), session.review(&workspace, &subject, request, watcher)?))
            }
        }
    }
}

/// Standard input holds the worker's orders, so `-` is a file's name here.
fn not_stdin(path: PathBuf) -> PathBuf {
    if path.as_os_str() == "-" { PathBuf::from("./-") } else { path }
}
