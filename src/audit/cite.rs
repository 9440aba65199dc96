//! Cite: gives each finding the guideline clauses that bear on its rule.

use std::cell::OnceCell;
use std::collections::HashMap;

use cordon_findings::Finding;
use cordon_guidelines::{Change, Library, Shelf};
use cordon_models::{Embedder, Progress};

use crate::config::Config;
use crate::error::Result;
use crate::input::{Target, inside};
use crate::models::Models;
use crate::report::{Report, Search};
use crate::shelves;

pub struct Citing<'a> {
    config: &'a Config,
    /// `None` when models are switched off.
    models: Option<&'a Models<'a>>,
    target: &'a Target,
    /// The guideline files and folders that the project's file names.
    folders: &'a [String],
    progress: &'a dyn Progress,
    library: OnceCell<Option<Library>>,
}

impl<'a> Citing<'a> {
    pub fn new(
        config: &'a Config,
        models: Option<&'a Models<'a>>,
        target: &'a Target,
        folders: &'a [String],
        progress: &'a dyn Progress,
    ) -> Self {
        Self { config, models, target, folders, progress, library: OnceCell::new() }
    }

    /// `findings` stands beside the report's. A failure costs citations, never findings.
    pub fn cite(&self, findings: &[&Finding], report: &mut Report) {
        let Some(library) = findings.first().and_then(|_| self.library(report)) else { return };
        let mut by_rule = HashMap::new();
        for (finding, entry) in findings.iter().zip(&mut report.findings) {
            let citations = by_rule.entry(finding.rule.id).or_insert_with(|| {
                library.cite(finding.rule).unwrap_or_else(|cause| {
                    report
                        .problems
                        .push(format!("guidelines were not searched for {}: {cause}", finding.rule.id));
                    Vec::new()
                })
            });
            entry.citations.clone_from(citations);
        }
    }

    /// Opened when it is first needed. The report is told how it searches, and of any failure.
    pub fn library(&self, report: &mut Report) -> Option<&Library> {
        let open = || {
            let failed = |cause| format!("guidelines were not searched: {cause}");
            self.open(report).map_err(|cause| report.problems.push(failed(cause))).ok()
        };
        self.library.get_or_init(open).as_ref()
    }

    fn open(&self, report: &mut Report) -> Result<Library> {
        let has_documents =
            !self.folders.is_empty() || !shelves::applying_to(self.config, &self.target.root).is_empty();
        let embedder = self.models.filter(|_| has_documents).map(Models::embedder).transpose()?.flatten();
        let Self { config, target, folders, progress, .. } = *self;
        let shelves = shelves_of(config, target, folders, embedder.as_ref(), progress, &mut report.problems)?;
        let search = if embedder.is_some() { Search::Hybrid } else { Search::Keywords };
        let library = Library::open(&shelves, embedder, progress)?;
        report.search = search;
        Ok(library)
    }
}

/// Every shelf that applies to a tree. The stored copy of its own guideline documents is brought up to date first.
pub fn shelves_of(
    config: &Config,
    target: &Target,
    folders: &[String],
    embedder: Option<&Embedder>,
    progress: &dyn Progress,
    problems: &mut Vec<String>,
) -> Result<Vec<Shelf>> {
    let mut shelves = shelves::applying_to(config, &target.root);
    if folders.is_empty() {
        return Ok(shelves);
    }
    let mut refuse = |name: &str, cause: &dyn std::fmt::Display| {
        problems.push(format!("the guideline {name} was not read: {cause}"))
    };
    let mut inputs = Vec::new();
    for folder in folders {
        let documents = match inside(&target.root, folder) {
            Ok(start) => shelves::read_documents(&start, |path| target.relative(path)),
            Err(cause) => vec![(target.root.join(folder), Err(cause))],
        };
        for (path, read) in documents {
            read.map_or_else(|cause| refuse(&target.relative(&path), &cause), |input| inputs.push(input));
        }
    }
    let shelf = shelves::mirror(config, &target.root);
    for failure in shelf.update(Change::Mirror(inputs), embedder, progress)?.failed {
        refuse(&failure.document, &failure.cause);
    }
    shelves.insert(0, shelf);
    Ok(shelves)
}
