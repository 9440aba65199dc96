//! Cuts files and changes into passages that are reviewed one at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cordon_findings::{Source, SourceId, Sources};
use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Depth;
use crate::conversation::fenced;
use crate::tree::{Lines, is_export, line, outline};

/// About 1,500 tokens. A model overlooks more in a longer text.
pub const PASSAGE_BYTES: usize = 5000;
const DIFF_MARGIN: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mark {
    Kept,
    Added,
    Removed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Row {
    /// Of a removed line, the number of the line that follows it.
    number: u32,
    mark: Mark,
    text: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    pub source: SourceId,
    rows: Vec<Row>,
}

impl Passage {
    /// The lines of the file that it shows.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.rows.iter().filter(|row| row.mark != Mark::Removed).map(|row| row.number)
    }

    pub fn bytes(&self) -> usize {
        self.rows.iter().map(Row::bytes).sum()
    }

    /// What changed, or if nothing did, all of it.
    pub fn code(&self) -> String {
        let is_diff = self.rows.iter().any(|row| row.mark != Mark::Kept);
        let rows = self.rows.iter().filter(|row| !is_diff || row.mark != Mark::Kept);
        rows.map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    pub fn shown(&self, sources: &Sources) -> String {
        let shown = |Row { number, mark, text }: &Row| match mark {
            Mark::Kept => format!("{number} | {text}\n"),
            Mark::Added => format!("{number} + {text}\n"),
            Mark::Removed => format!("- {text}\n"),
        };
        fenced(&format!(
            "File {}\n{}",
            sources[self.source].path(),
            self.rows.iter().map(shown).collect::<String>()
        ))
    }
}

impl Row {
    fn bytes(&self) -> usize {
        self.text.len() + 8
    }
}

pub fn of_file(source: &Source) -> Vec<Passage> {
    let rows = code_lines(source).into_iter();
    split(source, rows.map(|number| Row { number, mark: Mark::Kept, text: line(source, number).to_owned() }))
}

/// The changed lines, with as much around them as the depth asks for.
pub fn of_change(source: &Source, old_text: &str, depth: Depth, sources: &Sources) -> Vec<Passage> {
    let old_file = Sources::from_iter([("", old_text)]);
    let [old, new] = [&old_file[SourceId(0)], source]
        .map(|file| (1..=file.line_count()).map(|number| line(file, number)).collect::<Vec<_>>());
    let (parts, code) = (outline(source), code_lines(source));
    let (mut shown, mut added, mut removed) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for (tag, gone, come) in
        capture_diff_slices(Algorithm::Patience, &old, &new).iter().map(|step| step.as_tag_tuple())
    {
        let first = come.start as u32 + 1;
        let place = Lines { source: source.id(), first, last: first.max(come.end as u32) };
        if tag != DiffTag::Equal && code.range(place.first - 1..=place.last).next().is_some() {
            let around = match depth {
                Depth::Diff => place.widened(DIFF_MARGIN, sources),
                _ => place.within(&parts, sources),
            };
            shown.extend(code.range(around.first..=around.last.max(around.first)).copied().chain([first]));
            added.extend(first..=come.end as u32);
            removed.entry(first).or_insert_with(Vec::new).extend(&old[gone]);
        }
    }
    let rows = shown.into_iter().flat_map(|number| {
        let row = move |mark, text: &str| Row { number, mark, text: text.to_owned() };
        let gone =
            removed.get(&number).into_iter().flatten().map(move |text: &&str| row(Mark::Removed, text));
        let mark = if added.contains(&number) { Mark::Added } else { Mark::Kept };
        gone.chain(new.get(number as usize - 1).map(|text| row(mark, text)))
    });
    let mut passages = split(source, rows);
    passages.retain(|passage| passage.rows.iter().any(|row| row.mark != Mark::Kept));
    passages
}

/// All lines, but in an XML export only those of the elements that hold typed code or rung text.
fn code_lines(source: &Source) -> BTreeSet<u32> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        let elements = ["Text", "Line", "ST", "Declaration", "STSource"];
        let any = elements.map(|name| format!(r"<{name}(?:\s[^>]*[^/])?>.*?</{name}>")).join("|");
        Regex::new(&format!(r#"(?s){any}|<(?i:Routine|Program|POU)\s[^>]*>"#)).expect("the pattern is valid")
    });
    if !is_export(source) {
        return (1..=source.line_count()).collect();
    }
    CODE.find_iter(source.text())
        .flat_map(|code| Lines::in_source(source.span(code.range()), source).numbers())
        .collect()
}

/// A full passage ends before the last function that starts in its second half. Only a passage of one long line is
/// larger than [`PASSAGE_BYTES`].
fn split(source: &Source, rows: impl Iterator<Item = Row>) -> Vec<Passage> {
    let starts: BTreeSet<u32> = outline(source).iter().map(|part| part.lines.first).collect();
    let (mut passages, mut open, mut bytes) = (Vec::new(), Vec::<Row>::new(), 0);
    for row in rows {
        while !open.is_empty() && bytes + row.bytes() > PASSAGE_BYTES {
            let start = open.iter().rposition(|row| starts.contains(&row.number));
            let rest = open.split_off(start.filter(|&start| start > open.len() / 2).unwrap_or(open.len()));
            passages.push(std::mem::replace(&mut open, rest));
            bytes = open.iter().map(Row::bytes).sum();
        }
        bytes += row.bytes();
        open.push(row);
    }
    passages.push(open);
    passages.retain(|rows| rows.iter().any(|row| !row.text.trim().is_empty()));
    passages.into_iter().map(|rows| Passage { source: source.id(), rows }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_change_shows_what_went_and_what_came() {
        let old: String = (1..=20).map(|number| format!("x{number};\n")).collect();
        let sources = Sources::from_iter([(
            "a.st",
            old.replace("x2;", "y;").replace("x20;\n", "").replace('\n', "\r\n"),
        )]);
        let passages = of_change(&sources[SourceId(0)], &old, Depth::Diff, &sources);
        let wanted = "File a.st\n1 | x1;\n- x2;\n2 + y;\n3 | x3;\n4 | x4;\n5 | x5;\n17 | x17;\n18 | x18;\n19 | x19;\n- x20;";
        assert_eq!(passages[0].shown(&sources), fenced(wanted));
    }

    #[test]
    fn of_an_export_only_the_code_is_shown() {
        let sources = Sources::from_iter([(
            "a.L5X",
            "<Tags>\n<Tag Name=\"a\"/>\n<Text>\n<![CDATA[XIC(a)OTE(b);]]>\n</Text>\n</Tags>",
        )]);
        assert_eq!(Vec::from_iter(of_file(&sources[SourceId(0)])[0].numbers()), [3, 4, 5]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_line_is_left_out_or_shown_twice(lengths in prop::collection::vec(0..3000usize, 1..30)) {
            let text: String = lengths.iter().map(|&length| format!("module m{};\n", "x".repeat(length))).collect();
            let sources = Sources::from_iter([("a.v", text)]);
            let source = &sources[SourceId(0)];
            for passages in [of_file(source), of_change(source, "", Depth::Context, &sources)] {
                prop_assert!(passages.iter().all(|passage| passage.bytes() <= PASSAGE_BYTES));
                prop_assert!(passages.iter().flat_map(Passage::numbers).eq(1..=lengths.len() as u32));
            }
        }
    }
}
