use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Access, AccessKind};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L13",
    title: "A FOR counter is read after its loop",
    explanation: "The standard does not say what a counter holds once its loop has ended, and controllers differ. \
        Copy the value that you need inside the loop.",
    severity: Severity::Low,
    cwe: &[758],
    standards: &["PLCopen L13"],
    default: false,
    hits: &[block!("VAR i, n : INT; END_VAR", "FOR i := 1 TO 9 DO n := n + 1; END_FOR;", "n := i;")],
    misses: &[block!(
        "VAR i, n : INT; END_VAR",
        "FOR i := 1 TO 9 DO n := i; END_FOR;",
        "FOR i := 1 TO 3 DO n := i; END_FOR;"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let after_loop = |counter: &Access| {
        let mut later =
            subject.uses.accesses_among(counter.site.routine, counter.site.stmt.end..u32::MAX).iter();
        let read = later
            .find(|access| access.expr.key == counter.expr.key)
            .filter(|access| access.kind == AccessKind::Read)?;
        let finding = subject.finding(
            &RULE,
            read.site,
            read.expr.span,
            format!("`{}` is read after its loop", read.expr),
        );
        Some(finding.related(counter.expr.span, "the loop"))
    };
    subject
        .uses
        .accesses
        .iter()
        .filter(|access| access.kind == AccessKind::Counter)
        .filter_map(after_loop)
        .collect()
}
