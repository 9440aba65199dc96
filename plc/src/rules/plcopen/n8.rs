use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N8",
    title: "A name has unusual characters",
    explanation: "A name with spaces, marks or letters beyond ASCII, or one that starts with a digit, does not \
        survive a move to another tool or HMI. Use letters, digits and underscores.",
    severity: Severity::Low,
    cwe: &[1099],
    standards: &["PLCopen N8"],
    default: false,
    hits: &[block!("VAR größe : INT; END_VAR", ";")],
    misses: &[block!("VAR size_2 : INT; END_VAR", ";")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::names(subject, &RULE, |name| {
        let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && !name.starts_with(|letter: char| letter.is_ascii_digit());
        // A module tag or a bare address is named by the tool.
        (!plain && !name.contains([':', '%'])).then(|| format!("`{name}` is not a portable name"))
    })
}
