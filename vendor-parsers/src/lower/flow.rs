//! Power flow, and the statements that it drives.
//!
//! Each value is put in a temporary at the moment that the controller would read it, which makes the order of
//! reads and writes right by construction. [`Flow::finish`] then folds back every temporary that it safely can.

use cordon_findings::Span;
use cordon_plc::model::{AssignKind, Expr, ExprKind, Name, Rung, RungKind, Stmt, StmtKind};

use super::tidy::{self, Temp};
use crate::text::prose;

/// The state of a wire: the rail, and the terms in series after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Power(usize);

impl Power {
    pub const RAIL: Self = Self(0);
}

enum Term {
    Rail,
    Held(Expr),
    /// Parallel legs, each of which starts at this term's predecessor.
    Legs(Vec<Power>, Span),
}

struct Link {
    before: Power,
    depth: usize,
    term: Term,
    /// The whole condition up to here, once something has needed it.
    value: Option<Expr>,
    drives_output: bool,
}

pub struct Flow {
    links: Vec<Link>,
    temps: Vec<Temp>,
    /// The finished rungs, and then the statements of the open one.
    statements: Vec<Stmt>,
    open_rung: usize,
    /// The temporaries that earlier calls of `finish` have left in the body.
    numbered: u32,
}

impl Default for Flow {
    fn default() -> Self {
        let rail =
            Link { before: Power::RAIL, depth: 0, term: Term::Rail, value: None, drives_output: false };
        Self { links: vec![rail], temps: Vec::new(), statements: Vec::new(), open_rung: 0, numbered: 0 }
    }
}

impl Flow {
    fn temp(&mut self, kind: Temp, span: Span) -> Expr {
        self.temps.push(kind);
        Expr::new(ExprKind::Temp(self.temps.len() as u32 - 1), span)
    }

    fn hold_as(&mut self, kind: Temp, value: Expr) -> Expr {
        match value.kind {
            ExprKind::Literal(_) | ExprKind::Typed(..) => return value,
            ExprKind::Temp(id) if self.temps[id as usize] != Temp::Register => return value,
            _ => {}
        }
        let temp = self.temp(kind, value.span);
        self.assign(temp.clone(), value);
        temp
    }

    /// Evaluates `value` now. The result may be copied and used at any later point.
    pub fn hold(&mut self, value: Expr) -> Expr {
        self.hold_as(Temp::Written, value)
    }

    /// As [`Flow::hold`], for a value that the author did not write, which vanishes if nothing uses it.
    pub fn hold_implied(&mut self, value: Expr) -> Expr {
        self.hold_as(Temp::Implied, value)
    }

    /// A temporary that may be assigned in several places. If nothing reads it, those assignments vanish.
    pub fn register(&mut self, span: Span) -> Expr {
        self.temp(Temp::Register, span)
    }

    fn link(&mut self, before: Power, term: Term) -> Power {
        let depth = self.links[before.0].depth + 1;
        self.links.push(Link { before, depth, term, value: None, drives_output: false });
        Power(self.links.len() - 1)
    }

    /// `power AND condition`, with the condition read now.
    pub fn series(&mut self, power: Power, condition: Expr) -> Power {
        let held = self.hold(condition);
        self.link(power, Term::Held(held))
    }

    /// As [`Flow::series`], for a condition such as a block's `ENO`.
    pub fn series_implied(&mut self, power: Power, condition: Expr) -> Power {
        let held = self.hold_implied(condition);
        self.link(power, Term::Held(held))
    }

    /// Power that is just `condition`.
    pub fn source(&mut self, condition: Expr) -> Power {
        self.series(Power::RAIL, condition)
    }

    pub fn inverted(&mut self, power: Power, span: Span) -> Power {
        let value = self.value(power, span);
        self.series_implied(Power::RAIL, value.negated())
    }

    pub fn edge(&mut self, power: Power, rising: bool, memory: Option<Expr>, span: Span) -> Power {
        let signal = self.value(power, span);
        self.source(Expr::edge(rising, signal, memory, span))
    }

    fn ancestor(&self, mut power: Power, depth: usize) -> Power {
        while self.links[power.0].depth > depth {
            power = self.links[power.0].before;
        }
        power
    }

    fn fork_of(&self, left: Power, right: Power) -> Power {
        let depth = self.links[left.0].depth.min(self.links[right.0].depth);
        let (mut left, mut right) = (self.ancestor(left, depth), self.ancestor(right, depth));
        while left != right {
            (left, right) = (self.links[left.0].before, self.links[right.0].before);
        }
        left
    }

