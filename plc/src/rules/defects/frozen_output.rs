use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule {
    id: "plc/frozen-output",
    title: "A timer or coil in skipped logic keeps its last state",
    explanation: "A timer or coil that is not scanned does not turn off: it keeps whatever state it had. When the \
        condition around it goes false, the output stays on, or the timer is still done the next time it \
        is needed. Scan it always, and put the condition on its input.",
    severity: Severity::Low,
    cwe: &[372],
    standards: &["Secure PLC 15"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT run : BOOL; END_VAR VAR_OUTPUT late : BOOL; END_VAR VAR delay : TON; END_VAR",
            "IF run THEN delay(IN := TRUE, PT := T#2s); END_IF;",
            "late := delay.Q;"
        ),
        ladder!({Auto: BOOL, Go: BOOL}, Main: ["XIC(Auto)JSR(Run,0);"], Run: ["XIC(Go)OTE(Local:2:O.Data.0);"]),
        block!(
            "VAR_INPUT run : BOOL; END_VAR VAR warm, delay : TON; END_VAR",
            "warm(IN := run, PT := T#1s);",
            "IF warm.Q THEN delay(IN := TRUE, PT := T#2s); END_IF;"
        ),
        block!(
            "VAR warm, delay : TON; END_VAR",
            "warm(IN := NOT warm.Q, PT := T#1s);",
            "IF warm.Q THEN delay(IN := TRUE, PT := T#2s); END_IF;"
        ),
        block!(
            "VAR_INPUT start, stop : BOOL; END_VAR VAR run : BOOL; delay : TON; END_VAR",
            "run := (start OR run) AND NOT stop;",
            "IF run THEN delay(IN := TRUE, PT := T#2s); END_IF;"
        ),
        block!(
            "VAR_INPUT start : BOOL; END_VAR VAR ready : BOOL; delay : TON; END_VAR",
            "IF start THEN ready := TRUE; END_IF;",
            "IF NOT ready THEN delay(IN := TRUE, PT := T#2s); END_IF;"
        ),
        ladder!({Warm: TIMER, Halt: BOOL, Go: BOOL}, Main: ["TON(Warm,?,?);", "XIC(Halt)RES(Warm);", "XIC(Warm.DN)JSR(Run,0);"], Run: ["XIC(Go)OTE(Local:2:O.Data.0);"]),
    ],
    misses: &[
        block!(
            "VAR warm, delay, last : TON; END_VAR",
            "warm(IN := TRUE, PT := T#1s);",
            "IF warm.Q THEN delay(IN := TRUE, PT := T#2s); END_IF;",
            "IF warm.Q AND delay.Q THEN last(IN := TRUE, PT := T#3s); END_IF;"
        ),
        block!(
            "VAR_INPUT start : BOOL; END_VAR VAR ready, seen : BOOL; scans : DINT; delay : TON; END_VAR",
            "IF start THEN ready := TRUE; END_IF;",
            "seen := seen OR start;",
            "IF scans < 10 THEN scans := scans + 1; END_IF;",
            "IF ready AND seen AND scans >= 10 THEN delay(IN := TRUE, PT := T#2s); END_IF;"
        ),
        ladder!({Warm: TIMER, Go: BOOL}, Main: ["TON(Warm,?,?);", "XIC(Warm.DN)JSR(Run,0);"], Run: ["XIC(Go)OTE(Local:2:O.Data.0);"]),
        block!(
            "VAR_INPUT run : BOOL; END_VAR VAR delay : TON; END_VAR",
            "IF run THEN delay(IN := TRUE, PT := T#2s); ELSE delay(IN := FALSE); END_IF;"
        ),
        block!(
            "VAR state : INT; delay : TON; END_VAR",
            "CASE state OF 1: delay(IN := NOT delay.Q, PT := T#2s); END_CASE;"
        ),
        ladder!({Auto: BOOL, Go: BOOL}, Main: ["XIC(Auto)JSR(Run,0);", "XIO(Auto)OTU(Local:2:O.Data.0);"], Run: ["XIC(Go)OTE(Local:2:O.Data.0);"]),
    ],
};

use crate::analysis::{Access, AccessKind, Condition, Guard, GuardKind};
use crate::ir::{ExprKind, VarKind};
use crate::model::{Area, AssignKind, BinaryOp};

