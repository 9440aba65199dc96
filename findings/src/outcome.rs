//! What an analysis returns.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::{Coverage, Finding, SourceId};

#[derive(Debug, Default)]
pub struct Outcome {
    /// In any order; the report sorts them.
    pub findings: Vec<Finding>,
    /// One entry for each source that the analysis took as its own.
    pub coverage: BTreeMap<SourceId, Coverage>,
    /// Listings that the report carries beside the findings, such as clock domains.
    pub tables: Vec<Table>,
}

/// A listing that every output format can show with no knowledge of its subject.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Table {
    /// For programs, such as `clock-domains`.
    pub kind: String,
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Outcome {
    /// Records coverage for a source, on top of any that it has.
    pub fn cover(&mut self, source: SourceId, coverage: Coverage) {
        match self.coverage.entry(source) {
            Entry::Occupied(known) => known.into_mut().absorb(coverage),
            Entry::Vacant(free) => drop(free.insert(coverage)),
        }
    }

    pub fn merge(&mut self, other: Outcome) {
        self.findings.extend(other.findings);
        self.tables.extend(other.tables);
        for (source, coverage) in other.coverage {
            self.cover(source, coverage);
        }
    }
}
