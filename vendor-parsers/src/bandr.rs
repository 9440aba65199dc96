//! B&R Automation Studio, which keeps code, variables, types and signatures in separate files of one folder.

use std::collections::BTreeMap;

use cordon_findings::{Source, Sources};
use cordon_plc::model::{
    Address, Controller, Device, Member, MemberKind, Origin, Pou, PouKind, Project, Role, Section, Service,
    Setting, Task, TaskCall, TaskKind, Type, Unit, Variable,
};
use cordon_plc::st::Text;

use crate::file::{File, Malformed};
use crate::scope::{Part, absorb};
use crate::text::{blank_comments, has_word, lines, range_in};
use crate::tree::{Tree, last_part};
use crate::xml::Element;

/// Whether a file lies among those of Automation Studio.
pub fn is_among_its_files(source: &Source, tree: &Tree) -> bool {
    let is_its = |other: &&Source| {
        let suffix = other.file_name().rsplit('.').next().unwrap_or_default();
        crate::text::is_any(suffix, &["var", "fun", "lby", "prg"])
    };
    tree.files_in(source.folder()).iter().any(is_its) || source.text().contains("PROGRAM _CYCLIC")
}

/// Reads `.var`, `.typ` and `.fun`.
pub fn read_declarations(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let mut unit = file.declarations(&Text::whole(file.source));
    unit.pous.iter_mut().for_each(|signature| signature.origin = Origin::Library);
    Ok(vec![file.loose(unit)])
}

/// Reads `Cpu.sw`, which puts programs in task classes.
pub fn read_tasks(root: Element, file: &mut File) -> Vec<Part> {
    let call = |task: Element| {
        let program = task.get("Source").trim_end_matches(".prg").rsplit('.').next().unwrap_or_default();
        TaskCall::new(program, task.attr_span("Source"))
    };
    let task = |class: Element| {
        let kind = if class.get("Name").starts_with("Cyclic") { TaskKind::Periodic } else { TaskKind::Fault };
        Task {
            calls: class.all("Task").map(call).collect(),
            ..Task::new(class.get("Name"), class.attr_span("Name"), kind)
        }
    };
    let tasks = root.all("TaskClass").map(task).filter(|task| !task.calls.is_empty()).collect();
    vec![file.loose(Unit { tasks, ..Unit::default() })]
}

pub fn read_hardware(root: Element, file: &mut File) -> Vec<Part> {
    const SERVICES: [(&str, &str); 2] = [("ActivateOpcUa", "OPC UA"), ("ActivateSnmp", "SNMP")];
    let modules: Vec<Element> = root.all("Module").collect();
    let device = |&module: &Element| {
        let parameter = |id| module.find_all("Parameter").find(|parameter| parameter.get("ID") == id);
        let service = |(id, name): (&str, &str)| {
            let setting = module.find_all("Parameter").find(|parameter| parameter.get("ID") == id)?;
            Some(Service {
                name: name.to_owned(),
                enabled: Setting::new(setting.get("Value") != "0", setting.head()),
            })
        };
        let services = SERVICES.into_iter().filter_map(service).collect();
        let carrier = module.child("Connection").map(|connection| connection.get("TargetModule"));
        let address = |it: Element| cordon_plc::model::NetworkAddress {
            address: it.get("Value").to_owned(),
            network: None,
            span: it.head(),
        };
        Device {
            parent: modules.iter().position(|other| other.attr("Name") == carrier),
            vendor: Some("B&R".to_owned()),
            catalog: module.attr("Type").map(str::to_owned),
            firmware: module
                .attr("Version")
                .map(|version| Setting::new(version.to_owned(), module.attr_span("Version"))),
            addresses: parameter("InternetAddress").map(address).into_iter().collect(),
            controller: parameter("ConfigurationID")
                .map(|_| Controller { services, ..Controller::default() }),
            ..Device::new(module.get("Name"), module.attr_span("Name"))
        }
    };
    let mut part = file.loose(Unit::default());
    part.project.devices = modules.iter().map(device).collect();
    vec![part]
}

