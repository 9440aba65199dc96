use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::{BinaryOp, ExprKind};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L15",
    title: "AND and OR are mixed without parentheses",
    explanation: "AND binds tighter than XOR and OR, which many readers and some authors get wrong. Add \
        parentheses that say what is meant.",
    severity: Severity::Low,
    cwe: &[783],
    standards: &["PLCopen L15"],
    default: false,
    hits: &[block!("VAR a, b, c : BOOL; END_VAR", "a := a OR b AND c;")],
    misses: &[block!("VAR a, b, c : BOOL; END_VAR", "a := a OR (b AND c);")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |site, expr| {
        let ExprKind::Binary(outer, left, right) =
            &expr.syntax.filter(|_| subject.program[site.routine].is_text())?.kind
        else {
            return None;
        };
        let tighter = outer.precedence() + 1..=BinaryOp::And.precedence();
        [left, right].iter().find_map(|side| match side.kind {
            ExprKind::Binary(inner, ..) if tighter.contains(&inner.precedence()) => {
                Some(format!("{} and {} are mixed without parentheses", inner.symbol(), outer.symbol()))
            }
            _ => None,
        })
    })
}
