use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::ir::SignalTraits;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/unconnected-input",
    title: "An instance's input is left open",
    explanation: "An input that the instantiated module uses is left open, or is missing from the \
        connection list. It floats in simulation, and synthesis picks a level for it. When the input \
        carries a privilege, lock or debug signal, the protection behind it is lost. Connect the input, \
        or tie it to the level that is meant.",
    severity: Severity::High,
    cwe: &[1276],
    hits: &[example(
        "\
module top (input logic a, output logic y);
  gate u (.a(a), .enable(), .y(y));
endmodule
module gate (input logic a, enable, output logic y);
  assign y = a & enable;
endmodule",
    )],
    misses: &[example(
        "\
module top (input logic a, output logic y);
  gate u (.a(a), .y(y), .spare());
endmodule
module gate #(parameter MASKED = 0) (input logic a, mask, input logic enable = 1, output logic y, spare);
  assign y = MASKED ? a & mask : a & enable;
  assign spare = ~a;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for (index, instance) in view.instances.iter().enumerate() {
        let Some(child) = view.child(index) else { continue };
        let open = instance.connections.iter().filter(|connection| connection.actual.is_none());
        let open: Vec<_> = open
            .filter_map(|connection| connection.port)
            .filter(|&port| {
                child[port].is_input()
                    && !child[port].is(SignalTraits::HAS_DEFAULT)
                    && child.is_observed(child.whole(port))
            })
            .map(|port| &child.module[port])
            .collect();
        let Some(first) = open.first() else { continue };
        let syntax = instance.syntax;
        let written = syntax.connections.iter().find(|given| given.name == Some(first.name));
        let others = if open.len() > 1 { format!(", as are {} more", open.len() - 1) } else { String::new() };
        let message = format!("the input `{}` of `{}` is left open{others}", first.name, syntax.name.text);
        let finding = view
            .finding(&RULE, written.map_or(syntax.name.span, |given| given.span), message)
            .related(syntax.module.span, "in this instance")
            .help("Connect the input, or tie it to a constant.");
        findings.push(
            open.iter()
                .take(8)
                .fold(finding, |finding, port| finding.related(port.span, "the module uses this input")),
        );
    }
}
