//! What the history knows of a project when a run starts, and the states that it gives the findings.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use cordon_findings::{Selection, Status};

use super::Store;
use super::decisions::Decision;
use crate::catalogue;
use crate::error::Result;
use crate::report::pairing::{Likeness, pair, unpaired};
use crate::report::{FileEntry, FindingEntry, IdleCause, IdleWaiver, Origin, Report};

pub struct Memory {
    presence: Presence,
    seen: Vec<FindingEntry>,
    decisions: Vec<Decision>,
}

impl Store {
    /// `root` is canonical.
    pub fn memory(&self, root: &Path) -> Result<Memory> {
        let seen = self.open_findings(root)?.into_iter().map(|stored| stored.entry).collect();
        Ok(Memory { presence: self.presence(root)?, seen, decisions: self.decisions(root)? })
    }

    pub(super) fn presence(&self, root: &Path) -> Result<Presence> {
        Ok(if self.is_shared {
            Presence::Listed(self.listing(root)?)
        } else {
            Presence::OnDisk(root.to_owned())
        })
    }
}

impl Memory {
    /// Marks the report's findings as known or waived, and lists the decisions that no longer apply.
    pub fn recall(&self, report: &mut Report, selection: &Selection) {
        let reach = Reach::new(&self.presence, &report.files, selection);
        let seen: Vec<_> = self.seen.iter().filter(|entry| reach.covers(entry)).collect();
        let decisions: Vec<_> =
            self.decisions.iter().filter(|decision| reach.covers(&decision.entry)).collect();
        mark_known(&self.presence, &seen, &mut report.findings);
        for (decision, cause) in apply(&self.presence, &decisions, &mut report.findings) {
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
            mark_known(&self.presence, &Vec::from_iter(&self.seen), findings);
            apply(&self.presence, &Vec::from_iter(&self.decisions), findings);
        }
    }
}

/// Which files a project holds.
pub(super) enum Presence {
    OnDisk(PathBuf),
    /// A server knows only what its runs have listed.
    Listed(HashSet<String>),
}

impl Presence {
    /// Whether a stored path is no longer a file, or in an archive that is.
    pub fn is_gone(&self, path: &str) -> bool {
        match self {
            Self::OnDisk(root) => !root.join(path).ancestors().any(Path::is_file),
            Self::Listed(paths) => !holders(path).any(|holder| paths.contains(holder)),
        }
    }
}

/// Each folder or archive above a path, and then the path.
fn holders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

fn mark_known(presence: &Presence, seen: &[&FindingEntry], findings: &mut [FindingEntry]) {
    let pairs = pair(seen.iter().copied(), &*findings, &|path| presence.is_gone(path));
    findings
        .iter_mut()
        .zip(pairs)
        .filter(|(_, pair)| pair.is_some_and(|(_, likeness)| likeness != Likeness::Worse))
        .for_each(|(finding, _)| finding.mark_known());
}

/// Returns those that waive nothing. A decision is about the code as it was: once that is edited, it lapses.
pub(super) fn apply<'a>(
    presence: &Presence,
    decisions: &[&'a Decision],
    findings: &mut [FindingEntry],
) -> Vec<(&'a Decision, IdleCause)> {
    let mut pairs =
        pair(decisions.iter().map(|decision| &decision.entry), &*findings, &|path| presence.is_gone(path));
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
    presence: &'a Presence,
    files: HashMap<&'a str, &'a FileEntry>,
    selection: &'a Selection,
}

impl<'a> Reach<'a> {
    pub fn new(presence: &'a Presence, files: &'a [FileEntry], selection: &'a Selection) -> Self {
        Self {
            presence,
            files: files.iter().map(|file| (file.path.trim_end_matches('/'), file)).collect(),
            selection,
        }
    }

    /// The file, archive or skipped folder that holds a finding.
    pub fn file(&self, finding: &FindingEntry) -> Option<&'a FileEntry> {
        self.holder(&finding.location.path)
    }

    fn holder(&self, path: &str) -> Option<&'a FileEntry> {
        holders(path).find_map(|holder| self.files.get(holder).copied())
    }

    /// Whether the run met the finding's file, or that file is gone.
    pub fn covers(&self, finding: &FindingEntry) -> bool {
        self.file(finding).is_some() || self.presence.is_gone(&finding.location.path)
    }

    /// Whether the run would have reported the finding, were it still there. An analyzer or a model may not have
    /// run, so for theirs the file must also differ from `sha256`.
    pub fn would_find(&self, finding: &FindingEntry, sha256: Option<&str>) -> bool {
        let Some(file) = self.file(finding) else { return self.covers(finding) };
        // A fault that spans files vanishes when one of them is left out.
        let is_seen = |path: &str| {
            self.holder(path).map_or_else(|| self.presence.is_gone(path), |file| file.status == Status::Read)
        };
        file.status == Status::Read
            && finding.related.iter().all(|related| is_seen(&related.place.path))
            && match catalogue::find(&finding.rule) {
                Ok(rule) if finding.origin == Origin::Rule => self.selection.includes(rule),
                _ => sha256.is_some() && sha256 != file.sha256.as_deref(),
            }
    }
}
