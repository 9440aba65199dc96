use cordon_findings::{Finding, Rule, Severity};

use super::{Assessment, controllers};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "device/unprotected",
    title: "The controller accepts changes from anyone",
    explanation: "No password, protection level or security authority is configured, so anyone who reaches the \
        controller over the network can download a program or change its mode, unless a key switch stops \
        them. Turn on the controller's access protection.",
    severity: Severity::Medium,
    cwe: &[306],
    standards: &[],
    default: true,
    hits: &[logix!("<Security Code=\"0\"/>")],
    misses: &[logix!("<Security Code=\"1024\"/>"), logix!("<Tags/>")],
};

pub(super) fn assess(subject: &Subject) -> Assessment {
    let mut assessment = Assessment::default();
    for (device, controller) in controllers(subject) {
        assessment.expect(&controller.protected, true, |span| {
            let finding = Finding::new(&RULE, span, format!("`{}` has no access protection", device.name));
            finding
                .symbol(device.name.as_str())
                .help("set a protection level, password or security authority")
        });
    }
    assessment
}
