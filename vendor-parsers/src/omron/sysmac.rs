//! A Sysmac Studio project: an index of entities, each with its content in the file `<id>.xml` beside it.

use std::time::Duration;

use cordon_findings::Source;
use cordon_plc::model::{
    Body, Controller, Device, Extent, Language, Member, MemberKind, NetworkAddress, Origin, Pou, PouKind,
    Project, Role, Section, Service, Setting, Task, TaskCall, TaskKind,
};
use cordon_plc::st::Text;

use super::{rungs, tables};
use crate::file::File;
use crate::scope::{Part, Tie};
use crate::xml::{Element, Xml};

pub fn read(root: Element, file: &mut File) -> Vec<Part> {
    let mut parts = Vec::new();
    let in_device = |entity: &Element| entity.ancestors().any(|holder| holder.get("type") == "Device");
    // POUs that belong to no controller, as those of a library, are a fragment.
    let loose = entities(root, "PouBody").any(|body| !in_device(&body)).then_some(root);
    for device in entities(root, "Device").chain(loose) {
        let is_controller = device.get("type") == "Device";
        let mut project = Project::new(device.attr("name").unwrap_or(file.stem()), file.dialect);
        if is_controller {
            project.extent = Extent::Whole;
            project.devices.extend(controller(device, file));
        }
        for entity in device.find_all("Entity").filter(|entity| is_controller || !in_device(entity)) {
            match (entity.get("type"), entity.get("subtype")) {
                ("Program", _) => project.pous.push(pou(entity, PouKind::Program, file)),
                ("Function", _) => project.pous.push(pou(entity, PouKind::Function, file)),
                ("FunctionBlock", _) => project.pous.push(pou(entity, PouKind::FunctionBlock, file)),
                ("Variables", "Global") => project
                    .globals
                    .extend(content(entity, file).into_iter().flat_map(|it| tables::variables(it, file))),
                ("DataType", _) => {
                    project.types.extend(with_xml(entity, file, tables::data_types).unwrap_or_default())
                }
                ("NexTask", _) => {
                    project.tasks.extend(with_xml(entity, file, |settings, _| task(entity, settings)))
                }
                _ => {}
            }
        }
        if project.pous.is_empty()
            && device.find_all("Entity").any(|entity| entity.get("type").contains("Safety"))
        {
            file.gap(device.head(), format!("the safety program of `{}` is not read", device.get("name")));
        }
        parts.push(file.part(project, Tie::Alone));
    }
    if parts.is_empty() {
        file.gap(root.head(), "the index names no controller and no code");
    }
    parts
}

fn entities<'a>(holder: Element<'a>, kind: &'a str) -> impl Iterator<Item = Element<'a>> {
    holder.find_all("Entity").filter(move |entity| entity.get("type") == kind)
}

fn content<'f>(entity: Element, file: &mut File<'f>) -> Option<&'f Source> {
    let source = file.tree.find(file.source.folder(), &format!("{}.xml", entity.get("id")))?;
    file.members.push(source.id());
    Some(source)
}

fn with_xml<T>(entity: Element, file: &mut File, read: impl FnOnce(Element, &mut File) -> T) -> Option<T> {
    let text = Text::whole(content(entity, file)?);
    match Xml::parse(&text) {
        Ok(xml) => Some(read(xml.root(), file)),
        Err(malformed) => {
            file.gap(
                malformed.span.unwrap_or(entity.head()),
                format!("`{}`: {}", entity.get("name"), malformed.cause),
            );
            None
        }
    }
}

