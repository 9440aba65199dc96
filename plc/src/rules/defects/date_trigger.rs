use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule {
    id: "plc/date-trigger",
    title: "Outputs change for good after a fixed date or run count",
    explanation: "The logic behaves differently from a fixed date on, or once a counter that nothing resets passes \
        a fixed number. That is how a time bomb or an undisclosed licence lock is built, and no test \
        before that day shows it. Find out who added it and why, and remove it.",
    severity: Severity::Critical,
    cwe: &[511],
    standards: &[],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT today : DATE; go : BOOL; END_VAR VAR_OUTPUT run : BOOL; END_VAR",
            "run := go;",
            "IF today >= D#2031-03-01 THEN run := FALSE; END_IF;"
        ),
        controller!(
            "VAR go AT %IX0.0 : BOOL; press AT %QX0.0 : BOOL; END_VAR VAR RETAIN strokes : DINT; END_VAR",
            "IF go THEN strokes := strokes + 1; END_IF;",
            "press := go AND strokes < 500000;"
        ),
        ladder!({Now: DINT[7], Go: BOOL}, "GSV(WallClockTime,,LocalDateTime,Now[0]);", "XIC(Go)LES(Now[0],2031)OTE(Local:2:O.Data.0);"),
    ],
    misses: &[
        block!(
            "VAR_INPUT now : TOD; END_VAR VAR_OUTPUT lights : BOOL; END_VAR",
            "lights := now >= TOD#18:00:00;"
        ),
        block!(
            "VAR_INPUT today : DATE; END_VAR VAR_OUTPUT clockValid : BOOL; END_VAR",
            "clockValid := today > D#2020-01-01;"
        ),
        ladder!({Now: DINT[7]}, "GSV(WallClockTime,,LocalDateTime,Now[0]);", "GEQ(Now[3],18)OTE(Local:2:O.Data.0);"),
    ],
};

use crate::analysis::ranges::mirrored;
use crate::analysis::words::has_word;
use crate::analysis::{Access, AccessKind, Site};
use crate::ir::{Expr, ExprKind, Place, Ty};
use crate::model::{Area, BinaryOp, PouKind, Section};

/// The first second of 2005. An earlier date is an epoch, or a test of whether the clock is set.
const EARLIEST: i128 = 1_104_537_600;
const YEARS: std::ops::Range<i128> = 2005..2100;
/// A smaller count is a delay or a batch.
const LEAST_RUNS: i128 = 1000;
/// How many flags may lie between the test and an output.
const MAX_FLAGS: usize = 2;
/// Words in the name of something that only informs.
const NOTICES: &[&str] = &[
    "valid",
    "invalid",
    "clock",
    "rtc",
    "sync",
    "synced",
    "warn",
    "warning",
    "maintenance",
    "service",
    "due",
    "reminder",
    "plausible",
    "leap",
    "dst",
];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_statement(|site| {
        let mut tests = Vec::new();
        site.stmt.for_each_expr(&mut |expr| expr.walk(&mut |part| tests.extend(threshold(subject, part))));
        // Two limits on one value are a window, which closes again.
        let alone = |test: &&Threshold| {
            tests
                .iter()
                .filter(|other| other.value.key == test.value.key)
                .all(|other| other.rises == test.rises)
        };
        let in_function = subject.program.kind_of(subject.program[site.routine].pou) == PouKind::Function;
        if let Some(test) = tests.iter().find(alone).filter(|_| !in_function)
            && let Some(output) =
                controlled_output(subject, site, test.value, MAX_FLAGS, &mut FxHashSet::default())
            && lasts(subject, site, test)
        {
            let message = format!(
                "`{}` behaves differently for good once `{}` passes {}",
                output.expr, test.value, test.what
            );
            let finding = subject
                .finding(&RULE, site, test.expr.span, message)
                .related(output.expr.span, "the output that it controls");
            findings.push(finding.confidence(0.7).help("find out why the limit is there, and remove it"));
        }
    });
    findings
}

/// Equality passes again, unless what it does is latched.
fn lasts(subject: &Subject, site: Site, test: &Threshold) -> bool {
    let latches = || subject.uses.accesses_within(site).iter().any(|write| write.stored_truth().is_some());
    !matches!(test.expr.kind, ExprKind::Binary(BinaryOp::Eq, ..)) || latches()
}