pub fn check<'a>(subject: &Subject<'a>) -> Vec<Finding> {
    let mut reported = FxHashSet::default();
    let finding = |access: &Access<'a>| {
        let timer = access.kind == AccessKind::Invoke;
        if !(timer || access.kind == AccessKind::Assign(AssignKind::Coil)) || !access.place.is_fixed() {
            return None;
        }
        let (guard, condition) =
            subject.guards(access.site).find_map(|guard| Some((guard, switch(subject, guard)?)))?;
        let frozen = if timer {
            is_frozen_timer(subject, access, guard, condition)
        } else {
            is_frozen_coil(subject, access, guard)
        };
        (frozen && reported.insert((guard.id, timer.then_some(access.id)))).then(|| {
            let (name, what) = (access.expr, if timer { "timer" } else { "coil" });
            let message = format!(
                "the {what} `{name}` is not scanned while `{}` is {}, so it keeps its last state",
                condition.expr, !condition.holds
            );
            let help = format!("scan `{name}` always, with the condition on its input");
            subject
                .finding(&RULE, access.site, name.span, message)
                .related(condition.expr.span, "this skips it")
                .help(help)
        })
    };
    subject.uses.accesses.iter().filter_map(finding).collect()
}

/// The condition of a guard that switches logic off and on; not one of a state machine, an edge or a setting,
/// nor one that switches it on for good.
fn switch<'a>(subject: &Subject<'a>, guard: &Guard<'a>) -> Option<Condition<'a>> {
    let condition = *guard.conditions().filter(|_| guard.kind != GuardKind::Loop)?.last()?;
    let expr = subject.uses.expand(subject.program, condition.expr);
    let deliberate = expr.any(&mut |part| match &part.kind {
        ExprKind::Place(place) => {
            matches!(subject.program[place.root].kind, VarKind::Step | VarKind::Generated)
        }
        ExprKind::Binary(BinaryOp::Eq, left, _) => left.ty != crate::ir::Ty::Bool,
        kind => matches!(kind, ExprKind::Edge { .. } | ExprKind::Call(_)),
    });
    let condition = Condition { expr, ..condition };
    (!deliberate && expr.value().is_none() && !subject.is_one_way(condition)).then_some(condition)
}

/// Whether nothing else writes a place, and whether code beyond the guard reads it.
fn sole_writer_and_read_beyond<'a>(
    subject: &Subject<'a>,
    access: &Access<'a>,
    guard: &Guard,
) -> (bool, bool) {
    let mut others = subject.uses.touching(subject.program, access.place);
    others.retain(|other| other.id != access.id);
    let beyond = |read: &&Access<'a>| subject.guards(read.site).all(|around| around.id != guard.id);
    let sole = subject.sees_all_writers(access.place.root) || subject.sees_everything();
    let alone = subject
        .call_path(access.site)
        .take_while(|site| site.routine != guard.site.routine)
        .all(|site| !subject.calls.is_shared(site.routine));
    (sole && alone && !others.iter().any(|other| other.may_write()), others.iter().any(beyond))
}

fn is_frozen_coil<'a>(subject: &Subject<'a>, access: &Access<'a>, guard: &Guard) -> bool {
    let (sole, read_beyond) = sole_writer_and_read_beyond(subject, access, guard);
    sole && (read_beyond || subject.program.area(access.place) == Some(Area::Output))
}

fn is_frozen_timer<'a>(
    subject: &Subject<'a>,
    access: &Access<'a>,
    guard: &Guard,
    condition: Condition<'a>,
) -> bool {
    let calls =
        subject.uses.calls_among(access.site.routine, access.site.stmt.number..access.site.stmt.number + 1);
    let timer = calls.iter().find(|site| {
        site.standard_name(subject.program).is_some_and(|name| name.is_any(&["TON", "TOF", "TP"]))
    });
    let Some(signal) = timer.and_then(|site| site.call.argument(&["IN", "EnableIn"])) else { return false };
    // A preset of zero is a setting that means "no timer".
    if timer
        .and_then(|site| site.call.argument(&["PT"])?.place())
        .is_some_and(|preset| condition.expr.depends_on(preset))
    {
        return false;
    }
    let (sole, read_beyond) = sole_writer_and_read_beyond(subject, access, guard);
    let never_off = signal.truth() == Some(true)
        || subject.conjuncts(condition).iter().any(|known| known.holds && known.expr.key == signal.key);
    sole && (never_off || read_beyond)
}
