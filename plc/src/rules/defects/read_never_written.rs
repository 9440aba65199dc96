use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::words::names_the_default;
use crate::analysis::{Access, AccessKind};
use crate::ir::{Selector, StmtKind, Target, Ty, Var};
use crate::model::{Area, Dialect, Section};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/read-never-written",
    title: "Logic depends on a value that nothing sets",
    explanation: "A variable is read, but no logic, input or HMI writes it and it has no initial value, so it is \
        zero or false for good. The assignment was forgotten, or the wrong name is used. Write it, or \
        declare it as a constant.",
    severity: Severity::Low,
    cwe: &[457],
    standards: &["PLCopen CP3"],
    default: true,
    hits: &[
        controller!("VAR permit : BOOL; pump AT %QX0.0 : BOOL; END_VAR", "pump := permit;"),
        logix!(
            "<Tags><Tag Name=\"Permit\" DataType=\"BOOL\" ExternalAccess=\"Read Only\"/><Tag Name=\"Pump\" DataType=\"BOOL\"/></Tags>",
            "<Programs>",
            program!(Line; Main: ["XIC(Permit)OTE(Pump);"]),
            "</Programs><Tasks>",
            task!(Line),
            "</Tasks>"
        ),
        controller!("VAR bZeroSpeed : BOOL; brake AT %QX0.0 : BOOL; END_VAR", "brake := bZeroSpeed;"),
        controller!("VAR bOff : BOOL; pump AT %QX0.0 : BOOL; END_VAR", "pump := NOT bOff;"),
    ],
    misses: &[
        controller!("VAR c_iZero, Cero : INT; count AT %QW0 : INT; END_VAR", "count := c_iZero + Cero;"),
        controller!("VAR Always_Off : BOOL; pump AT %QX0.0 : BOOL; END_VAR", "pump := Always_Off;"),
        controller!(
            "VAR permit AT %IX0.0 : BOOL; fitted : BOOL := TRUE; pump : BOOL; END_VAR",
            "pump := permit AND fitted;"
        ),
        controller!(
            "VAR host : STRING; read : ADSREAD; END_VAR",
            "read.NETID := host;",
            "read(NETID := host);"
        ),
        ladder!({Permit: BOOL, Pump: BOOL}, "XIC(Permit)OTE(Pump);"),
    ],
};

/// A project with no inputs at all and more such variables than this is driven by hand, or by a simulator.
const MOST_WITHOUT_INPUTS: usize = 2;

/// More such variables than this share a cause, such as an I/O map that is missing, and are one finding.
const MOST_LISTED: usize = 4;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let Some(running) = subject.running_routines() else { return Vec::new() };
    let is_candidate = |access: &Access| {
        // A Logix export saves every tag's value, so only one that is not zero shows that someone set it.
        let has_value = |var: &Var| match (program.dialect(), &var.initial) {
            (Dialect::Rockwell, Some(value)) => value.as_bool() != Some(false),
            _ => var.initial.is_some() || var.decl.is_some_and(|decl| decl.initial.is_some()),
        };
        // An input that no caller connects is an option, and an output is `instance-never-called`'s.
        let is_parameter = |var: &Var| {
            var.is_parameter() && (var.section != Section::Output || !access.place.path.is_empty())
        };
        // Unless it says otherwise, an HMI may write any Logix tag.
        let states_access = program[access.place.root].decl.is_some_and(|decl| decl.access.is_some());
        access.kind == AccessKind::Read
            && access.expr.ty.is_elementary()
            && !is_blank_for_library(subject, access)
            && running.contains(&access.site.routine)
            && (program.dialect() != Dialect::Rockwell || states_access)
            && !program.is_transient(access.place.root)
            && !access.place.path.iter().any(|selector| matches!(selector, Selector::Field(_, None)))
            && !program.declarations(access.place).any(|var| has_value(var) || is_parameter(var))
    };
    let mut reads: Vec<&Access> =
        subject.uses.grouped(is_candidate).into_iter().map(|reads| reads[0]).collect();
    reads.retain(|read| subject.is_never_set(read.place) && !subject.may_be_set_by_panel(read.place));
    reads.retain(|read| !names_the_default(&program[read.place.leaf()].name));
    reads.sort_by_key(|read| read.place.root);
    reads.dedup_by_key(|read| read.place.root);
    if reads.len() > MOST_WITHOUT_INPUTS && !program.vars.iter().any(|var| var.area == Some(Area::Input)) {
        return Vec::new();
    }
    let finding = |read: &Access| {
        let finding = subject.finding(
            &RULE,
            read.site,
            read.expr.span,
            format!("`{}` is read, but nothing ever writes it", read.expr),
        );
        finding.help(format!("assign `{}`, or give it an initial value", read.expr))
    };
    if let [first, rest @ ..] = &reads[..]
        && reads.len() > MOST_LISTED
    {
        let message = format!(
            "`{}` and {} other variables are read, but nothing ever writes them",
            first.expr,
            rest.len()
        );
        let also = |all: Finding, read: &&Access| {
            all.related(read.expr.span, format!("nothing writes `{}`", read.expr))
        };
        return vec![rest.iter().fold(Finding { message, ..finding(first) }, also)];
    }
    reads.into_iter().map(finding).collect()
}

/// Whether a string is only handed to a library block. To those an empty one means the default, such as this device.
fn is_blank_for_library(subject: &Subject, read: &Access) -> bool {
    let is_library = |target: &crate::ir::Place| matches!(subject.program[target.root].ty, Ty::Foreign(_));
    read.expr.ty == Ty::Text
        && match &read.site.stmt.kind {
            StmtKind::Assign { target, .. } => target.place().is_some_and(is_library),
            StmtKind::Eval(expr) => expr.call().is_some_and(|call| call.target == Target::Foreign),
            _ => false,
        }
}
