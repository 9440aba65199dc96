use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::ir::Target;
use crate::model::{Dialect, ExprKind};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L14",
    title: "A call does not name its arguments",
    explanation: "With three or more arguments given by position, two can be swapped and nothing shows it. Name \
        each parameter in the call.",
    severity: Severity::Low,
    cwe: &[683],
    standards: &["PLCopen L14"],
    default: false,
    hits: &[st!(
        "FUNCTION Scale : INT VAR_INPUT raw, low, high : INT; END_VAR Scale := raw; END_FUNCTION",
        "PROGRAM Main VAR n : INT; END_VAR n := Scale(n, 0, 9); END_PROGRAM"
    )],
    misses: &[st!(
        "FUNCTION Scale : INT VAR_INPUT raw, low, high : INT; END_VAR Scale := raw; END_FUNCTION",
        "PROGRAM Main VAR n : INT; END_VAR n := Scale(raw := n, low := 0, high := 9); END_PROGRAM"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::expressions(subject, &RULE, |site, expr| {
        let (call, ExprKind::Call(written)) = (expr.call()?, &expr.syntax?.kind) else { return None };
        let can_name = call.target != Target::Foreign
            && subject.program[site.routine].is_text()
            && subject.program.dialect() != Dialect::Rockwell;
        let positional = written.arguments.iter().filter(|argument| argument.name.is_none()).count();
        (can_name && positional >= 3)
            .then(|| format!("`{}` is given {positional} arguments by position", call.name))
    })
}
