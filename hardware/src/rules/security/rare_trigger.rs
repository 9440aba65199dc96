use cordon_findings::{Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use crate::analysis::{Assume, View, roles};
use crate::ir::{Bits, Drive, Op, Operator, ProcessKind, Value};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/rare-trigger",
    title: "A rare event sets lasting state that alters data",
    explanation: "A match on many bits, a sequence of inputs or a long count sets a flag that stays \
        set, and that flag changes data, a privilege or the route of a secret. Tests are unlikely to \
        reach it, which is how a hardware Trojan is built. It is a lead: check the flag against the \
        specification.",
    severity: Severity::Low,
    cwe: &[506, 507],
    hits: &[example(
        "\
module pass (input logic clk, rst, input logic [31:0] d, key, output logic [31:0] q);
  logic armed;
  always_ff @(posedge clk) if (rst) armed <= 0; else if (d == 32'h5ca1_ab1e) armed <= 1;
  assign q = armed ? key : d ^ key;
endmodule",
    )],
    misses: &[example(
        "\
module pass (input logic clk, rst, input logic [31:0] addr, d, output logic [31:0] q, output logic timeout);
  logic selected;
  logic [31:0] count;
  always_ff @(posedge clk) if (rst) selected <= 0; else if (addr == 32'h4000_1a20) selected <= 1;
  always_ff @(posedge clk) count <= rst ? 0 : count + 1;
  always_ff @(posedge clk) if (rst) timeout <= 0; else if (count == 32'h5ca1_ab1e) timeout <= 1;
  assign q = selected ? d : ~d;
endmodule",
    )],
    ..BASE
};

/// Bits that must match, over all steps of a trigger, for it to be rare.
const RARE_BITS: u32 = 24;
/// Signals behind a flag that still make one small trigger circuit.
const MAX_TRIGGER_SIGNALS: usize = 16;
const EXPECTED: &[&str] = &[
    "timeout",
    "watchdog",
    "wdt",
    "wdog",
    "timer",
    "expired",
    "sync",
    "magic",
    "preamble",
    "header",
    "marker",
    "sof",
    "sfd",
    "unlock",
    "unlocked",
    "key",
    "password",
    "done",
    "init",
    "ready",
    "instr",
    "insn",
    "instruction",
    "opcode",
    "ir",
    "crc",
    "delay",
];

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for (block, register, drive) in
        view.registers().filter(|(_, _, drive)| view[drive.bits.signal].ty.width == 1)
    {
        let idle = register
            .reset_value
            .clone()
            .or_else(|| view.power_up_value(drive.bits))
            .unwrap_or(Value::new(1, false));
        let mut once_set = Assume::new(view, block.running().chain([(drive.bits, idle.invert())]));
        if once_set.value(drive.value) != Some(idle.invert()) || view.graph.is_constant(drive.value) {
            continue;
        }
        let Some(bits) = rarity(view, drive).filter(|&bits| bits >= RARE_BITS) else { continue };
        let Some(payload) = view.drives.iter().find(|other| is_payload(view, other, drive.bits)) else {
            continue;
        };
        let message = format!(
            "`{}` is set for good by a match on {bits} bits, and then alters `{}`",
            view.spell(drive.bits),
            view.spell(payload.bits)
        );
        let mut finding = view
            .finding(&RULE, view.span_of(drive), message)
            .related(view.span_of(payload), "the payload")
            .confidence(0.5);
        let tests = view.decisions_in(drive.process).iter().flat_map(|decision| &decision.tests);
        for test in tests.filter(|test| view.graph.applied(test.holds, Operator::Equal).is_some()).take(3) {
            finding = finding.related(test.operand.expr.span, "the trigger");
        }
        findings.push(finding.help("Check this behaviour against the specification."));
    }
}

/// How many bits are compared with constants on the way to a flag. Absent when a name explains the
/// comparison.
fn rarity(view: View, flag: &Drive) -> Option<u32> {
    let cone = view.cone([flag.bits], |_, drive| {
        view.kind_of(drive.process) != ProcessKind::Connection
            && (drive.bits.width <= 8 || view.is_combinational(drive))
    });
    let is_explained = |bits: &Bits| {
        words::has(view[bits.signal].name, EXPECTED) || roles::is_address(view[bits.signal].name)
    };
    if cone.len() > MAX_TRIGGER_SIGNALS || cone.iter().any(is_explained) {
        return None;
    }
    let (mut matched, mut seen) = (0, FxHashSet::default());
    for (_, drive) in
        cone.iter().flat_map(|&bits| view.module.drives_over(bits)).filter(|(_, drive)| drive.bits.width <= 8)
    {
        view.tap(drive.value).walk(&view.graph, &mut seen, |tap| {
            let node = view.graph[tap.node];
            let constant = node.operands().find_map(|operand| view.graph.value(operand));
            let is_match = match node.op {
                Op::Apply(Operator::All) => true,
                Op::Apply(Operator::Equal) => constant.is_some_and(|value| !value.is_zero()),
                Op::Apply(Operator::Less { .. }) => {
                    constant.is_some_and(|value| value.significant_bits() >= RARE_BITS)
                }
                _ => false,
            };
            matched += if is_match && view.graph.width(node.args[0]) >= 8 {
                view.graph.width(node.args[0])
            } else {
                0
            };
            true
        });
    }
    Some(matched)
}

/// Whether a flag changes a word of data, or a privilege, that can be seen.
fn is_payload(view: View, drive: &Drive, flag: Bits) -> bool {
    let matters = drive.bits.width >= 8
        || view.is_named_guard(drive.bits.signal)
        || roles::is_grant(view[drive.bits.signal].name);
    matters
        && drive.bits != flag
        && view.support(drive.value).contains(&flag)
        && view.is_observed(drive.bits)
        && {
            let carries_data = |level| {
                Assume::level(view, flag, level)
                    .choices(view.tap(drive.value))
                    .iter()
                    .any(|tap| !view.graph.is_constant(tap.node) && tap.bits(&view.graph) != Some(drive.bits))
            };
            drive.bits.width < 8 || carries_data(false)
        }
}
