use std::collections::BTreeMap;

use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::Design;
use crate::analysis::crossings::Protection;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/cdc-unsynchronized",
    title: "A register samples another clock domain with no synchroniser",
    explanation: "A register takes a value from a register on an unrelated clock, with no second \
        stage behind it and no synchronised enable. It can go metastable, and its readers can each see a \
        different value. Pass a single bit through two registers, and a word through a handshake or an \
        asynchronous FIFO.",
    severity: Severity::Medium,
    cwe: &[1298],
    hits: &[example(
        "\
module raw (input logic clk_a, clk_b, go, output logic [3:0] count);
  logic start;
  always_ff @(posedge clk_a) start <= go;
  always_ff @(posedge clk_b) count <= start ? count + 4'd1 : 4'd0;
endmodule",
    )],
    misses: &[
        example(
            "\
module handshake (input logic clk_a, clk_b, go, input logic [7:0] d, output logic [7:0] q);
  logic request;
  logic [1:0] seen;
  logic [7:0] held;
  always_ff @(posedge clk_a) if (go) {request, held} <= {!request, d};
  always_ff @(posedge clk_b) begin
    seen <= {seen[0], request};
    if (seen[1]) q <= held;
  end
endmodule",
        ),
        example(
            "\
module top (input logic clk, go, output logic [3:0] count);
  raw u (.clk_a(clk), .clk_b(~clk), .go(go), .count(count));
endmodule
module raw (input logic clk_a, clk_b, go, output logic [3:0] count);
  logic start;
  always_ff @(posedge clk_a) start <= go;
  always_ff @(posedge clk_b) count <= start ? count + 4'd1 : 4'd0;
endmodule",
        ),
    ],
    ..BASE
};

/// Further registers that one finding lists.
const MAX_LISTED: usize = 6;

/// One finding for each pair of clocks in each sampling process, since they share their cause and their cure.
pub fn check<'a>(design: &'a Design<'a>, findings: &mut Vec<Finding>) {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for crossing in design.crossings().iter().filter(|crossing| crossing.protection == Protection::None) {
        let (site, drive) = design.drive_of(crossing.target);
        groups.entry((site.id, drive.process, crossing.from)).or_default().push(crossing);
    }
    let mut seen = std::collections::BTreeSet::new();
    for group in groups.into_values() {
        // A source that fans out to many processes is still one crossing to mend.
        let fresh = group
            .iter()
            .filter(|crossing| seen.insert((crossing.source.site, crossing.source.drive, crossing.to)))
            .count();
        if fresh == 0 {
            continue;
        }
        let finding = design
            .crossing_finding(&RULE, group[0], "with no synchroniser")
            .help("Pass the signal through two registers of the receiving clock, or use a handshake.");
        let mut others: Vec<_> = group[1..]
            .iter()
            .map(|other| design.span_of(other.target))
            .filter(|&span| span != finding.span)
            .collect();
        others.dedup();
        findings.push(
            others
                .into_iter()
                .take(MAX_LISTED)
                .fold(finding, |finding, span| finding.related(span, "this samples that clock too")),
        );
    }
}
