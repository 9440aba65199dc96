//! A fix as a unified diff.

use std::collections::BTreeMap;

use cordon_findings::Source;
use similar::TextDiff;

use super::report::Texts;
use crate::fix::with_line_ends_of;
use crate::report::{EditEntry, FixEntry};

const CONTEXT_LINES: u32 = 3;

/// `None` if some edit is in no file of its own.
pub fn of(fix: &FixEntry, texts: &Texts) -> Option<String> {
    let mut by_file: BTreeMap<&str, Vec<&EditEntry>> = BTreeMap::new();
    fix.edits.iter().for_each(|edit| by_file.entry(&edit.place.path).or_default().push(edit));
    let file = |(path, edits)| of_file(texts.get(path).filter(|source| source.archive().is_none())?, edits);
    by_file.into_iter().map(file).collect()
}

/// Only the lines around the edits are compared, as an export may have millions.
fn of_file(source: &Source, mut edits: Vec<&EditEntry>) -> Option<String> {
    edits.sort_by_key(|edit| edit.bytes);
    let first = source.line_of(edits.first()?.bytes[0]).saturating_sub(CONTEXT_LINES).max(1);
    let beyond = source.line_of(edits.last()?.bytes[1]) + CONTEXT_LINES + 1;
    let start_of = |line| match line <= source.line_count() {
        true => source.line_span(line).start as usize,
        false => source.text().len(),
    };
    let (text, start) = (source.text(), start_of(first));
    let old = text.get(start..start_of(beyond))?;
    let (mut new, mut done) = (String::new(), start);
    for edit in edits {
        let [from, to] = edit.bytes.map(|offset| offset as usize);
        new += text.get(done..from)?;
        new += &with_line_ends_of(text, from, &edit.replacement);
        done = to;
    }
    new += text.get(done..start + old.len())?;

    let (compared, path) = (TextDiff::from_lines(old, new.as_str()), source.path());
    // A tab ends a name that holds spaces.
    let end = if path.contains(' ') { "\t" } else { "" };
    let mut diff = format!("--- a/{path}{end}\n+++ b/{path}{end}\n");
    for hunk in compared.grouped_ops(CONTEXT_LINES as usize) {
        let range = |from: usize, to: usize| {
            format!("{},{}", first as usize + from - usize::from(from == to), to - from)
        };
        let (head, tail) = (hunk.first()?, hunk.last()?);
        let before = range(head.old_range().start, tail.old_range().end);
        diff += &format!("@@ -{before} +{} @@\n", range(head.new_range().start, tail.new_range().end));
        for change in hunk.iter().flat_map(|step| compared.iter_changes(step)) {
            let mark = if change.missing_newline() { "\n\\ No newline at end of file\n" } else { "" };
            diff += &format!("{}{}{mark}", change.tag(), change.value());
        }
    }
    Some(diff)
}
