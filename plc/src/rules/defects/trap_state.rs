use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::machines::ENDINGS;
use crate::analysis::words::has_word;
use crate::ir::RoutineId;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/trap-state",
    title: "A state or step is never left",
    explanation: "A state of a CASE machine or a step of a chart can be entered and has no way out, so the \
        sequence stops there until the controller is restarted. Add the missing transition or a reset. A \
        state that is meant to be final should be named as an end or a fault.",
    severity: Severity::Medium,
    cwe: &[835],
    standards: &["Secure PLC 12"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT go : BOOL; END_VAR VAR state : INT; pump : BOOL; END_VAR",
            "CASE state OF",
            "0: IF go THEN state := 10; ELSE state := 20; END_IF;",
            "10: pump := TRUE;",
            "20: state := 0;",
            "END_CASE;"
        ),
        block!(
            "VAR a, b : BOOL; END_VAR",
            "INITIAL_STEP Idle: END_STEP STEP Fill: END_STEP STEP Rinse: END_STEP",
            "TRANSITION FROM Idle TO Fill := a; END_TRANSITION",
            "TRANSITION FROM Idle TO Rinse := b; END_TRANSITION",
            "TRANSITION FROM Fill TO Idle := b; END_TRANSITION"
        ),
        chart!(0 Idle, 1 Fill, 2 Rinse; 10: [0] => [1], 11: [0] => [2], 12: [1] => [0]),
    ],
    misses: &[
        block!(
            "VAR state : INT; pump : BOOL; END_VAR",
            "CASE state OF 0: state := 10; 10: state := 20; 20: pump := TRUE; END_CASE;"
        ),
        block!(
            "VAR a, b : BOOL; END_VAR",
            "INITIAL_STEP Idle: END_STEP STEP Fill: END_STEP STEP Fault: END_STEP",
            "TRANSITION FROM Idle TO Fill := a; END_TRANSITION",
            "TRANSITION FROM Idle TO Fault := b; END_TRANSITION",
            "TRANSITION FROM Fill TO Idle := b; END_TRANSITION"
        ),
        chart!(0 Idle, 1 Fill, 2 Fault; 10: [0] => [1], 11: [0] => [2], 12: [1] => [0]),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for machine in subject.machines().iter().filter(|machine| !machine.interruptible) {
        let (reached, cyclic) = (machine.reachable(), machine.is_cyclic());
        for (index, state) in machine.states.iter().enumerate() {
            // In a one-off sequence, a dead end is a fault only if the sequence goes on after it.
            let goes_on = machine.states[index + 1..].iter().any(|later| !later.next.is_empty());
            let idles = state.entry && machine.states.len() == 1;
            if reached[index]
                && state.next.is_empty()
                && !state.leaves_arms
                && !state.terminal
                && !idles
                && (cyclic || goes_on)
                && !is_described_as_end(subject, machine.routine, state.span)
            {
                let finding = Finding::new(
                    &RULE,
                    state.span,
                    format!("nothing leads out of `{}`, a {}", state.name, machine.noun),
                );
                findings.push(
                    finding
                        .symbol(subject.program.symbol(machine.routine, machine.rung))
                        .figure(machine.figure(index))
                        .help("add a transition out of it"),
                );
            }
        }
    }
    findings
}

/// A numbered state is named by the comment on its label's line, or on the next.
fn is_described_as_end(subject: &Subject, routine: RoutineId, label: Span) -> bool {
    let source = &subject.sources[label.source];
    let line = source.line_of(label.start);
    let mut comments = subject.program[routine].body.iter().flat_map(|body| &body.comments);
    comments.any(|&comment| {
        (line..=line + 1).contains(&source.line_of(comment.start)) && has_word(source.slice(comment), ENDINGS)
    })
}
