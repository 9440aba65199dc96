use cordon_findings::{Finding, Rule, Severity};

use super::{Assessment, devices};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "device/keying-off",
    title: "Electronic keying is off",
    explanation: "With keying disabled, the controller talks to whatever answers at the module's address, even a \
        different product whose data means something else. Use compatible or exact keying.",
    severity: Severity::Low,
    cwe: &[345],
    standards: &[],
    default: true,
    hits: &[logix!(
        "<Modules><Module Name=\"Inputs\" CatalogNumber=\"1756-IB16\" ParentModule=\"Local\"><EKey State=\"Disabled\"/></Module></Modules>"
    )],
    misses: &[
        logix!(
            "<Modules><Module Name=\"Inputs\" CatalogNumber=\"1756-IB16\" ParentModule=\"Local\"><EKey State=\"CompatibleModule\"/></Module></Modules>"
        ),
        logix!(
            "<Modules><Module Name=\"Scale\" CatalogNumber=\"ETHERNET-MODULE\" ParentModule=\"Local\"><EKey State=\"Disabled\"/></Module></Modules>"
        ),
    ],
};

/// Generic profiles have no identity to check, and so no keying to turn on.
const GENERIC: &[&str] = &["-MODULE", "-BRIDGE", "GENERIC", "PANELVIEW", "EMULAT"];

pub(super) fn assess(subject: &Subject) -> Assessment {
    let mut assessment = Assessment::default();
    let is_generic =
        |catalog: &String| GENERIC.iter().any(|mark| catalog.to_ascii_uppercase().contains(mark));
    for device in devices(subject)
        .iter()
        .filter(|device| device.controller.is_none() && !device.catalog.as_ref().is_some_and(is_generic))
    {
        assessment.expect(&device.keyed, true, |span| {
            let finding =
                Finding::new(&RULE, span, format!("electronic keying is off for `{}`", device.name));
            finding.symbol(device.name.as_str()).help("use compatible or exact keying")
        });
    }
    assessment
}
