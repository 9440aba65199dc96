//! Unary and binary operators.

use std::mem::replace;

use super::site::Argument;
use super::{Evaluator, text};
use crate::flow::ir::{Expr, Sym};
use crate::flow::taint::{Clearance, Proof};
use crate::flow::value::{Extent, Known, Memory, Value};
use crate::rules::RuleSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    And,
    Or,
    Coalesce,
    Not,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    Add,
    Join,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Increment,
    /// `typeof`, `instanceof` and the like, whose result holds nothing of the operand.
    Inspect,
    Other,
}

macro_rules! spellings {
    ($($operator:ident: $($text:literal)+,)*) => { &[$($((Sym::of($text), Operator::$operator)),+),*] };
}

const SPELLINGS: &[(Sym, Operator)] = spellings! {
    Add: "+" "+=",
    Equal: "==" "===" "is",
    Unequal: "!=" "!==" "<>" "is not",
    And: "&&" "and" "&&=" "AND",
    Or: "||" "or" "||=" "OR",
    Not: "!" "not",
    Less: "<",
    AtMost: "<=",
    Greater: ">",
    AtLeast: ">=",
    Join: "." ".=",
    Subtract: "-" "-=",
    Multiply: "*" "*=",
    Divide: "/" "/=",
    Remainder: "%" "%=",
    BitAnd: "&" "&=",
    ShiftLeft: "<<",
    ShiftRight: ">>",
    Increment: "++",
    Coalesce: "??" "??=",
    In: "in",
    NotIn: "not in",
    Inspect: "typeof" "instanceof" "void" "delete",
};

impl Operator {
    pub(super) fn of(token: Expr) -> Self {
        SPELLINGS.iter().find(|(spelling, _)| *spelling == token.sym()).map_or(Self::Other, |found| found.1)
    }
}

pub(super) fn parse_number(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).replace(['_', '\''], "").to_ascii_lowercase();
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)].into_iter();
    let mut prefixed =
        prefixes.filter_map(|(prefix, radix)| i64::from_str_radix(digits.strip_prefix(prefix)?, radix).ok());
    prefixed.next().or_else(|| digits.parse().ok())
}

