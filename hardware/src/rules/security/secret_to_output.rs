use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Formula, Logic, Tap, View, roles};
use crate::ir::{Bits, SignalId, Write};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/secret-to-output",
    title: "A secret reaches read data or a debug port unguarded",
    explanation: "A key or password is passed, unchanged, to a bus's read data, a debug port or a \
        pin, and no lock or privilege guards the way. Any reader of that port gets the secret. Make the \
        register write-only, or guard the read.",
    severity: Severity::High,
    cwe: &[1262, 1258],
    hits: &[example(
        "\
module mixer (input logic clk, write, address, input logic [31:0] wdata, output logic [31:0] rdata);
  logic [31:0] key;
  always_ff @(posedge clk) if (write) key <= wdata;
  assign rdata = address ? key : key ^ wdata;
endmodule",
    )],
    misses: &[example(
        "\
module mixer (input logic clk, write, address, locked, input logic [31:0] wdata, output logic [31:0] rdata);
  logic [31:0] key;
  always_ff @(posedge clk) if (write) key <= wdata;
  assign rdata = address && !locked ? key : key ^ wdata;
endmodule",
    )],
    ..BASE
};

const EXPOSED: &[&str] = &[
    "rdata", "prdata", "hrdata", "readdata", "rdat", "dat", "tdo", "miso", "txd", "led", "leds", "gpio",
    "trace", "probe",
];
/// Registers between a secret and a port.
const MAX_STAGES: u8 = 2;

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let is_held =
        |id: SignalId| view[id].is_input() || view.drives_of(id).any(|drive| view.is_clocked(drive));
    let is_secret = |id: SignalId| {
        view.is_named_secret(id) && (view.secrets().contains(&id) || (is_held(id) && view[id].ty.width >= 32))
    };
    if !view.signal_ids().any(is_secret) {
        return;
    }
    for port in view.signal_ids().filter(|&id| view[id].is_output() && is_exposed(view, id)) {
        let leak =
            view.drives_of(port).find_map(|drive| leak(view, view.tap(drive.value), &is_secret, MAX_STAGES));
        let Some(secret) = leak else { continue };
        let write = passing_write(view, secret, port);
        let (secret_name, port_name) = (view[secret].name, view[port].name);
        findings.push(
            view.finding(
                &RULE,
                write.map_or(view[port].span, |write| write.span),
                format!("the secret `{secret_name}` reaches the output `{port_name}` with no guard"),
            )
            .related(view[secret].span, "the secret")
            .related(view[port].span, "the output")
            .confidence(0.8)
            .help(format!("Make `{secret_name}` write-only, or guard the read with a lock.")),
        );
    }
}

/// The assignment that puts a secret on its way to a port.
fn passing_write<'a>(view: View<'a>, secret: SignalId, port: SignalId) -> Option<&'a Write<'a>> {
    let mut carriers =
        view.signals_carried_to(view.drives_of(port).map(|drive| view.tap(drive.value)).collect());
    carriers.insert(port);
    carriers.remove(&secret);
    view.module.writes.iter().filter(|write| carriers.contains(&write.bits.signal)).find(|write| {
        view.reads_from(write.value, view.whole(secret))
            && view.carried_bits(view.tap(write.value)).any(|bits| bits.signal == secret)
    })
}

/// A key store or a key schedule passes keys on under plain names, so there only a bus or debug name counts.
fn is_exposed(view: View, port: SignalId) -> bool {
    let name = view[port].name;
    let is_read_data = words::has(name, &["rd", "read", "bus"]) && words::has(name, &["data"]);
    let is_top = view.design.tops.iter().any(|&top| std::ptr::eq(view.design.view(top).module, view.module));
    let handles_keys =
        words::has(view.name(), &["key", "keys", "keymgr", "schedule", "expand", "expansion", "round"]);
    let is_pin = is_top
        && !handles_keys
        && view[port].ty.width >= 8
        && !words::has(name, &["key", "keys", "secret", "password"]);
    is_pin || is_read_data || words::has(name, EXPOSED) || roles::is_debug(name)
}

/// A secret that a value passes on under a condition which no lock or privilege restrains.
fn leak(view: View, tap: Tap, is_secret: &dyn Fn(SignalId) -> bool, stages: u8) -> Option<SignalId> {
    let mut sources: Vec<Bits> = view.carried_bits(tap).collect();
    sources.dedup();
    sources.into_iter().find_map(|source| {
        let stored = view.drives_over(source).filter(|(_, drive)| stages > 0 && view.is_clocked(drive));
        let secret = if is_secret(source.signal) {
            source.signal
        } else {
            stored
                .into_iter()
                .find_map(|(_, drive)| leak(view, Tap::of_drive(drive, source), is_secret, stages - 1))?
        };
        let mut logic = Logic::new(view, 3);
        let when = logic.passes(tap, &|bits| bits == source);
        let is_guard = |bit: &Bits| view.is_named_guard(bit.signal) || roles::is_grant(view[bit.signal].name);
        let guards: Vec<_> = logic.inputs(when).into_iter().filter(is_guard).collect();
        let is_restrained = guards.iter().any(|&bit| {
            view[bit.signal].ty.width > 1
                || [true, false].into_iter().any(|level| logic.given(when, bit, level) == Formula::FALSE)
        });
        (when != Formula::FALSE && !is_restrained).then_some(secret)
    })
}
