//! What the history knows of a project when a run starts, and the states that it gives the findings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cordon_findings::{Selection, Status};

use super::Store;
use super::decisions::Decision;
use super::history::open_findings;
use crate::catalogue;
use crate::error::Result;
use crate::report::pairing::{Likeness, pair, unpaired};
use crate::report::{FileEntry, FindingEntry, IdleCause, IdleWaiver, Origin, Report};

pub struct Memory {
    root: PathBuf,
    seen: Vec<FindingEntry>,
    decisions: Vec<Decision>,
}

impl Store {
    /// `root` is canonical.
    pub fn memory(&self, root: &Path) -> Result<Memory> {
        let seen = open_findings(&self.0, root)?.into_iter().map(|stored| stored.entry).collect();
        Ok(Memory { root: root.to_owned(), seen, decisions: self.decisions(root)? })
    }
}

impl Memory {
    /// Marks the report's findings as known or waived, and lists the decisions that no longer apply.
    pub fn recall(&self, report: &mut Report, selection: &Selection) {
        let reach = Reach::new(&self.root, &report.files, selection);
        let seen: Vec<_> = self.seen.iter().filter(|entry| reach.covers(entry)).collect();
        let decisions: Vec<_> =
            self.decisions.iter().filter(|decision| reach.covers(&decision.entry)).collect();
        mark_known(&self.root, &seen, &mut report.findings);
        for (decision, cause) in apply(&self.root, &decisions, &mut report.findings) {
            if cause == IdleCause::Expired || reach.would_find(&decision.entry, None) {
                let FindingEntry { location, rule, .. } = &decision.entry;
                let (path, waiver) = (location.path.clone(), decision.waiver.clone());
                report.idle_waivers.push(IdleWaiver {
                    path,
                    line: location.line,
                    rule: rule.clone(),
                    waiver,
                    cause,
                });
            }
        }
    }

    /// For the findings that a model adds.
    pub fn recall_later(&self, findings: &mut [FindingEntry]) {
        if !findings.is_empty() {
            mark_known(&self.root, &Vec::from_iter(&self.seen), findings);
            apply(&self.root, &Vec::from_iter(&self.decisions), findings);
        }
    }
}

/// Whether a stored path is no longer a file, or in an archive that is.
pub(super) fn is_gone(root: &Path, path: &str) -> bool {
    !root.join(path).ancestors().any(Path::is_file)
}

fn mark_known(root: &Path, seen: &[&FindingEntry], findings: &mut [FindingEntry]) {
    let pairs = pair(seen.iter().copied(), &*findings, &|path| is_gone(root, path));
    findings
        .iter_mut()
        .zip(pairs)
        .filter(|(_, pair)| pair.is_some_and(|(_, likeness)| likeness != Likeness::Worse))
        .for_each(|(finding, _)| finding.mark_known());
}

/// Returns those that waive nothing. A decision is about the code as it was: once that is edited, it lapses.
pub(super) fn apply<'a>(
    root: &Path,
    decisions: &[&'a Decision],
    findings: &mut [FindingEntry],
) -> Vec<(&'a Decision, IdleCause)> {
    let mut pairs =
        pair(decisions.iter().map(|decision| &decision.entry), &*findings, &|path| is_gone(root, path));
    pairs.iter_mut().for_each(|pair| *pair = pair.filter(|&(_, likeness)| likeness == Likeness::SameCode));
    let mut idle: Vec<_> = unpaired(decisions.len(), &pairs)
        .into_iter()
        .map(|index| (decisions[index], IdleCause::Stale))
        .collect();
    for (finding, pair) in findings.iter_mut().zip(pairs) {
        match pair.map(|(index, _)| decisions[index]) {
            Some(decision) if decision.has_expired() => idle.push((decision, IdleCause::Expired)),
            Some(decision) => finding.waive(decision.waiver.clone()),
            None => {}
        }
    }
    idle
}

/// How much of a project one run looked at. What it did not look at is neither fixed nor stale.
pub(super) struct Reach<'a> {
    root: &'a Path,
    files: HashMap<&'a str, &'a FileEntry>,
    selection: &'a Selection,
}

impl<'a> Reach<'a> {
    pub fn new(root: &'a Path, files: &'a [FileEntry], selection: &'a Selection) -> Self {
        Self {
            root,
            files: files.iter().map(|file| (file.path.trim_end_matches('/'), file)).collect(),
            selection,
        }
    }

    /// The file, archive or skipped folder that holds a finding.
    pub fn file(&self, finding: &FindingEntry) -> Option<&'a FileEntry> {
        let path = finding.location.path.as_str();
        let mut holders = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        holders.find_map(|holder| self.files.get(holder).copied())
    }

    /// Whether the run met the finding's file, or that file is gone.
    pub fn covers(&self, finding: &FindingEntry) -> bool {
        self.file(finding).is_some() || is_gone(self.root, &finding.location.path)
    }

    /// Whether the run would have reported the finding, were it still there. An analyzer or a model may not have
    /// run, so for theirs the file must also differ from `sha256`.
    pub fn would_find(&self, finding: &FindingEntry, sha256: Option<&str>) -> bool {
        let Some(file) = self.file(finding) else { return self.covers(finding) };
        file.status == Status::Read
            && match catalogue::find(&finding.rule) {
                Ok(rule) if finding.origin == Origin::Rule => self.selection.includes(rule),
                _ => sha256.is_some() && sha256 != file.sha256.as_deref(),
            }
    }
}
