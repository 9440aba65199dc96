//! Chooses and opens the models that a command uses.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cordon_airgap::{Broker, Policy};
use cordon_models::{
    Backend, DEFAULT_HUB, DeviceChoice, Embedder, Endpoint, Identity, Installed, Kind, LanguageModel,
    LocalModel, Progress, Store,
};
use cordon_reviewer::{Loaded, Session};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::platform;

/// As a model's name, this means the endpoint of the user's settings.
pub const ENDPOINT: &str = "endpoint";

const ENDPOINT_TIMEOUT_SECONDS: u64 = 120;

const CUDA_CACHE: &str = "CUDA_CACHE_PATH";

pub struct Models<'a> {
    pub config: &'a Config,
    pub store: Store,
    device: DeviceChoice,
    broker: Option<Arc<Broker>>,
    loaded: Loaded,
}

impl<'a> Models<'a> {
    pub fn new(config: &'a Config, device: Option<DeviceChoice>) -> Self {
        let device = device.unwrap_or(config.settings.device);
        Self {
            config,
            store: Store::new(config.data.join("models")),
            device,
            broker: None,
            loaded: Loaded::default(),
        }
    }

    /// Needs the network, so it comes before the seal.
    pub fn pull(&self, name: &str, progress: &dyn Progress) -> Result<Vec<Installed>> {
        let hub = self.config.settings.hub.as_deref().unwrap_or(DEFAULT_HUB);
        Ok(cordon_models::pull(&self.store, hub, name, progress)?)
    }

    /// Starts whatever `choice` may come to need, and a sealed process could not: a broker, or a GPU's driver.
    pub fn prepare(&mut self, choice: Option<&str>) -> Result<()> {
        self.start_broker(choice)?;
        let is_local =
            || choice.map_or_else(|| self.store.largest(Kind::Language).is_some(), |name| !is_endpoint(name));
        if !DeviceChoice::GPUS.is_empty() && is_local() {
            // A failure is told when the model is opened.
            let _ = self.start_backend();
        }
        Ok(())
    }

    /// Comes before the seal. [`Backend::open`] then gives the same device.
    #[allow(unsafe_code)]
    pub fn start_backend(&self) -> Result<Backend> {
        // The driver compiles kernels as they are first used, when its own cache folder can no longer be written.
        if cfg!(feature = "cuda") && std::env::var_os(CUDA_CACHE).is_none() {
            let cache = self.config.data.join("cache").join("cuda");
            let _ = platform::create_private_folder(&cache);
            // SAFETY: before the seal the other threads only wait for work, and do not read the environment.
            unsafe { std::env::set_var(CUDA_CACHE, cache) };
        }
        Ok(Backend::open(self.device)?)
    }

