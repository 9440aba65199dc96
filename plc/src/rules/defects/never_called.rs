use cordon_findings::{Finding, Rule, Severity};

use crate::ir::RoutineId;
use crate::model::{MemberKind, PouKind, Role};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/never-called",
    title: "No task reaches a program or routine",
    explanation: "A program is in no task, or nothing calls a routine, so its logic never runs. Its outputs keep \
        their last values, and any alarm or interlock in it is dead. Schedule or call it, or remove it.",
    severity: Severity::Medium,
    cwe: &[561],
    standards: &["PLCopen CP2"],
    default: true,
    hits: &[
        st!(
            "PROGRAM Main VAR n : INT; END_VAR n := n + 1; END_PROGRAM",
            "PROGRAM Alarms VAR horn : BOOL; END_VAR horn := TRUE; END_PROGRAM",
            "CONFIGURATION Plant TASK Cyclic(INTERVAL := T#10ms); PROGRAM Line WITH Cyclic : Main; END_CONFIGURATION"
        ),
        ladder!({Hot: BOOL, Horn: BOOL}, Main: ["NOP();"], Alarms: ["XIC(Hot)OTE(Horn);"]),
    ],
    misses: &[
        st!("PROGRAM Alarms VAR horn : BOOL; END_VAR horn := TRUE; END_PROGRAM"),
        ladder!({Hot: BOOL, Horn: BOOL}, Main: ["JSR(Alarms,0);"], Alarms: ["XIC(Hot)OTE(Horn);"]),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (program, mut findings) = (subject.program, Vec::new());
    let Some(running) = subject.running_routines() else { return findings };
    let has_code = |routine: RoutineId| !program[routine].code.is_empty();
    for pou in program.source_pous().filter(|&pou| program.kind_of(pou) == PouKind::Program) {
        let (decl, routines) = (program[pou].decl, &program[pou].routines);
        let scheduled =
            program.project.tasks.iter().flat_map(|task| &task.calls).any(|call| call.pou == decl.name);
        if !scheduled && !routines.iter().any(|routine| running.contains(routine)) {
            if routines.iter().any(|&routine| has_code(routine)) {
                let finding =
                    Finding::new(&RULE, decl.span, format!("no task runs the program `{}`", decl.name));
                findings.push(finding.symbol(decl.name.as_str()).help("add it to a task, or remove it"));
            }
            continue;
        }
        for &routine in routines.iter().filter(|&&routine| !running.contains(&routine) && has_code(routine)) {
            let member = program[routine].member.filter(|member| member.role == Role::None);
            if let Some(member) =
                member.filter(|member| matches!(member.kind, MemberKind::Routine | MemberKind::Action))
            {
                let finding =
                    Finding::new(&RULE, member.span, format!("nothing that runs calls `{}`", member.name));
                findings.push(finding.symbol(program.symbol(routine, None)).help("call it, or remove it"));
            }
        }
    }
    findings
}