struct Threshold<'a> {
    expr: &'a Expr<'a>,
    value: &'a Expr<'a>,
    /// It is true after the limit rather than before.
    rises: bool,
    what: &'static str,
}

fn threshold<'a>(subject: &Subject<'a>, expr: &'a Expr<'a>) -> Option<Threshold<'a>> {
    let ExprKind::Binary(op, left, right) = &expr.kind else { return None };
    let (op, value, limit) =
        if left.value().is_some() { (mirrored(*op), right, left) } else { (*op, left, right) };
    let number =
        limit.int().filter(|_| op.is_comparison() && op != BinaryOp::Ne && value.value().is_none())?;
    let place = value.unconverted().place();
    let what = if limit.ty == Ty::Date {
        (number >= EARLIEST).then_some("a fixed date")?
    } else if YEARS.contains(&number)
        && (has_word(&value.to_string(), &["year", "yr", "jahr"])
            || place.is_some_and(|place| is_wall_clock(subject, place)))
    {
        "a fixed year"
    } else {
        (number >= LEAST_RUNS
            && op != BinaryOp::Eq
            && place.is_some_and(|place| only_counts_up(subject, place, number)))
        .then_some("a fixed count")?
    };
    Some(Threshold { expr, value, rises: !matches!(op, BinaryOp::Lt | BinaryOp::Le), what })
}

fn is_wall_clock(subject: &Subject, place: &Place) -> bool {
    let from_clock = |write: &&Access| {
        let mut calls =
            subject.uses.calls_among(write.site.routine, write.site.stmt.number..write.site.stmt.end).iter();
        calls.any(|site| {
            site.call.name.is("GSV")
                && site
                    .call
                    .args
                    .first()
                    .is_some_and(|class| class.value.to_string().eq_ignore_ascii_case("WallClockTime"))
        })
    };
    subject.uses.writers(subject.program, place).iter().any(from_clock)
}

fn only_counts_up<'a>(subject: &Subject<'a>, place: &Place, limit: i128) -> bool {
    let program = subject.program;
    let writers = subject.uses.writers(program, place);
    // A counter that stops at its limit is a start-up delay.
    let increments =
        |write: &&Access<'a>| write.increment() == Some(1.0) && !subject.is_tested(write.site, place);
    let lasts = program.declarations(place).any(|var| var.decl.is_some_and(|decl| decl.retain))
        || limit >= 10 * LEAST_RUNS;
    lasts
        && !writers.is_empty()
        && writers.iter().all(increments)
        && subject.sees_all_writers(place.root)
        && !program.is_transient(place.root)
}

/// An output that a statement writes, itself or through flags.
fn controlled_output<'s, 'a>(
    subject: &'s Subject<'a>,
    site: Site<'a>,
    tested: &Expr,
    flags: usize,
    seen: &mut FxHashSet<crate::ir::Key>,
) -> Option<&'s Access<'a>> {
    let program = subject.program;
    let after = subject.uses.accesses_in(site.routine).iter().filter(|access| {
        subject.uses.guards.around(access.site).any(|guard| std::ptr::eq(guard.site.stmt, site.stmt))
    });
    let mut writes: Vec<_> =
        subject.uses.accesses_within(site).iter().chain(after).filter(|access| access.writes()).collect();
    writes.retain(|write| {
        write.expr.key != tested.key
            && seen.insert(write.expr.key)
            && !has_word(&write.expr.to_string(), NOTICES)
    });
    writes.retain(|write| {
        write.expr.ty != Ty::Date
            && write
                .value
                .is_none_or(|value| value.ty == Ty::Bool || !value.any(&mut |part| part.key == tested.key))
    });
    let is_output = |write: &&Access<'a>| {
        program.area(write.place) == Some(Area::Output)
            || matches!(program[write.place.root].section, Section::Output | Section::Global)
    };
    writes.iter().copied().find(is_output).or_else(|| {
        let flags = flags.checked_sub(1)?;
        let reads = writes
            .iter()
            .filter(|write| write.expr.ty == Ty::Bool)
            .flat_map(|write| subject.uses.touching(program, write.place));
        reads
            .filter(|read| read.kind == AccessKind::Read)
            .find_map(|read| controlled_output(subject, read.site, tested, flags, seen))
    })
}
