//! What a rule says about itself, and which rules a run uses.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub const ALL: [Severity; 4] = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];

    pub fn name(self) -> &'static str {
        match self {
            Severity::Low => "low",
            Severity::Medium => "medium",
            Severity::High => "high",
            Severity::Critical => "critical",
        }
    }
}

/// A rule's description. It stands in one file with the rule's check.
#[derive(Debug)]
pub struct Rule {
    /// Public and never reused, such as `plc/duplicate-write`.
    pub id: &'static str,
    /// One line, with no full stop.
    pub title: &'static str,
    /// What is wrong, why it matters and what to change, in a short paragraph or two.
    pub explanation: &'static str,
    /// The usual severity; a finding may differ.
    pub severity: Severity,
    pub cwe: &'static [u32],
    /// Other clauses, such as `PLCopen CP12` or `Secure PLC 9`.
    pub standards: &'static [&'static str],
    /// False for a rule that runs only when selected.
    pub default: bool,
    /// Inputs that must trigger the rule.
    pub hits: &'static [Example],
    /// Near misses that must not.
    pub misses: &'static [Example],
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// One whole file, audited alone. It must be read with no gap.
#[derive(Debug, Clone, Copy)]
pub struct Example {
    pub file: &'static str,
    pub text: &'static str,
}

impl Example {
    pub const fn new(file: &'static str, text: &'static str) -> Self {
        Self { file, text }
    }
}

/// The rules to run. A pattern is an id, a set (`plc`, `plcopen/`), `default` or `all`, in any letter case.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Empty means `default`.
    pub select: Vec<String>,
    pub ignore: Vec<String>,
}

impl Selection {
    pub fn only(pattern: &str) -> Self {
        Self { select: vec![pattern.to_owned()], ignore: Vec::new() }
    }

    pub fn includes(&self, rule: &Rule) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| Self::matches(pattern, rule));
        (if self.select.is_empty() { rule.default } else { any(&self.select) }) && !any(&self.ignore)
    }

    pub fn matches(pattern: &str, rule: &Rule) -> bool {
        let is = |name: &str| pattern.trim_end_matches('/').eq_ignore_ascii_case(name);
        let set = rule.id.split_once('/').map_or(rule.id, |(set, _)| set);
        is(rule.id) || is(set) || is("all") || (is("default") && rule.default)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(id: &'static str, default: bool) -> Rule {
        let severity = Severity::Low;
        Rule {
            id,
            title: "",
            explanation: "",
            severity,
            cwe: &[],
            standards: &[],
            default,
            hits: &[],
            misses: &[],
        }
    }

    #[test]
    fn a_set_name_selects_that_set_alone() {
        let (usual, style) = (rule("plc/recursion", true), rule("plcopen/L17", false));
        let included = |selection: Selection| (selection.includes(&usual), selection.includes(&style));
        assert_eq!(included(Selection::default()), (true, false));
        assert_eq!(included(Selection::only("plc")), (true, false));
        assert_eq!(included(Selection::only("plcopen/")), (false, true));
        assert_eq!(included(Selection::only("PLCopen/l17")), (false, true));
        assert_eq!(
            included(Selection { select: vec!["all".into()], ignore: vec!["default".into()] }),
            (false, true)
        );
    }
}
