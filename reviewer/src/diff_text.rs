//! Two versions of some code, written as one diff: a line that starts with `-` is only in the first, one with `+` only
//! in the second, and one with a space in both.

use std::collections::BTreeSet;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct DiffText(String);

impl TryFrom<String> for DiffText {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.lines().find(|line| !line.is_empty() && !line.starts_with([' ', '+', '-'])) {
            Some(line) => Err(format!("a line has no mark: {line}")),
            None => Ok(Self(text)),
        }
    }
}

impl DiffText {
    pub fn before(&self) -> String {
        self.without('+')
    }

    pub fn after(&self) -> String {
        self.without('-')
    }

    /// The lines of the first version that are changed, or stand next to a change.
    pub fn touched_lines(&self) -> BTreeSet<u32> {
        let (mut lines, mut number) = (BTreeSet::new(), 0u32);
        for line in self.0.lines() {
            number += u32::from(!line.starts_with('+'));
            match line.chars().next() {
                Some('-') => lines.extend(number - 1..=number + 1),
                Some('+') => lines.extend([number, number + 1]),
                _ => {}
            }
        }
        lines
    }

    fn without(&self, mark: char) -> String {
        let lines = self.0.lines().filter(|line| !line.starts_with(mark));
        lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
    }
}
