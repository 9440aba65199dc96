use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::View;
use crate::ir::Decision;
use crate::rules::{BASE, example};
use crate::syntax::ast::{ChoiceKind, Statement};
use crate::words::same_code;

pub static RULE: Rule = Rule {
    id: "rtl/identical-branches",
    title: "Both arms of a choice are the same",
    explanation: "Both arms of an `if` or a `?:` are written the same, so the condition has no \
        effect. One arm is usually a copy that was not edited. Correct that arm, or remove the choice.",
    severity: Severity::Medium,
    cwe: &[1164],
    hits: &[
        example(
            "\
module pick (input logic [3:0] a, b, input logic first, output logic [3:0] y);
  assign y = first ? a : a;
endmodule",
        ),
        example(
            "\
module step (input logic clk, up, output logic [3:0] n);
  always_ff @(posedge clk)
    if (up) n <= n + 1;
    else    n <= n + 1;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module pick #(parameter FAST = 1, SLOW = 1) (input logic turbo, output logic [3:0] divisor);
  assign divisor = turbo ? FAST : SLOW;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for decision in &view.facts.decisions {
        let Some([one, other]) = arms(decision) else { continue };
        // A register that is constant in and out of reset is a tie-off.
        let is_reset = || {
            view.block_of(decision.process).is_some_and(|block| {
                block.resets.iter().any(|reset| reset.span == decision.tests[0].operand.expr.span)
            })
        };
        if one != other && same_code(view.text(one), view.text(other)) && !is_reset() && !view.is_generated()
        {
            findings.push(
                view.finding(
                    &RULE,
                    other,
                    "both arms of the choice are the same, so its condition has no effect",
                )
                .related(one, "the same as this")
                .related(decision.tests[0].operand.expr.span, "the condition")
                .confidence(0.8)
                .help("Correct one arm, or remove the choice."),
            );
        }
    }
}

/// The arms of a two-way choice. The last arm of a longer chain often repeats the one before as a default.
fn arms(decision: &Decision) -> Option<[Span; 2]> {
    let is_empty =
        |body| matches!(body, Statement::Null | Statement::Block { body: [], .. } | Statement::Call(_));
    match (decision.choice, decision.last_values) {
        _ if decision.tests.len() != 1 => None,
        (Some(choice), _)
            if choice.kind == ChoiceKind::If && choice.arms.len() == 1 && !is_empty(choice.arms[0].body) =>
        {
            Some([choice.arms[0].span, choice.otherwise?.span])
        }
        (_, values) => values.map(|values| values.map(|value| value.span)),
    }
}
