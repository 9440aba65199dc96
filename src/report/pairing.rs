//! Tells which findings of two runs are the same fault. History, baselines, waivers and reviews all use it.

use std::collections::{HashMap, VecDeque};

use super::FindingEntry;

/// How far two findings agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// The same code, though it may have moved or been laid out anew.
    SameCode,
    /// The same fault in the same routine, in code that was edited.
    Edited,
}

/// What a finding is recognised by.
struct Traits<'a> {
    rule: &'a str,
    path: &'a str,
    file_name: &'a str,
    symbol: String,
    message: String,
    code: String,
}

type Key = for<'a> fn(&'a Traits) -> [&'a str; 5];

/// The closest kinds of match come first, so that a copy of a fault cannot take the place of the original.
const PASSES: [(Likeness, Key); 4] = [
    (Likeness::SameCode, |it| [it.rule, it.path, &it.symbol, &it.code, &it.message]),
    (Likeness::SameCode, |it| [it.rule, it.path, &it.symbol, &it.code, ""]),
    (Likeness::SameCode, |it| [it.rule, it.file_name, &it.symbol, &it.code, ""]),
    (Likeness::Edited, |it| [it.rule, it.path, &it.symbol, "", &it.message]),
];

/// For each new finding, the old one that it continues. No old one is used twice.
pub fn pair<'a>(
    old: impl IntoIterator<Item = &'a FindingEntry>,
    new: impl IntoIterator<Item = &'a FindingEntry>,
) -> Vec<Option<(usize, Likeness)>> {
    let old: Vec<Traits> = old.into_iter().map(Traits::of).collect();
    if old.is_empty() {
        return new.into_iter().map(|_| None).collect();
    }
    let new: Vec<Traits> = new.into_iter().map(Traits::of).collect();
    let (mut pairs, mut taken) = (vec![None; new.len()], vec![false; old.len()]);
    for (likeness, key) in PASSES {
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, traits) in old.iter().enumerate().filter(|&(index, _)| !taken[index]) {
            waiting.entry(key(traits)).or_default().push_back(index);
        }
        for (pair, traits) in pairs.iter_mut().zip(&new).filter(|(pair, _)| pair.is_none()) {
            if let Some(index) = waiting.get_mut(&key(traits)).and_then(VecDeque::pop_front) {
                (*pair, taken[index]) = (Some((index, likeness)), true);
            }
        }
    }
    pairs
}

/// The old findings that no new one continues, by their index.
pub fn unpaired(old: usize, pairs: &[Option<(usize, Likeness)>]) -> Vec<usize> {
    let mut left = vec![true; old];
    pairs.iter().flatten().for_each(|&(index, _)| left[index] = false);
    (0..old).filter(|&index| left[index]).collect()
}

impl<'a> Traits<'a> {
    fn of(finding: &'a FindingEntry) -> Self {
        let place = &finding.location;
        let (symbol, excerpt) = (place.symbol.as_deref().unwrap_or_default(), &place.excerpt);
        let message = without_rung_numbers(&finding.message);
        let code = if is_drawn(symbol, &excerpt.code) {
            format!("{message}{:?}", finding.figure)
        } else {
            // An export may number each line in the XML around it.
            let before = excerpt.before.rsplit("<![CDATA[").next().unwrap_or_default();
            let after = excerpt.after.split("]]>").next().unwrap_or_default();
            [before, "\0", &excerpt.code, "\0", after].into_iter().flat_map(str::split_whitespace).collect()
        };
        Self {
            rule: &finding.rule,
            path: &place.path,
            file_name: place.path.rsplit('/').next().unwrap_or_default(),
            symbol: without_rung_numbers(symbol),
            message,
            code,
        }
    }
}

/// Whether the text at a place describes a drawing, and so holds positions and serial numbers.
pub fn is_drawn(symbol: &str, code: &str) -> bool {
    let is_element = code.strip_prefix('<').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    is_element || symbol.contains("/rung ") || symbol.contains("/network ")
}

/// A rung's number changes whenever one is inserted above it.
pub fn without_rung_numbers(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    for letter in text.chars() {
        if !(letter.is_ascii_digit() && (kept.ends_with("rung ") || kept.ends_with("network "))) {
            kept.push(letter);
        }
    }
    kept
}
