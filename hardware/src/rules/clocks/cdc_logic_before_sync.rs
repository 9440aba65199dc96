use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::Design;
use crate::analysis::crossings::Protection;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/cdc-logic-before-sync",
    title: "A synchroniser is fed by logic, or its first stage is used",
    explanation: "Logic over several registers feeds a synchroniser, which can then capture a glitch \
        as an event. Or other logic reads the synchroniser's first stage, which may still be metastable. \
        Register the signal in the sending domain, and read only the last stage.",
    severity: Severity::Medium,
    cwe: &[1298],
    hits: &[
        example(
            "\
module flag (input logic clk_a, clk_b, x, y, output logic seen);
  logic a, b, first;
  always_ff @(posedge clk_a) {a, b} <= {x, y};
  always_ff @(posedge clk_b) {seen, first} <= {first, a & b};
endmodule",
        ),
        example(
            "\
module rise (input logic clk_a, clk_b, x, output logic rose);
  logic a, first, second;
  always_ff @(posedge clk_a) a <= x;
  always_ff @(posedge clk_b) {second, first} <= {first, a};
  assign rose = first & !second;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module flag (input logic clk_a, clk_b, x, output logic seen);
  logic a, first;
  always_ff @(posedge clk_a) a <= x;
  always_ff @(posedge clk_b) {seen, first} <= {first, !a};
endmodule",
    )],
    ..BASE
};

pub fn check<'a>(design: &'a Design<'a>, findings: &mut Vec<Finding>) {
    for crossing in design.crossings() {
        match crossing.protection {
            Protection::LogicBefore => {
                let finding = design.crossing_finding(&RULE, crossing, "through logic that can glitch");
                findings.push(finding.help("Register the result in the sending domain before it crosses."));
            }
            Protection::FirstStageUsed(user) => {
                let view = design.site(crossing.target.site).view;
                let finding =
                    design.crossing_finding(&RULE, crossing, "and is used before a second stage settles it");
                findings.push(
                    finding
                        .related(view.span_of(&view.drives[user]), "this reads the first stage")
                        .help("Read only the synchroniser's last stage."),
                );
            }
            _ => {}
        }
    }
}
