use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Formula, Logic, View};
use crate::ir::{Drive, ProcessKind, SignalTraits};
use crate::analysis::roles;
use crate::words;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/inferred-latch",
    title: "A combinational process infers a latch",
    explanation: "A combinational process leaves some bits unassigned on one of its paths, and their old value \
        can be seen. Synthesis then builds a latch, which timing analysis and reset seldom cover. \
        Give the signal a default value at the top of the process, or assign it in every branch. \
        Write `always_latch` where a latch is meant.",
    severity: Severity::High,
    hits: &[
        example(
            "\
module arbiter (input logic [1:0] mode, input logic req, output logic grant);
  always_comb
    case (mode)
      2'd2:    if (req) grant = 1'b1;
      default: grant = 1'b0;
    endcase
endmodule",
        ),
        example(
            "\
module decode (input logic [1:0] op, output logic [3:0] y);
  always @* begin
    y[1:0] = op;
    if (op == 0) y[3:2] = 1;
    else if (op == 1) y[3:2] = 2;
  end
endmodule",
        ),
    ],
    misses: &[
        example(
            "\
module negate (input logic neg, input logic [3:0] x, output logic [3:0] y);
  logic [3:0] flipped;
  always_comb begin
    y = x;
    if (neg) flipped = ~x;
    if (neg) y = flipped + 4'd1;
  end
endmodule",
        ),
        example(
            "\
module encode (input logic [1:0] req, output logic [1:0] y);
  always @*
    casez (req)
      2'b1?: y = 2;
      2'b01: y = 1;
      2'b00: y = 0;
    endcase
endmodule",
        ),
        example(
            "\
module gate (input logic clk, en, output logic gated);
  logic held;
  always @* if (!clk) held = en;
  assign gated = clk & held;
endmodule",
        ),
    ],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let mut reported = None;
    for drive in view.latches().iter().map(|&index| &view.drives[index]) {
        let (process, signal) = (view.process(drive.process), &view[drive.bits.signal]);
        if process.kind != ProcessKind::Combinational
            || process.approximate
            || signal.is(SignalTraits::VAGUE)
            || view.graph.is_vague(drive.value)
            || reported == Some((drive.process, drive.bits.signal))
            || view.is_scratch(drive)
            || is_meant(view, drive)
        {
            continue;
        }
        let mut through_wires = Logic::new(view, 3);
        if view.when_kept(&mut through_wires, drive) == Formula::FALSE {
            continue;
        }
        reported = Some((drive.process, drive.bits.signal));
        let mut logic = Logic::new(view, 0);
        let kept = view.when_kept(&mut logic, drive);
        let name = view.spell(drive.bits);
        let span = view.writes_behind(drive).next().map_or(process.span, |write| write.span);
        let mut finding = view
            .finding(&RULE, span, format!("`{name}` is not assigned on every path, so it becomes a latch"))
            .label("assigned only on some paths")
            .related(process.span, "in this combinational process")
            .confidence(if logic.gave_up() { 0.6 } else { 0.95 })
            .help(format!("Assign `{name}` a default value at the top of the process, or add the missing branch."));
        finding.evidence.extend(logic.example(kept).map(|path| format!("it keeps its old value when {path}")));
        findings.push(finding);
    }
}

/// A latch that a clock opens, that gates a clock, or that is named as one.
fn is_meant(view: View, drive: &Drive) -> bool {
    let mut openers = view.writes_behind(drive).flat_map(|write| view.support(write.guard));
    let is_cell = view.processes.len() <= 3 && words::has(view.name(), &["latch", "dlatch", "icg"]);
    is_cell || openers.any(|bits| roles::is_clock(view[bits.signal].name))
}
