use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, Formula, Logic, Tap, View};
use crate::ir::{Decision, NodeId, ProcessKind, Shape, Test, Write};
use crate::rules::{BASE, example};
use crate::syntax::ast::{Choice, ChoiceKind, Claims};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/case-pragma-mismatch",
    title: "A case promise lets silicon differ from simulation",
    explanation: "`full_case` and `parallel_case` tell synthesis to assume what simulation does not: \
        that some label always matches, or that no two do. Where that cannot be shown, the built logic \
        differs from the simulated one for the remaining values. `unique` makes the same promise and is \
        checked only when a test reaches the case. `casex` lets an x in the subject match any label, and \
        an x on an enable is false in simulation and either level in silicon. Add a default arm, make \
        the labels exclusive, and prefer `casez`.",
    severity: Severity::Medium,
    cwe: &[1245],
    hits: &[
        example(
            "\
module decode (input wire [1:0] op, output reg [1:0] y);
  always @*
    case (op) // synopsys full_case
      2'd0: y = 1;
      2'd1: y = 2;
      2'd2: y = 3;
    endcase
endmodule",
        ),
        example(
            "\
module encode (input logic [1:0] req, output logic [1:0] y);
  always_comb
    unique casez (req)
      2'b1?:   y = 2;
      2'b?1:   y = 1;
      default: y = 0;
    endcase
endmodule",
        ),
    ],
    misses: &[example(
        "\
module decode (input wire [1:0] op, output reg [1:0] y);
  always @*
    (* full_case, parallel_case *)
    casez (op)
      2'b00: y = 1;
      2'b01: y = 2;
      2'b1?: y = 3;
    endcase
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for decision in &view.facts.decisions {
        let Some(choice) = decision.choice else { continue };
        if decision.tests.iter().any(|test| view.graph.is_vague(test.holds)) {
            continue;
        }
        let finding = overlap(view, decision, choice)
            .or_else(|| hole(view, decision, choice))
            .or_else(|| unknown_subject(view, decision, choice));
        findings.extend(finding);
    }
    findings.extend(view.writes.iter().filter_map(|write| unknown_control(view, write)));
}

/// Labels that are constants, so that what the subject can be is all that decides.
fn has_constant_labels(view: View, decision: &Decision) -> bool {
    decision.subject.is_some() && decision.tests.iter().all(|test| view.graph.is_constant(test.operand.node))
}

/// Whether the conditions come straight from input ports, which nothing here keeps exclusive or complete.
fn is_free(view: View, test: &Test) -> bool {
    view.support(test.holds).iter().all(|bits| view[bits.signal].is_input())
}

fn overlap(view: View, decision: &Decision, choice: &Choice) -> Option<Finding> {
    let is_wild = choice.kind != ChoiceKind::Case && has_constant_labels(view, decision);
    let is_unchecked = !choice.claims.contains(Claims::CHECKED) && !has_constant_labels(view, decision);
    if !choice.claims.contains(Claims::PARALLEL)
        || !(is_wild || (is_unchecked && decision.tests.iter().all(|test| is_free(view, test))))
    {
        return None;
    }
    let (mut logic, mut earlier) = (Logic::new(view, 2), Formula::FALSE);
    for arm in decision.tests.chunk_by(|one, other| one.arm == other.arm) {
        let holds = arm.iter().fold(Formula::FALSE, |any, test| {
            let one = logic.all(&[decision.guard, test.holds]);
            logic.or(any, one)
        });
        let both = logic.and(earlier, holds);
        if both != Formula::FALSE && !logic.gave_up() {
            let mut finding = view
                .finding(
                    &RULE,
                    choice.head,
                    "the case promises that no two labels match at once, but they can",
                )
                .related(arm[0].operand.expr.span, "this overlaps an earlier label")
                .help("Make the labels exclusive, or drop the promise and keep the priority.");
            finding.evidence.extend(logic.example(both).map(|values| format!("both match when {values}")));
            return Some(finding);
        }
        earlier = logic.or(earlier, holds);
    }
    None
}

fn hole(view: View, decision: &Decision, choice: &Choice) -> Option<Finding> {
    if !view.is_promised_full(decision) || !has_constant_labels(view, decision) {
        return None;
    }
    let subject = decision.subject?;
    let is_pragma = choice.claims.contains(Claims::FULL) && !choice.claims.contains(Claims::CHECKED);
    let process = view.process(decision.process);
    let leaves_unassigned = process.kind == ProcessKind::Combinational
        && view.drives[process.drives.clone()].iter().any(|drive| !drive.complete && !view.is_scratch(drive));
    let mut logic = Logic::new(view, 3);
    let unmatched = logic.all(&[decision.guard, decision.unmatched]);
    if !(is_pragma || leaves_unassigned)
        || unmatched == Formula::FALSE
        || logic.gave_up()
        || takes_only_labels(view, decision)
    {
        return None;
    }
    let is_enum = matches!(subject.ty.shape, Shape::Enum(_));
    let mut finding = view
        .finding(
            &RULE,
            choice.head,
            format!(
                "the case is taken to be full, but some values of {} match no label",
                view.quote(subject.expr.span)
            ),
        )
        .severity(if is_enum { Severity::Low } else { RULE.severity })
        .confidence(0.75)
        .help("Add a default arm that assigns every output of the case.");
    finding.evidence.extend(logic.example(unmatched).map(|values| format!("none matches when {values}")));
    Some(finding)
}

/// Whether the subject is a register that is only ever given the labels' values.
fn takes_only_labels(view: View, decision: &Decision) -> bool {
    let Some(bits) = decision.subject.and_then(|subject| view.graph.bits(view.graph.parts(subject.node)[0]))
    else {
        return false;
    };
    let labels: Vec<_> =
        decision.tests.iter().filter_map(|test| view.graph.number(test.operand.node)).collect();
    let is_allowed = |tap: Tap| match tap.value(&view.graph) {
        Some(value) => value.to_u64().is_none_or(|code| labels.contains(&code)),
        None => tap.bits(&view.graph) == Some(bits),
    };
    let mut drives = view.drives_over(bits).peekable();
    drives.peek().is_some()
        && drives.all(|(_, drive)| {
            Assume::new(view, []).choices(view.tap(drive.value)).into_iter().all(is_allowed)
        })
}

fn unknown_subject(view: View, decision: &Decision, choice: &Choice) -> Option<Finding> {
    let subject = decision.subject.filter(|_| choice.kind == ChoiceKind::Casex)?;
    let sources = Assume::new(view, []).choices(view.tap(subject.node));
    let can_be_x = sources.iter().any(|tap| tap.value(&view.graph).is_some_and(|value| value.has_x()));
    let is_outside =
        sources.iter().any(|tap| tap.bits(&view.graph).is_some_and(|bits| view[bits.signal].is_input()));
    (can_be_x || is_outside).then(|| {
        view.finding(
            &RULE,
            choice.head,
            format!("`casex` lets an x on {} match any label", view.quote(subject.expr.span)),
        )
        .severity(if can_be_x { RULE.severity } else { Severity::Low })
        .help("Write `casez`, with `?` for the bits that do not matter.")
    })
}

/// An x that can stay on a bit which enables a write.
fn unknown_control(view: View, write: &Write) -> Option<Finding> {
    if view[write.bits.signal].ty.width != 1
        || !view.graph.value(write.value)?.has_x()
        || write.guard == NodeId::TRUE
    {
        return None;
    }
    let signal = &view[write.bits.signal];
    let is_enable =
        signal.is_output() && words::has(signal.name, &["we", "wen", "en", "enable", "valid", "write"]);
    let gates = |other: &Write| {
        view.kind_of(other.process) == ProcessKind::Clocked
            && other.guard != NodeId::TRUE
            && view.literal(other.guard).is_some_and(|(bit, _)| bit == write.bits)
    };
    ((is_enable || view.writes.iter().any(gates)) && Logic::new(view, 2).can_hold(&[write.guard])).then(
        || {
            view.finding(
                &RULE,
                write.span,
                format!("the enable `{}` is given x, which synthesis may build as either level", signal.name),
            )
            .confidence(0.7)
            .help(format!("Give `{}` its idle level here.", signal.name))
        },
    )
}
