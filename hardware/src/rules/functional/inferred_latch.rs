use std::collections::BTreeMap;

use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::{Formula, Logic, View, roles};
use crate::ir::{Bits, Drive, Op, ProcessKind, SignalTraits};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/inferred-latch",
    title: "A combinational process infers a latch",
    explanation: "A combinational process leaves some bits unassigned on one of its paths, and their \
        old value can be seen. Synthesis then builds a latch, which timing analysis and reset seldom \
        cover. Give the signal a default value at the top of the process, or assign it in every branch. \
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
        example(
            "\
module hold (input logic en, input logic [7:0] d, output logic [7:0] q);
  assign q = en ? d : q;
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

/// Signals that one finding names.
const MAX_NAMED: usize = 6;
/// Parts of one signal that are examined.
const MAX_PARTS: usize = 16;
/// Bytes in a statement that a finding points at whole.
const MAX_SHOWN_BYTES: u32 = 1500;

/// One finding for each incomplete statement, which names all the signals that it leaves unassigned.
pub fn check(view: View, findings: &mut Vec<Finding>) {
    let drives: Vec<_> = view.latches().iter().map(|&index| &view.module.drives[index]).collect();
    let mut by_statement = BTreeMap::<_, Vec<_>>::new();
    for parts in
        drives.chunk_by(|one, other| (one.process, one.bits.signal) == (other.process, other.bits.signal))
    {
        if let Some(&drive) = parts.iter().take(MAX_PARTS).find(|drive| is_fault(view, drive)) {
            by_statement.entry(statement_of(view, drive)).or_default().push(drive);
        }
    }
    findings.extend(
        by_statement
            .into_iter()
            .map(|(span, drives)| report(view, span, &drives[..drives.len().min(MAX_NAMED)])),
    );
}

fn is_fault(view: View, drive: &Drive) -> bool {
    let process = view.process(drive.process);
    (process.kind == ProcessKind::Combinational
        || (process.kind == ProcessKind::Continuous && drive.complete))
        && !process.approximate
        && !view[drive.bits.signal].is(SignalTraits::VAGUE)
        && !view.graph.is_vague(drive.value)
        && !view.is_scratch(drive)
        && !is_meant(view, drive)
        && view.when_kept(&mut Logic::new(view, 3), drive) != Formula::FALSE
}

/// A latch that a clock opens, or that a small module is named for, as a cell is.
fn is_meant(view: View, drive: &Drive) -> bool {
    let is_clock = |bits: Bits| {
        let port = view.definition_of(bits).and_then(|tap| view.output_behind(view.resolve(tap)));
        roles::is_clock(view[bits.signal].name)
            || port.is_some_and(|(child, port)| roles::is_clock(child[port.signal].name))
    };
    let is_named = words::split(view.name())
        .last()
        .is_some_and(|word| words::is_one_of(word, &["dlatch", "ltch", "icg"]));
    let is_cell = view.signals.len() <= 6 && (is_named || crate::cells::is_vendor_cell(view.name()));
    let value = view.graph[drive.value];
    let selector = (drive.complete && value.op == Op::Mux).then_some(value.args[0]);
    let conditions = view.writes_behind(drive).map(|write| write.guard).chain(selector);
    is_cell || conditions.flat_map(|condition| view.support(condition)).any(is_clock)
}

/// The outermost choice round a drive's first assignment, or that assignment when the choice is long.
fn statement_of(view: View, drive: &Drive) -> Span {
    let write = view.writes_behind(drive).next().map_or(view.process(drive.process).span, |write| write.span);
    let choices = view
        .decisions_in(drive.process)
        .iter()
        .filter_map(|decision| decision.choice)
        .map(|choice| choice.span);
    let around = choices.filter(|span| span.contains(write)).min();
    around.filter(|span| span.end - span.start <= MAX_SHOWN_BYTES).unwrap_or(write)
}

fn report(view: View, span: Span, drives: &[&Drive]) -> Finding {
    let names =
        drives.iter().map(|drive| format!("`{}`", view.spell(drive.bits))).collect::<Vec<_>>().join(", ");
    let process = view.process(drives[0].process);
    if process.kind == ProcessKind::Continuous {
        return view
            .finding(&RULE, span, format!("{names} can be assigned its own value, so it becomes a latch"))
            .confidence(0.95)
            .help("Give it another value in that case, or hold it in a register.");
    }
    let outcome = if drives.len() == 1 {
        "is not assigned on every path, so it becomes a latch"
    } else {
        "are not assigned on every path, so they become latches"
    };
    let mut finding = view
        .finding(&RULE, span, format!("{names} {outcome}"))
        .related(process.span, "in this combinational process")
        .confidence(0.95)
        .help(format!(
            "Assign {names} on every path: add the missing `else` or `default`, or a default value first."
        ));
    for drive in drives {
        let (mut logic, name) = (Logic::new(view, 0), view.spell(drive.bits));
        let kept = view.when_kept(&mut logic, drive);
        finding
            .evidence
            .extend(logic.example(kept).map(|path| format!("`{name}` keeps its old value when {path}")));
        finding = finding.related(view.span_of(drive), format!("`{name}` is assigned here"));
    }
    finding
}
