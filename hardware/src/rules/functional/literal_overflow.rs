use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::View;
use crate::rules::{BASE, example};

pub static RULE: Rule = Rule {
    id: "rtl/literal-overflow",
    title: "A literal does not fit its stated size",
    explanation: "A sized literal has more significant digits than its size holds, so its top bits \
        are dropped and it stands for another number. Correct the size or the digits.",
    severity: Severity::High,
    cwe: &[197],
    hits: &[example(
        "\
module timeout (output logic [7:0] limit);
  assign limit = 8'd500;
endmodule",
    )],
    misses: &[example(
        "\
module limits (output logic [4:0] top, output logic [2:0] floating);
  assign top = 5'h01f;
  assign floating = 3'hz;
endmodule",
    )],
    ..BASE
};

pub fn check(view: View, findings: &mut Vec<Finding>) {
    for (span, value) in &view.facts.cut_literals {
        let mut finding =
            view.finding(&RULE, *span, format!("the literal does not fit in its {} bits", value.width()));
        if value.is_known() && value.width() <= 16 {
            finding = finding.label(format!("this is {value}"));
        }
        findings.push(finding.confidence(0.99).help("Correct the literal's size or its digits."));
    }
}
