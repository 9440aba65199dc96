//! The IEC 61131-3 project model, its ST parser, analyses and rules.

pub mod model;
pub mod st;

use cordon_findings::{Outcome, Rule, Selection, Sources};
pub use model::Project;

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub selection: Selection,
    /// Honour the suppression pragmas in the audited code.
    pub trust_tree: bool,
    /// Expressions that must never be true at the end of a scan.
    pub properties: Vec<String>,
}

/// Every rule of the sets `plc/`, `plcopen/` and `device/`.
pub fn rules() -> &'static [&'static Rule] {
    &[]
}

/// Runs the selected rules on each project.
pub fn check(_projects: &[Project], _sources: &Sources, _options: &Options) -> Outcome {
    Outcome::default()
}

/// Property tests run the same cases every time, and leave no file behind.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(61131), failure_persistence: None, ..Config::default() }
}
