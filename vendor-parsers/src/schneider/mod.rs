//! Schneider Control Expert and Unity Pro: a whole `.xef`, or an export of one section, type or list.

mod chart;
mod declarations;
mod drawing;
mod hardware;

use std::time::Duration;

use cordon_plc::model::{
    Body, Extent, Member, MemberKind, Origin, Pou, PouKind, Project, Role, Section, Stmt, StmtKind, Task,
    TaskCall, TaskKind, Type, TypeDecl, Variable,
};

use crate::file::File;
use crate::lower::{il, transition_body};
use crate::scope::{Part, Tie};
use crate::xml::Element;

pub fn read(root: Element, file: &mut File) -> Vec<Part> {
    let mut project = file.project();
    let is_whole = matches!(root.tag(), "FEFExchangeFile" | "ZEFExchangeFile");
    project.extent = if is_whole { Extent::Whole } else { Extent::Fragment };
    project.devices = hardware::devices(root);
    project.tasks.extend(root.find_all("taskDesc").map(task));
    let mut sections = Vec::new();
    for element in root.children() {
        match element.tag() {
            "dataBlock" => project.globals.extend(declarations::list(element, Section::Global, file)),
            "FBSource" | "EFBSource" | "EFSource" => project.pous.push(block_type(element, file)),
            "DDTSource" => {
                let fields = element
                    .all("structure")
                    .flat_map(|list| declarations::list(list, Section::Local, file))
                    .collect();
                let ty = element
                    .child("array")
                    .map_or(Type::Struct { extends: None, fields }, |array| file.ty(&array.text()));
                project.types.push(TypeDecl {
                    name: element.get("DDTName").into(),
                    span: element.attr_span("DDTName"),
                    ty,
                    initial: None,
                });
            }
            "logicConf" => {
                for resource in element.all("resource") {
                    // The process and the safe program of a safety controller each have their own variables.
                    let (list, safety) =
                        (Some(resource.get("resName").into()), resource.get("resName") == "safe");
                    let own = declarations::interface(resource, file).into_iter();
                    project.globals.extend(own.map(|it| Variable {
                        section: Section::Global,
                        list: list.clone(),
                        safety,
                        ..it
                    }));
                }
            }
            _ => sections.extend(element.subtree().filter(|it| it.child("identProgram").is_some())),
        }
    }
    add_sections(root, sections, &mut project, file);
    vec![file.part(project, Tie::Alone)]
}

fn task(element: Element) -> Task {
    let time = |name| element.number(name).map(Duration::from_millis);
    let kind = match element.get("taskType") {
        "cyclic" => TaskKind::Continuous,
        "periodic" => TaskKind::Periodic,
        _ => TaskKind::Event,
    };
    Task {
        interval: time("valueType").filter(|_| kind == TaskKind::Periodic),
        watchdog: time("maxExecTime"),
        safety: element.get("task") == "SAFE",
        ..Task::new(element.get("task"), element.attr_span("task"), kind)
    }
}

/// The sections of a task are the routines of a program that has the task's name.
fn add_sections(root: Element, mut sections: Vec<Element>, project: &mut Project, file: &mut File) {
    let schedule: Vec<Element> = root.find_all("sectionDesc").collect();
    let ident =
        |section: Element<'_>, name| section.child("identProgram").map_or("", |it| it.get(name)).to_owned();
    let turn =
        |section: Element| schedule.iter().position(|entry| entry.get("name") == ident(section, "name"));
    sections.sort_by_cached_key(|&section| turn(section));
    let mut programs: Vec<Pou> = Vec::new();
    for section in sections {
        let Some(identity) = section.child("identProgram") else { continue };
        let unit = section.ancestors().find(|holder| holder.is("programUnit"));
        let task = identity.attr("task").unwrap_or(identity.get("name"));
        let name = unit.and_then(|unit| unit.subtree().find_map(|it| it.attr("name"))).unwrap_or(task);
        let index = programs.iter().position(|program| program.name.is(name)).unwrap_or_else(|| {
            let span = identity.attr_span("task");
            if !project.tasks.iter().any(|known| known.name.is(task)) {
                project.tasks.push(Task::new(
                    task,
                    span,
                    if task == "MAST" { TaskKind::Continuous } else { TaskKind::Event },
                ));
            }
            project
                .tasks
                .iter_mut()
                .filter(|known| known.name.is(task))
                .for_each(|known| known.calls.push(TaskCall::new(name, span)));
            let variables = unit.map(|unit| declarations::interface(unit, file)).unwrap_or_default();
            programs.push(Pou {
                safety: task == "SAFE",
                variables,
                ..Pou::new(name, span, PouKind::Program)
            });
            programs.len() - 1
        });
        let settings = turn(section).map_or(identity, |turn| schedule[turn]);
        let role = if identity.get("type") == "SR" { Role::None } else { Role::Main };
        add_section(section, identity, settings, role, &mut programs[index], file);
        file.give_generated(&mut programs[index]);
    }
    project.pous.extend(programs.into_iter().map(|program| file.close(program)));
}

