use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::{Operand, Operation, Operator, Transfer};
use crate::rules::{BASE, example};
use crate::syntax::ast::{BinaryOp, ExprKind, UnaryOp};

pub static RULE: Rule = Rule {
    id: "rtl/suspicious-operator",
    title: "An operator is likely not the one that was meant",
    explanation: "One of three slips: `!` applied to a vector inside bitwise logic, where `~` was \
        meant; a comparison of a vector stored back into that vector, where a shift was meant; or a \
        comparison that binds tighter than the `&`, `|` or `^` beside it. Each compiles, and gives one \
        bit where a whole vector was expected. Correct the operator, or add parentheses.",
    severity: Severity::Medium,
    cwe: &[480, 783],
    hits: &[
        example(
            "\
module mask (input logic [7:0] a, b, output logic [7:0] y);
  assign y = !a & b;
endmodule",
        ),
        example(
            "\
module walk (input logic clk, output logic [7:0] token);
  always_ff @(posedge clk) token <= token > 1;
endmodule",
        ),
        example(
            "\
module test (input logic [7:0] status, output logic idle);
  assign idle = status & 8'h0c == 8'h04;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module flags (input logic [7:0] a, b, input logic valid, output logic empty, output logic [7:0] word);
  assign empty = !a & valid | a == b;
  assign word = a > b;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for Operation { expr, left, right, .. } in
        view.facts.operations.iter().filter(|operation| operation.op.is_bitwise())
    {
        let slip = bitwise_slip(view, left, right).or_else(|| bitwise_slip(view, right, left));
        findings.extend(
            slip.map(|(message, help)| view.finding(&RULE, expr.span, message).confidence(0.85).help(help)),
        );
    }
    for transfer in
        view.facts.transfers.iter().filter(|transfer| transfer.target_width > 1 && !transfer.from_port)
    {
        let slip = stored_slip(view, transfer);
        findings.extend(
            slip.map(|(message, help)| {
                view.finding(&RULE, transfer.span, message).confidence(0.85).help(help)
            }),
        );
    }
}

type Slip = (String, &'static str);

/// The width of the vector that a one-bit result was made from by `!`.
fn negated_width(view: View, flag: &Operand) -> Option<u32> {
    let ExprKind::Unary(UnaryOp::Not, inner) = flag.expr.kind else { return None };
    let (any, _) = view.graph.uninverted(view.graph.parts(flag.node)[0]);
    let (vector, _) = view.graph.applied(any, Operator::Any)?;
    (!matches!(inner.kind, ExprKind::Unary(..))).then(|| view.graph.width(vector))
}

fn bitwise_slip(view: View, flag: &Operand, vector: &Operand) -> Option<Slip> {
    if vector.needs < 2 || flag.ty.width != 1 || view.graph.is_vague(vector.node) {
        return None;
    }
    match flag.expr.kind {
        ExprKind::Unary(..) if negated_width(view, flag).is_some() => {
            let message = format!(
                "{} is one bit, and is combined bit by bit with a {}-bit value",
                view.quote(flag.expr.span),
                vector.ty.width
            );
            Some((message, "Write `~` to invert every bit."))
        }
        ExprKind::Binary(op, ..) if op.is_comparison() && !flag.expr.parenthesised => {
            let message = format!(
                "the comparison binds first, so its one bit is combined with a {}-bit value",
                vector.ty.width
            );
            Some((message, "Put parentheses round the bitwise operation."))
        }
        _ => None,
    }
}

fn stored_slip(view: View, Transfer { value, target, target_width, .. }: &Transfer) -> Option<Slip> {
    match value.expr.kind {
        ExprKind::Binary(BinaryOp::Less | BinaryOp::Greater, left, right)
            if view.text(left.span) == view.text(*target)
                && matches!(right.kind, ExprKind::Number(_))
                && !left.expanded =>
        {
            let message = format!("{} is assigned a one-bit comparison of itself", view.quote(*target));
            Some((message, "Write `<<` or `>>` if a shift is meant."))
        }
        ExprKind::Unary(..) if negated_width(view, value) == Some(*target_width) && *target_width > 1 => {
            let message = format!(
                "{} is one bit, but its operand and its target are both {target_width} bits wide",
                view.quote(value.expr.span)
            );
            Some((message, "Write `~` to invert every bit."))
        }
        _ => None,
    }
}
