use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use std::collections::VecDeque;

pub static RULE: Rule = Rule {
    id: "plc/recursion",
    title: "A routine calls itself",
    explanation: "A routine calls itself, directly or through others. A controller has a small, fixed stack, and \
        overflowing it stops the controller; IEC 61131-3 does not allow recursion. Rewrite it as a loop \
        with a bound.",
    severity: Severity::High,
    cwe: &[674],
    standards: &["PLCopen CP13", "CODESYS SA0160"],
    default: true,
    hits: &[
        st!(
            "FUNCTION Fact : DINT VAR_INPUT n : DINT; END_VAR",
            "IF n > 1 THEN Fact := n * Fact(n - 1); ELSE Fact := 1; END_IF;",
            "END_FUNCTION"
        ),
        ladder!({Go: BOOL}, Main: ["JSR(Fill,0);"], Fill: ["JSR(Drain,0);"], Drain: ["XIC(Go)JSR(Fill,0);"]),
    ],
    misses: &[
        st!(
            "FUNCTION Twice : DINT VAR_INPUT n : DINT; END_VAR",
            "Twice := n;",
            "Twice := Twice + n;",
            "END_FUNCTION"
        ),
        ladder!({Go: BOOL}, Main: ["JSR(Fill,0);", "XIC(Go)JSR(Fill,0);"], Fill: ["NOP();"]),
    ],
};

use rustc_hash::FxHashMap;

use crate::analysis::CallSite;
use crate::ir::{RoutineId, Target};

pub fn check(subject: &Subject) -> Vec<Finding> {
    // The last call of a cycle leads back to its first routine.
    let called = subject.program.source_routines().filter(|&routine| {
        subject
            .calls
            .callers(routine)
            .iter()
            .any(|&call| subject.uses.call_sites[call].site.routine >= routine)
    });
    let finding = |cycle: Vec<&CallSite>| {
        let names: Vec<_> = cycle
            .iter()
            .chain(&cycle[..1])
            .map(|call| subject.program.symbol(call.site.routine, None))
            .collect();
        let always = cycle.iter().all(|call| subject.uses.guards.around(call.site).next().is_none());
        let finding =
            subject.finding(&RULE, cycle[0].site, cycle[0].expr.span, format!("`{}` calls itself", names[0]));
        let finding = finding
            .severity(if always { Severity::High } else { Severity::Medium })
            .evidence(names.join(" -> "));
        cycle[1..].iter().fold(finding.help("rewrite it as a loop with a bound"), |finding, call| {
            finding.related(call.expr.span, "then this call")
        })
    };
    called.filter_map(|routine| shortest_cycle(subject, routine)).map(finding).collect()
}

/// The calls that lead from a routine back to it. A cycle is found only from its first routine, so only once.
fn shortest_cycle<'s, 'a>(subject: &'s Subject<'a>, start: RoutineId) -> Option<Vec<&'s CallSite<'a>>> {
    let (mut reached_by, mut pending) =
        (FxHashMap::<RoutineId, &CallSite>::default(), VecDeque::from([start]));
    while let Some(routine) = pending.pop_front() {
        for site in &subject.uses.call_sites[subject.uses.calls_in(routine)] {
            let callees = match &site.call.target {
                Target::Pou(pou) => &subject.program[*pou].entry[..],
                // A method of another object, perhaps of another type, is delegation.
                Target::Member { routine, .. } if site.call.instance.is_none() => {
                    std::slice::from_ref(routine)
                }
                _ => &[],
            };
            if callees.contains(&start) {
                let mut cycle: Vec<_> =
                    std::iter::successors(Some(site), |site| reached_by.get(&site.site.routine).copied())
                        .collect();
                cycle.reverse();
                return Some(cycle);
            }
            for &callee in callees.iter().filter(|&&callee| callee > start) {
                reached_by.entry(callee).or_insert_with(|| {
                    pending.push_back(callee);
                    site
                });
            }
        }
    }
    None
}
