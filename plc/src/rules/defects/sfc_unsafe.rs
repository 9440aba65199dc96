use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use std::collections::{BTreeSet, VecDeque};

pub static RULE: Rule = Rule {
    id: "plc/sfc-unsafe",
    title: "A chart's branch is closed the wrong way",
    explanation: "A parallel branch that is closed as a selection lets several tokens run on through the same \
        steps. A selection that is closed as a parallel branch waits for ever for a step that is not \
        active. Close each branch with the kind of convergence that opened it.",
    severity: Severity::High,
    cwe: &[833, 362],
    standards: &["PLCopen L7"],
    default: true,
    hits: &[
        block!(
            "VAR go : BOOL; END_VAR",
            "INITIAL_STEP Idle: END_STEP STEP Heat: END_STEP STEP Stir: END_STEP",
            "TRANSITION FROM Idle TO (Heat, Stir) := go; END_TRANSITION",
            "TRANSITION FROM Heat TO Idle := go; END_TRANSITION",
            "TRANSITION FROM Stir TO Idle := go; END_TRANSITION"
        ),
        block!(
            "VAR go : BOOL; END_VAR",
            "INITIAL_STEP Idle: END_STEP STEP Heat: END_STEP STEP Stir: END_STEP",
            "TRANSITION FROM Idle TO Heat := go; END_TRANSITION",
            "TRANSITION FROM Idle TO Stir := NOT go; END_TRANSITION",
            "TRANSITION FROM (Heat, Stir) TO Idle := go; END_TRANSITION"
        ),
        chart!(0 Idle, 1 Heat, 2 Stir; 10: [0] => [1, 2], 11: [1] => [0], 12: [2] => [0]),
    ],
    misses: &[
        block!(
            "VAR go : BOOL; END_VAR",
            "INITIAL_STEP Idle: END_STEP STEP Heat: END_STEP STEP Stir: END_STEP",
            "TRANSITION FROM Idle TO (Heat, Stir) := go; END_TRANSITION",
            "TRANSITION FROM (Heat, Stir) TO Idle := go; END_TRANSITION"
        ),
        chart!(0 Idle, 1 Heat, 2 Stir; 10: [0] => [1, 2], 11: [1, 2] => [0]),
    ],
};

use rustc_hash::FxHashSet;

use crate::ir::RoutineId;
use crate::model::{Chart, Transition};

/// How many sets of active steps are tried. Past that, only a second token is reported.
const MAX_MARKINGS: usize = 20_000;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let finding = |routine: RoutineId| {
        let chart = program[routine].body?.chart.as_deref().filter(|_| !program[routine].has_gap())?;
        let (transition, message) = explore(chart)?;
        let finding = Finding::new(&RULE, transition.span, message).symbol(program.symbol(routine, None));
        Some(finding.help("close the branch with the kind of convergence that opened it"))
    };
    program.source_routines().filter_map(finding).collect()
}

/// Fires the transitions in every order, whatever their conditions.
fn explore(chart: &Chart) -> Option<(&Transition, String)> {
    let start: BTreeSet<usize> = (0..chart.steps.len()).filter(|&step| chart.steps[step].initial).collect();
    let (mut seen, mut pending) = (FxHashSet::from_iter([start.clone()]), VecDeque::from([(start, None)]));
    let mut fired = vec![false; chart.transitions.len()];
    // Each set of active steps comes with the transition that last opened a parallel branch.
    while let Some((active, fork)) = pending.pop_front() {
        let enabled = |(_, transition): &(usize, &Transition)| {
            !transition.from.is_empty() && transition.from.iter().all(|step| active.contains(step))
        };
        for (index, transition) in chart.transitions.iter().enumerate().filter(enabled) {
            fired[index] = true;
            let mut next = active.clone();
            next.retain(|step| !transition.from.contains(step));
            if let Some(&step) = transition.to.iter().find(|step| next.contains(step)) {
                let step = &chart.steps[step].name;
                return Some((
                    fork.unwrap_or(transition),
                    format!(
                        "a leg leaves this parallel branch before the join, so `{step}` can be entered while still active"
                    ),
                ));
            }
            next.extend(&transition.to);
            if seen.insert(next.clone()) {
                pending.push_back((next, if transition.to.len() > 1 { Some(transition) } else { fork }));
            }
        }
        if seen.len() > MAX_MARKINGS {
            return None;
        }
    }
    let entered: FxHashSet<usize> = seen.into_iter().flatten().collect();
    let stuck = |(transition, fired): &(&Transition, bool)| {
        !fired && transition.from.len() > 1 && transition.from.iter().all(|step| entered.contains(step))
    };
    let (transition, _) = chart.transitions.iter().zip(fired).find(stuck)?;
    let steps: Vec<_> = transition.from.iter().map(|&step| format!("`{}`", chart.steps[step].name)).collect();
    Some((
        transition,
        format!("the transition waits for {}, which are never active together", steps.join(" and ")),
    ))
}
