//! Which findings a request means.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, Result};
use crate::report::FindingEntry;

const ORDINALS: [&str; 10] =
    ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];
const SHORTEST_ID: usize = 6;

/// Their places in the list: by number, id, file and line, rule or severity. `None` if it names none.
pub fn named(request: &str, findings: &[FindingEntry]) -> Result<Option<Vec<usize>>> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^#?(\d{1,5})(st|nd|rd|th)?$").expect("a valid pattern"));
    let request = request.to_lowercase();
    let words: Vec<&str> = request
        .split([' ', ','])
        .map(|word| word.trim_matches(['?', '!', '.', '`', '"', '(', ')']))
        .collect();
    let (mut numbers, mut lines) = (Vec::new(), Vec::new());
    for (index, &word) in words.iter().enumerate() {
        let given = NUMBER.captures(word).and_then(|found| found[1].parse::<usize>().ok());
        match (index.checked_sub(1).map(|before| words[before]), given) {
            (Some("line"), Some(line)) => lines.push(line),
            // As in "can it be 0?"
            (_, Some(0)) if index > 1 => {}
            (_, Some(number)) => numbers.push(number),
            (Some("the"), _) if word == "last" => numbers.push(findings.len()),
            _ if ["worst", "top"].contains(&word) && !words.contains(&"case") => numbers.push(1),
            _ => numbers.extend(ORDINALS.iter().position(|ordinal| *ordinal == word).map(|place| place + 1)),
        }
    }
    if let Some(&first) = numbers.first() {
        let known: Vec<usize> = numbers
            .iter()
            .filter_map(|number| number.checked_sub(1))
            .filter(|&place| place < findings.len())
            .collect();
        return match (1..=findings.len()).contains(&first) {
            true => Ok(Some(known)),
            false => Err(Error::Usage(format!(
                "there is no finding {first}; the last report has {}",
                findings.len()
            ))),
        };
    }

    let tests: [&dyn Fn(&FindingEntry) -> bool; 4] = [
        &|finding| words.iter().any(|word| word.len() >= SHORTEST_ID && finding.id.starts_with(word)),
        &|finding| words.contains(&finding.rule.to_lowercase().as_str()),
        &|finding| words.iter().any(|word| is_at(finding, word)),
        &|finding| words.contains(&finding.severity.name()),
    ];
    let mut tests: Vec<_> = tests.into_iter().filter(|test| findings.iter().any(test)).collect();
    let is_on_line = |finding: &FindingEntry| lines.contains(&(finding.location.line as usize));
    if !lines.is_empty() {
        tests.push(&is_on_line);
    }
    let is_severity =
        |word: &&str| cordon_findings::Severity::ALL.iter().any(|severity| severity.name() == *word);
    match Vec::from_iter((0..findings.len()).filter(|&place| tests.iter().all(|test| test(&findings[place]))))
    {
        _ if tests.is_empty() && !words.iter().any(is_severity) => Ok(None),
        found if found.is_empty() || tests.is_empty() => {
            Err(Error::Usage("the last report has no such finding".to_owned()))
        }
        found => Ok(Some(found)),
    }
}

/// The places of the findings that share most words with the request: those of a rule's id, and the names in a message.
pub fn described(request: &str, findings: &[FindingEntry]) -> Vec<usize> {
    let asked = words_in(request);
    let shared = |finding: &FindingEntry| {
        let names = finding.message.split('`').skip(1).step_by(2);
        let own: BTreeSet<String> =
            names.chain(finding.rule.rsplit('/').take(1)).flat_map(words_in).collect();
        own.intersection(&asked).count()
    };
    let scores: Vec<usize> = findings.iter().map(shared).collect();
    let best = scores.iter().max().filter(|&&best| best > 0);
    (0..findings.len()).filter(|&place| Some(&scores[place]) == best).collect()
}

fn words_in(text: &str) -> BTreeSet<String> {
    const COMMON: [&str; 6] = ["the", "and", "not", "for", "this", "code"];
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(str::to_lowercase);
    words.filter(|word| word.len() > 2 && !COMMON.contains(&word.as_str())).collect()
}

/// What a request means that names no finding: `current` for "it", or else those that it describes.
pub fn implied(request: &str, findings: &[FindingEntry], current: Option<usize>) -> Option<Vec<usize>> {
    let is_pronoun = |word: &str| ["it", "that", "this"].contains(&word.trim_end_matches(['?', '.', '!']));
    let described = described(request, findings);
    let is_meant = |place: &usize| request.split(' ').any(is_pronoun) || described.contains(place);
    current.filter(is_meant).map(|place| vec![place]).or(Some(described).filter(|places| !places.is_empty()))
}

/// `word` is the end of a path, with or without `:LINE`.
fn is_at(finding: &FindingEntry, word: &str) -> bool {
    let (path, line) = word.split_once(':').map_or((word, None), |(path, line)| (path, line.parse().ok()));
    let (own, given) = (format!("/{}", finding.location.path.to_lowercase()), format!("/{path}"));
    (own.ends_with(&given) || given.ends_with(&own))
        && line.is_none_or(|line: u32| line == finding.location.line)
}
