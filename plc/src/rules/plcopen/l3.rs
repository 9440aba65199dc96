use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::Language;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L3",
    title: "A network is too large",
    explanation: "A function block network with more than 32 operands does not fit a screen, and its order of \
        execution is hard to follow. Split it.",
    severity: Severity::Low,
    cwe: &[1080],
    standards: &["PLCopen L3"],
    default: false,
    hits: &[logix!(
        "<Programs><Program Name=\"Line\"><Routines><Routine Name=\"Main\" Type=\"FBD\"><FBDContent><Sheet Number=\"1\">",
        "<IRef ID=\"0\" Operand=\"T[A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A,A]\"/>",
        "<ORef ID=\"1\" Operand=\"B\"/><Wire FromID=\"0\" ToID=\"1\"/></Sheet></FBDContent></Routine></Routines></Program></Programs>"
    )],
    misses: &[
        ladder!({Go: BOOL, Fan: BOOL}, "XIC(Go)OTE(Fan);"),
        diagram!(localVars { a: "BOOL", b: "BOOL" };
            store!(1: "a" => "b")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::large_rungs(subject, &RULE, Language::Fbd, 32)
}
