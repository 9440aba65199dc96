use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP23",
    title: "A POU has too many parameters",
    explanation: "A call with more than 10 inputs and outputs is hard to read and easy to wire wrongly. Group \
        related values in a structure.",
    severity: Severity::Low,
    cwe: &[1064],
    standards: &["PLCopen CP23"],
    default: false,
    hits: &[block!("VAR_INPUT a, b, c, d, e, f, g, h, i, j, k : BOOL; END_VAR", ";")],
    misses: &[block!("VAR_INPUT a, b : BOOL; END_VAR", ";")],
};

const MOST: usize = 10;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    each::pous(subject, &RULE, |pou| {
        let count = program[pou].vars.iter().filter(|&&var| program[var].is_parameter()).count();
        (count > MOST)
            .then(|| format!("`{}` has {count} parameters, more than {MOST}", program[pou].decl.name))
    })
}