    /// Starts the broker if the user's settings name an endpoint that `choice` may come to.
    fn start_broker(&mut self, choice: Option<&str>) -> Result<()> {
        let endpoint = &self.config.settings.endpoint;
        if self.has_broker() || endpoint.urls.is_empty() || choice.is_some_and(|name| !is_endpoint(name)) {
            return Ok(());
        }
        let policy = Policy {
            urls: endpoint.urls.clone(),
            key: endpoint.key.clone(),
            ca_file: endpoint.ca_file.clone(),
            allow_public: endpoint.allow_public,
            section: "endpoint".to_owned(),
            headers: Vec::new(),
            timeout: Duration::from_secs(endpoint.timeout_seconds.unwrap_or(ENDPOINT_TIMEOUT_SECONDS)),
        };
        self.broker = Some(Arc::new(crate::broker::start(policy)?));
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
            name if is_endpoint(name) => self.broker().map(drop),
            file if Path::new(file).is_file() => Ok(()),
            name => self.installed(name).map(drop),
        }
    }

    pub fn has_language_model(&self) -> bool {
        self.has_broker() || self.store.largest(Kind::Language).is_some()
    }

    pub fn language_model(&self, choice: Option<&str>) -> Result<Box<dyn LanguageModel>> {
        Ok(self.locate(choice)?.open()?)
    }

    /// Knows which model it is, and loads it only once the cache has no answer.
    pub fn session(&self, choice: Option<&str>) -> Result<Session<'static>> {
        let mut place = self.locate(choice)?;
        let identity = match &mut place {
            Place::File(Weights { path, name, sha256, backend }) => {
                if sha256.is_none() {
                    LocalModel::check(path, backend)?;
                    *sha256 = Some(cordon_models::sha256(path)?);
                }
                Identity { name: name.clone(), sha256: sha256.clone(), ran_on: backend.name() }
            }
            Place::Endpoint(broker, name) => {
                let identity = Endpoint::connect(broker.clone(), name.clone())?.identity().clone();
                *name = Some(identity.name.clone());
                identity
            }
        };
        Ok(Session::new(identity, Box::new(move || place.open()), self.loaded.clone()))
    }

    /// An installed model, or a GGUF file if none has that name.
    pub fn local(&self, name: &str) -> Result<LocalModel> {
        Ok(self.weights(name)?.load()?)
    }

    /// With no choice: the largest installed model, or the endpoint if there is none or it does not fit in memory.
    fn locate(&self, choice: Option<&str>) -> Result<Place> {
        let largest = self.store.largest(Kind::Language);
        let name = choice.or(largest.as_ref().map(|model| model.name.as_str())).unwrap_or(ENDPOINT);
        if !is_endpoint(name) {
            let weights = self.weights(name)?;
            let is_too_large = || {
                matches!(
                    LocalModel::check(&weights.path, &weights.backend),
                    Err(cordon_models::Error::OutOfMemory { .. })
                )
            };
            if !(choice.is_none() && self.has_broker() && is_too_large()) {
                return Ok(Place::File(weights));
            }
        }
        let named = name.split_once(':').map(|(_, model)| model.to_owned());
        Ok(Place::Endpoint(self.broker()?, named.or(self.config.settings.endpoint.model.clone())))
    }

    fn installed(&self, name: &str) -> Result<Installed> {
        self.store.get(name).map_err(|cause| match cause {
            cordon_models::Error::NotInstalled(_) if !self.config.settings.endpoint.urls.is_empty() => {
                Error::Usage(format!("{cause}. A model at the endpoint is named `{ENDPOINT}:{name}`"))
            }
            _ => cause.into(),
        })
    }

    fn weights(&self, name: &str) -> Result<Weights> {
        let (backend, path) = (Backend::open(self.device)?, Path::new(name));
        match self.store.get(name) {
            Err(cordon_models::Error::NotInstalled(_)) if path.is_file() => {
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                Ok(Weights { path: path.to_owned(), name, sha256: None, backend })
            }
            _ => {
                let installed = self.installed(name)?;
                let sha256 = installed.sha256().map(str::to_owned);
                Ok(Weights { path: installed.gguf()?, name: installed.name, sha256, backend })
            }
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

/// `endpoint`, or `endpoint:NAME` for one of the models there.
pub fn is_endpoint(choice: &str) -> bool {
    choice.split(':').next() == Some(ENDPOINT)
}

/// Where a language model is.
enum Place {
    File(Weights),
    /// With no name, the first model that it lists.
    Endpoint(Arc<Broker>, Option<String>),
}

struct Weights {
    path: PathBuf,
    name: String,
    sha256: Option<String>,
    backend: Backend,
}

impl Place {
    fn open(&self) -> cordon_models::Result<Box<dyn LanguageModel>> {
        Ok(match self {
            Self::File(weights) => Box::new(weights.load()?),
            Self::Endpoint(broker, name) => Box::new(Endpoint::connect(broker.clone(), name.clone())?),
        })
    }
}

impl Weights {
    fn load(&self) -> cordon_models::Result<LocalModel> {
        LocalModel::load(&self.path, self.name.clone(), self.sha256.clone(), self.backend.clone())
    }
}