fn pou(entity: Element, kind: PouKind, file: &mut File) -> Pou {
    let mut pou = Pou::new(entity.get("name"), entity.attr_span("name"), kind);
    file.enter(pou.name.as_str());
    for table in entities(entity, "Variables") {
        pou.variables
            .extend(content(table, file).into_iter().flat_map(|table| tables::variables(table, file)));
    }
    // The table lists the result, and `EN` and `ENO`, which any call may pass.
    pou.result =
        pou.variables.extract_if(.., |variable| variable.name == pou.name).next().map(|result| result.ty);
    pou.variables.retain(|variable| !(variable.name.is("EN") && variable.section == Section::Input));
    for section in entities(entity, "PouBody") {
        let (name, span) = (section.get("name"), section.attr_span("name"));
        file.enter(format!("{}/{name}", pou.name));
        let body = Some(body(section, file));
        if entity.get("subtype") == "MultipartLadder" {
            pou.members
                .push(Member { role: Role::Main, ..Member::new(name, span, MemberKind::Routine, body) });
        } else {
            pou.body = body;
        }
    }
    if pou.bodies().next().is_none() {
        pou.origin = Origin::Library;
    }
    file.close(pou)
}

fn body(section: Element, file: &mut File) -> Body {
    let span = section.head();
    let code = match section.get("subtype") {
        "StructuredText" => {
            with_xml(section, file, |model, file| file.st_body(&model.child("Text").unwrap_or(model).text()))
        }
        "Ladder" => content(section, file).map(|source| rungs::body(source, file)),
        other => Some(file.unsupported(span, other)),
    };
    code.unwrap_or_else(|| {
        file.lowered(Language::St, span, |file, flow| {
            flow.push(file.lost(span, "its code is missing, damaged or encrypted"))
        })
    })
}

fn task(entity: Element, settings: Element) -> Task {
    let settings = settings.child("GeneralSettingsData").unwrap_or(settings);
    let time = |name| settings.number(name).map(Duration::from_micros);
    let interval = time("TaskExecutionCondition");
    let call = |program: Element| TaskCall::new(program.get("name"), program.attr_span("name"));
    Task {
        interval,
        priority: settings.number("ExecutionPriority"),
        watchdog: time("TimeOutValue"),
        calls: entities(entity, "NexAssociatedProgram").map(call).collect(),
        ..Task::new(
            entity.get("name"),
            entity.attr_span("name"),
            if interval.is_some() { TaskKind::Periodic } else { TaskKind::Event },
        )
    }
}

fn controller(entity: Element, file: &mut File) -> Option<Device> {
    let mut device = with_xml(entity, file, |data, _| {
        let joined = |parts: [&str; 2], mark| {
            parts.map(|part| data.value_at(part)).into_iter().flatten().collect::<Vec<_>>().join(mark)
        };
        Device {
            vendor: Some("Omron".to_owned()),
            catalog: Some(joined(["ModelName", "ModelDetail"], "-")),
            firmware: data
                .child("MajorVersion")
                .map(|major| Setting::new(joined(["MajorVersion", "MinorVersion"], "."), major.span())),
            controller: (data.value_at("Category") == Some("Controller")).then(Controller::default),
            ..Device::new(entity.get("name"), entity.attr_span("name"))
        }
    })?;
    for port in entities(entity, "NexControllerSetupEipSetting") {
        with_xml(port, file, |settings, _| {
            let value = |name| {
                settings
                    .find_all(name)
                    .next()?
                    .child("CurrentValue")
                    .filter(|value| !value.value().is_empty())
            };
            let address = |it: Element| NetworkAddress {
                address: it.value().to_owned(),
                network: None,
                span: it.span(),
            };
            device.addresses.extend(value("NexCpuEipTcpIpIPAddressSettingIPAddress").map(address));
            for (key, name) in [("NexCpuEipFTPUseSetting", "FTP"), ("NexCpuEipSNMPUseSetting", "SNMP")] {
                // The first choice, which is the default, is not to use it.
                let service = |it: Element| Service {
                    name: name.to_owned(),
                    enabled: Setting::new(it.value() != "EnumElement1", it.span()),
                };
                device
                    .controller
                    .iter_mut()
                    .for_each(|controller| controller.services.extend(value(key).map(service)));
            }
        });
    }
    Some(device)
}
