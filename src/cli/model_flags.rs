//! The flags about models that `audit` and `review` share.

use cordon_models::DeviceChoice;
use cordon_reviewer::{Depth, Job};

use crate::audit::model::Options;
use crate::config::parse_word;

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelFlags {
    /// Install this preset first, if it is missing: starter, workstation, gpu or embedder
    #[arg(long, value_name = "PRESET")]
    pull: Option<String>,
    /// An installed model, a GGUF file, `endpoint` or `endpoint:NAME` [default: the largest installed]
    #[arg(long, env = "CORDON_MODEL", value_name = "NAME|FILE")]
    model: Option<String>,
    /// Use the rules and keyword citations alone
    #[arg(long)]
    no_model: bool,
    /// Where the model runs: auto, cpu, cuda or metal [default: auto]
    #[arg(long, env = "CORDON_DEVICE", value_parser = parse_word::<DeviceChoice>)]
    device: Option<DeviceChoice>,
    /// Do only these of patch, explain, triage and find [default: each that the model has passed the test for]
    #[arg(long, env = "CORDON_JOBS", value_name = "JOB", value_delimiter = ',', value_parser = parse_word::<Job>)]
    jobs: Vec<Job>,
    /// Let the model do jobs that it has not passed the test for. Its work is then labelled as unqualified
    #[arg(long, env = "CORDON_TRUST_MODEL")]
    trust_model: bool,
    /// How many findings, worst first, the model tries to patch [default: 5]
    #[arg(long, env = "CORDON_PATCHES", value_name = "N")]
    patches: Option<usize>,
    /// How many findings, worst first, the model explains and triages [default: 5]
    #[arg(long, env = "CORDON_OPINIONS", value_name = "N")]
    opinions: Option<usize>,
    /// What a model's own review sees: diff, context (whole functions) or agent (tools too) [default: agent]
    #[arg(long, env = "CORDON_DEPTH", value_parser = parse_word::<Depth>)]
    depth: Option<Depth>,
    /// Review as these personas; `cordon personas list` shows them [default: general]
    #[arg(long = "persona", env = "CORDON_PERSONAS", value_name = "NAME|FILE.md", value_delimiter = ',')]
    personas: Vec<String>,
    /// Have each of these models review, and merge their findings
    #[arg(long, env = "CORDON_PANEL", value_name = "NAME|FILE", value_delimiter = ',')]
    panel: Vec<String>,
    /// Have this model weigh the other models' findings, and drop the false alarms
    #[arg(long, env = "CORDON_JUDGE", value_name = "NAME|FILE")]
    judge: Option<String>,
    /// Have the model write in this language, such as German, and translate the rules' findings
    #[arg(long, env = "CORDON_LANGUAGE")]
    language: Option<String>,
    /// The most calls of each model [default: 300]
    #[arg(long, env = "CORDON_MAX_CALLS", value_name = "N")]
    max_calls: Option<usize>,
    /// Begin no call of a model that has worked this long
    #[arg(long, env = "CORDON_MAX_SECONDS", value_name = "N")]
    max_seconds: Option<u64>,
    /// Let a model's own findings count for `--fail-on`
    #[arg(long, env = "CORDON_FAIL_ON_MODEL")]
    fail_on_model: bool,
    /// Neither use nor keep a model's earlier replies
    #[arg(long)]
    no_cache: bool,
}

impl From<ModelFlags> for Options {
    fn from(flags: ModelFlags) -> Self {
        Self {
            pull: flags.pull,
            model: flags.model,
            no_model: flags.no_model,
            device: flags.device,
            jobs: flags.jobs,
            patches: flags.patches,
            patched: Vec::new(),
            opinions: flags.opinions,
            depth: flags.depth,
            personas: flags.personas,
            panel: flags.panel,
            judge: flags.judge,
            language: flags.language,
            max_calls: flags.max_calls,
            max_seconds: flags.max_seconds,
            trust_model: flags.trust_model,
            fail_on_model: flags.fail_on_model,
            no_cache: flags.no_cache,
        }
    }
}
