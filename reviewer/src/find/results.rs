//! What a search found, who found it, and what it left out.

use std::collections::{BTreeMap, BTreeSet};

use cordon_findings::{Finding, SourceId};
use cordon_guidelines::Citation;
use serde::{Deserialize, Serialize};

use super::passage::Passage;
use crate::opinion::{Claim, Confidence, Triage, Verdict};
use crate::tree::Lines;

/// What is left of its confidence to a finding of a model that has not passed the test.
const UNQUALIFIED_DISCOUNT: f32 = 0.4;

#[derive(Default)]
pub struct Found {
    pub findings: Vec<ModelFinding>,
    /// The files of which a qualified model reviewed some or all.
    pub reviewed: BTreeSet<SourceId>,
    /// The names of the skills that a file activated.
    pub skills: BTreeSet<String>,
    pub tally: Tally,
    /// The lines that were not reviewed, by file, model and cause.
    left_out: BTreeMap<(SourceId, String, String), BTreeSet<u32>>,
}

pub struct ModelFinding {
    pub finding: Finding,
    /// The clause that it is said to break.
    pub citation: Option<Citation>,
    pub argument: Argument,
    pub is_announced: bool,
    pub(super) place: Lines,
    pub(super) claim: Claim,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    /// The bytes at the finding's span.
    pub quote: String,
    pub hypothesis: String,
    pub evidence: String,
    pub counter_argument: String,
    /// Why the counter-argument does not hold.
    pub rebuttal: String,
    pub found_by: Vec<Finder>,
    pub judge: Option<Judgement>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finder {
    pub model: String,
    pub persona: String,
    pub qualified: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub model: String,
    pub qualified: bool,
    #[serde(flatten)]
    pub triage: Triage,
}

/// What became of the claims that the models made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub proposed: usize,
    /// Their quote is not in what the model had read.
    pub ungrounded: usize,
    /// A rule has reported the same line.
    pub known: usize,
    /// The model did not keep to them.
    pub withdrawn: usize,
    pub merged: usize,
    /// By the judge.
    pub overruled: usize,
    /// How often each tool was called.
    pub tools: BTreeMap<String, usize>,
}

impl Argument {
    pub fn is_qualified(&self) -> bool {
        self.found_by.iter().any(|finder| finder.qualified)
    }
}

impl ModelFinding {
    pub(super) fn upheld(mut self, triage: Triage) -> Self {
        let confidence = match triage.confidence {
            Confidence::High => 0.8,
            Confidence::Medium => 0.6,
            Confidence::Low => 0.4,
        };
        self.finding.confidence =
            confidence * if self.argument.is_qualified() { 1.0 } else { UNQUALIFIED_DISCOUNT };
        (self.argument.counter_argument, self.argument.rebuttal) = (triage.counter_argument, triage.reason);
        self
    }
}

impl Found {
    /// Each gap as its file, its first line and its message.
    pub fn gaps(&self) -> impl Iterator<Item = (SourceId, Option<u32>, String)> {
        self.left_out.iter().map(|((source, model, cause), lines)| {
            let count = if lines.len() == 1 { "1 line".to_owned() } else { format!("{} lines", lines.len()) };
            (*source, lines.first().copied(), format!("{model} left {count} unreviewed: {cause}"))
        })
    }

    pub(super) fn leave_out(&mut self, passage: &Passage, model: &str, cause: &str) {
        self.left_out
            .entry((passage.source, model.to_owned(), cause.to_owned()))
            .or_default()
            .extend(passage.numbers());
    }

    /// Findings of one kind on the same lines become one. It has the surer one's words, and both finders.
    pub(super) fn add(&mut self, mut new: ModelFinding) {
        let is_same = |known: &&mut ModelFinding| {
            known.finding.rule == new.finding.rule && known.place.overlaps(new.place)
        };
        let Some(known) = self.findings.iter_mut().find(is_same) else { return self.findings.push(new) };
        self.tally.merged += 1;
        let mut finders = std::mem::take(&mut known.argument.found_by);
        for finder in std::mem::take(&mut new.argument.found_by) {
            if !finders.contains(&finder) {
                finders.push(finder);
            }
        }
        if new.finding.confidence > known.finding.confidence {
            *known = new;
        }
        known.argument.found_by = finders;
    }

    /// An unqualified judge cannot overrule a qualified finder.
    pub(super) fn drop_overruled(&mut self) {
        let is_overruled = |found: &mut ModelFinding| {
            let mut judges =
                found.argument.judge.iter().filter(|judge| judge.qualified || !found.argument.is_qualified());
            judges.any(|judge| judge.triage.verdict == Verdict::FalseAlarm)
        };
        self.tally.overruled += self.findings.extract_if(.., is_overruled).count();
    }
}
