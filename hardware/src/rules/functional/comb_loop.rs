use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::{Signal, SignalTraits};
use crate::rules::{BASE, example};
use crate::syntax::ast::Direction;
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/comb-loop",
    title: "A bit depends on itself with no register between",
    explanation: "A bit feeds back to itself through combinational logic alone. The circuit can \
        oscillate or hold a value that no reset clears, and timing analysis cannot cover it. Put a \
        register in the loop, or compute one of its signals from something else. A ring that is marked \
        with a `keep` attribute is reported as a lead only.",
    severity: Severity::High,
    cwe: &[1298],
    hits: &[
        example(
            "\
module handshake (input logic full, offer, output logic taken);
  logic can_take, fire;
  assign fire = offer & can_take;
  always_comb begin
    can_take = fire & !full;
    taken = fire;
  end
endmodule",
        ),
        example(
            "\
module top (input logic a, output logic y);
  gate u (.a(a), .b(y), .y(y));
endmodule
module gate (input logic a, b, output logic y);
  assign y = a ^ b;
endmodule",
        ),
    ],
    misses: &[
        example(
            "\
module handshake (input logic full, offer, output logic taken);
  logic can_take, fire;
  assign fire = offer & can_take;
  always_comb begin
    can_take = !full;
    taken = fire;
  end
endmodule",
        ),
        example(
            "\
module top (input logic [3:0] a, output logic [4:0] carry);
  assign carry[0] = 1;
  gate u (.a(a), .b(carry[3:0]), .y(carry[4:1]));
endmodule
module gate (input logic [3:0] a, b, output logic [3:0] y);
  assign y = a & b;
endmodule",
        ),
    ],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for cycle in view.loops() {
        let signals = || cycle.iter().map(|(_, bit)| &view.module[bit.signal]);
        let is_pad = |signal: &Signal| signal.direction == Some(Direction::Inout);
        let is_unsure = |&(drive, _): &(usize, _)| {
            let drive = &view.drives[drive];
            let process = view.process(drive.process);
            process.approximate || view.graph.is_vague(drive.value) || view.can_float(view.tap(drive.value))
        };
        if signals().any(|signal| signal.is(SignalTraits::VAGUE) || is_pad(signal))
            || cycle.iter().any(is_unsure)
        {
            continue;
        }
        let is_ring = signals().any(|signal| signal.is(SignalTraits::KEPT))
            || words::has(view.name(), &["ring", "osc", "oscillator", "trng", "puf"]);
        let route: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|&(_, bit)| view.spell(bit)).collect();
        let span = |&(drive, _): &(usize, _)| view.span_of(&view.drives[drive]);
        let finding = view
            .finding(
                &RULE,
                span(&cycle[0]),
                format!("`{}` depends on itself with no register between", route[0]),
            )
            .severity(if is_ring { Severity::Low } else { RULE.severity })
            .evidence(format!("the loop: {}", route.join(" <- ")))
            .help("Put a register in the loop, or compute one of its signals from something else.");
        let steps = cycle.iter().zip(&route).skip(1).take(12);
        findings.push(
            steps.fold(finding, |finding, (step, name)| {
                finding.related(span(step), format!("through `{name}`"))
            }),
        );
    }
}
