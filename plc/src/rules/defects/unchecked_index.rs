use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::ranges::{Basis, Use};
use crate::rules::Subject;
use crate::rules::values;

pub static RULE: Rule = Rule {
    id: "plc/unchecked-index",
    title: "An outside value is used as an index unchecked",
    explanation: "A value from an HMI, a physical input or an unknown caller selects an array element or a bit, \
        and no test or clamp on the way keeps it within bounds. One wrong entry faults the controller or \
        overwrites other data. Test both limits before the access, or clamp the index with LIMIT.",
    severity: Severity::Medium,
    cwe: &[129],
    standards: &["Secure PLC 9", "CODESYS SA0172"],
    default: true,
    hits: &[
        block!("VAR_INPUT slot : INT; END_VAR VAR cells : ARRAY[0..9] OF INT; END_VAR", "cells[slot] := 1;"),
        block!(
            "VAR_INPUT n : INT; END_VAR VAR cells : ARRAY[1..9] OF INT; i : INT; END_VAR",
            "FOR i := 1 TO n DO cells[i] := 0; END_FOR;"
        ),
        block!(
            "VAR_INPUT slot : INT; END_VAR VAR cells : ARRAY[0..9] OF INT; state : INT; END_VAR",
            "CASE state OF",
            "0: IF cells[slot] > 0 THEN state := 1; END_IF;",
            "1: state := 0;",
            "END_CASE;"
        ),
        ladder!({Faults: DINT, Slot: DINT, Lamp: BOOL}, "XIC(Faults.[Slot])OTE(Lamp);"),
    ],
    misses: &[
        block!(
            "VAR_INPUT slot : INT; END_VAR VAR cells : ARRAY[0..9] OF INT; END_VAR",
            "IF slot < 0 OR slot > 9 THEN RETURN; END_IF;",
            "cells[slot] := 1;"
        ),
        block!(
            "VAR_INPUT code : BYTE; END_VAR VAR cells : ARRAY[0..255] OF INT; END_VAR",
            "cells[code] := 1;"
        ),
        ladder!({Faults: DINT, Slot: DINT, Lamp: BOOL}, "LIM(0,Slot,31)XIC(Faults.[Slot])OTE(Lamp);"),
        ladder!({Table: DINT[8], Slot: DINT, Out: DINT}, Main: ["LIM(0,Slot,7)JSR(Load,0);"], Load: ["MOV(Table[Slot],Out);"]),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    values::report(subject, |seen| {
        let Use::Index { of, bounds: (low, high), bit } = seen.usage else { return None };
        seen.range.excess(low as f64, high as f64).filter(|end| end.basis == Basis::Outside)?;
        let (index, what) = (seen.expr, if bit { "bit" } else { "element" });
        let message =
            format!("`{index}` selects the {what} in `{of}`, and nothing keeps it within {low}..{high}");
        let help = format!(
            "make the access only inside `IF {index} >= {low} AND {index} <= {high} THEN ... END_IF;`"
        );
        Some(values::finding(subject, &RULE, seen, message).help(help))
    })
}
