use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::Language;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L6",
    title: "A rung is too large",
    explanation: "A rung with more than 24 operands does not fit a screen, so nobody can see at once why its \
        output is off. Split it, with named bits between the parts.",
    severity: Severity::Low,
    cwe: &[1080],
    standards: &["PLCopen L6"],
    default: false,
    hits: &[ladder!({A: BOOL, Fan: BOOL}, "CMP(A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A+A>0)OTE(Fan);")],
    misses: &[ladder!({Go: BOOL, Fan: BOOL}, "XIC(Go)OTE(Fan);")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::large_rungs(subject, &RULE, Language::Ld, 24)
}
