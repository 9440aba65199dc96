//! The flags about models that `audit` and `review` share.

use cordon_models::DeviceChoice;

use crate::audit::model::Options;
use crate::config::parse_word;

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelFlags {
    /// Install this preset first, if it is missing: starter, workstation, gpu or embedder
    #[arg(long, value_name = "PRESET")]
    pull: Option<String>,
    /// An installed model, a GGUF file or `endpoint` [default: the largest installed]
    #[arg(long, env = "CORDON_MODEL", value_name = "NAME|FILE")]
    model: Option<String>,
    /// Use the rules and keyword citations alone
    #[arg(long)]
    no_model: bool,
    /// Where the model runs: auto, cpu, cuda or metal [default: auto]
    #[arg(long, env = "CORDON_DEVICE", value_parser = parse_word::<DeviceChoice>)]
    device: Option<DeviceChoice>,
    /// How many findings, worst first, the model tries to patch [default: 5]
    #[arg(long, env = "CORDON_PATCHES", value_name = "N")]
    patches: Option<usize>,
}

impl From<ModelFlags> for Options {
    fn from(flags: ModelFlags) -> Self {
        let ModelFlags { pull, model, no_model, device, patches } = flags;
        Self { pull, model, no_model, device, patches }
    }
}
