use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::View;
use crate::ir::Bits;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/lock-reset-mismatch",
    title: "A lock clears on a reset that leaves its state intact",
    explanation: "A lock opens on a reset that does not touch the register it protects. After that \
        reset the old settings are still in force and can be changed. Reset the lock and the protected \
        state from the same signals.",
    severity: Severity::High,
    cwe: &[1232],
    hits: &[example(
        "\
module settings (input logic clk, por, soft_rst, write, seal, input logic [7:0] d, output logic [7:0] q);
  logic lock;
  always_ff @(posedge clk) if (por || soft_rst) lock <= 0; else if (seal) lock <= 1;
  always_ff @(posedge clk) if (por) q <= 0; else if (write && !lock) q <= d;
endmodule",
    )],
    misses: &[example(
        "\
module settings (input logic clk, por, soft_rst, write, seal, input logic [7:0] d, output logic [7:0] q);
  logic lock;
  always_ff @(posedge clk) if (por) lock <= 0; else if (seal) lock <= 1;
  always_ff @(posedge clk) if (por || soft_rst) q <= 0; else if (write && !lock) q <= d;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let Some(access) = view.access() else { return };
    for load in &access.loads {
        let kept = resets(view, load.drive);
        for lock in load.guards.iter().filter(|guard| guard.is_lock) {
            let Some((index, drive)) =
                view.module.drives_over(lock.bit).find(|(_, drive)| view.is_clocked(drive))
            else {
                continue;
            };
            let value = view.register_of(index).and_then(|(_, register)| register.reset_value.as_ref());
            let opens =
                value.is_some_and(|value| value.bit(lock.bit.low - drive.bits.low) == Some(!lock.level));
            let own = resets(view, index);
            let Some(&(extra, span)) = own.iter().find(|(bit, _)| {
                opens && (own.len() > 1 || !kept.is_empty()) && kept.iter().all(|(other, _)| other != bit)
            }) else {
                continue;
            };
            let guarded = &view.drives[load.drive];
            let message = format!(
                "`{}` opens the lock `{}` but leaves `{}` as it was",
                view.spell(extra),
                view.spell(lock.bit),
                view.spell(guarded.bits)
            );
            findings.push(
                view.finding(&RULE, span, message)
                    .related(
                        view.writes_behind(drive).next().map_or(span, |write| write.span),
                        "the lock opens",
                    )
                    .related(view.span_of(guarded), "the protected register")
                    .confidence(0.8)
                    .help("Reset the lock and what it protects from the same signals."),
            );
        }
    }
}

/// The ports and registers that reset a register, each with where it is tested.
fn resets(view: View, drive: usize) -> Vec<(Bits, Span)> {
    let resets = view.register_of(drive).into_iter().flat_map(|(block, register)| block.resets_of(register));
    let roots = resets.flat_map(|reset| {
        let cone = view.cone([reset.bit], |_, drive| view.is_combinational(drive));
        cone.into_iter().filter(|&bits| view.definition_of(bits).is_none()).map(|bits| (bits, reset.span))
    });
    let mut roots: Vec<_> = roots.collect();
    roots.sort_unstable();
    roots.dedup_by_key(|(bits, _)| *bits);
    roots
}
