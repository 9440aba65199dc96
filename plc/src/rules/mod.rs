//! The catalogue of rules, and how it is run.

#[macro_use]
mod examples;
#[macro_use]
mod drawn_examples;

/// Lists the rules of a set. Their modules are declared outside it, where rustfmt finds them.
macro_rules! rule_set {
    ($($rule:ident),+ $(,)?) => {
        pub(super) const CHECKS: &[super::Check] = &[$(super::Check { rule: &$rule::RULE, run: $rule::check }),+];
    };
}

mod checklist;
mod defects;
mod device;
mod ladder;
mod missing;
mod plcopen;
mod properties;
mod suppression;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Deref;
use std::sync::LazyLock;

use cordon_findings::{Coverage, Finding, Outcome, Related, Rule, Sources, Span, guard};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::ir::Program;
use crate::model::{Dialect, PouKind};
use crate::{Options, Project};

struct Check {
    rule: &'static Rule,
    run: fn(&Subject) -> Vec<Finding>,
}

/// What a rule looks at.
struct Subject<'a> {
    analysis: Analysis<'a>,
    sources: &'a Sources,
    options: &'a Options,
}

impl Subject<'_> {
    /// The controller's name, for a table.
    fn title(&self) -> &str {
        let project = self.program.project;
        project
            .devices
            .iter()
            .find(|device| device.controller.is_some())
            .map_or(&project.name, |cpu| cpu.name.as_str())
    }
}

impl<'a> Deref for Subject<'a> {
    type Target = Analysis<'a>;

    fn deref(&self) -> &Analysis<'a> {
        &self.analysis
    }
}

fn checks() -> impl Iterator<Item = &'static Check> {
    [defects::CHECKS, device::CHECKS, plcopen::CHECKS].into_iter().flatten()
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
    merge_copies(projects, sources, &mut all.findings);
    if options.selection.includes(&properties::RULE) {
        properties::check(projects, &options.properties, &mut all);
    }
    all
}

fn check_project(project: &Project, sources: &Sources, options: &Options) -> Outcome {
    let program = Program::new(project);
    let subject = Subject { analysis: Analysis::new(&program), sources, options };
    let mut outcome = Outcome::default();
    for (span, crash) in &program.crashes {
        remark(&mut outcome, *span).gap(Some(*span), format!("this code was not checked: {crash}"));
    }
    missing::state(&subject, &mut outcome);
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
    suppression::apply(project, &mut outcome.findings);
    ladder::draw_rungs(&subject, &mut outcome.findings);
    outcome.tables.extend(device::inventory(&subject, &project.devices));
    outcome
        .tables
        .extend(device::table(&subject).into_iter().chain(checklist::table(&subject, &outcome.findings)));
    outcome
}

/// Each Logix export carries the Add-On Instructions that it uses. A fault in one is reported once, in the smallest
/// file that has it, which is the instruction's own export if there is one.
fn merge_copies(projects: &[Project], sources: &Sources, findings: &mut Vec<Finding>) {
    let pous = projects
        .iter()
        .filter(|project| project.dialect == Dialect::Rockwell)
        .flat_map(|project| &project.pous);
    let instructions: FxHashSet<_> = pous
        .filter(|pou| pou.kind == PouKind::FunctionBlock)
        .map(|pou| (pou.span.source, pou.name.as_str()))
        .collect();
    let in_instruction = |finding: &mut Finding| {
        let pou = finding.symbol.as_deref().and_then(|symbol| symbol.split(['/', '.']).next());
        pou.is_some_and(|pou| instructions.contains(&(finding.span.source, pou)))
    };
    let mut copies: Vec<Finding> = findings.extract_if(.., in_instruction).collect();
    copies.sort_by_key(|finding| (sources[finding.span.source].text().len(), finding.span));
    let mut firsts = FxHashMap::<_, usize>::default();
    for copy in copies {
        let key = (copy.rule.id, copy.symbol.clone(), copy.message.clone(), sources.slice(copy.span));
        match firsts
            .get(&key)
            .map(|&first| &mut findings[first])
            .filter(|first| first.span.source != copy.span.source)
        {
            Some(first) => {
                first.related.push(Related {
                    span: copy.span,
                    label: "the same in this copy of the instruction".to_owned(),
                });
                first.secrets.extend(copy.secrets);
            }
            None => {
                firsts.insert(key, findings.len());
                findings.push(copy);
            }
        }
    }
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
