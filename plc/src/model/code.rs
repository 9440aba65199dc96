//! Statements and expressions, for every language.
//!
//! # Writing graphical code and instruction lists as statements
//!
//! - Each rung or network is one [`StmtKind::Rung`]. Statements run in order, and `AND` and `OR` evaluate both
//!   sides, left first. Give each operand its own span where the format has one, or else the rung's.
//! - A coil is an assignment of the power flow, of kind [`AssignKind::Coil`], `Set` or `Reset`, with no `IF`
//!   around it. A box that acts only when enabled is an `IF` around a plain assignment or call. Prefer operators
//!   to calls: `ADD` is `+`, `MOV` is `:=`, `LIM` is two comparisons.
//! - Keep a condition as one expression where you can. Where it is used twice, or a write comes between, assign
//!   it to an [`ExprKind::Temp`]. State that must outlive the scan, such as a feedback wire, is a variable
//!   marked `generated`.
//! - An edge contact or one-shot is an [`ExprKind::Edge`]. It updates its memory, so write it only once.
//! - `AFI` is `FALSE` and an empty branch is `TRUE`. Do not fold either away: rules report them. Leave out the
//!   `TRUE` of the power rail, unless it is the whole condition.
//! - A routine, action or method is called by name; a block instance by its variable, with named arguments.
//!   `EN` and `ENO` may be passed to any call.
//! - A Logix instruction that also acts on a false rung takes the rung as `EnableIn`, after its operands:
//!   `TON(Timer, EnableIn := rung)`, and so `TOF`, `RTO`, `CTU`, `CTD`, and an Add-On Instruction as
//!   `Dose(Instance, a, b, EnableIn := rung)`. A preset belongs in the tag's initial value, as `(PRE := 500)`.
//!   `RES(x)`, `COP`, `CPS`, `FLL`, `GSV`, `MSG`, `JSR(Routine, ...)` and the like are calls as in Logix ST.
//! - Any other instruction is a call by its own name, with its operands. Analyses assume that it reads them all,
//!   and may write each positional one. Use [`Direction::Out`] where you know that it does.

use cordon_findings::Span;

