//! Carries a state forward through a routine's control flow.
//!
//! Each statement is visited once. At the head of a loop the analysis forgets what the loop may change, so no
//! fixed point is needed.

use std::ops::Range;

use crate::ir::{Expr, ExprKind, ForLoop, Label, Stmt, StmtKind};
use crate::model::{AssignKind, BinaryOp, Name, UnaryOp};

pub trait Flow<'a> {
    type State: Clone;

    /// The state after `merge`, where two paths meet.
    fn join(&mut self, first: Self::State, second: Self::State, merge: &'a Stmt<'a>) -> Self::State;

    /// `stmt` holds the expressions that are evaluated next.
    fn enter(&mut self, _stmt: &'a Stmt<'a>) {}

    /// No path reaches `stmt`, nor what follows it up to the next label.
    fn unreachable(&mut self, _stmt: &'a Stmt<'a>, _after: &'a Stmt<'a>) {}

    fn evaluate(&mut self, _state: &mut Self::State, _expr: &'a Expr<'a>) {}

    fn assign(
        &mut self,
        _state: &mut Self::State,
        _target: &'a Expr<'a>,
        _value: &'a Expr<'a>,
        _kind: AssignKind,
    ) {
    }

    /// Narrows the state to where a condition has one outcome. `None` if it cannot.
    fn assume(&mut self, state: Self::State, condition: &'a Expr<'a>, holds: bool) -> Option<Self::State> {
        (fixed_outcome(condition) != Some(!holds)).then_some(state)
    }

    /// Narrows the state to where the selector is among the labels, or is not.
    fn select(
        &mut self,
        state: Self::State,
        _selector: &'a Expr<'a>,
        _labels: &'a [Label<'a>],
        _among: bool,
    ) -> Option<Self::State> {
        Some(state)
    }

    /// The statements with these numbers may have run any number of times.
    fn repeat(&mut self, _state: &mut Self::State, _numbers: Range<u32>) {}

    /// Sets the counter of a loop that is about to run its body. `before` is the state ahead of the loop.
    fn count(&mut self, _state: &mut Self::State, _before: &Self::State, _each: &'a ForLoop<'a>) {}

    /// The loop has run to its end, which leaves its counter at `value`.
    fn count_out(&mut self, _state: &mut Self::State, _counter: &'a Expr<'a>, _value: i128) {}

    /// Unread code has run.
    fn unknown(&mut self, _state: &mut Self::State) {}
}

/// The outcome of a condition that its literals decide.
pub fn fixed_outcome(condition: &Expr) -> Option<bool> {
    match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, operand) => fixed_outcome(operand).map(|outcome| !outcome),
        ExprKind::Binary(
            op @ (BinaryOp::And | BinaryOp::AndThen | BinaryOp::Or | BinaryOp::OrElse),
            left,
            right,
        ) => {
            let decisive = matches!(op, BinaryOp::Or | BinaryOp::OrElse);
            match (fixed_outcome(left), fixed_outcome(right)) {
                (left, right) if left == Some(decisive) || right == Some(decisive) => Some(decisive),
                (left, right) => left.and(right),
            }
        }
        _ => condition.literal_truth().filter(|_| matches!(condition.int(), Some(0 | 1))),
    }
}

/// Runs a routine's code, and gives the state in which it ends.
pub fn run<'a, F: Flow<'a>>(flow: &mut F, code: &'a [Stmt<'a>], start: F::State) -> Option<F::State> {
    let mut jumps = Vec::new();
    crate::ir::walk(code, &mut |stmt| {
        if let StmtKind::Jump(label) = stmt.kind {
            jumps.push((label, stmt.number));
        }
    });
    let mut walker =
        Walker { flow, start: start.clone(), jumps, pending: Vec::new(), loops: Vec::new(), returned: None };
    let end = walker.block(code, Some(start));
    let returned = walker.returned.take();
    code.last().map_or(end.clone(), |last| walker.join(end, returned, last))
}

