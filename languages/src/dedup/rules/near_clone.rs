use cordon_findings::{Example, Finding, Rule, Severity, Span};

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
        "
def mean(samples, limit):
    total = 0
    count = 0
    for sample in samples:
        if sample is None or sample.value > limit:
            continue
        total += sample.value * sample.weight
        count += 1
    if count == 0:
        raise ValueError(\"no samples\")
    return round(total / count, 2)

def average(samples, limit):
    total = 0
    count = 0
    for sample in samples:
        if sample is None or sample.value > limit:
            continue
        log(sample)
        total += sample.value * sample.weight
        count += 1
    if count == 0:
        raise ValueError(\"no samples\")
    return round(total / count, 2)
",
    )],
    misses: &[Example::new(
        "mean.py",
        "
def mean(samples, limit):
    total = 0
    count = 0
    for sample in samples:
        if sample is None or sample.value > limit:
            continue
        total += sample.value * sample.weight
        count += 1
    if count == 0:
        raise ValueError(\"no samples\")
    return round(total / count, 2)

def spread(samples, limit):
    values = [sample.value for sample in samples if sample is not None]
    while values and max(values) > limit:
        values.remove(max(values))
    middle = sum(values) / len(values)
    return sum((value - middle) ** 2 for value in values) / len(values)
",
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