use super::{Address, Chart, Name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    St,
    /// IEC instruction list, Siemens STL and Omron mnemonics.
    Il,
    Ld,
    /// CFC too.
    Fbd,
    Sfc,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyState {
    Read,
    /// Some statements were lost to errors.
    Partial,
    Protected,
    /// In a language that was not read. The body's span covers its text.
    Unsupported,
}

/// The code of one POU, routine, method, action, accessor or transition.
#[derive(Debug, Clone, PartialEq)]
pub struct Body {
    pub language: Language,
    pub state: BodyState,
    pub span: Span,
    /// With a chart, these run before it in each scan.
    pub statements: Vec<Stmt>,
    pub chart: Option<Box<Chart>>,
    pub comments: Vec<Span>,
    pub pragmas: Vec<Pragma>,
    /// Where a whole second version of the body waits as an online edit.
    pub pending_edit: Option<Span>,
}

impl Body {
    pub fn new(language: Language, span: Span, statements: Vec<Stmt>) -> Self {
        let (comments, pragmas) = (Vec::new(), Vec::new());
        let state = BodyState::Read;
        Self { language, state, span, statements, chart: None, comments, pragmas, pending_edit: None }
    }

    pub fn from_chart(span: Span, chart: Chart) -> Self {
        Self { chart: Some(Box::new(chart)), ..Self::new(Language::Sfc, span, Vec::new()) }
    }

    /// A body whose code is not known.
    pub fn unread(language: Language, span: Span, state: BodyState) -> Self {
        Self { state, ..Self::new(language, span, Vec::new()) }
    }
}

/// The text between `{` and `}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pragma {
    pub text: String,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum StmtKind {
    Assign {
        target: Expr,
        value: Expr,
        kind: AssignKind,
    },
    /// A call; any other expression has no effect.
    Expr(Expr),
    /// `{IF defined (X)}` is one too, with an [`ExprKind::Unknown`] condition.
    If {
        branches: Vec<Branch>,
        otherwise: Option<Vec<Stmt>>,
    },
    Case {
        selector: Expr,
        arms: Vec<CaseArm>,
        otherwise: Option<Vec<Stmt>>,
    },
    For(Box<ForLoop>),
    While {
        condition: Expr,
        body: Vec<Stmt>,
    },
    Repeat {
        body: Vec<Stmt>,
        until: Expr,
    },
    /// `__TRY`; the handler runs only after a fault.
    Try {
        body: Vec<Stmt>,
        handler: Vec<Stmt>,
        finally: Vec<Stmt>,
    },
    Exit,
    Continue,
    Return,
    /// Known throughout its body. It stands at the top level of the body or of a rung.
    Label(Name),
    Jump(Name),
    Rung(Box<Rung>),
    /// Code that could not be read, which may do anything.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum AssignKind {
    Plain,
    /// As `Plain`, but drawn as a coil or written `OTE`, `=` or `OUT`. A negated coil is a coil of `NOT`.
    Coil,
    /// The target becomes `TRUE` if the value is, and is otherwise left alone.
    Set,
    /// The target becomes `FALSE` if the value is `TRUE`, and is otherwise left alone.
    Reset,
    /// `REF=`, `?=` and `ACCESS`: the target comes to refer to the value.
    Reference,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    pub condition: Expr,
    pub body: Vec<Stmt>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CaseArm {
    pub labels: Vec<CaseLabel>,
    pub body: Vec<Stmt>,
}

/// One value, or the range up to `high`.
#[derive(Debug, Clone, PartialEq)]
pub struct CaseLabel {
    pub low: Expr,
    pub high: Option<Expr>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ForLoop {
    pub counter: Expr,
    pub from: Expr,
    pub to: Expr,
    pub step: Option<Expr>,
    pub body: Vec<Stmt>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rung {
    pub kind: RungKind,
    /// As the engineering tool shows it.
    pub number: u32,
    /// The title or comment.
    pub title: Option<String>,
    pub edit: Option<Edit>,
    pub body: Vec<Stmt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RungKind {
    Rung,
    Network,
    Sheet,
}

impl RungKind {
    pub fn name(self) -> &'static str {
        match self {
            RungKind::Rung => "rung",
            RungKind::Network => "network",
            RungKind::Sheet => "sheet",
        }
    }
}

/// A rung's part in an online edit that was never assembled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    /// New or replacing logic. It does not run yet, so only `pending-edit` looks at it.
    Incoming,
    /// Logic that still runs, marked to be replaced or deleted.
    Outgoing,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// `INT#5`, `Colour#Red`.
    Typed(Name, Box<Expr>),
    /// `THIS` and `SUPER` are names too, and so is a Logix module tag such as `Local:1:I`.
    Name(Name, Scope),
    /// A value that a reader holds for a moment. It needs no declaration, belongs to one body, and is assigned
    /// before it is read in every scan.
    Temp(u32),
    Address(Address),
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Vec<Expr>),
    /// `w.5` and `w.[n]`. A slice such as `w.%B1` is a member named `%B1`.
    Bit(Box<Expr>, Box<Expr>),
    Deref(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// Parentheses that the user wrote. A reader need not add any.
    Paren(Box<Expr>),
    Call(Box<Call>),
    Edge(Box<Edge>),
    /// An assignment used as a value: `a := b := 0`.
    Assign(Box<Expr>, Box<Expr>),
    /// `[1, 2, 3(0)]`: each value with its repeat count.
    Array(Vec<(Option<Expr>, Expr)>),
    /// `(a := 1, b := 2)`.
    Struct(Vec<(Name, Expr)>),
    /// A value that cannot be known, with the text that stands for it, such as `?` or an `ENO`.
    Unknown(Name),
}

/// Where a name is looked up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Any,
    /// Siemens `#x`.
    Local,
    /// Siemens `"x"`, CODESYS `.x`, and the program in Logix `\Program.Tag`.
    Global,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Bool(bool),
    Int(i128),
    Real(f64),
    /// With its escapes decoded.
    String(Box<str>),
    /// In nanoseconds.
    Duration(i64),
    /// Nanoseconds since midnight.
    TimeOfDay(i64),
    /// Seconds since 1970.
    Date(i64),
    /// Seconds since 1970.
    DateTime(i64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Negate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Or,
    OrElse,
    Xor,
    And,
    AndThen,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Pow,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "OR",
            Self::OrElse => "OR_ELSE",
            Self::Xor => "XOR",
            Self::And => "AND",
            Self::AndThen => "AND_THEN",
            Self::Eq => "=",
            Self::Ne => "<>",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Mod => "MOD",
            Self::Pow => "**",
        }
    }

    /// Higher binds tighter. All group from the left; unary operators bind tighter than all but `**`.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or | Self::OrElse => 1,
            Self::Xor => 2,
            Self::And | Self::AndThen => 3,
            Self::Eq | Self::Ne => 4,
            Self::Lt | Self::Le | Self::Gt | Self::Ge => 5,
            Self::Add | Self::Sub => 6,
            Self::Mul | Self::Div | Self::Mod => 7,
            Self::Pow => 8,
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.precedence(), 4 | 5)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub callee: Expr,
    pub arguments: Vec<Argument>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    pub name: Option<Name>,
    pub direction: Direction,
    /// For a negated output, `NOT` of the target.
    pub value: Expr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `:=` or positional; in-out parameters too.
    In,
    /// `=>`.
    Out,
}

