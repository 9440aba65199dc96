use cordon_findings::{Finding, Rule, Severity};

use super::{Assessment, controllers, is_standard_only};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "device/safety-unlocked",
    title: "The safety task is unlocked or unsigned",
    explanation: "Without a safety signature nothing shows that the safety logic is the validated one, and without \
        the lock anyone online can change it. A safety controller reaches its rated integrity only with \
        a signature. Generate it after validation, and lock the controller.",
    severity: Severity::High,
    cwe: &[494],
    standards: &["Secure PLC 5"],
    default: true,
    hits: &[cordon_findings::Example::new(
        "example.L5X",
        "<RSLogix5000Content TargetType=\"Controller\"><Controller Name=\"Plant\" ProcessorType=\"1756-L83ES\"><SafetyInfo SafetyLocked=\"false\"/></Controller></RSLogix5000Content>",
    )],
    misses: &[cordon_findings::Example::new(
        "example.L5X",
        "<RSLogix5000Content TargetType=\"Controller\"><Controller Name=\"Plant\" ProcessorType=\"1756-L83ES\"><SafetyInfo SafetyLocked=\"true\" SafetySignature=\"1A2B3C4D\"/></Controller></RSLogix5000Content>",
    )],
};

pub(super) fn assess(subject: &Subject) -> Assessment {
    let mut assessment = Assessment { excuse: is_standard_only(subject), ..Assessment::default() };
    for (device, controller) in controllers(subject) {
        for (setting, state, help) in [
            (&controller.safety_signed, "has no signature", "generate the safety signature after validation"),
            (&controller.safety_locked, "is not locked", "lock the safety task"),
        ] {
            assessment.expect(setting, true, |span| {
                Finding::new(&RULE, span, format!("the safety task of `{}` {state}", device.name))
                    .symbol(device.name.as_str())
                    .help(help)
            });
        }
    }
    assessment
}
