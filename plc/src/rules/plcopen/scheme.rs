//! The naming scheme that a project follows, as its own names show it.

use std::collections::BTreeMap;

use crate::analysis::words::words;

/// Fewer names of one kind than this show no scheme.
const FEWEST_NAMES: usize = 4;
/// A longer first word is a word of the name, and no prefix.
const LONGEST_PREFIX: usize = 4;

/// Each item whose name lacks the prefix that three in four of its kind have, with its kind and that prefix.
pub fn outliers<'n, K: Ord + Clone, T>(names: impl Iterator<Item = (K, &'n str, T)>) -> Vec<(T, K, &'n str)> {
    let mut kinds = BTreeMap::<K, Vec<_>>::new();
    for (kind, name, item) in names {
        kinds.entry(kind).or_default().push((name, item));
    }
    let mut found = Vec::new();
    for (kind, named) in kinds.into_iter().filter(|(_, named)| named.len() >= FEWEST_NAMES) {
        let mut counts = BTreeMap::<&str, usize>::new();
        named
            .iter()
            .filter_map(|(name, _)| prefix(name))
            .for_each(|prefix| *counts.entry(prefix).or_default() += 1);
        if let Some((usual, _)) = counts.into_iter().find(|&(_, count)| count * 4 >= named.len() * 3) {
            // In `IEStop` the prefix runs into the first word.
            let has_it = |name: &str| {
                let rest = name.trim_start_matches('_').strip_prefix(usual);
                rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
            };
            let others = named.into_iter().filter(|(name, _)| !has_it(name));
            found.extend(others.map(|(_, item)| (item, kind.clone(), usual)));
        }
    }
    found
}

/// The `b` of `bRun`, or the `ST` of `ST_Valve`. A capitalised word, as in `PumpOn`, is none.
fn prefix(name: &str) -> Option<&str> {
    let name = name.trim_start_matches('_');
    let [first, _, ..] = &words(name)[..] else { return None };
    let written = name.get(..first.len())?;
    (first.len() <= LONGEST_PREFIX && (written == first || written == first.to_uppercase()))
        .then_some(written)
}
