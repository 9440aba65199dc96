use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::words;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/fsm-trap-state",
    title: "A reachable state has no exit",
    explanation: "The machine can enter a state that it can never leave, because the state has no transition \
        out, or because its exit waits for a flag that can never change. Only a reset recovers, so \
        one input sequence denies the service. Add the exit. States named as final, such as error, \
        lock, halt and done states, are not reported.",
    severity: Severity::Medium,
    cwe: &[1245],
    hits: &[
        example(
            "\
module sender (input logic clk, rst, go, output logic busy);
  enum logic [1:0] {IDLE, SEND, WAIT} state, next;
  always_ff @(posedge clk) state <= rst ? IDLE : next;
  always_comb begin
    next = state;
    case (state)
      IDLE: if (go) next = SEND;
      SEND: next = WAIT;
      WAIT: next = WAIT;
    endcase
  end
  assign busy = state != IDLE;
endmodule",
        ),
    ],
    misses: &[
        example(
            "\
module sender (input logic clk, rst, go, bad, abort, output logic busy);
  enum logic [1:0] {IDLE, WAIT, ERROR} state;
  always_ff @(posedge clk)
    if (rst) state <= IDLE;
    else begin
      case (state)
        IDLE: if (go) state <= bad ? ERROR : WAIT;
        WAIT, ERROR: ;
      endcase
      if (abort && state == WAIT) state <= IDLE;
    end
  assign busy = state != IDLE;
endmodule",
        ),
    ],
    ..BASE
};

const FINAL: &[&str] = &[
    "err", "error", "fault", "fatal", "fail", "failed", "invalid", "illegal", "alert", "trap", "lock", "locked", "lockout", "halt", "halted",
    "stop", "stopped", "done", "end", "finish", "finished", "final", "complete", "dead", "kill", "scrap", "terminal", "disabled", "run", "running",
    "ready", "normal", "operational",
];

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for machine in view.machines() {
        let reachable = machine.reachable();
        let drive = &view.drives[machine.drive];
        for &code in reachable.iter().filter(|code| machine.next.get(code).is_some_and(|next| next.iter().eq([*code]))) {
            let entry = view.writes.iter().filter(|write| write.bits.width == machine.bits.width && view.graph.value(write.value).and_then(|value| value.to_u64()) == Some(code));
            let entry = entry.filter(|write| view.fan_in(view.tap(drive.value)).iter().any(|bits| bits.signal == write.bits.signal)).find_map(|write| write.source);
            let Some((label, arm)) = machine.arms.get(&code).copied().or(entry.map(|source| (source.span, source.span))) else { continue };
            let has_optional_exit = view.incomplete || view.switched_off.iter().any(|&span| arm.contains(span));
            // A machine of two states that starts up once and then works for good.
let is_working = reachable.len() == 2 && view.writes.iter().any(|write| arm.contains(write.span) && !view.deciding_writes(drive).iter().any(|own| own.span == write.span) && view.decisions_in(write.process).iter().any(|inner| inner.choice.is_some_and(|inner| arm.contains(inner.span) && inner.span.contains(write.span))));
if has_optional_exit || is_working || words::has(view.text(label), FINAL) || (reachable.len() == 1 && view.may_have_hidden_uses(machine.bits.signal)) {
                continue;
            }
            let mut finding = view
                .finding(&RULE, label, format!("`{}` can reach the state {} and never leave it", view.spell(machine.bits), view.quote(label)))
                .related(arm, "no transition here can be taken")
                .confidence(0.8)
                .help("Add a transition out of the state.");
            for (stuck, _) in view.stuck() {
                let flag = view.drives[*stuck].bits.signal;
                if flag != machine.bits.signal && view.reads_of(flag).any(|read| arm.contains(read.span)) {
                    finding = finding.related(view[flag].span, "the exit waits for this, which never changes");
                }
            }
            findings.push(finding);
        }
    }
}
