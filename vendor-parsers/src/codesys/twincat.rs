//! TwinCAT 3 object files: POUs, interfaces, types, global lists and tasks.

use std::time::Duration;

use cordon_plc::model::{Body, Member, MemberKind, Pou, Task, TaskCall, TaskKind, Unit};
use cordon_plc::st::Text;

use super::archive::Object;
use crate::file::File;
use crate::scope::Part;
use crate::xml::Element;

pub fn read_object(root: Element, file: &mut File) -> Vec<Part> {
    let mut unit = Unit::default();
    for object in root.children() {
        match object.tag() {
            "POU" | "Itf" => unit.pous.push(pou(object, file)),
            "Task" => unit.tasks.push(task(object)),
            _ if object.child("Declaration").is_some() => {
                let declared = super::globals(object.get("Name"), &declaration(object), file);
                unit.types.extend(declared.types);
                unit.globals.extend(declared.globals);
            }
            _ if root.attr("Encrypted").is_some() || object.tag().starts_with("Encrypted") => {
                let body = file.protected(object.head());
                file.count(&body);
            }
            _ if file.source.suffix() == "tcpou" => {
                file.gap(object.head(), format!("the element `{}` is not read", object.tag()))
            }
            // Screens, text lists and image pools hold no control logic.
            _ => {}
        }
    }
    vec![file.loose(unit)]
}

fn declaration(object: Element<'_>) -> Text<'_> {
    object.child("Declaration").map_or_else(|| Text::empty(object.head()), Element::text)
}

fn pou(object: Element, file: &mut File) -> Pou {
    let mut pou = super::pou(object.get("Name"), object.attr_span("Name"), &declaration(object), file);
    pou.body = body(object, file);
    for child in object.children() {
        let (name, span) = (child.get("Name"), child.attr_span("Name"));
        file.enter(format!("{}.{name}", pou.name));
        match child.tag() {
            "Method" => {
                let method = super::member(MemberKind::Method, name, span, &declaration(child), file);
                pou.members.push(Member { body: body(child, file), ..method });
            }
            "Action" => pou.members.push(Member::new(name, span, MemberKind::Action, body(child, file))),
            "Transition" => {
                pou.members.push(Member::new(name, span, MemberKind::Transition, body(child, file)))
            }
            "Property" => {
                for (tag, kind) in [("Get", MemberKind::Getter), ("Set", MemberKind::Setter)] {
                    let Some(accessor) = child.child(tag) else { continue };
                    let text = super::accessor_declaration(&declaration(child), &declaration(accessor), span);
                    let member = super::member(kind, name, span, &text, file);
                    pou.members.push(Member { body: body(accessor, file), ..member });
                }
            }
            _ => {}
        }
    }
    file.close(pou)
}

fn body(owner: Element, file: &mut File) -> Option<Body> {
    let code = owner.child("Implementation")?.children().next()?;
    let transition = owner.is("Transition").then(|| owner.get("Name"));
    Some(match code.child("XmlArchive/Data/o") {
        Some(archive) => super::archived_body(Object(archive), transition, file),
        None if code.is("ST") => super::st_body(&code.text(), transition, file),
        None => file.unsupported(code.head(), code.tag()),
    })
}

fn task(object: Element) -> Task {
    let names = object.items("PouCall", "Name");
    Task {
        interval: object.value_at("CycleTime").and_then(|time| time.parse().ok()).map(Duration::from_micros),
        priority: object.value_at("Priority").and_then(|priority| priority.parse().ok()),
        calls: names.map(|name| TaskCall::new(name.value(), name.span())).collect(),
        ..Task::new(object.get("Name"), object.attr_span("Name"), TaskKind::Periodic)
    }
}
