use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::words::has_word;
use crate::analysis::{Access, AccessKind};
use crate::ir::Ty;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP11",
    title: "Tasks share a large value without synchronisation",
    explanation: "A structure, array, string or 64-bit number is not copied in one step, so a task can be \
        interrupted halfway and get part old and part new. Copy it with a synchronous instruction such as \
        CPS, or under a lock.",
    severity: Severity::Low,
    cwe: &[820],
    standards: &["PLCopen CP11", "CODESYS SA0103"],
    default: false,
    hits: &[
        st!(
            "VAR_GLOBAL total, shown : LREAL; END_VAR",
            "PROGRAM Count total := total + 1.0; END_PROGRAM",
            "PROGRAM Show shown := total; END_PROGRAM",
            "CONFIGURATION Plant TASK Fast(PRIORITY := 1); TASK Slow(PRIORITY := 2);",
            "PROGRAM A WITH Fast : Count; PROGRAM B WITH Slow : Show; END_CONFIGURATION"
        ),
        two_tasks!({Live: DINT[4], Shown: DINT[4]}, "MOV(1,Live[2]);", "COP(Live[0],Shown[0],4);"),
    ],
    misses: &[
        st!(
            "VAR_GLOBAL total, shown : INT; END_VAR",
            "PROGRAM Count total := total + 1; END_PROGRAM",
            "PROGRAM Show shown := total; END_PROGRAM",
            "CONFIGURATION Plant TASK Fast(PRIORITY := 1); TASK Slow(PRIORITY := 2);",
            "PROGRAM A WITH Fast : Count; PROGRAM B WITH Slow : Show; END_CONFIGURATION"
        ),
        two_tasks!({Live: DINT[4], Shown: DINT[4]}, "MOV(1,Live[2]);", "CPS(Live[0],Shown[0],4);"),
    ],
};

/// Words in the name of a call or an instance that keeps other tasks out.
const LOCKS: &[&str] = &["uid", "lock", "mutex", "sem", "semaphore", "critical", "airt"];

pub fn check<'a>(subject: &Subject<'a>) -> Vec<Finding> {
    let (program, uses) = (subject.program, &subject.uses);
    let task = |access: &Access| subject.cyclic_tasks(access.site.routine).next().map(|task| &task.name);
    let is_passed_to = |access: &Access<'a>, names: &[&str]| {
        let number = access.site.stmt.number;
        uses.calls_among(access.site.routine, number..number + 1)
            .iter()
            .any(|site| site.call.name.is_any(names))
    };
    let is_locked = |access: &Access<'a>| {
        uses.calls_among(access.site.routine, 0..access.site.stmt.number).iter().any(|site| {
            let instance =
                site.call.instance.as_ref().map(|instance| format!("{instance} {}", instance.ty.name()));
            site.call.name.is("TestAndSet")
                || has_word(&format!("{} {}", site.call.name, instance.unwrap_or_default()), LOCKS)
        })
    };
    let is_torn = |read: &Access<'a>| {
        let is_large = matches!(read.expr.ty, Ty::Record(_) | Ty::Array(_) | Ty::Text)
            || read.expr.ty.bits() == Some(64);
        is_large && !is_passed_to(read, &["CPS", "UMOVE_BLK", "UBLKMOV"]) || is_passed_to(read, &["COP"])
    };
    let finding = |reads: Vec<&Access<'a>>| {
        reads.into_iter().filter(|read| is_torn(read) && !is_locked(read)).find_map(|read| {
            let reader = task(read)?;
            // A copy runs on past the element that it is given.
            let mut writes = match is_passed_to(read, &["COP"]) {
                true => uses.of_variable(read.place.root).into_iter(),
                false => uses.touching(program, read.place).into_iter(),
            };
            let (write, writer) = writes.find_map(|write| {
                Some((write, task(write).filter(|&it| write.may_write() && it != reader)?))
            })?;
            let message = format!(
                "`{}` is read in several steps, and the task `{writer}` can write it between them",
                read.expr
            );
            Some(
                subject
                    .finding(&RULE, read.site, read.expr.span, message)
                    .related(write.expr.span, "written here"),
            )
        })
    };
    let shared = |access: &Access| access.kind == AccessKind::Read && program.is_singular(access.place.root);
    uses.grouped(shared).into_iter().filter_map(finding).collect()
}
