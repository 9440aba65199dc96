//! Evidence that is best drawn. The analyses describe it, and a report lays it out.

use serde::{Deserialize, Serialize};

use crate::Table;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    /// A ladder rung, from the left rail to the right.
    Rung(Circuit),
    States(StateGraph),
    /// Such as a counterexample, with one row for each scan.
    Table(Table),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Circuit {
    /// With no parts, a plain wire.
    Series(Vec<Circuit>),
    Parallel(Vec<Circuit>),
    Instruction(Instruction),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    pub shape: Shape,
    /// What stands inside the symbol: `/`, `P`, `S`, `R`, nothing, or a block's name.
    pub name: String,
    /// A contact's or coil's tag, or a block's operands, one to a line.
    pub operands: Vec<String>,
    /// The finding is about this instruction.
    pub marked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Contact,
    Coil,
    Block,
}

/// States are named by their place in `states`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateGraph {
    pub states: Vec<String>,
    pub initial: Option<usize>,
    /// Each from a state, to a state.
    pub transitions: Vec<(usize, usize)>,
    /// The states that the finding is about.
    pub marked: Vec<usize>,
}
