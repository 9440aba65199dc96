//! The syntax tree of the synthesisable language. Every node lives in an arena.

use cordon_findings::{Remark, Span};

use super::Marks;

#[derive(Debug, Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// One file with all that it includes.
#[derive(Clone, Default)]
pub struct Unit<'a> {
    pub definitions: Vec<&'a Definition<'a>>,
    /// What stands outside any definition.
    pub items: &'a [Item<'a>],
    pub gaps: Vec<Remark>,
    pub notes: Vec<Remark>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DefinitionKind {
    Module,
    Interface,
    Package,
    /// A user-defined primitive, a program or a checker: known by name only.
    Opaque,
}

#[derive(Debug, Clone, Copy)]
pub struct Definition<'a> {
    pub kind: DefinitionKind,
    pub name: Name<'a>,
    pub span: Span,
    pub ports: &'a [Name<'a>],
    /// The header's imports, parameters and ports, then the body.
    pub items: &'a [Item<'a>],
    /// Every definition that it instantiates, under any parameters.
    pub instantiates: &'a [&'a str],
    pub traits: Traits,
}

impl Definition<'_> {
    /// Whether it has a port that is not an input.
    pub fn can_drive(&self) -> bool {
        let mut declarations = self.items.iter().filter_map(Item::declaration);
        declarations.any(|port| matches!(port.role, Role::Port(..)) && !port.is_input())
    }
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// Part of it could not be read, so any name may be declared or driven there.
        const INCOMPLETE = 1;
        const HAS_INITIAL = 1 << 1;
        /// A process waits for an event or forks in mid-course.
        const WAITS = 1 << 2;
        /// A statement waits for time to pass.
        const DELAYS = 1 << 3;
        /// It has a `specify` block.
        const HAS_TIMING = 1 << 4;
        /// It opens files or draws random numbers.
        const SIMULATES = 1 << 5;
        const ASSERTS = 1 << 6;
        const PRINTS = 1 << 7;

    }
}

#[derive(Debug, Clone, Copy)]
pub enum Item<'a> {
    Declaration(&'a Declaration<'a>),
    /// No name means `*`.
    Import {
        package: Name<'a>,
        name: Option<&'a str>,
    },
    Assign(&'a ContinuousAssign<'a>),
    Process(&'a Process<'a>),
    Instance(&'a Instance<'a>),
    Function(&'a Function<'a>),
    Defparam {
        target: &'a Expr<'a>,
        value: &'a Expr<'a>,
    },
    Block(&'a Block<'a>),
    If {
        condition: &'a Expr<'a>,
        then: &'a Block<'a>,
        otherwise: Option<&'a Block<'a>>,
    },
    /// An arm with no label is the default.
    Case {
        subject: &'a Expr<'a>,
        arms: &'a [(&'a [Expr<'a>], Block<'a>)],
    },
    For(&'a GenerateLoop<'a>),
    /// Nets joined or driven in a way that is not modelled: aliases, switches, pulls.
    Touch(&'a [Expr<'a>]),
    /// A name that is declared, of a kind that is not modelled.
    Other(Name<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct ContinuousAssign<'a> {
    pub target: Expr<'a>,
    pub value: Expr<'a>,
    pub span: Span,
    /// It has a drive strength or is a tri-state gate, so it may share its net.
    pub shares: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    pub name: Option<&'a str>,
    pub items: &'a [Item<'a>],
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub struct GenerateLoop<'a> {
    pub variable: Name<'a>,
    pub start: Expr<'a>,
    pub condition: Expr<'a>,
    pub next: Expr<'a>,
    pub body: Block<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Input,
    Output,
    Inout,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Variable,
    Wire,
    /// A net that resolves several drivers or has a pull or a supply of its own.
    Resolved,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Data(Storage),
    /// No direction: an interface port, or a port whose type names one.
    Port(Option<Direction>, Storage),
    Parameter {
        local: bool,
        is_type: bool,
    },
    Typedef,
}

