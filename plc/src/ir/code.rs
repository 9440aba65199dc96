//! Resolved statements and expressions.

use std::fmt;
use std::hash::{BuildHasher, Hash};

use cordon_findings::Span;
use rustc_hash::FxBuildHasher;

use super::{Function, PouId, RoutineId, Ty, Value, VarId};
use crate::model::{self, AssignKind, BinaryOp, Name, Rung, UnaryOp};

#[derive(Debug, Clone)]
pub struct Stmt<'p> {
    pub kind: StmtKind<'p>,
    pub span: Span,
    pub rung: Option<&'p Rung>,
    /// Its place in the routine, counting statements at every depth in the order of the text.
    pub number: u32,
    /// The number that follows those of the statements within it.
    pub end: u32,
}

#[derive(Debug, Clone)]
pub enum StmtKind<'p> {
    Assign {
        target: Expr<'p>,
        value: Expr<'p>,
        kind: AssignKind,
    },
    Eval(Expr<'p>),
    If {
        branches: Vec<Branch<'p>>,
        otherwise: Vec<Stmt<'p>>,
    },
    Case {
        selector: Expr<'p>,
        arms: Vec<Arm<'p>>,
        otherwise: Vec<Stmt<'p>>,
    },
    For(Box<ForLoop<'p>>),
    While {
        condition: Expr<'p>,
        body: Vec<Stmt<'p>>,
    },
    Repeat {
        body: Vec<Stmt<'p>>,
        until: Expr<'p>,
    },
    Exit,
    Continue,
    Return,
    Label(&'p Name),
    Jump(&'p Name),
    /// It may do anything.
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Branch<'p> {
    pub condition: Expr<'p>,
    pub body: Vec<Stmt<'p>>,
}

#[derive(Debug, Clone)]
pub struct Arm<'p> {
    pub labels: Vec<Label<'p>>,
    pub body: Vec<Stmt<'p>>,
}

#[derive(Debug, Clone)]
pub struct Label<'p> {
    pub low: Expr<'p>,
    pub high: Option<Expr<'p>>,
}

impl Label<'_> {
    pub fn range(&self) -> Option<(i128, i128)> {
        Some((self.low.int()?, self.high.as_ref().unwrap_or(&self.low).int()?))
    }
}

#[derive(Debug, Clone)]
pub struct ForLoop<'p> {
    pub counter: Expr<'p>,
    pub from: Expr<'p>,
    pub to: Expr<'p>,
    pub step: Expr<'p>,
    pub body: Vec<Stmt<'p>>,
}

/// Equal for two expressions that compute the same thing from the same variables, however they are spelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(u64);

impl Key {
    pub fn of(parts: impl Hash) -> Key {
        Key(0x9e37_79b9_7f4a_7c15).with(parts)
    }

    pub fn variable(var: VarId) -> Key {
        Key::of((2, var))
    }

    pub fn binary(op: BinaryOp, left: Key, right: Key) -> Key {
        Key::of((4, op)).with(left).with(right)
    }

    #[must_use]
    pub fn with(self, part: impl Hash) -> Key {
        let product = u128::from(self.0 ^ FxBuildHasher.hash_one(part)) * 0xd6e8_feb8_6659_fd93;
        Key((product >> 64) as u64 ^ product as u64)
    }
}

#[derive(Debug, Clone)]
pub struct Expr<'p> {
    pub kind: ExprKind<'p>,
    pub ty: Ty,
    pub span: Span,
    pub key: Key,
    /// As the user wrote it.
    pub syntax: Option<&'p model::Expr>,
}

