//! The crate's one test binary.

mod cases;
mod examples;
mod limits;
mod sides;
mod trees;

use cordon_findings::{Outcome, STACK_BYTES, Sources};
use cordon_hardware::Options;

/// Audits on a pool like the pipeline's.
fn audit_with(sources: &Sources, options: &Options) -> Outcome {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(STACK_BYTES).build().unwrap();
    pool.install(|| cordon_hardware::audit(sources, options))
}

fn gaps(outcome: &Outcome) -> Vec<&str> {
    outcome.coverage.values().flat_map(|coverage| &coverage.gaps).map(|gap| gap.message.as_str()).collect()
}
