use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/fsm-duplicate-encoding",
    title: "Two states share one code",
    explanation: "Two named states that label separate arms have the same value. The machine cannot \
        tell them apart, so the second arm never runs, and a transition to it lands in the first. Give \
        each state its own code.",
    severity: Severity::High,
    cwe: &[1245],
    hits: &[example(
        "\
module steps (input logic clk, rst, output logic [1:0] state);
  localparam IDLE = 0, READ = 1, WRITE = 1;
  always_ff @(posedge clk)
    if (rst) state <= IDLE;
    else case (state)
      IDLE:  state <= READ;
      READ:  state <= WRITE;
      WRITE: state <= IDLE;
    endcase
endmodule",
    )],
    misses: &[example(
        "\
module steps (input logic clk, rst, output logic [1:0] state);
  localparam IDLE = 0, START = IDLE, READ = 1;
  always_ff @(posedge clk)
    if (rst) state <= START;
    else case (state)
      IDLE: state <= READ;
      READ: state <= IDLE;
    endcase
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for decision in &view.facts.decisions {
        for (first, second) in view
            .repeated_tests(decision)
            .into_iter()
            .filter(|(first, second)| view.are_distinct_states(decision, first, second))
        {
            let [one, other] = [first, second].map(|test| test.operand.expr.span);
            let declared = |label| {
                view.facts
                    .constants
                    .iter()
                    .find(|constant| constant.name == view.text(label))
                    .map(|constant| constant.span)
            };
            let finding = view
                .finding(
                    &RULE,
                    declared(other).unwrap_or(other),
                    format!("the states {} and {} have the same code", view.quote(one), view.quote(other)),
                )
                .related(declared(one).unwrap_or(one), "the same code")
                .confidence(0.95)
                .help("Give each state its own code.");
            let machine = view.machines().iter().find(|it| Some(it.bits) == view.state_behind(decision));
            let shared = machine.zip(view.graph.number(second.operand.node));
            let figure = shared.map(|(machine, code)| view.state_graph(machine, &[code]));
            let finding = Finding { figure, ..finding };
            findings.push(if declared(other).is_some() {
                finding.related(other, "so this arm never runs")
            } else {
                finding
            });
        }
    }
}
