use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, MIN_SECRET_BITS, Tap, View, roles};
use crate::ir::{Drive, NodeId, Op};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/secret-not-cleared",
    title: "Nothing clears a register that holds a secret",
    explanation: "A register holds a key, or a cipher's result, and neither a reset nor any other \
        path wipes it. The next user of the block, or a debugger, can still get at it. Clear it on \
        reset, and when the block changes hands.",
    severity: Severity::Low,
    cwe: &[226, 1239, 1258],
    hits: &[example(
        "\
module mixer (input logic clk, write, input logic [31:0] d, output logic [31:0] coded);
  logic [31:0] key;
  always_ff @(posedge clk) if (write) key <= d;
  assign coded = key ^ d;
endmodule",
    )],
    misses: &[example(
        "\
module mixer (input logic clk, write, zeroise, input logic [31:0] d, output logic [31:0] coded);
  logic [31:0] key;
  always_ff @(posedge clk) if (zeroise) key <= 0; else if (write) key <= d;
  assign coded = key ^ d;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let has_cipher = view.instances.iter().any(|instance| roles::is_cipher(instance.syntax.module.text));
    if view.secrets().is_empty() && !has_cipher {
        return;
    }
    let unreset = view.registers().filter(|(_, register, _)| !register.is_reset()).map(|(_, _, drive)| drive);
    let mut kept = unreset.filter(|drive| {
        if view.secrets().contains(&drive.bits.signal) {
            !is_wiped(view, drive)
        } else {
            takes_cipher_result(view, drive)
        }
    });
    let Some(first) = kept.next() else { return };
    let name = view[first.bits.signal].name;
    let finding = view
        .finding(&RULE, view.span_of(first), format!("no reset clears the secret in `{name}`"))
        .related(view[first.bits.signal].span, "declared here")
        .confidence(0.6)
        .help(format!("Clear `{name}` on reset, and when the block changes hands."));
    let others = kept.filter(|other| other.bits.signal != first.bits.signal).take(4);
    findings
        .push(others.fold(finding, |finding, other| finding.related(view.span_of(other), "nor this one")));
}

/// Whether a register can be given a constant or random data, or is overwritten on every cycle.
fn is_wiped(view: View, drive: &Drive) -> bool {
    let choices = Assume::new(view, []).choices(view.tap(drive.value));
    let is_random =
        |name| words::has(name, &["random", "rand", "rnd", "prng", "prd", "entropy", "lfsr", "wipe"]);
    let wipes = |choice: &Tap| {
        view.graph.is_constant(choice.node)
            || view.support(choice.node).iter().any(|bits| is_random(view[bits.signal].name))
    };
    choices.iter().any(wipes) || (choices.len() == 1 && view.graph[choices[0].node].op != Op::Store)
}

fn takes_cipher_result(view: View, drive: &Drive) -> bool {
    let is_cipher = |tap| {
        view.instance_behind(tap)
            .is_some_and(|index| roles::is_cipher(view.instances[index].syntax.module.text))
    };
    let mut taken = view.writes_behind(drive).filter(|write| write.guard != NodeId::TRUE);
    drive.bits.width >= 4 * MIN_SECRET_BITS
        && view[drive.bits.signal].is_output()
        && taken.any(|write| is_cipher(view.resolve(view.tap(write.value))))
}
