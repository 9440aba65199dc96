//! The native export of CODESYS 3: a flat list of objects, each of which names its parent.

use std::time::Duration;

use cordon_plc::model::{
    Body, Controller, Device, Extent, Member, MemberKind, Pou, PouKind, Project, Setting, Task, TaskCall,
    TaskKind,
};
use cordon_plc::st::Text;
use rustc_hash::FxHashMap;

use super::archive::Object;
use crate::file::File;
use crate::scope::{Part, Tie};
use crate::text::{blank_comments, duration, has_word};
use crate::xml::Element;

#[derive(Clone, Copy)]
struct Entry<'a> {
    meta: Object<'a>,
    object: Object<'a>,
}

impl<'a> Entry<'a> {
    fn name(self) -> &'a str {
        self.meta.get("Name")
    }

    fn span(self) -> cordon_findings::Span {
        self.meta.field("Name").map_or(self.meta.span(), |name| name.0.span())
    }

    fn declaration(self) -> Text<'static> {
        self.object.field("Interface/TextDocument").map_or_else(|| Text::empty(self.span()), Object::lines)
    }

    fn body(self, is_transition: bool, file: &mut File) -> Option<Body> {
        let code = self.object.field("Implementation")?;
        Some(super::archived_body(code, is_transition.then(|| self.name()), file))
    }
}

struct Export<'a> {
    children: FxHashMap<&'a str, Vec<Entry<'a>>>,
}

pub fn read(root: Element, file: &mut File) -> Vec<Part> {
    let lists = root
        .all("StructuredView")
        .flat_map(Element::children)
        .flat_map(|view| Object(view).items("EntryList"));
    let entries: Vec<Entry> = lists
        .filter_map(|entry| Some(Entry { meta: entry.field("MetaObject")?, object: entry.field("Object")? }))
        .collect();
    let mut export =
        Export { children: entries.iter().map(|entry| (entry.meta.get("Guid"), Vec::new())).collect() };
    let mut tops = Vec::new();
    for entry in entries {
        export.children.get_mut(entry.meta.get("ParentGuid")).unwrap_or(&mut tops).push(entry);
    }
    // Each controller is a project, and sees the objects that belong to none.
    let (controllers, shared): (Vec<_>, Vec<_>) =
        tops.into_iter().partition(|entry| entry.object.has("DefaultDeviceInfo"));
    let mut common = file.project();
    shared.into_iter().for_each(|entry| export.add(entry, None, &mut common, file));
    if controllers.is_empty() {
        return vec![file.part(common, Tie::Loose)];
    }
    let project = |entry: Entry<'_>| {
        let mut project = Project { name: entry.name().to_owned(), extent: Extent::Whole, ..common.clone() };
        export.add(entry, None, &mut project, file);
        file.part(project, Tie::Alone)
    };
    controllers.into_iter().map(project).collect()
}

