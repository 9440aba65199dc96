use cordon_findings::{Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use crate::analysis::CallSite;
use crate::analysis::ranges::{Basis, Observation, Use};
use crate::ir::{Expr, ExprKind, Function, Selector, Target};
use crate::rules::Subject;
use crate::rules::values;

pub static RULE: Rule = Rule {
    id: "plc/index-out-of-bounds",
    title: "An index or a copy leaves its array",
    explanation: "A constant, a loop or a range test lets an index leave the declared bounds, an index only counts \
        up, or a copy is longer than its target. A Logix controller takes a major fault; most others read \
        or overwrite the neighbouring variables without a word. Make the limit match the declaration.",
    severity: Severity::High,
    cwe: &[787, 125],
    standards: &["CODESYS SA0172", "Secure PLC 9"],
    default: true,
    hits: &[
        block!(
            "VAR cells : ARRAY[0..9] OF INT; i : INT; END_VAR",
            "FOR i := 0 TO 10 DO cells[i] := 0; END_FOR;"
        ),
        block!("VAR cells : ARRAY[1..8] OF INT; END_VAR", "cells[0] := 1;"),
        block!(
            "VAR cells : ARRAY[1..8] OF INT; i : INT; END_VAR",
            "i := 0;",
            "WHILE i < 8 DO cells[i] := 0; i := i + 1; END_WHILE;"
        ),
        block!(
            "VAR cells : ARRAY[0..9] OF INT; i : INT; END_VAR",
            "i := i + 1;",
            "IF i > 10 THEN i := 0; END_IF;",
            "cells[i] := 1;"
        ),
        block!(
            "VAR_INPUT slot : INT; END_VAR VAR cells : ARRAY[0..9] OF INT; END_VAR",
            "cells[LIMIT(0, slot, 10)] := 1;"
        ),
        block!("VAR_INPUT n : UINT; END_VAR VAR cells : ARRAY[1..4] OF INT; END_VAR", "cells[n MOD 4] := 1;"),
        block!(
            "VAR cells : ARRAY[1..4] OF INT; i : INT; END_VAR",
            "FOR i := 1 TO 4 DO IF cells[i] = 0 THEN EXIT; END_IF; END_FOR;",
            "cells[i] := 1;"
        ),
        block!(
            "VAR_INPUT part : BOOL; weight : INT; END_VAR VAR log : ARRAY[0..9] OF INT; next : INT; END_VAR",
            "IF part THEN log[next] := weight; next := next + 1; END_IF;"
        ),
        ladder!({Recipe: DINT[20], Active: DINT[10]}, "COP(Recipe[0],Active[0],20);"),
        ladder!({Part: BOOL, Once: BOOL, Log: DINT[10], Next: DINT}, "XIC(Part)ONS(Once)MOV(1,Log[Next])ADD(Next,1,Next);"),
    ],
    misses: &[
        block!(
            "VAR_INPUT n : UINT; END_VAR VAR cells : ARRAY[1..4] OF INT; END_VAR",
            "cells[n MOD 4 + 1] := 1;"
        ),
        block!(
            "VAR cells : ARRAY[1..4] OF INT; i : INT; found : BOOL; END_VAR",
            "found := FALSE;",
            "FOR i := 1 TO 4 DO IF cells[i] = 0 THEN found := TRUE; EXIT; END_IF; END_FOR;",
            "IF found THEN cells[i] := 1; END_IF;",
            "IF i <= 4 THEN cells[i] := 2; END_IF;",
            "IF i <> 5 THEN cells[i] := 3; END_IF;"
        ),
        block!(
            "VAR cells : ARRAY[0..9] OF INT; i : INT; END_VAR",
            "FOR i := 0 TO 9 DO",
            "IF i < 9 THEN cells[i] := cells[i + 1]; END_IF;",
            "END_FOR;"
        ),
        block!(
            "VAR cells : ARRAY[0..9] OF INT; i : INT; END_VAR",
            "FOR i := 0 TO 9 BY 2 DO cells[i + 1] := 0; END_FOR;"
        ),
        block!(
            "VAR_INPUT part : BOOL; END_VAR VAR log : ARRAY[0..9] OF INT; next : INT; full : BOOL; END_VAR",
            "IF part AND NOT full THEN log[next] := 1; next := next + 1; END_IF;",
            "full := next > 9;"
        ),
        block!(
            "VAR log : ARRAY[0..9] OF INT; i, next : INT; END_VAR",
            "next := 0;",
            "FOR i := 1 TO 5 DO log[next] := i; next := next + 2; END_FOR;"
        ),
        ladder!({Recipe: DINT[20], Active: DINT[10]}, "COP(Recipe[0],Active[0],10);"),
        ladder!({Part: BOOL, Log: DINT[10], Next: DINT}, "XIC(Part)MOV(1,Log[Next])ADD(Next,1,Next);", "GEQ(Next,10)CLR(Next);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = values::report(subject, |seen| index(subject, seen));
    findings.extend(runaway_counters(subject));
    findings.extend(subject.uses.call_sites.iter().filter_map(|call| copy(subject, call)));
    findings
}

fn index(subject: &Subject, seen: &Observation) -> Option<Finding> {
    let Use::Index { of, bounds: (low, high), .. } = seen.usage else { return None };
    let end = seen.range.excess(low as f64, high as f64)?;
    let off_by_one = end.at == high as f64 + 1.0 || end.at == low as f64 - 1.0;
    let severity = match end.basis {
        Basis::Stated if seen.range.origin.is_none() && seen.range.merge.is_none() => Severity::High,
        Basis::Stated => Severity::Medium,
        Basis::Tested if off_by_one => Severity::Medium,
        _ => return None,
    };
    let message = format!("the index in `{of}` reaches {}, outside the bounds {low}..{high}", end.at + 0.0);
    let help = format!("keep `{}` within {low}..{high}", seen.expr);
    Some(values::finding(subject, &RULE, seen, message).severity(severity).help(help))
}

/// Each counter that nothing bounds, at the first element that it selects.
fn runaway_counters<'a>(subject: &Subject<'a>) -> Vec<Finding> {
    let mut judged = FxHashSet::default();
    let finding = |seen: &Observation<'a>| {
        let Use::Index { of, bounds: (low, high), .. } = seen.usage else { return None };
        let is_open = seen.range.high.basis == Basis::Unknown && seen.range.high.at > high as f64;
        let [name] = subject.uses.sources(subject.program, seen.expr)[..] else { return None };
        let is_new = is_open && !seen.expr.any(&mut |part| part.call().is_some()) && judged.insert(name.key);
        let counter =
            is_new.then(|| subject.counter(name))?.filter(|counter| counter.is_unbounded(subject))?;
        let message =
            format!("`{name}` only counts up, so the index in `{of}` will leave the bounds {low}..{high}");
        let finding = subject.finding(&RULE, seen.site, seen.expr.span, message).severity(Severity::Medium);
        Some(
            finding
                .related(counter.increments[0].expr.span, "counted up here, and never tested")
                .help(format!("stop or wrap `{name}` before the index passes {high}")),
        )
    };
    subject.ranges().iter().filter_map(finding).collect()
}

fn copy(subject: &Subject, site: &CallSite) -> Option<Finding> {
    let ([first, second, length], Target::Foreign) = (&site.call.args[..], site.call.target) else {
        return None;
    };
    let (target, room, unit) = if site.call.name.is_any(&["COP", "CPS", "FLL"]) {
        (&second.value, elements_from(&second.value)?, "elements")
    } else if site.call.name.is_any(&[
        "MEMCPY",
        "MEMSET",
        "MEMMOVE",
        "SysMemCpy",
        "SysMemSet",
        "brsmemcpy",
        "brsmemset",
    ]) && let ExprKind::Apply(Function::Address, operands) = &first.value.kind
    {
        let bytes = operands[0].ty.bits()? / 8;
        (
            &operands[0],
            bytes * elements_from(&operands[0]).filter(|_| operands[0].ty.is_elementary()).unwrap_or(1),
            "bytes",
        )
    } else {
        return None;
    };
    // A copy may be meant to run on through the next fields of a structure, or the next rows of an array.
    let alone = target.place()?.path.len() <= usize::from(target.ty.is_elementary() || unit == "elements");
    let length = length.value.int().filter(|&length| alone && room > 0 && length > room)?;
    let message =
        format!("`{}` writes {length} {unit} to `{target}`, which has room for {room}", site.call.name);
    Some(
        subject
            .finding(&RULE, site.site, site.expr.span, message)
            .help(format!("copy at most {room} {unit}")),
    )
}

/// How many elements an array has from the one named on.
fn elements_from(target: &Expr) -> Option<i128> {
    match target.place()?.path.last() {
        Some(Selector::Index(index, Some((_, high)))) => Some(i128::from(*high) - index.int()? + 1),
        _ => target.ty.element_count().filter(|&count| count > 1),
    }
}