#[derive(Debug, Clone)]
pub enum ExprKind<'p> {
    /// `named` if it comes from a named constant or an enumeration.
    Const {
        value: Value,
        named: bool,
    },
    Place(Place<'p>),
    Unary(UnaryOp, Box<Expr<'p>>),
    Binary(BinaryOp, Box<Expr<'p>>, Box<Expr<'p>>),
    Apply(Function, Vec<Expr<'p>>),
    Call(Box<Call<'p>>),
    Edge {
        rising: bool,
        signal: Box<Expr<'p>>,
        memory: Box<Expr<'p>>,
    },
    Assign(Box<Expr<'p>>, Box<Expr<'p>>),
    /// A Boolean on which controllers differ. The interpreter takes it as false, and the prover as either.
    Choice,
    /// A value that cannot be known, computed from these.
    Unknown(Vec<Expr<'p>>),
}

/// A variable or a part of one.
#[derive(Debug, Clone)]
pub struct Place<'p> {
    pub root: VarId,
    /// The pointer or reference that leads to the root, which is then a pointee.
    pub via: Option<Box<Expr<'p>>>,
    pub path: Vec<Selector<'p>>,
}

#[derive(Debug, Clone)]
pub enum Selector<'p> {
    /// With its declaration, if the type is known.
    Field(Name, Option<VarId>),
    Index(Box<Expr<'p>>, Option<(i64, i64)>),
    /// With the width of the word, if that is known.
    Bit(Box<Expr<'p>>, Option<u8>),
    /// Another view of the same storage: a member of a union, a slice, an `AT` overlay.
    Overlay(Name),
}

#[derive(Debug, Clone)]
pub struct Call<'p> {
    /// Of the function, method, routine or instance.
    pub name: Name,
    pub target: Target,
    /// The instance that it runs on, if that is not the caller's own.
    pub instance: Option<Expr<'p>>,
    pub args: Vec<Arg<'p>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Pou(PouId),
    /// With `overridable`, the instance's type decides which method runs.
    Member {
        routine: RoutineId,
        overridable: bool,
    },
    /// An instruction or block whose code is elsewhere.
    Foreign,
}

#[derive(Debug, Clone)]
pub struct Arg<'p> {
    pub name: Option<Name>,
    pub param: Option<VarId>,
    pub mode: Mode,
    /// An output that is stored inverted.
    pub negated: bool,
    pub value: Expr<'p>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    In,
    Out,
    InOut,
    /// The parameter is not known: the callee reads it, and may write it.
    Unknown,
}

impl<'p> Call<'p> {
    /// The argument for a parameter with one of these names.
    pub fn argument(&self, names: &[&str]) -> Option<&Expr<'p>> {
        let named = |arg: &&Arg| arg.name.as_ref().is_some_and(|name| name.is_any(names));
        self.args.iter().find(named).map(|arg| &arg.value)
    }
}

impl<'p> Place<'p> {
    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        let fields = self.path.iter().filter_map(|selector| match selector {
            Selector::Field(_, field) => *field,
            _ => None,
        });
        std::iter::once(self.root).chain(fields)
    }

    /// The innermost declared variable or field.
    pub fn leaf(&self) -> VarId {
        self.variables().last().unwrap_or(self.root)
    }

    /// The name of the field that it ends in.
    pub fn field(&self) -> Option<&Name> {
        match self.path.last() {
            Some(Selector::Field(name, _)) => Some(name),
            _ => None,
        }
    }

    /// Whether it names the same storage every time.
    pub fn is_fixed(&self) -> bool {
        self.via.is_none() && self.path.iter().all(|selector| selector.step().is_some())
    }

    pub fn may_overlap(&self, other: &Place) -> bool {
        let pairs = self.path.iter().zip(&other.path);
        let overlay = |selector: &Selector| matches!(selector, Selector::Overlay(_));
        self.root == other.root
            && pairs
                .take_while(|(left, right)| !overlay(left) && !overlay(right))
                .all(|(left, right)| left.step().zip(right.step()).is_none_or(|(left, right)| left == right))
    }

    /// The pointer and the indexes, which are evaluated to find the place.
    pub fn operands(&self) -> impl Iterator<Item = &Expr<'p>> {
        let indexes = self.path.iter().filter_map(|selector| match selector {
            Selector::Index(index, _) | Selector::Bit(index, _) => Some(&**index),
            _ => None,
        });
        self.via.as_deref().into_iter().chain(indexes)
    }
}

