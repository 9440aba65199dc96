use cordon_findings::{Finding, Rule, Severity};

use crate::ir::{Owner, VarKind};
use crate::model::PouKind;
use crate::rules::Subject;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule {
    id: "plcopen/CP6",
    title: "A function or function block depends on a global",
    explanation: "A block that reaches for globals cannot be reused or tested alone, and two instances of it \
        interfere. Pass the value as a parameter.",
    severity: Severity::Low,
    cwe: &[1108],
    standards: &["PLCopen CP6"],
    default: false,
    hits: &[
        st!("VAR_GLOBAL mode : INT; END_VAR", "FUNCTION_BLOCK Belt mode := 1; END_FUNCTION_BLOCK"),
        export!(global mode: "INT";
            pou!(functionBlock Belt; externalVars { mode: "INT" }; store!(1: "1" => "mode"))
        ),
    ],
    misses: &[
        st!("VAR_GLOBAL mode : INT; END_VAR", "PROGRAM Main mode := 1; END_PROGRAM"),
        export!(global mode: "INT";
            pou!(program Main; externalVars { mode: "INT" }; store!(1: "1" => "mode"))
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (program, mut seen) = (subject.program, FxHashSet::default());
    let first_uses = subject.uses.accesses.iter().filter(|access| {
        let (pou, var) = (program[access.site.routine].pou, &program[access.place.root]);
        program.kind_of(pou) != PouKind::Program
            && var.owner == Owner::Global
            && var.kind == VarKind::Declared
            && !var.constant
            && seen.insert((pou, access.place.root))
    });
    first_uses
        .map(|access| {
            subject.finding(
                &RULE,
                access.site,
                access.expr.span,
                format!("the block uses the global `{}`", program[access.place.root].name),
            )
        })
        .collect()
}
