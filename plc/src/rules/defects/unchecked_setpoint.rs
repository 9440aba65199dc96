use cordon_findings::{Finding, Related, Rule, Severity};

use crate::analysis::ranges::{Basis, Use};
use crate::ir::Ty;
use crate::rules::Subject;
use crate::rules::values;

pub static RULE: Rule = Rule {
    id: "plc/unchecked-setpoint",
    title: "An outside value reaches a preset or an analog output unclamped",
    explanation: "A value from an HMI, a physical input or an unknown caller becomes a timer or counter preset, or \
        drives an analog output, with no limit applied in the controller. Limits on an HMI screen do not \
        bind other clients, and a negative preset faults a Logix controller. Clamp the value with LIMIT \
        where it enters.",
    severity: Severity::Low,
    cwe: &[1284],
    standards: &["Secure PLC 6", "Secure PLC 8"],
    default: true,
    hits: &[
        block!(
            "VAR_INPUT run : BOOL; wait : TIME; END_VAR VAR delay : TON; END_VAR",
            "delay(IN := run, PT := wait);"
        ),
        controller!("VAR demand AT %IW0 : INT; valve AT %QW0 : INT; END_VAR", "valve := demand * 2;"),
        ladder!({Dwell: DINT, Delay: TIMER}, "MOV(Dwell,Delay.PRE);"),
        block!(
            "VAR delay : TON; END_VAR",
            "Wait(span := T#1s);",
            "METHOD PUBLIC Wait VAR_INPUT span : TIME; END_VAR delay(IN := TRUE, PT := span); END_METHOD"
        ),
    ],
    misses: &[
        block!(
            "VAR delay : TON; END_VAR",
            "Wait(span := T#1s);",
            "METHOD INTERNAL Wait VAR_INPUT span : TIME; END_VAR delay(IN := TRUE, PT := span); END_METHOD"
        ),
        block!(
            "VAR_INPUT run : BOOL; wait : TIME; END_VAR VAR delay : TON; END_VAR",
            "delay(IN := run, PT := LIMIT(T#1s, wait, T#9s));"
        ),
        ladder!({Dwell: DINT, Delay: TIMER}, "LIM(100,Dwell,9000)MOV(Dwell,Delay.PRE);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = values::report(subject, |seen| {
        let Use::Setpoint(what) = seen.usage else { return None };
        let is_bit_pattern = matches!(seen.expr.ty, Ty::Int(int) if int.pattern) && what.ends_with("output");
        let open_below = seen.range.low.basis == Basis::Outside && seen.range.low.at < 0.0;
        (!is_bit_pattern && (open_below || seen.range.high.basis == Basis::Outside)).then(|| {
            let message = format!("`{}` becomes {what} with no limit applied", seen.expr);
            values::finding(subject, &RULE, seen, message)
                .help(format!("use `LIMIT(least, {}, most)`", seen.expr))
        })
    });
    // A routine that checks none of its settings has one fault, not one for each.
    let routine = |finding: &Finding| {
        finding.symbol.as_deref().map(|symbol| symbol.split(' ').next().unwrap_or(symbol).to_owned())
    };
    findings.dedup_by(|next, first| {
        let same = first.span.source == next.span.source && routine(first) == routine(next);
        first.related.extend(same.then(|| Related { span: next.span, label: next.message.clone() }));
        same
    });
    findings
}
