//! A sealed process, ready to run audits.

use std::path::PathBuf;

use cordon_models::Progress;

use super::model;
use crate::config::Config;
use crate::error::Result;
use crate::mcp::client::Servers;
use crate::models::Models;
use crate::platform;
use crate::report::Network;

pub struct Session<'a> {
    pub config: &'a Config,
    pub(super) models: Models<'a>,
    /// Those that were needed before the seal stay as they were.
    pub options: model::Options,
    pub(super) servers: Option<Servers>,
    pub(super) network: Network,
    pub(super) confined: bool,
    /// They belong in every report of this session.
    pub(super) problems: Vec<String>,
}

impl<'a> Session<'a> {
    /// Does all that needs the network, and then seals the process for good.
    pub fn start(config: &'a Config, options: model::Options, progress: &dyn Progress) -> Result<Self> {
        let options = options.settled(config)?;
        let (mut models, mut problems) = (Models::new(config, options.device), Vec::new());
        if let Some(Err(cause)) = options.pull.as_ref().map(|name| models.pull(name, progress)) {
            problems.push(format!("the pull failed: {cause}"));
        }
        if !options.no_model {
            for choice in options.choices() {
                models.prepare(choice)?;
                choice
                    .filter(|_| problems.is_empty())
                    .map(|choice| models.check_choice(choice))
                    .transpose()?;
            }
        }
        let may_use_tools =
            options.may_use_tools() && (models.has_language_model() || options.model.is_some());
        let servers = if may_use_tools { Servers::start(config)? } else { None };
        let network = match cordon_airgap::seal() {
            Ok(()) if models.has_broker() || servers.as_ref().is_some_and(Servers::has_broker) => {
                Network::Allowlist
            }
            Ok(()) => Network::Blocked,
            Err(_) => Network::Unenforced,
        };
        Ok(Self { config, models, options, servers, network, confined: false, problems })
    }

    /// The caller started a broker of its own before the seal, which the reports must say.
    pub fn note_broker(&mut self) {
        if matches!(self.network, Network::Blocked) {
            self.network = Network::Allowlist;
        }
    }

    /// See [`confine`].
    pub fn confine(&mut self, writable: impl IntoIterator<Item = PathBuf>) {
        self.confined = confine(self.config, writable);
    }
}

/// With the stacks that the nesting limits are made for. 0 means one for each core.
pub fn start_threads(count: usize) -> Result<()> {
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(count)
        .stack_size(cordon_findings::STACK_BYTES)
        .build_global()?)
}

/// From here on the threads that do the work write only to the data folder, the temporary folder and these paths.
/// Says whether the kernel enforces that.
pub fn confine(config: &Config, writable: impl IntoIterator<Item = PathBuf>) -> bool {
    if !config.data.exists() {
        // If it cannot be made, whatever needs it will say so.
        let _ = platform::create_private_folder(&config.data);
    }
    // They hold indexes of documents and code, and the data folder may have been made open to others.
    for part in ["projects", "guidelines"] {
        let _ = platform::create_private_folder(&config.data.join(part));
    }
    // A site may have linked a part of it, such as `models`, to a larger disk.
    let linked = config
        .data
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|part| part.is_symlink());
    let writable =
        Vec::from_iter(writable.into_iter().chain(linked).chain([config.data.clone(), std::env::temp_dir()]));
    rayon::broadcast(|_| cordon_airgap::confine_thread(&writable).is_ok())
        .into_iter()
        .all(|confined| confined)
}
