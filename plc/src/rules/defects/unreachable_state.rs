use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::words::has_word;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/unreachable-state",
    title: "A state or step is never entered",
    explanation: "No transition leads to a state of a CASE machine or a step of a chart, so its logic never runs. \
        Usually a transition names the wrong number, and part of the sequence is skipped. Correct the \
        transition, or remove the state.",
    severity: Severity::Medium,
    cwe: &[561],
    standards: &["PLCopen CP2"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT go : BOOL; END_VAR VAR state : INT; END_VAR",
            "CASE state OF",
            "0: IF go THEN state := 10; END_IF;",
            "10: state := 0;",
            "20: state := 0;",
            "END_CASE;"
        ),
        block!(
            "VAR go : BOOL; END_VAR",
            "INITIAL_STEP Idle: END_STEP STEP Rinse: END_STEP",
            "TRANSITION FROM Rinse TO Idle := go; END_TRANSITION"
        ),
        chart!(0 Idle, 1 Rinse; 10: [1] => [0]),
    ],
    misses: &[
        block!(
            "VAR_INPUT go : BOOL; END_VAR VAR state : INT; END_VAR",
            "IF go THEN state := 20; END_IF;",
            "CASE state OF",
            "0: state := state + 10;",
            "10: state := 0;",
            "20: state := 0;",
            "END_CASE;"
        ),
        block!(
            "VAR go : BOOL; END_VAR",
            "INITIAL_STEP Idle: END_STEP STEP Rinse: END_STEP",
            "TRANSITION FROM Idle TO Rinse := go; END_TRANSITION"
        ),
        chart!(0 Idle, 1 Rinse; 10: [0] => [1], 11: [1] => [0]),
    ],
};

/// Words in the name of a state that is handled only in case something goes wrong.
const CATCH_ALLS: &[&str] = &["undefined", "invalid", "unknown", "none", "reserved"];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Where nothing at all is entered, something unseen starts the machine.
    for machine in subject.machines().iter().filter(|machine| machine.states.iter().any(|state| state.entry))
    {
        let reached = machine.reachable();
        let led_to = |index| machine.states.iter().any(|state| state.next.contains(&index));
        let mut dead: Vec<usize> = (0..reached.len()).filter(|&index| !reached[index]).collect();
        // The states that follow a dead one share its cause.
        match dead.iter().any(|&index| !led_to(index)) {
            true => dead.retain(|&index| !led_to(index)),
            false => dead.truncate(1),
        }
        dead.retain(|&index| !has_word(&machine.states[index].name, CATCH_ALLS));
        findings.extend(dead.into_iter().map(|index| {
            let state = &machine.states[index];
            let finding = Finding::new(
                &RULE,
                state.span,
                format!("nothing leads to `{}`, a {}", state.name, machine.noun),
            );
            finding
                .symbol(subject.program.symbol(machine.routine, machine.rung))
                .figure(machine.figure(index))
                .help("add the transition to it, or remove it")
        }));
    }
    findings
}
