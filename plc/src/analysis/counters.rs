//! Variables that logic only counts up, or sets to a constant.

use super::{Access, AccessKind, Analysis, Guard, GuardKind, Site};
use crate::ir::{Expr, ExprKind, Place, StmtKind, Ty};
use crate::model::BinaryOp;

pub struct Counter<'s, 'a> {
    place: &'a Place<'a>,
    /// There is at least one.
    pub increments: Vec<&'s Access<'a>>,
    pub resets: Vec<&'s Access<'a>>,
}

impl Access<'_> {
    /// What it adds, if it is `n := n + step` with a step above zero.
    pub fn increment(&self) -> Option<f64> {
        let ExprKind::Binary(BinaryOp::Add, left, right) = &self.value?.kind else { return None };
        let (_, step) =
            [(left, right), (right, left)].into_iter().find(|(count, _)| count.key == self.expr.key)?;
        step.value()?.as_real().filter(|&step| step > 0.0)
    }
}

impl<'a> Analysis<'a> {
    /// The counter that an expression names, if all that writes it is known.
    pub fn counter(&self, expr: &'a Expr<'a>) -> Option<Counter<'_, 'a>> {
        let place = expr.place().filter(|place| place.is_fixed() && self.sees_all_writers(place.root))?;
        let (resets, increments): (Vec<_>, Vec<_>) = self
            .uses
            .writers(self.program, place)
            .into_iter()
            .partition(|write| write.value.is_some_and(|value| value.value().is_some()));
        let counts = !increments.is_empty() && increments.iter().all(|write| write.increment().is_some());
        (counts && self.outside(place).is_none() && !self.uses.is_supplied(self.program, place))
            .then_some(Counter { place, increments, resets })
    }

    /// What the conditions around a statement read, but for those that are around `other` too.
    fn decided_by(&self, site: Site<'a>, other: Option<Site<'a>>) -> Vec<&'a Place<'a>> {
        let is_own =
            |guard: &&Guard| other.is_none_or(|other| self.guards(other).all(|it| it.id != guard.id));
        let deciders = self.guards(site).filter(is_own).flat_map(Guard::deciders);
        deciders
            .flat_map(|decider| self.uses.sources(self.program, decider))
            .filter_map(Expr::place)
            .collect()
    }
}

impl<'a> Counter<'_, 'a> {
    /// Whether it can grow from scan to scan without end: nothing tests it, and only the outside resets it.
    pub fn is_unbounded(&self, analysis: &Analysis<'a>) -> bool {
        let (program, uses) = (analysis.program, &analysis.uses);
        let is_on_demand = |reset: &&Access<'a>| {
            let causes = analysis.decided_by(reset.site, None);
            !causes.is_empty() && causes.iter().all(|cause| analysis.outside(cause).is_some())
        };
        // Code that changes its own condition, as a state or a done flag, may run only so many times.
        let can_repeat = |increment: &&Access<'a>| {
            analysis.guards(increment.site).all(|guard| {
                let mut writes = uses.accesses_within(guard.site).iter().filter(|access| !access.may_read());
                guard.kind == GuardKind::Loop && self.resets.is_empty()
                    || !writes.any(|write| guard.deciders().iter().any(|test| test.depends_on(write.place)))
            })
        };
        let is_never_tested = |read: &&Access<'a>| {
            let mut selects = false;
            read.site.stmt.for_each_expr(&mut |expr| {
                selects |= expr.any(&mut |part| {
                    let mut indexes = part.place().into_iter().flat_map(Place::operands);
                    indexes.any(|index| index.any(&mut |it| std::ptr::addr_eq(it, read.expr)))
                });
            });
            selects || is_dead_end(analysis, read, self.place)
        };
        let accesses = uses.touching(program, self.place);
        !program.is_transient(self.place.root)
            && self.resets.iter().all(is_on_demand)
            && self.increments.iter().any(can_repeat)
            && accesses.iter().filter(|access| access.kind == AccessKind::Read).all(is_never_tested)
    }

    /// Whether it starts at zero, and `read` can happen before it is first counted up.
    pub fn may_be_zero_at(&self, analysis: &Analysis<'a>, read: &Access<'a>) -> bool {
        let (program, calls) = (analysis.program, &analysis.calls);
        let [increment] = self.increments[..] else { return false };
        let starts_at_zero = program.declarations(self.place).all(|var| match &var.initial {
            Some(initial) => initial.as_real() == Some(0.0),
            None => var.subrange.is_none() && var.decl.is_none_or(|decl| decl.initial.is_none()),
        });
        let zeroes = |reset: &&Access| reset.stored_truth() == Some(false);
        let is_fixed_loop = |guard: &Guard| matches!(&guard.site.stmt.kind, StmtKind::For(each) if each.from.int().and(each.to.int()).is_some());
        let always_counts = analysis.implies(read.site, increment.site)
            || analysis
                .guards(increment.site)
                .all(|guard| is_fixed_loop(guard) || analysis.guards(read.site).any(|it| it.id == guard.id));
        // A condition that logic sets, or that the counting depends on too, may mean that something was counted.
        let counted_when = analysis.decided_by(increment.site, None);
        let is_unrelated = |cause: &&Place| {
            analysis.outside(cause).is_some() && counted_when.iter().all(|other| !other.may_overlap(cause))
        };
        (starts_at_zero || !self.resets.is_empty())
            && self.resets.iter().all(zeroes)
            && calls.tree(read.site.routine) == calls.tree(increment.site.routine)
            && !(always_counts && calls.order(increment) < calls.order(read))
            && analysis.decided_by(read.site, Some(increment.site)).iter().all(is_unrelated)
    }
}

/// Whether a read only feeds the counter itself, or a number that logic never looks at.
fn is_dead_end(analysis: &Analysis, read: &Access, counter: &Place) -> bool {
    let StmtKind::Assign { target, .. } = &read.site.stmt.kind else { return false };
    target.place().filter(|_| target.ty != Ty::Bool).is_some_and(|target| {
        target.may_overlap(counter)
            || analysis.uses.touching(analysis.program, target).iter().all(|access| !access.may_read())
    })
}
