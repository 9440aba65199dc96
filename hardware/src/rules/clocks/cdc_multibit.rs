use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::Design;
use crate::analysis::crossings::Protection;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/cdc-multibit",
    title: "The bits of one value cross clock domains separately",
    explanation: "Each bit of a counter, a state or a number passes through its own synchroniser. \
        The bits can arrive on different cycles, so the receiver sees values that the sender never held. \
        Send a counter in Gray code, or hold the word still and synchronise one bit that says so.",
    severity: Severity::Medium,
    cwe: &[1298],
    hits: &[example(
        "\
module level (input logic clk_a, clk_b, output logic [3:0] seen);
  logic [3:0] count, first;
  always_ff @(posedge clk_a) count <= count + 1;
  always_ff @(posedge clk_b) {seen, first} <= {first, count};
endmodule",
    )],
    misses: &[example(
        "\
module level (input logic clk_a, clk_b, output logic [3:0] seen);
  logic [3:0] count, coded, first;
  always_ff @(posedge clk_a) begin
    count <= count + 1;
    coded <= count ^ (count >> 1);
  end
  always_ff @(posedge clk_b) {seen, first} <= {first, coded};
endmodule",
    )],
    ..BASE
};

pub fn check<'a>(design: &'a Design<'a>, findings: &mut Vec<Finding>) {
    for crossing in
        design.crossings().iter().filter(|crossing| crossing.protection == Protection::SeparateBits)
    {
        let finding =
            design.crossing_finding(&RULE, crossing, "bit by bit, although its bits change together");
        findings.push(finding.help("Send the value in Gray code, or under a handshake."));
    }
}
