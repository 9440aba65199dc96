use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::{StmtKind, Ty};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP25",
    title: "A value changes type without a conversion",
    explanation: "An implicit conversion that can lose range, sign or precision is easy to overlook, and compilers \
        differ on it. Write the conversion function.",
    severity: Severity::Low,
    cwe: &[704],
    standards: &["PLCopen CP25"],
    default: false,
    hits: &[
        block!("VAR level : REAL; n : INT; END_VAR", "n := level;"),
        ladder!({Level: REAL, Shown: INT}, "MOV(Level,Shown);"),
    ],
    misses: &[
        block!("VAR total : DINT; n : INT; END_VAR", "total := n;"),
        ladder!({Level: INT, Shown: DINT}, "MOV(Level,Shown);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::statements(subject, &RULE, |site| {
        let StmtKind::Assign { target, value, .. } = &site.stmt.kind else { return None };
        let loses = match (&value.ty, &target.ty) {
            (Ty::Int(from), Ty::Int(to)) => !to.holds(from.min()) || !to.holds(from.max()),
            (Ty::Int(from), Ty::Real(to)) => from.bits >= *to,
            (Ty::Real(from), Ty::Real(to)) => from > to,
            (from, to) => from.is_real() && matches!(to, Ty::Int(_)),
        };
        (loses && value.value().is_none()).then(|| {
            format!("`{value}` goes from {} to {} with no conversion", value.ty.name(), target.ty.name())
        })
    })
}
