use cordon_findings::{Finding, Rule, Severity};

use crate::ir::{RoutineId, Target};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plcopen/L8",
    title: "An action is itself a chart",
    explanation: "A chart within an action stops wherever it is when the action ends, and tools differ on where it \
        resumes. Put the inner sequence in a function block.",
    severity: Severity::Low,
    cwe: &[1120],
    standards: &["PLCopen L8"],
    default: false,
    hits: &[logix!(
        "<Programs><Program Name=\"Line\" MainRoutineName=\"Main\"><Routines><Routine Name=\"Main\" Type=\"SFC\"><SFCContent>",
        "<Step ID=\"0\" Operand=\"Run\" InitialStep=\"true\"><Action ID=\"1\" Operand=\"Act\" Qualifier=\"NonStored\">",
        "<Body><STContent><Line Number=\"0\">JSR(Inner);</Line></STContent></Body></Action></Step></SFCContent></Routine>",
        "<Routine Name=\"Inner\" Type=\"SFC\"><SFCContent><Step ID=\"0\" Operand=\"Wait\" InitialStep=\"true\"/></SFCContent></Routine>",
        "</Routines></Program></Programs>"
    )],
    misses: &[
        block!(
            "VAR n : INT; END_VAR",
            "INITIAL_STEP Idle: Count(N); END_STEP",
            "ACTION Count: n := n + 1; END_ACTION"
        ),
        chart!(0 Idle, 1 Fill; 10: [0] => [1], 11: [1] => [0]),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let is_chart =
        |routine: RoutineId| subject.program[routine].body.is_some_and(|body| body.chart.is_some());
    let nested = subject.uses.call_sites.iter().filter_map(|site| match site.call.target {
        Target::Member { routine, .. }
            if site.call.instance.is_none() && is_chart(site.site.routine) && is_chart(routine) =>
        {
            Some((site, routine))
        }
        _ => None,
    });
    nested
        .map(|(site, inner)| {
            subject.finding(
                &RULE,
                site.site,
                site.expr.span,
                format!("the action runs the chart `{}`", subject.program.symbol(inner, None)),
            )
        })
        .collect()
}
