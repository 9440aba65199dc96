use cordon_findings::Status;

use crate::run;

#[test]
fn every_rule_finds_its_hits_and_not_its_near_misses() {
    let mut failures = Vec::new();
    for rule in cordon_languages::rules() {
        for (examples, expected) in [(rule.hits, true), (rule.misses, false)] {
            for example in examples {
                let (_, outcome) = run(&[(example.file, example.text)]);
                let gaps: Vec<_> =
                    outcome.coverage.values().filter(|own| own.status() != Status::Read).collect();
                if outcome.findings.iter().any(|finding| finding.rule == *rule) != expected
                    || !gaps.is_empty()
                {
                    failures.push(format!("{} {} (hit: {expected}) {gaps:?}", rule.id, example.file));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
