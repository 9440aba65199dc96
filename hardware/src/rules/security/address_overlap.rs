use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::analysis::windows::Window;
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/address-overlap",
    title: "Two address windows overlap",
    explanation: "Two constant address windows of one decoder or one address map overlap. An access \
        in the shared range reaches two targets, or the wrong one, and goes round the protection of the \
        other. Correct the bounds. A parent window with its children is not reported.",
    severity: Severity::High,
    cwe: &[1260],
    hits: &[
        example(
            "\
module decoder (input logic [15:0] addr, output logic rom, ram);
  assign rom = addr >= 16'h0000 && addr < 16'h2000;
  assign ram = addr >= 16'h1000 && addr < 16'h3000;
endmodule",
        ),
        example(
            "\
module map (output logic [1:0][15:0] start_addr, end_addr);
  assign start_addr[0] = 16'h1000;
  assign end_addr[0]   = 16'h4fff;
  assign start_addr[1] = 16'h2000;
  assign end_addr[1]   = 16'h2fff;
endmodule",
        ),
        example(
            "\
module decoder (input logic [15:0] addr, output logic [1:0] sel);
  localparam UART_BASE = 16'h1000, UART_SIZE = 16'h0200, KEYS_BASE = 16'h1100, KEYS_SIZE = 16'h0200;
  assign sel = {addr - UART_BASE < UART_SIZE, addr - KEYS_BASE < KEYS_SIZE};
endmodule",
        ),
    ],
    misses: &[example(
        "\
module decoder (input logic [15:0] addr, output logic io, uart, timer);
  assign io    = addr >= 16'h1000 && addr <= 16'h1fff;
  assign uart  = addr >= 16'h1000 && addr <= 16'h10ff;
  assign timer = addr >= 16'h1100 && addr <= 16'h11ff;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let mut reported = Vec::new();
    for map in view.address_maps() {
        for (index, later) in map.windows.iter().enumerate() {
            let Some(earlier) = map.windows[..index]
                .iter()
                .find(|earlier| clash(earlier, later, &map.windows, map.are_peers))
            else {
                continue;
            };
            let shared = (earlier.first.max(later.first), earlier.last.min(later.last));
            if reported.contains(&shared) {
                continue;
            }
            reported.push(shared);
            let mut finding = view
                .finding(
                    &RULE,
                    later.spans[0],
                    format!("the address windows of `{}` and `{}` overlap", earlier.name, later.name),
                )
                .evidence(format!("both hold {:#x} to {:#x}", shared.0, shared.1))
                .confidence(0.8)
                .help("Correct the bounds, so that each address has one target.");
            for window in [earlier, later] {
                let label = format!("`{}` is {:#x} to {:#x}", window.name, window.first, window.last);
                let others = window.spans.iter().filter(|&&span| span != later.spans[0]);
                finding = others.fold(finding, |finding, &span| finding.related(span, &label));
            }
            findings.push(finding);
        }
    }
}

fn clash(one: &Window, other: &Window, all: &[Window], are_peers: bool) -> bool {
    let holds = |outer: &Window, inner: &Window| outer.first <= inner.first && inner.last <= outer.last;
    let is_parent = |outer: &Window, inner: &Window| {
        let children = all.iter().filter(|window| holds(outer, window) && !holds(window, outer)).count();
        let is_named_after = words::split(&outer.name).all(|word| words::has(&inner.name, &[word]));
        holds(outer, inner) && (holds(inner, outer) || children > 1 || is_named_after || inner.has_priority)
    };
    let is_default =
        |window: &Window| window.first == 0 && all.iter().all(|other| holds(window, other)) && all.len() > 2;
    let overlap = one.first <= other.last && other.first <= one.last;
    overlap
        && !is_default(one)
        && !is_default(other)
        && (are_peers || !(is_parent(one, other) || is_parent(other, one)))
}
