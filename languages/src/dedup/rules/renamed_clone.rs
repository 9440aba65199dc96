use cordon_findings::{Example, Finding, Rule, Severity, Span};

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

def average(readings, limit):
    sum = 0
    count = 0
    for sample in readings:
        if sample is None or sample.value > limit:
            continue
        sum += sample.value * sample.weight
        count += 1
    if count == 0:
        raise ValueError(\"no samples\")
    return round(sum / count, 2)
",
        ),
        Example::new(
            "pumps.st",
            "
FUNCTION_BLOCK Feed
VAR_INPUT start, stop : BOOL; level, high : INT; END_VAR
VAR_OUTPUT feeding : BOOL; speed : INT; END_VAR
IF start AND NOT stop AND (level < high - 5) THEN
    feeding := TRUE;
    speed := LIMIT(10, (high - level) * 4, 100);
ELSIF stop OR level >= high THEN
    feeding := FALSE;
    speed := 0;
END_IF;
END_FUNCTION_BLOCK

FUNCTION_BLOCK Drain
VAR_INPUT start, stop : BOOL; level, high : INT; END_VAR
VAR_OUTPUT draining : BOOL; speed : INT; END_VAR
IF start AND NOT stop AND (level < high - 5) THEN
    draining := TRUE;
    speed := LIMIT(10, (high - level) * 4, 100);
ELSIF stop OR level >= high THEN
    draining := FALSE;
    speed := 0;
END_IF;
END_FUNCTION_BLOCK
",
        ),
        Example::new(
            "timers.v",
            "
module fast(input clk, input rst, input [7:0] top, output reg [7:0] count, output wrap);
  assign wrap = count == top;
  always @(posedge clk)
    if (rst || wrap) count <= 8'd0;
    else count <= count + 8'd1;
endmodule

module slow(input clk, input rst, input [7:0] top, output reg [7:0] ticks, output wrap);
  assign wrap = ticks == top;
  always @(posedge clk)
    if (rst || wrap) ticks <= 8'd0;
    else ticks <= ticks + 8'd1;
endmodule
",
        ),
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

def average(readings, limit):
    sum = 0
    count = 0
    for sample in readings:
        if sample is None or sample.value > limit:
            continue
        sum += sample.value * sample.weight
        count += 1
    if count == 0:
        raise ValueError(\"no samples\")
    return round(sum / count, 2)
",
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
