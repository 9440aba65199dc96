use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::Ty;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N3",
    title: "A name is reserved",
    explanation: "A name that is also a keyword, a standard function or a standard block confuses readers, and \
        other tools refuse it. Choose another name.",
    severity: Severity::Low,
    cwe: &[1099],
    standards: &["PLCopen N3"],
    default: false,
    hits: &[block!("VAR max : INT; END_VAR", ";")],
    misses: &[block!("VAR maxSpeed : INT; END_VAR", ";")],
};

const RESERVED: &[&str] = &[
    "ABS",
    "ACTION",
    "ADD",
    "ADR",
    "ARRAY",
    "AT",
    "BY",
    "CLASS",
    "CONCAT",
    "CONSTANT",
    "CTD",
    "CTU",
    "CTUD",
    "DELETE",
    "DIV",
    "EQ",
    "EXIT",
    "EXP",
    "FIND",
    "FROM",
    "F_TRIG",
    "GE",
    "GT",
    "INSERT",
    "LE",
    "LEFT",
    "LEN",
    "LIMIT",
    "LN",
    "LOG",
    "LT",
    "MAX",
    "METHOD",
    "MID",
    "MIN",
    "MOVE",
    "MUL",
    "MUX",
    "NE",
    "ON",
    "PROGRAM",
    "REF",
    "REPLACE",
    "RETAIN",
    "RETURN",
    "RIGHT",
    "RS",
    "R_TRIG",
    "SEL",
    "SR",
    "STEP",
    "SUB",
    "TASK",
    "TO",
    "TOF",
    "TON",
    "TP",
    "TRANSITION",
    "TYPE",
    "WITH",
];

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::names(subject, &RULE, |name| {
        (name.is_any(RESERVED) || Ty::elementary(name).is_some())
            .then(|| format!("`{name}` is a word of IEC 61131-3"))
    })
}
