use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::analysis::AccessKind;
use crate::model::{AssignKind, Dialect, Section};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP21",
    title: "A scratch value is kept between scans",
    explanation: "The variable is always written before it is read, so its stored value is never used; yet it \
        takes memory in each instance, and looks like state. Declare it in VAR_TEMP.",
    severity: Severity::Low,
    cwe: &[1126],
    standards: &["PLCopen CP21"],
    default: false,
    hits: &[
        block!(
            "VAR_INPUT a : INT; END_VAR VAR_OUTPUT b : INT; END_VAR VAR twice : INT; END_VAR",
            "twice := 2 * a;",
            "b := twice + 1;"
        ),
        diagram!(inputVars { a: "INT" } outputVars { b: "INT" } localVars { sum: "INT" };
            boxed!(1: ADD(IN1: "a", IN2: "1") OUT => "sum"),
            store!(2: "sum" => "b")
        ),
    ],
    misses: &[
        block!("VAR n : INT; END_VAR", "n := n + 1;"),
        diagram!(inputVars { a: "INT" } outputVars { b: "INT" } localVars { sum: "INT" };
            boxed!(1: ADD(IN1: "a", IN2: "sum") OUT => "sum"),
            store!(2: "sum" => "b")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    each::variables(subject, &RULE, |id, var| {
        let plain = var.section == Section::Local
            && var.ty.is_elementary()
            && var.area.is_none()
            && !program.is_transient(id)
            && program.dialect() != Dialect::Rockwell;
        let accesses = each::own_accesses(subject, id)
            .filter(|_| plain && subject.uses.through_instance(id).next().is_none())?;
        let (first, rest) =
            accesses.split_first().filter(|(_, rest)| rest.iter().any(|access| access.may_read()))?;
        let overwritten = matches!(first.kind, AccessKind::Assign(AssignKind::Plain | AssignKind::Coil))
            && first.place.path.is_empty()
            && subject.uses.guards.around(first.site).next().is_none();
        (overwritten && rest.iter().all(|access| access.site.routine == first.site.routine))
            .then(|| format!("`{}` is always written before it is read", var.name))
    })
}
