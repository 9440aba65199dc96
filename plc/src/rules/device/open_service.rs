use cordon_findings::{Finding, Rule, Severity};

use super::{Assessment, controllers};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "device/open-service",
    title: "A network service is switched on",
    explanation: "The controller runs a web server, FTP, TFTP, SNMP, PUT/GET or a like service. Each one is a way \
        in, several have no authentication, and most controller advisories concern them. Switch off \
        those that the plant does not use.",
    severity: Severity::Medium,
    cwe: &[1188],
    standards: &["Secure PLC 13"],
    default: true,
    hits: &[cordon_findings::Example::new(
        "example.L5X",
        "<RSLogix5000Content TargetType=\"Controller\"><Controller Name=\"Plant\" ProcessorType=\"1756-L83E\" WebServerEnabled=\"true\"/></RSLogix5000Content>",
    )],
    misses: &[cordon_findings::Example::new(
        "example.L5X",
        "<RSLogix5000Content TargetType=\"Controller\"><Controller Name=\"Plant\" ProcessorType=\"1756-L83E\" WebServerEnabled=\"false\"/></RSLogix5000Content>",
    )],
};

pub(super) fn assess(subject: &Subject) -> Assessment {
    let mut assessment = Assessment::default();
    for (device, service) in
        controllers(subject).flat_map(|(device, cpu)| cpu.services.iter().map(move |it| (device, it)))
    {
        assessment.record(service.enabled.value.then(|| {
            let finding = Finding::new(
                &RULE,
                service.enabled.span,
                format!("`{}` has its {} service on", device.name, service.name),
            );
            // OPC UA can authenticate its clients, and is usually on for a reason.
            let severity = if service.name.contains("OPC") { Severity::Low } else { Severity::Medium };
            finding
                .severity(severity)
                .symbol(device.name.as_str())
                .help("switch it off unless the plant needs it")
        }));
    }
    assessment
}
