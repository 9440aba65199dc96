//! Every rule of every crate.

use cordon_findings::{Rule, Selection};
use cordon_languages::analyzers;

use crate::error::{Error, Result};

pub fn rules() -> impl Iterator<Item = &'static Rule> + Clone {
    cordon_plc::rules().iter().chain(cordon_hardware::rules()).copied()
}

pub fn find(id: &str) -> Result<&'static Rule> {
    rules().find(|rule| rule.id.eq_ignore_ascii_case(id)).ok_or_else(|| Error::UnknownRule(id.to_owned()))
}

/// A misspelt `--select` would otherwise run no rule, and find nothing.
pub fn check_patterns<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let is_known =
        |pattern: &str| analyzers::knows(pattern) || rules().any(|rule| Selection::matches(pattern, rule));
    match patterns.into_iter().find(|pattern| !is_known(pattern)) {
        Some(unknown) => Err(Error::UnknownRule(unknown.clone())),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use cordon_guidelines::Library;

    use super::*;

    #[test]
    fn every_rule_has_its_own_id_examples_and_a_built_in_clause() {
        assert_eq!(rules().map(|rule| rule.id).collect::<HashSet<_>>().len(), rules().count());
        let library = Library::open(&[], None, &()).unwrap();
        // These two need settings as well as code, and have tests of their own.
        let needs_examples =
            |rule: &Rule| !["plc/property-violated", "device/known-advisory"].contains(&rule.id);
        let is_bare = |rule: &&Rule| {
            (needs_examples(rule) && (rule.hits.is_empty() || rule.misses.is_empty()))
                || library.cite(rule).unwrap().len() != 1
        };
        assert_eq!(rules().filter(is_bare).map(|rule| rule.id).collect::<Vec<_>>(), [""; 0]);
    }
}
