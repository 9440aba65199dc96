use cordon_findings::{Finding, Rule, Severity};
use rustc_hash::FxHashMap;

use crate::analysis::{Assume, Block, Design, OriginKind, Reset, Site, View};
use crate::ir::{Event, NodeId, Test, Value, Write};
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/async-reset-malformed",
    title: "An asynchronous reset does not match its event list",
    explanation: "A process lists a reset edge, and its first test disagrees with the list: the \
        tested level is the other one, another signal joins the test, the reset is never tested, or the \
        reset value is not constant. Simulation and synthesis then build different registers, if \
        synthesis accepts it. Test the reset alone and first, at the level that its edge leads to, and \
        move every other term to an `else if`.",
    severity: Severity::High,
    cwe: &[1419],
    hits: &[
        example(
            "\
module flop (input logic clk, arst_n, flush, d, output logic q);
  always_ff @(posedge clk or negedge arst_n)
    if (!arst_n || flush) q <= 1'b0;
    else q <= d;
endmodule",
        ),
        example(
            "\
module flop (input logic clk, rst, d, output logic q);
  always_ff @(posedge clk or posedge rst)
    if (!rst) q <= 1'b0;
    else q <= d;
endmodule",
        ),
        example(
            "\
module flop (input logic clk, rst, preset, d, output logic q);
  always_ff @(posedge clk or posedge rst)
    if (rst) q <= preset;
    else q <= d;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module flop #(parameter ACTIVE = 0) (input logic clk, rst_n, set, d, output logic q);
  always_ff @(posedge clk or negedge rst_n or posedge set)
    if (rst_n == ACTIVE) q <= 1'b0;
    else if (set) q <= 1'b1;
    else q <= d;
endmodule",
    )],
    ..BASE
};

pub fn check<'a>(design: &'a Design<'a>, findings: &mut Vec<Finding>) {
    // What a block does is the same in every instance, so it is judged in the first. Only its inputs differ.
    let mut suspects = FxHashMap::default();
    for site in design.sites() {
        let view = site.view;
        for block in view.blocks().iter().filter(|block| !block.registers.is_empty()) {
            let edges = block.resets.iter().filter_map(|reset| Some((reset, reset.event?)));
            let mut fault = None;
            let suspects = suspects.entry(std::ptr::from_ref(block)).or_insert_with(|| {
                fault = edges
                    .clone()
                    .find_map(|(reset, event)| Some((event, malformed_test(view, block, reset, event)?)));
                let of_edge =
                    |(reset, event)| open_writes(view, block, reset).map(move |write| (event, write));
                Vec::from_iter(edges.filter(|_| fault.is_none()).flat_map(of_edge))
            });
            let fault = fault.or_else(|| {
                suspects.iter().find_map(|&(event, write)| Some((event, variable_value(site, write)?)))
            });
            findings.extend(fault.map(|(event, finding)| finding.related(event.span, "the reset's edge")));
        }
    }
}

fn malformed_test(view: View, block: &Block, reset: &Reset, event: Event) -> Option<Finding> {
    let name = view.spell(reset.bit);
    let tests = view.decisions_in(block.process).iter().flat_map(|decision| &decision.tests);
    let Some(test) = tests.into_iter().find(|test| {
        view.fan_in(view.tap(test.holds)).contains(&reset.bit)
            || view.support(test.holds).contains(&reset.bit)
    }) else {
        let is_known =
            !view.process(block.process).approximate && !view.may_have_hidden_uses(reset.bit.signal);
        let is_used = view.reads[view.process(block.process).reads.clone()]
            .iter()
            .filter(|read| read.bits == reset.bit)
            .count()
            > 1;
        let message =
            format!("the process runs on an edge of `{name}` but never tests it, so it has two clocks");
        return (is_known && !is_used).then(|| {
            view.finding(&RULE, view.process(block.process).span, message)
                .help("Test the reset first, or take it out of the event list.")
        });
    };
    let span = test.operand.expr.span;
    let is_reset_test = |test: &&Test| {
        view.support(test.holds)
            .iter()
            .any(|bits| block.resets.iter().any(|reset| reset.event.is_some() && reset.bit == *bits))
    };
    let chain = view.outer_decisions(block.process).find(|decision| {
        decision.choice.is_some() && decision.tests.iter().any(|other| std::ptr::eq(other, test))
    });
    let mut before = chain
        .into_iter()
        .flat_map(|decision| &decision.tests[..])
        .take_while(|other| !std::ptr::eq(*other, test));
    if let Some(first) = before.find(|other| !is_reset_test(other) && !view.graph.is_constant(other.holds)) {
        let message = format!("another test comes before the asynchronous reset `{name}`");
        return Some(
            view.finding(&RULE, first.operand.expr.span, message)
                .related(span, "the reset's test")
                .help("Test the reset first."),
        );
    }
    let idle = block
        .resets
        .iter()
        .filter(|other| other.event.is_some())
        .map(|other| (other.bit, Value::new(1, !other.level)));
    let when_active = Assume::level(view, reset.bit, reset.level).truth(test.holds);
    let when_idle = Assume::new(view, idle).truth(test.holds);
    let constants = |level| {
        let mut assume = Assume::level(view, reset.bit, level);
        block
            .registers
            .iter()
            .filter(|register| assume.value(view.drives[register.drive].value).is_some())
            .count()
    };
    if when_active.is_none() || when_idle.is_none() {
        let message = format!("another signal joins the asynchronous reset `{name}` in its test");
        (!view.graph.is_vague(test.holds)).then(|| {
            view.finding(&RULE, span, message)
                .help("Test the reset alone, and move the other term to an `else if`.")
        })
    } else if constants(!reset.level) > constants(reset.level) {
        let [listed, tested] = if reset.level { ["rises", "low"] } else { ["falls", "high"] };
        let message = format!("the process runs when `{name}` {listed}, but resets while it is {tested}");
        Some(
            view.finding(&RULE, span, message)
                .related(event.span, "the other level")
                .help("Change the edge or the test, so that they agree."),
        )
    } else {
        None
    }
}

/// The assignments of a reset whose values the module alone does not show to be constant.
fn open_writes<'a>(
    view: View<'a>,
    block: &Block,
    reset: &Reset,
) -> impl Iterator<Item = &'a Write<'a>> + use<'a> {
    let mut active = Assume::level(view, reset.bit, reset.level);
    view.module.writes[view.process(block.process).writes.clone()].iter().filter(move |write| {
        write.guard != NodeId::TRUE
            && !view.graph.is_constant(write.value)
            && active.truth(write.guard) == Some(true)
            && active.value(write.value).is_none()
    })
}

/// A reset value that comes from a register, or from an input of the whole design, and so can change.
fn variable_value(site: Site, write: &Write) -> Option<Finding> {
    let view = site.view;
    let changes = |leaf| {
        matches!(site.trace(leaf).kind, OriginKind::Register(_) | OriginKind::Input)
            && leaf.bits(&view.graph) != Some(write.bits)
    };
    let is_strap = |leaf| {
        site.names(leaf)
            .any(|name| words::has(name, &["boot", "strap", "reset", "rst", "init", "default", "id", "cfg"]))
    };
    view.leaves(view.tap(write.value)).into_iter().find(|&leaf| changes(leaf) && !is_strap(leaf))?;
    let message =
        format!("the asynchronous reset gives `{}` a value that is not constant", view.spell(write.bits));
    Some(
        view.finding(&RULE, write.span, message)
            .severity(Severity::Medium)
            .help("Reset to a constant, and load the value on the first clock edge."),
    )
}
