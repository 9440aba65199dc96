use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Formula, Logic, Tap, View};
use crate::ir::{Shape, SignalTraits, Transfer};
use crate::syntax::ast::ExprKind;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/width-truncation",
    title: "An assignment drops bits that can be set",
    explanation: "A value is wider than the signal or port that takes it, and the bits that are dropped can be \
        other than zero. Large values then wrap without notice. Widen the target, or select or cast \
        the bits that are meant so that the intent shows. A carry out of a sum, and a constant that \
        fits, are not reported.",
    severity: Severity::Medium,
    cwe: &[197],
    hits: &[
        example(
            "\
module pick (input logic [3:0] a, b, input logic first, output logic y);
  assign y = first ? a : b;
endmodule",
        ),
        example(
            "\
module timer #(parameter TICKS = 64) (input wire clk, load, output reg [5:0] left);
  always @(posedge clk) left <= load ? TICKS : left - 6'd1;
endmodule",
        ),
        example(
            "\
module top (input logic [15:0] address, output logic y);
  parity u (.i(address), .o(y));
endmodule
module parity (input logic [7:0] i, output logic o);
  assign o = ^i;
endmodule",
        ),
    ],
    misses: &[
        example(
            "\
module timer #(parameter TICKS = 64) (input wire clk, load, output reg [5:0] left);
  always @(posedge clk) left <= load ? TICKS - 1 : left + 1;
endmodule",
        ),
        example(
            "\
module fields (input logic [15:0] word, output logic [3:0] low, top, digit, cast, ones, index);
  assign low = word & 16'h000f;
  assign top = word >> 12;
  assign digit = word % 10;
  assign cast = 4'(word);
  assign ones = ~0;
  always_comb begin
    index = 0;
    for (int i = 0; i < 16; i++) if (word[i]) index = i;
  end
endmodule",
        ),
    ],
    ..BASE
};

/// Dropped bits that are each shown to be zero.
const MAX_PROVED_BITS: u32 = 256;

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for transfer in view.facts.transfers.iter().filter(|transfer| transfer.value.needs > transfer.target_width) {
        let Transfer { value, target_width, .. } = *transfer;
        if view.graph.is_vague(value.node) || is_harmless(view, transfer) {
            continue;
        }
        let (target, needs) = (view.quote(if transfer.from_port { value.expr.span } else { transfer.target }), value.needs);
        let message = match (transfer.from_port, view.graph.is_constant(value.node)) {
            (true, _) => format!("the {needs}-bit output {} is cut to the {} of {target}", view.quote(transfer.target), bits(target_width)),
            (_, true) => format!("a constant that needs {needs} bits is cut to the {} of {target}", bits(target_width)),
            _ => format!("a {needs}-bit value is cut to the {} of {target}", bits(target_width)),
        };
        let mut finding = view
            .finding(&RULE, transfer.span, message)
            .label(format!("the top {} dropped", if needs - target_width == 1 { "bit is".to_owned() } else { format!("{} bits are", needs - target_width) }))
            .confidence(0.8)
            .help(format!("Widen {target} to {needs} bits, or select the bits that are meant."));
        if !transfer.span.contains(transfer.target) {
            finding = finding.related(transfer.target, "the port");
        }
        findings.push(finding);
    }
}

fn bits(count: u32) -> String {
    if count == 1 { "1 bit".to_owned() } else { format!("{count} bits") }
}

fn is_harmless(view: View, Transfer { value, target_width, from_port, target, .. }: &Transfer) -> bool {
    let is_implicit = |span| view.signals.iter().any(|signal| signal.is(SignalTraits::IMPLICIT) && signal.name == view.text(span));
    if is_implicit(if *from_port { value.expr.span } else { *target }) {
        return true;
    }
    if let Some(constant) = view.graph.value(value.node) {
        // A loop's last turn, and a row of ones that is longer than it need be.
        let is_fill = constant.slice(0, value.needs).is_ones() && !matches!(value.expr.kind, ExprKind::Number(_));
        return value.varies || is_fill;
    }
    let dropped = Tap { node: value.node, low: *target_width, width: value.needs.min(view.graph.width(value.node)) - target_width };
    let is_counter = |bits: &crate::ir::Bits| view[bits.signal].ty.shape == Shape::Integer;
    value.ty.shape == Shape::Integer || view.sources_of(dropped).iter().any(is_counter) || is_zero(view, dropped)
}

/// Whether the logic that drives some bits, here or in an instance, keeps them at zero.
fn is_zero(view: View, tap: Tap) -> bool {
    if let Some((child, port)) = view.output_behind(view.resolve(tap)) {
        return child.definition_of(port).is_some_and(|inner| is_zero(child, inner));
    }
    let mut logic = Logic::new(view, 4);
    tap.width <= MAX_PROVED_BITS && (tap.low..tap.low + tap.width).all(|index| logic.bit(tap.node, index) == Formula::FALSE)
}
