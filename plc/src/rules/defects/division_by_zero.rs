use cordon_findings::{Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use crate::analysis::ranges::{Basis, Observation, Use};
use crate::ir::{Expr, ExprKind, StmtKind};
use crate::model::BinaryOp;
use crate::rules::Subject;
use crate::rules::values;

pub static RULE: Rule = Rule {
    id: "plc/division-by-zero",
    title: "A divisor can be zero",
    explanation: "A divisor, also of MOD, is zero, comes from outside the logic, or is a count that starts at \
        zero, with no test on the way. An integer division by zero stops many controllers, and a real one \
        spreads infinity through every later result. Test the divisor first, or clamp it with MAX or LIMIT.",
    severity: Severity::High,
    cwe: &[369],
    standards: &["CODESYS SA0040", "Secure PLC 8"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT litres, seconds : DINT; END_VAR VAR_OUTPUT rate : DINT; END_VAR",
            "rate := litres / seconds;"
        ),
        block!("VAR_INPUT n : INT; END_VAR VAR r : INT; END_VAR", "IF n >= 0 THEN r := 100 MOD n; END_IF;"),
        block!(
            "VAR_INPUT high, low : REAL; END_VAR VAR gain : REAL; END_VAR",
            "gain := 10.0 / (high - low);"
        ),
        block!(
            "VAR_INPUT n : INT; END_VAR VAR r : INT; END_VAR",
            "IF n <> 0 THEN r := 100 / (n - 1); END_IF;"
        ),
        block!("VAR i, r : INT; END_VAR", "FOR i := 0 TO 9 DO r := r + 100 / i; END_FOR;"),
        block!(
            "VAR_INPUT part : BOOL; END_VAR VAR total, count, mean : DINT; END_VAR",
            "IF part THEN count := count + 1; END_IF;",
            "mean := total / count;"
        ),
        block!(
            "VAR cells : ARRAY[1..9] OF INT; i, count, mean : INT; END_VAR",
            "count := 0;",
            "FOR i := 1 TO 9 DO IF cells[i] > 0 THEN count := count + 1; END_IF; END_FOR;",
            "mean := 100 / count;"
        ),
        ladder!({Total: DINT, Count: DINT, Mean: DINT}, "DIV(Total,Count,Mean);"),
        ladder!({Part: BOOL, Count: DINT, Mean: DINT}, "XIC(Part)ADD(Count,1,Count);", "DIV(100,Count,Mean);"),
    ],
    misses: &[
        block!(
            "VAR suction, ratio : REAL; ok : BOOL; END_VAR",
            "ok := suction > 0.1;",
            "IF ok THEN ratio := 8.0 / suction; END_IF;"
        ),
        block!(
            "VAR_INPUT n : INT; END_VAR VAR r : INT; END_VAR",
            "IF n <> 1 THEN r := 100 / (n - 1); END_IF;",
            "IF n <> -1 THEN r := 100 / (n + 1); END_IF;",
            "IF n > 1 THEN r := 100 / (n - 1); END_IF;"
        ),
        block!(
            "VAR_INPUT n : INT; END_VAR VAR r : REAL; END_VAR",
            "IF n = 0 THEN RETURN; END_IF;",
            "r := 1.0 / INT_TO_REAL(n);"
        ),
        block!(
            "VAR_INPUT n : INT; END_VAR VAR r : INT; END_VAR",
            "r := 100 / MAX(n, 1) + 100 / LIMIT(1, n, 9);"
        ),
        block!(
            "VAR_INPUT n : INT; END_VAR VAR r : INT; ok : BOOL; END_VAR",
            "ok := n <> 0;",
            "IF ok THEN r := 100 / n; END_IF;"
        ),
        block!(
            "VAR_INPUT high, low : REAL; END_VAR VAR gain : REAL; END_VAR",
            "IF high > low THEN gain := 10.0 / (high - low); END_IF;"
        ),
        block!(
            "VAR_INPUT x : REAL; END_VAR VAR y : REAL; END_VAR",
            "y := 1.0 / (1.0 + x * x);",
            "IF ABS(x) > 0.001 THEN y := y / x; END_IF;"
        ),
        block!(
            "VAR_INPUT part : BOOL; END_VAR VAR total, count, mean : DINT; END_VAR",
            "IF part THEN count := count + 1; mean := total / count; END_IF;",
            "IF count > 0 THEN mean := total / count; END_IF;"
        ),
        block!(
            "VAR i, count, mean : INT; END_VAR",
            "count := 0;",
            "FOR i := 1 TO 9 DO count := count + 1; END_FOR;",
            "mean := 100 / count;"
        ),
        ladder!({Part: BOOL, Count: DINT, Mean: DINT}, "XIC(Part)ADD(Count,1,Count)DIV(100,Count,Mean);"),
        ladder!({Total: DINT, Count: DINT, Mean: DINT}, "NEQ(Count,0)DIV(Total,Count,Mean);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut counts = FxHashSet::default();
    values::report(subject, |seen| {
        if let (Use::Divisor, Some(Basis::Unknown)) = (seen.usage, seen.range.zero) {
            let key = (seen.site.routine, seen.expr.unconverted().key);
            return empty_count(subject, seen).filter(|_| counts.insert(key));
        }
        let (Use::Divisor, Some(Basis::Stated | Basis::Outside)) = (seen.usage, seen.range.zero) else {
            return None;
        };
        let divisor = seen.expr;
        // Any test of a value within a formula is taken to keep the formula from zero.
        let in_formula = seen
            .range
            .origin
            .and_then(|origin| origin.expr.place())
            .filter(|_| divisor.unconverted().place().is_none());
        if in_formula.is_some_and(|place| subject.is_tested(seen.site, place))
            && !tests_miss_the_zero(subject, seen)
        {
            return None;
        }
        let (severity, message) = match seen.range.single() {
            Some(_) => (Severity::High, format!("the divisor `{divisor}` is zero")),
            None => (Severity::Medium, format!("the divisor `{divisor}` can be zero, and nothing tests it")),
        };
        let help = match divisor.value() {
            Some(_) => "divide by a value other than zero".to_owned(),
            None => format!("divide only inside `IF {divisor} <> 0 THEN ... END_IF;`"),
        };
        Some(values::finding(subject, &RULE, seen, message).severity(severity).help(help))
    })
}

/// A division by a count, before anything need have been counted.
fn empty_count<'a>(subject: &Subject<'a>, seen: &Observation<'a>) -> Option<Finding> {
    let count = seen.expr.unconverted();
    let counter = subject.counter(count)?;
    let read = subject.uses.accesses_within(seen.site).iter().find(|read| std::ptr::eq(read.expr, count))?;
    counter.may_be_zero_at(subject, read).then(|| {
        let message =
            format!("the divisor `{count}` is zero until something is counted, and nothing tests it");
        subject
            .finding(&RULE, seen.site, seen.expr.span, message)
            .severity(Severity::Medium)
            .related(counter.increments[0].expr.span, "counted only here")
            .help(format!("divide only inside `IF {count} > 0 THEN ... END_IF;`"))
    })
}

/// Whether the divisor is a variable offset by a constant, and no test names the value that makes it zero.
fn tests_miss_the_zero<'a>(subject: &Subject<'a>, seen: &Observation<'a>) -> bool {
    let number = |expr: &Expr| expr.value().and_then(|value| value.as_real());
    let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), variable, offset) =
        &seen.expr.unconverted().kind
    else {
        return false;
    };
    let Some(offset) = number(offset).filter(|_| variable.unconverted().place().is_some()) else {
        return false;
    };
    let zero_at = if *op == BinaryOp::Sub { offset } else { -offset };
    subject.uses.guards.around(seen.site).all(|guard| {
        !matches!(guard.site.stmt.kind, StmtKind::Case { .. })
            && guard.deciders().into_iter().all(|test| {
                let test = subject.uses.expand(subject.program, test);
                !test.any(&mut |part| match &part.kind {
                    ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, left, right) => {
                        [number(left), number(right)].contains(&Some(zero_at))
                    }
                    _ => false,
                })
            })
    })
}
