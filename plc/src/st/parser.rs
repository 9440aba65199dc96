//! The parser's cursor over the tokens.

use cordon_findings::Span;

use super::lexer::{Aside, Kind, Token, tokenize};
use super::{MAX_NESTING, Parsed, SyntaxError, Text};
use crate::model::{Dialect, Name, Pragma};

/// Errors reported for one text. What follows them is still read.
const MAX_ERRORS: usize = 50;

pub(super) type Result<T> = std::result::Result<T, SyntaxError>;

pub(super) struct Parser<'a> {
    text: &'a Text<'a>,
    pub dialect: Dialect,
    tokens: Vec<Token>,
    pub comments: Vec<Aside>,
    pub pragmas: Vec<Aside>,
    pub at: usize,
    /// The first pragma that no statement list has looked at.
    pub next_pragma: usize,
    depth: usize,
    /// Operators in the current statement, which bound the height of its tree.
    pub operators: usize,
    errors: Vec<SyntaxError>,
    /// Counts those past [`MAX_ERRORS`] too.
    pub error_count: usize,
    /// False when the code is elsewhere.
    pub expects_bodies: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a Text<'a>, dialect: Dialect, declarations: bool) -> Self {
        let lexed = tokenize(text.as_str(), dialect, declarations);
        Self {
            text,
            dialect,
            tokens: lexed.tokens,
            comments: lexed.comments,
            pragmas: lexed.pragmas,
            at: 0,
            next_pragma: 0,
            depth: 0,
            operators: 0,
            errors: Vec::new(),
            error_count: 0,
            expects_bodies: true,
        }
    }

    pub fn finish<T>(self, value: T) -> Parsed<T> {
        Parsed { value, errors: self.errors }
    }

    /// Parses something that must be the whole text.
    pub fn alone<T>(mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = parse(&mut self)?;
        self.eat(Kind::Semicolon);
        self.expect(Kind::End, "the end")?;
        self.errors.into_iter().next().map_or(Ok(value), Err)
    }

    pub fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    pub fn kind(&self) -> Kind {
        self.tokens[self.at].kind
    }

    pub fn peek(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    pub fn spelling(&self, ahead: usize) -> &'a str {
        self.slice(self.token(ahead).range())
    }

    pub fn slice(&self, range: std::ops::Range<usize>) -> &'a str {
        self.text.as_str().get(range).unwrap_or_default()
    }

    /// Whether a token is one of these words, in any letter case.
    pub fn is(&self, ahead: usize, words: &[&str]) -> bool {
        let spelling = self.spelling(ahead);
        words.iter().any(|word| spelling.eq_ignore_ascii_case(word))
    }

    pub fn is_name(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Kind::Word | Kind::Quoted)
    }

    /// Whether a line ends between the token `ahead` and the one before it.
    pub fn starts_line(&self, ahead: usize) -> bool {
        let Some(before) = (self.at + ahead).checked_sub(1).and_then(|index| self.tokens.get(index)) else {
            return true;
        };
        self.slice(before.end as usize..self.token(ahead).start as usize).contains(['\n', '\r'])
    }

    pub fn advance(&mut self) {
        self.skip(1);
    }

    pub fn skip(&mut self, count: usize) {
        self.at = (self.at + count).min(self.tokens.len() - 1);
    }

    pub fn skip_until(&mut self, stop: impl Fn(&Self) -> bool) {
        while self.kind() != Kind::End && !stop(self) {
            self.advance();
        }
    }

    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        self.skip(found.into());
        found
    }

    pub fn eat_word(&mut self, words: &[&str]) -> bool {
        let found = self.is(0, words);
        self.skip(found.into());
        found
    }

    pub fn expect(&mut self, kind: Kind, what: &str) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(what)) }
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(&[word]) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn name(&mut self) -> Result<Name> {
        let name = match self.kind() {
            Kind::Word => Name::new(self.spelling(0)),
            Kind::Quoted => Name::new(self.spelling(0).trim_matches('"')),
            _ => return Err(self.expected("a name")),
        };
        self.advance();
        Ok(name)
    }

    /// A name with its namespace.
    pub fn qualified_name(&mut self) -> Result<Name> {
        let mut name = self.name()?;
        for _ in 0..MAX_NESTING {
            if self.kind() != Kind::Dot || !self.is_name(1) {
                break;
            }
            self.advance();
            let next = self.name()?;
            // Siemens writes `_.Valve` for the global namespace.
            name = if name.is("_") { next } else { format!("{name}.{next}").into() };
        }
        Ok(name)
    }

    /// Items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Kind::Comma) && !matches!(self.kind(), Kind::Close | Kind::CloseSquare) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn span(&self) -> Span {
        self.text.span(self.token(0).range())
    }

    /// From the token with index `first` to the last one taken.
    pub fn span_from(&self, first: usize) -> Span {
        let start = self.tokens[first].start as usize;
        self.text.span(start..if self.at > first { self.tokens[self.at - 1].end as usize } else { start })
    }

    /// Everything between the token before `first` and the current one.
    pub fn span_around(&self, first: usize) -> Span {
        let start = first.checked_sub(1).map_or(0, |before| self.tokens[before].end);
        self.text.span(start as usize..self.token(0).start.max(start) as usize)
    }

    pub fn aside_span(&self, aside: &Aside) -> Span {
        self.text.span(aside.range.clone())
    }

    /// The asides from just before token `first` to just before token `last`.
    pub fn asides(asides: &[Aside], first: usize, last: usize) -> &[Aside] {
        let start = asides.partition_point(|aside| aside.before < first);
        &asides[start..asides.partition_point(|aside| aside.before <= last).max(start)]
    }

    pub fn pragma(&self, aside: &Aside) -> Pragma {
        let text = self.slice(aside.range.start + 1..aside.range.end - 1).trim().to_owned();
        Pragma { text, span: self.aside_span(aside) }
    }

    pub fn pragmas_between(&self, first: usize, last: usize) -> Vec<Pragma> {
        Self::asides(&self.pragmas, first, last).iter().map(|aside| self.pragma(aside)).collect()
    }

    /// The comment after the last token taken on its line, or else one on a line of its own before `first`.
    pub fn comment_on(&self, first: usize) -> Option<String> {
        let shares_line = |aside: &Aside| {
            aside.before.checked_sub(1).is_some_and(|before| {
                !self.slice(self.tokens[before].end as usize..aside.range.start).contains(['\n', '\r'])
            })
        };
        let trailing =
            Self::asides(&self.comments, first + 1, self.at).iter().find(|aside| shares_line(aside));
        let leading =
            || Self::asides(&self.comments, first, first).last().filter(|aside| !shares_line(aside));
        let text = self.slice(trailing.or_else(leading)?.range.clone());
        let text =
            text.trim_start_matches(['(', '/', '*']).trim_end_matches("*)").trim_end_matches("*/").trim();
        (!text.is_empty() && !text.starts_with('@')).then(|| text.to_owned())
    }

    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { span: self.span(), message: message.into() }
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        let found = match self.kind() {
            Kind::End => "the end of the text".to_owned(),
            Kind::Unclosed => return self.error("a string, comment or pragma is never closed"),
            // It may be a secret.
            Kind::String => "a string".to_owned(),
            _ => format!("`{}`", self.spelling(0).chars().take(40).collect::<String>()),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn report(&mut self, error: SyntaxError) {
        self.error_count += 1;
        if self.errors.len() < MAX_ERRORS && self.errors.last().is_none_or(|last| last.span != error.span) {
            self.errors.push(error);
        }
    }

    /// Reports a failure and carries on.
    pub fn tolerate<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// Runs one level deeper, within the limit.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.error(format!("code is nested more than {MAX_NESTING} levels deep")));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}
