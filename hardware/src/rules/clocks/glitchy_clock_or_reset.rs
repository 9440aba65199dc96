use cordon_findings::{Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use crate::analysis::{Design, OriginKind, Site, Tap, roles};
use crate::ir::{Op, Operator};
use crate::rules::{BASE, example};
use crate::syntax::ast::Edge;
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/glitchy-clock-or-reset",
    title: "Logic that can glitch drives a clock or an asynchronous reset",
    explanation: "A clock is gated without a latch, or a clock or an asynchronous reset is decoded \
        from several registers. Such logic gives short pulses while its inputs settle, and each pulse \
        clocks or resets the registers behind it. Use an enable or a clock-gate cell, and register a \
        reset before using it.",
    severity: Severity::Medium,
    cwe: &[1298],
    hits: &[
        example(
            "\
module gated (input logic clk, want, d, output logic q);
  logic enable;
  always_ff @(posedge clk) enable <= want;
  wire slow = clk & enable;
  always_ff @(posedge slow) q <= d;
endmodule",
        ),
        example(
            "\
module decade (input logic clk, output logic [3:0] n);
  wire wrap = n == 10;
  always_ff @(posedge clk or posedge wrap) if (wrap) n <= 0; else n <= n + 1;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module gated (input logic clk, want, por_n, soft_rst_n, d, output logic q);
  logic enable;
  always_latch if (!clk) enable = want;
  wire slow = clk & enable;
  wire rst_n = por_n & soft_rst_n;
  always_ff @(posedge slow or negedge rst_n) if (!rst_n) q <= 0; else q <= d;
endmodule",
    )],
    ..BASE
};

pub fn check<'a>(design: &'a Design<'a>, findings: &mut Vec<Finding>) {
    let mut judged = FxHashSet::default();
    for site in design.sites() {
        for block in site.view.blocks() {
            let resets = block
                .resets
                .iter()
                .filter_map(|reset| reset.event)
                .map(|event| (event, "asynchronous reset"));
            for (event, role) in std::iter::once((block.clock, "clock")).chain(resets) {
                let origin = site.trace(Tap { width: 1, ..site.view.tap(event.node) });
                let OriginKind::Logic(logic) = origin.kind else { continue };
                if !judged.insert((origin.site.id, logic)) {
                    continue;
                }
                let Some(cause) = (if role == "clock" {
                    clock_hazard(origin.site, logic)
                } else {
                    decoding(origin.site, logic)
                }) else {
                    continue;
                };
                let view = origin.site.view;
                let drive = origin.signal.and_then(|bits| view.module.drives_over(bits).next());
                let name = origin.signal.map_or_else(String::new, |bits| format!(" `{}`", view.spell(bits)));
                findings.push(
                    view.finding(
                        &RULE,
                        drive.map_or(event.span, |(_, drive)| view.span_of(drive)),
                        format!("the {role}{name} {cause}, so it can glitch"),
                    )
                    .related(event.span, format!("the {role} is used here"))
                    .confidence(0.8)
                    .help("Use an enable, a clock-gate cell, or a register's output."),
                );
            }
        }
    }
}

fn clock_hazard(site: Site, logic: Tap) -> Option<&'static str> {
    let clocks = site.clock_inputs(logic);
    if clocks.is_empty() {
        return decoding(site, logic);
    }
    // An AND gate is safe when its enable changes while the clock is low, an OR gate while it is high.
    let safe_edge = match site.view.graph[logic.node].op {
        Op::Apply(Operator::And) => Edge::Falling,
        Op::Apply(Operator::Or) => Edge::Rising,
        Op::Mux if clocks.len() > 1 => {
            let is_live = changing(site, site.view.tap(site.view.graph[logic.node].args[0]), 0)
                .iter()
                .any(Option::is_some);
            return is_live.then_some("is switched between running clocks");
        }
        _ => return None,
    };
    let is_plain = logic.inputs(&site.view.graph).iter().any(|input| clocks.contains(input));
    let enables = site.view.leaves(logic).into_iter().filter(|leaf| !clocks.contains(leaf));
    let is_unsafe = |leaf| changing(site, leaf, 0).iter().any(|&edge| edge != Some(safe_edge));
    (is_plain && clocks.len() == 1 && enables.into_iter().any(is_unsafe))
        .then_some("is gated with no latch on its enable")
}

fn decoding(site: Site, logic: Tap) -> Option<&'static str> {
    (changing(site, logic, 0).len() > 1).then_some("is decoded from several bits")
}

/// For each register bit or outside input that a value follows, the clock edge on which it changes.
fn changing(site: Site, tap: Tap, depth: u8) -> Vec<Option<Edge>> {
    let is_steady = |name| {
        roles::is_test(name) || roles::is_reset(name) || roles::is_lock(name) || words::has(name, &["locked"])
    };
    let mut edges = Vec::new();
    for leaf in site.view.leaves(tap).into_iter().filter(|&leaf| !site.names(leaf).any(is_steady)) {
        let origin = site.trace(leaf);
        let view = origin.site.view;
        let edge = match origin.kind {
            OriginKind::Register(drive) => {
                view.block_of(view.drives[drive].process).and_then(|block| block.clock.edge)
            }
            OriginKind::Input => None,
            OriginKind::Logic(inner) if depth < 3 => {
                edges.extend(changing(origin.site, inner, depth + 1));
                continue;
            }
            _ => continue,
        };
        edges.extend(std::iter::repeat_n(edge, leaf.width.min(2) as usize));
    }
    edges
}
