use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::{self, Stmt, StmtKind};
use crate::model::AssignKind;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L4",
    title: "ST is not laid out in the usual way",
    explanation: "A second statement on a line is easy to overlook, and cannot be given a breakpoint. Start each \
        on a line of its own, and put a space on both sides of :=. Each kind of fault is reported once in a \
        routine.",
    severity: Severity::Low,
    cwe: &[1114],
    standards: &["PLCopen L4"],
    default: false,
    hits: &[block!("VAR n, m : INT; END_VAR", "n := 1; m := 2;"), block!("VAR n : INT; END_VAR", "n:=1;")],
    misses: &[block!("VAR n, m : INT; END_VAR", "n := 1;", "IF n > m THEN m := 2; END_IF;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::bodies(subject, &RULE, |routine, body| {
        let (routine, source) = (&subject.program[routine], &subject.sources[body.span.source]);
        let between = |end: u32, start: u32| source.text().get(end as usize..start as usize);
        let second_on_line = |block: &[Stmt]| {
            let is_bare = |gap: &str| gap.chars().all(|letter| matches!(letter, ' ' | '\t' | ';'));
            let crowded = block
                .windows(2)
                .find(|pair| between(pair[0].span.end, pair[1].span.start).is_some_and(is_bare));
            crowded.map(|pair| pair[1].span)
        };
        let (mut crowded, mut tight) = (second_on_line(&routine.code), None);
        ir::walk(&routine.code, &mut |stmt| {
            stmt.for_each_block(&mut |block| crowded = crowded.or_else(|| second_on_line(block)));
            if let StmtKind::Assign { target, value, kind: AssignKind::Plain } = &stmt.kind
                && between(target.span.end, value.span.start)
                    .is_some_and(|gap| gap.starts_with(":=") || gap.ends_with(":="))
            {
                tight = tight.or(Some(stmt.span));
            }
        });
        let faults = [
            (crowded, "this statement shares its line with another"),
            (tight, "`:=` lacks a space beside it"),
        ];
        let found = faults.into_iter().filter(|_| routine.is_text());
        found.filter_map(|(span, message)| Some((span?, message.to_owned()))).collect()
    })
}
