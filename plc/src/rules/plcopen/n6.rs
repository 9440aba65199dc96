use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::Owner;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N6",
    title: "A name is too short or too long",
    explanation: "A POU, type or global needs a name of at least 3 characters to say what it is, and a name of \
        more than 32 is hard to read and is cut short by some tools. Local names may be short.",
    severity: Severity::Low,
    cwe: &[1099],
    standards: &["PLCopen N6"],
    default: false,
    hits: &[st!("VAR_GLOBAL x : INT; END_VAR")],
    misses: &[block!("VAR i : INT; END_VAR", ";")],
};

const SHORTEST: usize = 3;
const LONGEST: usize = 32;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let short = |name: &str| {
        (name.chars().count() < SHORTEST).then(|| format!("`{name}` has fewer than {SHORTEST} characters"))
    };
    let mut findings = each::names(subject, &RULE, |name| {
        (name.chars().count() > LONGEST).then(|| format!("`{name}` has more than {LONGEST} characters"))
    });
    findings.extend(each::pous(subject, &RULE, |pou| short(&subject.program[pou].decl.name)));
    findings.extend(each::variables(subject, &RULE, |_, var| {
        short(&var.name).filter(|_| var.owner == Owner::Global)
    }));
    findings
}
