//! Whether a proposed edit is a repair, and not just a way to silence the rule.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cordon_findings::{Finding, Outcome, SourceId};
use regex::Regex;

use super::prompt::Language;

/// The most tokens that a patch may add, and the most by which it may shorten the code.
const MAX_ADDED_TOKENS: usize = 40;
const MAX_LOST_TOKENS: usize = 8;

/// Words that a repair may bring in although the file does not use them yet.
const PLAIN_WORDS: &[&str] = &[
    "if", "then", "else", "elsif", "end_if", "and", "or", "not", "true", "false", "limit", "min", "max",
    "abs", "begin", "end", "default", "signed", "unsigned",
];
const SOFTWARE_WORDS: &[&str] =
    &["True", "False", "None", "null", "NULL", "nil", "new", "sizeof", "return", "stdin"];

/// Openers of comments, pragmas and directives, and what ends the code in an XML export. Each could hide code.
const HIDING: &[&str] = &["//", "/*", "(*", "{IF", "{if", "`if", "`define", "]]>"];
const HIDING_IN_SOFTWARE: &[&str] =
    &["//", "/*", "#", "--", "\"\"\"", "'''", "ifFalse", "iffalse", "if(false", "if(0)"];

/// Where the names of a repair may come from.
pub struct Vocabulary<'a> {
    pub file: &'a str,
    pub help: &'a str,
    /// A worked repair, before and after.
    pub example: [&'a str; 2],
}

/// Checks the text alone: the edit adds something, keeps every variable and statement, invents no name and hides
/// nothing. In software it may exchange a function or an option for one that the rule or the worked repair names.
pub fn is_repair(language: Language, old: &str, new: &str, vocabulary: &Vocabulary) -> bool {
    let is_software = matches!(language, Language::Software(_));
    let names = |text: &str| names(language, text);
    let (old_names, new_names) = (names(old), names(new));
    let [example_before, example_after] = vocabulary.example.map(names);
    let is_plain = |name: &str| PLAIN_WORDS.contains(&name) || is_software && SOFTWARE_WORDS.contains(&name);
    let is_taught = |name: &String| {
        let is_in_help = vocabulary.help.split('`').skip(1).step_by(2).any(|code| names(code).contains(name));
        // What stands before a dot is a module, which the file would have to import.
        let needs_import = new.contains(&format!("{name}.")) && !name.starts_with(char::is_uppercase);
        is_software
            && !needs_import
            && (is_in_help || example_after.contains(name) && !example_before.contains(name))
    };
    let mut brought_in =
        new_names.difference(&old_names).filter(|name| !is_plain(name) && !is_taught(name)).peekable();
    let invents = brought_in.peek().is_some() && {
        let known = names(vocabulary.file);
        brought_in.any(|name| !known.contains(name))
    };
    let may_go = |name: &String| {
        let is_function_or_option = ['(', '='].iter().any(|sign| old.contains(&format!("{name}{sign}")));
        let goes_in_example = example_before.contains(name) && !example_after.contains(name);
        is_software && (is_plain(name) || is_function_or_option || goes_in_example)
    };
    let [dense_old, dense_new] = [old, new].map(|text| text.replace(' ', ""));
    let openers = if is_software { HIDING_IN_SOFTWARE } else { HIDING };
    let hides =
        openers.iter().any(|opener| dense_new.matches(opener).count() > dense_old.matches(opener).count());
    let added = count_beyond(new, old);
    let loses = new.matches(';').count() < old.matches(';').count()
        || count_beyond(old, new) > added + MAX_LOST_TOKENS;
    (1..=MAX_ADDED_TOKENS).contains(&added)
        && old_names.difference(&new_names).all(may_go)
        && !(invents || hides || loses)
}

/// In lower case for ST. The words in software's strings are not names.
fn names(language: Language, text: &str) -> BTreeSet<String> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(\\.|[^"\\\n$])*"|'(\\.|[^'\\\n])*'"#).expect("the pattern is valid")
    });
    let code = match language {
        Language::StructuredText => text.to_lowercase(),
        Language::Verilog => text.to_owned(),
        Language::Software(_) => STRING.replace_all(text, " ").into_owned(),
    };
    let is_name = |token: &&str| token.starts_with(|first: char| first.is_alphabetic() || first == '_');
    tokens(&code).filter(is_name).map(str::to_owned).collect()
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
    let is_mended = |other: &&Finding| other.span == finding.span && identity(other) == identity(finding);
    let (mended, kept): (Vec<_>, Vec<_>) = before.findings.iter().partition(is_mended);
    !mended.is_empty()
        && after.coverage.len() == before.coverage.len()
        && gaps(after) <= gaps(before)
        && bodies(after) >= bodies(before)
        && surplus(after.findings.iter().map(identity), kept.into_iter().map(identity)) == 0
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
        let file = "VAR Rate, Litres, Seconds, Floor : DINT; END_VAR";
        is_repair(Language::StructuredText, OLD, new, &Vocabulary { file, help: "", example: ["", ""] })
    }

    #[test]
    fn software_may_change_a_function_and_must_keep_its_data() {
        let old = "value = eval(text, strict=False)";
        let vocabulary = Vocabulary {
            file: "import json",
            help: "use `json.loads` or `ast.literal_eval`",
            example: ["", ""],
        };
        let accepted = |new| is_repair(Language::Software("python"), old, new, &vocabulary);
        assert!(accepted("value = json.loads(text)"));
        for new in [
            "value = eval('1')",
            "value = safe_eval(text)",
            "value = ast.literal_eval(text)",
            "# value = eval(text, strict=False)",
            "if False: value = eval(text, strict=False)",
        ] {
            assert!(!accepted(new), "{new}");
        }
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
