use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::Owner;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/C2",
    title: "A POU or its parameter has no comment",
    explanation: "Whoever calls a POU needs to know what it does and what each parameter means. Comment the POU, \
        its parameters and each global.",
    severity: Severity::Low,
    cwe: &[1053],
    standards: &["PLCopen C2"],
    default: false,
    hits: &[block!("VAR_INPUT speed : INT; END_VAR", ";")],
    misses: &[st!(
        "// Runs the belt.",
        "FUNCTION_BLOCK Belt",
        "VAR_INPUT",
        "speed : INT; // mm/s",
        "END_VAR",
        "END_FUNCTION_BLOCK"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let uncommented = |name: &str| format!("`{name}` has no comment");
    let mut findings = each::pous(subject, &RULE, |pou| {
        Some(subject.program[pou].decl)
            .filter(|decl| decl.comment.is_none())
            .map(|decl| uncommented(&decl.name))
    });
    findings.extend(each::variables(subject, &RULE, |_, var| {
        ((var.is_parameter() || var.owner == Owner::Global) && var.decl?.comment.is_none())
            .then(|| uncommented(&var.name))
    }));
    findings
}
