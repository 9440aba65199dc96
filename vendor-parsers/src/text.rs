//! Cutting and scanning text without losing its place in the file.

use std::ops::Range;
use std::time::Duration;

use cordon_findings::{Source, SourceId, Span};
use cordon_plc::model::{Dialect, ExprKind, Literal};
use cordon_plc::st::{self, Text};
use serde_json::value::RawValue;

pub fn whole_span(text: &Text) -> Span {
    text.span(0..text.as_str().len())
}

/// A part of a text. Offsets within it are exact, but for a line that holds an escape.
pub fn slice<'a>(text: &'a Text, range: Range<usize>) -> Text<'a> {
    let (part, span) = (&text.as_str()[range.clone()], text.span(range));
    if part.len() == span.range().len() {
        return Text::verbatim(part, span.source, span.start as usize);
    }
    let mut pieces = Text::empty(span);
    part.split_inclusive('\n').for_each(|line| pieces.push(line, span_of(text, line)));
    pieces
}

/// Text that stands for what the file holds at `span`.
pub fn placed(part: &str, span: Span) -> Text<'static> {
    let mut text = Text::empty(span);
    text.push(part, span);
    text
}

/// What a JSON string says, at its place in the `source` that it was cut from.
pub fn json_string(source: &Source, string: &RawValue) -> Text<'static> {
    let raw = string.get();
    let inside = raw.strip_prefix('"').and_then(|raw| raw.strip_suffix('"')).unwrap_or(raw);
    placed(
        &serde_json::from_str::<String>(raw).unwrap_or_default(),
        source.span(range_in(source.text(), inside)),
    )
}

/// Adds `more` and a line end to a text that began empty.
pub fn append_line(text: &mut Text, more: &Text) {
    for line in more.as_str().split_inclusive('\n') {
        text.push(line, span_of(more, line));
    }
    text.push_filler("\n");
}

/// A title or comment, unless it is blank.
pub fn prose(text: &str) -> Option<String> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(|text| text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The range of `part`, which must be a slice of `whole`.
pub fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr() as usize - whole.as_ptr() as usize;
    start..start + part.len()
}

/// As [`slice`], for a `part` that was cut from the text's own string.
pub fn cut<'a>(text: &'a Text, part: &str) -> Text<'a> {
    slice(text, range_in(text.as_str(), part))
}

/// The span of a `part` that was cut from the text's own string.
pub fn span_of(text: &Text, part: &str) -> Span {
    text.span(range_in(text.as_str(), part))
}

/// The trimmed lines that are not blank, whatever ends them.
pub fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

/// A time such as `T#20ms`, or a number in a unit such as `ms`.
pub fn duration(time: &str, unit: &str) -> Option<Duration> {
    let literal =
        if time.contains('#') { time.to_owned() } else { format!("LTIME#{time}{}", unit.replace('µ', "u")) };
    match st::parse_expression(&Text::verbatim(&literal, SourceId(0), 0), Dialect::Iec).ok()?.kind {
        ExprKind::Literal(Literal::Duration(time)) => Some(Duration::from_nanos(time.try_into().ok()?)),
        _ => None,
    }
}

pub fn is_word_char(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The word that a text starts with, which may be empty.
pub fn first_word(text: &str) -> &str {
    &text[..text.find(|letter| !is_word_char(letter)).unwrap_or(text.len())]
}

/// The rest after a prefix, in any letter case.
pub fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}

/// Whether one of `words` stands in the text as a whole word, in any letter case.
pub fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(|letter| !is_word_char(letter)).any(|word| is_any(word, words))
}

pub fn is_any(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// The first of `stops` that is outside brackets and quotes.
pub fn find_outside(text: &str, stops: &[u8]) -> Option<usize> {
    let (mut depth, mut quote, mut escaped) = (0u32, None, false);
    text.bytes().position(|byte| {
        match quote {
            Some(_) if escaped => escaped = false,
            Some(close) if byte == close => quote = None,
            Some(_) => escaped = byte == b'$',
            None if depth == 0 && stops.contains(&byte) => return true,
            None if matches!(byte, b'\'' | b'"') => quote = Some(byte),
            None if matches!(byte, b'(' | b'[') => depth += 1,
            None if matches!(byte, b')' | b']') => depth = depth.saturating_sub(1),
            None => {}
        }
        false
    })
}

/// The trimmed items of a list with commas; none if it is blank.
pub fn split_list(text: &str) -> Vec<&str> {
    let (mut items, mut rest) = (Vec::new(), text);
    while let Some(comma) = find_outside(rest, b",") {
        items.push(rest[..comma].trim());
        rest = &rest[comma + 1..];
    }
    if !items.is_empty() || !rest.trim().is_empty() {
        items.push(rest.trim());
    }
    items
}

/// The same bytes with each `(* *)` and `//` comment turned to spaces, and where the comments were.
pub fn blank_comments(text: &str) -> (String, Vec<Range<usize>>) {
    let (mut code, mut comments) = (String::with_capacity(text.len()), Vec::new());
    while let Some(found) = text[code.len()..].find(['(', '/', '\'', '"']) {
        code.push_str(&text[code.len()..][..found]);
        let rest = &text[code.len()..];
        let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
        let length = match rest.as_bytes() {
            [b'(', b'*', ..] => rest[2..].find("*)").map_or(rest.len(), |end| end + 4),
            [b'/', b'/', ..] => line(),
            [quote @ (b'\'' | b'"'), ..] => {
                let end = rest[1..].find([char::from(*quote), '\n', '\r']).map_or(1, |end| end + 2);
                code.push_str(&rest[..end]);
                continue;
            }
            _ => {
                code.push_str(&rest[..1]);
                continue;
            }
        };
        comments.push(code.len()..code.len() + length);
        code.extend(
            rest[..length].bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { '\n' } else { ' ' }),
        );
    }
    code.push_str(&text[code.len()..]);
    (code, comments)
}
