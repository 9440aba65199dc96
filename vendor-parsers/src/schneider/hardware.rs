//! The controller, its racks and modules.

use cordon_plc::model::{Controller, Device, NetworkAddress, Setting};

use crate::xml::Element;

pub fn devices(root: Element) -> Vec<Device> {
    let mut devices = Vec::new();
    root.items("IOConf", "PLC").for_each(|plc| add(plc, None, &mut devices));
    for scanner in root.items("NetworkManager", "Scanner") {
        for (node, key) in
            [(scanner, "ipAddressC")].into_iter().chain(scanner.all("Device").map(|it| (it, "ipAddress")))
        {
            let Some(address) = node.attr(key).filter(|address| *address != "0.0.0.0") else { continue };
            let network = Some(scanner.get("name").to_owned());
            let addresses =
                vec![NetworkAddress { address: address.to_owned(), network, span: node.attr_span(key) }];
            let parent = (!devices.is_empty()).then_some(0);
            devices.push(Device {
                parent,
                addresses,
                ..Device::new(node.get("name"), node.attr_span("name"))
            });
        }
    }
    devices
}

fn add(element: Element, mut parent: Option<usize>, devices: &mut Vec<Device>) {
    // The CPU is listed again as a module of its rack.
    if let Some(part) = element.child("partItem").filter(|_| !element.flag("UCMod")) {
        let (place, span) = (element.child("equipInfo"), part.attr_span("partNumber"));
        let is_safety = Setting::new(part.get("family").contains("SAFETY"), span);
        let name =
            format!("{} {}", part.get("partNumber"), place.map_or("", |place| place.get("topoAddress")));
        devices.push(Device {
            parent,
            vendor: part.attr("vendorName").map(str::to_owned),
            catalog: part.attr("partNumber").map(str::to_owned),
            firmware: part
                .attr("version")
                .map(|version| Setting::new(version.to_owned(), part.attr_span("version"))),
            slot: place.and_then(|place| place.number("position")),
            controller: element
                .is("PLC")
                .then(|| Controller { safety_cpu: Some(is_safety), ..Controller::default() }),
            ..Device::new(name.trim(), span)
        });
        parent = Some(devices.len() - 1);
    }
    element.children().for_each(|child| add(child, parent, devices));
}
