use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::Section;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP17",
    title: "A parameter is not used as declared",
    explanation: "An input that is written or never read, an output that is never written, or an in-out that is \
        never used makes the interface say something that is not true. Change the code or the \
        declaration.",
    severity: Severity::Low,
    cwe: &[1164],
    standards: &["PLCopen CP17"],
    default: false,
    hits: &[
        block!("VAR_INPUT speed : INT; END_VAR", "speed := 0;"),
        block!("VAR_OUTPUT done : BOOL; END_VAR", "VAR n : INT; END_VAR", "n := 1;"),
        diagram!(inputVars { speed: "INT" } outputVars { shown: "INT" };
            store!(1: "shown" => "speed")
        ),
    ],
    misses: &[
        block!("VAR_INPUT speed : INT; END_VAR VAR_OUTPUT moving : BOOL; END_VAR", "moving := speed > 0;"),
        diagram!(inputVars { speed: "INT" } outputVars { shown: "INT" };
            store!(1: "speed" => "shown")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::variables(subject, &RULE, |id, var| {
        let accesses =
            each::own_accesses(subject, id).filter(|_| !var.name.is_any(&["EnableIn", "EnableOut"]))?;
        let fault = match var.section {
            Section::Input if accesses.iter().any(|access| access.writes()) => "an input, but is written",
            Section::Input if accesses.is_empty() => "an input, but is never read",
            Section::Output if !accesses.iter().any(|access| access.may_write()) => {
                "an output, but is never written"
            }
            Section::InOut if accesses.is_empty() => "an in-out, but is never used",
            _ => return None,
        };
        Some(format!("`{}` is {fault}", var.name))
    })
}
