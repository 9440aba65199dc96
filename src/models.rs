//! Chooses and opens the models that a command uses.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use cordon_airgap::{Broker, Policy};
use cordon_models::{
    Backend, DEFAULT_HUB, DeviceChoice, Embedder, Endpoint, Installed, Kind, LanguageModel, LocalModel,
    Progress, Store,
};

use crate::config::Config;
use crate::error::{At, Error, Result};

/// As a model's name, this means the endpoint of the user's settings.
pub const ENDPOINT: &str = "endpoint";

/// The hidden subcommand that runs the broker.
pub const BROKER_COMMAND: &str = "broker";

const ENDPOINT_TIMEOUT_SECONDS: u64 = 120;

pub struct Models<'a> {
    pub config: &'a Config,
    pub store: Store,
    device: DeviceChoice,
    broker: Option<Arc<Broker>>,
}

impl<'a> Models<'a> {
    pub fn new(config: &'a Config, device: Option<DeviceChoice>) -> Self {
        let device = device.unwrap_or(config.settings.device);
        Self { config, store: Store::new(config.data.join("models")), device, broker: None }
    }

    /// Needs the network, so it comes before the seal.
    pub fn pull(&self, name: &str, progress: &dyn Progress) -> Result<Vec<Installed>> {
        let hub = self.config.settings.hub.as_deref().unwrap_or(DEFAULT_HUB);
        Ok(cordon_models::pull(&self.store, hub, name, progress)?)
    }

    /// Starts the broker if the user's settings name an endpoint that `choice` may come to. It comes before the seal.
    pub fn start_broker(&mut self, choice: Option<&str>) -> Result<()> {
        let endpoint = &self.config.settings.endpoint;
        if endpoint.urls.is_empty() || choice.is_some_and(|name| name != ENDPOINT) {
            return Ok(());
        }
        let policy = Policy {
            urls: endpoint.urls.clone(),
            key: endpoint.key.clone(),
            ca_file: endpoint.ca_file.clone(),
            allow_public: endpoint.allow_public,
            timeout: Duration::from_secs(endpoint.timeout_seconds.unwrap_or(ENDPOINT_TIMEOUT_SECONDS)),
        };
        let mut program = Command::new(std::env::current_exe().at("this program")?);
        program.arg(BROKER_COMMAND);
        self.broker = Some(Arc::new(Broker::start(program, policy)?));
        Ok(())
    }

    /// Tries the connection, and returns the names of the models there.
    pub fn reach_endpoint(&mut self) -> Result<Vec<String>> {
        self.start_broker(None)?;
        Ok(Endpoint::connect(self.broker()?, self.config.settings.endpoint.model.clone())?.models()?)
    }

    pub fn has_broker(&self) -> bool {
        self.broker.is_some()
    }

    /// Fails at once for a name that [`Models::language_model`] could not find.
    pub fn check_choice(&self, choice: &str) -> Result<()> {
        match choice {
            ENDPOINT => self.broker().map(drop),
            file if Path::new(file).is_file() => Ok(()),
            name => Ok(self.store.get(name).map(drop)?),
        }
    }

    pub fn has_language_model(&self) -> bool {
        self.has_broker() || self.store.largest(Kind::Language).is_some()
    }

    /// With no choice: the largest installed model, or the endpoint if there is none or it does not fit in memory.
    pub fn language_model(&self, choice: Option<&str>) -> Result<Box<dyn LanguageModel>> {
        let largest = self.store.largest(Kind::Language);
        let name = choice.or(largest.as_ref().map(|model| model.name.as_str())).unwrap_or(ENDPOINT);
        if name != ENDPOINT {
            match self.local(name, choice.is_some()) {
                Err(Error::Model(cordon_models::Error::OutOfMemory { .. })) if self.has_broker() => {}
                loaded => return Ok(Box::new(loaded?)),
            }
        }
        Ok(Box::new(Endpoint::connect(self.broker()?, self.config.settings.endpoint.model.clone())?))
    }

    /// An installed model, or with `or_file`, a GGUF file if none has that name.
    pub fn local(&self, name: &str, or_file: bool) -> Result<LocalModel> {
        let (backend, path) = (Backend::open(self.device)?, Path::new(name));
        match self.store.get(name) {
            Err(cordon_models::Error::NotInstalled(_)) if or_file && path.is_file() => {
                let shown = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                Ok(LocalModel::load(path, shown, None, backend)?)
            }
            installed => Ok(installed?.language_model(backend)?),
        }
    }

    /// Always on the CPU, where it is quick to load and gives the same vectors on every run.
    pub fn embedder(&self) -> Result<Option<Embedder>> {
        Ok(self.store.largest(Kind::Embedder).map(|model| model.embedder(Backend::cpu())).transpose()?)
    }

    fn broker(&self) -> Result<Arc<Broker>> {
        let unset =
            || Error::Usage("no endpoint is set: add `urls` under `[endpoint]` in config.toml".to_owned());
        self.broker.clone().ok_or_else(unset)
    }
}
