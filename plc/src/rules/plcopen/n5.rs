use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::Section;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N5",
    title: "A local variable hides a global",
    explanation: "Code that means the global silently gets the local, and the reverse for whoever reads it. Rename \
        one of them.",
    severity: Severity::Low,
    cwe: &[1109],
    standards: &["PLCopen N5"],
    default: false,
    hits: &[st!(
        "VAR_GLOBAL mode : INT; END_VAR",
        "PROGRAM Main VAR mode : INT; END_VAR mode := 1; END_PROGRAM"
    )],
    misses: &[st!(
        "VAR_GLOBAL mode : INT; END_VAR",
        "PROGRAM Main VAR_EXTERNAL mode : INT; END_VAR mode := 1; END_PROGRAM"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::variables(subject, &RULE, |id, var| {
        subject.program.pou_of(id).filter(|_| var.section != Section::External)?;
        subject
            .program
            .find_global(&var.name)
            .map(|_| format!("`{}` hides the global of the same name", var.name))
    })
}
