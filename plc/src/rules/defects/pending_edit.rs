use cordon_findings::{Finding, Rule, Severity};

use crate::ir::RoutineId;
use crate::model::StmtKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/pending-edit",
    title: "An online edit was never assembled",
    explanation: "The export holds both the old and the new version of some logic. Which one runs depends on \
        whether edits are being tested, and the next person to assemble or cancel them changes the \
        plant's behaviour without meaning to. Assemble or cancel the edits, and export again.",
    severity: Severity::High,
    cwe: &[489],
    standards: &[],
    default: true,
    hits: &[logix!(
        "<Programs><Program Name=\"Line\" MainRoutineName=\"Main\"><Routines><Routine Name=\"Main\" Type=\"RLL\"><RLLContent>",
        "<Rung Number=\"0\" Type=\"IR\"><Text>XIC(Jog)OTE(Fan);</Text></Rung>",
        "<Rung Number=\"1\" Type=\"R\"><Text>XIC(Go)OTE(Fan);</Text></Rung>",
        "</RLLContent></Routine></Routines></Program></Programs>"
    )],
    misses: &[ladder!({Go: BOOL, Fan: BOOL}, "XIC(Go)OTE(Fan);")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let program = subject.program;
    let finding = |routine: RoutineId| {
        let body = program[routine].body?;
        let mut edits = body.statements.iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::Rung(rung) if rung.edit.is_some() => Some((stmt.span, Some(&**rung))),
            _ => None,
        });
        let (span, rung) = edits.next().or(body.pending_edit.map(|span| (span, None)))?;
        let message =
            format!("`{}` holds an online edit that was never assembled", program.symbol(routine, None));
        let finding = Finding::new(&RULE, span, message)
            .symbol(program.symbol(routine, rung))
            .help("assemble or cancel the edit");
        Some(edits.take(5).fold(finding, |finding, (span, _)| finding.related(span, "also being edited")))
    };
    program.source_routines().filter_map(finding).collect()
}
