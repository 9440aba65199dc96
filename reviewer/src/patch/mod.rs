//! Asks a model to repair a finding, and keeps its edit only if the rules, run again, accept it.

mod example;
mod prompt;
mod verify;
mod window;

use std::cell::OnceCell;
use std::collections::HashSet;

use cordon_findings::{Edit, Finding, Origin, Outcome, Sources, Status};
use cordon_models::Request;
use example::Example;
use prompt::Language;
use verify::{Context, distance, is_accepted};
use window::Window;

use crate::session::{Halt, Session, answered};

/// Sampled tries after the likeliest one fails. They share one reading of the prompt.
const SAMPLES: u64 = 4;
const TEMPERATURE: f32 = 0.9;

/// These faults are mended elsewhere, or with limits that only the plant's engineer knows. An edit of their own lines
/// can only silence them.
const NOT_LOCAL: [&str; 7] = [
    "plc/address-overlap",
    "plc/duplicate-write",
    "plc/multi-task-write",
    "plc/never-called",
    "plc/unchecked-setpoint",
    "rtl/multiple-drivers",
    "rtl/width-truncation",
];

pub struct Patcher<'a> {
    sources: &'a Sources,
    shown: &'a Sources,
    outcome: &'a Outcome,
    recheck: &'a dyn Fn(&Sources) -> Outcome,
    /// What `recheck` gives for `sources`. `outcome` may hold more, such as an outside analyzer's findings and gaps.
    baseline: OnceCell<Outcome>,
}

/// A finding that a model could patch.
pub struct Task<'a> {
    finding: &'a Finding,
    language: Language,
    example: &'static Example,
    /// The finding's own lines, and then more, for a fault that is mended beside them.
    windows: Vec<Window<'a>>,
}

impl<'a> Patcher<'a> {
    /// `shown` is `sources` with their secrets masked, and `recheck` runs the rules.
    pub fn new(
        sources: &'a Sources,
        shown: &'a Sources,
        outcome: &'a Outcome,
        recheck: &'a dyn Fn(&Sources) -> Outcome,
    ) -> Self {
        Self { sources, shown, outcome, recheck, baseline: OnceCell::new() }
    }

    /// `None` unless a rule's finding lies in a few lines of typed code, in a file that was read whole. Lines that hold
    /// a secret are never shown to a model.
    pub fn task(&self, finding: &'a Finding) -> Option<Task<'a>> {
        if finding.origin != Origin::Rule || NOT_LOCAL.contains(&finding.rule.id) {
            return None;
        }
        let source = &self.sources[finding.span.source];
        let has_no_secret = |window: &Window| window.text() == self.shown.slice(window.span);
        let own = Window::around(source, finding.span).filter(has_no_secret)?;
        let wider = own.wider(finding.related.iter().map(|other| other.span)).filter(has_no_secret);
        let is_read = self.outcome.coverage.get(&source.id())?.status() == Status::Read;
        let is_drawn = finding
            .symbol
            .as_ref()
            .is_some_and(|place| place.contains("/rung ") || place.contains("/network "));
        if !is_read || is_drawn || source.archive().is_some() {
            return None;
        }
        let language = Language::of(finding, source)?;
        let example = Example::nearest(finding.rule, language, own.text())?;
        Some(Task { finding, language, example, windows: [own].into_iter().chain(wider).collect() })
    }

    /// For each window, the likeliest answer first, then a few sampled with fixed seeds, the smallest edit first.
    pub fn propose(&self, task: &Task, session: &mut Session) -> Result<Option<Edit>, Halt> {
        for window in &task.windows {
            let likeliest = prompt::request(task, &window.code());
            let sampled = (1..=SAMPLES)
                .map(|seed| Request { temperature: TEMPERATURE, seed, ..likeliest.clone() })
                .collect();
            let mut tried = HashSet::new();
            for requests in [vec![likeliest], sampled] {
                let replies = answered(session.ask(&requests))?.unwrap_or_default();
                let answers = replies.iter().filter_map(|reply| prompt::code_in(&reply.text));
                let mut fresh: Vec<&str> = answers.filter(|code| tried.insert(code.to_string())).collect();
                fresh.sort_by_key(|code| distance(window.text(), code));
                if let Some(edit) = fresh.into_iter().find_map(|code| self.verified(task, window, code)) {
                    return Ok(Some(edit));
                }
            }
        }
        Ok(None)
    }

    fn verified(&self, task: &Task, window: &Window, code: &str) -> Option<Edit> {
        let source = window.source;
        let Task { finding, language, example, .. } = *task;
        let (before, after) = (example.code.before(), example.code.after());
        let context = Context {
            language,
            file: source.text(),
            message: &finding.message,
            help: finding.help.as_deref().unwrap_or_default(),
            example: example.mends(finding.rule).then_some([&before, &after]),
        };
        if !context.is_repair(window.text(), code) {
            return None;
        }
        let (edit, mut text) = (window.replace(code), source.text().to_owned());
        text.replace_range(edit.span.range(), &edit.replacement);
        let after = (self.recheck)(&self.sources.with_text(source.id(), text));
        let before = self.baseline.get_or_init(|| (self.recheck)(self.sources));
        is_accepted(task.finding, before, &after).then_some(edit)
    }
}
