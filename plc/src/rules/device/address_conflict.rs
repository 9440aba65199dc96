use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use rustc_hash::FxHashMap;

pub static RULE: Rule = Rule {
    id: "device/address-conflict",
    title: "Two devices have the same address",
    explanation: "Two devices on one network have the same IP or node address. Only one of them can be reached, \
        and which one may change from moment to moment. Give each its own address.",
    severity: Severity::High,
    cwe: &[694],
    standards: &[],
    default: true,
    hits: &[logix!(
        "<Modules><Module Name=\"A\" CatalogNumber=\"1734-AENT\" ParentModule=\"Local\"><Ports><Port Id=\"2\" Address=\"10.0.0.7\" Type=\"Ethernet\" Upstream=\"true\"/></Ports></Module>",
        "<Module Name=\"B\" CatalogNumber=\"1734-AENT\" ParentModule=\"Local\"><Ports><Port Id=\"2\" Address=\"10.0.0.7\" Type=\"Ethernet\" Upstream=\"true\"/></Ports></Module></Modules>"
    )],
    misses: &[logix!(
        "<Modules><Module Name=\"A\" CatalogNumber=\"1734-AENT\" ParentModule=\"Local\"><Ports><Port Id=\"2\" Address=\"10.0.0.7\" Type=\"Ethernet\" Upstream=\"true\"/></Ports></Module>",
        "<Module Name=\"B\" CatalogNumber=\"1734-AENT\" ParentModule=\"Local\"><Ports><Port Id=\"2\" Address=\"10.0.0.8\" Type=\"Ethernet\" Upstream=\"true\"/></Ports></Module></Modules>"
    )],
};

use super::{Assessment, devices};

pub(super) fn assess(subject: &Subject) -> Assessment {
    let (mut assessment, mut owners) = (Assessment::default(), FxHashMap::default());
    for device in
        devices(subject).iter().filter(|device| !device.inhibited.as_ref().is_some_and(|it| it.value))
    {
        // An address that is not set yet, or a port that is on no network, conflicts with nothing.
        for address in device
            .addresses
            .iter()
            .filter(|it| it.network.is_some() && !matches!(&*it.address, "" | "0.0.0.0"))
        {
            let &mut (owner, first) =
                owners.entry((&address.network, &address.address)).or_insert((device, address.span));
            assessment.record((!std::ptr::eq(owner, device)).then(|| {
                let message = format!(
                    "`{}` and `{}` both have the address {}",
                    owner.name, device.name, address.address
                );
                Finding::new(&RULE, address.span, message)
                    .symbol(device.name.as_str())
                    .related(first, "first given here")
            }));
        }
    }
    assessment
}
