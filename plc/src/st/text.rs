//! ST as the parser sees it, with the way back to the user's file.

use std::borrow::Cow;
use std::ops::Range;

use cordon_findings::{Source, SourceId, Span};

/// Text to parse: a slice of a file, or pieces put together from CDATA, escaped XML, JSON or tokens.
#[derive(Debug, Clone)]
pub struct Text<'a> {
    text: Cow<'a, str>,
    /// Where an empty text lies.
    origin: Span,
    pieces: Vec<Piece>,
}

#[derive(Debug, Clone, Copy)]
struct Piece {
    /// Where it starts in the text.
    start: u32,
    in_file: (u32, u32),
    /// Offsets within it map one to one.
    verbatim: bool,
}

impl<'a> Text<'a> {
    pub fn whole(source: &'a Source) -> Self {
        Self::verbatim(source.text(), source.id(), 0)
    }

    /// Text that stands in the file exactly so, from `offset`.
    pub fn verbatim(text: &'a str, source: SourceId, offset: usize) -> Self {
        let origin = Span::new(source, offset..offset + text.len());
        Self { text: Cow::Borrowed(text), origin, pieces: Vec::new() }
    }

    /// An empty text to push pieces on. `origin` is the element that holds them.
    pub fn empty(origin: Span) -> Self {
        Self { text: Cow::Borrowed(""), origin, pieces: Vec::new() }
    }

    /// Adds text that stands at `span`. If it is as long as the span, offsets within it are exact; otherwise, as
    /// for an entity or a token, all of it maps to the whole span. Only for a text that began [`Text::empty`].
    pub fn push(&mut self, text: &str, span: Span) {
        if !text.is_empty() {
            let verbatim = text.len() == span.range().len();
            self.pieces.push(Piece {
                start: self.text.len() as u32,
                in_file: (span.start, span.end),
                verbatim,
            });
            self.text.to_mut().push_str(text);
        }
    }

    /// Adds text that the file does not hold, such as a line end between two elements.
    pub fn push_filler(&mut self, text: &str) {
        let end = self.pieces.last().map_or(self.origin.start, |piece| piece.in_file.1);
        self.push(text, Span { start: end, end, ..self.origin });
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The span in the file of a range of this text.
    pub fn span(&self, range: Range<usize>) -> Span {
        let (start, end) = (range.start as u32, range.end as u32);
        if self.pieces.is_empty() {
            return Span { start: self.origin.start + start, end: self.origin.start + end, ..self.origin };
        }
        let piece_at =
            |offset: u32| self.pieces[self.pieces.partition_point(|piece| piece.start <= offset) - 1];
        let (first, last) = (piece_at(start), piece_at(end.saturating_sub(1).max(start)));
        let start = first.in_file.0 + if first.verbatim { start - first.start } else { 0 };
        let end = if last.verbatim { last.in_file.0 + (end - last.start) } else { last.in_file.1 };
        Span { start, end: end.max(start), ..self.origin }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_map_back_across_an_entity() {
        let file = "<x>a &lt; bc</x>";
        let at = |range| Span::new(SourceId(0), range);
        let mut text = Text::empty(at(0..file.len()));
        text.push("a ", at(3..5));
        text.push("<", at(5..9));
        text.push(" bc", at(9..12));
        text.push_filler("\n");
        assert_eq!(text.as_str(), "a < bc\n");
        assert_eq!(&file[text.span(4..6).range()], "bc");
        assert_eq!(&file[text.span(0..3).range()], "a &lt;");
    }
}
