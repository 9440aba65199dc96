use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/C5",
    title: "A block comment is used",
    explanation: "A block comment can hide live code when its end is lost or moved. A line comment cannot.",
    severity: Severity::Low,
    cwe: &[1113],
    standards: &["PLCopen C5"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "(* start again *) n := 0;")],
    misses: &[block!("VAR n : INT; END_VAR", "n := 0; // start again")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::comments(subject, &RULE, |text| (!text.starts_with("//")).then_some("this is a block comment"))
}
