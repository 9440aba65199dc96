//! Plain text and reStructuredText, which mark their structure by blank lines, underlines and indentation.

use super::{Block, Kind, NUMBERED_LEVEL, numbered_heading};
use crate::clause::{leading_id, pattern};

/// Stretches between blank lines.
pub fn paragraphs(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"\n(?:[ \t\x0c]*\n)+").split(text).filter(|paragraph| !paragraph.trim().is_empty())
}

/// Heading levels, in the order in which their underlines first appear.
#[derive(Default)]
struct Underlines(Vec<(char, bool)>);

impl Underlines {
    /// The underlined heading that a paragraph starts with, and the rest of the paragraph.
    fn split<'a>(&mut self, paragraph: &'a str) -> Option<(Block, &'a str)> {
        let rule = |line: &str| {
            let (line, mark) = (line.trim_end(), line.chars().next()?);
            (line.len() >= 3 && "=-~^\"'*+#_".contains(mark) && line.chars().all(|other| other == mark))
                .then_some(mark)
        };
        let paragraph = paragraph.trim_start_matches('\n');
        let overlined = paragraph.split_once('\n').filter(|(first, _)| rule(first).is_some());
        let (title, rest) = overlined.map_or(paragraph, |(_, rest)| rest).split_once('\n')?;
        let (underline, rest) = rest.split_once('\n').unwrap_or((rest, ""));
        let style = (rule(underline)?, overlined.is_some());
        if !self.0.contains(&style) {
            self.0.push(style);
        }
        let level = self.0.iter().take_while(|&&known| known != style).count();
        Some((Block::new(Kind::Heading(level as u8 + 1), title), rest))
    }
}

pub fn plain(text: &str) -> Vec<Block> {
    let (mut blocks, mut underlines) = (Vec::new(), Underlines::default());
    // A form feed starts a page, in text that was printed to a file.
    for (page, page_text) in (1..).zip(text.split('\x0c')) {
        let first = blocks.len();
        for mut paragraph in paragraphs(page_text) {
            if let Some((heading, rest)) = underlines.split(paragraph) {
                blocks.push(heading);
                paragraph = rest;
            }
            clauses(paragraph).into_iter().for_each(|clause| blocks.extend(titled(clause)));
        }
        if text.contains('\x0c') {
            blocks[first..].iter_mut().for_each(|block| block.page = Some(page));
        }
    }
    blocks
}

/// Cuts a paragraph before each line that starts with a clause id or a bullet, or is a table row.
pub fn clauses(paragraph: &str) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _) in paragraph.match_indices('\n') {
        let line = paragraph[at + 1..].lines().next().unwrap_or_default();
        // A wrapped sentence may put a reference such as "4.2." at the start of a line.
        let ended = paragraph[..at].trim_end().ends_with(['.', ':', ';', '|'])
            || !paragraph[start..at].contains('\n');
        let numbered = leading_id(line).is_some() || numbered_heading(line.trim()).is_some();
        if (ended && numbered) || pattern!(r"^ *([-*•] |\| )").is_match(line) {
            pieces.push(&paragraph[start..at]);
            start = at + 1;
        }
    }
    pieces.push(&paragraph[start..]);
    pieces
}

/// A first line that is numbered, or a lone one in capitals, is a heading.
fn titled(clause: &str) -> Vec<Block> {
    let (first, rest) = clause.trim().split_once('\n').unwrap_or((clause.trim(), ""));
    let is_capitals =
        rest.is_empty() && first.len() <= 60 && pattern!(r"^[A-Z][A-Z0-9 ,&/-]{3,}$").is_match(first);
    let runs_on = rest.trim_start().starts_with(|first: char| first.is_lowercase() || first.is_numeric());
    match numbered_heading(first.trim()).or(is_capitals.then_some(Kind::Heading(NUMBERED_LEVEL - 1))) {
        Some(kind) if !runs_on => vec![Block::new(kind, first), Block::new(Kind::Prose, rest)],
        _ => vec![Block::new(Kind::Prose, clause)],
    }
}

pub fn restructured(text: &str) -> Vec<Block> {
    let (mut blocks, mut underlines) = (Vec::new(), Underlines::default());
    // What is indented further than this belongs to a literal block (code) or to a comment (nothing).
    let mut open: Option<(usize, Option<Kind>)> = None;
    for mut paragraph in paragraphs(text) {
        let indent = paragraph.trim_start_matches('\n').len() - paragraph.trim_start().len();
        if let Some((_, kind)) = open.filter(|&(outer, _)| indent > outer) {
            blocks.extend(kind.map(|kind| Block::new(kind, paragraph)));
            continue;
        }
        open = None;
        if let Some((heading, rest)) = underlines.split(paragraph) {
            blocks.push(heading);
            paragraph = rest;
        }
        let opening = paragraph.trim_start();
        if let Some(directive) = pattern!(r"^\.\. +([A-Za-z0-9_:-]+)::").captures(opening) {
            if pattern!(r"^(toctree|contents|default-domain|image|include|index|meta|raw)$")
                .is_match(&directive[1])
            {
                open = Some((indent, None));
                continue;
            }
            if pattern!(r"code|literal|math|-example$").is_match(&directive[1]) {
                open = Some((indent, Some(Kind::Code)));
            }
            // Its options are no prose, but may hold an id to search for.
            if !directive[1].contains("note")
                && opening.lines().skip(1).all(|line| line.trim_start().starts_with(':'))
            {
                blocks.push(Block::new(Kind::Code, paragraph));
                continue;
            }
        } else if opening.starts_with(".. ") && !opening.starts_with(".. [") {
            open = Some((indent, None));
            continue;
        } else if paragraph.trim_end().ends_with("::") {
            open = Some((indent, Some(Kind::Code)));
        }
        blocks.extend(clauses(paragraph).into_iter().map(|clause| Block::new(Kind::Prose, clause)));
    }
    blocks
}

#[cfg(test)]
mod tests {
    use crate::extract::outline;

    #[test]
    fn plain_text_has_underlined_numbered_and_capital_headings() {
        let text = "Lab rules\r\n=========\r\n\r\nContents\r\n1 Scope ........ 2\r\n\r\nPART ONE\r\n\r\n\
                    1 Scope\r\n1.1 It shall hold.\r\n1.2 See clause\r\n4.2 for more.\r\n";
        let wanted = [
            "#1 Lab rules",
            "#19 PART ONE",
            "#20 1 Scope",
            "1.1 It shall hold.",
            "1.2 See clause\n4.2 for more.",
        ];
        assert_eq!(outline("a.txt", text.as_bytes()), wanted);
    }

    #[test]
    fn restructured_text_tells_code_and_comments_from_prose() {
        let text = ".. a comment\n\n   more of it\n\n=====\nTitle\n=====\n\nPart\n----\nAs in::\n\n  x = 1\n\n\
                    .. warning:: Mind\n   the gap.\n\nEnd.\n";
        let wanted =
            ["#1 Title", "#2 Part", "As in::", "code:   x = 1", ".. warning:: Mind\n   the gap.", "End."];
        assert_eq!(outline("a.rst", text.as_bytes()), wanted);
    }
}
