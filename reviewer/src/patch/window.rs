//! The few lines that a model is asked to rewrite, and turning its answer into an edit of the file.

use std::ops::Range;

use cordon_findings::{Edit, Source, Span};

use crate::tree::is_export;

/// A longer stretch is no local patch.
const MAX_LINES: u32 = 24;
const MAX_BYTES: usize = 1500;

/// A finding's other places are taken into the wider window if they are this near.
const NEAR_LINES: u32 = 6;

const CODE_STARTS: &str = "<![CDATA[";
const CODE_ENDS: &str = "]]>";

#[derive(Debug, Clone, Copy)]
pub struct Window<'a> {
    pub source: &'a Source,
    pub span: Span,
}

impl<'a> Window<'a> {
    /// The whole lines of a span, less any XML around the code. `None` if they are too long or not code as typed.
    pub fn around(source: &'a Source, span: Span) -> Option<Self> {
        let (text, Range { start, end }) = (source.text(), source.clamp(span));
        let (first, last) = (source.line_of(start as u32), source.line_of(end as u32));
        let mut range = source.line_span(first).start as usize..source.line_span(last).end as usize;
        if is_export(source) {
            let opened = text[..start].rfind(CODE_STARTS)? + CODE_STARTS.len();
            let closed = opened + text[opened..].find(CODE_ENDS)?;
            range = range.start.max(opened)..range.end.min(closed);
        }
        let fits =
            range.start <= start && end <= range.end && last - first < MAX_LINES && range.len() <= MAX_BYTES;
        fits.then(|| Self { source, span: source.span(range) })
    }

    /// With the near ones of the `related` places, or with none, a line on each side.
    pub fn wider(&self, related: impl Iterator<Item = Span>) -> Option<Self> {
        let source = self.source;
        let (first, last) = (source.line_of(self.span.start), source.line_of(self.span.end));
        let is_near = |other: &Span| {
            let line = source.line_of(other.start);
            other.source == source.id()
                && first.saturating_sub(NEAR_LINES) <= line
                && line <= last + NEAR_LINES
        };
        let beside = source
            .line_span(first.saturating_sub(1))
            .to(source.line_span((last + 1).min(source.line_count())));
        let spans = [related.filter(is_near).fold(self.span, Span::to), beside];
        spans.into_iter().filter_map(|span| Self::around(source, span)).find(|wider| wider.span != self.span)
    }

    pub fn text(&self) -> &'a str {
        self.source.slice(self.span)
    }

    /// That of the line which has the least.
    fn indent(&self) -> &'a str {
        let lines = self.text().lines().filter(|line| !line.trim().is_empty());
        lines
            .map(|line| &line[..line.len() - line.trim_start().len()])
            .min_by_key(|indent| indent.len())
            .unwrap_or_default()
    }

    /// The code without its indentation, with `\n` line ends.
    pub fn code(&self) -> String {
        let lines = self.text().lines().map(|line| line.strip_prefix(self.indent()).unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// The edit that puts `code` in the window's place, indented and with line ends as the file has them.
    pub fn replace(&self, code: &str) -> Edit {
        let line_end = if self.source.text().contains("\r\n") { "\r\n" } else { "\n" };
        let indented = |line: &str| format!("{}{line}", self.indent()).trim_end().to_owned();
        let new: Vec<String> = code.trim_end().lines().map(indented).collect();
        let old: Vec<&str> = self.text().split_inclusive('\n').collect();
        // Lines that are kept stay out of the edit, which keeps at least one line on each side.
        let same = |pair: &(&&str, &String)| pair.0.trim_end() == pair.1;
        let spare = old.len().min(new.len()).saturating_sub(1);
        let front = old.iter().zip(&new).take(spare).take_while(same).count();
        let back = old.iter().rev().zip(new.iter().rev()).take(spare - front).take_while(same).count();
        let start = self.span.start as usize + old[..front].concat().len();
        let length = old[front..old.len() - back].concat().trim_end_matches(['\r', '\n']).len();
        Edit {
            span: self.source.span(start..start + length),
            replacement: new[front..new.len() - back].join(line_end),
        }
    }
}

#[cfg(test)]
mod tests {
    use cordon_findings::Sources;

    use super::*;

    fn patched(text: &str, marked: &str, code: &str) -> Option<(String, String)> {
        let sources = Sources::from_iter([("file", text)]);
        let source = sources.iter().next().unwrap();
        let at = text.find(marked).unwrap();
        let window = Window::around(source, source.span(at..at + marked.len()))?;
        let (edit, mut text) = (window.replace(code), text.to_owned());
        text.replace_range(edit.span.range(), &edit.replacement);
        Some((window.code(), text))
    }

    #[test]
    fn an_edit_keeps_the_indentation_and_line_ends() {
        let (shown, text) =
            patched("a;\r\n\tx := y / z;\r\nb;\r\n", "z", "IF z > 0 THEN\n x := y / z;\nEND_IF;\n").unwrap();
        assert_eq!(shown, "x := y / z;");
        assert_eq!(text, "a;\r\n\tIF z > 0 THEN\r\n\t x := y / z;\r\n\tEND_IF;\r\nb;\r\n");
        assert_eq!(patched("  a\n  b\n  c\n", "a\n  b\n  c", "a\nB\nc").unwrap().1, "  a\n  B\n  c\n");
    }

    #[test]
    fn in_xml_only_the_code_is_offered() {
        let xml = "<POU Name=\"p\"><ST><![CDATA[x := y / z;]]></ST><Coil/></POU>";
        let (shown, text) = patched(xml, "z", "x := 0;").unwrap();
        assert_eq!(
            (shown.as_str(), text.as_str()),
            ("x := y / z;", "<POU Name=\"p\"><ST><![CDATA[x := 0;]]></ST><Coil/></POU>")
        );
        assert_eq!(patched(xml, "Name", ""), None);
        assert_eq!(patched(xml, "Coil", ""), None);
    }
}
