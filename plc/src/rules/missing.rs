//! States the code that a controller runs and its export lacks.

use std::collections::BTreeSet;

use cordon_findings::Outcome;

use super::{Subject, remark};
use crate::ir::{Call, Program, Target, Ty, is_known_instruction, is_standard_variant};
use crate::model::{Dialect, Name, Origin};

/// An absent program or routine is a gap. Blocks whose source is elsewhere share one note.
pub fn state(subject: &Subject, outcome: &mut Outcome) {
    let (program, project) = (subject.program, subject.program.project);
    let scheduled = project.tasks.iter().flat_map(|task| &task.calls);
    let (present, absent): (Vec<_>, Vec<_>) =
        scheduled.partition(|call| program.find_pou(&call.pou).is_some());
    // Plain ST has no mark of a whole controller but a configuration beside its programs.
    let configured = program.dialect() == Dialect::Iec && !present.is_empty();
    if !program.is_whole() && !configured {
        return;
    }
    let mut elsewhere = Vec::new();
    for call in absent {
        // `VisuElems.Visu_Prg` is a library's.
        if call.pou.contains('.') {
            elsewhere.push((call.span, &call.pou));
        } else {
            let message = format!("a task runs the program `{}`, which is not in this export", call.pou);
            remark(outcome, call.span).gap(Some(call.span), message);
        }
    }
    for site in &subject.uses.call_sites {
        let span = site.expr.span;
        if runs_absent_routine(program, site.call) {
            let (caller, call) = (subject.symbol(site.site), subject.sources.slice(span));
            let message = format!("{caller}: `{call}` runs a routine that is not in this export");
            remark(outcome, span).gap(Some(span), message);
        } else {
            elsewhere.extend(block_from_elsewhere(program, site.call).map(|name| (span, name)));
        }
    }
    if let Some(&(span, _)) = elsewhere.first() {
        let names: BTreeSet<String> = elsewhere.iter().map(|(_, name)| format!("`{name}`")).collect();
        let names = Vec::from_iter(names).join(", ");
        let message =
            format!("these blocks or instructions have no source here, and were not checked: {names}");
        remark(outcome, span).note(Some(span), message);
    }
}

fn runs_absent_routine(program: &Program, call: &Call) -> bool {
    program.dialect() == Dialect::Rockwell
        && call.name.is_any(&["JSR", "FOR"])
        && !matches!(call.target, Target::Member { routine, .. } if program[routine].body.is_some())
}

fn block_from_elsewhere<'a>(program: &'a Program, call: &'a Call) -> Option<&'a Name> {
    match (call.target, call.instance.as_ref().map(|instance| &instance.ty)) {
        (Target::Pou(pou), _) if !program[pou].standard && program[pou].decl.origin == Origin::Library => {
            Some(&program[pou].decl.name)
        }
        (Target::Foreign, Some(Ty::Foreign(block))) => (!is_standard_variant(block)).then_some(block),
        (Target::Foreign, _) => (program.dialect() != Dialect::Rockwell || !is_known_instruction(&call.name))
            .then_some(&call.name),
        _ => None,
    }
}
