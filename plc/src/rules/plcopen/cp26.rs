use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::Access;
use crate::ir::Owner;
use crate::model::PouKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP26",
    title: "Two programs write one global",
    explanation: "When several programs write a global, its value depends on the order in which they run, and no \
        one of them owns it. Write it in one program.",
    severity: Severity::Low,
    cwe: &[1108],
    standards: &["PLCopen CP26"],
    default: false,
    hits: &[
        st!(
            "VAR_GLOBAL total, shown : INT; END_VAR",
            "PROGRAM Count total := total + 1; END_PROGRAM",
            "PROGRAM Show total := 0; END_PROGRAM"
        ),
        two_tasks!({Total: DINT, Shown: DINT}, "ADD(Total,1,Total);", "CLR(Total);"),
    ],
    misses: &[
        st!(
            "VAR_GLOBAL total, shown : INT; END_VAR",
            "PROGRAM Count total := total + 1; END_PROGRAM",
            "PROGRAM Show shown := total; END_PROGRAM"
        ),
        two_tasks!({Total: DINT, Shown: DINT}, "ADD(Total,1,Total);", "MOV(Total,Shown);"),
    ],
};

pub fn check<'a>(subject: &Subject<'a>) -> Vec<Finding> {
    let program = subject.program;
    let owner = |write: &Access<'a>| {
        subject
            .call_path(write.site)
            .map(|site| program[site.routine].pou)
            .find(|&pou| program.kind_of(pou) == PouKind::Program)
    };
    let finding = |writes: Vec<&Access<'a>>| {
        let mut owned = writes.iter().filter_map(|write| Some((write, owner(write)?)));
        let (first, one) = owned.next()?;
        let (second, other) = owned.find(|&(_, other)| other != one)?;
        let message = format!(
            "`{}` and `{}` both write `{}`",
            program[one].decl.name, program[other].decl.name, second.expr
        );
        Some(
            subject
                .finding(&RULE, second.site, second.expr.span, message)
                .related(first.expr.span, "also written here"),
        )
    };
    let global = |access: &Access| {
        access.writes() && access.place.is_fixed() && program[access.place.root].owner == Owner::Global
    };
    subject.uses.grouped(global).into_iter().filter_map(finding).collect()
}
