//! What the rules say of one tree.

use cordon_findings::{Outcome, Sources};

use super::check::Checks;
use super::preferences::Settled;
use super::{coverage, describe, waivers};
use crate::input::Tree;
use crate::report::{FileEntry, FindingEntry, IdleWaiver};

pub struct Analysis {
    pub tree: Tree,
    /// The sources with their secrets masked.
    pub shown: Sources,
    /// Its findings are sorted, worst first.
    pub outcome: Outcome,
    /// One for each of the outcome's findings, in the same order.
    pub entries: Vec<FindingEntry>,
    pub files: Vec<FileEntry>,
    pub idle_waivers: Vec<IdleWaiver>,
    /// What went wrong that is no one file's gap.
    pub problems: Vec<String>,
}

impl Analysis {
    pub fn of(tree: Tree, checks: &Checks, settled: &Settled) -> Self {
        let mut outcome = checks.run(&tree.sources);
        describe::sort(&mut outcome.findings, &tree.sources);
        let shown = describe::mask_secrets(&tree.sources, &outcome.findings);
        let mut files = coverage::file_entries(&tree, &outcome);
        coverage::exclude_unchecked(&mut files, &settled.preferences.selection);
        let mut entries = describe::entries(&outcome.findings, &shown);
        let idle_waivers = waivers::apply(&outcome, &mut entries, &shown, settled);
        Self { tree, shown, outcome, entries, files, idle_waivers, problems: Vec::new() }
    }
}
