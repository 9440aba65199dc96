use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::{Assume, View};
use crate::ir::ProcessKind;
use crate::rules::{BASE, example};
use crate::words;

pub static RULE: Rule = Rule {
    id: "rtl/writable-rom",
    title: "Boot or ROM storage can be written",
    explanation: "A memory that is named as a ROM or as boot storage has a write path from the \
        module's inputs, and no lock guards it. Code that the chip trusts from reset can then be \
        replaced. Remove the write path, or put it behind a lock.",
    severity: Severity::High,
    cwe: &[1326, 1282],
    hits: &[example(
        "\
module boot_rom (input logic clk, we, input logic [3:0] addr, input logic [31:0] wdata,
    output logic [31:0] rdata);
  logic [31:0] mem [16];
  always_ff @(posedge clk) begin
    if (we) mem[addr] <= wdata;
    rdata <= mem[addr];
  end
endmodule",
    )],
    misses: &[example(
        "\
module boot (input logic clk, we, locked, input logic [3:0] addr, input logic [31:0] wdata,
    output logic [31:0] rdata);
  logic [31:0] rom [16], rom_patch [16];
  initial $readmemh(\"boot.hex\", rom);
  always_ff @(posedge clk) begin
    if (we && !locked) rom_patch[addr] <= wdata;
    rdata <= rom[addr] | rom_patch[addr];
  end
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    let is_rom = |name| {
        words::has(name, &["rom", "bootrom", "brom", "boot"])
            && !words::has(name, &["ram", "loader", "fifo", "buffer", "cache"])
    };
    for write in view
        .writes
        .iter()
        .filter(|write| write.indexed && view.kind_of(write.process) == ProcessKind::Clocked)
    {
        let signal = &view[write.bits.signal];
        if signal.ty.dimension().element.width == 1 || !(is_rom(signal.name) || is_rom(view.name())) {
            continue;
        }
        let controls = view.fan_in(view.tap(write.guard));
        let is_guarded = controls.iter().any(|bits| {
            view.is_named_guard(bits.signal) || words::has(view[bits.signal].name, &["backdoor", "sim"])
        });
        let Some(data) =
            view.fan_in(view.tap(write.value)).into_iter().find(|bits| view[bits.signal].is_input())
        else {
            continue;
        };
        if is_guarded || Assume::new(view, []).truth(write.guard) == Some(false) {
            continue;
        }
        findings.push(
            view.finding(
                &RULE,
                write.span,
                format!(
                    "the read-only memory `{}` can be written from `{}`",
                    signal.name, view[data.signal].name
                ),
            )
            .related(signal.span, "declared here")
            .confidence(0.75)
            .help("Remove the write path, or put it behind a lock."),
        );
    }
}
