//! Values that may depend on variables. An operation on constants gives a constant, so the same code serves the
//! interpreter and the prover.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{IntTy, Ty, Value};
use crate::model::BinaryOp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

pub const FALSE: Term = Term(0);
pub const TRUE: Term = Term(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Int(IntTy),
    /// Reals that are not constant can be copied and compared, but not computed with.
    Real(u8),
    Text,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// A Boolean, an integer, or the bits of an `f64`.
    Number(i128),
    Text(Arc<str>),
    /// What a cell holds when the scan starts.
    State(usize),
    /// The milliseconds since the last scan.
    Elapsed,
    /// A Boolean on which controllers differ.
    Choice(u32),
    /// Something that is not modelled; an index of the reasons.
    Unknown(usize),
    Not(Term),
    /// `AND`, `OR`, `XOR`, `=`, `<`, `<=` or arithmetic, on two terms of one sort.
    Binary(BinaryOp, Term, Term),
    Choose(Term, Term, Term),
    /// An integer cut or extended to this term's sort.
    Resize(Term),
    Bit(Term, u8),
    /// A word with one bit replaced.
    WithBit(Term, u8, Term),
    /// To the left, or if negative to the right, filling with zeros.
    Shift(Term, i8),
}

pub struct Terms {
    nodes: Vec<(Node, Sort)>,
    known: FxHashMap<(Node, Sort), Term>,
    reasons: Vec<Arc<str>>,
}

impl Sort {
    pub fn of(ty: &Ty) -> Option<Sort> {
        match ty {
            Ty::Bool => Some(Sort::Bool),
            Ty::Real(bits) => Some(Sort::Real(*bits)),
            Ty::Text => Some(Sort::Text),
            _ => ty.storage().map(|int| Sort::Int(IntTy { pattern: false, ..int })),
        }
    }

    pub fn ty(self) -> Ty {
        match self {
            Sort::Bool => Ty::Bool,
            Sort::Int(int) => Ty::Int(int),
            Sort::Real(bits) => Ty::Real(bits),
            Sort::Text => Ty::Text,
        }
    }
}

impl Node {
    pub fn operands(&self) -> impl Iterator<Item = Term> + use<> {
        let operands = match *self {
            Node::Not(only) | Node::Resize(only) | Node::Bit(only, _) | Node::Shift(only, _) => {
                [Some(only), None, None]
            }
            Node::Binary(_, left, right) | Node::WithBit(left, _, right) => [Some(left), Some(right), None],
            Node::Choose(condition, yes, no) => [Some(condition), Some(yes), Some(no)],
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self { nodes: Vec::new(), known: FxHashMap::default(), reasons: Vec::new() };
        terms.add(Node::Number(0), Sort::Bool);
        terms.add(Node::Number(1), Sort::Bool);
        terms
    }

    pub fn add(&mut self, node: Node, sort: Sort) -> Term {
        *self.known.entry((node, sort)).or_insert_with_key(|key| {
            self.nodes.push(key.clone());
            Term(self.nodes.len() as u32 - 1)
        })
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize].0
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.nodes[term.0 as usize].1
    }

    /// `reason` completes "it depends on ...".
    pub fn unknown(&mut self, sort: Sort, reason: impl Into<Arc<str>>) -> Term {
        self.reasons.push(reason.into());
        self.add(Node::Unknown(self.reasons.len() - 1), sort)
    }

    pub fn choice(&mut self) -> Term {
        self.add(Node::Choice(self.nodes.len() as u32), Sort::Bool)
    }

    pub fn reason(&self, term: Term) -> Option<&str> {
        match self.node(term) {
            Node::Unknown(index) => Some(&self.reasons[*index]),
            _ => None,
        }
    }

    pub fn constant(&mut self, value: &Value, sort: Sort) -> Term {
        match value.convert(&Ty::Unknown, &sort.ty()) {
            Some(Value::Bool(value)) => Term(value.into()),
            Some(Value::Int(value)) => self.add(Node::Number(value), sort),
            Some(Value::Real(value)) => self.add(Node::Number(value.to_bits().into()), sort),
            Some(Value::Text(text)) => self.add(Node::Text(text), sort),
            None => self.unknown(sort, "a conversion of a string"),
        }
    }

    pub fn int(&mut self, value: i128, sort: Sort) -> Term {
        self.constant(&Value::Int(value), sort)
    }

    pub fn value(&self, term: Term) -> Option<Value> {
        match &self.nodes[term.0 as usize] {
            (Node::Number(number), Sort::Bool) => Some(Value::Bool(*number != 0)),
            (Node::Number(bits), Sort::Real(_)) => Some(Value::Real(f64::from_bits(*bits as u64))),
            (Node::Number(number), _) => Some(Value::Int(*number)),
            (Node::Text(text), _) => Some(Value::Text(text.clone())),
            _ => None,
        }
    }

    pub fn not(&mut self, term: Term) -> Term {
        let sort = self.sort(term);
        match (self.node(term), sort) {
            (&Node::Not(inner), _) => inner,
            (&Node::Number(number), Sort::Bool) => Term((number == 0).into()),
            (&Node::Number(number), Sort::Int(_)) => self.int(!number, sort),
            (_, Sort::Bool | Sort::Int(_)) => self.add(Node::Not(term), sort),
            _ => self.unknown(sort, "NOT of a value of unknown type"),
        }
    }

