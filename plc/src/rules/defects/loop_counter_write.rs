use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::AccessKind;
use crate::ir::StmtKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/loop-counter-write",
    title: "A FOR counter is assigned in its loop",
    explanation: "The standard forbids changing a FOR counter within its loop, and controllers differ in what then \
        happens: turns are skipped or repeated, or the loop never ends. An inner loop on the same \
        counter does the same. Use EXIT to stop early, a WHILE loop to step unevenly, and a counter of \
        its own for each loop.",
    severity: Severity::Medium,
    cwe: &[1095],
    standards: &["PLCopen L22", "CODESYS SA0072"],
    default: true,
    hits: &[
        block!("VAR i, n : INT; END_VAR", "FOR i := 1 TO 9 DO IF n > 3 THEN i := 9; END_IF; END_FOR;"),
        block!(
            "VAR i, n : INT; END_VAR",
            "FOR i := 1 TO 9 DO FOR i := 1 TO 3 DO n := n + 1; END_FOR; END_FOR;"
        ),
    ],
    misses: &[block!("VAR i, n : INT; END_VAR", "FOR i := 1 TO 9 DO n := n + i; END_FOR;", "i := 0;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_statement(|site| {
        let StmtKind::For(each) = &site.stmt.kind else { return };
        let (counter, body) = (&each.counter, site.stmt.number + 1..site.stmt.end);
        for write in subject
            .uses
            .accesses_among(site.routine, body)
            .iter()
            .filter(|it| it.writes() && it.expr.key == counter.key)
        {
            let nested = write.kind == AccessKind::Counter;
            let (span, message) =
                (write.expr.span, format!("the loop counter `{counter}` is changed within its loop"));
            let help =
                if nested { "give the inner loop a counter of its own" } else { "use EXIT, or a WHILE loop" };
            let finding = subject
                .finding(&RULE, write.site, span, message)
                .related(counter.span, "the loop counts with it");
            findings
                .push(finding.severity(if nested { Severity::High } else { Severity::Medium }).help(help));
        }
    });
    findings
}
