//! Just enough of a C lexer to find macros and conditionals.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Literal,
    /// One character.
    Mark,
    /// A whole `#` line, with its continuations.
    Directive,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'t> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'t str,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

/// Comments are left out.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (kind, length) = match first {
            '/' if rest.starts_with("//") || rest.starts_with("/*") => (None, comment_length(rest)),
            '#' => (Some(Kind::Directive), directive_length(rest)),
            'R' if rest.starts_with("R\"") => (Some(Kind::Literal), raw_string_length(rest)),
            '"' | '\'' => (Some(Kind::Literal), quoted_length(rest)),
            '0'..='9' => {
                (Some(Kind::Literal), rest.find(|c| !is_word_character(c) && c != '\'').unwrap_or(rest.len()))
            }
            _ if is_word_character(first) => {
                (Some(Kind::Word), rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()))
            }
            _ => ((!first.is_whitespace() && first != '\\').then_some(Kind::Mark), first.len_utf8()),
        };
        tokens.extend(kind.map(|kind| Token { kind, start: at, text: &rest[..length] }));
        at += length;
    }
    tokens
}

fn comment_length(text: &str) -> usize {
    match text.strip_prefix("/*") {
        Some(inside) => inside.find("*/").map_or(text.len(), |end| end + 4),
        None => text.find('\n').unwrap_or(text.len()),
    }
}

/// A quote that is never closed ends with its line.
pub fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() && bytes[at] != bytes[0] && bytes[at] != b'\n' {
        at += if bytes[at] == b'\\' { 2 + usize::from(bytes[at + 1..].starts_with(b"\r\n")) } else { 1 };
    }
    text.ceil_char_boundary(at + usize::from(bytes.get(at) == Some(&bytes[0])))
}

fn raw_string_length(text: &str) -> usize {
    let closing = text[2..].split_once('(').map(|(delimiter, _)| format!("){delimiter}\""));
    closing.and_then(|closing| Some(text.find(&closing)? + closing.len())).unwrap_or(text.len())
}

fn directive_length(text: &str) -> usize {
    let mut at = 0;
    while let Some(next) = text[at..].find(['\n', '/', '"']) {
        at += next;
        at += match &text[at..] {
            rest if rest.starts_with('\n')
                && !text[..at].trim_end_matches([' ', '\t', '\r']).ends_with('\\') =>
            {
                return at;
            }
            rest if rest.starts_with("/*") || rest.starts_with("//") => comment_length(rest),
            rest if rest.starts_with('"') => quoted_length(rest),
            _ => 1,
        };
    }
    text.len()
}
