//! The two sides of a change share work, and each must still get what it would get alone.

use std::cell::Cell;

use cordon_findings::{Outcome, Sources};
use cordon_hardware::{Options, audit, audit_both};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

/// A line that starts with `? ` may be left out, and so may a file, which starts with `== `.
const DESIGN: &str = include_str!("sides.txt");

fn design(is_kept: &[bool]) -> Sources {
    let mut files = Vec::<(&str, String, bool)>::new();
    for (line, &is_kept) in DESIGN.lines().zip(is_kept) {
        match (line.strip_prefix("== "), line.strip_prefix("? ")) {
            (Some(path), _) => files.push((path, String::new(), is_kept)),
            (_, Some(_)) if !is_kept => {}
            (_, optional) => files.last_mut().unwrap().1.extend([optional.unwrap_or(line), "\n"]),
        }
    }
    files.into_iter().filter(|file| file.2).map(|(path, text, _)| (path, text)).collect()
}

#[test]
fn each_side_gets_what_it_would_get_alone() {
    let lines = Vec::from_iter(DESIGN.lines());
    let edits = Vec::from_iter(
        (0..lines.len()).filter(|&at| lines[at].starts_with("? ") || lines[at] == "== wrap.sv"),
    );
    let chance = |line: &&str| prop::bool::weighted(if line.starts_with("== ") { 0.95 } else { 0.5 });
    let changes = (Vec::from_iter(lines.iter().map(chance)), prop::collection::vec(any::<Index>(), 1..3));
    let config = ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let (options, far_reaching) = (Options::default(), Cell::new(0));
    let result = TestRunner::new(config).run(&changes, |(mut is_kept, picks)| {
        let old = design(&is_kept);
        picks.iter().for_each(|pick| is_kept[*pick.get(&edits)] ^= true);
        let new = design(&is_kept);
        let both = audit_both([&new, &old], &options);
        for (shared, sources) in both.iter().zip([&new, &old]) {
            let alone = audit(sources, &options);
            prop_assert_eq!(&shared.findings, &alone.findings);
            prop_assert_eq!(&shared.coverage, &alone.coverage);
            prop_assert_eq!(&shared.tables, &alone.tables);
        }
        let in_untouched_files = |outcome: &Outcome, own: &Sources, other: &Sources| {
            let is_untouched = |text: &str| other.iter().any(|source| source.text() == text);
            outcome.findings.iter().filter(|found| is_untouched(own[found.span.source].text())).count()
        };
        let differs = in_untouched_files(&both[0], &new, &old) != in_untouched_files(&both[1], &old, &new);
        far_reaching.set(far_reaching.get() + usize::from(differs));
        Ok(())
    });
    result.unwrap();
    assert!(far_reaching.get() > 60, "only {far_reaching:?} edits had an effect in another file");
}

#[test]
fn a_limit_reached_in_an_untouched_module_is_a_gap_on_both_sides() {
    let knot = "module knot (input [39999:0] a, output [39999:0] y); assign y = y ^ a; endmodule";
    let side = |value: &str| {
        let edited = format!("module edited (input a, output y); assign y = {value}; endmodule");
        Sources::from_iter([("edited.v", edited), ("knot.v", knot.to_owned())])
    };
    for outcome in audit_both([&side("a"), &side("~a")], &Options::default()) {
        assert!(crate::gaps(&outcome).iter().any(|gap| gap.contains("too wide to check for loops")));
    }
}
