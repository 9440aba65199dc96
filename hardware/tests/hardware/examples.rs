//! Every rule's own examples.

use cordon_findings::{Selection, Sources};
use cordon_hardware::{Options, rules};

use crate::{audit_with, gaps};

#[test]
fn every_rule_reports_its_hits_and_spares_its_near_misses() {
    let mut failures = Vec::new();
    for rule in rules() {
        assert!(!rule.hits.is_empty() && !rule.misses.is_empty(), "{} lacks examples", rule.id);
        let options = Options { selection: Selection::only(rule.id), ..Options::default() };
        for (examples, kind) in [(rule.hits, "hit"), (rule.misses, "miss")] {
            for (index, example) in examples.iter().enumerate() {
                let outcome = audit_with(&Sources::from_iter([(example.file, example.text)]), &options);
                let messages: Vec<_> = outcome.findings.iter().map(|finding| &finding.message).collect();
                if messages.is_empty() == (kind == "hit") || !gaps(&outcome).is_empty() {
                    failures.push(format!("{} {kind} {index}: {messages:?} {:?}", rule.id, gaps(&outcome)));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
