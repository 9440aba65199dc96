//! What the user asked of models.

use std::time::Duration;

use cordon_models::DeviceChoice;
use cordon_reviewer::{Budget, Depth, GENERAL, Job, Persona};

use crate::config::Config;
use crate::error::{Error, Result};

const DEFAULT_PATCHES: usize = 5;
const DEFAULT_OPINIONS: usize = 5;
const DEFAULT_CALLS: usize = 300;

/// What is left unset comes from the settings.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Options {
    pub pull: Option<String>,
    pub model: Option<String>,
    pub no_model: bool,
    pub device: Option<DeviceChoice>,
    pub jobs: Vec<Job>,
    pub patches: Option<usize>,
    /// The ids of the only findings to patch; with none, the worst.
    pub patched: Vec<String>,
    pub opinions: Option<usize>,
    pub depth: Option<Depth>,
    pub personas: Vec<String>,
    pub panel: Vec<String>,
    pub judge: Option<String>,
    pub language: Option<String>,
    pub max_calls: Option<usize>,
    pub max_seconds: Option<u64>,
    pub trust_model: bool,
    pub fail_on_model: bool,
    pub no_cache: bool,
}

impl Options {
    /// With the settings in place of what is unset. A mistake in either is found here, before any input is read.
    pub fn settled(self, config: &Config) -> Result<Self> {
        fn or<T: Clone>(given: Vec<T>, set: &[T]) -> Vec<T> {
            if given.is_empty() { set.to_vec() } else { given }
        }
        let own = &config.settings;
        let settled = Self {
            model: self.model.or(own.model.clone()),
            jobs: or(self.jobs, &own.jobs),
            patches: self.patches.or(own.patches),
            opinions: self.opinions.or(own.opinions),
            depth: self.depth.or(own.depth),
            personas: or(self.personas, &own.personas),
            panel: or(self.panel, &own.panel),
            judge: self.judge.or(own.judge.clone()),
            language: self.language.or(own.language.clone()).filter(|language| !language.trim().is_empty()),
            max_calls: self.max_calls.or(own.max_calls),
            max_seconds: self.max_seconds.or(own.max_seconds),
            trust_model: self.trust_model || own.trust_model,
            fail_on_model: self.fail_on_model || own.fail_on_model,
            ..self
        };
        if !settled.no_model {
            settled.personas(config)?;
        }
        Ok(settled)
    }

    /// Every model that is named. `None` stands for the default one.
    pub fn choices(&self) -> Vec<Option<&str>> {
        let others = self.panel.iter().chain(&self.judge).map(|name| Some(name.as_str()));
        std::iter::once(self.main_choice()).chain(others).collect()
    }

    /// The model that patches and gives opinions.
    pub(super) fn main_choice(&self) -> Option<&str> {
        self.model.as_deref().or(self.panel.first().map(String::as_str))
    }

    pub fn allows(&self, job: Job) -> bool {
        self.jobs.is_empty() || self.jobs.contains(&job)
    }

    pub fn may_use_tools(&self) -> bool {
        !self.no_model && self.allows(Job::Find) && self.depth.unwrap_or_default() == Depth::Agent
    }

    /// Whether the user asked for a model's own review, which an audit does not otherwise give every file.
    pub(super) fn asks_for_review(&self) -> bool {
        let shapes_one = self.depth.is_some()
            || !self.personas.is_empty()
            || !self.panel.is_empty()
            || self.judge.is_some();
        self.jobs.contains(&Job::Find)
            || (self.jobs.is_empty() && (shapes_one || self.trust_model || self.fail_on_model))
    }

    /// How many findings, worst first, a job is done for.
    pub(super) fn limit(&self, job: Job) -> usize {
        match job {
            _ if !self.allows(job) => 0,
            Job::Patch => self.patches.unwrap_or(DEFAULT_PATCHES),
            _ => self.opinions.unwrap_or(DEFAULT_OPINIONS),
        }
    }

    pub fn budget(&self) -> Budget {
        Budget {
            calls: Some(self.max_calls.unwrap_or(DEFAULT_CALLS)),
            time: self.max_seconds.map(Duration::from_secs),
        }
    }

    pub(super) fn personas(&self, config: &Config) -> Result<Vec<Persona>> {
        let default = self.personas.is_empty().then_some(GENERAL);
        let names = self.personas.iter().map(String::as_str).chain(default);
        let read = |name: &str| Persona::named(name.trim(), &super::personas_folder(config));
        names.map(read).collect::<Result<_, _>>().map_err(|cause| Error::Usage(cause.to_string()))
    }
}
