//! Clause numbers, identifiers and sentences.

use std::sync::LazyLock;

use regex::Regex;

/// A regular expression that is built on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// `4.2.1`, `A.3`, `REQ-PLC-012`, `CP12`, `Rule 15.5`
static LEADING_ID: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"(?x) ^ [\ \t|*_\[\#>-]*
        ( (?: (?:Rule|Clause|Section|Requirement|Directive|Article|§) \ ? )? (?: [0-9]{1,3} | [A-Z] ) (?: \.[0-9]{1,3} )+
        | (?: Rule|Clause|Requirement|Directive|Article|§ ) \ ? [0-9]{1,3}
        | [A-Z]{1,8} (?: [-_][A-Z]{1,8} )* [-_.]? [0-9]{1,5} (?: [-.][0-9A-Z]{1,4} )* )
        (?: [*_\]]* [.:)] [*_\]]* (?:[\ \t\n]|$) | [*_\]]+ [\ \t\n] | [\ \t\n]+ [|A-Z(*\[–—-] | $ )"
    )
});

/// The clause id that a heading, paragraph or table row starts with.
pub fn leading_id(text: &str) -> Option<&str> {
    Some(LEADING_ID.captures(text)?.get(1)?.as_str())
}

/// The words of a text that must match whole, in lower case: `4.2.1`, `CWE-369`, `always_ff`, `plc/no-effect`.
pub fn identifiers(text: &str) -> impl Iterator<Item = String> {
    let joins = |letter: char| matches!(letter, '.' | '-' | '_' | '/' | ':');
    let words = text.split(move |letter: char| !letter.is_alphanumeric() && !joins(letter));
    let words = words.map(move |word| word.trim_matches(joins));
    let has_both = |word: &str| word.contains(char::is_alphabetic) && word.contains(char::is_numeric);
    let is_identifier =
        move |word: &&str| word.len() <= 64 && (word.contains(['.', '_', '/', ':']) || has_both(word));
    words.filter(is_identifier).map(str::to_lowercase)
}

/// Pieces that together are the whole text.
pub fn sentences(text: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    for end in pattern!(r#"[.!?][)"'*_]*[ \t\r\n]+[^a-z \t\r\n]"#).find_iter(text) {
        let next = text.floor_char_boundary(end.end() - 1);
        let last_word = text[start..end.start()].rsplit([' ', '\n', '(']).next().unwrap_or_default();
        let is_label = end.start() - start == last_word.len() && last_word.contains(char::is_numeric);
        if !is_label && !["e.g", "i.e", "vs", "cf", "No", "Fig", "Sec"].contains(&last_word) {
            found.push(&text[start..next]);
            start = next;
        }
    }
    found.push(&text[start..]);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clause_ids_are_told_from_ordinary_numbers() {
        for (text, id) in [
            ("4.2.1 The valve shall close.", Some("4.2.1")),
            ("**A.3** Timers", Some("A.3")),
            ("| REQ-PLC-012 | One writer |", Some("REQ-PLC-012")),
            ("Rule 15.5: one exit", Some("Rule 15.5")),
            ("CP12. Outputs", Some("CP12")),
            ("2.5 volts is the limit.", None),
            ("1. Open the valve.", None),
            ("SHA256 is preferred.", None),
        ] {
            assert_eq!(leading_id(text), id, "{text}");
        }
    }

    #[test]
    fn identifiers_keep_their_punctuation() {
        let found: Vec<String> =
            identifiers("See 4.2.1, CWE-369 and `always_ff`. A well-known end.").collect();
        assert_eq!(found, ["4.2.1", "cwe-369", "always_ff"]);
    }

    #[test]
    fn sentences_do_not_end_at_an_abbreviation_or_a_label() {
        let text = "4.1. Use a guard, e.g. IF. Never skip it.\nÉnd.";
        assert_eq!(sentences(text), ["4.1. Use a guard, e.g. IF. ", "Never skip it.\n", "Énd."]);
    }
}
