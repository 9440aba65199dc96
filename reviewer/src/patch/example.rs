//! Worked repairs. One of the same kind as the finding teaches a small model the form of the answer and of the mend.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use cordon_findings::Rule;
use serde::Deserialize;

use super::prompt::Language;
use crate::diff_text::DiffText;
use crate::tree::words;

#[derive(Debug, Deserialize)]
pub struct Example {
    /// `st`, `verilog` or the name of a software profile.
    language: String,
    #[serde(default)]
    rules: Vec<String>,
    #[serde(default)]
    cwe: Vec<u32>,
    pub fault: String,
    pub code: DiffText,
}

static EXAMPLES: LazyLock<Vec<Example>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        repair: Vec<Example>,
    }
    toml::from_str::<File>(include_str!("../../repairs.toml")).expect("the repairs are valid").repair
});

impl Example {
    /// Of the same rule, or else the same weakness, or else the same language; and of those, the one that
    /// shares most words with the code.
    pub fn nearest(rule: &Rule, language: Language, code: &str) -> Option<&'static Self> {
        let likeness = |example: &&Self| {
            let (is_same_language, is_software) =
                (example.language == language.key(), !example.cwe.is_empty());
            let is_same_weakness = example.cwe.iter().any(|cwe| rule.cwe.contains(cwe));
            let is_same_rule = example.rules.iter().any(|id| id == rule.id);
            (
                is_same_rule,
                is_software == matches!(language, Language::Software(_)),
                is_same_weakness,
                is_same_language,
                words(&example.code.before())
                    .filter(|word| words(code).any(|own| own == *word))
                    .collect::<BTreeSet<_>>()
                    .len(),
            )
        };
        // Of equals, the first.
        EXAMPLES.iter().rev().max_by_key(likeness)
    }

    pub fn language_name(&self) -> &str {
        Language::name_of(&self.language)
    }
}
