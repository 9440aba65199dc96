use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::{ExprKind, Ty};
use crate::model::BinaryOp;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP22",
    title: "A variable's type does not fit its use",
    explanation: "A BYTE or WORD holds a pattern of bits and has no arithmetic in the standard, and a real that \
        counts in ones stops counting at 16,777,216. Use an integer type for both.",
    severity: Severity::Low,
    cwe: &[704],
    standards: &["PLCopen CP22"],
    default: false,
    hits: &[
        block!("VAR length : WORD; END_VAR", "length := length * 2;"),
        block!("VAR boards : REAL; END_VAR", "boards := boards + 1.0;"),
        ladder!({Board: BOOL, Boards: REAL}, "XIC(Board)ADD(Boards,1,Boards);"),
    ],
    misses: &[
        block!("VAR flags : WORD; length : UINT; END_VAR", "flags := flags AND 16#FF; length := length * 2;"),
        block!("VAR level : REAL; END_VAR", "level := level + 1.0;", "level := level * 0.9;"),
        ladder!({Board: BOOL, Boards: DINT}, "XIC(Board)ADD(Boards,1,Boards);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut computed = rustc_hash::FxHashSet::default();
    subject.for_each_expression(|_, expr| {
        if let ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, left, right) =
            &expr.kind
            && !matches!(expr.ty, Ty::Pointer(_))
        {
            computed.extend([left, right].iter().filter_map(|side| Some(side.place()?.leaf())));
        }
    });
    each::variables(subject, &RULE, |id, var| match var.ty {
        Ty::Int(int) if int.pattern && computed.contains(&id) => {
            Some(format!("`{}` is a {}, and is used in arithmetic", var.name, int.name()))
        }
        Ty::Real(32) if computed.contains(&id) => {
            let counter = subject.counter(subject.uses.of_variable(id).first()?.expr)?;
            (counter.increments.iter().all(|write| write.increment() == Some(1.0)))
                .then(|| format!("`{}` is a REAL, and only counts", var.name))
        }
        _ => None,
    })
}
