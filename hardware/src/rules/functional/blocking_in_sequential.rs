use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::{View, roles};
use crate::ir::{Process, ProcessKind, SignalTraits, Write};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/blocking-in-sequential",
    title: "A clocked blocking assignment races with its readers",
    explanation: "A clocked process assigns with `=` to a variable that another clocked process, or \
        an output, also sees, or it mixes `=` and `<=` on one variable. Whether a reader on the same \
        edge gets the old or the new value depends on the simulator's order, and may differ from the \
        synthesised circuit. Use `<=` for every register.",
    severity: Severity::High,
    cwe: &[1298],
    hits: &[
        example(
            "\
module pipe (input wire clk, d, output reg q);
  reg stage;
  always @(posedge clk) stage = d;
  always @(posedge clk) q <= stage;
endmodule",
        ),
        example(
            "\
module count (input wire clk, rst, output wire full);
  reg [3:0] n;
  always @(posedge clk)
    if (rst) n = 0;
    else n <= n + 1;
  assign full = &n;
endmodule",
        ),
    ],
    misses: &[
        example(
            "\
module sum (input wire clk, input wire [3:0] a, output reg [3:0] q);
  reg [3:0] total;
  integer i;
  always @(posedge clk) begin
    total = 0;
    for (i = 0; i < 4; i = i + 1) total = total + a[i];
    q <= total;
  end
endmodule",
        ),
        example(
            "\
module divide (input wire clk, d, output reg q);
  reg half;
  always @(posedge clk) half = ~half;
  always @(posedge half) q <= d;
endmodule",
        ),
    ],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for process in view.processes.iter().filter(|process| process.kind == ProcessKind::Clocked) {
        let mut blocking: Vec<_> =
            view.writes[process.writes.clone()].iter().filter(|write| write.blocking).collect();
        blocking.sort_by_key(|write| write.bits.signal);
        blocking.dedup_by_key(|write| write.bits.signal);
        let mut racing: Vec<_> =
            blocking.into_iter().filter_map(|write| Some((write, hazard(view, write)?))).collect();
        racing.sort_by_key(|(write, _)| write.span);
        let Some(&(first, (place, label))) = racing.first() else { continue };
        let name = view[first.bits.signal].name;
        let finding = view
            .finding(
                &RULE,
                first.span,
                format!("the register `{name}` is assigned with `=` in a clocked process"),
            )
            .related(place, label)
            .help(format!("Assign `{name}` with `<=`."));
        findings.push(
            racing
                .iter()
                .skip(1)
                .take(16)
                .fold(finding, |finding, (write, _)| finding.related(write.span, "and so is this one")),
        );
    }
}

/// The place that makes a blocking write a race.
fn hazard(view: View, write: &Write) -> Option<(Span, &'static str)> {
    let (id, signal) = (write.bits.signal, &view[write.bits.signal]);
    let is_edge = |process: &Process| {
        process
            .events
            .iter()
            .any(|event| event.edge.is_some() && view.graph.bits(event.node) == Some(write.bits))
    };
    if signal.is(SignalTraits::LOOP_COUNTER)
        || roles::is_clock(signal.name)
        || view.processes.iter().any(is_edge)
    {
        return None;
    }
    let mixed = view
        .writes_of(id)
        .find(|other| other.process == write.process && !other.blocking && other.bits.overlaps(write.bits));
    let is_built = |process| !matches!(view.kind_of(process), ProcessKind::Initial);
    let outside =
        view.reads_of(id).find(|read| read.process != write.process && !read.fresh && is_built(read.process));
    mixed
        .map(|other| (other.span, "and with `<=` here"))
        .or(outside.map(|read| (read.span, "another process reads it here")))
        .or(signal.is_output().then_some((signal.span, "it leaves the module here")))
}
