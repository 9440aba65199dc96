use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::words::has_word;
use crate::analysis::{Access, AccessKind, Guard};
use crate::ir::{Expr, Ty, VarKind};
use crate::model::{AssignKind, Role, Section};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/latch-never-reset",
    title: "A latch is set and never cleared",
    explanation: "Logic sets a bit, and nothing in the controller ever clears it. Once it has been on, it stays on \
        until someone writes it by hand or downloads the program again. Add the reset, or use a plain \
        coil.",
    severity: Severity::Medium,
    cwe: &[772],
    standards: &["Secure PLC 15"],
    default: true,
    hits: &[
        controller!(
            "VAR hot AT %IX0.0 : BOOL; horn AT %QX0.0 : BOOL; END_VAR",
            "IF hot THEN horn := TRUE; END_IF;"
        ),
        ladder!({Hot: BOOL, Alarm: BOOL, Horn: BOOL}, "XIC(Hot)OTL(Alarm);", "XIC(Alarm)OTE(Horn);"),
    ],
    misses: &[
        controller!(
            "VAR ready : BOOL; speed : INT; END_VAR",
            "IF NOT ready THEN speed := 5; ready := TRUE; END_IF;"
        ),
        block!(
            "VAR_INPUT hot : BOOL; END_VAR VAR_OUTPUT horn : BOOL; END_VAR",
            "IF hot THEN horn := TRUE; END_IF;"
        ),
        ladder!({Hot: BOOL, Ack: BOOL, Alarms: DINT}, "XIC(Hot)OTL(Alarms.3);", "XIC(Ack)CLR(Alarms);"),
    ],
};

/// Words in the name of a fact that stays true once it is.
const MILESTONES: &[&str] = &["known", "available", "seen", "configured", "loaded", "registered"];
const START_UP: &[&str] =
    &["fs", "first", "firstscan", "firstcycle", "init", "initialized", "initialised", "startup", "once"];

pub fn check(subject: &Subject) -> Vec<Finding> {
    if !subject.sees_everything() {
        return Vec::new();
    }
    let groups =
        subject.uses.grouped(|access| access.stored_truth() == Some(true) && is_plain_bit(subject, access));
    groups.into_iter().filter_map(|sets| latch(subject, &sets)).collect()
}

/// A bit that only logic changes: no parameter, and no command bit that a library block clears.
fn is_plain_bit(subject: &Subject, access: &Access) -> bool {
    let (program, place) = (subject.program, access.place);
    let own = |var: &crate::ir::Var| {
        var.kind == VarKind::Declared && !matches!(var.section, Section::Input | Section::InOut)
    };
    access.expr.ty == Ty::Bool && !program.is_transient(place.root) && program.declarations(place).all(own)
}

fn latch<'a>(subject: &Subject<'a>, sets: &[&Access<'a>]) -> Option<Finding> {
    let (program, set) = (subject.program, sets[0]);
    let writers = subject.uses.writers(program, set.place);
    let only_set =
        writers.iter().all(|write| write.expr.ty == Ty::Bool && write.stored_truth() == Some(true));
    if !only_set
        || subject.uses.is_supplied(program, set.place)
        || sets.iter().any(|set| is_set_for_good(subject, set))
    {
        return None;
    }
    let message = format!("`{}` is set here, and nothing ever clears it", set.expr);
    Some(
        subject
            .finding(&RULE, set.site, set.expr.span, message)
            .help(format!("add logic that resets `{}`", set.expr)),
    )
}

/// Whether the bit is meant to stay on: it is set always, or at start-up, or to mark that something ran once.
fn is_set_for_good<'a>(subject: &Subject<'a>, set: &Access<'a>) -> bool {
    let mut conditions: Vec<&Expr> = subject.guards(set.site).flat_map(Guard::deciders).collect();
    conditions.extend(set.value.filter(|_| set.kind == AccessKind::Assign(AssignKind::Set)));
    let read: Vec<_> =
        conditions.iter().flat_map(|condition| subject.uses.sources(subject.program, condition)).collect();
    read.is_empty()
        || subject.program[set.site.routine].role() == Role::Startup
        || subject.cyclic_tasks(set.site.routine).next().is_none()
        || read.iter().any(|read| read.key == set.expr.key)
        || has_word(&set.expr.to_string(), MILESTONES)
        || read.into_iter().chain([set.expr]).any(|expr| has_word(&expr.to_string(), START_UP))
}