#[derive(Debug, Clone, Copy)]
pub struct Declaration<'a> {
    pub name: Name<'a>,
    pub role: Role,
    pub ty: &'a Type<'a>,
    pub unpacked: &'a [Dimension<'a>],
    pub value: Option<&'a Expr<'a>>,
    pub marks: Marks,
}

impl Declaration<'_> {
    /// Whether it declares a net, a variable or a port.
    pub fn is_data(&self) -> bool {
        matches!(self.role, Role::Data(_) | Role::Port(..))
    }

    pub fn is_input(&self) -> bool {
        matches!(self.role, Role::Port(Some(Direction::Input), _))
    }
}

impl<'a> Item<'a> {
    pub fn declaration(&self) -> Option<&'a Declaration<'a>> {
        if let Item::Declaration(declaration) = *self { Some(declaration) } else { None }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Type<'a> {
    pub kind: TypeKind<'a>,
    pub signed: Option<bool>,
    pub packed: &'a [Dimension<'a>],
}

#[derive(Debug, Clone, Copy)]
pub enum TypeKind<'a> {
    Implicit,
    Bit,
    /// `byte`, `int` and the like, by width.
    Integer(u32),
    Real,
    String,
    Named {
        package: Option<&'a str>,
        name: Name<'a>,
    },
    /// A named interface with a modport, or the generic `interface`.
    Interface(Option<Name<'a>>),
    Struct {
        union: bool,
        members: &'a [Item<'a>],
    },
    Enum {
        base: &'a Type<'a>,
        members: &'a [(Name<'a>, Option<Expr<'a>>)],
    },
    Of(&'a Expr<'a>),
    /// Not synthesisable.
    Other,
}

#[derive(Debug, Clone, Copy)]
pub enum Dimension<'a> {
    Range(&'a Expr<'a>, &'a Expr<'a>),
    Size(&'a Expr<'a>),
    Dynamic,
}

#[derive(Debug, Clone, Copy)]
pub struct Instance<'a> {
    pub module: Name<'a>,
    pub name: Name<'a>,
    pub dimensions: &'a [Dimension<'a>],
    pub parameters: &'a [Argument<'a>],
    pub connections: &'a [Argument<'a>],
    /// It has `.*`.
    pub wildcard: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Argument<'a> {
    pub name: Option<&'a str>,
    pub value: Option<&'a Expr<'a>>,
    pub span: Span,
}

/// A function, a task or a `let`.
#[derive(Debug, Clone, Copy)]
pub struct Function<'a> {
    pub name: Name<'a>,
    pub result: Option<&'a Type<'a>>,
    /// Ports and locals.
    pub items: &'a [Item<'a>],
    pub body: &'a [Statement<'a>],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProcessKind {
    Always,
    Comb,
    Ff,
    Latch,
    Initial,
}

#[derive(Debug, Clone, Copy)]
pub struct Process<'a> {
    pub kind: ProcessKind,
    /// The keyword and the event control.
    pub head: Span,
    /// Empty for `@*`.
    pub events: Option<&'a [Event<'a>]>,
    /// It waits, beyond its event control.
    pub waits: bool,
    pub body: Statement<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Edge {
    Rising,
    Falling,
}

#[derive(Debug, Clone, Copy)]
pub struct Event<'a> {
    pub edge: Option<Edge>,
    pub signal: Expr<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum Statement<'a> {
    Null,
    Block {
        name: Option<&'a str>,
        items: &'a [Item<'a>],
        body: &'a [Statement<'a>],
    },
    Assign(&'a Assignment<'a>),
    Choice(&'a Choice<'a>),
    Loop(&'a Loop<'a>),
    Foreach {
        array: &'a Expr<'a>,
        variables: &'a [Option<Name<'a>>],
        body: &'a Statement<'a>,
    },
    Repeat {
        count: &'a Expr<'a>,
        body: &'a Statement<'a>,
    },
    Call(&'a Expr<'a>),
    Return(Option<&'a Expr<'a>>),
    Break,
    Continue,
    Disable(&'a str),
    /// Something that could not be read, which may write anything.
    Unknown,
}

