use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::CallSite;
use crate::analysis::ranges::{Basis, Observation, Use};
use crate::ir::{Expr, ExprKind, Function, Selector, Target};
use crate::rules::Subject;
use crate::rules::values;

pub static RULE: Rule = Rule {
    id: "plc/index-out-of-bounds",
    title: "An index or a copy leaves its array",
    explanation: "A constant, a loop or a range test lets an index leave the declared bounds, or a copy is longer \
        than its target. A Logix controller takes a major fault; most others read or overwrite the \
        neighbouring variables without a word. Make the limit match the declaration.",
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
        ladder!({Recipe: DINT[20], Active: DINT[10]}, "COP(Recipe[0],Active[0],20);"),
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
        ladder!({Recipe: DINT[20], Active: DINT[10]}, "COP(Recipe[0],Active[0],10);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = values::report(subject, |seen| index(subject, seen));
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
