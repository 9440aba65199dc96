//! Joins lines into paragraphs, table rows and headings.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::glyphs::{Line, Page};
use crate::clause::{leading_id, pattern, sentences};
use crate::extract::{Block, Kind, NUMBERED_LEVEL, numbered_heading};

/// Type this much larger than the body's is a heading's.
const HEADING_SIZE: f32 = 1.08;
const MAX_HEADING_BYTES: usize = 160;

pub fn blocks(pages: &[Page]) -> Vec<Block> {
    let style = Style::of(pages);
    let paragraphs: Vec<Paragraph> = pages.iter().flat_map(|page| style.paragraphs(page)).collect();
    let large = paragraphs.iter().filter(|paragraph| style.is_large(paragraph));
    let sizes: BTreeSet<u32> = large.map(|paragraph| half_points(paragraph.first.size)).collect();

    let mut blocks: Vec<Block> = Vec::new();
    for paragraph in &paragraphs {
        let (mut text, page) = (paragraph.text.as_str(), Some(paragraph.page));
        let kind = if paragraph.is_code {
            Kind::Code
        } else if style.is_large(paragraph) {
            Kind::Heading(
                sizes.range(half_points(paragraph.first.size)..).count().min(NUMBERED_LEVEL as usize - 1)
                    as u8,
            )
        } else {
            let is_title =
                paragraph.first.is_bold && paragraph.last.is_bold && !paragraph.is_row && text.len() < 80;
            let by_weight = (is_title && !ends_sentence(text)).then_some(Kind::Heading(NUMBERED_LEVEL + 10));
            numbered_heading(text).or(by_weight).unwrap_or(Kind::Prose)
        };
        // A sentence that crosses a page counts to the page where it starts.
        if let Some(last) = blocks
            .last_mut()
            .filter(|last| last.page != page && (last.kind, kind) == (Kind::Prose, Kind::Prose))
            && !ends_sentence(&last.text)
            && text.starts_with(char::is_lowercase)
        {
            let rest = sentences(text)[0];
            style.join(&mut last.text, rest.trim_end());
            text = &text[rest.len()..];
        }
        blocks.push(Block { page, ..Block::new(kind, text) });
    }
    blocks
}

struct Paragraph<'a> {
    text: String,
    page: u32,
    first: &'a Line,
    last: &'a Line,
    /// Where the text of its present cell starts.
    cell_left: f32,
    is_row: bool,
    is_code: bool,
}

/// What is usual in one document.
struct Style {
    body_size: f32,
    /// From one line of a paragraph to the next, in font sizes.
    leading: f32,
    /// In lower case, with their hyphens.
    words: HashSet<String>,
}

fn half_points(size: f32) -> u32 {
    (2.0 * size).round() as u32
}

fn ends_sentence(text: &str) -> bool {
    text.ends_with(['.', ':', '!', '?', ';'])
}

fn commonest(weighted: impl Iterator<Item = (u32, usize)>) -> Option<u32> {
    let mut totals = BTreeMap::new();
    weighted.for_each(|(value, weight)| *totals.entry(value).or_insert(0) += weight);
    totals.into_iter().rev().max_by_key(|&(_, total)| total).map(|(value, _)| value)
}

impl Style {
    fn of(pages: &[Page]) -> Self {
        let lines = || pages.iter().flat_map(|page| &page.lines);
        let prose = lines().filter(|line| !line.is_fixed_width());
        let body = commonest(prose.map(|line| (half_points(line.size), line.text.len())));
        let pairs = pages.iter().flat_map(|page| page.lines.windows(2));
        let wrapped =
            pairs.filter(|pair| pair[1].text.starts_with(char::is_lowercase) && !pair[1].is_fixed_width());
        let steps = wrapped
            .map(|pair| (pair[1].baseline - pair[0].baseline) / pair[1].size)
            .filter(|step| (0.8..3.0).contains(step));
        let words =
            lines().flat_map(|line| line.text.split(|letter: char| !letter.is_alphabetic() && letter != '-'));
        Self {
            body_size: body.map_or(f32::MAX, |size| size as f32 / 2.0),
            leading: commonest(steps.map(|step| ((step * 20.0).round() as u32, 1)))
                .map_or(1.2, |step| step as f32 / 20.0),
            words: words.map(str::to_lowercase).collect(),
        }
    }

