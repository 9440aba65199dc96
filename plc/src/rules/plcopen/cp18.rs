use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::Owner;
use crate::model::PouKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP18",
    title: "A global is used by one POU only",
    explanation: "A global can be changed from anywhere, so each one makes the whole project harder to reason \
        about. Declare it in the one POU that uses it.",
    severity: Severity::Low,
    cwe: &[1108],
    standards: &["PLCopen CP18"],
    default: false,
    hits: &[
        controller!(
            "VAR_EXTERNAL count : INT; END_VAR",
            "count := count + 1;",
            "END_PROGRAM VAR_GLOBAL count : INT; END_VAR PROGRAM Spare"
        ),
        ladder!({Count: DINT}, "ADD(Count,1,Count);"),
    ],
    misses: &[
        st!(
            "VAR_GLOBAL total, shown : INT; END_VAR",
            "PROGRAM Count total := total + 1; END_PROGRAM",
            "PROGRAM Show IF total > 0 THEN total := 0; END_IF; END_PROGRAM",
            "CONFIGURATION Plant TASK Fast(PRIORITY := 1); TASK Slow(PRIORITY := 2);",
            "PROGRAM A WITH Fast : Count; PROGRAM B WITH Slow : Show; END_CONFIGURATION"
        ),
        two_tasks!({Count: DINT}, "ADD(Count,1,Count);", "GRT(Count,9)CLR(Count);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    each::variables(subject, &RULE, |id, var| {
        let internal =
            var.owner == Owner::Global && var.area.is_none() && !var.constant && subject.sees_everything();
        let accesses = internal.then(|| subject.uses.of_variable(id))?;
        let mut users = accesses.iter().map(|access| program[access.site.routine].pou);
        let only = users
            .next()
            .filter(|&first| program.kind_of(first) == PouKind::Program && users.all(|user| user == first))?;
        Some(format!("only `{}` uses the global `{}`", program[only].decl.name, var.name))
    })
}
