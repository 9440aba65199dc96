//! PLCopen XML (TC6), with what CODESYS and TwinCAT put under `addData`.

mod chart;
mod declarations;
mod drawing;

use std::time::Duration;

use cordon_plc::model::{
    Area, Body, Controller, Device, Dialect, Language, Member, MemberKind, Origin, Pou, PouKind, Project,
    Setting, Task, TaskCall, TaskKind,
};
use cordon_plc::st::Text;

use crate::codesys;
use crate::file::File;
use crate::lower::il;
use crate::scope::{Part, Tie, extent};
use crate::text::duration;
use crate::xml::{Element, Xml};

pub fn read(root: Element, file: &mut File) -> Vec<Part> {
    if root.child("fileHeader").is_some_and(|header| header.get("productName").contains("TwinCAT")) {
        file.dialect = Dialect::TwinCat;
    } else if root.find_all("data").any(|data| data.get("name").contains("3s-software")) {
        file.dialect = Dialect::Codesys3;
    }
    let mut common = file.project();
    common.name =
        root.child("contentHeader").and_then(|header| header.attr("name")).unwrap_or(file.stem()).to_owned();
    // Each application of an export that has several is a project, and sees what belongs to none.
    let mut applications: Vec<Element> =
        root.find_all("resource").filter(|it| it.find_all("pou").next().is_some()).collect();
    if applications.len() == 1 {
        applications.clear();
    }
    collect(root, None, &applications, &mut common, file);
    mark_served_objects(&mut common, file);
    let own = |&application: &Element| {
        let mut project = Project { name: application.get("name").to_owned(), ..common.clone() };
        collect(application, None, &[], &mut project, file);
        project
    };
    let projects =
        if applications.is_empty() { vec![common] } else { applications.iter().map(own).collect() };
    projects
        .into_iter()
        .map(|project| file.part(Project { extent: extent(&project), ..project }, Tie::Alone))
        .collect()
}

/// Beremiz keeps the settings of its BACnet server in a folder beside the project. The server's objects are memory
/// that both sides write, whether they stand at `%I` or `%Q`.
fn mark_served_objects(project: &mut Project, file: &File) {
    let is_server = |folder: &str| {
        folder.ends_with("@bacnet")
            && folder.rsplit_once('/').map_or("", |(parent, _)| parent) == file.source.folder()
    };
    let Some(settings) = file.tree.find_named("baseconfnode.xml", is_server).map(Text::whole) else { return };
    let Some(node) = Xml::parse(&settings).ok().and_then(|xml| xml.root().number::<u32>("IEC_Channel"))
    else {
        return;
    };
    for variable in project.pous.iter_mut().flat_map(|pou| &mut pou.variables).chain(&mut project.globals) {
        if variable.address.as_ref().is_some_and(|address| address.path.first() == Some(&node)) {
            variable.mapped = Some(Area::Memory);
        }
    }
}

/// The elements that `addData` holds.
fn extras(element: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    element.items("addData", "data").flat_map(Element::children)
}

fn extra<'a>(element: Element<'a>, tag: &str) -> Option<Element<'a>> {
    extras(element).find(|extra| extra.is(tag))
}

/// Tools put objects in several places, so all of the tree is searched.
fn collect(
    holder: Element,
    device: Option<usize>,
    apart: &[Element],
    project: &mut Project,
    file: &mut File,
) {
    for element in holder.children() {
        match element.tag() {
            "pou" | "Interface" => project.pous.push(pou(element, file)),
            "dataType" | "union" => project.types.push(declarations::data_type(element, file)),
            "globalVars" => project.globals.extend(declarations::globals(element, file)),
            "task" => project.tasks.push(task(element)),
            "pouInstance" => {
                let call = call(element);
                project.tasks.push(Task {
                    calls: vec![call.clone()],
                    ..Task::new(call.pou, call.span, TaskKind::Continuous)
                });
            }
            "Library" => project.libraries.push(element.get("Name").trim_start_matches('#').to_owned()),
            "configuration" if let Some(description) = extra(element, "Device") => {
                let version = description.find_all("Version").next();
                project.devices.push(Device {
                    parent: device,
                    firmware: version.map(|version| Setting::new(version.value().to_owned(), version.span())),
                    controller: device.is_none().then(Controller::default),
                    ..Device::new(element.get("name"), element.attr_span("name"))
                });
                collect(element, Some(project.devices.len() - 1), apart, project, file);
            }
            "ProjectStructure" | "Device" => {}
            _ if apart.iter().any(|application| application.span() == element.span()) => {}
            _ => collect(element, device, apart, project, file),
        }
    }
}

