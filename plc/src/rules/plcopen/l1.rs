use cordon_findings::{Finding, Rule, Severity};

use super::each;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L1",
    title: "Code is not indented",
    explanation: "Statements that stand level with the IF or loop that holds them read as if they always ran. \
        Indent each block.",
    severity: Severity::Low,
    cwe: &[1114],
    standards: &["PLCopen L1"],
    default: false,
    hits: &[block!("VAR n : INT; END_VAR", "IF n > 9 THEN", "n := 0;", "END_IF;")],
    misses: &[block!("VAR n : INT; END_VAR", "IF n > 9 THEN", "    n := 0;", "END_IF;")],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    each::statements(subject, &RULE, |site| {
        let source = &subject.sources[site.stmt.span.source];
        let indent = |line| {
            source
                .slice(source.line_span(line))
                .chars()
                .map_while(|letter| [(' ', 1), ('\t', 4)].iter().find(|it| it.0 == letter).map(|it| it.1))
                .sum::<u32>()
        };
        let (line, mut flat) = (source.line_of(site.stmt.span.start), false);
        site.stmt.for_each_block(&mut |block| {
            flat |= block
                .first()
                .map(|first| source.line_of(first.span.start))
                .is_some_and(|inner| inner > line && indent(inner) <= indent(line));
        });
        // In XML, a line's indentation is the file's and not the code's.
        (flat
            && subject.program[site.routine].is_text()
            && !source.slice(source.line_span(line)).contains("<![CDATA["))
        .then(|| "what this holds is not indented".to_owned())
    })
}
