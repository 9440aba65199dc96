//! Code of any language as a run of tokens, with its statements and routines marked.

use std::hash::BuildHasher;
use std::ops::Range;

use cordon_findings::{SourceId, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A keyword or a sign, which a clone has unchanged.
    Fixed,
    Name,
    Literal,
    /// The name that a routine or type is given. A copy must have another, so that is no difference.
    Title,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    /// A hash.
    pub text: u32,
    pub class: Class,
    /// For a name, how many tokens back it last stood; 0 if never.
    pub back: u32,
    /// How many tokens the longest statement that starts here has; 0 if none does.
    pub statement: u32,
    start: u32,
    end: u32,
}

impl Token {
    /// What is left of it when names and values are disregarded.
    pub fn shape(&self) -> u32 {
        match self.class {
            Class::Fixed => self.text,
            Class::Name | Class::Title => 1,
            Class::Literal => 2,
        }
    }
}

/// A function, a PLC body, or a Verilog module or block.
#[derive(Debug, Clone)]
pub(super) struct Routine {
    pub name: Option<String>,
    pub tokens: Range<usize>,
}

/// One file, or one PLC body.
#[derive(Debug)]
pub struct Stream {
    pub(super) source: SourceId,
    /// Only code of one family is compared.
    pub(super) family: &'static str,
    pub(super) tokens: Vec<Token>,
    pub(super) routines: Vec<Routine>,
    /// The tokens from here on are tests.
    pub(super) tests_from: usize,
    last_seen: FxHashMap<u32, u32>,
}

pub(super) fn hash(value: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Stream {
    /// The family of PLC bodies, which have no signature.
    pub const PLC: &str = "plc";

    pub fn new(source: SourceId, family: &'static str) -> Self {
        let (tokens, routines, last_seen) = Default::default();
        Self { source, family, tokens, routines, tests_from: usize::MAX, last_seen }
    }

    /// The index of the next token.
    pub fn position(&self) -> usize {
        self.tokens.len()
    }

    /// `bytes` is its place in the source, which many tokens may share.
    pub fn push(&mut self, class: Class, text: &str, bytes: Range<usize>) {
        let (text, here) = (hash(text) as u32, self.tokens.len() as u32);
        let last = (class == Class::Name).then(|| self.last_seen.insert(text, here)).flatten();
        let (back, start, end) = (last.map_or(0, |last| here - last), bytes.start as u32, bytes.end as u32);
        self.tokens.push(Token { text, class, back, statement: 0, start, end });
    }

    /// The tokens since `start` are a statement. Inner ones end first.
    pub fn end_statement(&mut self, start: usize) {
        let length = self.tokens.len() - start;
        if let Some(first) = self.tokens.get_mut(start) {
            first.statement = length as u32;
        }
    }

    /// The tokens since `start` are a routine. Inner ones end first.
    pub fn end_routine(&mut self, start: usize, name: Option<String>) {
        if start < self.tokens.len() {
            self.routines.push(Routine { name, tokens: start..self.tokens.len() });
        }
    }

    /// The elements of a drawing may stand in any order in their file.
    pub(super) fn span(&self, tokens: Range<usize>) -> Span {
        let tokens = self.tokens[tokens].iter();
        let (start, end) =
            (tokens.clone().map(|token| token.start).min(), tokens.map(|token| token.end).max());
        Span { source: self.source, start: start.unwrap_or(0), end: end.unwrap_or(0) }
    }

    /// The routine that these tokens are, but for the modifiers and signs around it.
    pub(super) fn routine(&self, tokens: &Range<usize>) -> Option<&Routine> {
        let ended = self.routines.partition_point(|routine| routine.tokens.end <= tokens.end);
        let last =
            self.routines[..ended].iter().rev().take_while(|routine| routine.tokens.end + 2 >= tokens.end);
        let mut within = last.filter(|routine| tokens.start <= routine.tokens.start);
        within.find(|routine| routine.tokens.len() * 5 >= tokens.len() * 4)
    }

    /// Their name as a routine, or that of the innermost named routine around them.
    pub(super) fn symbol(&self, tokens: &Range<usize>) -> Option<&str> {
        let ended = self.routines.partition_point(|routine| routine.tokens.end < tokens.end);
        let around = self.routines[ended..].iter().filter(|routine| routine.tokens.start <= tokens.start);
        self.routine(tokens).into_iter().chain(around).find_map(|routine| routine.name.as_deref())
    }
}

/// Some tokens of one of the streams.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Piece {
    pub stream: usize,
    pub tokens: Range<usize>,
}

impl Piece {
    pub fn of<'a>(&self, streams: &'a [Stream]) -> &'a [Token] {
        &streams[self.stream].tokens[self.tokens.clone()]
    }

    pub fn span(&self, streams: &[Stream]) -> Span {
        streams[self.stream].span(self.tokens.clone())
    }

    pub fn overlaps(&self, other: &Piece) -> bool {
        self.stream == other.stream
            && self.tokens.start < other.tokens.end
            && other.tokens.start < self.tokens.end
    }
}
