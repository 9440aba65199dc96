use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::StmtKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP14",
    title: "A POU returns early",
    explanation: "With several exits, code at the end of a POU does not always run, which is easy to miss when \
        changing it. Use IF, and leave at the end.",
    severity: Severity::Low,
    cwe: &[1119],
    standards: &["PLCopen CP14"],
    default: false,
    hits: &[
        block!("VAR n : INT; END_VAR", "IF n > 9 THEN RETURN; END_IF;", "n := n + 1;"),
        ladder!({Go: BOOL, Fan: BOOL}, "XIO(Go)RET();", "OTE(Fan);"),
    ],
    misses: &[
        block!("VAR n : INT; END_VAR", "IF n <= 9 THEN n := n + 1; END_IF;"),
        ladder!({Go: BOOL, Fan: BOOL}, "XIC(Go)OTE(Fan);", "RET();"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::statements(subject, &RULE, |site| {
        let early =
            matches!(site.stmt.kind, StmtKind::Return) && site.stmt.end < subject.program[site.routine].size;
        early.then(|| "this is a second exit".to_owned())
    })
}
