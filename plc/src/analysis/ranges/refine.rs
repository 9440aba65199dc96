//! What a condition says of the values in it.

use super::range::{Basis, Range};
use crate::analysis::{Analysis, Condition};
use crate::ir::{Expr, ExprKind, Function, Key, Stmt, Ty};
use crate::model::{BinaryOp, UnaryOp};

/// Facts that one path keeps. Past this the oldest that say least are dropped.
const MAX_FACTS: usize = 192;

/// How many comparisons of one condition are looked at.
const MAX_TERMS: u32 = 256;

/// What is known of an expression, or of the difference of two.
#[derive(Clone, Copy)]
pub(super) struct Fact<'a> {
    pub key: Key,
    pub expr: &'a Expr<'a>,
    other: Option<&'a Expr<'a>>,
    pub range: Range<'a>,
}

impl<'a> Fact<'a> {
    pub fn about(expr: &'a Expr<'a>, range: Range<'a>) -> Self {
        Self { key: expr.key, expr, other: None, range }
    }

    fn is_about_place(&self) -> bool {
        self.other.is_none() && self.expr.place().is_some()
    }
}

#[derive(Clone, Default)]
pub(super) struct Facts<'a>(Vec<Fact<'a>>);

impl<'a> Facts<'a> {
    pub fn get(&self, key: Key) -> Option<Range<'a>> {
        self.0.iter().find(|fact| fact.key == key).map(|fact| fact.range)
    }

    pub fn set(&mut self, fact: Fact<'a>) {
        if let Some(known) = self.0.iter_mut().find(|known| known.key == fact.key) {
            return *known = fact;
        }
        if self.0.len() == MAX_FACTS {
            self.0.remove(self.0.iter().position(|fact| fact.range.origin.is_none()).unwrap_or(0));
        }
        self.0.push(fact);
    }

    /// Gives up what is known of the expressions that have a `changed` part.
    pub fn doubt(&mut self, mut changed: impl FnMut(&Expr) -> bool) {
        self.0.retain_mut(|fact| {
            if fact.is_about_place() && changed(fact.expr) {
                fact.range = Range::unknown(&fact.expr.ty);
                return true;
            }
            !fact.expr.any(&mut changed) && !fact.other.is_some_and(|other| other.any(&mut changed))
        });
    }

    pub fn into_vec(self) -> Vec<Fact<'a>> {
        self.0
    }
}

