//! Evaluates expressions.

use super::Machine;
use super::term::{FALSE, Sort, Term};
use crate::ir::{Expr, ExprKind, Function, IntTy, Ty, Value};
use crate::model::{BinaryOp, UnaryOp};

/// The sort of a number whose type is not known. It has every value that the number may have.
const ANY_NUMBER: Sort = Sort::Real(64);

impl<'a> Machine<'a> {
    pub fn condition(&mut self, expr: &'a Expr<'a>) -> Term {
        self.evaluate_as(expr, &Ty::Bool)
    }

    /// Evaluates, and converts as an assignment to `ty` does.
    pub fn evaluate_as(&mut self, expr: &'a Expr<'a>, ty: &Ty) -> Term {
        let Some(sort) = Sort::of(ty) else { return self.evaluate(expr, ANY_NUMBER) };
        if let Some(value) = expr
            .value()
            .filter(|_| expr.ty.is_real() == ty.is_real())
            .and_then(|value| value.convert(&expr.ty, ty))
        {
            return self.memory.terms.constant(&value, sort);
        }
        let term = self.evaluate(expr, if sort == Sort::Bool { sort } else { ANY_NUMBER });
        let rescaled =
            matches!((&expr.ty, ty), (Ty::Time { long: from }, Ty::Time { long: to }) if from != to);
        if !rescaled {
            return self.memory.terms.convert(term, sort);
        }
        match self.memory.terms.value(term).and_then(|value| value.convert(&expr.ty, ty)) {
            Some(value) => self.memory.terms.constant(&value, sort),
            None => self.memory.terms.unknown(sort, "a conversion between TIME and LTIME"),
        }
    }

    /// Runs the calls, edges and assignments within an expression whose value is not wanted.
    pub fn evaluate_for_effect(&mut self, expr: &'a Expr<'a>) {
        match expr.kind {
            ExprKind::Call(_) | ExprKind::Edge { .. } | ExprKind::Assign(..) => {
                _ = self.evaluate(expr, Sort::Bool)
            }
            _ => expr.for_each_operand(&mut |operand| self.evaluate_for_effect(operand)),
        }
    }

    /// `hint` is the sort to give a value whose type is not known.
    pub fn evaluate(&mut self, expr: &'a Expr<'a>, hint: Sort) -> Term {
        let sort = Sort::of(&expr.ty).unwrap_or(hint);
        match &expr.kind {
            ExprKind::Const { value: value @ Value::Int(number), .. }
                if expr.ty == Ty::AnyInt && *number > i64::MAX.into() =>
            {
                self.memory.terms.constant(value, Sort::Int(IntTy::unsigned(64)))
            }
            ExprKind::Const { value, .. } => self.memory.terms.constant(value, sort),
            ExprKind::Place(_)
                if matches!(
                    expr.ty,
                    Ty::Pointer(_) | Ty::Reference(_) | Ty::Block(_) | Ty::Record(_) | Ty::Array(_)
                ) =>
            {
                self.unmodelled(expr, sort, "a pointer or a whole structure")
            }
            ExprKind::Place(_) => {
                let location = self.locate(expr);
                self.load(&location, sort)
            }
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let operand = if expr.ty == Ty::AnyInt && hint == Sort::Bool {
                    self.condition(operand)
                } else {
                    self.evaluate(operand, sort)
                };
                self.memory.terms.not(operand)
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => {
                let operand = self.evaluate(operand, sort);
                let zero = self.memory.terms.int(0, self.memory.terms.sort(operand));
                self.operate(BinaryOp::Sub, zero, operand, &expr.ty)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, &expr.ty, sort),
            ExprKind::Apply(function, operands) => self.apply(expr, *function, operands, sort),
            ExprKind::Call(call) => self.call(call, sort),
            ExprKind::Edge { rising, signal, memory } => {
                let (now, memory) = (self.condition(signal), self.locate(memory));
                let before = self.load(&memory, Sort::Bool);
                let before = self.memory.terms.convert(before, Sort::Bool);
                self.store(&memory, now);
                if *rising {
                    self.memory.terms.and_not(now, before)
                } else {
                    self.memory.terms.and_not(before, now)
                }
            }
            ExprKind::Assign(target, value) => self
                .assign(target, value)
                .unwrap_or_else(|| self.memory.terms.unknown(sort, "a whole structure")),
            ExprKind::Choice if self.symbolic => self.memory.terms.choice(),
            ExprKind::Choice => FALSE,
            ExprKind::Unknown(_) => self.unmodelled(expr, sort, "a value that the export does not give"),
        }
    }

