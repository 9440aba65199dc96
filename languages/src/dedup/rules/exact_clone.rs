use cordon_findings::{Example, Finding, Rule, Severity, Span};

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
        total += sample.value * sample.weight
        count += 1
    if count == 0:
        raise ValueError(\"no samples\")
    return round(total / count, 2)
",
        ),
        Example::new(
            "pumps.st",
            "
FUNCTION_BLOCK Feed
VAR_INPUT start, stop : BOOL; level, high : INT; END_VAR
VAR_OUTPUT run : BOOL; speed : INT; END_VAR
IF start AND NOT stop AND (level < high - 5) THEN
    run := TRUE;
    speed := LIMIT(10, (high - level) * 4, 100);
ELSIF stop OR level >= high THEN
    run := FALSE;
    speed := 0;
END_IF;
END_FUNCTION_BLOCK

FUNCTION_BLOCK Drain
VAR_INPUT start, stop : BOOL; level, high : INT; END_VAR
VAR_OUTPUT run : BOOL; speed : INT; END_VAR
IF start AND NOT stop AND (level < high - 5) THEN
    run := TRUE;
    speed := LIMIT(10, (high - level) * 4, 100);
ELSIF stop OR level >= high THEN
    run := FALSE;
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

module slow(input clk, input rst, input [7:0] top, output reg [7:0] count, output wrap);
  assign wrap = count == top;
  always @(posedge clk)
    if (rst || wrap) count <= 8'd0;
    else count <= count + 8'd1;
endmodule
",
        ),
    ],
    misses: &[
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
    total = 0
    count = 0
    for sample in readings:
        if sample is None or sample.value > limit:
            continue
        total += sample.value * sample.weight
        count += 1
    if count == 0:
        raise ValueError(\"no samples\")
    return round(total / count, 2)
",
        ),
        Example::new(
            "short.py",
            "
def a(x):
    return x + 1

def b(x):
    return x + 1
",
        ),
    ],
};

pub fn finding(span: Span, [copy, original]: [String; 2]) -> Finding {
    Finding::new(&RULE, span, format!("{copy} is an exact copy of {original}"))
        .confidence(0.95)
        .help("keep one, and call it from each place")
}
