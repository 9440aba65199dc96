use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::{Bits, NodeId, Operand, Operation, Operator};
use crate::rules::{BASE, example};
use crate::syntax::ast::{BinaryOp, ExprKind};

pub static RULE: Rule = Rule {
    id: "rtl/truncate-before-shift",
    title: "Bits are lost before a right shift",
    explanation: "A sum or a product is worked out at the width of its operands, or a value is \
        narrowed, and only then shifted right. The top bits are gone before the shift could bring them \
        into range, although the target has room for them. Widen an operand first, or shift before \
        narrowing.",
    severity: Severity::Medium,
    cwe: &[197],
    hits: &[
        example(
            "\
module average (input logic [7:0] a, b, output logic [7:0] mean);
  assign mean = (a + b) >> 1;
endmodule",
        ),
        example(
            "\
module words (input logic [31:0] address, output logic [9:0] word);
  assign word = 10'(address) >> 2;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module average (input logic [7:0] a, b, output logic [7:0] mean, output logic [5:0] field);
  assign mean = ({1'b0, a} + b) >> 1;
  assign field = 8'({a, b}) >> 2;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let shifts = view
        .facts
        .operations
        .iter()
        .filter(|operation| matches!(operation.op, BinaryOp::ShiftRight | BinaryOp::ShiftRightSigned));
    for Operation { expr, left, right, width, target_width, .. } in shifts {
        let distance = view.graph.number(right.node).filter(|&distance| distance > 0);
        let (Some(distance), Some(target)) = (distance, *target_width) else { continue };
        let has_room = |kept: u32| u64::from(target) + distance > kept.into();
        let lost = match left.expr.kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Multiply, ..)
                if has_room(*width) && overflows(view, left.node, *width) =>
            {
                format!("the result is cut to {width} bits")
            }
            ExprKind::Name(_) | ExprKind::Concat([_])
                if target >= left.ty.width && is_cut_sum(view, left) =>
            {
                format!("the sum is cut to {} bits", left.ty.width)
            }
            ExprKind::Cast(..) | ExprKind::Slice(..)
                if target == left.ty.width && is_narrowed(view, left) =>
            {
                format!("the value is narrowed to {target} bits")
            }
            _ => continue,
        };
        let message =
            format!("{lost} before it is shifted right, although the target has room for what is lost");
        findings.push(
            view.finding(&RULE, expr.span, message)
                .confidence(0.75)
                .help("Widen the operand before the shift, and narrow the result after it."),
        );
    }
}

fn overflows(view: View, result: NodeId, width: u32) -> bool {
    let graph = &view.graph;
    match (graph.applied(result, Operator::Add), graph.applied(result, Operator::Multiply)) {
        (Some((left, right)), _) => {
            // An operand that was built to this width has its headroom, which wires hide from view.
            let fills = |node| {
                graph.significant_bits(node) == width
                    && graph.parts(view.resolve(view.tap(node)).node).len() == 1
            };
            !graph.is_constant(right) && fills(left) && fills(right)
        }
        (_, Some((left, right))) => {
            !graph.is_constant(right)
                && graph.significant_bits(left).min(graph.significant_bits(right)) == width
        }
        _ => false,
    }
}

/// Whether a value is the low end of a wider signal.
fn is_narrowed(view: View, value: &Operand) -> bool {
    let is_low_end = |bits: Bits| {
        bits.low == 0
            && bits.width < view[bits.signal].ty.width
            && view[bits.signal].ty.dimension().element.width == 1
    };
    let is_word = matches!(value.expr.kind, ExprKind::Slice(..)) && value.ty.width.is_multiple_of(8);
    !is_word && view.graph.bits(view.graph.parts(value.node)[0]).is_some_and(is_low_end)
}

/// Whether a value is a wire, or braces, that hold a sum at the width of its operands and serve nothing else.
fn is_cut_sum(view: View, value: &Operand) -> bool {
    let own = view.graph.parts(value.node)[0];
    let sum = view.resolve(view.tap(own));
    let is_read_once = view.graph.bits(own).is_none_or(|bits| view[bits.signal].reads.len() == 1);
    is_read_once
        && sum == view.tap(sum.node)
        && view.graph.applied(sum.node, Operator::Add).is_some()
        && overflows(view, sum.node, sum.width)
}
