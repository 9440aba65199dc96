//! What all vendors share in turning drawings and instruction lists into statements.
//!
//! Every language writes on a [`Flow`]. Wired drawings get there through a [`Netlist`], and ladders that are
//! stored as cells through a [`Grid`] first. Charts are gathered in a [`ChartGraph`].

mod blocks;
mod chart;
mod evaluate;
mod flow;
mod grid;
pub mod il;
mod netlist;
mod tidy;

pub use blocks::{Block, Callee, Operator, Store};
pub use chart::{ChartGraph, take_result, transition_body};
pub use cordon_plc::model::walk;
pub use flow::{Flow, Power};
pub use grid::{Grid, Point};
pub use netlist::{Input, Kind, Netlist, Port};
