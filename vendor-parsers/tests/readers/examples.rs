//! The examples of the PLC rules, which need the readers.

use cordon_findings::{Example, Rule};
use cordon_plc::model::Language;

use crate::support::read;

/// The rules to which no drawing applies, and why.
const UNDRAWN: &[(&str, &str)] = &[
    ("they judge the configuration, and no code", "device/ plc/force-active plcopen/CP16"),
    (
        "they judge declarations, which are the same beside any language",
        "plcopen/N2 plcopen/N3 plcopen/N5 plcopen/N6 plcopen/N7 plcopen/N8 plcopen/N9 plcopen/N10 plcopen/C2 plcopen/CP23",
    ),
    (
        "only ST has CASE, FOR, EXIT and ELSE",
        "plc/case-overlap plc/loop-counter-write plcopen/CP9 plcopen/L10 plcopen/L13 plcopen/L17",
    ),
    (
        "they judge how text is written",
        "plcopen/C3 plcopen/C4 plcopen/C5 plcopen/C6 plcopen/L1 plcopen/L4 plcopen/L11 plcopen/L14 plcopen/L15 plcopen/L16",
    ),
    ("it needs a property from the settings; `figures` tries it on a ladder", "plc/property-violated"),
];

fn is_excused(rule: &Rule) -> bool {
    let mut excused = UNDRAWN.iter().flat_map(|(_, rules)| rules.split(' '));
    excused.any(|it| it == rule.id || it.ends_with('/') && rule.id.starts_with(it))
}

fn is_drawn(example: &Example) -> bool {
    let projects = read(&[(example.file, example.text)]).projects;
    let mut bodies = projects.iter().flat_map(|project| &project.pous).flat_map(|pou| pou.bodies());
    example.text.starts_with('<') && bodies.any(|body| !matches!(body.language, Language::St | Language::Il))
}

#[test]
fn each_rule_has_a_drawn_hit_and_a_drawn_near_miss_or_a_reason() {
    let has_both = |rule: &Rule| rule.hits.iter().any(is_drawn) && rule.misses.iter().any(is_drawn);
    let wrong = cordon_plc::rules().iter().filter(|rule| !is_excused(rule) && !has_both(rule));
    assert_eq!(wrong.map(|rule| rule.id).collect::<Vec<_>>(), [""; 0]);
    for id in UNDRAWN.iter().flat_map(|(_, rules)| rules.split(' ')) {
        assert!(cordon_plc::rules().iter().any(|rule| rule.id.starts_with(id)), "{id} is no rule");
    }
}

#[test]
fn each_example_is_read_whole_and_gets_its_verdict() {
    let mut wrong = Vec::new();
    for rule in cordon_plc::rules() {
        for (examples, kind) in [(rule.hits, "hit"), (rule.misses, "miss")] {
            for (example, number) in examples.iter().zip(1..) {
                let read = read(&[(example.file, example.text)]);
                if !read.gaps().is_empty() || read.findings(rule.id).is_empty() == (kind == "hit") {
                    wrong.push(format!("{} {kind} {number} {:?}", rule.id, read.gaps()));
                }
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}
