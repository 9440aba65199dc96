//! The kinds of work that a model can be given.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Job {
    /// Repair a rule's finding.
    Patch,
    /// Say what a rule's finding leads to.
    Explain,
    /// Say whether a finding is true.
    Triage,
    /// Find what no rule describes.
    Find,
}

impl Job {
    pub const ALL: [Job; 4] = [Job::Patch, Job::Explain, Job::Triage, Job::Find];
}

impl fmt::Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Job::Patch => "patch",
            Job::Explain => "explain",
            Job::Triage => "triage",
            Job::Find => "find",
        })
    }
}
