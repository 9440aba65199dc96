use cordon_findings::{Finding, Rule, Severity, Span};

use crate::model::Name;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N7",
    title: "A namespace is not named in UpperCamelCase",
    explanation: "A namespace starts every full name in it, so it should be easy to tell from a variable or a \
        constant. Begin each part of its name with a capital, and use no underscore.",
    severity: Severity::Low,
    cwe: &[1099],
    standards: &["PLCopen N7"],
    default: false,
    hits: &[st!(
        "NAMESPACE Plant.filling_line",
        "FUNCTION_BLOCK Valve ; END_FUNCTION_BLOCK",
        "END_NAMESPACE"
    )],
    misses: &[st!(
        "NAMESPACE Plant.FillingLine",
        "FUNCTION_BLOCK Valve ; END_FUNCTION_BLOCK",
        "END_NAMESPACE"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let finding = |(name, span): &(Name, Span)| {
        let part = name.split('.').find(|part| part.starts_with(char::is_lowercase) || part.contains('_'))?;
        let message = format!("`{part}`, in the name of a namespace, is not in UpperCamelCase");
        Some(Finding::new(&RULE, *span, message).symbol(name.as_str()))
    };
    subject.program.project.namespaces.iter().filter_map(finding).collect()
}
