use cordon_findings::{Finding, Rule, Severity};

use crate::model::PouKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP16",
    title: "A task runs something other than a program",
    explanation: "A function or function block that a task runs directly has no caller in the code, which hides \
        when it runs and on what data. Call it from a program.",
    severity: Severity::Low,
    cwe: &[710],
    standards: &["PLCopen CP16"],
    default: false,
    hits: &[st!(
        "FUNCTION_BLOCK Main ; END_FUNCTION_BLOCK",
        "CONFIGURATION Plant TASK Cyclic(PRIORITY := 1); PROGRAM Line WITH Cyclic : Main; END_CONFIGURATION"
    )],
    misses: &[st!(
        "PROGRAM Main ; END_PROGRAM",
        "CONFIGURATION Plant TASK Cyclic(PRIORITY := 1); PROGRAM Line WITH Cyclic : Main; END_CONFIGURATION"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let calls = program.project.tasks.iter().flat_map(|task| &task.calls);
    let direct = calls.filter(|call| {
        program.find_pou(&call.pou).is_some_and(|pou| program.kind_of(pou) != PouKind::Program)
    });
    direct
        .map(|call| {
            Finding::new(&RULE, call.span, format!("a task runs `{}`, which is no program", call.pou))
                .symbol(call.pou.as_str())
        })
        .collect()
}
