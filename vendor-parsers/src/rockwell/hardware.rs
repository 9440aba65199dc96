//! The controller, its modules and their I/O tags.

use cordon_plc::model::{
    Area, Controller, Device, NetworkAddress, Project, Section, Service, Setting, Type, Variable,
};

use super::tags;
use crate::xml::Element;

const ROCKWELL: &str = "Rockwell Automation";

pub fn read(controller: Element, project: &mut Project) {
    let modules = controller.items("Modules", "Module").chain(controller.all("Module"));
    let modules: Vec<Element> =
        modules.filter(|module| module.attr("CatalogNumber").or(module.attr("Vendor")).is_some()).collect();
    for &module in &modules {
        let parent = modules.iter().position(|other| other.attr("Name") == module.attr("ParentModule"));
        let device = Device { parent: parent.filter(|_| !is_local(module)), ..device(module) };
        project.globals.extend(io_tags(module, &device));
        project.devices.push(device);
    }
    let Some(processor) = controller.attr("ProcessorType") else { return };
    let index = modules.iter().position(|&module| is_local(module)).unwrap_or_else(|| {
        project.devices.push(Device::new("", controller.head()));
        modules.len()
    });
    let cpu = &mut project.devices[index];
    (cpu.name, cpu.span) = (controller.get("Name").into(), controller.attr_span("Name"));
    (cpu.vendor, cpu.catalog) = (Some(ROCKWELL.to_owned()), Some(processor.to_owned()));
    cpu.firmware = cpu.firmware.take().or_else(|| revision(controller, "MajorRev", "MinorRev"));
    // These settings mean nothing on the controller's own entry.
    (cpu.keyed, cpu.faults_controller) = (None, None);
    cpu.controller = Some(settings(controller, processor));
}

fn is_local(module: Element) -> bool {
    module.get("Name") == module.get("ParentModule")
}

fn revision(element: Element, major: &str, minor: &str) -> Option<Setting<String>> {
    let parts: Vec<&str> = [element.attr(major)?].into_iter().chain(element.attr(minor)).collect();
    Some(Setting::new(parts.join("."), element.attr_span(major)))
}

fn device(module: Element) -> Device {
    let name = module.attr("Name").unwrap_or(module.get("CatalogNumber"));
    let keying = module.child("EKey");
    let mut device = Device {
        vendor: (module.get("Vendor") == "1").then(|| ROCKWELL.to_owned()),
        catalog: module.attr("CatalogNumber").map(str::to_owned),
        firmware: revision(module, "Major", "Minor"),
        inhibited: module.setting("Inhibited"),
        keyed: keying.map(|key| Setting::new(key.get("State") != "Disabled", key.head())),
        faults_controller: module.setting("MajorFault"),
        ..Device::new(name, module.attr_span("Name"))
    };
    for port in module.items("Ports", "Port") {
        let Some(address) = port.attr("Address") else { continue };
        let upstream = port.flag("Upstream");
        if matches!(port.get("Type"), "Ethernet" | "DeviceNet" | "ControlNet") {
            let (owner, id) = if upstream {
                (module.get("ParentModule"), module.get("ParentModPortId"))
            } else {
                (name, port.get("Id"))
            };
            let network = Some(format!("{owner} port {id}"));
            device.addresses.push(NetworkAddress {
                address: address.to_owned(),
                network,
                span: port.attr_span("Address"),
            });
        } else if upstream || is_local(module) {
            device.slot = address.parse().ok();
        }
    }
    device
}

/// Code names the data of a module in a chassis `Rack:3:I`, and that of any other `Module:I`.
fn io_tags(module: Element, device: &Device) -> Vec<Variable> {
    let stem = device
        .slot
        .map_or_else(|| device.name.to_string(), |slot| format!("{}:{slot}", module.get("ParentModule")));
    let connections = module.child("Communications/Connections").into_iter().flat_map(Element::children);
    let mut tags: Vec<Variable> = Vec::new();
    for (connection, data) in
        connections.flat_map(|connection| connection.children().map(move |data| (connection, data)))
    {
        let (area, suffix) = match data.tag() {
            "InputTag" | "InAliasTag" => (Area::Input, connection.attr("InputTagSuffix").unwrap_or("I")),
            "OutputTag" | "OutAliasTag" => (Area::Output, connection.attr("OutputTagSuffix").unwrap_or("O")),
            _ => continue,
        };
        let tag = Variable::new(format!("{stem}:{suffix}"), data.head(), Section::Global, Type::Unknown);
        let safety = connection.get("Type").starts_with("Safety");
        match tags.iter_mut().find(|known| known.name == tag.name) {
            Some(known) => known.forces.extend(tags::forces(data)),
            None => tags.push(Variable { mapped: Some(area), safety, forces: tags::forces(data), ..tag }),
        }
    }
    tags
}

fn settings(controller: Element, processor: &str) -> Controller {
    // 1756-L73S, 1756-L83ES and 5069-L306ERS2 are safety controllers; 1756-L81E-NSE is not.
    let is_safety = processor.split('-').nth(1).is_some_and(|model| model.contains('S'));
    let safety = controller.child("SafetyInfo").filter(|_| is_safety);
    let authority = controller.child("Security").filter(|security| security.attr("Code").is_some());
    let web = controller.setting("WebServerEnabled");
    Controller {
        protected: authority
            .map(|security| Setting::new(security.get("Code") != "0", security.attr_span("Code"))),
        services: web.map(|enabled| Service { name: "web server".to_owned(), enabled }).into_iter().collect(),
        safety_cpu: Some(Setting::new(is_safety, controller.attr_span("ProcessorType"))),
        safety_locked: safety.and_then(|info| info.setting("SafetyLocked")),
        safety_signed: safety.map(|info| Setting::new(info.attr("SafetySignature").is_some(), info.head())),
    }
}
