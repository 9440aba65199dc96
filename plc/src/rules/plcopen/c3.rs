use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/C3",
    title: "A comment holds another comment",
    explanation: "Tools differ on whether comments nest, so the same text can be code in one and comment in \
        another. A nested opener also often marks a comment that was never closed. Use line comments \
        inside block comments.",
    severity: Severity::Low,
    cwe: &[1113],
    standards: &["PLCopen C3"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "(* off (* for now *) *) n := 1;")],
    misses: &[block!("VAR n : INT; END_VAR", "(* off for now *) n := 1;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::comments(subject, &RULE, |text| {
        (!text.starts_with("//") && text.get(2..)?.contains(text.get(..2)?))
            .then_some("a comment is opened within this one")
    })
}
