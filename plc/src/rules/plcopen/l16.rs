use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L16",
    title: "Tabs and spaces are mixed",
    explanation: "Code that is indented with both looks different in each editor, and its nesting can then \
        mislead. Use one of them throughout.",
    severity: Severity::Low,
    cwe: &[1114],
    standards: &["PLCopen L16"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "    n := 1;", "\tn := 2;")],
    misses: &[block!("VAR n : INT; END_VAR", "\tn := 1;", "\tn := 2;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::bodies(subject, &RULE, |_, body| {
        let mut indents = each::lines(subject, body)
            .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('<'))
            .filter_map(|(span, line)| {
                Some((span, line.chars().next().filter(|first| first.is_whitespace())?))
            });
        let first = indents.next().map(|(_, first)| first);
        Vec::from_iter(
            indents
                .find(|&(_, other)| Some(other) != first)
                .map(|(span, _)| (span, "the routine is indented with both tabs and spaces".to_owned())),
        )
    })
}
