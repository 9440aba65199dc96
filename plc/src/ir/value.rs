//! Elementary values, and the operators on them.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::Ty;
use crate::model::{BinaryOp, Literal, UnaryOp};

const NANOSECONDS_PER_MILLISECOND: i128 = 1_000_000;

/// Times, dates and enumerations are integers: see [`Ty`] for their units.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Bool(bool),
    Int(i128),
    Real(f64),
    Text(Arc<str>),
}

impl Value {
    pub fn of_literal(literal: &Literal) -> (Value, Ty) {
        let milliseconds = |time: i64| Value::Int(i128::from(time) / NANOSECONDS_PER_MILLISECOND);
        match *literal {
            Literal::Bool(value) => (Value::Bool(value), Ty::Bool),
            Literal::Int(value) => (Value::Int(value), Ty::AnyInt),
            Literal::Real(value) => (Value::Real(value), Ty::Real(32)),
            Literal::String(ref text) => (Value::Text(Arc::from(&**text)), Ty::Text),
            Literal::Duration(time)
                if time % 1_000_000 == 0 && (0..1 << 32).contains(&(time / 1_000_000)) =>
            {
                (milliseconds(time), Ty::TIME)
            }
            Literal::Duration(time) => (Value::Int(time.into()), Ty::Time { long: true }),
            Literal::TimeOfDay(time) => (milliseconds(time), Ty::TimeOfDay),
            Literal::Date(seconds) | Literal::DateTime(seconds) => (Value::Int(seconds.into()), Ty::Date),
        }
    }

    /// What a variable holds when it is given no initial value.
    pub fn zero(ty: &Ty) -> Option<Value> {
        match ty {
            Ty::Bool => Some(Value::Bool(false)),
            Ty::Real(_) => Some(Value::Real(0.0)),
            Ty::Text => Some(Value::Text(Arc::from(""))),
            _ => ty.storage().map(|_| Value::Int(0)),
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        match *self {
            Value::Bool(value) => Some(value.into()),
            Value::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_real(&self) -> Option<f64> {
        match *self {
            Value::Real(value) => Some(value),
            _ => self.as_int().map(|value| value as f64),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.as_real().map(|value| value != 0.0)
    }

    /// Converts as an assignment does: integers wrap, and reals round to the nearest.
    pub fn convert(&self, from: &Ty, to: &Ty) -> Option<Value> {
        match (from, to) {
            (Ty::Time { long: false }, Ty::Time { long: true }) => {
                self.as_int()?.checked_mul(NANOSECONDS_PER_MILLISECOND).map(Value::Int)
            }
            (Ty::Time { long: true }, Ty::Time { long: false }) => {
                Value::Int(self.as_int()? / NANOSECONDS_PER_MILLISECOND).convert(&Ty::AnyInt, to)
            }
            (_, Ty::Unknown | Ty::AnyInt) => Some(self.clone()),
            (_, Ty::Bool) => self.as_bool().map(Value::Bool),
            (_, Ty::Real(32)) => self.as_real().map(|value| Value::Real(f64::from(value as f32))),
            (_, Ty::Real(_)) => self.as_real().map(Value::Real),
            (_, Ty::Text) => matches!(self, Value::Text(_)).then(|| self.clone()),
            _ => {
                let whole = self.as_int().or_else(|| Some(self.as_real()?.round_ties_even() as i128))?;
                Some(Value::Int(to.storage()?.wrap(whole)))
            }
        }
    }

    pub fn unary(&self, op: UnaryOp) -> Option<Value> {
        Some(match (op, self) {
            (UnaryOp::Not, Value::Bool(value)) => Value::Bool(!value),
            (UnaryOp::Not, Value::Int(value)) => Value::Int(!value),
            (UnaryOp::Negate, Value::Int(value)) => Value::Int(value.checked_neg()?),
            (UnaryOp::Negate, Value::Real(value)) => Value::Real(-value),
            _ => return None,
        })
    }

    /// Integers are exact here. `None` if the result is not defined, as after a division by zero.
    pub fn binary(&self, op: BinaryOp, other: &Value) -> Option<Value> {
        use BinaryOp::*;
        if op.is_comparison() {
            let order = match (self, other, self.as_int().zip(other.as_int())) {
                (Value::Text(left), Value::Text(right), _) => Some(left.cmp(right)),
                (_, _, Some((left, right))) => Some(left.cmp(&right)),
                _ => self.as_real()?.partial_cmp(&other.as_real()?),
            };
            return Some(Value::Bool(order.map_or(op == Ne, |order| accepts(op, order))));
        }
        if let Some((left, right)) = self.as_int().zip(other.as_int()) {
            let result = match op {
                Or | OrElse => left | right,
                And | AndThen => left & right,
                Xor => left ^ right,
                Add => left.checked_add(right)?,
                Sub => left.checked_sub(right)?,
                Mul => left.checked_mul(right)?,
                Div => left.checked_div(right)?,
                Mod => left.checked_rem(right)?,
                _ => left.checked_pow(right.try_into().ok()?)?,
            };
            let logical = matches!((self, other), (Value::Bool(_), Value::Bool(_))) && op.precedence() <= 3;
            return Some(if logical { Value::Bool(result != 0) } else { Value::Int(result) });
        }
        let (left, right) = (self.as_real()?, other.as_real()?);
        Some(Value::Real(match op {
            Add => left + right,
            Sub => left - right,
            Mul => left * right,
            Div if right != 0.0 => left / right,
            Pow => left.powf(right),
            _ => return None,
        }))
    }
}

fn accepts(comparison: BinaryOp, order: Ordering) -> bool {
    match comparison {
        BinaryOp::Eq => order.is_eq(),
        BinaryOp::Ne => order.is_ne(),
        BinaryOp::Lt => order.is_lt(),
        BinaryOp::Le => order.is_le(),
        BinaryOp::Gt => order.is_gt(),
        _ => order.is_ge(),
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(value) => formatter.write_str(if *value { "TRUE" } else { "FALSE" }),
            Value::Int(value) => write!(formatter, "{value}"),
            Value::Real(value) => write!(formatter, "{value:?}"),
            Value::Text(text) => write!(formatter, "'{text}'"),
        }
    }
}
