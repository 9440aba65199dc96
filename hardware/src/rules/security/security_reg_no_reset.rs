use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, View, roles};
use crate::ir::{Bits, Drive};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/security-reg-no-reset",
    title: "A lock, privilege or authentication register has no reset",
    explanation: "A register that holds a lock, a privilege level or the progress of a password \
        check has no reset value. It powers up at random and keeps its value across a reset, so repeated \
        resets can find it open. Reset it to its safe value.",
    severity: Severity::High,
    cwe: &[1271],
    hits: &[
        example(
            "\
module settings (input logic clk, write, seal, input logic [7:0] d, output logic [7:0] q);
  logic locked;
  always_ff @(posedge clk) if (seal) locked <= 1;
  always_ff @(posedge clk) if (write && !locked) q <= d;
endmodule",
        ),
        example(
            "\
module door (input logic clk, try, input logic [31:0] guess, password, output logic open);
  always_ff @(posedge clk) if (try && guess == password) open <= 1;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module settings (input logic clk, rst, write, seal, input logic [7:0] d, output logic [7:0] q);
  logic locked, locked_late;
  always_ff @(posedge clk) if (rst) locked <= 1; else if (seal) locked <= 1;
  always_ff @(posedge clk) locked_late <= locked;
  always_ff @(posedge clk) if (write && !locked_late) q <= d;
endmodule",
    )],
    ..BASE
};

/// A wider register holds data, not a security setting.
const MAX_BITS: u32 = 64;

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let unreset = view.registers().filter(|(_, register, _)| !register.is_reset()).map(|(_, _, drive)| drive);
    let latches = view
        .latches()
        .iter()
        .map(|&index| &view.module.drives[index])
        .filter(|drive| !view.is_scratch(drive));
    for drive in unreset.chain(latches) {
        let signal = &view[drive.bits.signal];
        let Some(role) =
            role(view, drive).filter(|_| drive.bits.width <= MAX_BITS && !signal.ty.is_unpacked())
        else {
            continue;
        };
        let choices = Assume::new(view, []).choices(view.tap(drive.value));
        let keeps = view.reads_from(drive.value, drive.bits)
            || choices.iter().any(|choice| choice.bits(&view.graph) == Some(drive.bits));
        let sources: Vec<_> = choices
            .iter()
            .filter_map(|choice| choice.bits(&view.graph))
            .filter(|bits| *bits != drive.bits)
            .collect();
        // A copy that travels with its request, or one read from fuses, gets its value before it is used.
        let is_copy = sources.iter().any(|bits| {
            view.is_named_guard(bits.signal)
                || words::has(view[bits.signal].name, &["fuse", "fuses", "efuse", "otp"])
        });
        if !keeps || is_copy || !view.is_observed(drive.bits) || view.may_have_hidden_uses(drive.bits.signal)
        {
            continue;
        }
        findings.push(
            view.finding(
                &RULE,
                view.span_of(drive),
                format!("the {role} `{}` has no reset value", signal.name),
            )
            .severity(if view.power_up_value(drive.bits).is_some() { Severity::Low } else { RULE.severity })
            .related(signal.span, "declared here")
            .confidence(0.8)
            .help(format!("Reset `{}` to its safe value.", signal.name)),
        );
    }
}

fn role(view: View, drive: &Drive) -> Option<&'static str> {
    let (id, name) = (drive.bits.signal, view[drive.bits.signal].name);
    let is_secret = |bits: &Bits| view.secrets().contains(&bits.signal);
    let checks_secret = || {
        !view.secrets().is_empty()
            && !view.is_named_secret(id)
            && view.writes_behind(drive).any(|write| view.support(write.guard).iter().any(is_secret))
    };
    let is_tested = || {
        view.writes.iter().any(|write| write.bits.signal != id && view.depends_on(write.guard, drive.bits))
    };
    let is_setting = || view.writes_behind(drive).any(|write| view.graph.is_constant(write.value));
    let guards_a_load = || {
        view.access().is_some_and(|access| access.locks(view).iter().any(|(lock, _)| lock.bit.signal == id))
    };
    // A level that is saved or asked for is data, and grants nothing by itself.
    let is_record = words::has(name, &["target", "prev", "previous", "last", "saved", "next", "pending"]);
    match () {
        () if is_record => None,
        () if view.is_named_lock(id) => (guards_a_load()
            || (view[id].is_output() && (is_setting() || drive.bits.width == 1)))
            .then_some("lock"),
        () if roles::is_privilege(name) => {
            (view[id].is_output() || is_setting() || is_tested()).then_some("privilege register")
        }
        () if roles::is_debug(name)
            && words::has(name, &["en", "enable", "enabled", "allowed"])
            && drive.bits.width == 1 =>
        {
            Some("debug enable")
        }
        () => checks_secret().then_some("authentication state"),
    }
}
