//! Sequential function charts, as steps and the transitions between them.
//!
//! Branches have no node of their own. A selection is several transitions from one step, in order of priority;
//! a parallel branch is one transition to several steps, or from several; a jump is a transition to its target.
//! Code may read `Step.X` and `Step.T`, which need no declaration.

use cordon_findings::Span;

use super::{Expr, Name, Stmt};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chart {
    pub steps: Vec<Step>,
    pub transitions: Vec<Transition>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub name: Name,
    pub span: Span,
    pub initial: bool,
    /// A stop or end element, which is meant never to be left.
    pub terminal: bool,
    pub actions: Vec<Association>,
}

impl Step {
    pub fn new(name: impl Into<Name>, span: Span) -> Self {
        Self { name: name.into(), span, initial: false, terminal: false, actions: Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Transition {
    pub name: Option<Name>,
    pub span: Span,
    /// Indexes of steps.
    pub from: Vec<usize>,
    pub to: Vec<usize>,
    /// Statements that compute temporaries for the condition.
    pub setup: Vec<Stmt>,
    /// It may name a transition member of the POU, whose body assigns to its own name.
    pub condition: Expr,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Association {
    pub qualifier: Qualifier,
    /// For the timed qualifiers.
    pub duration: Option<Expr>,
    pub action: StepAction,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum StepAction {
    /// An action of the POU, or a Boolean variable that follows the action's state.
    Named(Expr),
    Inline(Vec<Stmt>),
}

/// The action qualifiers of IEC 61131-3. An entry action is `P1` and an exit action `P0`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Qualifier {
    N,
    R,
    S,
    L,
    D,
    P,
    P1,
    P0,
    SD,
    DS,
    SL,
}

impl Qualifier {
    pub fn parse(text: &str) -> Option<Self> {
        Some(match text.trim().to_ascii_uppercase().as_str() {
            "" | "N" => Self::N,
            "R" => Self::R,
            "S" => Self::S,
            "L" => Self::L,
            "D" => Self::D,
            "P" => Self::P,
            "P1" => Self::P1,
            "P0" => Self::P0,
            "SD" => Self::SD,
            "DS" => Self::DS,
            "SL" => Self::SL,
            _ => return None,
        })
    }
}
