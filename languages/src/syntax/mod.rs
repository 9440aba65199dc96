//! Parsing, within limits, with an account of what could not be parsed.

mod c_tokens;
mod faults;
mod node;
mod repair;
pub(crate) mod scripts;

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::{ControlFlow, Range};

use cordon_findings::Source;
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

pub use node::Node;

use self::repair::Repair;
use crate::profile::{Grammar, Profile};

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 2_000;
/// A script is taken for minified when most of it is in lines longer than this.
const MINIFIED_LINE_BYTES: usize = 2_000;
/// Error recovery can take quadratic time. The parser reports progress by steps, so this limit is repeatable.
const BYTES_PER_PROGRESS_REPORT: usize = 8;

/// Why a file was not parsed at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is in no language that Cordon knows")]
    UnknownLanguage,
    #[error("Cordon has no rules for {0} code, which only a qualified model can review")]
    ModelOnly(&'static str),
    #[error("it is larger than {} MiB, the limit for source code", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is minified; audit the source that it was made from")]
    Minified,
    #[error("it nests more than {MAX_DEPTH} levels deep")]
    TooDeep { offset: usize },
    #[error("it has too many syntax errors to be read as {0}")]
    Garbled(&'static str),
}

/// One parsed file.
pub struct Syntax<'t> {
    pub profile: &'static Profile,
    pub(crate) grammar: &'static Grammar,
    pub(crate) text: &'t str,
    pub(crate) tree: Tree,
    entries: Vec<node::Entry>,
    untaken: Vec<Range<usize>>,
}

impl<'t> Syntax<'t> {
    pub fn parse(source: &'t Source) -> Result<Self, Refusal> {
        Self::parse_as(Profile::of(source).ok_or(Refusal::UnknownLanguage)?, source.text())
    }

    pub fn parse_as(profile: &'static Profile, text: &'t str) -> Result<Self, Refusal> {
        let grammar = profile.grammar().ok_or(Refusal::ModelOnly(profile.name))?;
        if text.len() > MAX_BYTES {
            return Err(Refusal::TooLarge);
        }
        if profile.name == "javascript" && is_minified(text) {
            return Err(Refusal::Minified);
        }
        let code = if profile.name == "html" { scripts::alone(text).into() } else { Cow::from(text) };
        let lines = with_line_feeds(&code);
        let tree = run_parser(grammar, lines.as_bytes()).ok_or(Refusal::Garbled(profile.name))?;
        let entries = node::flatten(&tree, MAX_DEPTH).map_err(|offset| Refusal::TooDeep { offset })?;
        let parsed = Self { profile, grammar, text, tree, entries, untaken: Vec::new() };
        let repaired = parsed.tree.root_node().has_error().then(|| parsed.repaired(&lines)).flatten();
        Ok(repaired.filter(|repaired| repaired.damage() <= parsed.damage()).unwrap_or(parsed))
    }

    fn repaired(&self, lines: &str) -> Option<Self> {
        let Repair { text, untaken } = Repair::of(self.profile.name, lines)?;
        let tree = run_parser(self.grammar, &text)?;
        Some(Self { entries: node::flatten(&tree, MAX_DEPTH).ok()?, tree, untaken, ..*self })
    }

    fn damage(&self) -> usize {
        self.errors().map(|range| range.len() + 20).sum()
    }

    pub fn root(&self) -> Node<'_> {
        Node { syntax: self, index: 0 }
    }

    /// The places that the parser could not make sense of.
    pub fn errors(&self) -> impl Iterator<Item = Range<usize>> {
        self.root().descendants().filter(|node| node.is_faulty()).map(Node::range)
    }
}

/// A lone carriage return ends a line too, and with it any comment, but not for the grammars.
fn with_line_feeds(text: &str) -> Cow<'_, str> {
    let is_lone = |at: usize| !text[at..].starts_with("\r\n");
    match memchr::memchr_iter(b'\r', text.as_bytes()).any(is_lone) {
        true => {
            text.char_indices().map(|(at, own)| if own == '\r' && is_lone(at) { '\n' } else { own }).collect()
        }
        false => text.into(),
    }
}

fn is_minified(text: &str) -> bool {
    let long_lines = text.split(['\n', '\r']).filter(|line| line.len() > MINIFIED_LINE_BYTES);
    // A long line of data, such as an embedded image, is not minified code.
    let code = long_lines.filter(|line| line.matches(['(', ';']).count() * 100 > line.len());
    code.map(str::len).sum::<usize>() * 2 > text.len()
}

fn run_parser(grammar: &Grammar, text: &[u8]) -> Option<Tree> {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
    let mut reports_left = 10_000 + text.len() / BYTES_PER_PROGRESS_REPORT;
    let mut progress = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    PARSER.with_borrow_mut(|parser| {
        parser.set_language(&grammar.language).expect("every grammar suits the parser's version");
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut |at, _| text.get(at..).unwrap_or_default(), None, Some(options))
    })
}
