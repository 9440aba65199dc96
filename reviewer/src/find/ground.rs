//! Ties a model's claim to the bytes that it quotes, in lines that it was shown.

use std::collections::BTreeSet;

use cordon_findings::{Source, SourceId, Span};
use regex::Regex;

use crate::tree::Lines;

/// A shorter quote, such as `}` or `i`, points at nothing in particular.
const MIN_QUOTE_BYTES: usize = 4;

/// The lines that a model has been shown.
#[derive(Debug, Clone, Default)]
pub struct Seen(BTreeSet<(SourceId, u32)>);

impl Seen {
    pub fn add(&mut self, source: SourceId, numbers: impl IntoIterator<Item = u32>) {
        self.0.extend(numbers.into_iter().map(|number| (source, number)));
    }

    pub fn files(&self) -> BTreeSet<SourceId> {
        self.0.iter().map(|(source, _)| *source).collect()
    }

    pub fn has(&self, lines: Lines) -> bool {
        lines.numbers().all(|number| self.0.contains(&(lines.source, number)))
    }

    /// The place of the quote that is nearest to `line`. Only the white space at the ends of its lines may differ, and
    /// the margin that the line was shown with.
    pub fn locate(&self, source: &Source, quote: &str, line: u32) -> Option<Span> {
        let margins = [format!("{line} | "), format!("{line} + ")];
        let quote = margins.iter().find_map(|margin| quote.strip_prefix(margin)).unwrap_or(quote);
        if quote.trim().len() < MIN_QUOTE_BYTES || !quote.contains(char::is_alphanumeric) {
            return None;
        }
        let lines = quote.lines().map(str::trim).filter(|text| !text.is_empty()).map(regex::escape);
        let pattern = Regex::new(&lines.collect::<Vec<_>>().join(r"[ \t]*[\r\n]\s*")).ok()?;
        let places = pattern.find_iter(source.text()).map(|found| source.span(found.range()));
        let shown = places.filter(|&span| self.has(Lines::in_source(span, source)));
        shown.min_by_key(|span| source.line_of(span.start).abs_diff(line))
    }
}

#[cfg(test)]
mod tests {
    use cordon_findings::Sources;

    use super::*;

    #[test]
    fn a_quote_must_stand_in_the_file_and_have_been_shown() {
        let sources = Sources::from_iter([("a.st", "x := 1;\r\n  y := 2;\r\nx := 1;\r\nz := 3;\r\n")]);
        let (source, mut seen) = (&sources[SourceId(0)], Seen::default());
        seen.add(source.id(), 1..=3);
        let line_of = |quote, near| seen.locate(source, quote, near).map(|span| source.line_of(span.start));
        assert_eq!(line_of(" x := 1; ", 9), Some(3));
        assert_eq!(line_of("x := 1;\ny := 2;", 3), Some(1));
        assert_eq!(line_of("2 |   y := 2;", 2), Some(2));
        for ungrounded in ["z := 3;", "x := 2;", "x:=1;", "X := 1;", "x", "", "x := .;"] {
            assert_eq!(line_of(ungrounded, 1), None, "{ungrounded}");
        }
    }
}
