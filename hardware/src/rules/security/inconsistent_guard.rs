use std::collections::{BTreeMap, BTreeSet};

use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::locks::{Access, Guard, Load};
use crate::analysis::{Formula, View};
use crate::ir::{Bits, NodeId};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/inconsistent-guard",
    title: "One register lacks the guard that its siblings share",
    explanation: "Three or more registers are written from one bus, or read through it, and all but \
        one are guarded by the same lock or privilege. The odd one has no guard, has it inverted, or has \
        a second write path that goes round it. It can be changed when the others cannot. Give it the \
        same guard.",
    severity: Severity::Medium,
    cwe: &[1262, 1233],
    hits: &[example(
        "\
module settings (input logic clk, write, lock, input logic [1:0] address, input logic [7:0] d,
    output logic [7:0] a, b, c);
  always_ff @(posedge clk)
    if (write) case (address)
      0: if (!lock) a <= d;
      1: if (!lock) b <= d;
      2: c <= d;
    endcase
endmodule",
    )],
    misses: &[example(
        "\
module settings (input logic clk, write, lock, input logic [1:0] address, input logic [7:0] d,
    output logic [7:0] a, b, status);
  always_ff @(posedge clk)
    if (write) case (address)
      0: if (!lock) a <= d;
      1: if (!lock) b <= d;
      2: status <= d;
    endcase
endmodule",
    )],
    ..BASE
};

const UNGUARDED_BY_DESIGN: &[&str] = &[
    "status",
    "stat",
    "id",
    "version",
    "scratch",
    "irq",
    "intr",
    "int",
    "interrupt",
    "ack",
    "clear",
    "fifo",
    "tx",
];

/// One register's way to or from a bus.
struct Sibling {
    bits: Bits,
    span: Span,
    when: Formula,
    guards: Vec<Guard>,
}

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let Some(mut access) = view.access() else { return };
    let mut buses = BTreeMap::<_, Vec<_>>::new();
    for Load { drive, data, when, guards } in
        std::mem::take(&mut access.loads).into_iter().filter(|load| load.when != Formula::TRUE)
    {
        let drive = &view.drives[drive];
        buses.entry((data, "written")).or_default().push(Sibling {
            bits: drive.bits,
            span: view.span_of(drive),
            when,
            guards,
        });
    }
    for write in view.writes.iter().filter(|write| {
        write.bits.width > 1 && write.guard != NodeId::TRUE && view[write.bits.signal].writes.len() >= 3
    }) {
        let is_held = |bits: &Bits| {
            bits.signal != write.bits.signal && bits.width > 1 && view.definition_of(*bits).is_none()
        };
        let Some(bits) = view.carried_bits(view.tap(write.value)).find(is_held) else { continue };
        let (passes, reached) = (
            access.logic.passes(view.tap(write.value), &|source| source == bits),
            access.logic.of(write.guard),
        );
        let when = access.logic.and(passes, reached);
        buses.entry((write.bits.signal, "read")).or_default().push(Sibling {
            bits,
            span: write.span,
            when,
            guards: access.guards_of(when),
        });
    }
    for ((_, verb), mut siblings) in buses {
        siblings.retain(|sibling| {
            !view.is_named_guard(sibling.bits.signal)
                && !words::has(view[sibling.bits.signal].name, UNGUARDED_BY_DESIGN)
        });
        let distinct: BTreeSet<_> = siblings.iter().map(|sibling| sibling.bits).collect();
        if distinct.len() >= 3 && !access.logic.gave_up() {
            findings.extend(odd_ones(view, &mut access, &siblings, verb));
        }
    }
}

fn odd_ones(view: View, access: &mut Access, siblings: &[Sibling], verb: &str) -> Vec<Finding> {
    let is_shut: Vec<_> = siblings
        .iter()
        .map(|sibling| {
            let shut = sibling
                .guards
                .iter()
                .fold(sibling.when, |when, own| access.logic.given(when, own.bit, own.level));
            access.without_debug(view, shut) == Formula::FALSE
        })
        .collect();
    // Siblings share one bit of a guard, or each has its own bit of it.
    let shared = siblings
        .iter()
        .flat_map(|sibling| &sibling.guards)
        .flat_map(|guard| [(guard.bit, guard.level), (view.whole(guard.bit.signal), guard.level)]);
    let mut findings = Vec::new();
    for (guard, level) in shared.collect::<BTreeSet<_>>() {
        let follows = |(sibling, is_shut): &(&Sibling, &bool)| {
            **is_shut && sibling.guards.iter().any(|own| guard.contains(own.bit) && own.level == level)
        };
        let (guarded, odd): (Vec<_>, Vec<_>) = siblings.iter().zip(&is_shut).partition(follows);
        let has_other_guard =
            odd.iter().any(|(sibling, _)| sibling.guards.iter().any(|own| !guard.contains(own.bit)));
        if guarded.len() < 2 + usize::from(has_other_guard) || odd.len() > 1.max(guarded.len() / 4) {
            continue;
        }
        for (sibling, _) in odd {
            let (name, guard) = (view.spell(sibling.bits), view.spell(guard));
            let message = format!(
                "`{name}` is {verb} without the guard `{guard}` that its {} siblings have",
                guarded.len()
            );
            let finding = view
                .finding(&RULE, sibling.span, message)
                .confidence(0.7)
                .help(format!("Guard it with `{guard}` too."));
            findings.push(
                guarded
                    .iter()
                    .take(3)
                    .fold(finding, |finding, (sibling, _)| finding.related(sibling.span, "guarded")),
            );
        }
    }
    findings
}
