use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::ranges::{Basis, Range, Use};
use crate::ir::Ty;
use crate::rules::Subject;
use crate::rules::values;

pub static RULE: Rule = Rule {
    id: "plc/narrowing-conversion",
    title: "A conversion can lose the value",
    explanation: "A value goes into a narrower type although its range is not known to fit. What does not fit \
        wraps round, so a large positive number turns small or negative. Clamp the value before \
        converting it, or widen the target.",
    severity: Severity::Low,
    cwe: &[197, 681],
    standards: &["PLCopen CP25", "CODESYS SA0020"],
    default: true,
    hits: &[
        block!("VAR_INPUT total : DINT; END_VAR VAR shown : INT; END_VAR", "shown := DINT_TO_INT(total);"),
        block!("VAR total : DINT; shown : INT; END_VAR", "total := total + 1;", "shown := total;"),
        ladder!({Total: DINT, Shown: INT}, "MOV(Total,Shown);"),
    ],
    misses: &[
        block!(
            "VAR_INPUT total : DINT; END_VAR VAR shown : INT; END_VAR",
            "shown := DINT_TO_INT(LIMIT(0, total, 9999));"
        ),
        block!("VAR_INPUT bits : DWORD; END_VAR VAR low : BYTE; END_VAR", "low := DWORD_TO_BYTE(bits);"),
        ladder!({Total: DINT, Shown: INT}, "LIM(0,Total,9999)MOV(Total,Shown);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    values::report(subject, |seen| {
        let Use::Conversion { to: to @ Ty::Int(int), explicit } = seen.usage else { return None };
        let (room, value) = (Range::unknown(to), seen.expr);
        let end = seen.range.excess(room.low.at, room.high.at)?;
        let takes_low_bits = int.pattern && matches!(value.ty, Ty::Int(from) if from.pattern || explicit);
        let unconverted =
            !explicit && subject.program[seen.site.routine].is_text() && value.place().is_some();
        let founded = end.basis >= Basis::Stated || unconverted && seen.range.high.at > room.high.at;
        (founded && !takes_low_bits).then(|| {
            let message =
                format!("`{value}` goes from {} to {}, which holds only {room}", value.ty.name(), to.name());
            values::finding(subject, &RULE, seen, message).help(format!(
                "use `LIMIT({}, {value}, {})`",
                int.min(),
                int.max()
            ))
        })
    })
}
