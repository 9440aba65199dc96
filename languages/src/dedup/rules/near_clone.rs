use cordon_findings::{Example, Finding, Rule, Severity, Span};

use super::examples::python;

pub static RULE: Rule = Rule {
    id: "dedup/near-clone",
    title: "Two routines are nearly the same",
    explanation: "Three quarters of two routines are the same statements, and half of their names are shared. The \
        difference may be meant, or may be a repair that only one of them got. Check it, and move the common \
        part into a routine of its own.",
    severity: Severity::Low,
    cwe: &[1041],
    standards: &[],
    default: false,
    hits: &[Example::new(
        "mean.py",
        concat!(python!("mean", "samples", "total"), python!("average", "samples", "total", "log(sample)")),
    )],
    misses: &[Example::new(
        "mean.py",
        concat!(
            python!("mean", "samples", "total"),
            "\
def spread(samples, limit):
    values = [sample.value for sample in samples if sample is not None]
    while values and max(values) > limit:
        values.remove(max(values))
    middle = sum(values) / len(values)
    return sum((value - middle) ** 2 for value in values) / len(values)
"
        ),
    )],
};

pub fn finding(span: Span, [copy, original]: [String; 2], likeness: f32) -> Finding {
    Finding::new(&RULE, span, format!("{copy} is nearly the same as {original}"))
        .confidence(0.7)
        .evidence(format!(
            "{:.0}% of their code stands in statements of the same form",
            (likeness * 100.0).floor()
        ))
        .help("check that the differences are meant, and move the common part into one routine")
}
