use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::{StmtKind, walk};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP9",
    title: "A routine is too complex",
    explanation: "A routine of ST with more than 20 decisions has too many paths to review or test. Split it into \
        smaller ones.",
    severity: Severity::Low,
    cwe: &[1121],
    standards: &["PLCopen CP9"],
    default: false,
    hits: &[block!(
        "VAR n : INT; END_VAR",
        "CASE n OF 1: n := 0; 2: n := 0; 3: n := 0; 4: n := 0; 5: n := 0; 6: n := 0; 7: n := 0;",
        "8: n := 0; 9: n := 0; 10: n := 0; 11: n := 0; 12: n := 0; 13: n := 0; 14: n := 0;",
        "15: n := 0; 16: n := 0; 17: n := 0; 18: n := 0; 19: n := 0; 20: n := 0; 21: n := 0;",
        "END_CASE;"
    )],
    misses: &[block!("VAR n : INT; END_VAR", "IF n > 9 THEN n := 0; END_IF;")],
};

const MOST_DECISIONS: usize = 20;

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::bodies(subject, &RULE, |id, _| {
        let (routine, mut decisions) = (&subject.program[id], 0);
        walk(&routine.code, &mut |stmt| {
            decisions += match &stmt.kind {
                StmtKind::If { branches, .. } => branches.len(),
                StmtKind::Case { arms, .. } => arms.len(),
                _ => stmt.is_loop().into(),
            }
        });
        let span = routine.member.map_or(subject.program[routine.pou].decl.span, |member| member.span);
        Vec::from_iter(
            (routine.is_text() && decisions > MOST_DECISIONS).then(|| {
                (span, format!("the routine has {decisions} decisions, more than {MOST_DECISIONS}"))
            }),
        )
    })
}
