use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::StmtKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L17",
    title: "An IF has no ELSE",
    explanation: "Without an ELSE, a reader cannot tell whether the other case was thought of, and variables keep \
        whatever they held. Add one, even if it only says that nothing is to be done.",
    severity: Severity::Low,
    cwe: &[478],
    standards: &["PLCopen L17"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "IF n > 9 THEN n := 0; END_IF;")],
    misses: &[block!("VAR n : INT; END_VAR", "IF n > 9 THEN n := 0; ELSE ; END_IF;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::statements(subject, &RULE, |site| {
        let StmtKind::If { branches, otherwise } = &site.stmt.kind else { return None };
        let last =
            branches.last().filter(|_| otherwise.is_empty() && subject.program[site.routine].is_text())?;
        // An `ELSE` that holds no statement shows only in the text.
        let start = last.body.last().map_or(last.condition.span, |stmt| stmt.span).end;
        let tail =
            subject.sources.slice(cordon_findings::Span { start, ..site.stmt.span }).to_ascii_uppercase();
        (tail.contains("END_IF") && !tail.contains("ELSE")).then(|| "this IF has no ELSE".to_owned())
    })
}
