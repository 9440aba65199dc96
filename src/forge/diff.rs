//! Which lines of a request can take a comment. The forge's own diff decides, since it refuses any other line.

use std::collections::{BTreeMap, HashMap};

use super::FileDiff;
use crate::git::Files;
use crate::input::Blob;
use crate::report::Place;

#[derive(Debug, Clone, PartialEq)]
pub struct Anchor {
    pub path: String,
    pub old_path: String,
    pub line: u32,
    /// An added line has none.
    pub old_line: Option<u32>,
}

pub struct Shown<'a> {
    diffs: HashMap<String, (String, Lines)>,
    files: &'a Files,
}

/// The old number of each line of the new side that is shown.
type Lines = BTreeMap<u32, Option<u32>>;

impl<'a> Shown<'a> {
    /// `files` is the new side.
    pub fn new(diffs: Vec<FileDiff>, files: &'a Files) -> Self {
        let diffs = diffs.into_iter().map(|diff| (diff.new_path, (diff.old_path, lines(&diff.hunks))));
        Self { diffs: diffs.collect(), files }
    }

    /// The first added line of a place, or else the first that is shown.
    pub fn anchor(&self, place: &Place) -> Option<Anchor> {
        let (old_path, lines) = self.diffs.get(&place.path).filter(|(_, lines)| !lines.is_empty())?;
        let Blob::Bytes(bytes) = self.files.get(&place.path)? else { return None };
        let first = git_line(bytes, place.line);
        let within = lines.range(first..=git_line(bytes, place.end_line).max(first));
        let (&line, &old_line) = within.min_by_key(|(_, old)| old.is_some())?;
        Some(Anchor { path: place.path.clone(), old_path: old_path.clone(), line, old_line })
    }
}

fn lines(hunks: &str) -> Lines {
    let (mut lines, mut next) = (Lines::new(), None);
    for text in hunks.split_terminator('\n') {
        match (text.as_bytes().first(), &mut next) {
            (Some(b'@'), _) => next = starts(text),
            (Some(b'-'), Some((old, _))) => *old += 1,
            (Some(b'+'), Some((_, new))) => {
                lines.insert(*new, None);
                *new += 1;
            }
            (Some(b' ') | None, Some((old, new))) => {
                lines.insert(*new, Some(*old));
                (*old, *new) = (*old + 1, *new + 1);
            }
            _ => {}
        }
    }
    lines
}

/// Of `@@ -3,7 +4,8 @@`.
fn starts(header: &str) -> Option<(u32, u32)> {
    let mut numbers = header.split(' ').skip(1).map(|range| range.get(1..)?.split(',').next()?.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

/// For Cordon a lone carriage return ends a line, and for git it does not.
fn git_line(bytes: &[u8], line: u32) -> u32 {
    let ends = (0..bytes.len()).filter(|&at| matches!(bytes[at..], [b'\n' | b'\r', ..]));
    let ends = ends.filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    1 + ends.take(line.saturating_sub(1) as usize).filter(|&at| bytes[at] == b'\n').count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shown_line_has_its_old_number_unless_it_is_added() {
        let hunks = "--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n+++i;\n a\n@@ -9,3 +10,2 @@ f()\n b\r\n-c\n-- d\n\\ No newline\n+e\n";
        assert_eq!(Vec::from_iter(lines(hunks)), [(1, None), (2, Some(1)), (10, Some(9)), (11, None)]);
    }

    #[test]
    fn lines_are_counted_as_git_counts_them() {
        assert_eq!([1, 2, 3, 4].map(|line| git_line(b"a\r\nb\rc\nd", line)), [1, 2, 2, 3]);
    }
}
