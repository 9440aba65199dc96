use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Logic, View};
use crate::ir::BadIndex;
use crate::rules::{BASE, Groups, example};

pub static RULE: Rule = Rule {
    id: "rtl/index-out-of-range",
    title: "A constant index lies outside its array",
    explanation: "An index or a part-select that is constant, or comes from an unrolled loop, lies \
        outside the declared range. A read gives x, a write is lost, and synthesis may do either \
        differently. Correct the index, the loop's bounds or the declaration.",
    severity: Severity::High,
    cwe: &[125, 787],
    hits: &[
        example(
            "\
module sign (input logic [7:0] a, output logic y);
  assign y = a[8];
endmodule",
        ),
        example(
            "\
module delay (input logic clk, d, output logic [3:0] q);
  always_ff @(posedge clk) begin
    q[0] <= d;
    for (int i = 0; i < 4; i++) q[i + 1] <= q[i];
  end
endmodule",
        ),
    ],
    misses: &[example(
        "\
module delay (input logic clk, d, output logic [3:0] q);
  always_ff @(posedge clk)
    for (int i = 0; i < 4; i++) q[i] <= i == 0 ? d : q[i - 1];
endmodule",
    )],
    ..BASE
};

/// Each array is reported once, since one wrong range is often behind all its bad indices.
pub fn check(view: View, findings: &mut Vec<Finding>) {
    let mut groups = Groups::default();
    for &BadIndex { span, base: array_span, index, array, guard, varies, reversed } in &view.facts.bad_indices
    {
        if view.graph.is_vague(guard) || !Logic::new(view, 2).can_hold(&[guard]) {
            continue;
        }
        let (base, range) = (view.quote(array_span), format!("[{}:{}]", array.left, array.right));
        let message = if reversed {
            format!("the part-select runs against the range {range} of {base}")
        } else {
            format!("index {index} lies outside the range {range} of {base}")
        };
        let finding = view
            .finding(&RULE, span, message)
            .help("Correct the index, the loop's bounds or the declared range.");
        groups.add(
            findings,
            &[view.text(array_span)],
            if varies { finding.label("on one turn of the loop") } else { finding },
        );
    }
}
