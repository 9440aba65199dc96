//! Choosing findings and deciding on them, for the API and the UI.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::Scope;
use crate::config::parse_word;
use crate::error::{Error, Result};
use crate::report::WaiverKind;
use crate::store::{Listed, Store, decision};

/// An empty value chooses all, as a form sends one.
#[derive(Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Choice {
    /// Of open, waived, closed and fixed, with commas.
    pub standing: Option<String>,
    /// Of critical, high, medium and low, with commas.
    pub severity: Option<String>,
    /// Text that its id, rule, path or message holds.
    pub text: Option<String>,
    /// How many to pass over.
    pub offset: Option<u32>,
}

impl Choice {
    /// Returns how many there are in all, and at most `limit` of them. A slip must not pass for an empty list.
    pub fn apply(&self, mut findings: Vec<Listed>, limit: usize) -> Result<(usize, Vec<Listed>)> {
        fn words<T: DeserializeOwned>(given: &Option<String>) -> Result<Vec<T>> {
            let words = given.iter().flat_map(|list| list.split_terminator(','));
            words.map(|word| parse_word(word).map_err(|cause| Error::Usage(cause.to_string()))).collect()
        }
        let (standings, severities) = (words(&self.standing)?, words(&self.severity)?);
        let text = self.text.as_deref().unwrap_or_default().trim().to_lowercase();
        findings.retain(|Listed { entry, standing: own, .. }| {
            let texts = [&entry.id, &entry.rule, &entry.location.path, &entry.message];
            (standings.is_empty() || standings.contains(own))
                && (severities.is_empty() || severities.contains(&entry.severity))
                && texts.iter().any(|own| own.to_lowercase().contains(&text))
        });
        Ok((
            findings.len(),
            findings.into_iter().skip(self.offset.unwrap_or(0) as usize).take(limit).collect(),
        ))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InFile {
    /// The finding's file. It is needed only where several have the same id.
    pub path: Option<String>,
}

impl InFile {
    pub fn find(&self, store: &Store, scope: &Scope, id: &str) -> Result<Listed> {
        store.project_finding(&scope.project, id, self.path.as_deref())
    }
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Waive,
    Close,
    Reopen,
}

#[derive(Deserialize, ToSchema)]
pub struct Decision {
    /// To accept the risk, to say that it is no fault, or to withdraw either.
    action: Action,
    /// Needed but to reopen. Every report shows it.
    #[serde(default)]
    reason: String,
    /// The last day on which it counts: a date such as 2030-06-30, or a span such as 90d.
    until: Option<String>,
}

impl Decision {
    pub fn make(&self, store: &mut Store, scope: &Scope, finding: &Listed) -> Result<()> {
        let kind = match self.action {
            Action::Waive => Some(WaiverKind::Waived),
            Action::Close => Some(WaiverKind::Closed),
            Action::Reopen => None,
        };
        let until = self.until.as_deref().map(str::trim).filter(|until| !until.is_empty());
        let waiver = kind.map(|kind| decision(kind, &self.reason, until)).transpose()?;
        store.triage(&scope.actor, &scope.project, finding, waiver)
    }
}

#[derive(Deserialize, ToSchema)]
pub struct Comment {
    pub text: String,
}