    fn is_large(&self, paragraph: &Paragraph) -> bool {
        let Paragraph { text, first, is_code, .. } = paragraph;
        let is_title = text.len() <= MAX_HEADING_BYTES && text.contains(char::is_alphabetic);
        is_title && !is_code && first.size > HEADING_SIZE * self.body_size
    }

    fn paragraphs<'a>(&self, page: &'a Page) -> Vec<Paragraph<'a>> {
        let mut paragraphs: Vec<Paragraph> = Vec::new();
        for line in &page.lines {
            if !paragraphs.last_mut().is_some_and(|open| self.extend(open, line)) {
                let (text, is_code) = (line.text.clone(), line.is_fixed_width());
                let (first, last, cell_left) = (line, line, line.left);
                paragraphs.push(Paragraph {
                    text,
                    page: page.number,
                    first,
                    last,
                    cell_left,
                    is_row: false,
                    is_code,
                });
            }
        }
        paragraphs
    }

    /// Adds a line to a paragraph, if it belongs there.
    fn extend<'a>(&self, open: &mut Paragraph<'a>, line: &'a Line) -> bool {
        let (last, size) = (open.last, open.last.size.max(line.size));
        let down = (line.baseline - last.baseline) / size;
        let is_beside = down < 0.6 && line.left > open.cell_left + size;
        let is_next_column = is_beside && line.baseline < open.first.baseline - 2.5 * size;
        let is_same_size = (line.size - open.first.size).abs() < 0.06 * size;
        let is_wrapped = (0.6..self.leading * 1.15).contains(&down) && is_same_size;
        if open.is_code
            && (0.6..3.0 * self.leading).contains(&down)
            && is_same_size
            && (line.is_fixed_width() || is_wrapped)
        {
            open.text.extend(["\n", &line.text]);
        } else if is_next_column
            && !ends_sentence(&open.text)
            && is_same_size
            && line.text.starts_with(char::is_lowercase)
        {
            self.join(&mut open.text, &line.text);
            open.cell_left = line.left;
        } else if is_beside && !is_next_column {
            // A heading's number stands apart from it too.
            let is_heading = line.size > HEADING_SIZE * self.body_size;
            open.text.extend([if is_heading { " " } else { " | " }, &line.text]);
            (open.cell_left, open.is_row, open.is_code) = (line.left, !is_heading, false);
        } else if is_wrapped && !open.is_code && !starts_anew(open, line) {
            self.join(&mut open.text, &line.text);
        } else {
            return false;
        }
        open.last = line;
        true
    }

    /// Drops a hyphen that only broke a word at the end of a line.
    fn join(&self, text: &mut String, line: &str) {
        let is_part = |letter: char| letter.is_alphabetic() || letter == '-';
        let front = text.rsplit(|letter| !is_part(letter)).next().unwrap_or_default().to_lowercase();
        match front.strip_suffix('-').filter(|stem| !stem.is_empty()) {
            Some(stem) => {
                let back = line.split(|letter| !is_part(letter)).next().unwrap_or_default();
                let known = |word: &str| self.words.contains(word);
                let is_compound = known(&format!("{front}{back}"))
                    || stem.contains('-')
                    || back.contains('-')
                    || (known(stem) && stem.len() > 3);
                if line.starts_with(char::is_lowercase) && (known(&format!("{stem}{back}")) || !is_compound) {
                    text.pop();
                }
            }
            None => text.push(' '),
        }
        text.push_str(line);
    }
}

/// Whether a line at the usual distance below still starts a new row, item or clause.
fn starts_anew(open: &Paragraph, line: &Line) -> bool {
    let is_next_row = open.is_row && line.left < open.cell_left - line.size;
    let is_item = pattern!(r"^([•◦▪–-] |\(?[a-z0-9]{1,2}[.)] )").is_match(&line.text)
        || leading_id(&line.text).is_some();
    let is_title =
        numbered_heading(&open.text).is_some() || (open.first.is_bold && !line.is_bold && !open.is_row);
    let after_heading = std::ptr::eq(open.first, open.last) && is_title;
    let after_entry = pattern!(r"(\. ?){4,} *[0-9ivx]+$").is_match(&open.last.text);
    let after_end = ends_sentence(&open.text)
        || line.text.starts_with('•')
        || open.last.right < line.right - 4.0 * line.size;
    is_next_row
        || after_entry
        || (after_heading && !line.text.starts_with(char::is_lowercase))
        || (after_end && (is_item || numbered_heading(&line.text).is_some()))
}
