//! A quick parser for text that has no syntax error, which runs on tree-sitter's own tables and lexers.
//!
//! Tree-sitter spends most of its time on trees that can be edited and shared. An audit needs neither, so this parser
//! keeps all in a few arrays, and gives up at the first error. Where a grammar allows several readings it makes
//! tree-sitter's choice, so the nodes are the same whichever of the two has parsed a file.

mod forest;
mod lexer;
mod recent;
mod stack;
mod tables;

use self::forest::{Forest, TreeId};
use self::lexer::{Lexer, Token};
use self::stack::{BOTTOM, FrameId, Stack};
pub use self::tables::Tables;
use self::tables::{END, Reduction, Step};
use super::node::Entry;

/// How many readings tree-sitter follows from one token to the next, and how many while it is at one token.
const MAX_READINGS: usize = 6;
const MAX_READINGS_AT_TOKEN: usize = 11;

/// Real code needs about one for every two bytes.
const MAX_TREES_PER_BYTE: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    SyntaxError,
    /// The text is too deep or too ambiguous, and tree-sitter must judge it.
    Undecided,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// With the top of its stack.
    Going(FrameId),
    /// It was accepted, or joined to another.
    Ended,
    Stuck,
}

struct Parser<'t> {
    tables: &'t Tables,
    lexer: Lexer<'t>,
    forest: Forest,
    max_trees: usize,
    stack: Stack,
    readings: Vec<Reading>,
    root: Option<TreeId>,
    /// The trees that the last reduction took off the stack.
    popped: Vec<TreeId>,
}

pub(super) fn parse(tables: &Tables, text: &str, max_depth: usize) -> Result<Vec<Entry>, Failure> {
    if text.starts_with('\u{feff}') {
        return Err(Failure::Undecided);
    }
    let mut parser = Parser {
        tables,
        lexer: Lexer::new(tables, text),
        forest: Forest::with_capacity(text.len() / 2),
        max_trees: 10_000 + text.len() * MAX_TREES_PER_BYTE,
        stack: Stack::new(),
        readings: vec![Reading::Going(BOTTOM)],
        root: None,
        popped: Vec::new(),
    };
    let root = parser.run()?;
    parser.forest.flatten(root, tables, max_depth).ok_or(Failure::Undecided)
}