    /// The OR of several wires. What they share is written once: `a AND (b OR c)`.
    pub fn parallel(&mut self, legs: &[Power], span: Span) -> Power {
        let Some(fork) = legs.iter().copied().reduce(|left, right| self.fork_of(left, right)) else {
            return self.source(Expr::bool(false, span));
        };
        // A bare leg shorts the others. Rules report that, unless the branch is there to hold outputs.
        let holds_outputs = legs.iter().any(|leg| self.links[leg.0].drives_output);
        if legs.iter().all(|&leg| leg == fork) || (legs.contains(&fork) && holds_outputs) {
            return fork;
        }
        let first_term = |&leg: &Power| self.ancestor(leg, self.links[fork.0].depth + 1);
        let groups: Vec<&[Power]> =
            legs.chunk_by(|left, right| first_term(left) == first_term(right)).collect();
        let legs = groups.into_iter().map(|group| self.parallel(group, span)).collect();
        self.link(fork, Term::Legs(legs, span))
    }

    fn term(&mut self, power: Power) -> Option<Expr> {
        let fork = self.links[power.0].before;
        let (legs, span) = match &self.links[power.0].term {
            Term::Rail => return None,
            Term::Held(held) => return Some(held.clone()),
            Term::Legs(legs, span) => (legs.clone(), *span),
        };
        let mut either = None;
        for leg in legs {
            let mut all = None;
            for link in self.path(leg, |link| link == fork) {
                let term = self.term(link);
                all = self.join(all, term, Expr::and);
            }
            either = self.join(either, all.or(Some(Expr::bool(true, span))), Expr::or);
        }
        self.links[power.0].term = Term::Held(either.clone()?);
        either
    }

    fn join(&mut self, left: Option<Expr>, right: Option<Expr>, op: fn(Expr, Expr) -> Expr) -> Option<Expr> {
        match (left, right) {
            (Some(left), Some(right)) => Some(self.hold_implied(op(left, right))),
            (left, right) => left.or(right),
        }
    }

    /// The links up to `end`, from just after the nearest one that `is_start`.
    fn path(&self, end: Power, is_start: impl Fn(Power) -> bool) -> Vec<Power> {
        let back = std::iter::successors(Some(end), |link| Some(self.links[link.0].before));
        let mut path: Vec<Power> = back.take_while(|&link| link != Power::RAIL && !is_start(link)).collect();
        path.reverse();
        path
    }

    /// The condition of a wire; `None` for the rail.
    pub fn condition(&mut self, power: Power) -> Option<Expr> {
        for link in self.path(power, |link| self.links[link.0].value.is_some()) {
            let (before, term) = (self.links[self.links[link.0].before.0].value.clone(), self.term(link));
            self.links[link.0].value = self.join(before, term, Expr::and);
        }
        self.links[power.0].drives_output = true;
        self.links[power.0].value.clone()
    }

    pub fn value(&mut self, power: Power, span: Span) -> Expr {
        self.condition(power).unwrap_or_else(|| Expr::bool(true, span))
    }

    pub fn push(&mut self, statement: Stmt) {
        self.statements.push(statement);
    }

    pub fn assign(&mut self, target: Expr, value: Expr) {
        self.push(Stmt::assign(AssignKind::Plain, target, value));
    }

    pub fn coil(&mut self, power: Power, kind: AssignKind, target: Expr) {
        let value = self.value(power, target.span);
        self.push(Stmt::assign(kind, target, value));
    }

    /// Runs `body` only while the wire has power.
    pub fn when(&mut self, power: Power, body: Vec<Stmt>, span: Span) {
        match self.condition(power) {
            Some(condition) if !body.is_empty() => self.push(Stmt::when(condition, body, span)),
            _ => self.statements.extend(body),
        }
    }

    pub fn label(&mut self, name: Name, span: Span) {
        self.push(Stmt::new(StmtKind::Label(name), span));
    }

    /// A jump, a return or the like.
    pub fn leave(&mut self, power: Power, kind: StmtKind, span: Span) {
        self.when(power, vec![Stmt::new(kind, span)], span);
    }

    /// Makes one rung of all that was written since the last.
    pub fn end_rung(&mut self, kind: RungKind, number: u32, title: Option<&str>, span: Span) -> &mut Rung {
        let body = self.statements.split_off(self.open_rung);
        let title = title.and_then(prose);
        self.open_rung += 1;
        self.links[Power::RAIL.0].drives_output = false;
        match &mut self.statements.push_mut(Stmt::rung(kind, number, title, body, span)).kind {
            StmtKind::Rung(rung) => rung,
            _ => unreachable!("a rung was just pushed"),
        }
    }

    /// Takes the statements. No power or held value may be used afterwards.
    pub fn finish(&mut self) -> Vec<Stmt> {
        let Self { mut statements, temps, mut numbered, .. } = std::mem::take(self);
        tidy::tidy(&mut statements, &temps, &mut numbered);
        self.numbered = numbered;
        statements
    }

    /// Takes the statements that lead up to a condition, and the condition.
    pub fn finish_condition(&mut self, condition: Expr) -> (Vec<Stmt>, Expr) {
        let span = condition.span;
        self.push(Stmt::new(StmtKind::Expr(condition), span));
        let mut setup = self.finish();
        match setup.pop().map(|last| last.kind) {
            Some(StmtKind::Expr(condition)) => (setup, condition),
            _ => unreachable!("the condition stays last"),
        }
    }
}
