use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, Formula, Logic, Tap, View, roles};
use crate::ir::{Bits, Drive, Op, Operator};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/check-after-use",
    title: "An access is decided before its check is made",
    explanation: "A grant is read before the statement that computes it, or is registered while the \
        request that it judges is not. The access then goes by the previous requester's verdict, so an \
        untrusted agent can follow a trusted one through. Compute the grant first, or delay the request \
        by the same amount.",
    severity: Severity::High,
    cwe: &[1280],
    hits: &[
        example(
            "\
module guard (input logic clk, input logic [2:0] user, input logic [7:0] d, output logic [7:0] q);
  logic grant;
  always @(posedge clk) begin
    q = grant ? d : q;
    grant = user == 3'h4;
  end
endmodule",
        ),
        example(
            "\
module guard (input logic clk, input logic [2:0] user, input logic [7:0] d, output logic [7:0] q);
  logic grant;
  always_ff @(posedge clk) begin
    grant <= user == 3'h4;
    if (grant) q <= d;
  end
endmodule",
        ),
    ],
    misses: &[example(
        "\
module guard (input logic clk, input logic [2:0] user, input logic [7:0] d, output logic [7:0] q);
  logic grant;
  logic [7:0] request;
  always_ff @(posedge clk) begin
    grant <= user == 3'h4;
    request <= d;
    if (grant) q <= request;
  end
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let report = |span, grant: Bits, computed| {
        let name = view.spell(grant);
        view.finding(&RULE, span, format!("this access goes by the previous value of `{name}`"))
            .related(computed, "the check is made here")
            .confidence(0.75)
            .help(format!("Compute `{name}` before it is used, or delay the request too."))
    };
    let is_grant = |bits: Bits| bits.width == 1 && roles::is_grant(view[bits.signal].name);
    for read in view.stale_reads().filter(|read| is_grant(read.bits)) {
        findings.extend(
            view.write_after(read)
                .filter(|write| is_check(view, view.tap(write.value)))
                .map(|write| report(read.span, read.bits, write.span)),
        );
    }
    for (block, _, grant) in view.registers().filter(|(_, _, drive)| is_grant(drive.bits)) {
        let choices = Assume::new(view, block.running()).choices(view.tap(grant.value));
        let is_late = matches!(choices[..], [only] if is_check(view, only));
        if is_late && view.writes_behind(grant).all(|write| !write.blocking) {
            let mut loads = view
                .registers()
                .map(|(_, _, drive)| drive)
                .filter(|drive| is_loaded_under(view, drive, grant.bits));
            findings.extend(
                loads.next().map(|drive| report(view.span_of(drive), grant.bits, view.span_of(grant))),
            );
        }
    }
}

/// Whether a value compares the module's inputs with something, and keeps no state.
fn is_check(view: View, tap: Tap) -> bool {
    let compares = view
        .all_carried(tap)
        .iter()
        .any(|tap| matches!(view.graph[tap.node].op, Op::Apply(Operator::Equal | Operator::Less { .. })));
    compares && view.fan_in(tap).iter().any(|bits| view[bits.signal].is_input() && bits.width > 1)
}

/// Whether a register takes data straight from an input, and only when the grant is set.
fn is_loaded_under(view: View, drive: &Drive, grant: Bits) -> bool {
    let mut logic = Logic::new(view, 2);
    let loads = logic.passes(view.tap(drive.value), &|bits| view[bits.signal].is_input() && bits.width > 1);
    loads != Formula::FALSE && logic.given(loads, grant, false) == Formula::FALSE
}
