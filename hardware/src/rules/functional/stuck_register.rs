use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::{Assume, View, roles};
use crate::ir::Write;
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/stuck-register",
    title: "A register can never leave its reset value",
    explanation: "Every assignment gives a register the value that it starts with, or can run only \
        once it has left that value. What depends on the register then never happens. Usually the \
        statement that should set it is missing, or sets a neighbour. Add that statement, or replace the \
        register with a constant.",
    severity: Severity::Medium,
    cwe: &[1164],
    hits: &[
        example(
            "\
module job (input logic clk, rst, start, finish, output logic busy, done);
  always_ff @(posedge clk)
    if (rst) {busy, done} <= 0;
    else if (start) {busy, done} <= 2'b10;
    else if (finish) busy <= 0;
endmodule",
        ),
        example(
            "\
module pulse (input logic clk, rst, go, output logic running);
  always_ff @(posedge clk)
    if (rst) running <= 0;
    else if (running) running <= go;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module job #(parameter TRACE = 0) (input logic clk, rst, start, output logic traced, tied);
  always_ff @(posedge clk)
    if (rst) begin
      traced <= 0;
      tied <= 0;
    end else begin
      if (TRACE && start) traced <= 1;
      tied <= 0;
    end
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for (index, value) in view.stuck() {
        let drive = &view.module.drives[*index];
        let Some((block, register)) = view.register_of(*index) else { continue };
        let name = view[drive.bits.signal].name;
        let mut running = Assume::new(view, block.running());
        let is_tied = running.value(drive.value).is_some();
        let later: Vec<_> =
            view.writes_behind(drive).filter(|write| running.truth(write.guard) != Some(false)).collect();
        // A value that only the reset gives is a constant on purpose, unless it is the blank one.
        let is_setting = later.is_empty() && !value.is_zero();
        let is_response = words::has(name, &["resp", "bresp", "rresp", "hresp"]);
        if is_tied || is_setting || is_response || roles::is_unused(name) || !view.is_observed(drive.bits) {
            continue;
        }
        let start = if register.is_reset() { "reset" } else { "power-up" };
        let mut finding = view
            .finding(&RULE, view.span_of(drive), format!("`{name}` can never leave its {start} value"))
            .related(view[drive.bits.signal].span, "declared here")
            .confidence(0.8)
            .help(format!("Add the assignment that changes `{name}`, or make it a constant."));
        if let Some(span) = later.iter().find_map(|write| missing_arm(view, write)) {
            finding = finding.related(span, "a state that the machine reaches has no arm here");
        }
        let others = view.writes_behind(drive).rev().skip(1).take(4);
        findings.push(
            others.fold(finding, |finding, write| {
                finding.related(write.span, "this does not change it either")
            }),
        );
    }
}

/// Where the `case` round an assignment ends, when a reachable state has no arm in it: the likely omission.
fn missing_arm(view: View, write: &Write) -> Option<Span> {
    view.decisions_in(write.process).iter().find_map(|decision| {
        let choice = decision.choice.filter(|choice| choice.span.contains(write.span))?;
        let machine =
            view.machines().iter().find(|machine| view.state_behind(decision) == Some(machine.bits))?;
        let labels: Vec<_> =
            decision.tests.iter().filter_map(|test| view.graph.number(test.operand.node)).collect();
        let (last, after) =
            (choice.arms.last()?.span, choice.otherwise.map_or(choice.span.end, |arm| arm.span.start));
        machine.reachable().iter().any(|code| !labels.contains(code)).then_some(Span {
            start: last.end.min(after),
            end: after,
            ..last
        })
    })
}
