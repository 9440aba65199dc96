//! TwinCAT 3 project files: the list of what is compiled, and the system with its I/O tree.

use cordon_findings::{Source, SourceId};
use cordon_plc::model::{Controller, Device, Extent, NetworkAddress, Setting};
use cordon_plc::st::Text;

use crate::file::File;
use crate::format::format_by_suffix;
use crate::scope::{Part, Tie};
use crate::tree::is_within;
use crate::xml::{Element, Xml, truth};

const BECKHOFF: &str = "Beckhoff";

/// How deep item files may refer to further item files.
const MAX_ITEM_DEPTH: usize = 16;

pub fn read_plc(root: Element, file: &mut File) -> Vec<Part> {
    let (mut project, mut files) = (file.project(), Vec::new());
    // A library has a title, and others call its code.
    if root.items("PropertyGroup", "Title").next().is_none() {
        project.extent = Extent::Whole;
    }
    for item in root.all("ItemGroup").flat_map(Element::children) {
        let path = item.get("Include");
        if item.tag().ends_with("Reference") {
            project.libraries.push(path.to_owned());
        }
        if !item.is("Compile") || item.value_at("ExcludeFromBuild").and_then(truth) == Some(true) {
            continue;
        }
        if format_by_suffix(path).is_none() {
            continue;
        }
        let unescaped = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        match file.tree.find(file.source.folder(), &unescaped) {
            Some(source) => files.push(source.id()),
            None => {
                file.gap(item.attr_span("Include"), format!("the project lists `{path}`, which is missing"));
                project.extent = Extent::Fragment;
            }
        }
    }
    vec![file.part(project, Tie::Lists(files))]
}

pub fn read_system(root: Element, file: &mut File) -> Vec<Part> {
    let target = root.child("Project").unwrap_or(root);
    let address = |address: &str| NetworkAddress {
        address: address.to_owned(),
        network: Some("ADS".to_owned()),
        span: target.attr_span("TargetNetId"),
    };
    let controller = Device {
        vendor: Some(BECKHOFF.to_owned()),
        product: Some("TwinCAT 3".to_owned()),
        firmware: root
            .attr("TcVersion")
            .map(|version| Setting::new(version.to_owned(), root.attr_span("TcVersion"))),
        addresses: target.attr("TargetNetId").map(address).into_iter().collect(),
        controller: Some(Controller::default()),
        ..Device::new(file.stem(), target.head())
    };
    let source = file.source;
    let mut system = System { file, devices: vec![controller], projects: Vec::new(), seen: Vec::new() };
    for group in target.children().filter(|group| matches!(group.tag(), "Io" | "Plc")) {
        group.children().for_each(|item| system.item(item, source, 0, 0));
    }
    let System { devices, projects, .. } = system;
    let mut project = file.project();
    project.devices = devices;
    vec![file.part(project, Tie::Runs(projects))]
}

struct System<'a, 'f> {
    file: &'a mut File<'f>,
    devices: Vec<Device>,
    projects: Vec<SourceId>,
    seen: Vec<SourceId>,
}

impl System<'_, '_> {
    fn item(&mut self, item: Element, source: &Source, parent: usize, depth: usize) {
        if let Some(name) = item.attr("File") {
            return self.item_file(name, item, source, parent, depth + 1);
        }
        if let Some(path) = item.attr("PrjFilePath") {
            self.projects.extend(self.file.tree.find(source.folder(), path).map(Source::id));
        }
        if !matches!(item.tag(), "Device" | "Box" | "Term") {
            return;
        }
        let name = item.value_at("Name").filter(|name| *name != "__FILENAME__");
        let name = name.unwrap_or(source.file_name().trim_end_matches(".xti"));
        let slave = item.child("EtherCAT");
        let describe = |attribute| slave.and_then(|slave| slave.attr(attribute)).map(str::to_owned);
        self.devices.push(Device {
            parent: Some(parent),
            vendor: describe("VendorId").filter(|id| id == "#x00000002").map(|_| BECKHOFF.to_owned()),
            catalog: describe("Desc"),
            product: describe("Type"),
            inhibited: item.setting("Disabled"),
            ..Device::new(name, item.head())
        });
        let own = self.devices.len() - 1;
        let children = item.children().chain(item.items("BusCoupler", "Term"));
        children.for_each(|child| self.item(child, source, own, depth));
    }

    /// An item in a file of its own, which lies below `_Config`, or else in the folder named after its parent.
    fn item_file(&mut self, name: &str, reference: Element, holder: &Source, parent: usize, depth: usize) {
        let tree = self.file.tree;
        let own_folder = format!("{}/{name}", holder.file_name().trim_end_matches(".xti"));
        let places =
            [own_folder, format!("_Config/IO/{name}"), format!("_Config/PLC/{name}"), name.to_owned()];
        let found = places.iter().find_map(|place| tree.find(holder.folder(), place));
        let found = found.or_else(|| tree.find_named(name, |folder| is_within(folder, holder.folder())));
        let Some(source) =
            found.filter(|source| depth <= MAX_ITEM_DEPTH && !self.seen.contains(&source.id()))
        else {
            return self
                .file
                .note(reference.head(), format!("the configuration file `{name}` was not found"));
        };
        self.seen.push(source.id());
        // A malformed item file is reported under its own name.
        let text = Text::whole(source);
        if let Ok(xml) = Xml::parse(&text) {
            xml.root().children().for_each(|item| self.item(item, source, parent, depth));
        }
    }
}
