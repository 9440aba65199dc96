use cordon_findings::{Finding, Rule, Severity};

use crate::ir::StmtKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/case-overlap",
    title: "Two CASE labels cover the same value",
    explanation: "Two arms of a CASE claim one value. Only the first runs for it, so the second is dead for that \
        value; often two state constants were given the same number. Give each arm values of its own.",
    severity: Severity::High,
    cwe: &[561],
    standards: &["PLCopen CP2"],
    default: true,
    hits: &[
        block!("VAR mode, n : INT; END_VAR", "CASE mode OF 1..5: n := 1; 5, 6: n := 2; END_CASE;"),
        block!(
            "VAR CONSTANT Fill : INT := 10; Drain : INT := 10; END_VAR VAR mode, n : INT; END_VAR",
            "CASE mode OF Fill: n := 1; Drain: n := 2; END_CASE;"
        ),
    ],
    misses: &[block!("VAR mode, n : INT; END_VAR", "CASE mode OF 1..4: n := 1; 5, 6: n := 2; END_CASE;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_statement(|site| {
        let StmtKind::Case { arms, .. } = &site.stmt.kind else { return };
        let labels = arms.iter().flat_map(|arm| &arm.labels).enumerate();
        let mut labels: Vec<_> =
            labels.filter_map(|(order, label)| Some((label.range()?, order, &label.low))).collect();
        labels.sort_by_key(|&(range, order, _)| (range.0, order));
        let mut furthest = None;
        for &label @ ((low, high), order, expr) in &labels {
            match furthest {
                Some(((_, end), other_order, other)) if low <= end => {
                    let (first, second) = if other_order < order { (other, expr) } else { (expr, other) };
                    let finding = subject.finding(
                        &RULE,
                        site,
                        second.span,
                        format!("an earlier label already covers {low}"),
                    );
                    findings.push(
                        finding.related(first.span, "this one wins").help("give each arm values of its own"),
                    );
                    furthest = if high > end { Some(label) } else { furthest };
                }
                _ => furthest = Some(label),
            }
        }
    });
    findings
}