    fn unmodelled(&mut self, expr: &'a Expr<'a>, sort: Sort, reason: &str) -> Term {
        self.evaluate_for_effect(expr);
        self.memory.terms.unknown(sort, reason)
    }

    /// Gives the value stored, if that is elementary.
    pub fn assign(&mut self, target: &'a Expr<'a>, value: &'a Expr<'a>) -> Option<Term> {
        let ty = if Sort::of(&target.ty).is_some() { &target.ty } else { &value.ty };
        if Sort::of(ty).is_none() && *ty != Ty::Unknown {
            let (from, to) = (self.locate(value), self.locate(target));
            self.copy(&to, &from, &target.ty);
            return None;
        }
        let (term, location) = (self.evaluate_as(value, ty), self.locate(target));
        self.store(&location, term);
        Some(term)
    }

    fn binary(&mut self, op: BinaryOp, left: &'a Expr<'a>, right: &'a Expr<'a>, ty: &Ty, sort: Sort) -> Term {
        if sort == Sort::Bool && !op.is_comparison() && op.precedence() <= BinaryOp::And.precedence() {
            let first = self.condition(left);
            let needed = match op {
                BinaryOp::AndThen => first,
                BinaryOp::OrElse => self.memory.terms.not(first),
                _ => super::term::TRUE,
            };
            let second =
                if needed == FALSE { FALSE } else { self.under(needed, |machine| machine.condition(right)) };
            return self.memory.terms.binary(op, first, second);
        }
        let mut common = left.ty.common(&right.ty);
        if left.ty == Ty::Bool && right.ty == Ty::Unknown || right.ty == Ty::Bool && left.ty == Ty::Unknown {
            common = Ty::Bool;
        }
        if !op.is_comparison() && [&left.ty, &right.ty].contains(&&Ty::Date) {
            [left, right].into_iter().for_each(|operand| self.evaluate_for_effect(operand));
            return self.memory.terms.unknown(sort, "arithmetic on dates");
        }
        let [first, second] = [left, right].map(|operand| match (&common, &operand.ty) {
            // A short integer may carry a wider intermediate result, and a literal may not fit.
            (Ty::Int(_) | Ty::Enum(_) | Ty::AnyInt, _) => self.evaluate(operand, ANY_NUMBER),
            (Ty::Unknown, _) => self.evaluate_as(operand, &ANY_NUMBER.ty()),
            (Ty::Time { .. }, Ty::Real(_)) => self.unmodelled(operand, ANY_NUMBER, "arithmetic on reals"),
            _ => self.evaluate_as(operand, &common),
        });
        if common == Ty::Unknown && !op.is_comparison() {
            return self.memory.terms.unknown(sort, "arithmetic on a value of unknown type");
        }
        let (first, second) = self.unified(first, second, &common);
        self.operate(op, first, second, ty)
    }

    /// Brings two operands to one sort, which holds both.
    pub fn unified(&mut self, left: Term, right: Term, ty: &Ty) -> (Term, Term) {
        let terms = &mut self.memory.terms;
        let [first, second] = [left, right].map(|term| match (terms.value(term), Sort::of(ty)) {
            (Some(Value::Int(number)), Some(Sort::Int(int))) if int.holds(number) => Ty::Int(int),
            _ => terms.sort(term).ty(),
        });
        let sort = Sort::of(&first.common(&second)).unwrap_or(ANY_NUMBER);
        (terms.convert(left, sort), terms.convert(right, sort))
    }

    /// `ty` is the type of the result.
    fn operate(&mut self, op: BinaryOp, left: Term, right: Term, ty: &Ty) -> Term {
        let terms = &mut self.memory.terms;
        let short =
            matches!(ty, Ty::Int(int) if int.bits < 32) && op.precedence() >= BinaryOp::Add.precedence();
        let (Some(declared), Sort::Int(IntTy { bits: ..=32, .. }), true) =
            (Sort::of(ty), terms.sort(left), short)
        else {
            return terms.binary(op, left, right);
        };
        let register = Sort::Int(IntTy::signed(32));
        let (left, right) = (terms.convert(left, register), terms.convert(right, register));
        let wide = terms.binary(op, left, right);
        let wrapped = terms.convert(wide, declared);
        terms.choose(self.wide, wide, wrapped)
    }

