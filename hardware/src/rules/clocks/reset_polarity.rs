use std::collections::BTreeMap;

use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, Design, OriginKind, Reset, Site, roles};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/reset-polarity",
    title: "A reset is used with the wrong polarity",
    explanation: "One reset is taken as active-high in one place and active-low in another, or a \
        reset that is named active-low resets while it is high. The logic concerned is held in reset \
        while the rest runs, and runs while the rest is reset. Invert the test, or the connection.",
    severity: Severity::High,
    cwe: &[1419],
    hits: &[
        example(
            "\
module toggle (input logic clk, rstn, t, output logic q);
  always_ff @(posedge clk)
    if (rstn) q <= 0;
    else if (t) q <= ~q;
endmodule",
        ),
        example(
            "\
module top (input logic clk, rst, d, output logic a, b);
  always_ff @(posedge clk) if (rst) a <= 0; else a <= d;
  flop u (.clk(clk), .rst_n(rst), .d(d), .q(b));
endmodule
module flop (input logic clk, rst_n, d, output logic q);
  always_ff @(posedge clk or negedge rst_n) if (!rst_n) q <= 0; else q <= d;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module top (input logic clk, rst, d, output logic a, b, started);
  always_ff @(posedge clk) if (rst) a <= 0; else a <= d;
  always_ff @(posedge clk) if (!rst) started <= 1;
  flop u (.clk(clk), .rst_n(!rst), .d(d), .q(b));
endmodule
module flop (input logic clk, rst_n, d, output logic q);
  always_ff @(posedge clk or negedge rst_n) if (!rst_n) q <= 0; else q <= d;
endmodule",
    )],
    ..BASE
};

/// A reset where a process uses it.
#[derive(Clone, Copy)]
struct Use<'a> {
    site: Site<'a>,
    reset: &'a Reset,
    /// The level that resets, at the reset's origin.
    level: bool,
}

pub fn check<'a>(design: &'a Design<'a>, findings: &mut Vec<Finding>) {
    let mut by_origin = BTreeMap::<_, Vec<Use>>::new();
    for site in design.sites() {
        for block in site.view.blocks() {
            for (index, reset) in block.resets.iter().enumerate() {
                let is_opening = block
                    .opening
                    .is_some_and(|opening| (opening.bit, opening.level) == (reset.bit, reset.level));
                let mut covered = block.registers.iter().filter(|register| register.is_reset_by(index));
                // A process that gives constants at both levels only watches the reset.
                let does_work = covered.any(|register| {
                    Assume::level(site.view, reset.bit, !reset.level)
                        .value(site.view.drives[register.drive].value)
                        .is_none()
                });
                let (origin, name) = (site.trace_bits(reset.bit), site.view[reset.bit.signal].name);
                if !is_opening
                    || !does_work
                    || site.view[reset.bit.signal].is_output()
                    || !roles::is_reset(name)
                {
                    continue;
                } else if reset.level && roles::is_active_low(name) {
                    let message =
                        format!("`{name}` is named active-low, but resets this process while it is high");
                    findings.push(
                        site.view
                            .finding(&RULE, reset.span, message)
                            .confidence(0.85)
                            .help(format!("Test `!{name}`, or correct the name.")),
                    );
                } else if let Some(bits) = origin
                    .signal
                    .filter(|_| !matches!(origin.kind, OriginKind::Constant(_) | OriginKind::Unknown))
                {
                    by_origin.entry((origin.site.id, bits)).or_default().push(Use {
                        site,
                        reset,
                        level: reset.level != origin.inverted,
                    });
                }
            }
        }
    }
    for ((home, bits), uses) in by_origin {
        let home = design.site(home);
        let high = uses.iter().filter(|used| used.level).count();
        let is_named_low = roles::is_active_low(home.view[bits.signal].name) && home.parent().is_none();
        let usual = !is_named_low && (2 * high > uses.len() || (2 * high == uses.len() && uses[0].level));
        let other = uses.iter().find(|used| used.level == usual);
        let Some(odd) =
            uses.iter().find(|used| used.level != usual).filter(|_| other.is_some() || is_named_low)
        else {
            continue;
        };
        let level = |is_high| if is_high { "high" } else { "low" };
        let message = format!(
            "`{}` is active-{}, but resets this process while it is {}",
            home.path_to(bits),
            level(usual),
            level(!usual)
        );
        let mut finding = odd
            .site
            .view
            .finding(&RULE, odd.reset.span, message)
            .confidence(0.85)
            .help("Invert the reset where it is connected or tested.");
        if let Some((parent, instance)) = odd.site.parent() {
            let connection = parent.view.instances[instance]
                .connections
                .iter()
                .find(|connection| connection.port == Some(odd.reset.bit.signal));
            if let Some(span) = connection.and_then(|connection| connection.actual) {
                finding = finding.related(span, "connected here");
            }
        }
        findings.push(
            other
                .into_iter()
                .fold(finding, |finding, other| finding.related(other.reset.span, "the other polarity")),
        );
    }
}
