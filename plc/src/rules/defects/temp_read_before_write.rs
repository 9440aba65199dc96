use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::Access;
use crate::analysis::unset::{Unset, unset_reads};
use crate::ir::Ty;
use crate::model::{Dialect, Section};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/temp-read-before-write",
    title: "A temporary is read before it is written",
    explanation: "A temporary does not keep its value between calls. On a Siemens controller it starts with \
        whatever the last block left on the stack; elsewhere it starts at its default, so code that \
        expects last scan's value never gets it. Write it first on every path, or make it static.",
    severity: Severity::High,
    cwe: &[457],
    standards: &["PLCopen CP3"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT button : BOOL; END_VAR VAR pulse : BOOL; END_VAR VAR_TEMP last : BOOL; END_VAR",
            "pulse := button AND NOT last;",
            "last := button;"
        ),
        cordon_findings::Example::new(
            "example.scl",
            "FUNCTION \"Dose\" : Void\nVAR_INPUT fast : Bool; END_VAR\nVAR_OUTPUT speed : Int; END_VAR\nVAR_TEMP rate : Int; END_VAR\nBEGIN\nIF #fast THEN #rate := 9; END_IF;\n#speed := #rate;\nEND_FUNCTION\n",
        ),
        diagram!(inputVars { button: "BOOL" } outputVars { pulse: "BOOL" } tempVars { last: "BOOL" };
            boxed!(1: XOR(IN1: "button", IN2: "last") OUT => "pulse"),
            store!(2: "button" => "last")
        ),
    ],
    misses: &[
        block!(
            "VAR_INPUT button : BOOL; END_VAR VAR pulse, last : BOOL; END_VAR",
            "pulse := button AND NOT last;",
            "last := button;"
        ),
        st!(
            "FUNCTION Sum : INT VAR i, total : INT; END_VAR",
            "FOR i := 1 TO 9 DO total := total + i; END_FOR;",
            "Sum := total;",
            "END_FUNCTION"
        ),
        cordon_findings::Example::new(
            "example.scl",
            "FUNCTION \"Dose\" : Void\nVAR_INPUT fast : Bool; END_VAR\nVAR_OUTPUT speed : Int; END_VAR\nVAR_TEMP rate : Int; END_VAR\nBEGIN\nIF #fast THEN #rate := 9; END_IF;\nIF #fast THEN #speed := #rate; END_IF;\nEND_FUNCTION\n",
        ),
        diagram!(inputVars { button: "BOOL" } outputVars { pulse: "BOOL" } localVars { last: "BOOL" };
            boxed!(1: XOR(IN1: "button", IN2: "last") OUT => "pulse"),
            store!(2: "button" => "last")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let garbage = subject.program.dialect() == Dialect::Siemens;
    let reads = subject.program.source_routines().flat_map(|routine| unset_reads(subject, routine));
    reads
        .filter(
            |unset| {
                if garbage { !is_blank_template(subject, unset) } else { !default_is_meant(subject, unset) }
            },
        )
        .map(|unset| finding(subject, &unset, garbage))
        .collect()
}

/// An optimised Siemens block clears its temporaries, and code copies a structure that it never
/// writes to blank another.
fn is_blank_template(subject: &Subject, unset: &Unset) -> bool {
    let (root, is_scalar) =
        (unset.read.place.root, unset.read.expr.ty.is_number() || unset.read.expr.ty == Ty::Bool);
    !is_scalar && subject.uses.of_variable(root).iter().all(|access| !access.may_write())
}

/// Whether code that reads a temporary's default value plainly wants it.
fn default_is_meant(subject: &Subject, unset: &Unset) -> bool {
    let (read, var) = (unset.read, &subject.program[unset.read.place.root]);
    if var.decl.is_some_and(|decl| decl.initial.is_some())
        || subject.uses.guards.in_loop(read.site)
        || !var.ty.is_elementary()
    {
        return true;
    }
    let accesses = subject.uses.of_variable(read.place.root);
    let builds_on_itself = |write: &&&Access| write.value.is_some_and(|value| value.depends_on(read.place));
    let accumulations = accesses.iter().filter(builds_on_itself).count();
    if unset.merge.is_some() {
        let numeric_temp = var.section == Section::Temp && var.ty.is_number() && accumulations == 0;
        return !numeric_temp || subject.program.dialect() != Dialect::Iec;
    }
    // A value that is stored last of all can only be meant for the next call.
    let kept_for_next_call =
        accesses.last().is_some_and(|last| last.writes() && !subject.uses.guards.in_loop(last.site));
    !kept_for_next_call && (var.section != Section::Temp || accumulations > 1 || var.ty == Ty::Text)
}

fn finding(subject: &Subject, unset: &Unset, garbage: bool) -> Finding {
    let (read, name) = (unset.read, &subject.program[unset.read.place.root].name);
    let holds = if garbage {
        "whatever was left on the stack"
    } else {
        "its default, not the value from the last call"
    };
    let finding = |when| {
        let message = format!("the temporary `{name}` is read {when}, so it holds {holds}");
        let help = format!("assign `{name}` before this on every path, or declare it as a static variable");
        subject.finding(&RULE, read.site, read.expr.span, message).help(help)
    };
    match unset.merge {
        None => finding("before it is written"),
        Some(merge) => finding("on a path that does not write it")
            .severity(Severity::Medium)
            .related(merge.span, "only some paths here write it"),
    }
}
