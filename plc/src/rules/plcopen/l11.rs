use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L11",
    title: "A line is too long",
    explanation: "A line of more than 80 characters is cut off in an online view and in print. Break it.",
    severity: Severity::Low,
    cwe: &[1078],
    standards: &["PLCopen L11"],
    default: false,
    hits: &[block!(
        "VAR n : INT; END_VAR",
        "n := 1000 + 1000 + 1000 + 1000 + 1000 + 1000 + 1000 + 1000 + 1000 + 1000 + 1000 + 1000;"
    )],
    misses: &[block!("VAR n : INT; END_VAR", "n := 1;")],
};

const LONGEST: usize = 80;

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::bodies(subject, &RULE, |_, body| {
        let lengths = each::lines(subject, body).map(|(span, line)| {
            (span, line.trim_start_matches("<![CDATA[").trim_end_matches("]]>").chars().count())
        });
        lengths
            .filter(|&(_, length)| length > LONGEST)
            .map(|(span, length)| (span, format!("the line has {length} characters, more than {LONGEST}")))
            .collect()
    })
}
