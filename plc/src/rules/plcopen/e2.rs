use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::{ExprKind, Ty};
use crate::model::BinaryOp;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/E2",
    title: "Pointer arithmetic is used",
    explanation: "A computed pointer escapes every bounds check, and depends on how the compiler lays data out. \
        Index an array instead.",
    severity: Severity::Low,
    cwe: &[468],
    standards: &["PLCopen E2"],
    default: false,
    hits: &[
        block!("VAR p, q : POINTER TO INT; past : BOOL; END_VAR", "p := p + 2;"),
        diagram!(localVars { p: "POINTER TO INT", q: "POINTER TO INT", past: "BOOL" };
            boxed!(1: ADD(IN1: "q", IN2: "2") OUT => "p")
        ),
    ],
    misses: &[
        block!("VAR p, q : POINTER TO INT; past : BOOL; END_VAR", "p := q;"),
        diagram!(localVars { p: "POINTER TO INT", q: "POINTER TO INT", past: "BOOL" };
            store!(1: "q" => "p")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |_, expr| {
        (matches!(expr.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..))
            && matches!(expr.ty, Ty::Pointer(_)))
        .then(|| format!("`{expr}` computes with a pointer"))
    })
}
