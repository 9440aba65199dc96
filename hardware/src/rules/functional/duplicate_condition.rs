use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::{Decision, NodeId, Operator, Test};
use crate::rules::{BASE, example};
use crate::syntax::ast::{BinaryOp, ChoiceKind, Expr, ExprKind};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/duplicate-condition",
    title: "A repeated condition makes an arm dead",
    explanation: "A case label, an `else if` condition or a `?:` test repeats an earlier one, so its \
        arm can never be taken. It is nearly always a copy that was not edited, and the value that it \
        should have matched is not handled. Correct the label or the condition.",
    severity: Severity::High,
    cwe: &[561],
    hits: &[
        example(
            "\
module decode (input logic [1:0] op, output logic [1:0] y);
  always_comb
    case (op)
      2'd0:    y = 1;
      2'd1:    y = 2;
      2'b01:   y = 3;
      default: y = 0;
    endcase
endmodule",
        ),
        example(
            "\
module decode (input logic [1:0] op, output logic [1:0] y);
  assign y = op == 0 ? 1 : op == 1 ? 2 : op == 0 ? 3 : 0;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module encode (input logic [1:0] req, output logic [1:0] y);
  always_comb
    casez (req)
      2'b1?:   y = 2;
      2'b?1:   y = 1;
      default: y = 0;
    endcase
endmodule",
    )],
    ..BASE
};

/// Tests of one choice that are compared pair by pair.
const MAX_PAIRED_TESTS: usize = 128;

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for decision in view.facts.decisions.iter().filter(|decision| decision.tests.len() > 1) {
        if decision.subject.is_some_and(|subject| view.graph.is_constant(subject.node)) {
            continue;
        }
        for (first, test) in covered_tests(view, decision) {
            let message = "an earlier test holds whenever this one does, so its arm is never taken for it";
            let finding = view
                .finding(&RULE, test.operand.expr.span, message)
                .related(first.operand.expr.span, "this comes first");
            findings.push(finding.help("Put the narrower test first, or correct it."));
        }
        for (first, test) in view.repeated_tests(decision) {
            if view.are_distinct_states(decision, first, test)
                || (test.operand.varies && !same_text(view, first, test))
            {
                continue;
            }
            let is_label = decision.subject.is_some() && view.graph.is_constant(test.operand.node);
            // Conditions that differ as written are equal only under these parameters.
            if same_text(view, first, test) || (is_label && is_plain(first) && is_plain(test)) {
                let what = if is_label { "label" } else { "condition" };
                findings.push(
                    view.finding(
                        &RULE,
                        test.operand.expr.span,
                        format!("this {what} repeats an earlier one, so its arm is never taken for it"),
                    )
                    .related(first.operand.expr.span, "first tested here")
                    .confidence(0.95)
                    .help(format!("Correct the {what}, or remove its arm.")),
                );
            }
        }
    }
}

fn same_text(view: View, one: &Test, other: &Test) -> bool {
    words::same_code(view.text(one.operand.expr.span), view.text(other.operand.expr.span))
}

fn is_plain(label: &Test) -> bool {
    matches!(
        label.operand.expr.kind,
        ExprKind::Number(_) | ExprKind::Name(_) | ExprKind::Scoped(..) | ExprKind::Concat(_)
    )
}

/// Each test that asks all that a different, earlier one does, after that earlier one.
fn covered_tests<'d>(view: View, decision: &'d Decision<'d>) -> Vec<(&'d Test<'d>, &'d Test<'d>)> {
    let is_wild =
        decision.choice.is_some_and(|choice| matches!(choice.kind, ChoiceKind::Casez | ChoiceKind::Casex));
    if (decision.subject.is_some() && !is_wild) || decision.tests.len() > MAX_PAIRED_TESTS {
        return Vec::new();
    }
    let tests: Vec<_> = decision
        .tests
        .iter()
        .filter(|test| !test.operand.varies && !view.graph.is_constant(test.holds))
        .map(|test| (test, terms(view, test.holds)))
        .collect();
    let covers = |(first, wide): &(&Test, Vec<NodeId>), (test, narrow): &(&Test, Vec<NodeId>)| {
        let is_wider = match view.graph.value(first.operand.node).zip(view.graph.value(test.operand.node)) {
            Some((pattern, label)) => (0..pattern.width())
                .all(|index| pattern.bit(index).is_none() || pattern.bit(index) == label.bit(index)),
            None => wide.iter().all(|term| narrow.contains(term)),
        };
        is_wider
            && first.arm != test.arm
            && first.holds != test.holds
            && (is_wild || is_as_written(view, first))
    };
    let covered = tests.iter().enumerate().filter_map(|(index, later)| {
        Some((tests[..index].iter().find(|earlier| covers(earlier, later))?.0, later.0))
    });
    covered.collect()
}

/// The terms that `&&` joins in a condition.
fn terms(view: View, condition: NodeId) -> Vec<NodeId> {
    match view.graph.applied(condition, Operator::And) {
        Some((left, right)) => [terms(view, left), terms(view, right)].concat(),
        None => vec![condition],
    }
}

/// Whether no parameter has taken a term out of a condition, and so made it wider than it is written.
fn is_as_written(view: View, test: &Test) -> bool {
    fn written_terms(expr: &Expr) -> usize {
        match expr.kind {
            ExprKind::Binary(
                BinaryOp::LogicalAnd | BinaryOp::LogicalOr | BinaryOp::And | BinaryOp::Or,
                left,
                right,
            ) => written_terms(left) + written_terms(right),
            _ => 1,
        }
    }
    written_terms(test.operand.expr) == terms(view, test.holds).len()
}
