use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::{ExprKind, Ty};
use crate::model::BinaryOp;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/E3",
    title: "Pointers are compared by order",
    explanation: "Which of two variables lies first in memory is up to the compiler, and can change with an online \
        change. Compare pointers only with = and <>.",
    severity: Severity::Low,
    cwe: &[758],
    standards: &["PLCopen E3"],
    default: false,
    hits: &[
        block!("VAR p, q : POINTER TO INT; past : BOOL; END_VAR", "past := p > q;"),
        diagram!(localVars { p: "POINTER TO INT", q: "POINTER TO INT", past: "BOOL" };
            boxed!(1: GT(IN1: "p", IN2: "q") OUT => "past")
        ),
    ],
    misses: &[
        block!("VAR p, q : POINTER TO INT; past : BOOL; END_VAR", "past := p <> q;"),
        diagram!(localVars { p: "POINTER TO INT", q: "POINTER TO INT", past: "BOOL" };
            boxed!(1: NE(IN1: "p", IN2: "q") OUT => "past")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |_, expr| {
        let ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge, left, right) =
            &expr.kind
        else {
            return None;
        };
        matches!(left.ty.common(&right.ty), Ty::Pointer(_))
            .then(|| format!("`{expr}` compares pointers by order"))
    })
}