impl Selector<'_> {
    pub fn key(&self) -> Key {
        match self {
            Selector::Field(name, _) | Selector::Overlay(name) => Key::of(name),
            Selector::Index(index, _) | Selector::Bit(index, _) => index.key,
        }
    }

    /// Tells it from its siblings, unless it may select any of them.
    pub fn step(&self) -> Option<Key> {
        match self {
            Selector::Field(..) => Some(self.key()),
            Selector::Index(index, _) | Selector::Bit(index, _) => index.value().map(|_| index.key),
            Selector::Overlay(_) => None,
        }
    }
}

impl<'p> Expr<'p> {
    pub fn new(kind: ExprKind<'p>, ty: Ty, span: Span) -> Self {
        let operands =
            |key: Key, operands: &[Expr]| operands.iter().fold(key, |key, operand| key.with(operand.key));
        let key = match &kind {
            ExprKind::Const { value: Value::Text(text), .. } => Key::of((0, text)),
            ExprKind::Const { value, .. } => Key::of((1, value.as_int(), value.as_real().map(f64::to_bits))),
            ExprKind::Place(place) => {
                place.path.iter().fold(Key::variable(place.root), |key, selector| key.with(selector.key()))
            }
            ExprKind::Unary(op, operand) => Key::of((3, op)).with(operand.key),
            ExprKind::Binary(op, left, right) => Key::binary(*op, left.key, right.key),
            ExprKind::Apply(function, arguments) => operands(Key::of((5, function, ty.name())), arguments),
            ExprKind::Call(call) => {
                let key = Key::of((6, &call.name, call.instance.as_ref().map(|instance| instance.key)));
                call.args.iter().fold(key, |key, arg| key.with(arg.value.key))
            }
            ExprKind::Edge { memory, signal, rising } => {
                Key::of((7, rising)).with(memory.key).with(signal.key)
            }
            ExprKind::Assign(target, _) => target.key,
            ExprKind::Choice | ExprKind::Unknown(_) => Key::of((8, span)),
        };
        Self { kind, ty, span, key, syntax: None }
    }

    pub fn constant(value: Value, ty: Ty, span: Span) -> Self {
        Self::new(ExprKind::Const { value, named: false }, ty, span)
    }

    pub fn variable(root: VarId, ty: Ty, span: Span) -> Self {
        Self::new(ExprKind::Place(Place { root, via: None, path: Vec::new() }), ty, span)
    }

    pub fn unknown(operands: Vec<Expr<'p>>, ty: Ty, span: Span) -> Self {
        Self::new(ExprKind::Unknown(operands), ty, span)
    }

    pub fn value(&self) -> Option<&Value> {
        match &self.kind {
            ExprKind::Const { value, .. } => Some(value),
            _ => None,
        }
    }

    pub fn int(&self) -> Option<i128> {
        self.value()?.as_int()
    }

    pub fn truth(&self) -> Option<bool> {
        self.value()?.as_bool()
    }

    /// The truth of a literal. A named constant is a setting, and has none.
    pub fn literal_truth(&self) -> Option<bool> {
        self.truth().filter(|_| matches!(self.kind, ExprKind::Const { named: false, .. }))
    }

