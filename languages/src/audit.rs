//! Runs every rule on every source in a known language.

use cordon_findings::{Coverage, Finding, Outcome, Rule, Selection, Severity, Source, Sources, guard};
use rayon::prelude::*;

use crate::cache::Cache;
use crate::profile::Profile;
use crate::rules::{RULES, hard_coded_secret};
use crate::structural::CustomRules;
use crate::words::is_test_path;
use crate::{flow, secrets};

/// Where an audited tree keeps rules of its own.
const PROJECT_RULES: &str = ".cordon/rules/";

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub selection: Selection,
    pub site_rules: CustomRules,
    pub cache: Cache,
}

pub fn rules() -> &'static [&'static Rule] {
    RULES
}

pub fn audit(sources: &Sources, options: &Options) -> Outcome {
    let mut outcome = Outcome::default();
    let project_rules = project_rules(sources, &mut outcome);
    let custom = [&options.site_rules, &project_rules];
    let mut all: Vec<&Source> = sources.iter().collect();
    // The largest go first, so that no thread is left with one at the end.
    all.sort_by_key(|source| std::cmp::Reverse(source.text().len()));
    let read = |source: &&'_ Source| {
        Profile::of(source).map(|profile| (profile, options.cache.read(source, profile, &custom)))
    };
    let readings: Vec<_> = all.par_iter().with_max_len(1).map(read).collect();
    let mut programs = Vec::new();
    for (&source, reading) in all.iter().zip(&readings) {
        let Some((profile, reading)) = reading else { continue };
        let (findings, coverage) = reading.placed(source.id());
        outcome.findings.extend(findings);
        outcome.cover(
            source.id(),
            if source.text().trim().is_empty() { Coverage::new(profile.name) } else { coverage },
        );
        programs.push((source, *profile, &reading.program));
    }
    if options.selection.includes(&hard_coded_secret::CHECK.rule) {
        let others = all
            .par_iter()
            .zip(&readings)
            .filter(|(source, reading)| reading.is_none() && secrets::is_configuration(source));
        let found: Vec<_> =
            others.map(|(source, _)| (source.id(), guard(|| secrets::find(source, true)))).collect();
        for (source, found) in found.into_iter().filter(|(_, found)| !found.as_ref().is_ok_and(Vec::is_empty))
        {
            let crashed =
                |crash: &cordon_findings::Crash| Coverage::unread("configuration", None, crash.to_string());
            outcome.cover(source, found.as_ref().map_or_else(crashed, |_| Coverage::new("configuration")));
            outcome.findings.extend(found.unwrap_or_default());
        }
    }
    let (findings, gaps) = flow::analyse(sources, &programs);
    outcome.findings.extend(findings);
    for gap in gaps {
        gap.span
            .and_then(|span| outcome.coverage.get_mut(&span.source))
            .into_iter()
            .for_each(|own| own.gaps.push(gap.clone()));
    }
    let selected = std::mem::take(&mut outcome.findings)
        .into_iter()
        .filter(|finding| options.selection.includes(finding.rule));
    outcome.findings = selected.map(|finding| lowered_in_tests(finding, sources)).collect();
    outcome
}

/// Tests turn checks off and use weak settings on purpose. What is high or critical stays so wherever it is.
fn lowered_in_tests(finding: Finding, sources: &Sources) -> Finding {
    let is_built_in = finding.rule.id.starts_with("software/");
    match is_built_in
        && finding.severity == Severity::Medium
        && is_test_path(sources[finding.span.source].path())
    {
        true => finding.severity(Severity::Low).evidence("It is in test code"),
        false => finding,
    }
}

/// These can only add findings. A file of them that does not load is a gap.
fn project_rules(sources: &Sources, outcome: &mut Outcome) -> CustomRules {
    let is_rule_file = |source: &&Source| {
        source.path().starts_with(PROJECT_RULES) && ["yml", "yaml"].contains(&&*source.suffix())
    };
    let files: Vec<_> =
        sources.iter().filter(is_rule_file).map(|source| (source.path(), source.text())).collect();
    let loaded = CustomRules::load("project", &files);
    for source in sources.iter().filter(is_rule_file) {
        let coverage = match &loaded {
            Ok(_) => Coverage::new("rules"),
            Err(error) if error.path == source.path() => Coverage::unread("rules", None, &error.cause),
            Err(error) => Coverage::unread(
                "rules",
                None,
                format!("its rules did not run, since {} is faulty", error.path),
            ),
        };
        outcome.cover(source.id(), coverage);
    }
    loaded.unwrap_or_default()
}