impl<'a> Export<'a> {
    /// Each list is given out once, so a loop of parents cannot go on for ever.
    fn take_children(&mut self, entry: Entry) -> Vec<Entry<'a>> {
        self.children.remove(entry.meta.get("Guid")).unwrap_or_default()
    }

    fn add(&mut self, entry: Entry, mut device: Option<usize>, project: &mut Project, file: &mut File) {
        let (object, declaration) = (entry.object, entry.declaration());
        let (code, _) = blank_comments(declaration.as_str());
        let declares = |words| has_word(&code, words);
        if declares(&["PROGRAM", "FUNCTION", "FUNCTION_BLOCK", "INTERFACE"])
            && !declares(&["END_TYPE", "VAR_GLOBAL", "METHOD", "PROPERTY"])
        {
            let mut pou = super::pou(entry.name(), entry.span(), &declaration, file);
            pou.body = entry.body(false, file);
            self.take_children(entry).into_iter().for_each(|child| self.member(child, &mut pou, file));
            return project.pous.push(file.close(pou));
        } else if object.has("Implementation") || declares(&["PROPERTY", "METHOD"]) {
            // A member that was exported without its POU.
            let mut pou = Pou::new(file.stem(), entry.span(), PouKind::FunctionBlock);
            self.member(entry, &mut pou, file);
            return project.pous.push(file.close(pou));
        } else if object.has("Interface") {
            project.add(super::globals(entry.name(), &declaration, file));
        } else if object.has("Kindoftask") {
            project.tasks.push(task(entry));
        } else if object.has("DefaultDeviceInfo") {
            project.devices.push(self::device(entry, device));
            device = Some(project.devices.len() - 1);
        } else if object.has("PlaceholderRedirectionTable") {
            let names = object.items("Items").flat_map(|item| {
                ["DefaultResolution", "Name"]
                    .map(|key| item.get(key))
                    .into_iter()
                    .find(|name| !name.is_empty())
            });
            project.libraries.extend(names.map(str::to_owned));
        }
        self.take_children(entry).into_iter().for_each(|child| self.add(child, device, project, file));
    }

    fn member(&mut self, entry: Entry, pou: &mut Pou, file: &mut File) {
        const TRANSITION: &str = "a10c6218";
        let (name, span, declaration) = (entry.name(), entry.span(), entry.declaration());
        file.enter(format!("{}.{name}", pou.name));
        let children = self.take_children(entry);
        if has_word(&blank_comments(declaration.as_str()).0, &["PROPERTY"])
            && !entry.object.has("Implementation")
        {
            for accessor in children {
                let kind = if accessor.name().eq_ignore_ascii_case("Set") {
                    MemberKind::Setter
                } else {
                    MemberKind::Getter
                };
                let text = super::accessor_declaration(&declaration, &accessor.declaration(), span);
                let member = super::member(kind, name, span, &text, file);
                pou.members.push(Member { body: accessor.body(false, file), ..member });
            }
            return;
        }
        let is_transition = entry.meta.get("TypeGuid").starts_with(TRANSITION);
        if !declaration.as_str().trim().is_empty() && !is_transition {
            let method = super::member(MemberKind::Method, name, span, &declaration, file);
            pou.members.push(Member { body: entry.body(false, file), ..method });
        } else if entry.object.has("Implementation") {
            let kind = if is_transition { MemberKind::Transition } else { MemberKind::Action };
            pou.members.push(Member::new(name, span, kind, entry.body(is_transition, file)));
        }
        // A folder.
        children.into_iter().for_each(|child| self.member(child, pou, file));
    }
}

pub fn task_kind(kind: &str) -> TaskKind {
    match kind {
        "Cyclic" => TaskKind::Periodic,
        "Freewheeling" => TaskKind::Continuous,
        _ => TaskKind::Event,
    }
}

fn task(entry: Entry) -> Task {
    let object = entry.object;
    let time = |path| object.field(path).and_then(|time| duration(time.get("Time"), time.get("Unit")));
    let kind = task_kind(object.get("Kindoftask"));
    Task {
        interval: time("Interval").filter(|_| kind == TaskKind::Periodic),
        priority: object.get("Priority").parse().ok(),
        watchdog: if object.flag("Watchdog/Enabled") { time("Watchdog/Time") } else { Some(Duration::ZERO) },
        calls: object.items("PouList").map(|call| TaskCall::new(call.get("Name"), call.span())).collect(),
        ..Task::new(entry.name(), entry.span(), kind)
    }
}

fn device(entry: Entry, parent: Option<usize>) -> Device {
    let object = entry.object;
    let text =
        |path| Some(object.get(path)).filter(|text| !matches!(*text, "" | "???" | "-")).map(str::to_owned);
    Device {
        parent,
        vendor: text("DefaultDeviceInfo/Vendor"),
        catalog: text("DefaultDeviceInfo/OrderNumber"),
        product: text("DefaultDeviceInfo/Name"),
        firmware: object
            .field("Id/Version")
            .map(|version| Setting::new(version.value().to_owned(), version.0.span())),
        inhibited: object
            .field("Disable")
            .map(|disable| Setting::new(object.flag("Disable"), disable.0.span())),
        controller: parent.is_none().then(Controller::default),
        ..Device::new(entry.name(), entry.span())
    }
}