pub(super) trait Refine<'a>: Sized {
    fn analysis(&self) -> &Analysis<'a>;

    /// Whether facts about an expression are worth keeping.
    fn follows(&self, expr: &Expr) -> bool;

    fn range_of(&mut self, facts: &Facts<'a>, expr: &'a Expr<'a>) -> Range<'a>;

    fn merged(&mut self, first: Facts<'a>, second: Facts<'a>, merge: Option<&'a Stmt<'a>>) -> Facts<'a> {
        let mut joined = Vec::with_capacity(first.0.len());
        let only_second =
            second.0.iter().filter(|fact| first.get(fact.key).is_none()).map(|fact| (fact, &first));
        for (index, (fact, others)) in
            first.0.iter().map(|fact| (fact, &second)).chain(only_second).enumerate()
        {
            let aligned = others.0.get(index).filter(|other| other.key == fact.key).map(|other| other.range);
            let other = match aligned.or_else(|| others.get(fact.key)) {
                Some(other) => other,
                None if fact.is_about_place() => self.range_of(others, fact.expr),
                None => continue,
            };
            let range = fact.range.join(other);
            let merge = if fact.range.same_values(&other) { range.merge } else { merge.or(range.merge) };
            joined.push(Fact { range: Range { merge, ..range }, ..*fact });
        }
        joined.truncate(MAX_FACTS);
        Facts(joined)
    }

    /// The facts where a condition has one outcome, or `None` if it cannot.
    fn narrow(&mut self, facts: Facts<'a>, condition: &'a Expr<'a>, holds: bool) -> Option<Facts<'a>> {
        self.narrow_within(facts, Condition { expr: condition, holds }, &mut { MAX_TERMS })
    }

    fn narrow_within(
        &mut self,
        facts: Facts<'a>,
        condition: Condition<'a>,
        budget: &mut u32,
    ) -> Option<Facts<'a>> {
        let Some(left) = budget.checked_sub(1) else { return Some(facts) };
        *budget = left;
        let (analysis, holds) = (self.analysis(), condition.holds);
        let expr = analysis.uses.expand(analysis.program, condition.expr);
        let part = |expr| Condition { expr, holds };
        match &expr.kind {
            ExprKind::Const { value, .. } => (value.as_bool() != Some(!holds)).then_some(facts),
            ExprKind::Unary(UnaryOp::Not, expr) => {
                self.narrow_within(facts, Condition { expr, holds: !holds }, budget)
            }
            ExprKind::Binary(
                op @ (BinaryOp::And | BinaryOp::AndThen | BinaryOp::Or | BinaryOp::OrElse),
                left,
                right,
            ) => {
                if matches!(op, BinaryOp::And | BinaryOp::AndThen) == holds {
                    let facts = self.narrow_within(facts, part(left), budget)?;
                    return self.narrow_within(facts, part(right), budget);
                }
                match (
                    self.narrow_within(facts.clone(), part(left), budget),
                    self.narrow_within(facts, part(right), budget),
                ) {
                    (Some(first), Some(second)) => Some(self.merged(first, second, None)),
                    (first, second) => first.or(second),
                }
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                let op = if holds { *op } else { opposite(*op) };
                match (op, right.truth()) {
                    (BinaryOp::Eq | BinaryOp::Ne, Some(truth)) if left.ty == Ty::Bool => self.narrow_within(
                        facts,
                        Condition { expr: left, holds: truth == (op == BinaryOp::Eq) },
                        budget,
                    ),
                    _ => self.compare(facts, op, left, right),
                }
            }
            ExprKind::Edge { rising, signal, .. } if holds => {
                self.narrow_within(facts, Condition { expr: signal, holds: *rising }, budget)
            }
            ExprKind::Apply(Function::IsBound, operands) => self.truth(facts, &operands[0], holds),
            _ => self.truth(facts, expr, holds),
        }
    }

    /// A value that stands as a condition is true when it is not zero.
    fn truth(&mut self, mut facts: Facts<'a>, expr: &'a Expr<'a>, holds: bool) -> Option<Facts<'a>> {
        if self.follows(expr) {
            let op = if holds { BinaryOp::Ne } else { BinaryOp::Eq };
            let range = narrowed(self.range_of(&facts, expr), op, Range::exactly(0.0), true, &expr.ty);
            self.learn(&mut facts, expr, Some(range).filter(|range| !range.is_empty())?);
        }
        Some(facts)
    }

    fn compare(
        &mut self,
        mut facts: Facts<'a>,
        op: BinaryOp,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
    ) -> Option<Facts<'a>> {
        for (op, value, limit) in [(op, left, right), (mirrored(op), right, left)] {
            if !self.follows(value) {
                continue;
            }
            let (range, bound) = (self.range_of(&facts, value), self.range_of(&facts, limit));
            let whole = if limit.ty.is_real() { &limit.ty } else { &value.ty };
            let range = narrowed(range, op, bound, bound.single().is_some(), whole);
            self.learn(&mut facts, value, Some(range).filter(|range| !range.is_empty())?);
            // `a > b` is how code guards a division by `a - b`.
            if limit.value().is_none() || op == BinaryOp::Ne {
                let difference =
                    narrowed(Range::unknown(&Ty::Unknown), op, Range::exactly(0.0), true, whole).doubted();
                for (first, second, range) in
                    [(value, limit, difference), (limit, value, difference.negated())]
                {
                    let key = Key::binary(BinaryOp::Sub, first.key, second.key);
                    facts.set(Fact { key, expr: first, other: Some(second), range });
                }
            }
        }
        Some(facts)
    }

    /// Records a narrower range, and what follows for the operands.
    fn learn(&mut self, facts: &mut Facts<'a>, expr: &'a Expr<'a>, range: Range<'a>) {
        let analysis = self.analysis();
        let stands_for = analysis.uses.expand(analysis.program, expr);
        if expr.value().is_some() || !self.follows(expr) {
            return;
        }
        facts.set(Fact::about(expr, range));
        match &stands_for.kind {
            ExprKind::Place(_) => facts.set(Fact::about(stands_for, range)),
            ExprKind::Apply(Function::Convert, operands) if operands[0].ty.is_number() => {
                self.learn(facts, &operands[0], range)
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), operand, offset)
                if let Some(offset) = offset.value().and_then(|offset| offset.as_real()) =>
            {
                let undo = if *op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
                let zero = self.range_of(facts, operand).zero;
                self.learn(
                    facts,
                    operand,
                    range.arithmetic(undo, Range::exactly(offset), true).with_zero(zero),
                );
            }
            ExprKind::Apply(Function::Abs, operands) => {
                let known = self.range_of(facts, &operands[0]);
                let within = known.at_most(range.high.at, true).at_least(-range.high.at, true);
                self.learn(facts, &operands[0], within.with_zero(known.zero.min(range.zero)));
            }
            // A test of something computed from a value counts as a check of that value.
            _ => stands_for.for_each_operand(&mut |operand| {
                let known = self.range_of(facts, operand);
                if known.single().is_none() {
                    self.learn(facts, operand, known.doubted());
                }
            }),
        }
    }
}

