use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, View, is_ordinary_control};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/reset-inconsistent",
    title: "A process is initialised by a data input, not by the reset",
    explanation: "A process gives all its state its first values under an ordinary input, while the \
        other processes on the same clock use the reset. The wrong signal was likely typed: the process \
        ignores the reset, and loses its state whenever that input changes. Test the reset there.",
    severity: Severity::Medium,
    cwe: &[1419],
    hits: &[example(
        "\
module port (input logic clk, rst, read, input logic [3:0] d, output logic [3:0] n, held, output logic busy);
  always_ff @(posedge clk) if (rst) n <= 0; else n <= n + 1;
  always_ff @(posedge clk)
    if (read) begin
      held <= 0;
      busy <= 0;
    end else begin
      held <= d;
      busy <= !busy;
    end
endmodule",
    )],
    misses: &[example(
        "\
module port (input logic clk, rst, flush, input logic [3:0] d, output logic [3:0] n, held, output logic busy);
  always_ff @(posedge clk) if (rst) n <= 0; else n <= n + 1;
  always_ff @(posedge clk)
    if (flush) begin
      held <= 0;
      busy <= 0;
    end else begin
      held <= d;
      busy <= !busy;
    end
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for block in view.blocks().iter().filter(|block| block.resets.is_empty()) {
        let Some(opening) = block.opening.filter(|opening| view[opening.bit.signal].is_input()) else {
            continue;
        };
        let mut siblings = view.blocks().iter().filter(|other| other.clock.node == block.clock.node);
        let Some(reset) =
            siblings.find_map(|other| other.resets.iter().find(|reset| view[reset.bit.signal].is_input()))
        else {
            continue;
        };
        let mut active = Assume::level(view, opening.bit, opening.level);
        let covered = block
            .registers
            .iter()
            .filter(|register| active.value(view.drives[register.drive].value).is_some())
            .count();
        // A signal that the rest of the process tests again is not meant to hold all of it still.
        let is_tested_again =
            view.reads_of(opening.bit.signal).filter(|read| read.process == block.process).count() > 1;
        let name = view[opening.bit.signal].name;
        if covered < 2
            || 4 * covered < 3 * block.registers.len()
            || (is_ordinary_control(name) && !is_tested_again)
        {
            continue;
        }
        let reset_name = view.spell(reset.bit);
        findings.push(
            view.finding(
                &RULE,
                opening.span,
                format!(
                    "this process is initialised by `{name}`, while its siblings are reset by `{reset_name}`"
                ),
            )
            .related(reset.span, "a sibling's reset")
            .confidence(0.7)
            .help(format!("Test `{reset_name}` here.")),
        );
    }
}