impl Argument {
    pub fn positional(value: Expr) -> Self {
        Self { name: None, direction: Direction::In, value }
    }

    pub fn input(name: impl Into<Name>, value: Expr) -> Self {
        Self { name: Some(name.into()), direction: Direction::In, value }
    }

    pub fn output(name: impl Into<Name>, target: Expr) -> Self {
        Self { name: Some(name.into()), direction: Direction::Out, value: target }
    }
}

/// `signal AND NOT memory` if rising, else `NOT signal AND memory`; then `memory := signal`.
#[derive(Debug, Clone, PartialEq)]
pub struct Edge {
    pub rising: bool,
    pub signal: Expr,
    /// The user's storage bit. Without one, this expression has a hidden bit of its own.
    pub memory: Option<Expr>,
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Self {
        Self { kind, span }
    }

    /// The statement takes the target's span.
    pub fn assign(kind: AssignKind, target: Expr, value: Expr) -> Self {
        Self { span: target.span, kind: StmtKind::Assign { target, value, kind } }
    }

    /// `IF condition THEN body END_IF`.
    pub fn when(condition: Expr, body: Vec<Stmt>, span: Span) -> Self {
        Self::new(StmtKind::If { branches: vec![Branch { condition, body }], otherwise: None }, span)
    }

    pub fn call(callee: Expr, arguments: Vec<Argument>, span: Span) -> Self {
        Self::new(StmtKind::Expr(Expr::call(callee, arguments, span)), span)
    }

    pub fn rung(kind: RungKind, number: u32, title: Option<String>, body: Vec<Stmt>, span: Span) -> Self {
        Self::new(StmtKind::Rung(Box::new(Rung { kind, number, title, edit: None, body })), span)
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self { kind, span }
    }

    pub fn name(name: impl Into<Name>, span: Span) -> Self {
        Self::new(ExprKind::Name(name.into(), Scope::Any), span)
    }

    pub fn bool(value: bool, span: Span) -> Self {
        Self::new(ExprKind::Literal(Literal::Bool(value)), span)
    }

    pub fn int(value: i128, span: Span) -> Self {
        Self::new(ExprKind::Literal(Literal::Int(value)), span)
    }

    pub fn unknown(text: &str, span: Span) -> Self {
        Self::new(ExprKind::Unknown(text.into()), span)
    }

    pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Self {
        let span = left.span.to(right.span);
        Self::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), span)
    }

    pub fn call(callee: Expr, arguments: Vec<Argument>, span: Span) -> Self {
        Self::new(ExprKind::Call(Box::new(Call { callee, arguments })), span)
    }

    pub fn edge(rising: bool, signal: Expr, memory: Option<Expr>, span: Span) -> Self {
        Self::new(ExprKind::Edge(Box::new(Edge { rising, signal, memory })), span)
    }

    #[must_use]
    pub fn and(self, other: Expr) -> Self {
        Self::binary(BinaryOp::And, self, other)
    }

    #[must_use]
    pub fn or(self, other: Expr) -> Self {
        Self::binary(BinaryOp::Or, self, other)
    }

    #[must_use]
    pub fn negated(self) -> Self {
        let span = self.span;
        Self::new(ExprKind::Unary(UnaryOp::Not, Box::new(self)), span)
    }

    #[must_use]
    pub fn member(self, name: impl Into<Name>) -> Self {
        let span = self.span;
        Self::new(ExprKind::Member(Box::new(self), name.into()), span)
    }
}
