//! Sizes expressions and turns them into graph nodes.

use super::place::Meaning;
use super::term::{Context, Form, Term, common};
use super::types::MAX_WIDTH;
use super::{Elaborator, Mode};
use crate::ir::{Decision, NodeId, Operand, Operator, Test, Ty, Value};
use crate::syntax::ast::{BinaryOp, ChoiceKind, Expr, ExprKind, TypeKind, UnaryOp};

type Sized<'a> = (Form<'a>, Ty<'a>);

impl<'a> Elaborator<'a, '_> {
    /// The value of an expression at its own width.
    pub(super) fn operand(&mut self, expr: &'a Expr<'a>) -> Operand<'a> {
        let term = self.term(expr, None);
        self.settle(term)
    }

    /// Whether an expression holds, with the expression itself.
    pub(super) fn condition(&mut self, expr: &'a Expr<'a>) -> (NodeId, Operand<'a>) {
        let operand = self.operand(expr);
        (self.module.graph.truth(operand.node), operand)
    }

    /// Works out something that must be constant, even within dead code.
    pub(super) fn as_constant<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.run.mode;
        self.run.mode = (outer & Mode::SKIMMING) | Mode::CONSTANT;
        let result = work(self);
        self.run.mode = outer;
        result
    }

    pub(super) fn integer(&mut self, expr: &'a Expr<'a>) -> Option<i64> {
        let Operand { node, ty, .. } = self.as_constant(|this| this.operand(expr));
        self.as_integer(node, ty)
    }

    pub(super) fn constant_as(&mut self, expr: &'a Expr<'a>, ty: Ty<'a>) -> Option<Value> {
        let node = self.as_constant(|this| this.value_as(expr, ty));
        self.module.graph.value(node).cloned()
    }

    pub(super) fn value_as(&mut self, expr: &'a Expr<'a>, ty: Ty<'a>) -> NodeId {
        let term = self.term(expr, Some(ty));
        self.convert(term, ty).0
    }

    /// Sizes an expression. `expected` is the type that an assignment pattern in it takes.
    pub(super) fn term(&mut self, expr: &'a Expr<'a>, expected: Option<Ty<'a>>) -> Term<'a> {
        let before = self.run.varying_reads;
        let (form, ty) = self.size(expr, expected);
        Term { expr, ty, varies: self.run.varying_reads != before, form }
    }

    fn size(&mut self, expr: &'a Expr<'a>, expected: Option<Ty<'a>>) -> Sized<'a> {
        let (node, ty) = match expr.kind {
            ExprKind::Number(number) => {
                let Some((value, is_cut)) = Value::from_literal(number) else { return self.unknown(&[]) };
                if is_cut && !self.run.mode.intersects(Mode::DEAD | Mode::SKIMMING) {
                    self.module.facts.cut_literals.push((expr.span, value.clone()));
                }
                let ty = Ty::vector(value.width()).with_sign(number.signed);
                (self.module.graph.constant(value), ty)
            }
            ExprKind::Fill(digit) => return (Form::Fill(digit), Ty::BIT.with_sign(true)),
            ExprKind::Real(real) => (self.real(Some(real)), Ty::REAL),
            ExprKind::String(text) => {
                let value = Value::from_text(text);
                let ty = Ty::vector(value.width());
                (self.module.graph.constant(value), ty)
            }
            ExprKind::Name(_)
            | ExprKind::Scoped(..)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Slice(..) => {
                let place = self.place(expr);
                (self.read(&place, expr.span), place.ty)
            }
            ExprKind::Unary(op, operand) => return self.unary(op, operand),
            ExprKind::Binary(op, left, right) if op.is_logical() => (self.logical(op, left, right), Ty::BIT),
            ExprKind::Binary(op, left, right) => return self.binary(expr, op, left, right),
            ExprKind::Conditional(_) => return self.conditional(expr, expected),
            ExprKind::Concat([only])
                if matches!(only.kind, ExprKind::Binary(..) | ExprKind::Conditional(_)) =>
            {
                let Operand { node, ty, needs, .. } = self.operand(only);
                return if ty.is_known() {
                    (Form::Braced(node, needs), Ty::vector(ty.width))
                } else {
                    self.unknown(&[node])
                };
            }
            ExprKind::Concat(parts) => match expected.filter(|ty| ty.is_unpacked()) {
                Some(ty) => self.unpacked_concatenation(parts, ty),
                None => self.concatenation(parts),
            },
            ExprKind::Repeat(count, parts) => self.replication(count, parts),
            ExprKind::Stream(size, parts) => self.stream(size, parts),
            ExprKind::Pattern(items) => self.pattern(items, expected.unwrap_or(Ty::UNKNOWN)),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr.span),
            ExprKind::Cast(target, operand) => self.cast(target, operand),
            ExprKind::Inside(subject, set) => {
                let tests: Vec<_> = set.iter().map(|member| (0, member)).collect();
                let (_, tests) = self.match_labels(subject, ChoiceKind::Inside, &tests);
                (tests.iter().fold(NodeId::FALSE, |any, test| self.module.graph.or(any, test.holds)), Ty::BIT)
            }
            ExprKind::Assign(assignment) => {
                self.assign(&assignment.target, &assignment.value, true, assignment.span);
                return self.size(&assignment.target, None);
            }
            ExprKind::Between(..) | ExprKind::Type(_) | ExprKind::Unknown => return self.unknown(&[]),
        };
        (Form::Done(node), ty)
    }

    fn unknown(&mut self, inputs: &[NodeId]) -> Sized<'a> {
        (Form::Done(self.module.graph.opaque(1, inputs)), Ty::UNKNOWN)
    }

    fn unary(&mut self, op: UnaryOp, operand: &'a Expr<'a>) -> Sized<'a> {
        let term = self.term(operand, None);
        let ty = term.ty;
        if matches!(op, UnaryOp::Negate | UnaryOp::Invert) && !ty.is_real() {
            return (Form::Unary(op, Box::new(term)), ty);
        }
        let node = self.settle(term).node;
        let graph = &mut self.module.graph;
        let flag = match op {
            UnaryOp::Negate | UnaryOp::Invert => {
                return (Form::Done(self.real(self.as_real(node, ty).map(|real| -real))), ty);
            }
            UnaryOp::Not => {
                let truth = graph.truth(node);
                graph.invert(truth)
            }
            UnaryOp::All => graph.apply(Operator::All, node, NodeId::EMPTY),
            UnaryOp::Any => graph.truth(node),
            UnaryOp::Parity => graph.apply(Operator::Parity, node, NodeId::EMPTY),
        };
        (Form::Done(flag), Ty::BIT)
    }

    fn logical(&mut self, op: BinaryOp, left: &'a Expr<'a>, right: &'a Expr<'a>) -> NodeId {
        let (first, _) = self.condition(left);
        let (operator, deciding) = if op == BinaryOp::LogicalAnd {
            (Operator::And, NodeId::FALSE)
        } else {
            (Operator::Or, NodeId::TRUE)
        };
        if first == deciding {
            self.switch_off(right.span);
            return first;
        }
        let second = if operator == Operator::And {
            self.under(first, |this| this.condition(right).0)
        } else {
            self.condition(right).0
        };
        if second == deciding {
            self.switch_off(left.span);
        }
        self.module.graph.apply(operator, first, second)
    }

    /// Evaluates part of an expression that matters only when `condition` holds.
    fn under<T>(&mut self, condition: NodeId, work: impl FnOnce(&mut Self) -> T) -> T {
        if condition == NodeId::FALSE {
            return self.with_mode(Mode::DEAD, work);
        }
        let outer = self.run.guard;
        // The guard of a read matters only once the process has assigned something.
        if !self.run.state.is_empty() {
            self.run.guard = self.module.graph.and(outer, condition);
        }
        let result = work(self);
        self.run.guard = outer;
        result
    }

    fn binary(
        &mut self,
        expr: &'a Expr<'a>,
        op: BinaryOp,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
    ) -> Sized<'a> {
        let left = self.term(left, None);
        let right = self.term(right, Some(left.ty));
        let met = common(left.ty, right.ty);
        if met.is_real() {
            return self.real_binary(op, left, right);
        } else if !op.is_comparison() {
            let ty = if op.is_shift() || op == BinaryOp::Power { left.ty } else { met };
            if ty.is_known() {
                return (Form::Binary(op, Box::new([left, right])), ty);
            }
        }
        if !met.is_known() {
            let inputs = [self.settle(left).node, self.settle(right).node];
            return (self.unknown(&inputs).0, if op.is_comparison() { Ty::BIT } else { met });
        }
        let context = Context::of(met);
        let operands = [self.finish(left, context), self.finish(right, context)];
        self.note_operation(expr, op, operands, context);
        (Form::Done(self.compare(op, operands[0].node, operands[1].node, met.signed)), Ty::BIT)
    }

    pub(super) fn compare(&mut self, op: BinaryOp, left: NodeId, right: NodeId, signed: bool) -> NodeId {
        let less = Operator::Less { signed };
        let (operator, left, right, inverted) = match op {
            BinaryOp::Less => (less, left, right, false),
            BinaryOp::Greater => (less, right, left, false),
            BinaryOp::GreaterEqual => (less, left, right, true),
            BinaryOp::LessEqual => (less, right, left, true),
            BinaryOp::Matches => return self.matches(left, right, true),
            _ => (Operator::Equal, left, right, op == BinaryOp::NotEqual),
        };
        let holds = self.module.graph.apply(operator, left, right);
        if inverted { self.module.graph.invert(holds) } else { holds }
    }

    /// Equality in which the pattern's `z` bits, and perhaps its `x` bits, match anything.
    pub(super) fn matches(&mut self, subject: NodeId, pattern: NodeId, x_is_wild: bool) -> NodeId {
        let graph = &mut self.module.graph;
        let Some(mask) =
            graph.value(pattern).filter(|value| !value.is_known()).map(|value| value.cared_for(x_is_wild))
        else {
            return graph.apply(Operator::Equal, subject, pattern);
        };
        let mask = graph.constant(mask);
        let (subject, pattern) = (graph.and(subject, mask), graph.and(pattern, mask));
        graph.apply(Operator::Equal, subject, pattern)
    }

    fn real_binary(&mut self, op: BinaryOp, left: Term<'a>, right: Term<'a>) -> Sized<'a> {
        let (left, right) = (self.settle(left), self.settle(right));
        let Some((a, b)) = self.as_real(left.node, left.ty).zip(self.as_real(right.node, right.ty)) else {
            return self.unknown(&[left.node, right.node]);
        };
        let holds = match op {
            BinaryOp::Less => a < b,
            BinaryOp::LessEqual => a <= b,
            BinaryOp::Greater => a > b,
            BinaryOp::GreaterEqual => a >= b,
            BinaryOp::Equal => a == b,
            BinaryOp::NotEqual => a != b,
            _ => {
                let result = match op {
                    BinaryOp::Add => Some(a + b),
                    BinaryOp::Subtract => Some(a - b),
                    BinaryOp::Multiply => Some(a * b),
                    BinaryOp::Divide => Some(a / b),
                    BinaryOp::Power => Some(a.powf(b)),
                    _ => None,
                };
                return (Form::Done(self.real(result)), Ty::REAL);
            }
        };
        (Form::Done(if holds { NodeId::TRUE } else { NodeId::FALSE }), Ty::BIT)
    }

    /// A whole `?:` chain, read in a loop so that it may be of any length.
    fn conditional(&mut self, mut expr: &'a Expr<'a>, expected: Option<Ty<'a>>) -> Sized<'a> {
        let (mut links, mut tests, mut last_values) = (Vec::new(), Vec::new(), None);
        let (mut ty, mut unmatched) = (None, NodeId::TRUE);
        loop {
            let (holds, value, rest) = match expr.kind {
                ExprKind::Conditional([condition, value, rest]) => {
                    let (holds, operand) = self.under(unmatched, |this| this.condition(condition));
                    if unmatched != NodeId::FALSE {
                        tests.push(Test { operand, holds, arm: tests.len() });
                        last_values = Some([value, rest]);
                    }
                    (holds, value, Some(rest))
                }
                _ => (NodeId::TRUE, expr, None),
            };
            let taken = self.module.graph.and(unmatched, holds);
            let term = self.under(taken, |this| this.term(value, expected));
            if taken != NodeId::FALSE || term.ty.is_known() {
                ty = Some(ty.map_or(term.ty, |ty| common(ty, term.ty)));
            }
            if taken == NodeId::FALSE {
                self.switch_off(value.span)
            } else {
                links.push((holds, term))
            }
            let Some(rest) = rest else { break };
            let fails = self.module.graph.invert(holds);
            (expr, unmatched) = (rest, self.module.graph.and(unmatched, fails));
        }
        if self.keeps_facts() && links.len() > 1 {
            let (guard, process) = (self.run.guard, self.current_process());
            let decision =
                Decision { choice: None, subject: None, tests, last_values, guard, unmatched, process };
            self.module.facts.decisions.push(decision);
        }
        match ty.filter(|ty| ty.is_known() && !ty.is_real()) {
            Some(ty) => (Form::Chain(links), ty),
            None if links.len() == 1 => {
                links.pop().map(|(_, term)| (term.form, term.ty)).expect("there is one")
            }
            None => {
                let inputs: Vec<_> =
                    links.into_iter().flat_map(|(holds, term)| [holds, self.settle(term).node]).collect();
                self.unknown(&inputs)
            }
        }
    }

    pub(super) fn concatenation(&mut self, parts: &'a [Expr<'a>]) -> (NodeId, Ty<'a>) {
        let (mut width, mut is_known) = (0_u32, true);
        let nodes: Vec<_> = parts
            .iter()
            .map(|part| {
                let Operand { node, ty, .. } = self.operand(part);
                (width, is_known) = (width.saturating_add(ty.width), is_known && ty.is_known());
                node
            })
            .collect();
        if is_known && width <= MAX_WIDTH {
            (self.module.graph.concat(&nodes), Ty::vector(width))
        } else {
            (self.module.graph.opaque(1, &nodes), Ty::UNKNOWN)
        }
    }

    fn replication(&mut self, count: &'a Expr<'a>, parts: &'a [Expr<'a>]) -> (NodeId, Ty<'a>) {
        let count = self.integer(count).and_then(|count| u32::try_from(count).ok());
        if count == Some(0) {
            parts.iter().for_each(|part| self.switch_off(part.span));
            return (NodeId::EMPTY, Ty::vector(0));
        }
        let (node, ty) = self.concatenation(parts);
        match count.filter(|&count| ty.is_known() && count.saturating_mul(ty.width) <= MAX_WIDTH) {
            Some(count) => (self.module.graph.repeat(node, count), Ty::vector(count * ty.width)),
            None => (self.module.graph.opaque(1, &[node]), Ty::UNKNOWN),
        }
    }

    fn cast(&mut self, target: &'a Expr<'a>, operand: &'a Expr<'a>) -> (NodeId, Ty<'a>) {
        if let ExprKind::Type(syntax) = target.kind
            && matches!(syntax.kind, TypeKind::Implicit)
        {
            let Operand { node, ty, .. } = self.operand(operand);
            return (node, ty.with_sign(syntax.signed.unwrap_or(ty.signed)));
        }
        let width = match self.as_constant(|this| this.meaning(target)) {
            Meaning::Type(ty) => return (self.value_as(operand, ty), ty),
            _ => self.integer(target).filter(|width| (1..=MAX_WIDTH.into()).contains(width)),
        };
        let term = self.term(operand, None);
        let ty = width.map_or(Ty::UNKNOWN, |width| Ty::vector(width as u32).with_sign(term.ty.signed));
        (self.convert(term, ty).0, ty)
    }
}
