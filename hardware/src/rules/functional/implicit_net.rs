use cordon_findings::{Finding, Rule, Severity, Span};

use crate::analysis::{View, roles};
use crate::ir::{ProcessKind, SignalTraits};
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/implicit-net",
    title: "An undeclared name becomes a one-bit wire",
    explanation: "A name that is connected or assigned without a declaration becomes a one-bit wire. \
        On a wider port it carries only the lowest bit, and when it is a misspelling it has only one \
        end. Declare the net or correct its name, and use `default_nettype none` so that tools refuse \
        the next one.",
    severity: Severity::High,
    hits: &[
        example(
            "\
module top (input logic [7:0] a, output logic [7:0] y);
  pass first (.i(a), .o(middle));
  pass second (.i(middle), .o(y));
endmodule
module pass (input logic [7:0] i, output logic [7:0] o);
  assign o = i;
endmodule",
        ),
        example(
            "\
module flag (input logic a, b, output logic ready);
  assign raedy = a & b;
endmodule",
        ),
    ],
    misses: &[example(
        "\
module top (input logic a, output logic y);
  pass first (.i(a), .o(middle));
  pass second (.i(middle), .o(y));
endmodule
module pass (input logic i, output logic o);
  assign o = i;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for id in view.signal_ids().filter(|&id| view[id].is(SignalTraits::IMPLICIT)) {
        let signal = &view[id];
        if view.may_have_hidden_uses(id) {
            continue;
        }
        let is_it = |span: Span| view.text(span) == signal.name;
        let wider = view.facts.transfers.iter().find_map(|transfer| {
            let (is_value, is_target) =
                (is_it(transfer.value.expr.span), is_it(transfer.target) && !transfer.from_port);
            let other =
                if is_value && !transfer.from_port { transfer.target_width } else { transfer.value.needs };
            let is_port = transfer.span == transfer.value.expr.span;
            (other > 1 && ((is_value && is_port) || is_target)).then_some(other)
        });
        let is_on_unknown =
            view.drives_of(id).any(|drive| view.kind_of(drive.process) == ProcessKind::Foreign);
        let (problem, severity) = match wider {
            _ if signal.reads.is_empty() && roles::is_unused(signal.name) => continue,
            _ if is_on_unknown => continue,
            _ if signal.reads.is_empty() => ("nothing reads it".to_owned(), Severity::Medium),
            Some(width) => (format!("it is joined to {width} bits"), Severity::High),
            None if signal.drives.is_empty() && view.is_observed(view.whole(id)) => {
                ("nothing drives it".to_owned(), Severity::High)
            }
            None => continue,
        };
        let message = format!("`{}` is not declared, so it is a one-bit wire, and {problem}", signal.name);
        findings.push(
            view.finding(&RULE, signal.span, message)
                .severity(severity)
                .help("Declare the net with its width, or correct its name."),
        );
    }
}
