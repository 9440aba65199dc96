//! Whether a proposed edit is a repair, and not just a way to silence the rule.

use std::collections::{BTreeMap, BTreeSet};

use cordon_findings::{Finding, Outcome, SourceId};

use crate::prompt::Language;

/// The most tokens that a patch may add.
const MAX_ADDED_TOKENS: usize = 40;

/// Words that a repair may bring in although the file does not use them yet.
const PLAIN_WORDS: &[&str] = &[
    "if", "then", "else", "elsif", "end_if", "and", "or", "not", "true", "false", "limit", "min", "max",
    "abs", "begin", "end", "default", "signed", "unsigned",
];

/// Openers of comments, pragmas and directives, and what ends the code in an XML export. Each could hide code.
const HIDING: &[&str] = &["//", "/*", "(*", "{IF", "{if", "`if", "`define", "]]>"];

/// Checks the text alone: the edit adds something, keeps every name, invents none and hides nothing.
pub fn is_repair(language: Language, old: &str, new: &str, file: &str) -> bool {
    let names = |text: &str| -> BTreeSet<String> {
        let names = tokens(text)
            .filter(|token| token.starts_with(|first: char| first.is_alphabetic() || first == '_'));
        names
            .map(|name| if language == Language::Verilog { name.to_owned() } else { name.to_lowercase() })
            .collect()
    };
    let (old_names, new_names) = (names(old), names(new));
    let mut brought_in =
        new_names.difference(&old_names).filter(|name| !PLAIN_WORDS.contains(&name.as_str())).peekable();
    let invents = brought_in.peek().is_some() && {
        let known = names(file);
        brought_in.any(|name| !known.contains(name))
    };
    let hides = HIDING.iter().any(|opener| new.matches(opener).count() > old.matches(opener).count());
    let loses_statement = new.matches(';').count() < old.matches(';').count();
    let added = count_beyond(new, old);
    (1..=MAX_ADDED_TOKENS).contains(&added)
        && old_names.is_subset(&new_names)
        && !(invents || hides || loses_statement)
}

/// Words, and single signs. A Verilog literal such as `4'b0` is one word.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '\'');
    let pieces = text.split_inclusive(move |letter| !in_word(letter));
    let split = pieces.flat_map(move |piece| {
        <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(|letter| !in_word(letter)).len()))
    });
    split.filter(|token| !token.trim().is_empty())
}

/// How many tokens of `text` are not matched by one of `other`.
fn count_beyond(text: &str, other: &str) -> usize {
    surplus(tokens(text), tokens(other))
}

fn surplus<T: Ord>(items: impl Iterator<Item = T>, others: impl Iterator<Item = T>) -> usize {
    let mut counts: BTreeMap<T, isize> = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    others.for_each(|item| *counts.entry(item).or_default() -= 1);
    counts.into_values().map(|count| count.max(0) as usize).sum()
}

/// Checks the rules' second run: the finding is gone, none is new, and no less was read.
pub fn is_accepted(finding: &Finding, before: &Outcome, after: &Outcome) -> bool {
    let gaps =
        |outcome: &Outcome| outcome.coverage.values().map(|coverage| coverage.gaps.len()).sum::<usize>();
    let bodies = |outcome: &Outcome| {
        outcome.coverage.values().flat_map(|file| file.bodies).map(|all| all.read).sum::<u32>()
    };
    let kept = before.findings.iter().filter(|other| !std::ptr::eq(*other, finding));
    after.coverage.len() == before.coverage.len()
        && gaps(after) <= gaps(before)
        && bodies(after) >= bodies(before)
        && surplus(after.findings.iter().map(identity), kept.map(identity)) == 0
}

/// Holds no span, since an edit moves them.
fn identity(finding: &Finding) -> (SourceId, &str, Option<&str>, &str) {
    (finding.span.source, finding.rule.id, finding.symbol.as_deref(), &finding.message)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "Rate := Litres / Seconds;";

    fn accepted(new: &str) -> bool {
        is_repair(Language::StructuredText, OLD, new, "VAR Rate, Litres, Seconds, Floor : DINT; END_VAR")
    }

    #[test]
    fn a_guard_or_a_clamp_is_a_repair() {
        assert!(accepted("IF seconds <> 0 THEN\n Rate := Litres / Seconds;\nEND_IF;"));
        assert!(accepted("Rate := Litres / MAX(Seconds, Floor);"));
    }

    #[test]
    fn deleting_hiding_or_inventing_is_not() {
        for new in [
            "",
            OLD,
            "Rate := Litres;",
            "Rate := Litres / 1;",
            "// Rate := Litres / Seconds;",
            "Rate := 0; (* Litres / Seconds *)",
            "Rate := SafeDivide(Litres, Seconds);",
            "Rate := Litres / Seconds;]]>",
        ] {
            assert!(!accepted(new), "{new}");
        }
        assert!(!accepted(&format!("{OLD}{}", "Rate := Rate + 1;".repeat(9))));
    }
}
