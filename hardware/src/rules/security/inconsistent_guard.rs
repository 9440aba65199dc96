use std::collections::{BTreeMap, BTreeSet};

use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::locks::Load;
use crate::analysis::{Formula, View};
use crate::words;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/inconsistent-guard",
    title: "One register lacks the guard that its siblings share",
    explanation: "Three or more registers are written from one bus, and all but one are guarded by the same \
        lock or privilege. The odd one has no guard, has it inverted, or has a second write path \
        that goes round it. It can be changed when the others cannot. Give it the same guard.",
    severity: Severity::Medium,
    cwe: &[1262, 1233],
    hits: &[
        example(
            "\
module settings (input logic clk, write, lock, input logic [1:0] address, input logic [7:0] d, output logic [7:0] a, b, c);
  always_ff @(posedge clk)
    if (write) case (address)
      0: if (!lock) a <= d;
      1: if (!lock) b <= d;
      2: c <= d;
    endcase
endmodule",
        ),
    ],
    misses: &[
        example(
            "\
module settings (input logic clk, write, lock, input logic [1:0] address, input logic [7:0] d, output logic [7:0] a, b, status);
  always_ff @(posedge clk)
    if (write) case (address)
      0: if (!lock) a <= d;
      1: if (!lock) b <= d;
      2: status <= d;
    endcase
endmodule",
        ),
    ],
    ..BASE
};

const UNGUARDED_BY_DESIGN: &[&str] = &["status", "stat", "id", "version", "scratch", "irq", "intr", "int", "interrupt", "ack", "clear", "fifo", "tx"];

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let Some(mut access) = view.access() else { return };
    let mut buses = BTreeMap::<_, Vec<Load>>::new();
    for load in std::mem::take(&mut access.loads) {
        let id = view.drives[load.drive].bits.signal;
        if load.when != Formula::TRUE && !view.is_named_guard(id) && !words::has(view[id].name, UNGUARDED_BY_DESIGN) {
            buses.entry(load.data).or_default().push(load);
        }
    }
    for siblings in buses.values().filter(|siblings| siblings.len() >= 3) {
        let guards: BTreeSet<_> = siblings.iter().flat_map(|load| &load.guards).map(|guard| (guard.bit.signal, guard.level)).collect();
        for (guard, level) in guards {
            let mut is_guarded = |load: &&Load| {
                let bits = load.guards.iter().filter(|own| (own.bit.signal, own.level) == (guard, level));
                let shut = load.guards.iter().fold(load.when, |when, own| access.logic.given(when, own.bit, own.level));
                bits.count() > 0 && access.without_debug(view, shut) == Formula::FALSE
            };
            let (guarded, odd): (Vec<_>, Vec<_>) = siblings.iter().partition(&mut is_guarded);
            // Siblings that each have a lock of their own follow a pattern.
            let has_own = |load: &&Load| load.guards.iter().any(|own| own.bit.signal != guard) && guarded.len() < 3;
            if guarded.len() < 2 || odd.len() > 1.max(guarded.len() / 4) || odd.iter().any(has_own) {
                continue;
            }
            for drive in odd.iter().map(|load| &view.drives[load.drive]) {
                let message = format!("`{}` is not guarded by `{}` as its {} siblings are", view.spell(drive.bits), view[guard].name, guarded.len());
                let finding = view.finding(&RULE, view.span_of(drive), message).confidence(0.7).help(format!("Guard every write with `{}`.", view[guard].name));
                findings.push(guarded.iter().take(3).fold(finding, |finding, load| finding.related(view.span_of(&view.drives[load.drive]), "guarded")));
            }
        }
    }
}
