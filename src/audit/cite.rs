//! Cite: gives each finding the guideline clauses that bear on its rule.

use std::collections::HashMap;

use cordon_findings::Finding;
use cordon_guidelines::{Change, Library, Shelf};
use cordon_models::{Embedder, Progress};

use crate::config::Config;
use crate::error::Result;
use crate::input::{Target, inside};
use crate::models::Models;
use crate::report::{FindingEntry, Search};
use crate::shelves;

pub struct Citing<'a> {
    pub config: &'a Config,
    /// `None` when models are switched off.
    pub models: Option<&'a Models<'a>>,
    pub target: &'a Target,
    /// The guideline files and folders that the project's file names.
    pub folders: &'a [String],
    pub progress: &'a dyn Progress,
}

impl Citing<'_> {
    /// A failure costs citations, never findings: it is added to `problems`.
    pub fn cite(
        &self,
        findings: &[Finding],
        entries: &mut [FindingEntry],
        problems: &mut Vec<String>,
    ) -> Search {
        if findings.is_empty() {
            return Search::None;
        }
        self.try_cite(findings, entries, problems).unwrap_or_else(|cause| {
            problems.push(format!("guidelines were not searched: {cause}"));
            Search::None
        })
    }

    fn try_cite(
        &self,
        findings: &[Finding],
        entries: &mut [FindingEntry],
        problems: &mut Vec<String>,
    ) -> Result<Search> {
        let mut shelves = shelves::applying_to(self.config, &self.target.root);
        shelves.retain(Shelf::exists);
        let has_documents = !shelves.is_empty() || !self.folders.is_empty();
        let embedder = self.models.filter(|_| has_documents).map(Models::embedder).transpose()?.flatten();
        if !self.folders.is_empty() {
            shelves.insert(
                0,
                mirror_tree(
                    self.config,
                    self.target,
                    self.folders,
                    embedder.as_ref(),
                    self.progress,
                    problems,
                )?,
            );
        }
        let search = if embedder.is_some() { Search::Hybrid } else { Search::Keywords };
        let library = Library::open(&shelves, embedder, self.progress)?;
        let mut by_rule = HashMap::new();
        for (finding, entry) in findings.iter().zip(entries) {
            if !by_rule.contains_key(finding.rule.id) {
                by_rule.insert(finding.rule.id, library.cite(finding.rule)?);
            }
            entry.citations.clone_from(&by_rule[finding.rule.id]);
        }
        Ok(search)
    }
}

/// Brings the stored copy of a tree's own guideline documents up to date.
pub fn mirror_tree(
    config: &Config,
    target: &Target,
    folders: &[String],
    embedder: Option<&Embedder>,
    progress: &dyn Progress,
    problems: &mut Vec<String>,
) -> Result<Shelf> {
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
    Ok(shelf)
}
