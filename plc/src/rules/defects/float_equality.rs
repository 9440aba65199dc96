use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::ranges::Use;
use crate::analysis::{Outside, Site};
use crate::ir::{self, Expr, ExprKind, Function, Key};
use crate::model::BinaryOp;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/float-equality",
    title: "Reals are compared for exact equality",
    explanation: "A measured or computed real seldom lands on exactly the value that it is compared with, so the \
        test may never be true, or always. Compare with >= or <=, or test that the difference is within \
        a tolerance.",
    severity: Severity::Medium,
    cwe: &[1077],
    standards: &["PLCopen CP8", "CODESYS SA0054"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT level, target : REAL; END_VAR VAR_OUTPUT full : BOOL; END_VAR",
            "full := level = target;"
        ),
        block!(
            "VAR t : REAL; done : BOOL; END_VAR",
            "t := t + 0.1;",
            "IF t = 1.0 THEN done := TRUE; END_IF;"
        ),
        ladder!({Flow: REAL, Total: REAL, Done: BOOL}, "ADD(Total,Flow,Total);", "EQU(Total,100.0)OTE(Done);"),
    ],
    misses: &[
        block!(
            "VAR_INPUT x : REAL; END_VAR VAR y : REAL := 1.0; END_VAR",
            "IF x <> 0.0 THEN y := y / x; END_IF;"
        ),
        block!(
            "VAR_INPUT x : REAL; END_VAR VAR seen : REAL; changed : BOOL; END_VAR",
            "changed := x <> seen;",
            "seen := x;"
        ),
        ladder!({Flow: REAL, Total: REAL, Done: BOOL}, "ADD(Total,Flow,Total);", "GEQ(Total,100.0)OTE(Done);"),
    ],
};

/// How many copies a value is followed back through.
const MAX_COPIES: usize = 3;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    subject.for_each_expression(|site, expr| {
        let ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, left, right) = &expr.kind else { return };
        let sides = [&**left, &**right];
        if sides.iter().any(|side| side.ty.is_real())
            && !sides.iter().any(|side| side.truth() == Some(false))
            && left.key != right.key
            && sides.iter().any(|side| is_inexact(subject, side, MAX_COPIES))
            && !guards_division(subject, site, left, right)
            && !is_copy_of(subject, left, right)
            && !is_copy_of(subject, right, left)
        {
            let message = format!("`{left}` and `{right}` are reals, and are compared for exact equality");
            let help = format!("test `ABS({left} - {right})` against a tolerance");
            findings.push(subject.finding(&RULE, site, expr.span, message).help(help));
        }
    });
    findings
}

/// Whether a value is measured or computed, rather than entered or copied from a constant.
fn is_inexact(subject: &Subject, expr: &Expr, copies: usize) -> bool {
    match &expr.kind {
        _ if !expr.ty.is_real() => false,
        ExprKind::Const { .. } => false,
        ExprKind::Apply(Function::Convert | Function::Abs, operands) => {
            is_inexact(subject, &operands[0], copies)
        }
        ExprKind::Place(place) => {
            let writers = subject.uses.writers(subject.program, place);
            let mut values = writers
                .iter()
                .map(|write| write.value)
                .chain(subject.uses.bindings(place.leaf()).map(|(_, arg)| Some(&arg.value)));
            matches!(subject.outside(place), Some(Outside::Physical | Outside::Parameter))
                || writers.is_empty()
                    && !subject.is_operator_writable(place)
                    && subject.unchanging_value(place).is_none_or(|value| value.as_bool() == Some(false))
                || copies > 0
                    && values.any(|value| value.is_none_or(|value| is_inexact(subject, value, copies - 1)))
        }
        _ => true,
    }
}

/// Whether the routine divides by the difference of the two, which only exact equality makes zero.
fn guards_division(subject: &Subject, site: Site, left: &Expr, right: &Expr) -> bool {
    let differences =
        [Key::binary(BinaryOp::Sub, left.key, right.key), Key::binary(BinaryOp::Sub, right.key, left.key)];
    let mut found = false;
    ir::walk(&subject.program[site.routine].code, &mut |stmt| {
        stmt.for_each_expr(&mut |expr| {
            found = found || expr.any(&mut |part| differences.contains(&part.key))
        });
    });
    found
        && subject
            .ranges()
            .iter()
            .any(|seen| seen.site.routine == site.routine && matches!(seen.usage, Use::Divisor))
}

/// Whether one side is assigned from the other, as in a test for a change or for a limit that was applied.
fn is_copy_of(subject: &Subject, copy: &Expr, original: &Expr) -> bool {
    let picks_original = |value: &Expr| match &value.kind {
        ExprKind::Apply(Function::Min | Function::Max | Function::Limit | Function::Select, operands) => {
            operands.iter().any(|operand| operand.key == original.key)
        }
        _ => value.key == original.key,
    };
    let Some(place) = copy.place() else { return picks_original(copy) };
    let values: Vec<_> =
        subject.uses.writers(subject.program, place).iter().filter_map(|write| write.value).collect();
    // A constant that is assigned and also added to is no marker.
    let accumulates = original.value().is_some() && values.iter().any(|value| value.depends_on(place));
    !accumulates && values.into_iter().any(picks_original)
}
