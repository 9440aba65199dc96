//! The one project model that every reader produces and every analysis reads.
//!
//! The model is syntax: names are spelled, not resolved, and every span points into the file as the user has
//! it. A fact that an export leaves out is `None`, which means unknown and never off. The [`code`] module says
//! how graphical languages are written as statements.

mod address;
mod chart;
pub mod code;
mod declaration;
mod device;
mod name;
mod project;
pub mod walk;

pub use address::{Address, Area};
pub use chart::{Association, Chart, Qualifier, Step, StepAction, Transition};
pub use code::{
    Argument, AssignKind, BinaryOp, Body, BodyState, Branch, Call, CaseArm, CaseLabel, Direction, Edge, Edit,
    Expr, ExprKind, ForLoop, Language, Literal, Pragma, Rung, RungKind, Scope, Stmt, StmtKind, UnaryOp,
};
pub use declaration::{Access, Dimension, EnumValue, Force, Section, Type, TypeDecl, Variable};
pub use device::{Controller, Device, IoRange, NetworkAddress, Service, Setting};
pub use name::Name;
pub use project::{
    Dialect, Extent, Member, MemberKind, Origin, Pou, PouKind, Project, Role, Task, TaskCall, TaskKind, Unit,
};
