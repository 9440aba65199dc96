use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/force-active",
    title: "A force is left in the export",
    explanation: "A force holds an input or output at a fixed value whatever the plant and the logic do. While \
        forces are enabled it defeats every interlock on that point, and it cannot be seen in the code. \
        Remove the force, and repair what it was hiding.",
    severity: Severity::Critical,
    cwe: &[489],
    standards: &[],
    default: true,
    hits: &[logix!(
        "<Tags><Tag Name=\"Permit\" TagType=\"Base\" DataType=\"SINT\"><ForceData>00 01 01</ForceData></Tag></Tags>"
    )],
    misses: &[logix!(
        "<Tags><Tag Name=\"Permit\" TagType=\"Base\" DataType=\"SINT\"><ForceData>00 00 00</ForceData></Tag></Tags>"
    )],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (id, var) in subject.program.var_ids().zip(&subject.program.vars) {
        for force in var.decl.iter().flat_map(|decl| &decl.forces) {
            let finding = subject.finding_on(
                &RULE,
                id,
                format!("`{}` has a force installed: {}", var.name, force.description),
            );
            findings.extend(
                finding.map(|finding| Finding { span: force.span, ..finding }.help("remove the force")),
            );
        }
    }
    findings
}
