use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{View, roles};
use crate::ir::{SignalId, SignalTraits};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/unused-control-input",
    title: "A reset, enable, lock or privilege input is ignored",
    explanation: "A module has an input that should reset it, enable it or restrict access to it, \
        and nothing reads that input. Whoever instantiates the module relies on a control that does not \
        exist. Use the input, or remove it.",
    severity: Severity::Medium,
    cwe: &[1276],
    hits: &[
        example(
            "\
module store (input logic clk, write, lock, input logic [7:0] d, output logic [7:0] q);
  always_ff @(posedge clk) if (write) q <= d;
endmodule",
        ),
        example(
            "\
module count (input logic clk, rst_n, output logic [7:0] n);
  always_ff @(posedge clk) n <= n + 1;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module add (input logic clk, rst_n, unused_enable, input logic [7:0] a, b, output logic [7:0] sum);
  assign sum = a + b;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for id in view.signal_ids().filter(|&id| view[id].is_input() && view[id].reads.is_empty()) {
        let signal = &view[id];
        if signal.is(SignalTraits::BUNDLED) || roles::is_unused(signal.name) || roles::is_test(signal.name) {
            continue;
        }
        let Some(role) = role(view, id).filter(|_| !view.may_have_hidden_uses(id)) else { continue };
        findings.push(
            view.finding(&RULE, signal.span, format!("the {role} input `{}` is never read", signal.name))
                .confidence(0.75)
                .help(format!("Use `{}`, or remove it.", signal.name)),
        );
    }
}

/// The role of an input, when the module has something for it to control.
fn role(view: View, id: SignalId) -> Option<&'static str> {
    let (name, width) = (view[id].name, view[id].ty.width);
    let is_memory = view.signals.iter().any(|signal| signal.direction.is_none() && signal.ty.is_unpacked());
    let is_plain_enable = words::has(name, &["en", "enable", "we", "wen"])
        && words::split(name).filter(|word| word.len() > 1).count() <= 2;
    match () {
        () if view.reads.is_empty() => None,
        // A bare `locked` is most often a PLL's.
        () if view.is_named_lock(id) && name != "locked" => Some("lock"),
        () if width <= 2 && roles::is_privilege(name) => Some("privilege"),
        () if width > 1 => None,
        () if roles::is_reset(name) => (!is_memory
            && !view.blocks().is_empty()
            && view.blocks().iter().all(|block| block.resets.is_empty()))
        .then_some("reset"),
        () => is_plain_enable.then_some("enable"),
    }
}
