use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::{Event, ProcessKind, SignalTraits};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/read-before-write",
    title: "A combinational process reads a value before it assigns it",
    explanation: "A combinational process reads a variable and assigns it only further down. \
        Simulation uses the value from the previous run and does not run the process again, while \
        synthesis wires in the new value, so the two disagree. Move the assignment above the read.",
    severity: Severity::High,
    cwe: &[1280],
    hits: &[example(
        "\
module total (input logic [3:0] a, b, output logic [3:0] y);
  logic [3:0] sum;
  always_comb begin
    y = sum + 1;
    sum = a + b;
  end
endmodule",
    )],
    misses: &[example(
        "\
module ripple (input logic [3:0] a, output logic [4:0] carry);
  always_comb begin
    carry[0] = 1;
    for (int i = 0; i < 4; i++) carry[i + 1] = carry[i] & a[i];
  end
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let mut reported = Vec::new();
    for read in view.stale_reads() {
        let process = view.process(read.process);
        let is_listed =
            |event: &Event| view.graph.bits(event.node).is_some_and(|bits| bits.contains(read.bits));
        if process.kind != ProcessKind::Combinational
            || process.approximate
            || view[read.bits.signal].is(SignalTraits::VAGUE)
            || process.events.iter().any(is_listed)
            || view.drives_over(read.bits).any(|(drive, _)| view.is_latch(drive))
            || reported.contains(&(read.process, read.bits.signal))
        {
            continue;
        }
        let Some(write) = view.write_after(read) else { continue };
        reported.push((read.process, read.bits.signal));
        let name = view.spell(read.bits);
        findings.push(
            view.finding(&RULE, read.span, format!("`{name}` is read before the process assigns it"))
                .label("this gets the value from the previous run")
                .related(write.span, "assigned here")
                .help(format!("Assign `{name}` before it is read.")),
        );
    }
}
