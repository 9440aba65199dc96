use cordon_findings::{Finding, Rule, Severity};

use super::scheme;
use crate::ir::{Ty, VarId};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/N2",
    title: "A variable lacks the prefix of its type",
    explanation: "Where names show their type, one that does not misleads. If at least three in four of a \
        project's variables of one type and section share a lower-case prefix, give it to the others too. \
        A project that uses no prefixes is left alone.",
    severity: Severity::Low,
    cwe: &[1099],
    standards: &["PLCopen N2"],
    default: false,
    hits: &[block!("VAR xRun, xStop, xFault, ready : BOOL; END_VAR", ";")],
    misses: &[
        block!("VAR xRun, xStop, xFault, xReady : BOOL; nSpeed : INT; END_VAR", ";"),
        block!("VAR PumpOn, PumpOff, PumpFault, Ready : BOOL; END_VAR", ";"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let names = program.var_ids().filter_map(|id| {
        let (var, decl) = (&program[id], program.own_declaration(id)?);
        // A scheme may mark the section too, as in `ixStart` and `qxMotor`.
        (var.ty.is_elementary() && !var.constant && !matches!(var.ty, Ty::Enum(_)))
            .then(|| ((var.ty.name(), var.section as u8), decl.name.as_str(), id))
    });
    let finding = |(id, (ty, _), prefix): (VarId, (&str, u8), &str)| {
        let message =
            format!("`{}` lacks the prefix `{prefix}` that most {ty} variables have", program[id].name);
        subject.finding_on(&RULE, id, message)
    };
    // A prefix in capitals names a device or an area of the plant.
    let outliers = scheme::outliers(names).into_iter();
    outliers.filter(|(.., prefix)| prefix.starts_with(char::is_lowercase)).filter_map(finding).collect()
}
