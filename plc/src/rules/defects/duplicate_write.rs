use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::words::has_word;
use crate::analysis::{Access, AccessKind, Guard, Site};
use crate::ir::{Ty, VarKind};
use crate::model::{Area, AssignKind, Dialect, Section};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/duplicate-write",
    title: "A coil or output is written again in the same scan",
    explanation: "Two rungs or statements write one coil or output in the same scan, and the later always wins. \
        The first one's logic, interlocks included, has no effect, though it looks live on the screen. \
        Combine the conditions in one rung or assignment.",
    severity: Severity::High,
    cwe: &[1164, 563],
    standards: &["PLCopen CP12", "CODESYS SA0004"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT auto, jog : BOOL; END_VAR VAR_OUTPUT motor : BOOL; END_VAR",
            "motor := auto;",
            "motor := jog;"
        ),
        block!("VAR_OUTPUT motor : BOOL; END_VAR", "motor := TRUE;", "motor := FALSE;"),
        controller!("VAR a, b : BOOL; pump AT %QX0.0 : BOOL; END_VAR", "pump := a;", "%QX0.0 := b;"),
        ladder!({Go: BOOL, Halt: BOOL, Fan: BOOL}, "[XIC(Go) ,XIC(Fan) ]XIO(Halt)OTE(Fan);", "XIC(Halt)OTE(Fan);"),
        ladder!({Go: BOOL, Jog: BOOL, Fan: BOOL}, Main: ["XIC(Go)OTE(Fan);", "JSR(Manual,0);"], Manual: ["XIC(Jog)OTE(Fan);"]),
    ],
    misses: &[
        block!(
            "VAR_INPUT auto, jog : BOOL; END_VAR VAR_OUTPUT motor : BOOL; END_VAR",
            "motor := auto;",
            "IF jog THEN motor := TRUE; END_IF;"
        ),
        block!(
            "VAR_INPUT auto, safe : BOOL; END_VAR VAR_OUTPUT motor : BOOL; END_VAR",
            "motor := auto;",
            "motor := motor AND safe;"
        ),
        block!(
            "VAR_OUTPUT stage : INT; END_VAR VAR ok : BOOL; END_VAR",
            "IF NOT ok THEN RETURN; END_IF;",
            "stage := 1; ok := Test();",
            "IF NOT ok THEN RETURN; END_IF;",
            "stage := 2;"
        ),
        ladder!({Go: BOOL, Halt: BOOL, Fan: BOOL}, "XIC(Go)OTL(Fan);", "XIC(Halt)OTU(Fan);"),
        ladder!({Auto: BOOL, Go: BOOL, Fan: BOOL}, Main: ["XIC(Auto)JSR(A,0);", "XIO(Auto)JSR(B,0);"], A: ["XIC(Go)OTE(Fan);"], B: ["XIO(Go)OTE(Fan);"]),
    ],
};

/// How many later writes each one is compared with.
const LOOKAHEAD: usize = 16;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for mut writes in subject.uses.grouped(|access| is_coil_or_output(subject, access)) {
        writes.sort_by_key(|write| subject.calls.order(write));
        let mut touching = None;
        for (index, &first) in writes.iter().enumerate() {
            let mut later = writes[index + 1..].iter().take(LOOKAHEAD);
            let Some((second, certain)) =
                later.find_map(|&second| Some((second, overwrites(subject, first, second)?)))
            else {
                continue;
            };
            let touching =
                touching.get_or_insert_with(|| subject.uses.touching(subject.program, first.place));
            if !is_used_between(subject, touching, first, second) {
                findings.push(finding(subject, first, second, certain));
            }
        }
    }
    findings
}

fn is_coil(access: &Access) -> bool {
    access.kind == AccessKind::Assign(AssignKind::Coil)
}

fn is_coil_or_output(subject: &Subject, access: &Access) -> bool {
    let (program, place) = (subject.program, access.place);
    let var = &program[place.root];
    let lasting = access.expr.ty == Ty::Bool && !program.is_transient(place.root);
    let output =
        matches!(var.section, Section::Output | Section::Global) || program.area(place) == Some(Area::Output);
    // A rung needs a coil even when nothing is wanted of it, and an Omron counter goes on from what it is given.
    let is_placeholder = || has_word(&var.name, &["dummy", "unused", "nop", "eno"]);
    let builds_on_it = access.kind == AccessKind::Output && program.dialect() == Dialect::Omron;
    matches!(var.kind, VarKind::Declared | VarKind::Undeclared)
        && !builds_on_it
        && access.value.is_none_or(|value| value.key != access.expr.key)
        && place.is_fixed()
        && (is_coil(access)
            || (lasting || output)
                && matches!(access.kind, AccessKind::Assign(AssignKind::Plain) | AccessKind::Output))
        && !is_placeholder()
}

