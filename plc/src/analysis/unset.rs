//! The reads of temporaries that no write is sure to precede.

use rustc_hash::FxHashMap;

use super::flow::{self, Flow};
use super::words::has_word;
use super::{Access, AccessKind, Analysis, Site};
use crate::ir::{Expr, RoutineId, Stmt, VarId, VarKind};
use crate::model::{AssignKind, Section};

pub struct Unset<'s, 'a> {
    pub read: &'s Access<'a>,
    /// Where paths that write it meet paths that do not. `None` if no path writes it.
    pub merge: Option<&'a Stmt<'a>>,
}

#[derive(Clone, Copy)]
enum Written<'a> {
    Never,
    Sometimes(&'a Stmt<'a>),
    Always,
}

struct Initialisation<'s, 'a> {
    analysis: &'s Analysis<'a>,
    site: Site<'a>,
    /// The index of each temporary in the state. One that has been reported is taken out.
    slots: FxHashMap<VarId, usize>,
    /// The statement's accesses that are still to happen.
    upcoming: &'s [Access<'a>],
    found: Vec<Unset<'s, 'a>>,
}

/// The first such read of each temporary. Writing any part of a variable counts as writing it.
pub fn unset_reads<'s, 'a>(analysis: &'s Analysis<'a>, routine: RoutineId) -> Vec<Unset<'s, 'a>> {
    let (program, own) = (analysis.program, &analysis.program[routine]);
    let of_pou = if own.member.is_none() { &program[own.pou].vars[..] } else { &[] };
    let temporaries = own.vars.iter().chain(of_pou).copied().filter(|&var| {
        let declared =
            program[var].kind == VarKind::Declared && !program[var].constant && program[var].area.is_none();
        declared
            && program.is_transient(var)
            && matches!(program[var].section, Section::Local | Section::Temp)
    });
    let slots: FxHashMap<_, _> = temporaries.zip(0..).collect();
    let Some(stmt) = own.code.first().filter(|_| !slots.is_empty()) else { return Vec::new() };
    let start = vec![Written::Never; slots.len()];
    let mut flow =
        Initialisation { analysis, site: Site { routine, stmt }, slots, upcoming: &[], found: Vec::new() };
    flow::run(&mut flow, &own.code, start);
    flow.found
}

