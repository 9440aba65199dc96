use cordon_findings::{Example, Finding, Rule, Severity, Span};

use super::examples::{python, st, verilog};

pub static RULE: Rule = Rule {
    id: "dedup/renamed-clone",
    title: "Code is repeated with other names or values",
    explanation: "A routine or a run of statements repeats another, with each name replaced consistently and any \
        values changed. Such copies drift apart, and a fault must be mended in each. Write it once, with \
        what differs as parameters. Lists, tables and tests are not reported.",
    severity: Severity::Low,
    cwe: &[1041],
    standards: &[],
    default: false,
    hits: &[
        Example::new(
            "mean.py",
            concat!(python!("mean", "samples", "total"), python!("average", "readings", "sum")),
        ),
        Example::new("pumps.st", concat!(st!("Feed", "feeding"), st!("Drain", "draining"))),
        Example::new("timers.v", concat!(verilog!("fast", "count"), verilog!("slow", "ticks"))),
    ],
    misses: &[
        Example::new(
            "Tank.java",
            "
class Tank {
    int getSpeed() { return this.speed; }
    int getLevel() { return this.level; }
    int getFlow() { return this.flow; }
    int getLoad() { return this.load; }
}
class Box {
    int getWidth() { return this.width; }
    int getHeight() { return this.height; }
    int getDepth() { return this.depth; }
    int getMass() { return this.mass; }
}
",
        ),
        Example::new(
            "test_mean.py",
            concat!(python!("mean", "samples", "total"), python!("average", "readings", "sum")),
        ),
    ],
};

pub fn finding(span: Span, [copy, original]: [String; 2], [names, values]: [usize; 2]) -> Finding {
    let changed = match (names, values) {
        (_, 0) => "names",
        (0, _) => "values",
        _ => "names and values",
    };
    Finding::new(&RULE, span, format!("{copy} is a copy of {original}, with other {changed}"))
        .confidence(0.8)
        .evidence(format!("names that differ: {names}; values that differ: {values}"))
        .help("write it once, with what differs as parameters")
}
