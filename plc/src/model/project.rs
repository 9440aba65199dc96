//! Projects, program organisation units and tasks.

use std::time::Duration;

use cordon_findings::Span;

use super::{Body, Device, Expr, Name, Pragma, Type, TypeDecl, Variable};

/// Whose rules of syntax and execution apply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Plain ST or PLCopen XML of no known vendor.
    #[default]
    Iec,
    Codesys2,
    Codesys3,
    TwinCat,
    Siemens,
    Rockwell,
    BAndR,
    Schneider,
    Omron,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    /// Other code may call, read and write what is here: a partial export, a library, loose files.
    #[default]
    Fragment,
    /// All of a controller's code and tasks.
    Whole,
}

/// One scope of names: a controller, or a fragment of one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Project {
    pub name: String,
    pub dialect: Dialect,
    pub extent: Extent,
    pub pous: Vec<Pou>,
    pub types: Vec<TypeDecl>,
    pub globals: Vec<Variable>,
    pub tasks: Vec<Task>,
    pub devices: Vec<Device>,
    /// The libraries that it refers to.
    pub libraries: Vec<String>,
    /// Each `NAMESPACE` line. Names are resolved without them.
    pub namespaces: Vec<(Name, Span)>,
}

impl Project {
    pub fn new(name: impl Into<String>, dialect: Dialect) -> Self {
        Self { name: name.into(), dialect, ..Self::default() }
    }

    /// Adds what a text declares, but for its loose members, which the caller must place first.
    pub fn add(&mut self, unit: Unit) {
        self.pous.extend(unit.pous);
        self.types.extend(unit.types);
        self.globals.extend(unit.globals);
        self.tasks.extend(unit.tasks);
        self.namespaces.extend(unit.namespaces);
    }
}

/// What one text declares.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Unit {
    pub pous: Vec<Pou>,
    /// Methods, properties and actions that follow no POU in this text.
    pub members: Vec<Member>,
    pub types: Vec<TypeDecl>,
    /// `VAR_GLOBAL`, data blocks, and a `VAR` section that stands outside any POU.
    pub globals: Vec<Variable>,
    pub tasks: Vec<Task>,
    pub namespaces: Vec<(Name, Span)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PouKind {
    /// A Siemens organisation block too.
    Program,
    /// A class or Add-On Instruction too.
    FunctionBlock,
    Function,
    Interface,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// The project's own code, or a definition carried along in full.
    #[default]
    Source,
    /// A signature or a context stub, whose code is elsewhere.
    Library,
    /// Encrypted or know-how protected.
    Protected,
}

/// When the controller runs a POU or routine without a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    None,
    /// The routine that is its POU's body: a program's main routine, an Add-On Instruction's `Logic`, a B&R
    /// `_CYCLIC`. Several run in order, as sections do.
    Main,
    /// Once, before the first scan: prescan, `_INIT`, a start-up OB.
    Startup,
    /// On a fault or at shutdown.
    Fault,
    /// In place of the main routine when `EnableIn` is false.
    Disabled,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pou {
    pub name: Name,
    /// Of the name.
    pub span: Span,
    pub kind: PouKind,
    pub origin: Origin,
    pub role: Role,
    pub extends: Option<Name>,
    pub implements: Vec<Name>,
    pub result: Option<Type>,
    /// In the order of declaration.
    pub variables: Vec<Variable>,
    pub body: Option<Body>,
    pub members: Vec<Member>,
    pub safety: bool,
    /// Switched off in the controller, though scheduled.
    pub disabled: bool,
    pub comment: Option<String>,
    pub pragmas: Vec<Pragma>,
}

impl Pou {
    pub fn new(name: impl Into<Name>, span: Span, kind: PouKind) -> Self {
        Self {
            name: name.into(),
            span,
            kind,
            origin: Origin::Source,
            role: Role::None,
            extends: None,
            implements: Vec::new(),
            result: None,
            variables: Vec::new(),
            body: None,
            members: Vec::new(),
            safety: false,
            disabled: false,
            comment: None,
            pragmas: Vec::new(),
        }
    }

    /// Its own body and those of its members.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.body.iter().chain(self.members.iter().filter_map(|member| member.body.as_ref()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum MemberKind {
    Method,
    /// A property is one member for each accessor, both with the property's name and type. A bare `PROPERTY`
    /// declaration parses as a `Getter` with no body.
    Getter,
    Setter,
    Action,
    /// Its body assigns the condition to the transition's name.
    Transition,
    /// A Logix routine or a section; its place is shown as `Program/Routine/rung 4`.
    Routine,
}

/// Code that shares the variables of a POU.
#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub name: Name,
    /// Of the name.
    pub span: Span,
    pub kind: MemberKind,
    pub role: Role,
    pub result: Option<Type>,
    pub variables: Vec<Variable>,
    /// `None` when abstract or declared only.
    pub body: Option<Body>,
    /// `PRIVATE`: only its own POU can call it.
    pub private: bool,
    /// Only the code of its own library may call it.
    pub internal: bool,
    pub pragmas: Vec<Pragma>,
}

impl Member {
    pub fn new(name: impl Into<Name>, span: Span, kind: MemberKind, body: Option<Body>) -> Self {
        let (variables, pragmas) = (Vec::new(), Vec::new());
        let (name, role) = (name.into(), Role::None);
        Self {
            name,
            span,
            kind,
            role,
            result: None,
            variables,
            body,
            private: false,
            internal: false,
            pragmas,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskKind {
    Continuous,
    Periodic,
    Event,
    /// Runs once, before the others.
    Startup,
    Fault,
}

/// A task. Give each Siemens organisation block one.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub name: Name,
    pub span: Span,
    pub kind: TaskKind,
    pub interval: Option<Duration>,
    pub priority: Option<u32>,
    /// Zero when the watchdog is off.
    pub watchdog: Option<Duration>,
    pub inhibited: bool,
    /// The controller does not send the outputs when the task ends.
    pub holds_outputs: bool,
    /// What starts an event task, as the export states it.
    pub trigger: Option<String>,
    pub safety: bool,
    /// In the order of execution.
    pub calls: Vec<TaskCall>,
}

impl Task {
    pub fn new(name: impl Into<Name>, span: Span, kind: TaskKind) -> Self {
        let (name, calls) = (name.into(), Vec::new());
        let (interval, priority, watchdog) = (None, None, None);
        Self {
            name,
            span,
            kind,
            interval,
            priority,
            watchdog,
            inhibited: false,
            holds_outputs: false,
            trigger: None,
            safety: false,
            calls,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct TaskCall {
    pub pou: Name,
    pub span: Span,
    /// The `Line1` of `PROGRAM Line1 WITH Fast : Line`.
    pub instance: Option<Name>,
    /// The variables that the configuration connects to the program's parameters.
    pub connections: Vec<(Name, Expr)>,
}

impl TaskCall {
    pub fn new(pou: impl Into<Name>, span: Span) -> Self {
        Self { pou: pou.into(), span, instance: None, connections: Vec::new() }
    }
}
