use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::ExprKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP1",
    title: "A member is reached by address",
    explanation: "Code that reads part of a structure or array through its address breaks silently when the layout \
        changes. Use the name of the member.",
    severity: Severity::Low,
    cwe: &[1102],
    standards: &["PLCopen CP1"],
    default: false,
    hits: &[
        st!(
            "PROGRAM Main VAR table AT %MB0 : ARRAY[0..7] OF BYTE; n : BYTE; END_VAR",
            "n := %MB3;",
            "END_PROGRAM"
        ),
        diagram!(localVars { table: "ARRAY[0..7] OF BYTE" at "%MB0", n: "BYTE" };
            store!(1: "%MB3" => "n")
        ),
    ],
    misses: &[
        st!(
            "PROGRAM Main VAR table AT %MB0 : ARRAY[0..7] OF BYTE; n : BYTE; END_VAR",
            "n := table[3];",
            "END_PROGRAM"
        ),
        diagram!(localVars { table: "ARRAY[0..7] OF BYTE" at "%MB0", n: "BYTE" };
            store!(1: "table[3]" => "n")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |_, expr| {
        let ExprKind::Address(_) = expr.syntax?.kind else { return None };
        let holder = subject
            .uses
            .neighbours(expr.place()?.root)
            .iter()
            .map(|&var| &subject.program[var])
            .find(|var| !var.ty.is_elementary())?;
        Some(format!("`{expr}` lies within `{}`", holder.name))
    })
}
