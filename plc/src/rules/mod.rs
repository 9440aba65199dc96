//! The catalogue of rules, and how it is run.

#[macro_use]
mod examples;

/// Declares a module for each rule of a set, and lists them.
macro_rules! rule_set {
    ($($rule:ident),+ $(,)?) => {
        $(mod $rule;)+

        pub(super) const CHECKS: &[super::Check] = &[$(super::Check { rule: &$rule::RULE, run: $rule::check }),+];
    };
}

mod defects;
mod properties;
mod suppression;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Deref;
use std::sync::LazyLock;

use cordon_findings::{Coverage, Finding, Outcome, Rule, Sources, Span, guard};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::Analysis;
use crate::ir::Program;
use crate::{Options, Project};

struct Check {
    rule: &'static Rule,
    run: fn(&Subject) -> Vec<Finding>,
}

/// What a rule looks at.
struct Subject<'a> {
    analysis: Analysis<'a>,
    sources: &'a Sources,
}

impl<'a> Deref for Subject<'a> {
    type Target = Analysis<'a>;

    fn deref(&self) -> &Analysis<'a> {
        &self.analysis
    }
}

fn checks() -> impl Iterator<Item = &'static Check> {
    defects::CHECKS.iter()
}

/// Every rule of the sets `plc/`, `plcopen/` and `device/`.
pub fn rules() -> &'static [&'static Rule] {
    static RULES: LazyLock<Vec<&Rule>> =
        LazyLock::new(|| checks().map(|check| check.rule).chain([&properties::RULE]).collect());
    &RULES
}

/// Runs the selected rules on each project.
pub fn check(projects: &[Project], sources: &Sources, options: &Options) -> Outcome {
    let outcomes: Vec<Outcome> = projects
        .par_iter()
        .map(|project| {
            guard(|| check_project(project, sources, options)).unwrap_or_else(|crash| {
                let mut outcome = Outcome::default();
                leave_unchecked(&mut outcome, project, &format!("the logic was not checked: {crash}"));
                outcome
            })
        })
        .collect();
    let mut all = Outcome::default();
    outcomes.into_iter().for_each(|outcome| all.merge(outcome));
    if options.selection.includes(&properties::RULE) {
        properties::check(projects, &options.properties, &mut all);
    }
    all
}

fn check_project(project: &Project, sources: &Sources, options: &Options) -> Outcome {
    let program = Program::new(project);
    let subject = Subject { analysis: Analysis::new(&program), sources };
    let mut outcome = Outcome::default();
    for (span, crash) in &program.crashes {
        remark(&mut outcome, *span).gap(Some(*span), format!("this code was not checked: {crash}"));
    }
    let selected: Vec<&Check> = checks().filter(|check| options.selection.includes(check.rule)).collect();
    let results: Vec<_> = selected.par_iter().map(|check| guard(|| (check.run)(&subject))).collect();
    for (check, result) in selected.iter().zip(results) {
        match result {
            Ok(findings) => outcome.findings.extend(findings),
            Err(crash) => {
                leave_unchecked(&mut outcome, project, &format!("{} did not finish: {crash}", check.rule.id))
            }
        }
    }
    // One drawn element may become several statements.
    let mut seen = FxHashSet::default();
    outcome.findings.retain(|finding| seen.insert((finding.rule.id, finding.span, finding.message.clone())));
    suppression::apply(project, options.trust_tree, &mut outcome);
    outcome
}

/// The coverage of the file that holds `span`, to which the reader's is added later.
fn remark(outcome: &mut Outcome, span: Span) -> &mut Coverage {
    outcome.coverage.entry(span.source).or_insert_with(|| Coverage::new("st"))
}

/// States a gap in every file of a project.
fn leave_unchecked(outcome: &mut Outcome, project: &Project, reason: &str) {
    let code = project.pous.iter().flat_map(|pou| pou.bodies().map(|body| body.span).chain([pou.span]));
    let spans = code
        .chain(project.globals.iter().map(|global| global.span))
        .chain(project.devices.iter().map(|device| device.span));
    let mut seen = FxHashSet::default();
    spans.filter(|span| seen.insert(span.source)).for_each(|span| remark(outcome, span).gap(None, reason));
}
