use cordon_findings::{Finding, Rule, Severity, Span};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/C6",
    title: "Comments are in more than one language",
    explanation: "A comment helps only those who can read it. Write every comment in the language of the rest \
        of the project. A language is known by its script or by its commonest words, so a short comment is \
        not judged. A routine is reported once.",
    severity: Severity::Low,
    cwe: &[1113],
    standards: &["PLCopen C6"],
    default: false,
    hits: &[block!(
        "VAR n : INT; END_VAR",
        "n := 0; // the count starts when the belt is empty",
        "n := 1; // this is the first board",
        "n := 2; // der Motor wird nicht gestartet"
    )],
    misses: &[block!(
        "VAR n : INT; END_VAR",
        "n := 0; // der Zähler wird auf null gesetzt",
        "n := 1; // Reset",
        "n := 2; // der Motor wird nicht gestartet"
    )],
};

/// Short words that are common in one language, and rare in the others and in code.
const WORDS: &[(&str, &str)] = &[
    ("English", "the is are this that with when from has be will should it was"),
    ("German", "der die das und nicht wird ist wenn mit für von auf ein eine werden zum oder"),
    ("French", "le les est pour dans une avec sur pas du au sont"),
    ("Spanish", "el los las está cuando y hay por"),
    ("Portuguese", "não são uma com os ao foi é"),
    ("Italian", "il della che è gli di nel sono"),
    ("Dutch", "het een niet wordt voor van zijn naar"),
];

const SCRIPTS: &[(&str, std::ops::RangeInclusive<char>)] = &[
    ("a language in Cyrillic script", '\u{400}'..='\u{4ff}'),
    ("Chinese or Japanese", '\u{3040}'..='\u{9fff}'),
    ("Korean", '\u{ac00}'..='\u{d7af}'),
];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let judged = |&span: &Span| Some((span, language(subject.sources.slice(span))?));
    let bodies = program.source_routines().filter_map(|routine| program[routine].body);
    let mut all: Vec<_> = bodies.flat_map(|body| &body.comments).filter_map(judged).map(|it| it.1).collect();
    all.sort_unstable();
    let Some(&[usual, ..]) = all.chunk_by(PartialEq::eq).max_by_key(|same| same.len()) else {
        return Vec::new();
    };
    each::bodies(subject, &RULE, |_, body| {
        let other = body.comments.iter().filter_map(judged).find(|&(_, language)| language != usual);
        Vec::from_iter(other.map(|(span, language)| {
            (span, format!("this comment is in {language}, and most are in {usual}"))
        }))
    })
}

fn language(comment: &str) -> Option<&'static str> {
    let is_in = |letters: &std::ops::RangeInclusive<char>| {
        comment.chars().filter(|it| letters.contains(it)).count() >= 4
    };
    if let Some((name, _)) = SCRIPTS.iter().find(|(_, letters)| is_in(letters)) {
        return Some(name);
    }
    let comment = comment.to_lowercase();
    let words: Vec<_> = comment.split_whitespace().collect();
    let counts =
        WORDS.iter().map(|&(name, common)| (common.split(' ').filter(|it| words.contains(it)).count(), name));
    counts.max().filter(|&(count, _)| count >= 2).map(|(_, name)| name)
}
