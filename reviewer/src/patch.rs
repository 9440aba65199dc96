//! Asks a model to repair a finding, and keeps its edit only if the rules, run again, accept it.

use std::collections::HashSet;

use cordon_findings::{Edit, Finding, Outcome, Sources, Span, Status};
use cordon_models::{Error, LanguageModel, Request};

use crate::prompt::{self, Language};
use crate::verify::{is_accepted, is_repair};
use crate::window::Window;

/// Sampled tries after the likeliest one fails. They share one reading of the prompt.
const SAMPLES: u64 = 3;
const TEMPERATURE: f32 = 0.7;

pub struct Patcher<'a> {
    pub sources: &'a Sources,
    /// What `recheck` gives for `sources`.
    pub outcome: &'a Outcome,
    pub recheck: &'a dyn Fn(&Sources) -> Outcome,
}

/// A finding that a model could patch.
pub struct Task<'a> {
    finding: &'a Finding,
    language: Language,
    window: Window<'a>,
}

impl<'a> Patcher<'a> {
    /// `None` unless the finding lies in a few lines of typed code, in a file that was read whole. Lines that hold a
    /// secret are never shown to a model. `finding` is one of the outcome's own.
    pub fn task(&self, finding: &'a Finding) -> Option<Task<'a>> {
        let source = &self.sources[finding.span.source];
        let window = Window::around(source, finding.span)?;
        let overlaps = |secret: &Span| {
            secret.source == source.id() && secret.start <= window.span.end && window.span.start <= secret.end
        };
        let has_secret = self.outcome.findings.iter().any(|other| {
            other.secrets.iter().any(overlaps)
                || other.secret_texts(self.sources).any(|text| window.text().contains(text))
        });
        let is_read = self.outcome.coverage.get(&source.id())?.status() == Status::Read;
        let is_drawn = finding
            .symbol
            .as_ref()
            .is_some_and(|place| place.contains("/rung ") || place.contains("/network "));
        let fit = is_read && !has_secret && !is_drawn && source.archive().is_none();
        fit.then_some(Task { finding, language: Language::of(finding)?, window })
    }

    /// The likeliest answer first, then a few sampled with fixed seeds.
    pub fn propose(&self, task: &Task, model: &mut dyn LanguageModel) -> Result<Option<Edit>, Error> {
        let likeliest = prompt::request(task.language, task.finding, &task.window.code());
        let sampled = (1..=SAMPLES)
            .map(|seed| Request { temperature: TEMPERATURE, seed, ..likeliest.clone() })
            .collect();
        let mut tried = HashSet::new();
        for requests in [vec![likeliest], sampled] {
            let replies = match model.generate(&requests, &()) {
                Err(Error::PromptTooLong { .. }) => return Ok(None),
                replies => replies?,
            };
            let answers = replies.iter().filter_map(|reply| prompt::code_in(&reply.text));
            let mut fresh = answers.filter(|code| tried.insert(code.to_string()));
            if let Some(edit) = fresh.find_map(|code| self.verified(task, code)) {
                return Ok(Some(edit));
            }
        }
        Ok(None)
    }

    fn verified(&self, task: &Task, code: &str) -> Option<Edit> {
        let Window { source, .. } = task.window;
        if !is_repair(task.language, task.window.text(), code, source.text()) {
            return None;
        }
        let (edit, mut text) = (task.window.replace(code), source.text().to_owned());
        text.replace_range(edit.span.range(), &edit.replacement);
        let after = (self.recheck)(&self.sources.with_text(source.id(), text));
        is_accepted(task.finding, self.outcome, &after).then_some(edit)
    }
}
