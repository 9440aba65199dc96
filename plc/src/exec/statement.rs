//! Runs statements.

use super::Machine;
use super::term::{FALSE, Sort, TRUE, Term};
use crate::ir::{Arm, Expr, ForLoop, Stmt, StmtKind, Ty};
use crate::model::{AssignKind, BinaryOp};

/// How many turns of a loop are followed when it is not known whether they happen.
const MAX_UNCERTAIN_TURNS: u32 = 64;

impl<'a> Machine<'a> {
    /// Leaves in `live` the condition under which control reaches the end of the block.
    pub fn block(&mut self, block: &'a [Stmt<'a>]) {
        let (known, mut start, mut finished) = (self.assumed.len(), 0, FALSE);
        for turn in 0.. {
            for stmt in &block[start..] {
                if let StmtKind::Label(label) = stmt.kind {
                    self.assumed.truncate(known);
                    for (_, jumped) in self.frame.jumps.extract_if(.., |(target, _)| *target == label) {
                        self.live = self.memory.terms.or(self.live, jumped);
                    }
                }
                if self.live != FALSE && self.has_time() {
                    self.assume_live();
                    self.statement(stmt);
                }
            }
            self.assumed.truncate(known);
            finished = self.memory.terms.or(finished, self.live);
            self.live = FALSE;
            // A jump that is still pending, to a label of this block, goes backward.
            let awaited = |label| self.frame.jumps.iter().any(|&(target, _)| target == label);
            let pending = |stmt: &'a Stmt<'a>| matches!(stmt.kind, StmtKind::Label(label) if awaited(label));
            match block.iter().position(pending).filter(|_| self.has_time()) {
                Some(label)
                    if turn < MAX_UNCERTAIN_TURNS
                        || self.frame.jumps.iter().all(|&(_, when)| when == TRUE) =>
                {
                    start = label
                }
                _ => break,
            }
        }
        self.live = finished;
    }

    fn assume_live(&mut self) {
        if self.live != TRUE && self.assumed.last() != Some(&self.live) {
            self.assumed.push(self.live);
        }
    }

    fn statement(&mut self, stmt: &'a Stmt<'a>) {
        self.memory.work += 1;
        match &stmt.kind {
            StmtKind::Assign { target, value, kind: AssignKind::Plain | AssignKind::Coil } => {
                _ = self.assign(target, value)
            }
            StmtKind::Assign { target, value, kind: AssignKind::Reference } => {
                [value, target].into_iter().for_each(|side| self.evaluate_for_effect(side))
            }
            StmtKind::Assign { target, value, kind } => {
                let (when, location) = (self.condition(value), self.locate(target));
                self.under(when, |machine| {
                    machine.store(&location, if *kind == AssignKind::Set { TRUE } else { FALSE })
                });
            }
            StmtKind::Eval(expr) => self.evaluate_for_effect(expr),
            StmtKind::If { branches, otherwise } => {
                self.alternatives(branches, otherwise, |machine, branch| {
                    (machine.condition(&branch.condition), &branch.body)
                });
            }
            StmtKind::Case { selector, arms, otherwise } => {
                let value = self.evaluate_as(selector, &selector.ty);
                self.alternatives(arms, otherwise, |machine, arm| {
                    (machine.is_among(value, &selector.ty, arm), &arm.body)
                });
            }
            StmtKind::For(each) => self.counted_loop(each),
            StmtKind::While { condition, body } => {
                self.repeat(body, |machine, _| machine.condition(condition))
            }
            StmtKind::Repeat { body, until } => self.repeat(body, |machine, first| {
                let done = if first { FALSE } else { machine.condition(until) };
                machine.memory.terms.not(done)
            }),
            StmtKind::Exit | StmtKind::Continue | StmtKind::Return => {
                let open = self.frame.loops.last_mut().filter(|_| !matches!(stmt.kind, StmtKind::Return));
                if let Some(slot) =
                    open.map(|open| &mut open[usize::from(matches!(stmt.kind, StmtKind::Continue))])
                {
                    *slot = self.memory.terms.or(*slot, self.live);
                }
                self.live = FALSE;
            }
            StmtKind::Jump(label) => self.frame.jumps.push((label, std::mem::replace(&mut self.live, FALSE))),
            StmtKind::Label(_) => {}
            StmtKind::Unknown => {
                self.lose_everything("code that could not be read");
                // It may also return.
                let goes_on = self.memory.terms.unknown(Sort::Bool, "code that could not be read");
                self.live = self.memory.terms.and(self.live, goes_on);
            }
        }
    }

    /// Runs the first arm whose test holds.
    fn alternatives<A>(
        &mut self,
        arms: &'a [A],
        otherwise: &'a [Stmt<'a>],
        test: impl Fn(&mut Self, &'a A) -> (Term, &'a Vec<Stmt<'a>>),
    ) {
        let (entered, mut rest, mut end, mut escaped) = (self.live, self.live, FALSE, false);
        for arm in arms.iter().map(Some).chain([None]) {
            if rest == FALSE {
                break;
            }
            self.live = rest;
            let (holds, body) = arm.map_or((TRUE, otherwise), |arm| {
                let (holds, body) = test(self, arm);
                (holds, &body[..])
            });
            let taken = self.memory.terms.and(rest, holds);
            rest = self.memory.terms.and_not(rest, holds);
            self.live = taken;
            self.block(body);
            escaped |= self.live != taken;
            end = self.memory.terms.or(end, self.live);
        }
        self.live = if escaped { end } else { entered };
    }

    fn compare(&mut self, op: BinaryOp, value: Term, ty: &Ty, limit: &'a Expr<'a>) -> Term {
        let limit = self.evaluate(limit, self.memory.terms.sort(value));
        let (value, limit) = self.unified(value, limit, ty);
        self.memory.terms.binary(op, value, limit)
    }

    fn is_among(&mut self, value: Term, ty: &Ty, arm: &'a Arm<'a>) -> Term {
        arm.labels.iter().fold(FALSE, |found, label| {
            let matches = match &label.high {
                None => self.compare(BinaryOp::Eq, value, ty, &label.low),
                Some(high) => {
                    let (above, below) = (
                        self.compare(BinaryOp::Ge, value, ty, &label.low),
                        self.compare(BinaryOp::Le, value, ty, high),
                    );
                    self.memory.terms.and(above, below)
                }
            };
            self.memory.terms.or(found, matches)
        })
    }

    fn counted_loop(&mut self, each: &'a ForLoop<'a>) {
        let ty = &each.counter.ty;
        self.repeat(&each.body, |machine, first| {
            let (step, counter) = (machine.evaluate_as(&each.step, ty), machine.locate(&each.counter));
            let value = if first {
                machine.evaluate_as(&each.from, ty)
            } else {
                let last = machine.evaluate_as(&each.counter, ty);
                let (last, step) = machine.unified(last, step, ty);
                machine.memory.terms.binary(BinaryOp::Add, last, step)
            };
            machine.store(&counter, value);
            let (step, zero) = (
                machine.evaluate_as(&each.step, &Ty::DINT),
                machine.memory.terms.int(0, Sort::Int(crate::ir::IntTy::signed(32))),
            );
            let falls = machine.memory.terms.binary(BinaryOp::Lt, step, zero);
            let (above, below) = (
                machine.compare(BinaryOp::Ge, value, ty, &each.to),
                machine.compare(BinaryOp::Le, value, ty, &each.to),
            );
            machine.memory.terms.choose(falls, above, below)
        });
    }

    /// `goes_on` is asked before each turn, and told whether it is the first.
    fn repeat(&mut self, body: &'a [Stmt<'a>], goes_on: impl Fn(&mut Self, bool) -> Term) {
        let (known, mut left, mut uncertain, mut first) = (self.assumed.len(), FALSE, 0, true);
        while self.live != FALSE && self.has_time() {
            self.memory.work += 1;
            self.assume_live();
            let again = goes_on(self, std::mem::take(&mut first));
            let terms = &mut self.memory.terms;
            let ends = terms.and_not(self.live, again);
            (left, self.live) = (terms.or(left, ends), terms.and(self.live, again));
            let entered = self.live;
            if uncertain > MAX_UNCERTAIN_TURNS * if again == TRUE { 16 } else { 1 } {
                self.lose_everything("a loop with no small bound");
                let goes_on = self.memory.terms.unknown(Sort::Bool, "a loop with no small bound");
                let ends = self.memory.terms.and(entered, goes_on);
                left = self.memory.terms.or(left, ends);
                break;
            }
            self.assume_live();
            self.frame.loops.push([FALSE, FALSE]);
            self.block(body);
            let [exits, continues] = self.frame.loops.pop().unwrap_or([FALSE, FALSE]);
            (left, self.live) =
                (self.memory.terms.or(left, exits), self.memory.terms.or(self.live, continues));
            uncertain += u32::from(again != TRUE || self.live != entered);
        }
        self.assumed.truncate(known);
        self.live = left;
    }
}
