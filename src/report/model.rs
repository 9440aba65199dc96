//! What the report says of a model's work.

use cordon_models::Identity;
use serde::{Deserialize, Serialize};

use super::{FindingEntry, Origin};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum ModelWork {
    Off,
    NotInstalled,
    /// No finding was of a kind to patch.
    NotNeeded,
    Failed,
    Ran {
        #[serde(flatten)]
        identity: Identity,
        tried: usize,
        verified: usize,
    },
}

impl ModelWork {
    /// For the summary of every format: each a label and its text.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let text = match self {
            Self::Off => "switched off".to_owned(),
            Self::NotInstalled => {
                "none installed; `--pull starter` adds verified patches and guideline search by meaning"
                    .to_owned()
            }
            Self::NotNeeded => "not run, as there was nothing for it to patch".to_owned(),
            Self::Failed => "failed".to_owned(),
            Self::Ran { identity, tried, verified } => {
                format!(
                    "{} on {}; {verified} of {tried} patches passed the rules",
                    identity.name, identity.ran_on
                )
            }
        };
        vec![("model", text)]
    }

    /// Each model that ran.
    pub fn identities(&self) -> Vec<&Identity> {
        match self {
            Self::Ran { identity, .. } => vec![identity],
            _ => Vec::new(),
        }
    }
}

/// What a model said of a finding, for every format: each a label and its text.
pub fn remarks(finding: &FindingEntry) -> Vec<(&'static str, String)> {
    let found =
        (finding.origin == Origin::Model).then(|| ("origin", "a model found this, and no rule".to_owned()));
    found.into_iter().collect()
}