impl Parser<'_> {
    /// The readings take turns, so that none gets ahead of the others by more than a token.
    fn run(&mut self) -> Result<TreeId, Failure> {
        let mut furthest = 0;
        while !self.readings.is_empty() {
            let mut index = 0;
            while let Some(&reading) = self.readings.get(index) {
                let Reading::Going(top) = reading else {
                    index += 1;
                    continue;
                };
                let before = self.stack[top].place.offset;
                self.readings[index] = self.take_token(index, top)?;
                let Reading::Going(top) = self.readings[index] else { continue };
                let after = self.stack[top].place.offset;
                if after > furthest || (index > 0 && after == furthest && after > before) {
                    (furthest, index) = (after, index + 1);
                }
            }
            if !matches!(self.readings[..], [Reading::Going(_)]) {
                self.thin_out();
            }
        }
        self.root.ok_or(Failure::SyntaxError)
    }

    /// Reduces until the next token can be shifted. Each other way to go on becomes a reading of its own.
    fn take_token(&mut self, index: usize, mut top: FrameId) -> Result<Reading, Failure> {
        let (tables, start) = (self.tables, self.stack[top]);
        let mut next: Option<Token> = None;
        if !tables.mode(start.state).ends_extra() {
            next = self.lexer.shared(start.place, start.state);
        }
        while self.forest.len() < self.max_trees {
            let (state, place) = (self.stack[top].state, self.stack[top].place);
            if next.is_none() && !tables.mode(state).ends_extra() {
                let Some(token) = self.lexer.read(place, state) else { return Ok(Reading::Stuck) };
                next = Some(token);
            }
            let (mut has_reduced, mut successor) = (false, None);
            let actions = tables.actions(state, next.map_or(END, |token| token.symbol));
            if let ([action], [_]) = (actions, &self.readings[..])
                && let Step::Reduce(rule) = action.step()
                && let Some(reduced) = self.reduce_in_place(top, rule, next.is_none())
            {
                top = reduced;
                continue;
            }
            for action in actions {
                let (token, to, is_extra) = match (action.step(), next) {
                    (Step::Reduce(rule), _) => {
                        let first = self.readings.len();
                        self.reduce(index, top, rule, next.is_none());
                        has_reduced = true;
                        successor = (first < self.readings.len()).then_some(first).or(successor);
                        continue;
                    }
                    (Step::Shift(to), Some(token)) => (token, to, false),
                    (Step::ShiftExtra, Some(token)) => (token, state, true),
                    (Step::Accept, Some(token)) => return Ok(self.accept(top, token)),
                    _ => continue,
                };
                let leaf = self.forest.leaf(token, is_extra);
                return Ok(Reading::Going(self.stack.push(top, leaf, to, &self.forest)));
            }
            if let Some(Reading::Going(reduced)) = successor.map(|successor| self.readings.remove(successor))
            {
                top = reduced;
            } else if has_reduced {
                return Ok(Reading::Ended);
            } else {
                // A keyword that has no place here may be a name.
                let may_be_name =
                    |token: &Token| token.is_keyword && !tables.is_reserved(state, token.symbol);
                match (next.as_mut().filter(|token| may_be_name(token)), tables.word()) {
                    (Some(token), Some(word)) if token.symbol != word => token.symbol = word,
                    _ => return Ok(Reading::Stuck),
                }
            }
        }
        Err(Failure::Undecided)
    }

    /// Nearly always there is one reading, one thing to do and one way to do it.
    #[inline]
    fn reduce_in_place(&mut self, top: FrameId, rule: Reduction, ends_extra: bool) -> Option<FrameId> {
        let base = self.stack.only_path(top, rule.children, &self.forest, &mut self.popped)?;
        self.stack.release_above(base);
        Some(self.push_popped(base, rule, ends_extra))
    }

    /// Adds a reading for each frame that the rule leads down to, with the best children that lead there.
    fn reduce(&mut self, origin: usize, top: FrameId, rule: Reduction, ends_extra: bool) {
        if let Some(base) = self.stack.only_path(top, rule.children, &self.forest, &mut self.popped) {
            let top = self.push_popped(base, rule, ends_extra);
            return self.add_reading(origin, top);
        }
        let mut paths = self.stack.paths(top, rule.children.into(), &self.forest);
        while let Some(base) = paths.first().map(|path| path.base) {
            let forest = &self.forest;
            let rivals = paths.extract_if(.., |path| path.base == base).map(|path| path.trees);
            let best = rivals
                .min_by(|one, other| forest.rank(forest.split_extras(one).0, forest.split_extras(other).0));
            self.popped = best.unwrap_or_default();
            let top = self.push_popped(base, rule, ends_extra);
            self.add_reading(origin, top);
        }
    }

    /// Makes one tree of those that were popped. The extras at their end stay outside it.
    #[inline(always)]
    fn push_popped(&mut self, base: FrameId, rule: Reduction, ends_extra: bool) -> FrameId {
        let (children, extras) = self.forest.split_extras(&self.popped);
        let below = self.stack[base];
        let state = self.tables.cell(below.state, rule.symbol);
        let tree = self.forest.branch(rule, children, below.place, ends_extra && state == below.state);
        let top = self.stack.push(base, tree, state, &self.forest);
        extras.iter().fold(top, |top, &extra| self.stack.push(top, extra, state, &self.forest))
    }

    fn add_reading(&mut self, origin: usize, top: FrameId) {
        if self.readings.iter().filter(|&&reading| reading != Reading::Ended).count() >= MAX_READINGS_AT_TOKEN
        {
            return;
        }
        let is_joined = self.readings.iter().enumerate().any(|(index, &other)| {
            index != origin
                && matches!(other, Reading::Going(other) if self.stack.join(other, top, &self.forest))
        });
        if !is_joined {
            self.readings.push(Reading::Going(top));
        }
    }

    /// The root takes in the extras around it.
    fn accept(&mut self, top: FrameId, end: Token) -> Reading {
        let last = self.forest.leaf(end, true);
        for mut path in self.stack.paths(top, usize::MAX, &self.forest) {
            let forest = &mut self.forest;
            let Some(place) = path.trees.iter().rposition(|&id| !forest[id].is_extra) else { continue };
            let inner = path.trees[place];
            path.trees.splice(place..=place, forest.children(inner).iter().copied());
            path.trees.push(last);
            if self.root.is_none_or(|root| forest.rank(&path.trees, forest.children(root)).is_lt()) {
                let (symbol, production) = (forest[inner].symbol, forest[inner].production);
                let rule = Reduction { symbol, production, children: 0, precedence: 0 };
                self.root = Some(forest.branch(rule, &path.trees, end.end, false));
            }
        }
        Reading::Ended
    }

    /// Keeps the readings that are going, each once, and those with more precedence first.
    fn thin_out(&mut self) {
        let mut kept: Vec<FrameId> = Vec::new();
        'readings: for reading in self.readings.drain(..) {
            let Reading::Going(mut top) = reading else { continue };
            let precedence = self.stack[top].precedence;
            for earlier in &mut kept {
                if self.stack.join(*earlier, top, &self.forest) {
                    continue 'readings;
                } else if precedence > self.stack[*earlier].precedence {
                    std::mem::swap(earlier, &mut top);
                }
            }
            kept.push(top);
        }
        self.readings.extend(kept.iter().copied().take(MAX_READINGS).map(Reading::Going));
    }
}
