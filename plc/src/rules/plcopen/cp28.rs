use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::{ExprKind, Ty};
use crate::model::BinaryOp;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP28",
    title: "Times are compared for exact equality",
    explanation: "A clock or timer moves on by a whole scan at a time, so it can step over the value and the test \
        is never true. Compare with >= or <=.",
    severity: Severity::Low,
    cwe: &[697],
    standards: &["PLCopen CP28"],
    default: false,
    hits: &[
        block!("VAR delay : TON; late : BOOL; END_VAR", "late := delay.ET = T#2s;"),
        diagram!(localVars { waited: "TIME", late: "BOOL" };
            boxed!(1: EQ(IN1: "waited", IN2: "T#2s") OUT => "late")
        ),
    ],
    misses: &[
        block!("VAR delay : TON; late : BOOL; END_VAR", "late := delay.ET >= T#2s;"),
        diagram!(localVars { waited: "TIME", late: "BOOL" };
            boxed!(1: GE(IN1: "waited", IN2: "T#2s") OUT => "late")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |_, expr| {
        let ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, left, right) = &expr.kind else { return None };
        let timed = [left, right]
            .iter()
            .all(|side| matches!(side.ty, Ty::Time { .. } | Ty::TimeOfDay) && side.truth() != Some(false));
        timed.then(|| format!("`{expr}` compares times exactly"))
    })
}
