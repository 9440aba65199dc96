use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Access, AccessKind};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP15",
    title: "Another task's variable is read more than once",
    explanation: "The task that writes the variable can interrupt between two reads, so that one scan works with \
        two different values. Copy it once at the start, and use the copy.",
    severity: Severity::Low,
    cwe: &[367],
    standards: &["PLCopen CP15"],
    default: false,
    hits: &[
        st!(
            "VAR_GLOBAL total, shown : INT; END_VAR",
            "PROGRAM Count total := total + 1; END_PROGRAM",
            "PROGRAM Show IF total > 0 THEN shown := 100 / total; END_IF; END_PROGRAM",
            "CONFIGURATION Plant TASK Fast(PRIORITY := 1); TASK Slow(PRIORITY := 2);",
            "PROGRAM A WITH Fast : Count; PROGRAM B WITH Slow : Show; END_CONFIGURATION"
        ),
        two_tasks!({Total: DINT, Shown: DINT}, "ADD(Total,1,Total);", "GRT(Total,0)DIV(100,Total,Shown);"),
    ],
    misses: &[
        st!(
            "VAR_GLOBAL total, shown : INT; END_VAR",
            "PROGRAM Count total := total + 1; END_PROGRAM",
            "PROGRAM Show shown := total; END_PROGRAM",
            "CONFIGURATION Plant TASK Fast(PRIORITY := 1); TASK Slow(PRIORITY := 2);",
            "PROGRAM A WITH Fast : Count; PROGRAM B WITH Slow : Show; END_CONFIGURATION"
        ),
        two_tasks!({Total: DINT, Shown: DINT}, "ADD(Total,1,Total);", "MOV(Total,Shown);"),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let task = |access: &Access| subject.cyclic_tasks(access.site.routine).next().map(|task| &task.name);
    let finding = |reads: Vec<&Access>| {
        let writers = subject.uses.writers(program, reads.get(1)?.place);
        let writer = writers.iter().find_map(|write| task(write))?;
        let mut foreign = reads.iter().filter(|read| task(read).is_some_and(|task| task != writer));
        let first = foreign.next()?;
        let again = foreign.find(|read| task(read) == task(first))?;
        let message = format!("`{}` is read again, and the task `{writer}` may have changed it", again.expr);
        Some(
            subject
                .finding(&RULE, again.site, again.expr.span, message)
                .related(first.expr.span, "first read here"),
        )
    };
    subject
        .uses
        .grouped(|access| access.kind == AccessKind::Read && program.is_singular(access.place.root))
        .into_iter()
        .filter_map(finding)
        .collect()
}
