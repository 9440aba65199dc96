use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule {
    id: "plc/multi-task-write",
    title: "Two tasks write one variable",
    explanation: "Tasks interrupt each other, so a variable that two of them write can change in the middle of \
        either one's logic, and an update can be lost. The fault depends on timing and seldom shows in a \
        test. Let one task own the variable, and have the other send it a request.",
    severity: Severity::High,
    cwe: &[362],
    standards: &["PLCopen CP10", "CODESYS SA0006"],
    default: true,
    hits: &[
        st!(
            "VAR_GLOBAL count : INT; END_VAR",
            "PROGRAM Up count := count + 1; END_PROGRAM",
            "PROGRAM Down count := count - 1; END_PROGRAM",
            "CONFIGURATION Plant TASK Fast(INTERVAL := T#1ms); TASK Slow(INTERVAL := T#1s);",
            "PROGRAM A WITH Fast : Up; PROGRAM B WITH Slow : Down; END_CONFIGURATION"
        ),
        logix!(
            tags!(A: BOOL, B: BOOL, Horn: BOOL),
            "<Programs>",
            program!(Fast; Main: ["XIC(A)OTE(Horn);"]),
            program!(Slow; Main: ["XIC(B)OTE(Horn);"]),
            "</Programs><Tasks>",
            task!(Fast),
            task!(Slow),
            "</Tasks>"
        ),
    ],
    misses: &[
        st!(
            "VAR_GLOBAL count, copy : INT; END_VAR",
            "PROGRAM Up count := count + 1; END_PROGRAM",
            "PROGRAM Show copy := count; END_PROGRAM",
            "CONFIGURATION Plant TASK Fast(INTERVAL := T#1ms); TASK Slow(INTERVAL := T#1s);",
            "PROGRAM A WITH Fast : Up; PROGRAM B WITH Slow : Show; END_CONFIGURATION"
        ),
        logix!(
            tags!(A: BOOL, B: BOOL, Horn: BOOL),
            "<Programs>",
            program!(Fast; Main: ["XIC(A)OTE(Horn);"]),
            program!(Slow; Main: ["XIC(Horn)OTE(B);"]),
            "</Programs><Tasks>",
            task!(Fast),
            task!(Slow),
            "</Tasks>"
        ),
    ],
};

use crate::analysis::Access;
use crate::model::Section;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (program, mut findings) = (subject.program, Vec::new());
    if !program.is_whole() || program.project.tasks.len() < 2 {
        return findings;
    }
    let shared = |access: &Access| {
        access.writes() && access.place.is_fixed() && program.is_singular(access.place.root)
    };
    let mut reported = FxHashSet::default();
    for writes in subject.uses.grouped(shared) {
        let mut all = subject.uses.writers(program, writes[0].place);
        all.retain(|write| shared(write));
        let Some((first, first_task)) =
            writes.iter().find_map(|&write| Some((write, subject.cyclic_tasks(write.site.routine).next()?)))
        else {
            continue;
        };
        // Each instance of a program has variables of its own.
        let global = program[first.place.root].section == Section::Global;
        let rivals = all
            .iter()
            .filter(|write| global || program[write.site.routine].pou != program[first.site.routine].pou);
        let mut rivals =
            rivals.flat_map(|&write| subject.cyclic_tasks(write.site.routine).map(move |task| (write, task)));
        let Some((second, second_task)) = rivals.find(|(_, task)| task.name != first_task.name) else {
            continue;
        };
        if reported.insert((first.id.min(second.id), first.id.max(second.id))) {
            let (name, tasks) = (second.expr, format!("`{}` and `{}`", first_task.name, second_task.name));
            let always = [first, second]
                .iter()
                .all(|write| write.stored_truth().is_none() && subject.guards(write.site).next().is_none());
            let finding = subject.finding(
                &RULE,
                second.site,
                name.span,
                format!("the tasks {tasks} both write `{name}`"),
            );
            findings.push(
                finding
                    .severity(if always { Severity::High } else { Severity::Medium })
                    .related(
                        first.expr.span,
                        format!(
                            "task `{}` writes it here, in {}",
                            first_task.name,
                            subject.symbol(first.site)
                        ),
                    )
                    .help(format!("write `{name}` in one task only")),
            );
        }
    }
    findings
}
