//! Every rule of every crate.

use cordon_findings::{Rule, Selection};

use crate::error::{Error, Result};

pub fn rules() -> impl Iterator<Item = &'static Rule> + Clone {
    cordon_plc::rules().iter().chain(cordon_hardware::rules()).copied()
}

pub fn find(id: &str) -> Result<&'static Rule> {
    rules().find(|rule| rule.id.eq_ignore_ascii_case(id)).ok_or_else(|| Error::UnknownRule(id.to_owned()))
}

/// A misspelt `--select` would otherwise run no rule, and find nothing.
pub fn check_patterns<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Result<()> {
    match patterns.into_iter().find(|pattern| !rules().any(|rule| Selection::matches(pattern, rule))) {
        Some(unknown) => Err(Error::UnknownRule(unknown.clone())),
        None => Ok(()),
    }
}
