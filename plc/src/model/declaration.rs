//! Variables and types.

use cordon_findings::Span;

use super::{Address, Area, Expr, Name, Pragma};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Section {
    /// `VAR`, a Siemens static, a Logix program or local tag, a structure's field.
    Local,
    Input,
    Output,
    InOut,
    Temp,
    /// `VAR_STAT`: one copy for all instances.
    Static,
    /// `VAR_INST`: a method's variable that is kept in the instance.
    Instance,
    Global,
    /// `VAR_EXTERNAL`: stands for the global of the same name.
    External,
    /// `VAR_GENERIC`: a constant that each instance sets.
    Generic,
}

/// What an HMI or another controller may do to a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    None,
    ReadOnly,
    ReadWrite,
}

/// A force that really forces something. A mask of zeros is none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Force {
    pub span: Span,
    /// Such as `bit 3 forced on`.
    pub description: String,
}

/// A variable, tag, parameter or field. A Siemens data block is a global of a structure or block type.
#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    pub name: Name,
    /// Of the name.
    pub span: Span,
    pub section: Section,
    pub ty: Type,
    /// The initial or last saved value.
    pub initial: Option<Expr>,
    pub address: Option<Address>,
    /// The variable is another name for this one: a Logix alias, a Siemens `AT` overlay.
    pub alias: Option<Expr>,
    /// The I/O map ties it to a channel, or it is a consumed (input) or produced (memory) tag.
    pub mapped: Option<Area>,
    /// The global list or tag table that holds it. Code may write `List.name`.
    pub list: Option<Name>,
    pub constant: bool,
    pub retain: bool,
    /// A parameter that a Logix call passes by position.
    pub required: bool,
    /// Made by a reader. Rules say nothing of it.
    pub generated: bool,
    pub access: Option<Access>,
    /// Safety data.
    pub safety: bool,
    /// The standard tag that is copied into this safety tag.
    pub standard_source: Option<Name>,
    pub forces: Vec<Force>,
    pub comment: Option<String>,
    pub pragmas: Vec<Pragma>,
}

impl Variable {
    pub fn new(name: impl Into<Name>, span: Span, section: Section, ty: Type) -> Self {
        Self {
            name: name.into(),
            span,
            section,
            ty,
            initial: None,
            address: None,
            alias: None,
            mapped: None,
            list: None,
            constant: false,
            retain: false,
            required: false,
            generated: false,
            access: None,
            safety: false,
            standard_source: None,
            forces: Vec::new(),
            comment: None,
            pragmas: Vec::new(),
        }
    }
}

/// A type as it is written.
#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// An elementary, user or library type. A namespace stays in the name: `Tc2_Standard.TON`.
    Named(Name),
    String {
        wide: bool,
        length: Option<Box<Expr>>,
    },
    Array {
        dimensions: Vec<Dimension>,
        element: Box<Type>,
    },
    /// `POINTER TO` and `REF_TO`, which code dereferences with `^`.
    Pointer(Box<Type>),
    /// `REFERENCE TO`, which code uses like the value itself.
    Reference(Box<Type>),
    Subrange {
        base: Name,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    Enum {
        base: Option<Name>,
        values: Vec<EnumValue>,
    },
    Struct {
        extends: Option<Name>,
        fields: Vec<Variable>,
    },
    Union(Vec<Variable>),
    /// Not stated, as for an alias.
    Unknown,
}

impl Type {
    pub fn named(name: impl Into<Name>) -> Self {
        Self::Named(name.into())
    }
}

/// The bounds of an array, both included; `None` for `*`.
#[derive(Debug, Clone, PartialEq)]
pub struct Dimension(pub Option<(Expr, Expr)>);

impl Dimension {
    pub fn fixed(low: i128, high: i128, span: Span) -> Self {
        Self(Some((Expr::int(low, span), Expr::int(high, span))))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct EnumValue {
    pub name: Name,
    pub span: Span,
    pub value: Option<Expr>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TypeDecl {
    pub name: Name,
    /// Of the name.
    pub span: Span,
    pub ty: Type,
    pub initial: Option<Expr>,
}
