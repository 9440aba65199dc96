//! What is known of a condition from the logic that computes it: what it implies, and whether it can change back.

use super::{Access, AccessKind, Analysis, Condition, Guard};
use crate::ir::{Expr, ExprKind, Place, Selector, Ty};
use crate::model::{AssignKind, BinaryOp, UnaryOp};

/// How many flags and timers a condition is followed through.
const MAX_STEPS: usize = 4;

/// How many parts of a condition are looked at.
const MAX_TERMS: u32 = 256;

/// A condition, taken apart at its outermost operator.
enum Shape<'a> {
    All([Condition<'a>; 2]),
    Any([Condition<'a>; 2]),
    Simple(Condition<'a>),
}

impl<'a> Analysis<'a> {
    fn shape(&self, Condition { expr, holds }: Condition<'a>) -> Shape<'a> {
        let expr = self.uses.expand(self.program, expr);
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, expr) => self.shape(Condition { expr, holds: !holds }),
            ExprKind::Binary(
                op @ (BinaryOp::And | BinaryOp::AndThen | BinaryOp::Or | BinaryOp::OrElse),
                left,
                right,
            ) => {
                let parts = [left, right].map(|expr| Condition { expr, holds });
                let is_and = matches!(op, BinaryOp::And | BinaryOp::AndThen);
                if is_and == holds { Shape::All(parts) } else { Shape::Any(parts) }
            }
            _ => Shape::Simple(Condition { expr, holds }),
        }
    }

    /// Whether a condition follows from the simple ones that are `known`.
    fn follows(&self, goal: Condition<'a>, known: &[Condition<'a>], budget: &mut u32) -> bool {
        let key = self.uses.expand(self.program, goal.expr).key;
        let is_known = |key, holds| known.iter().any(|it| (it.expr.key, it.holds) == (key, holds));
        if *budget == 0 || is_known(key, goal.holds) {
            return *budget > 0;
        }
        *budget -= 1;
        match self.shape(goal) {
            Shape::All(parts) => parts.into_iter().all(|part| self.follows(part, known, budget)),
            Shape::Any(parts) => parts.into_iter().any(|part| self.follows(part, known, budget)),
            Shape::Simple(Condition { expr, holds }) => {
                expr.truth() == Some(holds) || is_known(expr.key, holds)
            }
        }
    }

    /// Whether something may write what an expression reads, after one access and before another.
    fn may_change_between(&self, expr: &'a Expr<'a>, from: &Access, to: &Access) -> bool {
        let between = self.calls.order(from) + 1..self.calls.order(to);
        let detour = self.calls.has_detour_between(from, to);
        let reads = self.uses.sources(self.program, expr).into_iter().filter_map(Expr::place);
        reads.flat_map(|read| self.uses.writers(self.program, read)).any(|write| {
            between.contains(&self.calls.order(write)) || detour && write.site.routine != from.site.routine
        })
    }

    /// The assignment whose value a flag holds at `reader`, and would give again there.
    fn definition(&self, flag: &Expr, reader: &Access<'a>) -> Option<&Access<'a>> {
        let place = flag.place().filter(|place| flag.ty == Ty::Bool && place.is_fixed())?;
        let earlier = self.uses.writers(self.program, place).into_iter().filter(|write| {
            write.site.routine == reader.site.routine && self.calls.order(write) < self.calls.order(reader)
        });
        earlier.max_by_key(|write| self.calls.order(write)).filter(|write| {
            matches!(write.kind, AccessKind::Assign(AssignKind::Plain | AssignKind::Coil))
                && write.expr.key == flag.key
                && self.implies(reader.site, write.site)
                && write.value.is_some_and(|value| {
                    !value.depends_on(place) && !self.may_change_between(value, write, reader)
                })
        })
    }

    /// Whether a `latch` acts only when the earlier `coil` has turned its bit on already.
    pub fn sets_only_what_is_on(&self, coil: &Access<'a>, latch: &Access<'a>) -> bool {
        let mut pending: Vec<Condition> =
            self.uses.guards.around(latch.site).filter_map(Guard::conditions).flatten().collect();
        pending.extend(latch.value.map(|expr| Condition { expr, holds: true }));
        let mut known = Vec::new();
        for _ in 0..MAX_STEPS {
            let simple: Vec<Condition> = pending.drain(..).flat_map(|it| self.conjuncts(it)).collect();
            for &Condition { expr, holds } in &simple {
                let value = self.definition(expr, latch).and_then(|write| write.value);
                pending.extend(value.map(|expr| Condition { expr, holds }));
            }
            known.extend(simple);
        }
        let is_on = |expr| {
            self.follows(Condition { expr, holds: true }, &known, &mut { MAX_TERMS })
                && !self.may_change_between(expr, coil, latch)
        };
        is_on(coil.expr) || coil.value.is_some_and(is_on)
    }

    /// Whether a condition, once it has its outcome, keeps it for good.
    pub fn is_one_way(&self, condition: Condition<'a>) -> bool {
        self.stays(condition, MAX_STEPS, &mut { MAX_TERMS })
    }

    fn stays(&self, condition: Condition<'a>, steps: usize, budget: &mut u32) -> bool {
        if *budget == 0 {
            return false;
        }
        *budget -= 1;
        let Condition { expr, holds } = match self.shape(condition) {
            Shape::All(parts) | Shape::Any(parts) => {
                return parts.into_iter().all(|part| self.stays(part, steps, budget));
            }
            Shape::Simple(simple) => simple,
        };
        match &expr.kind {
            ExprKind::Const { .. } => true,
            ExprKind::Binary(
                op @ (BinaryOp::Ge | BinaryOp::Gt | BinaryOp::Le | BinaryOp::Lt),
                count,
                limit,
            ) => {
                matches!(op, BinaryOp::Ge | BinaryOp::Gt) == holds
                    && limit.value().is_some()
                    && self.counter(count).is_some_and(|counter| counter.resets.is_empty())
                    && count.place().is_some_and(|place| self.is_left_to_logic(place))
            }
            ExprKind::Place(place) if steps > 0 && expr.ty == Ty::Bool => match self.timer_inputs(place) {
                Some(inputs) => {
                    holds
                        && inputs
                            .into_iter()
                            .all(|expr| self.stays(Condition { expr, holds }, steps - 1, budget))
                }
                None => self.is_latched_for_good(expr, place, holds),
            },
            _ => false,
        }
    }

    /// Whether a place lasts from scan to scan, and only the statements here change it.
    fn is_left_to_logic(&self, place: &Place) -> bool {
        place.is_fixed()
            && self.sees_all_writers(place.root)
            && !self.program.is_transient(place.root)
            && self.outside(place).is_none()
            && !self.is_operator_writable(place)
            && !self.may_be_set_by_panel(place)
            && !self.uses.is_supplied(self.program, place)
    }

    /// Whether logic writes a bit, and no write takes the `value` from it once it has that.
    fn is_latched_for_good(&self, bit: &'a Expr<'a>, place: &Place, value: bool) -> bool {
        let writers = self.uses.writers(self.program, place);
        let keeps = |write: &&Access<'a>| {
            let known = [Condition { expr: bit, holds: value }];
            let seals = |expr| self.follows(Condition { expr, holds: value }, &known, &mut { MAX_TERMS });
            write.expr.ty == Ty::Bool
                && write.stored_truth().map_or_else(
                    || matches!(write.kind, AccessKind::Assign(_)) && write.value.is_some_and(seals),
                    |stored| stored == value,
                )
        };
        self.is_left_to_logic(place) && !writers.is_empty() && writers.iter().all(keeps)
    }

    /// The signals that run the on-delay timer whose done bit this is, if nothing else has a say in it.
    fn timer_inputs(&self, done: &Place) -> Option<Vec<&'a Expr<'a>>> {
        let (last, path) = done.path.split_last()?;
        let is_done = matches!(last, Selector::Field(name, _) if name.is_any(&["Q", "DN"]));
        if !is_done || !self.sees_all_writers(done.root) || self.program.is_transient(done.root) {
            return None;
        }
        let timer = Place { path: path.to_vec(), ..done.clone() };
        let input = |access: &Access<'a>| {
            let number = access.site.stmt.number;
            let calls = self.uses.calls_among(access.site.routine, number..number + 1).iter();
            let mut runs = calls.filter(|site| {
                site.call.instance.as_ref().is_some_and(|instance| std::ptr::eq(instance, access.expr))
            });
            let site = runs.next()?;
            let is_ton = |name: &crate::model::Name| name.is("TON");
            let of_ton = matches!(access.expr.ty, Ty::Block(pou) if is_ton(&self.program[pou].decl.name));
            let is_fixed = site.call.argument(&["PT"]).is_none_or(|preset| preset.value().is_some());
            let is_on_delay = site.standard_name(self.program).is_some_and(|name| of_ton || is_ton(name));
            site.call.argument(&["IN", "EnableIn"]).filter(|_| is_on_delay && is_fixed)
        };
        let writes = self.uses.touching(self.program, &timer).into_iter().filter(|access| access.may_write());
        writes.map(input).collect::<Option<Vec<_>>>().filter(|inputs| !inputs.is_empty())
    }
}
