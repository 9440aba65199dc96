use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::StmtKind;
use crate::model::Language;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP19",
    title: "A jump is used",
    explanation: "Jumps hide which code runs, and one that goes backward can hold up the scan. Use IF, CASE and \
        loops.",
    severity: Severity::Low,
    cwe: &[1119],
    standards: &["PLCopen CP19"],
    default: false,
    hits: &[
        block!("VAR n : INT; END_VAR", "again: n := n + 1;", "IF n < 9 THEN JMP again; END_IF;"),
        ladder!({Go: BOOL, Fan: BOOL}, "XIO(Go)JMP(Done);", "OTE(Fan);", "LBL(Done)NOP();"),
    ],
    misses: &[
        block!("VAR n : INT; END_VAR", "WHILE n < 9 DO n := n + 1; END_WHILE;"),
        ladder!({Go: BOOL, Fan: BOOL}, "XIC(Go)OTE(Fan);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::statements(subject, &RULE, |site| match site.stmt.kind {
        // An instruction list has nothing else to branch with.
        StmtKind::Jump(label) if subject.program[site.routine].body?.language != Language::Il => {
            Some(format!("this jumps to `{label}`"))
        }
        _ => None,
    })
}
