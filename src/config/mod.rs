//! The user's own settings, and where Cordon keeps its data.

mod project;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fs, io};

use cordon_findings::Severity;
use cordon_models::DeviceChoice;
pub use project::{PROJECT_FILE, Preferences, ProjectRequest};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};

pub struct Config {
    /// Holds models and guideline indexes.
    pub data: PathBuf,
    pub settings: Settings,
}

/// `config.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub fail_on: FailOn,
    pub select: Vec<String>,
    pub ignore: Vec<String>,
    pub threads: Option<usize>,
    pub model: Option<String>,
    pub device: DeviceChoice,
    pub patches: Option<usize>,
    pub hub: Option<String>,
    /// Trees in these folders are audited as with `--trust-tree`.
    pub trusted: Vec<PathBuf>,
    pub endpoint: EndpointSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EndpointSettings {
    pub urls: Vec<String>,
    pub model: Option<String>,
    pub key: String,
    pub ca_file: Option<PathBuf>,
    pub allow_public: bool,
    pub timeout_seconds: Option<u64>,
}

impl Config {
    /// The user's file, and over it the variables that have no flag.
    pub fn load() -> Result<Self> {
        let (data, file) = match env::var_os("CORDON_HOME").filter(|home| !home.is_empty()) {
            Some(home) => (PathBuf::from(&home), Path::new(&home).join("config.toml")),
            None => {
                let usual = directories::ProjectDirs::from("", "", "cordon").ok_or(Error::NoHome)?;
                (usual.data_local_dir().to_owned(), usual.config_dir().join("config.toml"))
            }
        };
        let mut settings: Settings = match fs::read(&file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Settings::default(),
            read => parse_toml(&cordon_findings::decode(&read.at(&file)?))
                .map_err(|cause| Error::Settings { path: file, cause })?,
        };
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let endpoint = &mut settings.endpoint;
        if let Some(urls) = variable("CORDON_ENDPOINT_URLS") {
            endpoint.urls = urls.split(',').map(|url| url.trim().to_owned()).collect();
        }
        if let Some(key) = variable("CORDON_ENDPOINT_KEY") {
            endpoint.key = key;
        }
        endpoint.model = variable("CORDON_ENDPOINT_MODEL").or(endpoint.model.take());
        settings.hub = variable("CORDON_HUB").or(settings.hub);
        Ok(Self { data, settings })
    }

    /// `root` is canonical. A relative entry would mean another folder wherever the user stood, so it trusts nothing.
    pub fn trusts(&self, root: &Path) -> bool {
        let folders = self.settings.trusted.iter().filter(|folder| folder.is_absolute());
        folders.filter_map(|folder| folder.canonicalize().ok()).any(|folder| root.starts_with(folder))
    }
}

/// The error names the line and does not quote it, since it may hold a key.
fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        format!("line {}: {}", before.split(|&byte| byte == b'\n').count(), error.message())
    })
}

/// Reads a flag's value as a settings file would.
pub fn parse_word<T: DeserializeOwned>(word: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(word.to_lowercase().into_deserializer())
}

/// The lowest severity that fails an audit. Ordered from strict to lax.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    Low,
    Medium,
    #[default]
    High,
    Critical,
    None,
}

impl FailOn {
    pub fn fails(self, severity: Severity) -> bool {
        self <= match severity {
            Severity::Low => Self::Low,
            Severity::Medium => Self::Medium,
            Severity::High => Self::High,
            Severity::Critical => Self::Critical,
        }
    }
}

impl FromStr for FailOn {
    type Err = serde::de::value::Error;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        parse_word(word)
    }
}