/// Compound assignments and increments are spelled out: `a += b` is `a = a + b`.
#[derive(Debug, Clone, Copy)]
pub struct Assignment<'a> {
    pub target: Expr<'a>,
    pub value: Expr<'a>,
    pub blocking: bool,
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub struct Loop<'a> {
    pub items: &'a [Item<'a>],
    pub start: &'a [Statement<'a>],
    pub condition: Option<Expr<'a>>,
    pub step: &'a [Statement<'a>],
    pub body: Statement<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChoiceKind {
    If,
    Case,
    Casez,
    Casex,
    Inside,
}

bitflags::bitflags! {
    /// What the author promises synthesis about a choice.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Claims: u8 {
        const FULL = 1;
        const PARALLEL = 1 << 1;
        /// By `unique` or `priority`, which simulation checks, and not by a pragma.
        const CHECKED = 1 << 2;
    }
}

/// A `case`, or an `if` with all its `else if` arms.
#[derive(Debug, Clone, Copy)]
pub struct Choice<'a> {
    pub kind: ChoiceKind,
    pub claims: Claims,
    pub head: Span,
    pub span: Span,
    pub subject: Option<Expr<'a>>,
    pub arms: &'a [Arm<'a>],
    /// It has no tests.
    pub otherwise: Option<Arm<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Arm<'a> {
    /// The labels, or the one condition.
    pub tests: &'a [Expr<'a>],
    pub body: Statement<'a>,
    /// Of the body.
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
    pub parenthesised: bool,
    /// It starts in a macro's body.
    pub expanded: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum ExprKind<'a> {
    Number(&'a Number<'a>),
    /// `'0`, `'1`, `'x` or `'z`, in lower case.
    Fill(u8),
    Real(f64),
    String(&'a str),
    Name(&'a str),
    Scoped(&'a Name<'a>, &'a str),
    Member(&'a Expr<'a>, &'a str),
    Index(&'a Expr<'a>, &'a Expr<'a>),
    /// The base and both bounds.
    Slice(SliceKind, &'a [Expr<'a>; 3]),
    Unary(UnaryOp, &'a Expr<'a>),
    Binary(BinaryOp, &'a Expr<'a>, &'a Expr<'a>),
    Conditional(&'a [Expr<'a>; 3]),
    Concat(&'a [Expr<'a>]),
    Repeat(&'a Expr<'a>, &'a [Expr<'a>]),
    /// A streaming concatenation, with its slice size when it runs right to left.
    Stream(Option<&'a Expr<'a>>, &'a [Expr<'a>]),
    Pattern(&'a [(PatternKey<'a>, Expr<'a>)]),
    Call(&'a Expr<'a>, &'a [Argument<'a>]),
    /// To a type, a width or a signing.
    Cast(&'a Expr<'a>, &'a Expr<'a>),
    Inside(&'a Expr<'a>, &'a [Expr<'a>]),
    /// `[low:high]` in a set.
    Between(&'a Expr<'a>, &'a Expr<'a>),
    Assign(&'a Assignment<'a>),
    Type(&'a Type<'a>),
    /// Not modelled, or not found.
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Number<'a> {
    pub size: Option<u32>,
    pub signed: bool,
    pub radix: u32,
    /// A slice of the source, with any underscores.
    pub digits: &'a str,
}

#[derive(Debug, Clone, Copy)]
pub enum PatternKey<'a> {
    Position,
    Default,
    Key(&'a Expr<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SliceKind {
    Range,
    Up,
    Down,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    /// `~`
    Invert,
    /// `!`
    Not,
    All,
    Any,
    Parity,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    And,
    Or,
    Xor,
    Xnor,
    ShiftLeft,
    ShiftRight,
    /// `>>>`
    ShiftRightSigned,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    /// `==?`, and the match of a `casez` label.
    Matches,
    LogicalAnd,
    LogicalOr,
}

impl BinaryOp {
    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor | Self::Xnor)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned)
    }

    pub fn is_ordering(self) -> bool {
        matches!(self, Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual)
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Matches)
    }

    pub fn is_comparison(self) -> bool {
        self.is_ordering() || self.is_equality()
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Self::LogicalAnd | Self::LogicalOr)
    }
}
