use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::CallSite;
use crate::ir::Target;
use crate::rules::Subject;
use rustc_hash::FxHashMap;

pub static RULE: Rule = Rule {
    id: "plcopen/CP20",
    title: "An instance is called more than once in a scan",
    explanation: "Most blocks take each call for one scan: their edges, timers and counters go wrong when they are \
        called twice. Set the inputs as needed, and call the instance once.",
    severity: Severity::Low,
    cwe: &[675],
    standards: &["PLCopen CP20"],
    default: false,
    hits: &[
        block!("VAR delay : TON; END_VAR", "delay(IN := FALSE);", "delay(IN := TRUE);"),
        diagram!(localVars { a: "BOOL", delay: "TON", hold: "TON" };
            boxed!(1: TON "delay"(IN: "a") Q),
            boxed!(2: TON "delay"(IN: "NOT a") Q)
        ),
    ],
    misses: &[
        block!(
            "VAR delay : TON; a : BOOL; END_VAR",
            "IF a THEN delay(IN := FALSE); ELSE delay(IN := TRUE); END_IF;"
        ),
        diagram!(localVars { a: "BOOL", delay: "TON", hold: "TON" };
            boxed!(1: TON "delay"(IN: "a") Q),
            boxed!(2: TON "hold"(IN: "NOT a") Q)
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (mut findings, mut last_calls) = (Vec::new(), FxHashMap::<_, &CallSite>::default());
    for site in subject.uses.call_sites.iter().filter(|site| matches!(site.call.target, Target::Pou(_))) {
        let Some(instance) =
            site.call.instance.as_ref().filter(|it| it.place().is_some_and(|place| place.is_fixed()))
        else {
            continue;
        };
        if let Some(last) = last_calls.insert(instance.key, site)
            && (subject.implies(last.site, site.site) || subject.implies(site.site, last.site))
        {
            let finding = subject.finding(
                &RULE,
                site.site,
                instance.span,
                format!("`{instance}` is called again in the same scan"),
            );
            findings.push(finding.related(last.expr.span, "also called here"));
        }
    }
    findings
}
