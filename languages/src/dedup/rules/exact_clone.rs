use cordon_findings::{Example, Finding, Rule, Severity, Span};

use super::examples::{python, st, verilog};

pub static RULE: Rule = Rule {
    id: "dedup/exact-clone",
    title: "The same code stands in several places",
    explanation: "A routine or a run of statements repeats another token for token; layout, comments and the name of \
        the routine may differ. A fault that is mended in one place stays in the others. Keep one, and call \
        it from each place.",
    severity: Severity::Medium,
    cwe: &[1041],
    standards: &[],
    default: false,
    hits: &[
        Example::new(
            "mean.py",
            concat!(python!("mean", "samples", "total"), python!("average", "samples", "total")),
        ),
        Example::new("pumps.st", concat!(st!("Feed", "run"), st!("Drain", "run"))),
        Example::new("timers.v", concat!(verilog!("fast", "count"), verilog!("slow", "count"))),
    ],
    misses: &[
        Example::new(
            "mean.py",
            concat!(python!("mean", "samples", "total"), python!("average", "readings", "sum")),
        ),
        Example::new("short.py", "def a(x):\n    return x + 1\n\ndef b(x):\n    return x + 1\n"),
    ],
};

pub fn finding(span: Span, [copy, original]: [String; 2]) -> Finding {
    Finding::new(&RULE, span, format!("{copy} is an exact copy of {original}"))
        .confidence(0.95)
        .help("keep one, and call it from each place")
}
