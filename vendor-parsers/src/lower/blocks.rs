//! Boxes: operators, functions and block instances.

use cordon_findings::Span;
use cordon_plc::model::{Argument, BinaryOp, Expr, ExprKind, Name, UnaryOp};

use crate::text::is_any;

#[derive(Debug, Clone)]
pub struct Block {
    pub callee: Callee,
    /// The instruction that runs on an instance, where its type does not tell: Siemens `timer.TON()`.
    pub method: Option<Name>,
    /// Variables that are written at the pins themselves, and so only when the block runs.
    pub stores: Vec<Store>,
    /// The result is power: `EN AND result`, as for a comparison on a rung.
    pub passes_power: bool,
    /// The code may clear `ENO`. Otherwise `ENO` is `EN`.
    pub may_fail: bool,
}

impl Block {
    pub fn new(callee: Callee) -> Self {
        Self { callee, method: None, stores: Vec::new(), passes_power: false, may_fail: false }
    }
}

#[derive(Debug, Clone)]
pub struct Store {
    pub pin: Name,
    pub target: Expr,
    pub negated: bool,
}

impl Store {
    pub fn new(pin: impl Into<Name>, target: Expr) -> Self {
        Self { pin: pin.into(), target, negated: false }
    }
}

#[derive(Debug, Clone)]
pub enum Callee {
    Operator(Operator),
    /// An expression in which each input's name stands for that input.
    Formula(Expr),
    /// A function, program, action or method. `result` names the pin of its return value.
    Function {
        name: Expr,
        result: Name,
    },
    Instance(Expr),
    /// A Logix instruction on a backing tag: the inputs are copied in, and then it runs as `name(tag, extra)`.
    Backed {
        name: Expr,
        tag: Expr,
        extra: Vec<Argument>,
    },
    /// The inputs as the fields of a structure.
    Compose,
    /// Each output is the field of that name.
    Select,
}

impl Callee {
    /// The operator of that name, or else a function whose return value is at the pin `result`.
    pub fn function(name: Expr, result: impl Into<Name>) -> Self {
        let operator = if let ExprKind::Name(name, _) = &name.kind { Operator::named(name) } else { None };
        operator.map_or_else(|| Self::Function { name, result: result.into() }, Self::Operator)
    }
}

pub fn is_elementary(ty: &str) -> bool {
    const TYPES: [&str; 15] = [
        "BOOL", "BYTE", "WORD", "DWORD", "LWORD", "SINT", "INT", "DINT", "LINT", "USINT", "UINT", "UDINT",
        "REAL", "LREAL", "TIME",
    ];
    is_any(ty, &TYPES)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Move,
    Unary(UnaryOp),
    Binary(BinaryOp),
}

impl Operator {
    /// Takes the standard names, their symbols, and typed names such as `ADD_INT`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.split_once('_').filter(|(_, ty)| is_elementary(ty)).map_or(name, |(name, _)| name);
        Some(Self::Binary(match name.to_ascii_uppercase().as_str() {
            "MOVE" => return Some(Self::Move),
            "NOT" => return Some(Self::Unary(UnaryOp::Not)),
            "NEG" => return Some(Self::Unary(UnaryOp::Negate)),
            "AND" | "&" => BinaryOp::And,
            "OR" => BinaryOp::Or,
            "XOR" => BinaryOp::Xor,
            "ADD" | "+" => BinaryOp::Add,
            "SUB" | "-" => BinaryOp::Sub,
            "MUL" | "*" => BinaryOp::Mul,
            "DIV" | "/" => BinaryOp::Div,
            "MOD" => BinaryOp::Mod,
            "EXPT" | "**" => BinaryOp::Pow,
            "EQ" | "=" => BinaryOp::Eq,
            "NE" | "<>" => BinaryOp::Ne,
            "LT" | "<" => BinaryOp::Lt,
            "LE" | "<=" => BinaryOp::Le,
            "GT" | ">" => BinaryOp::Gt,
            "GE" | ">=" => BinaryOp::Ge,
            _ => return None,
        }))
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Binary(op) if op.is_comparison())
    }

    /// A comparison of more than two operands holds between each one and the next.
    pub fn apply(self, operands: Vec<Expr>, span: Span) -> Expr {
        let mut operands = operands.into_iter();
        let first = operands.next().unwrap_or_else(|| Expr::unknown("?", span));
        match self {
            Self::Move => first,
            Self::Unary(op) => Expr::new(ExprKind::Unary(op, Box::new(first)), span),
            Self::Binary(op) if op.is_comparison() => {
                let mut last = first;
                let pairs =
                    operands.map(|next| Expr::binary(op, std::mem::replace(&mut last, next.clone()), next));
                pairs.reduce(Expr::and).unwrap_or_else(|| Expr::unknown("?", span))
            }
            Self::Binary(op) => operands.fold(first, |left, right| Expr::binary(op, left, right)),
        }
    }
}