struct Walker<'f, 'a, F: Flow<'a>> {
    flow: &'f mut F,
    start: F::State,
    jumps: Vec<(&'a Name, u32)>,
    /// The states of the forward jumps whose label is still to come.
    pending: Vec<(&'a Name, F::State)>,
    /// For each open loop, the states at its `EXIT`s and at its `CONTINUE`s.
    loops: Vec<[Option<F::State>; 2]>,
    returned: Option<F::State>,
}

impl<'a, F: Flow<'a>> Walker<'_, 'a, F> {
    fn join(
        &mut self,
        first: Option<F::State>,
        second: Option<F::State>,
        merge: &'a Stmt<'a>,
    ) -> Option<F::State> {
        match (first, second) {
            (Some(first), Some(second)) => Some(self.flow.join(first, second, merge)),
            (first, second) => first.or(second),
        }
    }

    fn block(&mut self, block: &'a [Stmt<'a>], mut state: Option<F::State>) -> Option<F::State> {
        let mut last_reached = None;
        for stmt in block {
            if let StmtKind::Label(label) = stmt.kind {
                state = self.label(label, stmt, state);
            }
            state = match state {
                Some(state) => {
                    last_reached = Some(stmt);
                    self.statement(stmt, state)
                }
                None => {
                    last_reached.take().into_iter().for_each(|after| self.flow.unreachable(stmt, after));
                    None
                }
            };
        }
        state
    }

    fn label(&mut self, label: &Name, stmt: &'a Stmt<'a>, mut state: Option<F::State>) -> Option<F::State> {
        let last_jump =
            self.jumps.iter().filter(|(target, _)| *target == label).map(|&(_, number)| number).max();
        let backward = last_jump.filter(|&number| number > stmt.number);
        for (_, jumped) in self.pending.extract_if(.., |(target, _)| *target == label).collect::<Vec<_>>() {
            state = self.join(state, Some(jumped), stmt);
        }
        if let Some(last) = backward {
            // Where only a later jump leads here, nothing is known of what ran first.
            if state.is_none() {
                self.flow.unknown(state.insert(self.start.clone()));
            }
            state.iter_mut().for_each(|state| self.flow.repeat(state, stmt.number..last + 1));
        }
        state
    }

    fn statement(&mut self, stmt: &'a Stmt<'a>, mut state: F::State) -> Option<F::State> {
        self.flow.enter(stmt);
        match &stmt.kind {
            StmtKind::Assign { target, value, kind } => self.flow.assign(&mut state, target, value, *kind),
            StmtKind::Eval(expr) => self.flow.evaluate(&mut state, expr),
            StmtKind::If { branches, otherwise } => {
                let (mut rest, mut end) = (Some(state), None);
                for branch in branches {
                    let Some(mut state) = rest else { break };
                    self.flow.enter(stmt);
                    self.flow.evaluate(&mut state, &branch.condition);
                    let taken = self.flow.assume(state.clone(), &branch.condition, true);
                    rest = self.flow.assume(state, &branch.condition, false);
                    let done = self.block(&branch.body, taken);
                    end = self.join(end, done, stmt);
                }
                let done = self.block(otherwise, rest);
                return self.join(end, done, stmt);
            }
            StmtKind::Case { selector, arms, otherwise } => {
                self.flow.evaluate(&mut state, selector);
                let (mut rest, mut end) = (Some(state.clone()), None);
                for arm in arms {
                    let taken = self.flow.select(state.clone(), selector, &arm.labels, true);
                    rest = rest.and_then(|rest| self.flow.select(rest, selector, &arm.labels, false));
                    let done = self.block(&arm.body, taken);
                    end = self.join(end, done, stmt);
                }
                let done = self.block(otherwise, rest);
                return self.join(end, done, stmt);
            }
            StmtKind::For(each) => return self.counted_loop(stmt, each, state),
            StmtKind::While { condition, body } => {
                self.flow.repeat(&mut state, stmt.number..stmt.end);
                self.flow.evaluate(&mut state, condition);
                let entered = self.flow.assume(state.clone(), condition, true);
                let (_, exits) = self.loop_body(stmt, body, entered);
                let finished = self.flow.assume(state, condition, false);
                return self.join(finished, exits, stmt);
            }
            StmtKind::Repeat { body, until } => {
                self.flow.repeat(&mut state, stmt.number..stmt.end);
                let (end, exits) = self.loop_body(stmt, body, Some(state));
                self.flow.enter(stmt);
                let finished = end.and_then(|mut end| {
                    self.flow.evaluate(&mut end, until);
                    self.flow.assume(end, until, true)
                });
                return self.join(finished, exits, stmt);
            }
            StmtKind::Exit | StmtKind::Continue if let Some(mut open) = self.loops.pop() => {
                let slot = &mut open[usize::from(matches!(stmt.kind, StmtKind::Continue))];
                *slot = self.join(slot.take(), Some(state), stmt);
                self.loops.push(open);
                return None;
            }
            StmtKind::Return | StmtKind::Exit | StmtKind::Continue => {
                let returned = self.returned.take();
                self.returned = self.join(returned, Some(state), stmt);
                return None;
            }
            StmtKind::Jump(label) => {
                self.pending.push((label, state));
                return None;
            }
            StmtKind::Label(_) => {}
            StmtKind::Unknown => self.flow.unknown(&mut state),
        }
        Some(state)
    }

    fn counted_loop(
        &mut self,
        stmt: &'a Stmt<'a>,
        each: &'a ForLoop<'a>,
        mut before: F::State,
    ) -> Option<F::State> {
        [&each.from, &each.to, &each.step]
            .into_iter()
            .for_each(|bound| self.flow.evaluate(&mut before, bound));
        let mut head = before.clone();
        self.flow.repeat(&mut head, stmt.number..stmt.end);
        let mut entered = head.clone();
        self.flow.count(&mut entered, &before, each);
        let (mut end, exits) = self.loop_body(stmt, &each.body, Some(entered));
        end.iter_mut().for_each(|end| self.flow.repeat(end, stmt.number..stmt.number + 1));
        let bounds = each.from.int().zip(each.to.int()).zip(each.step.int());
        let always_runs =
            bounds.is_some_and(|((from, to), step)| if step > 0 { from <= to } else { from >= to });
        if let (Some(end), Some(((_, to), step @ (1 | -1)))) = (&mut end, bounds.filter(|_| always_runs)) {
            self.flow.count_out(end, &each.counter, to.saturating_add(step));
        }
        let finished = if always_runs { end } else { self.join(end, Some(head), stmt) };
        self.join(finished, exits, stmt)
    }

    /// Gives the states at the end of the body and at its `EXIT`s.
    fn loop_body(
        &mut self,
        stmt: &'a Stmt<'a>,
        body: &'a [Stmt<'a>],
        state: Option<F::State>,
    ) -> (Option<F::State>, Option<F::State>) {
        self.loops.push([None, None]);
        let end = self.block(body, state);
        let [exits, continues] = self.loops.pop().unwrap_or([None, None]);
        (self.join(end, continues, stmt), exits)
    }
}
