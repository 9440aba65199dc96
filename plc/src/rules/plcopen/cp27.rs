use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::model::Language;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/CP27",
    title: "A deprecated feature is used",
    explanation: "The third edition of IEC 61131-3 deprecates instruction list, octal literals and the untyped \
        TRUNC, and tools are dropping them. Use ST or ladder, hexadecimal, and the typed conversions.",
    severity: Severity::Low,
    cwe: &[477],
    standards: &["PLCopen CP27"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "n := 8#17;"), ladder!({Mask: DINT}, "MOV(8#17,Mask);")],
    misses: &[block!("VAR n : INT; END_VAR", "n := 16#0F;"), ladder!({Mask: DINT}, "MOV(16#0F,Mask);")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = each::bodies(subject, &RULE, |_, body| {
        Vec::from_iter(
            (body.language == Language::Il)
                .then(|| (body.span, "this code is an instruction list".to_owned())),
        )
    });
    findings.extend(each::expressions(subject, &RULE, |_, expr| {
        let text = subject.sources.slice(expr.span);
        let truncates = text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("TRUNC("))
            && matches!(expr.syntax?.kind, crate::model::ExprKind::Call(_));
        (truncates || expr.value().is_some() && text.starts_with("8#"))
            .then(|| format!("`{text}` is deprecated"))
    }));
    findings
}
