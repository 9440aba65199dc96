//! Model: asks a language model for patches, and keeps those that the rules accept.

use cordon_findings::{Outcome, Sources};
use cordon_models::{Progress, Unit};
use cordon_reviewer::{Patcher, Task};

use super::check::Checks;
use super::describe::fix_entry;
use crate::error::Result;
use crate::models::Models;
use crate::report::{FindingEntry, ModelWork, Origin};

pub struct Patching<'a> {
    /// `None` when models are switched off.
    pub models: Option<&'a Models<'a>>,
    pub choice: Option<&'a str>,
    /// How many findings to try, worst first.
    pub limit: usize,
    pub checks: &'a Checks,
    pub sources: &'a Sources,
    /// The sources with their secrets masked.
    pub shown: &'a Sources,
    pub progress: &'a dyn Progress,
}

impl Patching<'_> {
    /// A failure costs patches, never findings: it is added to `problems`.
    pub fn patch(
        &self,
        outcome: &Outcome,
        entries: &mut [FindingEntry],
        problems: &mut Vec<String>,
    ) -> ModelWork {
        let Some(models) = self.models else { return ModelWork::Off };
        if self.choice.is_none() && !models.has_language_model() {
            return ModelWork::NotInstalled;
        }
        self.try_patch(models, outcome, entries).unwrap_or_else(|cause| {
            problems.push(format!("the model failed: {cause}"));
            ModelWork::Failed
        })
    }

    fn try_patch(
        &self,
        models: &Models,
        outcome: &Outcome,
        entries: &mut [FindingEntry],
    ) -> Result<ModelWork> {
        let recheck = |sources: &Sources| self.checks.run(sources);
        let patcher = Patcher { sources: self.sources, outcome, recheck: &recheck };
        let unfixed = outcome.findings.iter().zip(entries).filter(|(finding, _)| finding.fix.is_none());
        let tasks = unfixed.filter_map(|(finding, entry)| Some((patcher.task(finding)?, entry)));
        let tasks: Vec<(Task, &mut FindingEntry)> = tasks.take(self.limit).collect();
        if tasks.is_empty() {
            return Ok(ModelWork::NotNeeded);
        }
        self.progress.start("writing patches", tasks.len() as u64, Unit::Items);
        let mut model = models.language_model(self.choice)?;
        let (tried, mut verified) = (tasks.len(), 0);
        for (task, entry) in tasks {
            if let Some(edit) = patcher.propose(&task, model.as_mut())? {
                entry.fix = Some(fix_entry(Origin::Model, false, &[edit], self.shown));
                verified += 1;
            }
            self.progress.advance(1);
        }
        let mut identity = model.identity().clone();
        if let Some(file) =
            self.choice.map(std::path::Path::new).filter(|file| identity.sha256.is_none() && file.is_file())
        {
            identity.sha256 = Some(cordon_models::sha256(file)?);
        }
        Ok(ModelWork::Ran { identity, tried, verified })
    }
}