fn add_section(
    section: Element,
    identity: Element,
    settings: Element,
    role: Role,
    pou: &mut Pou,
    file: &mut File,
) {
    let (name, span) = (identity.get("name"), identity.attr_span("name"));
    file.enter(format!("{}/{name}", pou.name));
    let mut code = body(section, None, file);
    if let Some(code) = code.as_mut().filter(|_| settings.attr("activationCondition").is_some()) {
        let condition = file.operand(settings, "activationCondition");
        let (span, inverse) = (condition.span, !matches!(settings.get("logicCondition"), "" | "standard"));
        let skipped = if inverse { condition } else { condition.negated() };
        code.statements.insert(0, Stmt::when(skipped, vec![Stmt::new(StmtKind::Return, span)], span));
    }
    pou.members.push(Member { role, ..Member::new(name, span, MemberKind::Routine, code) });
    for part in section.children() {
        let (name, span) = (part.get("name"), part.attr_span("name"));
        match part.tag() {
            "actionSource" => {
                pou.members.push(Member::new(name, span, MemberKind::Action, body(part, None, file)))
            }
            "transitionSource" => pou.members.push(Member::new(
                name,
                span,
                MemberKind::Transition,
                body(part, Some(name), file),
            )),
            _ => {}
        }
    }
}

fn block_type(element: Element, file: &mut File) -> Pou {
    let key = ["nameOfFBType", "nameOfEFBType", "nameOfEFType"]
        .into_iter()
        .find(|key| element.attr(key).is_some())
        .unwrap_or("name");
    let kind = if element.is("EFSource") { PouKind::Function } else { PouKind::FunctionBlock };
    let mut pou = Pou::new(element.get(key), element.attr_span(key), kind);
    file.enter(pou.name.as_str());
    pou.comment = element.value_at("comment").and_then(crate::text::prose);
    pou.variables = declarations::interface(element.child("ExternalToolsOnly").unwrap_or(element), file);
    if kind == PouKind::Function {
        // `nin` is the hidden number of inputs, and a single output is the return value.
        pou.variables.retain(|variable| !variable.name.is("nin"));
        if pou.variables.iter().filter(|variable| variable.section == Section::Output).count() == 1 {
            pou.result = pou
                .variables
                .extract_if(.., |variable| variable.section == Section::Output)
                .next()
                .map(|output| output.ty);
        }
    }
    if let Some(cipher) = element.child("crypted") {
        pou.origin = Origin::Protected;
        pou.body = Some(file.protected(cipher.head()));
    } else if !element.is("FBSource") {
        pou.origin = Origin::Library;
    }
    element
        .all("FBProgram")
        .for_each(|section| add_section(section, section, section, Role::Main, &mut pou, file));
    file.close(pou)
}

/// `transition` is the name of the transition that the code belongs to, if it does.
fn body(holder: Element, transition: Option<&str>, file: &mut File) -> Option<Body> {
    let code = holder.children().find(|code| code.tag().ends_with("Source") || code.is("crypted"))?;
    Some(match (code.tag(), transition) {
        ("STSource", Some(name)) => transition_body(name, &code.text(), file),
        ("STSource", None) => file.st_body(&code.text()),
        ("ILSource", _) => il::body(&code.text(), transition, file),
        ("FBDSource", _) => drawing::blocks(code, file),
        ("LDSource", _) => drawing::ladder(code, file),
        ("chartSource", _) => chart::body(holder, file),
        ("crypted", _) => file.protected(code.head()),
        (other, _) => file.unsupported(code.head(), other),
    })
}
