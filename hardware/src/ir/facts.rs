//! What elaboration saw of the source's own wording, for rules that judge expressions as written.

use cordon_findings::Span;

use super::{Array, NodeId, Ty, Value};
use crate::syntax::ast::{BinaryOp, Choice, Expr};

/// Gathered from live code only: what parameters switch off leaves no fact.
#[derive(Default)]
pub struct Facts<'a> {
    pub transfers: Vec<Transfer<'a>>,
    pub operations: Vec<Operation<'a>>,
    pub decisions: Vec<Decision<'a>>,
    pub bad_indices: Vec<BadIndex<'a>>,
    /// Literals that do not fit their stated size, with what is left of them.
    pub cut_literals: Vec<(Span, Value)>,
    pub constants: Vec<NamedConstant<'a>>,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub expr: &'a Expr<'a>,
    /// The expression's own type, before its context widens it.
    pub ty: Ty<'a>,
    /// The value at the width of its context.
    pub node: NodeId,
    /// The bits that its author must expect it to fill. A carry is not counted.
    pub needs: u32,
    /// It reads a loop counter, a genvar or a function's variable, so another turn may see another value.
    pub varies: bool,
}

/// An assignment or a connection whose two sides differ in width.
pub struct Transfer<'a> {
    pub value: Operand<'a>,
    pub target: Span,
    pub target_width: u32,
    /// The value comes out of an instance's port, and `value.expr` is what that is connected to.
    pub from_port: bool,
    pub guard: NodeId,
    pub span: Span,
}

/// A binary operator with an operand that is not constant.
pub struct Operation<'a> {
    pub expr: &'a Expr<'a>,
    pub op: BinaryOp,
    pub left: Operand<'a>,
    pub right: Operand<'a>,
    /// The width and signing at which it is worked out.
    pub width: u32,
    pub signed: bool,
    /// The width of what the enclosing expression is assigned to.
    pub target_width: Option<u32>,
}

/// A `case`, an `if` chain or a `?:` chain.
pub struct Decision<'a> {
    /// Absent for `?:`.
    pub choice: Option<&'a Choice<'a>>,
    pub subject: Option<Operand<'a>>,
    pub tests: Vec<Test<'a>>,
    /// The last two values of a `?:` chain.
    pub last_values: Option<[&'a Expr<'a>; 2]>,
    /// When it is reached.
    pub guard: NodeId,
    /// When no test holds.
    pub unmatched: NodeId,
    pub process: u32,
}

/// One label or condition.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    pub operand: Operand<'a>,
    pub holds: NodeId,
    pub arm: usize,
}

pub struct BadIndex<'a> {
    pub span: Span,
    pub base: Span,
    pub index: i64,
    pub array: Array<'a>,
    pub guard: NodeId,
    pub varies: bool,
    /// The bounds are in range, but run against the declaration.
    pub reversed: bool,
}

/// A parameter of the module itself.
pub struct NamedConstant<'a> {
    pub name: &'a str,
    pub value: Value,
    pub span: Span,
    /// Where the value is written, which is in the parent when that overrides it.
    pub value_span: Span,
}