impl From<Extent> for Known {
    fn from(extent: Extent) -> Self {
        if extent.of == Sym::NONE { Known::Int(extent.count) } else { Known::Size(extent) }
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn unary(&mut self, operator: Expr<'a>, operand: Expr<'a>) -> Value {
        let value = self.eval(operand);
        match Operator::of(operator) {
            Operator::Not => self.negation(&value),
            Operator::Inspect => Value::default(),
            Operator::Subtract => self.arithmetic(Operator::Subtract, &Known::Int(0).into(), &value),
            _ => value.derive(Sym::NONE).cleaned(RuleSet::textual()),
        }
    }

    pub(super) fn binary(&mut self, expr: Expr<'a>) -> Value {
        let [operator, left, right] = expr.parts();
        self.combine(Operator::of(operator), left, right)
    }

    pub(super) fn update(&mut self, operator: Expr<'a>, target: Expr<'a>, operand: Expr<'a>) -> Value {
        // With no operand it is a step of one, and the value of `i++` differs from that of `i`.
        let value = match operand.exists() {
            true => self.combine(Operator::of(operator), target, operand),
            false => self.eval(target).offset(),
        };
        self.assign(target, value.clone());
        value
    }

    fn combine(&mut self, operator: Operator, left_expr: Expr<'a>, right_expr: Expr<'a>) -> Value {
        use Operator::*;
        if matches!(operator, And | Or) {
            self.forget_counters(left_expr);
        }
        let left = self.eval(left_expr);
        if matches!(operator, And | Or) {
            return self.short_circuit(operator == And, left, right_expr);
        }
        let right = self.eval(right_expr);
        let is_number =
            |value: &Value| matches!(value.known, Known::Int(_) | Known::UpTo(_) | Known::Size(_));
        match operator {
            Coalesce => left.join(&right),
            Equal => self.equality(&left, &right),
            Unequal => self.negation(&self.equality(&left, &right)),
            In => self.containment(&right, &left),
            NotIn => self.negation(&self.containment(&right, &left)),
            Less | AtMost => self.ordering(&left, &right, operator == AtMost),
            Greater | AtLeast => self.ordering(&right, &left, operator == AtLeast),
            Inspect => Value::default(),
            Add | Subtract if left.memory.is_some() => left.offset(),
            Add if (is_number(&left) && is_number(&right))
                || (self.dialect.numeric_plus && left.parts.is_empty()) =>
            {
                self.arithmetic(operator, &left, &right)
            }
            Add if left.length.is_some() => match right.items() {
                Some(items) => items.into_iter().fold(left, Value::pushed),
                None => left.holding(&right),
            },
            Add if self.dialect.pointers && (is_number(&left) || is_number(&right)) => {
                left.offset().tainted(right.all_taints())
            }
            Add | Join => text::concat(&[left, right]),
            Remainder if !self.dialect.typed && left.text().is_some() => text::format(&left, &[right]),
            // Python joins paths so.
            Divide if self.dialect.self_parameter && !is_number(&right) && !is_number(&left) => {
                let (path, exact) = (left.path, left.exact);
                text::concat(&[left, right]).named(path, exact)
            }
            ShiftLeft
                if self.dialect.pointers
                    && left.exact
                    && !is_number(&left)
                    && left.path.last() != Sym::of("cout") =>
            {
                let joined = text::concat(&[left, right]).named(crate::flow::value::Path::UNNAMED, true);
                self.mutate(&Argument::new(left_expr, Value::default()), |stream| {
                    stream.tainted(joined.all_taints())
                });
                joined
            }
            ShiftRight
                if self.dialect.pointers
                    && (left.exact || left.path.last() == Sym::of("cin"))
                    && !right_expr.text().contains(['(', '+', '-']) =>
            {
                let read = left.derive(Sym::of(right_expr.text())).marked(crate::flow::taint::marks::PARSED);
                self.mutate(&Argument::new(right_expr, right), |target| {
                    target.loosened().tainted(read.taints.clone())
                });
                left
            }
            _ => self.arithmetic(operator, &left, &right),
        }
    }

    fn arithmetic(&self, operator: Operator, left: &Value, right: &Value) -> Value {
        use Operator::*;
        let apply = |left: i64, right: i64| match operator {
            Add => left.checked_add(right),
            Subtract => left.checked_sub(right),
            Multiply => left.checked_mul(right),
            Divide if self.dialect.typed || left.checked_rem(right) == Some(0) => left.checked_div(right),
            Remainder if left >= 0 && right > 0 => Some(left % right),
            BitAnd => Some(left & right),
            _ => None,
        };
        // Past 32 bits the result depends on the type.
        let apply = |left, right| apply(left, right).filter(|&result| i32::try_from(result).is_ok());
        let known = match (&left.known, &right.known, operator) {
            (&Known::Int(left), &Known::Int(right), _) => apply(left, right).map(Known::Int),
            (&Known::UpTo(left), &Known::Int(right), Add | Subtract) => apply(left, right).map(Known::UpTo),
            (&Known::Size(size), &Known::Int(times), Multiply)
            | (&Known::Int(times), &Known::Size(size), Multiply) => {
                apply(size.count, times).map(|count| Known::Size(Extent { count, ..size }))
            }
            (Known::Size(whole), Known::Size(part), Divide) if whole.of == part.of => {
                apply(whole.count, part.count).map(Known::Int)
            }
            _ => None,
        };
        // Python's `%` may be formatting with a template that is not known here.
        if operator == Remainder && self.dialect.self_parameter && right.int().is_none() {
            return text::concat(&[left.clone(), right.clone()]);
        }
        let bounded = if matches!(operator, Remainder | BitAnd) { RuleSet::bounds() } else { RuleSet::NONE };
        let taints = [left, right].into_iter().flat_map(|side| side.derive(Sym::NONE).taints.clone());
        taints.collect::<Value>().cleaned(RuleSet::textual() | bounded).knowing(known.unwrap_or_default())
    }

    /// `a && b` goes on when `a` is true, and `a || b` when it is false.
    fn short_circuit(&mut self, goes_on: bool, left: Value, right: Expr<'a>) -> Value {
        if self.truth(&left) == Some(!goes_on) {
            return left;
        }
        let mut skipped = self.split(&left);
        if !goes_on {
            skipped = replace(&mut self.state, skipped);
        }
        let right = self.branch([right].into_iter());
        self.state.join(skipped);
        let Some(right) = right else { return left };
        if self.truth(&left) == Some(goes_on) {
            return right;
        }
        let (first, second) = (left.proof(), right.proof());
        let both = [first.when(goes_on), second.when(goes_on)].concat();
        let stopped_late = [first.when(goes_on), second.when(!goes_on)].concat();
        let either = Clearance::common(first.when(!goes_on), &stopped_late);
        let proof = Proof { if_true: both, if_false: either };
        // A false value holds no text.
        let value = if goes_on { right.loosened() } else { left.join(&right).loosened() };
        value.proving(if goes_on { proof } else { proof.negated() })
    }
}

impl Value {
    /// A pointer or counter that has moved by some amount.
    pub(super) fn offset(self) -> Value {
        let memory = Memory { capacity: None, length: None, ..self.memory() };
        self.knowing(Known::Nothing).with_memory(memory).proving(Proof::default())
    }
}
