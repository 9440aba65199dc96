use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, View, roles};
use crate::ir::{Bits, ProcessKind};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/constant-clock-or-reset",
    title: "An instance's clock is tied off, or its reset is held active",
    explanation: "An instance whose outputs are used has a constant on the clock of all its \
        registers, or on a reset at the level that resets. Its state never changes, so the function that \
        it should provide is missing. Connect the real clock or reset.",
    severity: Severity::High,
    cwe: &[1276],
    hits: &[
        example(
            "\
module top (input logic clk, d, output logic q);
  flop u (.clk(1'b0), .rst(1'b0), .d(d), .q(q));
endmodule
module flop (input logic clk, rst, d, output logic q);
  always_ff @(posedge clk) if (rst) q <= 0; else q <= d;
endmodule",
        ),
        example(
            "\
module top (input logic clk, d, output logic q);
  flop u (.clk(clk), .rst(1'b1), .d(d), .q(q));
endmodule
module flop (input logic clk, rst, d, output logic q);
  always_ff @(posedge clk) if (rst) q <= 0; else q <= d;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module top (input logic clk, d, output logic q);
  pair u (.clk_a(clk), .clk_b(1'b0), .rst(1'b0), .d(d), .a(q), .b());
endmodule
module pair (input logic clk_a, clk_b, rst, d, output logic a, b);
  always_ff @(posedge clk_a) if (rst) a <= 0; else a <= d;
  always_ff @(posedge clk_b) b <= d;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let mut plain = Assume::new(view, []);
    for (index, instance) in view.instances.iter().enumerate() {
        let Some(child) = view.child(index) else { continue };
        for connection in &instance.connections {
            let (Some(port), Some(input), Some(span)) =
                (connection.port, connection.input, connection.actual)
            else {
                continue;
            };
            if child[port].ty.width != 1 || !child[port].is_input() || roles::is_test(connection.name) {
                continue;
            }
            let Some(level) = plain.truth(input) else { continue };
            let Census { blocks, clocked, reset } = census(child, Some((child.whole(port), level)));
            let problem = match () {
                () if blocks > 0 && clocked == blocks => "clock",
                () if reset > 0 && 2 * reset >= blocks => "reset",
                () => continue,
            };
            let is_optional = view.resolve(view.tap(input)).node != input
                && view.graph.bits(input).is_some_and(|bits| view.may_have_hidden_uses(bits.signal));
            if is_optional || !is_used(view, index) {
                continue;
            }
            let state = if problem == "clock" { "tied to a constant" } else { "held active" };
            findings.push(
                view.finding(
                    &RULE,
                    span,
                    format!(
                        "the {problem} `{}` of `{}` is {state}, so its registers never change",
                        connection.name, instance.syntax.name.text
                    ),
                )
                .related(child[port].span, "the port")
                .help(format!("Connect the real {problem}.")),
            );
        }
    }
}

/// Counts of clocked processes: all, those on a given input as their clock, and those that its level resets.
#[derive(Default)]
struct Census {
    blocks: usize,
    clocked: usize,
    reset: usize,
}

fn census(view: View, tied: Option<(Bits, bool)>) -> Census {
    let is_tied = |node| {
        tied.is_some_and(|(bit, _)| {
            view.resolve(view.tap(view.graph.uninverted(node).0)).bits(&view.graph) == Some(bit)
        })
    };
    let mut total = Census { blocks: view.blocks().len(), ..Census::default() };
    for block in view.blocks() {
        total.clocked += usize::from(is_tied(block.clock.node));
        total.reset += usize::from(block.resets.iter().any(|reset| Some((reset.bit, reset.level)) == tied));
    }
    let mut counted = rustc_hash::FxHashSet::default();
    for (index, instance) in view.instances.iter().enumerate() {
        let Some(child) = view.child(index).filter(|_| counted.insert(instance.module)) else { continue };
        let passed = instance.connections.iter().find_map(|connection| {
            let input = connection.input.filter(|&input| is_tied(input))?;
            Some((child.whole(connection.port?), tied?.1 != view.graph.uninverted(input).1))
        });
        let inner = if passed.is_some() {
            census(child, passed)
        } else {
            Census { blocks: child.blocks().len(), ..Census::default() }
        };
        total = Census {
            blocks: total.blocks + inner.blocks,
            clocked: total.clocked + inner.clocked,
            reset: total.reset + inner.reset,
        };
    }
    total
}

fn is_used(view: View, instance: usize) -> bool {
    let is_output = |tap| view.instance_behind(tap) == Some(instance);
    view.drives.iter().any(|drive| {
        view.kind_of(drive.process) == ProcessKind::Connection
            && view.leaves(view.tap(drive.value)).into_iter().any(is_output)
            && view.is_observed(drive.bits)
    })
}