    pub fn and(&mut self, left: Term, right: Term) -> Term {
        match (left, right) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (TRUE, other) | (other, TRUE) => other,
            _ if left == right => left,
            _ if *self.node(left) == Node::Not(right) || *self.node(right) == Node::Not(left) => FALSE,
            _ => self.add(Node::Binary(BinaryOp::And, left.min(right), left.max(right)), Sort::Bool),
        }
    }

    pub fn and_not(&mut self, left: Term, right: Term) -> Term {
        let right = self.not(right);
        self.and(left, right)
    }

    pub fn or(&mut self, left: Term, right: Term) -> Term {
        let left = self.not(left);
        let neither = self.and_not(left, right);
        self.not(neither)
    }

    pub fn choose(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        let no = self.convert(no, self.sort(yes));
        match (condition, yes, no) {
            (TRUE, ..) => yes,
            (FALSE, ..) => no,
            _ if yes == no => yes,
            (_, TRUE, FALSE) => condition,
            _ => self.add(Node::Choose(condition, yes, no), self.sort(yes)),
        }
    }

    /// Both operands have one sort.
    pub fn binary(&mut self, op: BinaryOp, left: Term, right: Term) -> Term {
        use BinaryOp::*;
        let sort = self.sort(left);
        let result = if op.is_comparison() { Sort::Bool } else { sort };
        if let Some((left, right)) = self.value(left).zip(self.value(right)) {
            // The product of two 64-bit numbers may not fit, but its low bits are all that is kept.
            let wrapped = left
                .as_int()
                .zip(right.as_int())
                .filter(|_| op == Mul)
                .map(|(a, b)| Value::Int(a.wrapping_mul(b)));
            return match wrapped.or_else(|| left.binary(op, &right)) {
                Some(value) => self.constant(&value, result),
                None => self.unknown(result, "an operation with no defined result"),
            };
        }
        match (op, sort) {
            (And | AndThen, Sort::Bool) => self.and(left, right),
            (Or | OrElse, Sort::Bool) => self.or(left, right),
            (Gt, _) => self.binary(Lt, right, left),
            (Ge, _) => self.binary(Le, right, left),
            (Ne, _) => {
                let equal = self.binary(Eq, left, right);
                self.not(equal)
            }
            (_, Sort::Text) => self.unknown(result, "an operation on strings"),
            (Eq | Lt | Le, _) | (Xor, Sort::Bool) | (And | Or | Xor | Add | Sub | Mul, Sort::Int(_)) => {
                self.add(Node::Binary(op, left, right), result)
            }
            (Div | Mod, Sort::Int(_)) => {
                let (zero, fault) = (self.int(0, sort), self.unknown(sort, "a division by zero"));
                let (by_zero, result) =
                    (self.binary(Eq, right, zero), self.add(Node::Binary(op, left, right), sort));
                self.choose(by_zero, fault, result)
            }
            _ => self.unknown(result, "arithmetic on reals"),
        }
    }

    pub fn convert(&mut self, term: Term, to: Sort) -> Term {
        let from = self.sort(term);
        if from == to {
            return term;
        }
        match (self.value(term), from, to) {
            // Controllers differ on which way a half rounds.
            (Some(Value::Real(real)), _, Sort::Int(_)) if real.fract().abs() == 0.5 || !real.is_finite() => {
                self.unknown(to, "the rounding of a real")
            }
            (Some(value), ..) => self.constant(&value, to),
            (_, Sort::Int(_), Sort::Int(_)) => self.add(Node::Resize(term), to),
            (_, Sort::Bool, Sort::Int(_) | Sort::Real(_)) => {
                let (one, zero) = (self.int(1, to), self.int(0, to));
                self.choose(term, one, zero)
            }
            (_, Sort::Int(_) | Sort::Real(_), Sort::Bool) => {
                let zero = self.int(0, from);
                self.binary(BinaryOp::Ne, term, zero)
            }
            _ => self.unknown(to, "a conversion of a real or a string"),
        }
    }

    /// Looks through the writes of other bits, so that one bit does not depend on its neighbours.
    pub fn bit(&mut self, mut word: Term, bit: u8) -> Term {
        loop {
            match *self.node(word) {
                Node::Number(number) => return Term((number >> bit & 1) as u32),
                Node::WithBit(_, written, value) if written == bit => return value,
                Node::WithBit(before, ..) => word = before,
                _ => return self.add(Node::Bit(word, bit), Sort::Bool),
            }
        }
    }

    pub fn with_bit(&mut self, word: Term, bit: u8, value: Term) -> Term {
        match (self.node(word), value) {
            (&Node::Number(number), FALSE | TRUE) => {
                self.int(number & !(1 << bit) | i128::from(value.0) << bit, self.sort(word))
            }
            _ => self.add(Node::WithBit(word, bit, value), self.sort(word)),
        }
    }

    pub fn shift(&mut self, word: Term, by: i8) -> Term {
        match (self.node(word), self.sort(word)) {
            (&Node::Number(number), sort @ Sort::Int(int)) => {
                let bits = IntTy::unsigned(int.bits).wrap(number);
                self.int(if by < 0 { bits >> -by } else { bits << by }, sort)
            }
            (_, sort) => self.add(Node::Shift(word, by), sort),
        }
    }
}
