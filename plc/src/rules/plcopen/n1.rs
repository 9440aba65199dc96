use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::ExprKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N1",
    title: "Code uses a raw address",
    explanation: "An address in the code says nothing of what it is, and must be found everywhere when the wiring \
        changes. Declare a variable at the address, and use its name.",
    severity: Severity::Low,
    cwe: &[1106],
    standards: &["PLCopen N1"],
    default: false,
    hits: &[
        block!("%QX0.1 := TRUE;"),
        diagram!(localVars { pump: "BOOL" at "%QX0.1" };
            store!(1: "TRUE" => "%QX0.1")
        ),
    ],
    misses: &[
        block!("VAR pump AT %QX0.1 : BOOL; END_VAR", "pump := TRUE;"),
        diagram!(localVars { pump: "BOOL" at "%QX0.1" };
            store!(1: "TRUE" => "pump")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |_, expr| {
        matches!(expr.syntax?.kind, ExprKind::Address(_))
            .then(|| format!("the address `{expr}` is used in place of a name"))
    })
}
