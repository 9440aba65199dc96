use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Formula, View};
use crate::ir::Bits;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/lock-bit-clearable",
    title: "The bus that a lock restrains can clear the lock",
    explanation: "A lock stops writes from a bus, and the same bus can write the lock back to its \
        open value. Software that the lock should restrain simply unlocks first. Make the lock set-only \
        until reset, or let it guard its own write.",
    severity: Severity::High,
    cwe: &[1231],
    hits: &[example(
        "\
module settings (input logic clk, rst, write, address, input logic [7:0] d, output logic [7:0] q);
  logic lock;
  always_ff @(posedge clk)
    if (rst) lock <= 0;
    else if (write && address) lock <= d[0];
  always_ff @(posedge clk) if (write && !address && !lock) q <= d;
endmodule",
    )],
    misses: &[example(
        "\
module settings (input logic clk, rst, write, address, input logic [7:0] d, output logic [7:0] q);
  logic lock;
  always_ff @(posedge clk)
    if (rst) lock <= 0;
    else if (write && address) lock <= lock | d[0];
  always_ff @(posedge clk) if (write && !address && !lock) q <= d;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let Some(mut access) = view.access() else { return };
    for (lock, protected) in access.locks(view) {
        let Some((index, opens)) = access.opening(view, lock) else { continue };
        let opens = access.without_debug(view, opens);
        let Some(load) = access.loads.iter().find(|load| load.drive == protected) else { continue };
        let (openers, bus) = (access.logic.inputs(opens), access.logic.inputs(load.when));
        let is_of_bus =
            |bit: &Bits| view[bit.signal].is_input() && (bit.signal == load.data || bus.contains(bit));
        let (drive, data_bits) =
            (&view.drives[index], openers.iter().filter(|bit| bit.signal == load.data).count());
        // Opening takes a password, a privilege or another lock.
        let is_checked = data_bits >= 8
            || openers.iter().any(|bit| view.is_named_guard(bit.signal) && bit.signal != lock.bit.signal)
            || view
                .fan_in(view.tap(drive.value))
                .iter()
                .any(|bits| view.names_secret(view[bits.signal].name));
        if opens == Formula::FALSE
            || is_checked
            || !openers.iter().all(|bit| is_of_bus(bit) || !view[bit.signal].is_input())
            || !openers.iter().any(|bit| is_of_bus(bit) && view[bit.signal].ty.width > 1)
        {
            continue;
        }
        let (name, guarded) = (view.spell(lock.bit), &view.drives[protected]);
        let mut finding = view
            .finding(&RULE, view.span_of(drive), format!("the bus that `{name}` restrains can also clear it"))
            .related(view.span_of(guarded), format!("it protects `{}`", view.spell(guarded.bits)))
            .confidence(0.8)
            .help(format!("Make `{name}` set-only until reset."));
        finding.evidence.extend(access.logic.example(opens).map(|values| format!("it opens when {values}")));
        findings.push(finding);
    }
}
