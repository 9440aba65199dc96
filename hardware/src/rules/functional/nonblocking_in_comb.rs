use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::ProcessKind;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/nonblocking-in-comb",
    title: "A combinational process reads back a non-blocking assignment",
    explanation: "A combinational process assigns with `<=` and then reads the same signal, so the \
        read gets the value from before the assignment. Simulation settles only after further passes, or \
        not at all when the signal is not in the event list, while synthesis builds the settled logic. \
        Use `=` in combinational processes.",
    severity: Severity::Medium,
    cwe: &[1298],
    hits: &[example(
        "\
module carry (input wire a, b, c, output reg y);
  reg both;
  always @* begin
    both <= a & b;
    y <= both | c;
  end
endmodule",
    )],
    misses: &[example(
        "\
module carry (input wire a, b, c, output reg y);
  always @* y <= a & b | c;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for process in view.processes.iter().filter(|process| process.kind == ProcessKind::Combinational) {
        let mut late = process.writes.clone().filter(|&index| !view.writes[index].blocking);
        let read_back = late.find_map(|index| {
            let write = &view.writes[index];
            let is_latch = view.drives_over(write.bits).any(|(drive, _)| view.is_latch(drive));
            let mut reads = view
                .module
                .reads_of(write.bits.signal)
                .filter(|read| read.process == write.process && read.bits.overlaps(write.bits));
            Some((write, reads.find(|read| !is_latch && !write.span.contains(read.span))?))
        });
        let Some((write, read)) = read_back else { continue };
        let name = view.spell(write.bits);
        findings.push(
            view.finding(
                &RULE,
                write.span,
                format!("`{name}` is assigned with `<=` and read in the same combinational process"),
            )
            .related(read.span, "this gets the old value")
            .help("Use `=` throughout the process."),
        );
    }
}
