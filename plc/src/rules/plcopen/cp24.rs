use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::Owner;
use crate::model::Section;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP24",
    title: "A variable is never used",
    explanation: "An unused declaration misleads the reader, and is often what is left of logic that was lost. \
        Remove it.",
    severity: Severity::Low,
    cwe: &[563],
    standards: &["PLCopen CP24"],
    default: false,
    hits: &[
        block!("VAR n, spare : INT; END_VAR", "n := 1;"),
        diagram!(localVars { n: "INT", spare: "INT" };
            store!(1: "1" => "n")
        ),
    ],
    misses: &[
        block!("VAR n : INT; END_VAR", "n := 1;"),
        diagram!(localVars { n: "INT", spare: "INT" };
            store!(1: "spare" => "n")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::variables(subject, &RULE, |id, var| {
        let judged = !var.is_parameter()
            && !var.constant
            && var.section != Section::External
            && !matches!(var.owner, Owner::Record(_))
            && var.decl?.alias.is_none();
        let used = || {
            !subject.uses.of_variable(id).is_empty()
                || subject.uses.through_instance(id).next().is_some()
                || subject.uses.is_referred_to_initially(&var.name)
        };
        (judged && subject.sees_all_writers(id) && !used()).then(|| format!("`{}` is never used", var.name))
    })
}