impl<'s, 'a> Initialisation<'s, 'a> {
    /// Applies the statement's accesses up to the last one within `expr`.
    fn advance(&mut self, state: &mut [Written<'a>], expr: &'a Expr<'a>) {
        let mut parts = Vec::new();
        expr.walk(&mut |part| parts.push(std::ptr::from_ref(part)));
        let count = self
            .upcoming
            .iter()
            .rposition(|access| parts.contains(&std::ptr::from_ref(access.expr)))
            .map_or(0, |last| last + 1);
        let (now, later) = self.upcoming.split_at(count);
        self.upcoming = later;
        now.iter().for_each(|access| self.apply(state, access));
    }

    fn apply(&mut self, state: &mut [Written<'a>], access: &'s Access<'a>) {
        let Some(&slot) = self.slots.get(&access.place.root) else { return };
        let merge = match (access.kind, state[slot]) {
            (_, Written::Always) => return,
            (AccessKind::Assign(AssignKind::Set | AssignKind::Reset), _)
                if access.value.is_some_and(|value| value.truth() != Some(true)) =>
            {
                return state[slot] = Written::Sometimes(access.site.stmt);
            }
            (AccessKind::Read, Written::Never) => None,
            (AccessKind::Read, Written::Sometimes(merge)) if !self.is_covered(access, merge) => Some(merge),
            (AccessKind::Read, _) => return,
            _ => return state[slot] = Written::Always,
        };
        self.slots.remove(&access.place.root);
        self.found.push(Unset { read: access, merge });
    }

    /// Whether the read may happen only on the paths that wrote.
    fn is_covered(&self, read: &Access<'a>, merge: &'a Stmt<'a>) -> bool {
        merge.is_loop()
            || self.analysis.is_correlated(read.site, merge)
            || self.test_alike(merge, read.site.stmt, Some(read.place.root))
    }

    /// Whether the own expressions of two statements read a common variable, other than `except`.
    fn test_alike(&self, first: &'a Stmt<'a>, second: &'a Stmt<'a>, except: Option<VarId>) -> bool {
        let Analysis { program, uses, .. } = self.analysis;
        let [first, second] = [first, second].map(|stmt| {
            let mut read = Vec::new();
            stmt.for_each_expr(&mut |expr| read.extend(uses.sources(program, expr)));
            read
        });
        first.iter().any(|read| {
            read.place().map(|place| place.root) != except && second.iter().any(|other| other.key == read.key)
        })
    }
}

impl<'a> Flow<'a> for Initialisation<'_, 'a> {
    type State = Vec<Written<'a>>;

    fn join(&mut self, mut first: Self::State, second: Self::State, merge: &'a Stmt<'a>) -> Self::State {
        for (first, second) in first.iter_mut().zip(second) {
            *first = match (*first, second) {
                (Written::Never, Written::Never) | (Written::Always, Written::Always) => second,
                (Written::Sometimes(earlier), Written::Sometimes(_)) => Written::Sometimes(earlier),
                // Separate tests of one variable are how ladder writes the arms of a `CASE`.
                (Written::Always, Written::Sometimes(earlier))
                    if self.test_alike(earlier, merge, None) && earlier.end <= merge.number =>
                {
                    Written::Always
                }
                _ => Written::Sometimes(merge),
            };
        }
        first
    }

    /// Siemens has no contact that is always on, so programs keep a tag for it.
    fn assume(&mut self, state: Self::State, condition: &'a Expr<'a>, holds: bool) -> Option<Self::State> {
        let always_on = condition
            .place()
            .is_some_and(|place| has_word(&self.analysis.program[place.leaf()].name, &["true"]));
        (flow::fixed_outcome(condition).or(always_on.then_some(true)) != Some(!holds)).then_some(state)
    }

    fn enter(&mut self, stmt: &'a Stmt<'a>) {
        self.site.stmt = stmt;
        self.upcoming = self.analysis.uses.accesses_among(self.site.routine, stmt.number..stmt.number + 1);
    }

    fn evaluate(&mut self, state: &mut Self::State, expr: &'a Expr<'a>) {
        self.advance(state, expr);
        let Analysis { program, uses, calls, .. } = self.analysis;
        // An action may write the temporaries of its POU.
        if let Some(call) = expr.call().filter(|call| call.instance.is_none()) {
            let callees = calls.reachable(super::targets(program, call));
            let accesses = callees
                .into_iter()
                .filter(|&it| it != self.site.routine && program[it].pou == program[self.site.routine].pou)
                .flat_map(|it| uses.accesses_in(it));
            accesses
                .filter_map(|access| self.slots.get(&access.place.root))
                .for_each(|&slot| state[slot] = Written::Always);
        }
    }

    fn assign(&mut self, state: &mut Self::State, target: &'a Expr<'a>, _: &'a Expr<'a>, _: AssignKind) {
        self.advance(state, target);
    }

    fn repeat(&mut self, state: &mut Self::State, numbers: std::ops::Range<u32>) {
        // A loop may read what its last turn wrote, if a test keeps the first turn from reading.
        let uses = &self.analysis.uses;
        for access in uses.accesses_among(self.site.routine, numbers) {
            let guarded =
                uses.guards.around(access.site).next().is_some_and(|guard| !guard.site.stmt.is_loop());
            if let Some(&slot) = self
                .slots
                .get(&access.place.root)
                .filter(|_| access.kind == AccessKind::Counter || access.may_write() && guarded)
            {
                state[slot] = Written::Always;
            }
        }
    }

    fn unknown(&mut self, state: &mut Self::State) {
        state.fill(Written::Always);
    }
}
