//! The site's own properties, which an audit proves beside running the rules.

use cordon_findings::{Finding, Outcome, Rule, Severity, Table, guard};

use crate::Project;
use crate::prove::{Effort, Proof, Verdict, prove_in_all};

pub static RULE: Rule = Rule {
    id: "plc/property-violated",
    title: "A property of the project can be broken",
    explanation: "The project's settings list conditions that must never be true at the end of a scan, such as an \
        interlock. The finding gives inputs that make this one true, replayed on the interpreter. Change the logic so \
        that they cannot. A property that can be neither proved nor broken is a gap in the audit.",
    severity: Severity::Critical,
    cwe: &[691],
    standards: &["Secure PLC 7"],
    default: true,
    hits: &[],
    misses: &[],
};

pub fn check(projects: &[Project], properties: &[String], outcome: &mut Outcome) {
    let mut rows = Vec::new();
    for property in properties {
        let proofs = guard(|| prove_in_all(projects, property, None, Effort::default()));
        let proofs = proofs
            .map_err(|crash| crash.to_string())
            .and_then(|proofs| proofs.map_err(|error| error.to_string()));
        let proofs = proofs.unwrap_or_else(|problem| {
            if let Some(pou) = projects.iter().flat_map(|project| &project.pous).next() {
                super::remark(outcome, pou.span)
                    .gap(None, format!("`{property}` was not checked: {problem}"));
            }
            Vec::new()
        });
        for proof in proofs {
            let result = record(property, &proof, outcome);
            rows.push(vec![property.clone(), proof.subject, result]);
        }
    }
    if !rows.is_empty() {
        let columns = ["Never", "In", "Result"].map(String::from).to_vec();
        outcome.tables.push(Table {
            kind: "properties".to_owned(),
            title: "Properties".to_owned(),
            columns,
            rows,
        });
    }
}

/// Adds the finding or gap that a verdict makes, and gives the verdict in a few words.
fn record(property: &str, proof: &Proof, outcome: &mut Outcome) -> String {
    match (&proof.verdict, proof.places.split_last()) {
        (Verdict::Proved { .. }, _) => "proved".to_owned(),
        (Verdict::Violated { counterexample }, places) => {
            outcome.findings.extend(places.map(|(&last, others)| {
                let finding = Finding::new(&RULE, last, format!("`{property}` can become true"))
                    .symbol(&proof.subject)
                    .confidence(1.0);
                let finding = others
                    .iter()
                    .take(4)
                    .fold(finding, |finding, &span| finding.related(span, "also written here"));
                counterexample.explain(finding)
            }));
            "violated".to_owned()
        }
        (Verdict::Undecided { reason }, places) => {
            places.into_iter().for_each(|(&last, _)| {
                super::remark(outcome, last).gap(None, format!("`{property}` is undecided: {reason}"))
            });
            format!("undecided: {reason}")
        }
    }
}
