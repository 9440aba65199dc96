//! The hardware export of TIA Portal, in AutomationML. Names are localised, so roles and attributes tell what is what.

use cordon_plc::model::{Area, Controller, Device, IoRange, NetworkAddress, Setting};
use rustc_hash::FxHashMap;

use crate::file::File;
use crate::scope::{Part, Tie};
use crate::xml::Element;

pub fn read(root: Element, file: &mut File) -> Vec<Part> {
    let mut hardware = Hardware::default();
    for link in root.find_all("InternalLink") {
        let [from, to] = ["RefPartnerSideA", "RefPartnerSideB"]
            .map(|side| link.get(side).split(':').next().unwrap_or_default());
        hardware.links.entry(from).or_default().push(to);
        hardware.links.entry(to).or_default().push(from);
    }
    hardware.elements =
        root.find_all("InternalElement").map(|element| (element.get("ID"), element)).collect();
    root.items("InstanceHierarchy", "InternalElement").for_each(|element| hardware.add(element, None));
    hardware.attach_stations();
    let mut project = file.project();
    project.devices = hardware.devices;
    vec![file.part(project, Tie::Alone)]
}

fn has_role(element: Element, role: &str) -> bool {
    element
        .all("SupportedRoleClass")
        .any(|class| class.get("RefRoleClassPath").rsplit('/').next() == Some(role))
}

fn attribute<'a>(element: Element<'a>, name: &str) -> Option<Element<'a>> {
    element.all("Attribute").find(|attribute| attribute.get("Name") == name)
}

fn value<'a>(element: Element<'a>, name: &str) -> Option<&'a str> {
    attribute(element, name)?.value_at("Value")
}

#[derive(Default)]
struct Hardware<'a> {
    devices: Vec<Device>,
    elements: FxHashMap<&'a str, Element<'a>>,
    links: FxHashMap<&'a str, Vec<&'a str>>,
    /// The device that each element is, or is part of.
    owners: FxHashMap<&'a str, usize>,
}

impl<'a> Hardware<'a> {
    fn linked(&self, element: Element, role: &str) -> Option<Element<'a>> {
        let mut partners =
            self.links.get(element.get("ID"))?.iter().filter_map(|id| self.elements.get(id).copied());
        partners.find(|&partner| has_role(partner, role))
    }

    fn add(&mut self, element: Element<'a>, mut owner: Option<usize>) {
        if has_role(element, "Device")
            || (has_role(element, "DeviceItem") && value(element, "BuiltIn") != Some("true"))
        {
            self.devices.push(device(element, owner));
            owner = Some(self.devices.len() - 1);
        }
        if let Some(owner) = owner {
            self.owners.insert(element.get("ID"), owner);
            if let Some(address) =
                attribute(element, "NetworkAddress").and_then(|address| address.child("Value"))
            {
                // An interface on no subnet shares a network with nothing.
                let subnet =
                    self.linked(element, "Subnet").map_or(element.get("ID"), |subnet| subnet.get("Name"));
                let address = NetworkAddress {
                    address: address.value().to_owned(),
                    network: Some(subnet.to_owned()),
                    span: address.span(),
                };
                self.devices[owner].addresses.push(address);
            }
            let ranges = attribute(element, "Address").into_iter().flat_map(|ranges| ranges.all("Attribute"));
            self.devices[owner].io.extend(ranges.filter_map(io_range));
        }
        element.all("InternalElement").for_each(|child| self.add(child, owner));
    }

    fn station_of(&self, device: usize) -> usize {
        std::iter::successors(Some(device), |&device| self.devices[device].parent).last().unwrap_or(device)
    }

    /// Puts each distributed station below the CPU whose I/O system it is in.
    fn attach_stations(&mut self) {
        let cpus = (0..self.devices.len()).filter(|&device| self.devices[device].controller.is_some());
        let cpus: FxHashMap<usize, usize> = cpus.map(|cpu| (self.station_of(cpu), cpu)).collect();
        let attachment = |(id, &device): (&&str, &usize)| {
            let system = self.linked(*self.elements.get(id)?, "IoSystem")?;
            let cpu = *cpus.get(&self.station_of(*self.owners.get(system.get("ID"))?))?;
            Some((self.station_of(device), cpu)).filter(|(station, _)| !cpus.contains_key(station))
        };
        let mut attachments: Vec<(usize, usize)> = self.owners.iter().filter_map(attachment).collect();
        attachments.sort_unstable();
        attachments.into_iter().for_each(|(station, cpu)| self.devices[station].parent = Some(cpu));
    }
}

fn device(element: Element, parent: Option<usize>) -> Device {
    let order_number = value(element, "TypeIdentifier").and_then(|id| id.strip_prefix("OrderNumber:"));
    let firmware = attribute(element, "FirmwareVersion").and_then(|version| version.child("Value"));
    let (product, span) = (value(element, "TypeName"), element.attr_span("Name"));
    // CPU 1516F-3 PN/DP and CPU 1214FC are fail-safe.
    let is_safety =
        product.and_then(|name| name.split(['-', ' ']).nth(1)).is_some_and(|model| model.contains('F'))
            || product.is_some_and(|name| name.contains(" F-"));
    let controller =
        Controller { safety_cpu: product.map(|_| Setting::new(is_safety, span)), ..Controller::default() };
    Device {
        parent,
        vendor: order_number.map(|_| "Siemens".to_owned()),
        catalog: order_number.and_then(|number| number.split('/').next()).map(str::to_owned),
        product: product.map(str::to_owned),
        firmware: firmware.map(|version| Setting::new(version.value().to_owned(), version.span())),
        slot: value(element, "PositionNumber").and_then(|slot| slot.parse().ok()),
        controller: (value(element, "DeviceItemType") == Some("CPU")).then_some(controller),
        ..Device::new(element.get("Name"), span)
    }
}

fn io_range(range: Element) -> Option<IoRange> {
    let number = |name| value(range, name)?.parse::<u32>().ok().map(u64::from);
    let area = match value(range, "IoType")? {
        "Input" => Area::Input,
        "Output" => Area::Output,
        _ => return None,
    };
    let start_bit = number("StartAddress")? * 8 + number("BitOffset").unwrap_or(0);
    Some(IoRange { area, start_bit, bits: number("Length")?, span: range.head() })
}