/// The part of `range` for which `range op bound` holds.
fn narrowed<'a>(range: Range<'a>, op: BinaryOp, bound: Range<'a>, exact: bool, ty: &Ty) -> Range<'a> {
    let whole = !ty.is_real() && (*ty != Ty::Unknown || bound.single().is_some_and(|at| at.fract() == 0.0));
    let step = |at: f64| if whole { at - 1.0 } else { at.next_down() };
    match op {
        BinaryOp::Le => range.at_most(bound.high.at, exact),
        BinaryOp::Lt => range.at_most(step(bound.high.at), exact),
        BinaryOp::Ge | BinaryOp::Gt => {
            narrowed(range.negated(), mirrored(op), bound.negated(), exact, ty).negated()
        }
        BinaryOp::Eq => {
            let equal = range.at_most(bound.high.at, exact).at_least(bound.low.at, exact);
            let stated = equal.zero.filter(|_| exact).map(|basis| basis.max(Basis::Stated));
            equal.with_zero(stated.or(equal.zero).filter(|_| bound.zero.is_some()))
        }
        _ => match bound.single() {
            None => range.doubted(),
            Some(at) => {
                let range = if at == 0.0 { range.with_zero(None) } else { range };
                match (range.low.at == at, range.high.at == at) {
                    (true, _) => range.at_least(-step(-at), true),
                    (_, true) => range.at_most(step(at), true),
                    _ => range,
                }
            }
        },
    }
}

fn opposite(comparison: BinaryOp) -> BinaryOp {
    match comparison {
        BinaryOp::Eq => BinaryOp::Ne,
        BinaryOp::Ne => BinaryOp::Eq,
        BinaryOp::Lt => BinaryOp::Ge,
        BinaryOp::Le => BinaryOp::Gt,
        BinaryOp::Gt => BinaryOp::Le,
        _ => BinaryOp::Lt,
    }
}

/// The comparison with its sides exchanged.
pub fn mirrored(comparison: BinaryOp) -> BinaryOp {
    match comparison {
        BinaryOp::Lt => BinaryOp::Gt,
        BinaryOp::Le => BinaryOp::Ge,
        BinaryOp::Gt => BinaryOp::Lt,
        BinaryOp::Ge => BinaryOp::Le,
        other => other,
    }
}

/// Takes every value to be any of its type, and a named constant to be a setting that may change.
struct ByType<'e, 'a>(&'e Analysis<'a>);

impl<'a> Refine<'a> for ByType<'_, 'a> {
    fn analysis(&self) -> &Analysis<'a> {
        self.0
    }

    fn follows(&self, expr: &Expr) -> bool {
        expr.place().is_some_and(|place| self.0.program[place.root].kind != crate::ir::VarKind::Scratch)
    }

    fn range_of(&mut self, facts: &Facts<'a>, expr: &'a Expr<'a>) -> Range<'a> {
        match &expr.kind {
            ExprKind::Const { value, named } if !named || matches!(expr.ty, Ty::Enum(_)) => value
                .as_real()
                .filter(|at| at.abs() < 9e15)
                .map_or(Range::unknown(&Ty::Unknown), Range::exactly),
            // A bit pattern may be compared as signed or not, and a reader's type for an address is a guess.
            _ if self.follows(expr)
                && !matches!(expr.ty, Ty::Int(int) if int.pattern)
                && expr.ty != Ty::TIME =>
            {
                facts.get(expr.key).unwrap_or(Range::unknown(&expr.ty))
            }
            _ => facts.get(expr.key).unwrap_or(Range::unknown(&Ty::Unknown)),
        }
    }
}

/// Whether no values at all can give all the conditions their outcomes.
pub fn contradiction<'a>(analysis: &Analysis<'a>, conditions: &[Condition<'a>]) -> bool {
    let mut by_type = ByType(analysis);
    let narrow = |facts, condition: &Condition<'a>| by_type.narrow(facts, condition.expr, condition.holds);
    conditions.iter().try_fold(Facts::default(), narrow).is_none()
}
