use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::StmtKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L10",
    title: "A loop uses EXIT or CONTINUE",
    explanation: "With EXIT or CONTINUE, the head of a loop no longer says what runs or when it ends. Put the \
        condition in a WHILE, or in an IF.",
    severity: Severity::Low,
    cwe: &[1119],
    standards: &["PLCopen L10"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "FOR n := 1 TO 9 DO EXIT; END_FOR;")],
    misses: &[block!("VAR n : INT; END_VAR", "WHILE n < 9 DO n := n + 1; END_WHILE;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::statements(subject, &RULE, |site| {
        matches!(site.stmt.kind, StmtKind::Exit | StmtKind::Continue)
            .then(|| "this leaves a turn of the loop early".to_owned())
    })
}