fn pou(element: Element, file: &mut File) -> Pou {
    let kind = match element.get("pouType") {
        _ if element.is("Interface") => PouKind::Interface,
        "program" => PouKind::Program,
        "function" => PouKind::Function,
        _ => PouKind::FunctionBlock,
    };
    let mut pou = Pou::new(element.get("name"), element.attr_span("name"), kind);
    file.enter(pou.name.as_str());
    (pou.variables, pou.result) = declarations::interface(element, file);
    pou.comment = declarations::documentation(element);
    let inheritance =
        element.child("interface").and_then(|it| extra(it, "Inheritance")).or(element.child("Inheritance"));
    for base in inheritance.into_iter().flat_map(Element::children) {
        if base.is("Extends") && pou.extends.is_none() {
            pou.extends = Some(base.value().into());
        } else {
            pou.implements.push(base.value().into());
        }
    }
    let mut bodies =
        element.all("body").filter_map(|holder| body(holder, None, file)).collect::<Vec<_>>().into_iter();
    pou.body = bodies.next();
    if pou.body.is_none() && kind != PouKind::Interface {
        pou.origin = Origin::Library;
    }
    // Some tools divide a POU into worksheets, which run in order.
    for (body, number) in bodies.zip(2..) {
        let sheet = Member::new(format!("body{number}"), body.span, MemberKind::Routine, Some(body));
        pou.members.push(Member { role: cordon_plc::model::Role::Main, ..sheet });
    }
    let listed = element
        .children()
        .filter(|list| matches!(list.tag(), "actions" | "transitions" | "Methods" | "Properties"));
    for child in listed.flat_map(Element::children).chain(extras(element)) {
        file.enter(format!("{}.{}", pou.name, child.get("name")));
        match child.tag() {
            "action" => pou.members.push(member(child, child, MemberKind::Action, file)),
            "transition" => pou.members.push(member(child, child, MemberKind::Transition, file)),
            "Method" => pou.members.push(member(child, child, MemberKind::Method, file)),
            "Property" => {
                for (tag, kind) in [("GetAccessor", MemberKind::Getter), ("SetAccessor", MemberKind::Setter)]
                {
                    let Some(accessor) = child.child(tag) else { continue };
                    let result = declarations::interface(child, file).1;
                    pou.members.push(Member { result, ..member(child, accessor, kind, file) });
                }
            }
            _ => {}
        }
    }
    file.close(pou)
}

fn member(named: Element, code: Element, kind: MemberKind, file: &mut File) -> Member {
    let transition = (kind == MemberKind::Transition).then(|| named.get("name"));
    let body = code.child("body").and_then(|holder| body(holder, transition, file));
    let (variables, result) = declarations::interface(code, file);
    let modifiers = named.child("interface").and_then(|interface| extra(interface, "AccessModifiers"));
    let private = modifiers.is_some_and(|modifiers| modifiers.flag("Private"));
    Member {
        variables,
        result,
        private,
        ..Member::new(named.get("name"), named.attr_span("name"), kind, body)
    }
}

/// `transition` is the name of the transition that the code belongs to, if it does.
fn body(holder: Element, transition: Option<&str>, file: &mut File) -> Option<Body> {
    // A CFC comes with an empty ST body.
    let code = extra(holder, "CFC")
        .or(holder.children().find(|code| !matches!(code.tag(), "addData" | "documentation")))?;
    Some(match code.tag() {
        "ST" => codesys::st_body(&code.markup_text(), transition, file),
        "IL" => il::body(&code.markup_text(), transition, file),
        "LD" => drawing::body(code, Language::Ld, file),
        "FBD" | "CFC" => drawing::body(code, Language::Fbd, file),
        "SFC" => chart::body(code, file),
        other => file.unsupported(code.head(), other),
    })
}

fn call(instance: Element) -> TaskCall {
    let (name, span) = (instance.get("name"), instance.attr_span("name"));
    match instance.attr("typeName") {
        Some(pou) => TaskCall { instance: Some(name.into()), ..TaskCall::new(pou, span) },
        None => TaskCall::new(name, span),
    }
}

fn task(element: Element) -> Task {
    let settings = extra(element, "TaskSettings");
    let interval = element.attr("interval").and_then(|time| match time.strip_prefix("PT") {
        Some(iso) => duration(iso, ""),
        None => duration(time, "ms"),
    });
    let kind = match settings.and_then(|settings| settings.attr("KindOfTask")) {
        Some(kind) => codesys::export::task_kind(kind),
        None if element.attr("single").is_some() => TaskKind::Event,
        None if element.attr("interval").is_some() => TaskKind::Periodic,
        None => TaskKind::Continuous,
    };
    let watchdog = settings.and_then(|settings| settings.child("Watchdog")).and_then(|watchdog| {
        if watchdog.flag("Enabled") {
            duration(watchdog.get("Time"), watchdog.get("TimeUnit"))
        } else {
            Some(Duration::ZERO)
        }
    });
    Task {
        interval: interval.filter(|_| kind == TaskKind::Periodic),
        priority: element.number("priority"),
        watchdog,
        calls: element.all("pouInstance").map(call).collect(),
        ..Task::new(element.get("name"), element.attr_span("name"), kind)
    }
}