/// Whether the second write undoes the first, and if so, whether it always does.
fn overwrites<'a>(subject: &Subject<'a>, first: &Access<'a>, second: &Access<'a>) -> Option<bool> {
    let (from, to) = (first.site.routine, second.site.routine);
    let same_storage =
        subject.program.is_singular(first.place.root) || subject.calls.share_instance(from, to);
    let unconditional = |site: Site<'a>| subject.guards(site).next().is_none();
    let same_value = first.value.zip(second.value).is_some_and(|(first, second)| first.key == second.key);
    let is_scratch = subject.uses.guards.in_loop(first.site) && !is_coil(first);
    if !same_storage
        || same_value
        || is_scratch
        || is_default(subject, first, second)
        || is_switched_off(subject, first)
    {
        None
    } else if subject.implies(first.site, second.site) {
        Some(true)
    } else if subject.calls.tree(from) == subject.calls.tree(to) {
        let computed = first.value.is_some_and(|value| value.value().is_none());
        (is_coil(first) && is_coil(second) && computed && subject.implies(second.site, first.site))
            .then_some(false)
    } else {
        // Without their tasks, two programs are still taken to run in every scan.
        let scheduled = |site: Site<'a>| {
            subject.call_path(site).last().is_some_and(|top| subject.is_program_body(top.routine))
        };
        let both = [first.site, second.site].into_iter().all(|site| unconditional(site) && scheduled(site));
        let computed = first.value.is_none_or(|value| value.value().is_none());
        let unordered =
            subject.program.project.tasks.is_empty() && subject.program.is_singular(first.place.root);
        (both && computed && unordered).then_some(false)
    }
}

/// Whether the first write is a constant that is meant to stand only until something better is known.
fn is_default<'a>(subject: &Subject<'a>, first: &Access<'a>, second: &Access<'a>) -> bool {
    let clears = first.stored_truth() == Some(false) && second.stored_truth().is_none();
    let apart = subject.uses.guard(first.site) != subject.uses.guard(second.site);
    first.value.is_some_and(|value| value.value().is_some())
        && !is_coil(first)
        && ((clears || apart) && subject.implies(second.site, first.site)
            || is_in_reset_block(subject, first))
}

fn is_switched_off<'a>(subject: &Subject<'a>, write: &Access<'a>) -> bool {
    let conditions = subject.uses.guards.around(write.site).filter_map(Guard::conditions).flatten();
    conditions
        .flat_map(|condition| subject.conjuncts(condition))
        .any(|term| term.expr.truth() == Some(!term.holds))
}

/// Whether a write is one of a run of constants, which puts a block in its starting state.
fn is_in_reset_block(subject: &Subject, write: &Access) -> bool {
    let (site, number) = (write.site, write.site.stmt.number);
    let nearby = subject.uses.accesses_among(site.routine, number.saturating_sub(2)..number + 3).iter();
    let resets = |other: &&Access| {
        other.value.is_some_and(|value| value.value().is_some())
            && subject.uses.guard(other.site) == subject.uses.guard(site)
    };
    nearby.filter(resets).count() >= 3
}

/// Whether the first value is read, as a scratch bit's is. A device sees only the last value of the scan.
fn is_used_between<'a>(
    subject: &Subject<'a>,
    touching: &[&Access],
    first: &Access,
    second: &Access<'a>,
) -> bool {
    let between = subject.calls.order(first)..subject.calls.order(second);
    let mut reads = touching.iter().filter(|access| access.may_read());
    if subject.program.area(first.place) == Some(Area::Output) && is_coil(first) && is_coil(second) {
        return second.value.is_some_and(|value| {
            subject.uses.sources(subject.program, value).iter().any(|read| read.key == first.expr.key)
        });
    }
    let detour = subject.calls.has_detour_between(first, second);
    reads.any(|read| {
        between.contains(&subject.calls.order(read))
            || read.kind == AccessKind::Escape
            || detour && read.site.routine != first.site.routine
    })
}

fn finding(subject: &Subject, first: &Access, second: &Access, certain: bool) -> Finding {
    let (name, effect) = (second.expr, if certain { "is lost" } else { "can be lost" });
    let message = format!("`{name}` is written again in the same scan, so the earlier write {effect}");
    subject
        .finding(&RULE, second.site, second.site.stmt.span, message)
        .severity(if certain { Severity::High } else { Severity::Medium })
        .related(first.expr.span, format!("first written here, in {}", subject.symbol(first.site)))
        .help(format!("write `{name}` once, from the conditions of both places"))
}
