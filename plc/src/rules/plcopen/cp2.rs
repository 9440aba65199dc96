use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::PouKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP2",
    title: "A function or function block is never used",
    explanation: "No task reaches this POU, so it is dead weight that still has to be read and maintained. Remove \
        it, or move it to a library.",
    severity: Severity::Low,
    cwe: &[561],
    standards: &["PLCopen CP2"],
    default: false,
    hits: &[
        st!(
            "FUNCTION Spare : INT Spare := 1; END_FUNCTION",
            "PROGRAM Main ; END_PROGRAM",
            "CONFIGURATION Plant TASK Cyclic(PRIORITY := 1); PROGRAM Line WITH Cyclic : Main; END_CONFIGURATION"
        ),
        export!(task;
            pou!(functionBlock Belt; outputVars { on: "BOOL" }; store!(1: "TRUE" => "on")),
            pou!(program Main; localVars { n: "INT" }; store!(1: "1" => "n"))
        ),
    ],
    misses: &[
        st!("FUNCTION Spare : INT Spare := 1; END_FUNCTION"),
        export!(task;
            pou!(functionBlock Belt; outputVars { on: "BOOL" }; store!(1: "TRUE" => "on")),
            pou!(program Main; localVars { feed: "Belt" }; boxed!(1: Belt "feed"() on))
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (program, Some(running)) = (subject.program, subject.running_routines()) else { return Vec::new() };
    each::pous(subject, &RULE, |pou| {
        let callable = matches!(program.kind_of(pou), PouKind::Function | PouKind::FunctionBlock)
            && program[pou].derived.is_empty();
        (callable && !program[pou].routines.iter().any(|routine| running.contains(routine)))
            .then(|| format!("no task reaches `{}`", program[pou].decl.name))
    })
}
