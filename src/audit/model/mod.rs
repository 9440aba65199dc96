//! Model: asks a language model for patches, and keeps those that the rules accept.

use std::path::Path;

use cordon_findings::{Finding, Outcome, Sources};
use cordon_models::{DeviceChoice, Unit};
use cordon_reviewer::{Change, History, Patcher, Task};

use super::Watcher;
use super::check::Checks;
use super::cite::Citing;
use super::describe::fix_entry;
use crate::config::Config;
use crate::error::Result;
use crate::models::Models;
use crate::report::{FindingEntry, ModelWork, Origin, Report};

const DEFAULT_PATCHES: usize = 5;

/// What the user asked of models. What is left unset comes from the settings.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub pull: Option<String>,
    pub model: Option<String>,
    pub no_model: bool,
    pub device: Option<DeviceChoice>,
    pub patches: Option<usize>,
}

impl Options {
    pub fn choice<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        self.model.as_deref().or(config.settings.model.as_deref())
    }
}

#[expect(dead_code, reason = "patching needs only a part of what the stage is given")]
pub(super) struct Stage<'a> {
    pub config: &'a Config,
    pub models: &'a Models<'a>,
    pub options: &'a Options,
    /// The project's folder. Under review, what is on disk there may not be what was analysed.
    pub root: &'a Path,
    pub trusted: bool,
    pub sources: &'a Sources,
    /// The sources with their secrets masked.
    pub shown: &'a Sources,
    /// What `checks` gives for `sources`, reported or not.
    pub outcome: &'a Outcome,
    pub checks: &'a Checks,
    pub citing: &'a Citing<'a>,
    pub change: Option<&'a Change>,
    pub commits: Option<&'a dyn History>,
    pub watcher: &'a dyn Watcher,
}

impl Stage<'_> {
    /// `reported` stands beside the report's findings, which keep their places: a model's own come after them. A
    /// failure costs the model's work, never findings.
    pub fn run(&self, reported: &[&Finding], report: &mut Report) {
        report.model = if self.options.no_model {
            ModelWork::Off
        } else if self.options.choice(self.config).is_none() && !self.models.has_language_model() {
            ModelWork::NotInstalled
        } else {
            self.patch(reported, &mut report.findings).unwrap_or_else(|cause| {
                report.problems.push(format!("the model failed: {cause}"));
                ModelWork::Failed
            })
        };
    }

    fn patch(&self, reported: &[&Finding], entries: &mut [FindingEntry]) -> Result<ModelWork> {
        let recheck = |sources: &Sources| self.checks.run(sources);
        let patcher = Patcher { sources: self.sources, outcome: self.outcome, recheck: &recheck };
        let unfixed =
            reported.iter().zip(entries).filter(|(_, entry)| entry.fix.is_none() && !entry.is_waived());
        let tasks = unfixed.filter_map(|(finding, entry)| Some((patcher.task(finding)?, entry)));
        let limit = self.options.patches.or(self.config.settings.patches).unwrap_or(DEFAULT_PATCHES);
        let tasks: Vec<(Task, &mut FindingEntry)> = tasks.take(limit).collect();
        if tasks.is_empty() {
            return Ok(ModelWork::NotNeeded);
        }
        self.watcher.start("writing patches", tasks.len() as u64, Unit::Items);
        let choice = self.options.choice(self.config);
        let mut model = self.models.language_model(choice)?;
        let (tried, mut verified) = (tasks.len(), 0);
        for (task, entry) in tasks {
            if let Some(edit) = patcher.propose(&task, model.as_mut())? {
                entry.fix = Some(fix_entry(Origin::Model, false, &[edit], self.shown));
                self.watcher.advised(entry);
                verified += 1;
            }
            self.watcher.advance(1);
        }
        let mut identity = model.identity().clone();
        if let Some(file) = choice.map(Path::new).filter(|file| identity.sha256.is_none() && file.is_file()) {
            identity.sha256 = Some(cordon_models::sha256(file)?);
        }
        Ok(ModelWork::Ran { identity, tried, verified })
    }
}
