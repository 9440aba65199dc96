use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L9",
    title: "A chart is too large",
    explanation: "A chart of more than 32 steps cannot be taken in at once. Move parts of the sequence into \
        function blocks.",
    severity: Severity::Low,
    cwe: &[1080],
    standards: &["PLCopen L9"],
    default: false,
    hits: &[
        block!(
            "INITIAL_STEP S0: END_STEP",
            "STEP S1: END_STEP STEP S2: END_STEP STEP S3: END_STEP STEP S4: END_STEP",
            "STEP S5: END_STEP STEP S6: END_STEP STEP S7: END_STEP STEP S8: END_STEP",
            "STEP S9: END_STEP STEP S10: END_STEP STEP S11: END_STEP STEP S12: END_STEP",
            "STEP S13: END_STEP STEP S14: END_STEP STEP S15: END_STEP STEP S16: END_STEP",
            "STEP S17: END_STEP STEP S18: END_STEP STEP S19: END_STEP STEP S20: END_STEP",
            "STEP S21: END_STEP STEP S22: END_STEP STEP S23: END_STEP STEP S24: END_STEP",
            "STEP S25: END_STEP STEP S26: END_STEP STEP S27: END_STEP STEP S28: END_STEP",
            "STEP S29: END_STEP STEP S30: END_STEP STEP S31: END_STEP STEP S32: END_STEP"
        ),
        chart!(
            0 S0, 1 S1, 2 S2, 3 S3, 4 S4, 5 S5, 6 S6, 7 S7, 8 S8, 9 S9, 10 S10,
            11 S11, 12 S12, 13 S13, 14 S14, 15 S15, 16 S16, 17 S17, 18 S18, 19 S19, 20 S20, 21 S21,
            22 S22, 23 S23, 24 S24, 25 S25, 26 S26, 27 S27, 28 S28, 29 S29, 30 S30, 31 S31, 32 S32;
        ),
    ],
    misses: &[block!("INITIAL_STEP Idle: END_STEP"), chart!(0 Idle, 1 Fill; 10: [0] => [1])],
};

const MOST_STEPS: usize = 32;

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::bodies(subject, &RULE, |_, body| {
        let steps = body.chart.as_ref().map_or(&[][..], |chart| &chart.steps);
        Vec::from_iter(
            steps.get(MOST_STEPS).map(|step| {
                (step.span, format!("the chart has {} steps, more than {MOST_STEPS}", steps.len()))
            }),
        )
    })
}
