use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::locks::Access;
use crate::analysis::{Formula, View, roles};
use crate::ir::Bits;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/debug-overrides-lock",
    title: "A debug or test signal overrides a lock",
    explanation: "A debug, scan or test signal lets a write through while a lock is set, or clears \
        the lock. Whoever can raise that signal can change the protected settings. Let the lock hold in \
        every mode, or allow the debug mode only after authentication and a wipe.",
    severity: Severity::High,
    cwe: &[1234],
    hits: &[
        example(
            "\
module settings (input logic clk, write, lock, debug_mode, input logic [7:0] d, output logic [7:0] q);
  always_ff @(posedge clk) if (write && (!lock || debug_mode)) q <= d;
endmodule",
        ),
        example(
            "\
module settings (input logic clk, rst, write, seal, scan_mode, input logic [7:0] d, output logic [7:0] q);
  logic locked;
  always_ff @(posedge clk) if (rst || scan_mode) locked <= 0; else if (seal) locked <= 1;
  always_ff @(posedge clk) if (write && !locked) q <= d;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module settings (input logic clk, write, lock, debug_mode, input logic [7:0] d, output logic [7:0] q);
  always_ff @(posedge clk) if (write && !lock && !debug_mode) q <= d;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let Some(mut access) = view.access() else { return };
    writes_let_through(view, &mut access, findings);
    locks_cleared(view, &mut access, findings);
}

fn report(view: View, span: Span, message: String, debug: Bits) -> Finding {
    view.finding(&RULE, span, message)
        .related(view[debug.signal].span, "the debug signal")
        .confidence(0.85)
        .help("Let the lock hold in debug and test modes too.")
}

fn writes_let_through(view: View, access: &mut Access, findings: &mut Vec<Finding>) {
    for index in 0..access.loads.len() {
        let (drive, when) = (&view.drives[access.loads[index].drive], access.loads[index].when);
        // A lock named for debug, such as `debug_unlocked`, is itself the way round the others.
        let locks: Vec<_> = access.loads[index]
            .guards
            .iter()
            .copied()
            .filter(|guard| guard.is_lock && !roles::is_debug(view[guard.bit.signal].name))
            .collect();
        let Some(lock) = locks.first() else { continue };
        let locked = locks.iter().fold(when, |when, lock| access.logic.given(when, lock.bit, lock.level));
        let usual = access.without_debug(view, locked);
        let needs_debug = usual == Formula::FALSE && access.without_debug(view, when) != Formula::FALSE;
        if needs_debug && let Some(&(debug, _)) = access.debug_aids(view, locked).first() {
            let message = format!(
                "`{}` lets `{}` be written while `{}` is set",
                view.spell(debug),
                view.spell(drive.bits),
                view.spell(lock.bit)
            );
            let test = view.reads_of(debug.signal).next().map(|read| read.span);
            findings.push(
                test.into_iter().fold(report(view, view.span_of(drive), message, debug), |finding, span| {
                    finding.related(span, "tested here")
                }),
            );
        }
    }
}

fn locks_cleared(view: View, access: &mut Access, findings: &mut Vec<Finding>) {
    // A bank of locks guards its own writes here, and other modules' through its outputs.
    let mut locks: Vec<_> =
        access.loads.iter().flat_map(|load| &load.guards).copied().filter(|guard| guard.is_lock).collect();
    locks.sort_by_key(|lock| lock.bit);
    locks.dedup_by_key(|lock| lock.bit.signal);
    for lock in locks {
        let Some((index, opens)) = access.opening(view, lock) else { continue };
        let resets =
            view.register_of(index).into_iter().flat_map(|(block, register)| block.resets_of(register));
        let mut in_reset =
            resets.flat_map(|reset| view.cone([reset.bit], |_, drive| view.is_combinational(drive)));
        let by_reset = in_reset
            .find(|bits| roles::is_debug(view[bits.signal].name) && !roles::is_test(view[bits.signal].name));
        if let Some(debug) = access.debug_aids(view, opens).first().map(|&(bit, _)| bit).or(by_reset) {
            let read = view
                .reads_of(debug.signal)
                .find(|read| read.process == view.drives[index].process)
                .or(view.reads_of(debug.signal).next());
            let message = format!("`{}` clears the lock `{}`", view.spell(debug), view.spell(lock.bit));
            let finding =
                report(view, read.map_or(view[debug.signal].span, |read| read.span), message, debug);
            findings.push(
                view.writes_behind(&view.drives[index])
                    .take(3)
                    .fold(finding, |finding, write| finding.related(write.span, "the lock is written here")),
            );
        }
    }
}
