use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::Dialect;
use crate::rules::Subject;
use crate::st::{Text, parse_body};

pub static RULE: Rule = Rule {
    id: "plcopen/C4",
    title: "Code is commented out",
    explanation: "Code in a comment is not compiled, tested or kept up to date, and readers cannot tell whether it \
        should come back. Delete it; version control keeps it.",
    severity: Severity::Low,
    cwe: &[1041],
    standards: &["PLCopen C4"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "// n := n + 1;", "n := 2;")],
    misses: &[block!("VAR n : INT; END_VAR", "// n counts the boards", "n := 2;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::comments(subject, &RULE, |text| {
        let code = text.get(2..)?.trim_end_matches("*)").trim_end_matches("*/").trim();
        let looks_like_code =
            code.contains(":=") && (code.ends_with(';') || code.to_ascii_uppercase().ends_with("END_IF"));
        let parses = || {
            parse_body(&Text::verbatim(code, cordon_findings::SourceId(0), 0), Dialect::Iec).errors.is_empty()
        };
        (looks_like_code && parses()).then_some("this comment holds code")
    })
}
