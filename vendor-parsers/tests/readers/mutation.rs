//! Every reader, and then every rule, on seeded random damage to the fixtures.

use cordon_findings::Selection;
use cordon_plc::{Options, print};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

/// What may stand in for a token: numbers at the edges of their types, and marks that open or close something.
const TOKENS: &[&str] = &[
    "",
    "0",
    "-1",
    "255",
    "65536",
    "4294967295",
    "9223372036854775808",
    "1e999",
    "é",
    "(",
    ")",
    "[",
    "]",
    "'",
    "\"",
    ";",
    ",",
    ":",
    ".",
    "#",
    "%",
    "$",
    "{",
    "(*",
    "\n",
];

#[derive(Debug, Clone)]
enum Damage {
    Replace(Index, &'static str),
    /// Another word of the same file takes the place of one, which leaves the syntax whole and muddles references.
    Confuse(Index, Index),
    DropLine(Index),
    CopyLine(Index, Index),
}

fn damage() -> impl Strategy<Value = Damage> {
    let pair = || any::<(Index, Index)>();
    prop_oneof![
        (any::<Index>(), prop::sample::select(TOKENS)).prop_map(|(at, token)| Damage::Replace(at, token)),
        pair().prop_map(|(at, other)| Damage::Confuse(at, other)),
        any::<Index>().prop_map(Damage::DropLine),
        pair().prop_map(|(at, other)| Damage::CopyLine(at, other)),
    ]
}

fn damaged(text: &str, damage: &Damage) -> String {
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (old, new) = match damage {
        _ if words.is_empty() => return text.to_owned(),
        Damage::Replace(at, token) => (*at.get(&words), *token),
        Damage::Confuse(at, other) => (*at.get(&words), *other.get(&words)),
        Damage::DropLine(at) => (*at.get(&lines), ""),
        Damage::CopyLine(at, other) => (&at.get(&lines)[..0], *other.get(&lines)),
    };
    let start = old.as_ptr() as usize - text.as_ptr() as usize;
    [&text[..start], new, &text[start + old.len()..]].concat()
}

/// Reads, prints and checks some files, and gives the gaps that a crash left.
fn crashes(files: &[(&str, &str)]) -> Vec<String> {
    let read = read(files);
    let options = Options { selection: Selection::only("all"), ..Options::default() };
    let outcome = cordon_plc::check(&read.projects, &read.sources, &options);
    for finding in &outcome.findings {
        assert!(read.sources[finding.span.source].text().get(finding.span.range()).is_some(), "{finding:?}");
    }
    read.projects.iter().for_each(|project| drop(print::project(project)));
    let gaps = read.coverage.gaps.iter().chain(outcome.coverage.values().flat_map(|file| &file.gaps));
    gaps.map(|gap| gap.message.clone()).filter(|gap| gap.contains("internal error")).collect()
}

/// Damages some files in `cases` ways, which depend on nothing but their length.
pub fn assert_survives(files: &[(&str, &str)], cases: u32) {
    let seed = files.iter().map(|(_, text)| text.len() as u64).sum();
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
    let damages = prop::collection::vec((0..files.len(), damage()), 1..4);
    let result = TestRunner::new(config).run(&damages, |damages| {
        let mut texts: Vec<String> = files.iter().map(|(_, text)| (*text).to_owned()).collect();
        damages.iter().for_each(|(file, damage)| texts[*file] = damaged(&texts[*file], damage));
        let files: Vec<_> =
            files.iter().zip(&texts).map(|((path, _), text)| (*path, text.as_str())).collect();
        prop_assert_eq!(crashes(&files), [""; 0], "in {}", texts.join("\n"));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn damage_to_a_fixture_crashes_nothing() {
    for files in FIXTURES.iter().map(std::slice::from_ref).chain(FOLDERS.iter().copied()) {
        let whole = read(files);
        assert!(
            whole.projects.len() == 1 && whole.gaps().iter().all(|gap| gap.contains("protected")),
            "{}: {:?}",
            files[0].0,
            whole.gaps()
        );
        assert_survives(files, 100);
    }
}

#[test]
fn damage_to_the_example_of_a_rule_crashes_nothing() {
    for example in cordon_plc::rules().iter().flat_map(|rule| rule.hits) {
        assert_survives(&[(example.file, example.text)], 4);
    }
}
