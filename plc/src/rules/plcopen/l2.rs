use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Access, AccessKind};
use crate::ir::{StmtKind, VarKind};
use crate::model::{Language, RungKind};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L2",
    title: "A variable is assigned in the middle of a network",
    explanation: "A value that is stored on its way from one box to the next is easy to miss, and is written \
        in an order that the drawing does not show. End the network there, and start another from the \
        variable.",
    severity: Severity::Low,
    cwe: &[1078],
    standards: &["PLCopen L2"],
    default: false,
    hits: &[diagram!(localVars { a: "INT", sum: "INT", twice: "INT" };
        boxed!(1: ADD(IN1: "a", IN2: "1") OUT => "sum"),
        boxed!(2: MUL(IN1: [1], IN2: "2") OUT => "twice")
    )],
    misses: &[diagram!(localVars { a: "INT", sum: "INT", twice: "INT" };
        boxed!(1: ADD(IN1: "a", IN2: "1") OUT => "sum"),
        boxed!(2: MUL(IN1: "sum", IN2: "2") OUT => "twice")
    )],
};

pub fn check<'a>(subject: &Subject<'a>) -> Vec<Finding> {
    let (program, uses) = (subject.program, &subject.uses);
    let finding = |write: &Access<'a>| {
        let rung = write.site.stmt.rung.filter(|rung| rung.kind == RungKind::Network)?;
        let is_fbd = program[write.site.routine].body?.language == Language::Fbd;
        if !is_fbd || !write.writes() || program.own_declaration(write.place.root).is_none() {
            return None;
        }
        let wire = write
            .value
            .filter(|value| value.place().is_some_and(|it| program[it.root].kind == VarKind::Scratch));
        let later = uses.accesses_among(write.site.routine, write.site.stmt.end..u32::MAX).iter();
        let mut reads = later
            .take_while(|read| read.site.stmt.rung.is_some_and(|other| std::ptr::eq(other, rung)))
            .filter(|read| read.kind == AccessKind::Read);
        // The next box is wired from the variable's own element, or from the wire that it taps.
        let onward = reads.find(|read| {
            let is_stored = matches!(&read.site.stmt.kind, StmtKind::Assign { value, .. } if std::ptr::eq(value, read.expr));
            let is_fed = read.expr.key == write.expr.key && read.expr.span == write.expr.span;
            !is_stored && (is_fed || wire.is_some_and(|wire| wire.key == read.expr.key))
        })?;
        let message = format!("`{}` is assigned before the end of its network", write.expr);
        Some(
            subject
                .finding(&RULE, write.site, write.expr.span, message)
                .related(onward.site.stmt.span, "the wire goes on"),
        )
    };
    uses.accesses.iter().filter_map(finding).collect()
}
