use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule {
    id: "plcopen/N9",
    title: "One name is used for different kinds of thing",
    explanation: "A variable that is named like a POU or a type makes every use of the name ambiguous to a reader, \
        and some compilers refuse it. Rename the variable.",
    severity: Severity::Low,
    cwe: &[1109],
    standards: &["PLCopen N9"],
    default: false,
    hits: &[st!("TYPE Mode : INT; END_TYPE", "PROGRAM Main VAR mode : Mode; END_VAR ; END_PROGRAM")],
    misses: &[st!("TYPE Mode : INT; END_TYPE", "PROGRAM Main VAR current : Mode; END_VAR ; END_PROGRAM")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let project = subject.program.project;
    let taken: FxHashSet<_> =
        project.pous.iter().map(|pou| &pou.name).chain(project.types.iter().map(|ty| &ty.name)).collect();
    each::variables(subject, &RULE, |_, var| {
        taken.contains(&var.name).then(|| format!("`{}` is also the name of a POU or type", var.name))
    })
}
