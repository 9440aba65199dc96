//! The IEC 61131-3 project model, its ST parser, analyses and rules.
//!
//! Readers build a [`model`]. [`ir`] resolves it, `analysis` works out shared facts from that, and [`check`] runs
//! the rules on those.

pub mod advisory;
mod analysis;
pub mod diff;
mod exec;
pub mod ir;
pub mod model;
pub mod print;
pub mod prove;
mod rules;
pub mod st;
#[cfg(test)]
mod testing;

use cordon_findings::Selection;
pub use exec::{Interpreter, InterpreterError};
pub use model::Project;
pub use rules::{check, rules};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub selection: Selection,
    /// Expressions that must never be true at the end of a scan.
    pub properties: Vec<String>,
    /// Firmware is matched against these.
    pub advisories: Vec<advisory::Advisory>,
}

/// Property tests run the same cases every time, and leave no file behind.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(61131), failure_persistence: None, ..Config::default() }
}
