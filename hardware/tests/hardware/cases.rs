//! Small designs, audited with every rule. A line that ends in `//! rule` must get that finding, and a
//! design must get no other. `//// name` starts the next design.

use std::collections::BTreeSet;

use cordon_findings::Sources;
use cordon_hardware::Options;

use crate::{audit_with, gaps};

fn run(cases: &str) {
    let mut failures = Vec::new();
    for case in cases.split("//// ").skip(1) {
        let (name, text) = case.split_once('\n').unwrap();
        let sources = Sources::from_iter([("case.sv", text)]);
        let outcome = audit_with(&sources, &Options::default());
        let marks =
            text.lines().zip(1..).filter_map(|(line, number)| Some((line.split_once("//! ")?.1, number)));
        let expected: BTreeSet<_> =
            marks.flat_map(|(rules, line)| rules.split(' ').map(move |rule| (rule, line))).collect();
        let line = |span: cordon_findings::Span| sources[span.source].line_of(span.start);
        let found: BTreeSet<_> = outcome
            .findings
            .iter()
            .map(|finding| (&finding.rule.id["rtl/".len()..], line(finding.span)))
            .collect();
        if found != expected || !gaps(&outcome).is_empty() {
            let [missed, extra] = [&expected - &found, &found - &expected];
            failures.push(format!("{name}: missed {missed:?}, extra {extra:?}, gaps {:?}", gaps(&outcome)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn language() {
    run(include_str!("cases/language.sv"));
}

#[test]
fn functional() {
    run(include_str!("cases/functional.sv"));
}

#[test]
fn clocks() {
    run(include_str!("cases/clocks.sv"));
}

#[test]
fn security() {
    run(include_str!("cases/security.sv"));
}