/// Reads `IoMap.iom`. Each `::Program:variable AT %IX."module".channel` is kept as a generated global for [`map_io`].
pub fn read_io_map(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let (code, _) = blank_comments(file.source.text());
    let mapping = |line: &str| {
        let (name, channel) = line.split_once(" AT ")?;
        let area = Address::parse(&format!("{}*", channel.trim().get(..2)?))?.area;
        let span = file.source.span(range_in(&code, name));
        Some(Variable {
            mapped: Some(area),
            generated: true,
            ..Variable::new(name.trim_start_matches(':').trim(), span, Section::Global, Type::Unknown)
        })
    };
    let globals = lines(&code).filter_map(mapping).collect();
    Ok(vec![file.loose(Unit { globals, ..Unit::default() })])
}

/// Marks the variables that the I/O map names.
pub fn map_io(project: &mut Project) {
    let mappings: Vec<Variable> = project.globals.extract_if(.., |global| global.generated).collect();
    for mapping in mappings {
        let (variables, name) = match mapping.name.split_once(':') {
            Some((program, name)) => {
                (project.pous.iter_mut().find(|pou| pou.name.is(program)).map(|pou| &mut pou.variables), name)
            }
            None => (Some(&mut project.globals), mapping.name.as_str()),
        };
        // A structure with one mapped field may be both read and written.
        let root = name.split(['.', '[']).next().unwrap_or(name);
        for variable in variables.into_iter().flatten().filter(|variable| variable.name.is(root)) {
            variable.mapped =
                if root == name { mapping.mapped } else { Some(cordon_plc::model::Area::Memory) };
        }
    }
}

/// Makes one part of the files of each folder: a program, a library, or a package with its globals.
pub fn link_folders(parts: Vec<Part>, sources: &Sources) -> Vec<Part> {
    let mut folders: BTreeMap<&str, Part> = BTreeMap::new();
    for part in parts {
        let folder = sources[part.source].folder();
        match folders.get_mut(folder) {
            Some(known) => {
                known.members.extend(part.members);
                absorb(&mut known.project, part.project);
            }
            None => drop(folders.insert(folder, part)),
        }
    }
    for (folder, part) in &mut folders {
        join_signatures(&mut part.project.pous);
        join_program(last_part(folder), part);
        // An action of a library belongs to the blocks that call it.
        for action in std::mem::take(&mut part.members) {
            let calls =
                |pou: &&mut Pou| pou.bodies().any(|body| has_word(sources.slice(body.span), &[&action.name]));
            let mut callers = part.project.pous.iter_mut().filter(calls).peekable();
            if callers.peek().is_none() {
                part.members.push(action);
                continue;
            }
            callers.for_each(|pou| pou.members.push(action.clone()));
        }
    }
    folders.into_values().collect()
}

fn join_signatures(pous: &mut Vec<Pou>) {
    let signatures: Vec<Pou> = pous.extract_if(.., |pou| pou.origin == Origin::Library).collect();
    for mut signature in signatures {
        match pous.iter_mut().find(|pou| pou.name == signature.name) {
            Some(pou) => {
                signature.variables.append(&mut pou.variables);
                (pou.variables, pou.result, pou.comment) =
                    (signature.variables, signature.result, signature.comment);
            }
            None => pous.push(signature),
        }
    }
}

/// `_INIT`, `_CYCLIC` and `_EXIT` are the routines of one program, which has the name and the variables of its folder.
fn join_program(name: &str, part: &mut Part) {
    let routines: Vec<Pou> =
        part.project.pous.extract_if(.., |pou| pou.name.is_any(&["_INIT", "_CYCLIC", "_EXIT"])).collect();
    let Some(first) = routines.first() else { return };
    let mut program = Pou::new(
        if name.is_empty() { part.project.name.as_str() } else { name },
        first.span,
        PouKind::Program,
    );
    program.variables.extend(
        part.project.globals.drain(..).map(|variable| Variable { section: Section::Local, ..variable }),
    );
    for routine in routines {
        let roles = [("_INIT", Role::Startup), ("_EXIT", Role::Fault)];
        let role =
            roles.into_iter().find(|(name, _)| routine.name.is(name)).map_or(Role::Main, |(_, role)| role);
        program.members.push(Member {
            role,
            ..Member::new(routine.name, routine.span, MemberKind::Routine, routine.body)
        });
        program.members.extend(routine.members);
        program.variables.extend(routine.variables);
    }
    program.members.append(&mut part.members);
    part.project.pous.push(program);
}
