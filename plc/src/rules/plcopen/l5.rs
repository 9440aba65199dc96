use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::StmtKind;
use crate::model::{AssignKind, Dialect};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L5",
    title: "A contact follows a coil",
    explanation: "A coil in the middle of a rung is easy to miss, and not every controller allows it. Put coils at \
        the right end, on branches of their own.",
    severity: Severity::Low,
    cwe: &[1078],
    standards: &["PLCopen L5"],
    default: false,
    hits: &[ladder!({A: BOOL, B: BOOL, X: BOOL, Y: BOOL}, "XIC(A)OTE(X)XIC(B)OTE(Y);")],
    misses: &[ladder!({A: BOOL, B: BOOL, X: BOOL, Y: BOOL}, "XIC(A)[OTE(X) ,XIC(B) OTE(Y) ];")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::statements(subject, &RULE, |site| {
        let StmtKind::Assign { target, kind: AssignKind::Coil | AssignKind::Set | AssignKind::Reset, .. } =
            &site.stmt.kind
        else {
            return None;
        };
        // Only Logix keeps the order of a rung's elements; the other tools do not let a contact follow a coil.
        let rest = subject.sources[target.span.source]
            .text()
            .get(target.span.end as usize..)
            .filter(|_| subject.program.dialect() == Dialect::Rockwell)?;
        let next = rest.trim_start_matches([')', ' ']);
        (next.starts_with("XIC(") || next.starts_with("XIO("))
            .then(|| format!("a contact follows the coil `{target}`"))
    })
}
