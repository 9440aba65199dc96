use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::ExprKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N4",
    title: "A name is not spelled as it was declared",
    explanation: "Names ignore letter case, but readers and text searches do not. Spell each name as its \
        declaration does.",
    severity: Severity::Low,
    cwe: &[1099],
    standards: &["PLCopen N4"],
    default: false,
    hits: &[
        block!("VAR speed : INT; END_VAR", "SPEED := 1;"),
        ladder!({Go: BOOL, Fan: BOOL}, "XIC(GO)OTE(Fan);"),
    ],
    misses: &[
        block!("VAR speed : INT; END_VAR", "speed := 1;"),
        ladder!({Go: BOOL, Fan: BOOL}, "XIC(Go)OTE(Fan);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |_, expr| {
        let (ExprKind::Name(used, _) | ExprKind::Member(_, used)) = &expr.syntax?.kind else { return None };
        let declared = &subject.program.own_declaration(expr.place()?.leaf())?.name;
        (declared == used && declared.as_str() != used.as_str())
            .then(|| format!("`{used}` is declared as `{declared}`"))
    })
}