    pub fn place(&self) -> Option<&Place<'p>> {
        match &self.kind {
            ExprKind::Place(place) => Some(place),
            _ => None,
        }
    }

    pub fn call(&self) -> Option<&Call<'p>> {
        match &self.kind {
            ExprKind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// What stands inside any conversions.
    pub fn unconverted(&self) -> &Expr<'p> {
        match &self.kind {
            ExprKind::Apply(Function::Convert, operands) => operands[0].unconverted(),
            _ => self,
        }
    }

    /// Calls `visit` on each direct operand, in the order of evaluation.
    pub fn for_each_operand<'a>(&'a self, visit: &mut impl FnMut(&'a Expr<'p>)) {
        match &self.kind {
            ExprKind::Const { .. } | ExprKind::Choice => {}
            ExprKind::Place(place) => place.operands().for_each(visit),
            ExprKind::Unary(_, operand) => visit(operand),
            ExprKind::Binary(_, first, second)
            | ExprKind::Edge { signal: first, memory: second, .. }
            | ExprKind::Assign(second, first) => {
                visit(first);
                visit(second);
            }
            ExprKind::Apply(_, operands) | ExprKind::Unknown(operands) => operands.iter().for_each(visit),
            ExprKind::Call(call) => {
                call.instance.iter().chain(call.args.iter().map(|arg| &arg.value)).for_each(visit)
            }
        }
    }

    /// Visits it and everything within it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr<'p>)) {
        visit(self);
        self.for_each_operand(&mut |operand| operand.walk(visit));
    }

    pub fn any(&self, test: &mut impl FnMut(&Expr<'p>) -> bool) -> bool {
        let mut found = test(self);
        self.for_each_operand(&mut |operand| found = found || operand.any(test));
        found
    }

    /// Whether it reads storage that a write to `place` may change.
    pub fn depends_on(&self, place: &Place) -> bool {
        self.any(&mut |part| part.place().is_some_and(|read| read.may_overlap(place)))
    }
}

/// Shows the expression as the user wrote it, cut to a length that fits a message.
impl fmt::Display for Expr<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 80;
        let text = match (self.syntax, &self.kind) {
            (Some(syntax), _) => crate::print::expression(syntax),
            (_, ExprKind::Const { value, .. }) => value.to_string(),
            (_, ExprKind::Call(call)) => call.name.to_string(),
            _ => "...".to_owned(),
        };
        // A string may be a secret.
        let text = match (text.find('\''), text.rfind('\'')) {
            (Some(first), Some(last)) => format!("{}'...{}", &text[..first], &text[last..]),
            _ => text,
        };
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => write!(formatter, "{}...", &text[..end]),
            None => formatter.write_str(&text),
        }
    }
}

impl<'p> Stmt<'p> {
    /// Calls `visit` on each list of statements directly within it.
    pub fn for_each_block<'a>(&'a self, visit: &mut impl FnMut(&'a [Stmt<'p>])) {
        match &self.kind {
            StmtKind::If { branches, otherwise } => {
                branches.iter().for_each(|branch| visit(&branch.body));
                visit(otherwise);
            }
            StmtKind::Case { arms, otherwise, .. } => {
                arms.iter().for_each(|arm| visit(&arm.body));
                visit(otherwise);
            }
            StmtKind::For(each) => visit(&each.body),
            StmtKind::While { body, .. } | StmtKind::Repeat { body, .. } => visit(body),
            _ => {}
        }
    }

    /// Calls `visit` on its own expressions, leaving out those of the statements within it.
    pub fn for_each_expr<'a>(&'a self, visit: &mut impl FnMut(&'a Expr<'p>)) {
        match &self.kind {
            StmtKind::Assign { target, value, .. } => [value, target].into_iter().for_each(visit),
            StmtKind::Eval(only)
            | StmtKind::Case { selector: only, .. }
            | StmtKind::While { condition: only, .. }
            | StmtKind::Repeat { until: only, .. } => visit(only),
            StmtKind::If { branches, .. } => branches.iter().for_each(|branch| visit(&branch.condition)),
            StmtKind::For(each) => {
                [&each.from, &each.to, &each.step, &each.counter].into_iter().for_each(visit)
            }
            _ => {}
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::For(_) | StmtKind::While { .. } | StmtKind::Repeat { .. })
    }

    /// Whether `other`, of the same routine, is this statement or within it.
    pub fn contains(&self, other: &Stmt) -> bool {
        (self.number..self.end).contains(&other.number)
    }
}

/// Visits statements at every depth, in the order of the text.
pub fn walk<'a, 'p>(statements: &'a [Stmt<'p>], visit: &mut impl FnMut(&'a Stmt<'p>)) {
    for statement in statements {
        visit(statement);
        statement.for_each_block(&mut |block| walk(block, visit));
    }
}
