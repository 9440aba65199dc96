use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/E1",
    title: "Memory is allocated while the controller runs",
    explanation: "Allocation can fail or take any time, and fragments memory over months of running. Declare what \
        is needed in advance.",
    severity: Severity::Low,
    cwe: &[789],
    standards: &["PLCopen E1"],
    default: false,
    hits: &[
        block!("VAR p, q : POINTER TO INT; past : BOOL; END_VAR", "p := __NEW(INT);"),
        diagram!(localVars { p: "POINTER TO INT", q: "POINTER TO INT", past: "BOOL" };
            boxed!(1: SysMemAllocData(udiSize: "2") OUT => "p")
        ),
    ],
    misses: &[
        block!("VAR p, q : POINTER TO INT; past : BOOL; END_VAR", "p := q;"),
        diagram!(localVars { p: "POINTER TO INT", q: "POINTER TO INT", past: "BOOL" };
            store!(1: "q" => "p")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |_, expr| {
        let call = expr.call().filter(|call| {
            call.name.is_any(&["__NEW", "SysMemAlloc", "SysMemAllocData", "TMP_alloc", "AsMemPartAlloc"])
        })?;
        Some(format!("`{}` allocates memory", call.name))
    })
}
