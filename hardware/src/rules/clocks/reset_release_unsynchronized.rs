use cordon_findings::{Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use crate::analysis::{Assume, Block, Design, OriginKind, View};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/reset-release-unsynchronized",
    title: "An asynchronous reset is released from another clock domain",
    explanation: "An asynchronous reset comes from a register on an unrelated clock. Its release can \
        fall close to an edge of this clock, so some registers leave reset a cycle before others, or go \
        metastable. Pass the reset through a reset synchroniser on the receiving clock.",
    severity: Severity::Low,
    cwe: &[1298],
    hits: &[example(
        "\
module top (input logic clk_a, clk_b, request, output logic [3:0] n);
  logic rst_n;
  always_ff @(posedge clk_a) rst_n <= !request;
  always_ff @(posedge clk_b or negedge rst_n) if (!rst_n) n <= 0; else n <= n + 1;
endmodule",
    )],
    misses: &[example(
        "\
module top (input logic clk_a, clk_b, request, output logic [3:0] n);
  logic rst_n;
  logic [1:0] released;
  always_ff @(posedge clk_a) rst_n <= !request;
  always_ff @(posedge clk_b or negedge rst_n) if (!rst_n) released <= 0; else released <= {released[0], 1'b1};
  always_ff @(posedge clk_b or negedge released[1]) if (!released[1]) n <= 0; else n <= n + 1;
endmodule",
    )],
    ..BASE
};

pub fn check<'a>(design: &'a Design<'a>, findings: &mut Vec<Finding>) {
    let (domains, mut reported) = (design.domains(), FxHashSet::default());
    for site in design.sites() {
        for block in site.view.blocks() {
            let Some(to) = domains.of(site.id, block.process) else { continue };
            for (reset, event) in block.resets.iter().filter_map(|reset| Some((reset, reset.event?))) {
                let origin = site.trace_bits(reset.bit);
                let OriginKind::Register(drive) = origin.kind else { continue };
                let (home, drive) = (origin.site.view, &origin.site.view.module.drives[drive]);
                let Some(from) = domains.of(origin.site.id, drive.process).filter(|&from| from != to) else {
                    continue;
                };
                if is_synchroniser(site.view, block) || !reported.insert((origin.site.id, drive.bits, to)) {
                    continue;
                }
                let (name, from, to) =
                    (origin.site.path_to(drive.bits), domains.name(design, from), domains.name(design, to));
                findings.push(
                    site.view
                        .finding(
                            &RULE,
                            event.span,
                            format!(
                                "the reset `{name}` is released on `{from}`, but resets registers on `{to}`"
                            ),
                        )
                        .related(home.span_of(drive), "released here")
                        .confidence(0.7)
                        .help(format!("Pass the reset through a reset synchroniser on `{to}`.")),
                );
            }
        }
    }
}

/// Whether a block does nothing but shift, as the stages of a reset synchroniser do.
fn is_synchroniser(view: View, block: &Block) -> bool {
    let mut running = Assume::new(view, block.running());
    block.registers.iter().all(|register| {
        let drive = &view.drives[register.drive];
        let is_wiring = |node| view.graph.is_constant(node) || view.graph.bits(node).is_some();
        let [only] = running.choices(view.tap(drive.value))[..] else { return false };
        drive.bits.width <= 8 && view.graph.parts(only.node).into_iter().all(is_wiring)
    })
}
