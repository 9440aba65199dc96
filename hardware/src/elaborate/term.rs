//! Verilog's sizing rules: an expression is first sized from its operands, then widened by its context.

use super::{Elaborator, Mode};
use crate::ir::{NodeId, Operand, Operation, Operator, Ty, Value};
use crate::syntax::ast::{BinaryOp, Expr, UnaryOp};

/// An expression whose own type is known, and whose context is not yet.
pub struct Term<'a> {
    pub expr: &'a Expr<'a>,
    pub ty: Ty<'a>,
    pub varies: bool,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    /// Its context can only extend it.
    Done(NodeId),
    /// One operand in braces, with the bits that it needs.
    Braced(NodeId, u32),
    Fill(u8),
    Unary(UnaryOp, Box<Term<'a>>),
    Binary(BinaryOp, Box<[Term<'a>; 2]>),
    /// Conditions with their values; the last condition is true.
    Chain(Vec<(NodeId, Term<'a>)>),
}

#[derive(Clone, Copy)]
pub struct Context {
    pub width: u32,
    pub signed: bool,
    /// The width of the target, in an assignment.
    pub target: Option<u32>,
}

impl Context {
    pub fn of(ty: Ty) -> Self {
        Self { width: ty.width, signed: ty.signed, target: None }
    }
}

/// The type at which two operands meet.
pub fn common<'a>(left: Ty<'a>, right: Ty<'a>) -> Ty<'a> {
    match () {
        () if left == right => left,
        () if !left.is_known() || !right.is_known() => Ty::UNKNOWN,
        () if left.is_real() || right.is_real() => Ty::REAL,
        () => Ty::vector(left.width.max(right.width)).with_sign(left.signed && right.signed),
    }
}

impl<'a> Elaborator<'a, '_> {
    /// Finishes a term that stands alone.
    pub(super) fn settle(&mut self, term: Term<'a>) -> Operand<'a> {
        let context = Context::of(term.ty);
        self.finish(term, context)
    }

    pub(super) fn finish(&mut self, term: Term<'a>, context: Context) -> Operand<'a> {
        let Term { expr, ty, varies, form } = term;
        let Context { width, signed, .. } = context;
        let is_plain = matches!(form, Form::Done(_)) && !ty.signed;
        let (node, needs) = match form {
            Form::Done(node) if !ty.is_known() => (self.module.graph.opaque(width, &[node]), 0),
            Form::Done(node) => (
                self.module.graph.resize(node, width, signed),
                if self.module.graph.is_constant(node) {
                    0
                } else {
                    self.module.graph.significant_bits(node)
                },
            ),
            Form::Braced(node, needs) => (self.module.graph.resize(node, width, false), needs),
            Form::Fill(digit) => (self.module.graph.filled(width, digit), 0),
            Form::Unary(op, operand) => {
                let Operand { node, needs, .. } = self.finish(*operand, context);
                let graph = &mut self.module.graph;
                let zero = graph.zero(width);
                (
                    if op == UnaryOp::Invert {
                        graph.invert(node)
                    } else {
                        graph.apply(Operator::Subtract, zero, node)
                    },
                    needs,
                )
            }
            Form::Binary(op, operands) => self.finish_binary(expr, op, *operands, context),
            Form::Chain(links) => {
                let (mut node, mut needs) = (None, 0);
                for (condition, term) in links.into_iter().rev() {
                    let value = self.finish(term, context);
                    needs = needs.max(value.needs);
                    node = Some(
                        node.map_or(value.node, |rest| self.module.graph.mux(condition, value.node, rest)),
                    );
                }
                (node.expect("a chain ends in a value"), needs)
            }
        };
        let needs = match self.module.graph.value(node) {
            Some(_) if self.run.mode.intersects(Mode::CONSTANT | Mode::FOLDING) => 0,
            Some(value) if value.is_negative() && !is_plain => {
                value.invert().significant_bits() + u32::from(ty.signed)
            }
            Some(value) => value.significant_bits(),
            None => needs,
        };
        Operand { expr, ty, node, needs, varies }
    }

    fn finish_binary(
        &mut self,
        expr: &'a Expr<'a>,
        op: BinaryOp,
        [left, right]: [Term<'a>; 2],
        context: Context,
    ) -> (NodeId, u32) {
        let signed = context.signed;
        let left = self.finish(left, context);
        let right = if op.is_shift() || op == BinaryOp::Power {
            self.settle(right)
        } else {
            self.finish(right, context)
        };
        self.note_operation(expr, op, [left, right], context);
        let graph = &mut self.module.graph;
        let constant = graph.value(right.node).and_then(Value::to_u64);
        let widest = left.needs.max(right.needs);
        let is_mask = |operand: &Operand| graph.value(operand.node).is_some_and(|value| !value.is_negative());
        let (operator, needs) = match op {
            BinaryOp::Add => (Operator::Add, widest),
            BinaryOp::Subtract => (Operator::Subtract, widest),
            BinaryOp::Multiply => (Operator::Multiply, widest),
            BinaryOp::Divide => {
                let dropped = constant.and_then(u64::checked_ilog2).unwrap_or(left.needs);
                (Operator::Divide { signed }, left.needs.saturating_sub(dropped))
            }
            BinaryOp::Modulo => {
                let bound = constant
                    .map_or(right.needs, |modulus| u64::BITS - modulus.saturating_sub(1).leading_zeros());
                (Operator::Modulo { signed }, left.needs.min(bound))
            }
            BinaryOp::Power => (Operator::Power, 0),
            BinaryOp::And => {
                let masks = [left, right].into_iter().filter(is_mask).map(|mask| mask.needs);
                (Operator::And, masks.min().unwrap_or(left.needs.min(right.needs)))
            }
            BinaryOp::Or => (Operator::Or, widest),
            BinaryOp::Xor | BinaryOp::Xnor => (Operator::Xor, widest),
            BinaryOp::ShiftLeft => (Operator::ShiftLeft, left.needs),
            // A shift by a variable picks a field, and the target says how wide.
            _ => {
                let needs = constant.map_or(0, |by| u64::from(left.needs).saturating_sub(by) as u32);
                (Operator::ShiftRight { signed: signed && op == BinaryOp::ShiftRightSigned }, needs)
            }
        };
        let node = graph.apply(operator, left.node, right.node);
        (if op == BinaryOp::Xnor { graph.invert(node) } else { node }, needs)
    }

    pub(super) fn note_operation(
        &mut self,
        expr: &'a Expr<'a>,
        op: BinaryOp,
        [left, right]: [Operand<'a>; 2],
        context: Context,
    ) {
        let graph = &self.module.graph;
        let is_folded = graph.is_constant(left.node) && graph.is_constant(right.node);
        let is_keyed = op == BinaryOp::Xor && (graph.is_constant(left.node) || graph.is_constant(right.node));
        let is_ordinary =
            op.is_bitwise() && !is_keyed && left.ty.width == right.ty.width && left.ty.width == context.width;
        if self.keeps_facts() && !is_folded && !is_ordinary && left.ty.is_known() && right.ty.is_known() {
            let Context { width, signed, target } = context;
            self.module.facts.operations.push(Operation {
                expr,
                op,
                left,
                right,
                width,
                signed,
                target_width: target,
            });
        }
    }

    pub(super) fn as_integer(&self, node: NodeId, ty: Ty) -> Option<i64> {
        if ty.is_real() {
            return self.as_real(node, ty).map(|real| real.round() as i64);
        }
        self.module.graph.value(node)?.to_i64(ty.signed)
    }

    pub(super) fn as_real(&self, node: NodeId, ty: Ty) -> Option<f64> {
        let value = self.module.graph.value(node)?;
        if ty.is_real() {
            value.to_u64().map(f64::from_bits)
        } else {
            value.to_i64(ty.signed).map(|number| number as f64)
        }
    }

    pub(super) fn real(&mut self, real: Option<f64>) -> NodeId {
        match real {
            Some(real) => self.module.graph.constant(Value::new(64, real.to_bits())),
            None => self.module.graph.opaque(64, &[]),
        }
    }

    /// A term's value as an assignment to `ty` would leave it, and the term before it was cut to fit.
    pub(super) fn convert(&mut self, term: Term<'a>, ty: Ty<'a>) -> (NodeId, Operand<'a>) {
        if ty.is_real() || term.ty.is_real() || !ty.is_known() {
            let own = self.settle(term);
            let node = match self.as_integer(own.node, own.ty) {
                _ if ty.is_real() => self.real(self.as_real(own.node, own.ty)),
                Some(number) if ty.is_known() => self.module.graph.constant(Value::signed(ty.width, number)),
                _ => self.module.graph.opaque(ty.width, &[own.node]),
            };
            return (node, Operand { needs: 0, ..own });
        }
        let context =
            Context { width: term.ty.width.max(ty.width), signed: term.ty.signed, target: Some(ty.width) };
        let whole = self.finish(term, context);
        (self.module.graph.slice(whole.node, 0, ty.width), whole)
    }
}
