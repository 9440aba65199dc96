use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::Test;
use crate::syntax::ast::ExprKind;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/duplicate-condition",
    title: "A repeated condition makes an arm dead",
    explanation: "A case label, an `else if` condition or a `?:` test repeats an earlier one, so its arm can \
        never be taken. It is nearly always a copy that was not edited, and the value that it should \
        have matched is not handled. Correct the label or the condition.",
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
    misses: &[
        example(
            "\
module encode (input logic [1:0] req, output logic [1:0] y);
  always_comb
    casez (req)
      2'b1?:   y = 2;
      2'b?1:   y = 1;
      default: y = 0;
    endcase
endmodule",
        ),
    ],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for decision in view.facts.decisions.iter().filter(|decision| decision.tests.len() > 1) {
        if decision.subject.is_some_and(|subject| view.graph.is_constant(subject.node)) {
            continue;
        }
        for (first, test) in view.repeated_tests(decision) {
            if view.are_distinct_states(decision, first, test) || (test.operand.varies && !same_text(view, first, test)) {
                continue;
            }
            let is_label = decision.subject.is_some() && view.graph.is_constant(test.operand.node);
            // Conditions that differ as written are equal only under these parameters.
            if same_text(view, first, test) || (is_label && is_plain(first) && is_plain(test)) {
                let what = if is_label { "label" } else { "condition" };
                findings.push(
                    view.finding(&RULE, test.operand.expr.span, format!("this {what} repeats an earlier one, so its arm is never taken for it"))
                        .related(first.operand.expr.span, "first tested here")
                        .confidence(0.95)
                        .help(format!("Correct the {what}, or remove its arm.")),
                );
            }
        }
    }
}

fn same_text(view: View, one: &Test, other: &Test) -> bool {
    crate::words::same_code(view.text(one.operand.expr.span), view.text(other.operand.expr.span))
}

fn is_plain(label: &Test) -> bool {
    matches!(label.operand.expr.kind, ExprKind::Number(_) | ExprKind::Name(_) | ExprKind::Scoped(..) | ExprKind::Concat(_))
}