    fn apply(
        &mut self,
        expr: &'a Expr<'a>,
        function: Function,
        operands: &'a [Expr<'a>],
        sort: Sort,
    ) -> Term {
        let ty = if Sort::of(&expr.ty).is_some() { expr.ty.clone() } else { sort.ty() };
        let calendar = |ty: &Ty| matches!(ty, Ty::Date | Ty::TimeOfDay);
        match function {
            Function::Clock => self.clock,
            Function::Convert if !calendar(&ty) && !calendar(&operands[0].ty) => {
                self.evaluate_as(&operands[0], &ty)
            }
            Function::Select => {
                let (second, no, yes) = (
                    self.condition(&operands[0]),
                    self.evaluate_as(&operands[1], &ty),
                    self.evaluate_as(&operands[2], &ty),
                );
                self.memory.terms.choose(second, yes, no)
            }
            Function::Multiplex => self.multiplex(operands, &ty, sort),
            Function::Min | Function::Max | Function::Limit => {
                let mut result = self.evaluate_as(&operands[0], &ty);
                for (position, operand) in operands.iter().enumerate().skip(1) {
                    let (next, terms) = (self.evaluate_as(operand, &ty), &mut self.memory.terms);
                    let greatest = function == Function::Max || function == Function::Limit && position == 1;
                    let replaces =
                        terms.binary(if greatest { BinaryOp::Gt } else { BinaryOp::Lt }, next, result);
                    result = terms.choose(replaces, next, result);
                }
                result
            }
            Function::Abs => {
                let (value, terms) = (self.evaluate_as(&operands[0], &ty), &mut self.memory.terms);
                let zero = terms.int(0, sort);
                let (negative, negated) =
                    (terms.binary(BinaryOp::Lt, value, zero), terms.binary(BinaryOp::Sub, zero, value));
                terms.choose(negative, negated, value)
            }
            Function::ShiftLeft | Function::ShiftRight | Function::RotateLeft | Function::RotateRight
                if let Ty::Int(int) = ty =>
            {
                self.shift(function, operands, int)
            }
            Function::SquareRoot | Function::Exponential | Function::Truncate => {
                let operand = self.evaluate(&operands[0], ANY_NUMBER);
                let compute = match function {
                    Function::SquareRoot => f64::sqrt,
                    Function::Exponential => f64::exp,
                    _ => f64::trunc,
                };
                match self.memory.terms.value(operand).and_then(|value| value.as_real()) {
                    Some(real) => self.memory.terms.constant(&Value::Real(compute(real)), sort),
                    None => self.memory.terms.unknown(sort, "arithmetic on reals"),
                }
            }
            _ => self.unmodelled(expr, sort, &format!("`{expr}`, which is not modelled")),
        }
    }

    fn multiplex(&mut self, operands: &'a [Expr<'a>], ty: &Ty, sort: Sort) -> Term {
        let selector = self.evaluate_as(&operands[0], &Ty::DINT);
        let mut result = self.memory.terms.unknown(sort, "a MUX selector out of range");
        for (position, operand) in (0..).zip(&operands[1..]) {
            let (value, terms) = (self.evaluate_as(operand, ty), &mut self.memory.terms);
            let position = terms.int(position, terms.sort(selector));
            let chosen = terms.binary(BinaryOp::Eq, selector, position);
            result = terms.choose(chosen, value, result);
        }
        result
    }

    fn shift(&mut self, function: Function, operands: &'a [Expr<'a>], int: IntTy) -> Term {
        let (word, count) =
            (self.evaluate_as(&operands[0], &Ty::Int(int)), self.evaluate_as(&operands[1], &Ty::DINT));
        let terms = &mut self.memory.terms;
        let count = terms
            .value(count)
            .and_then(|count| count.as_int())
            .filter(|count| (0..int.bits.into()).contains(count));
        let (Some(count), false) =
            (count.map(|count| count as i8), int.signed && function == Function::ShiftRight)
        else {
            return terms.unknown(terms.sort(word), "a shift by a variable count, or of a signed number");
        };
        let by = if matches!(function, Function::ShiftLeft | Function::RotateLeft) { count } else { -count };
        let shifted = terms.shift(word, by);
        if by == 0 || matches!(function, Function::ShiftLeft | Function::ShiftRight) {
            return shifted;
        }
        let carried = terms.shift(word, by - by.signum() * int.bits as i8);
        terms.binary(BinaryOp::Or, shifted, carried)
    }
}
