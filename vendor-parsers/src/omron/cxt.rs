//! A CX-Programmer project saved as text.

use cordon_findings::Span;
use cordon_plc::model::{
    Body, Controller, Device, Dimension, Expr, Language, Member, MemberKind, Name, NetworkAddress, Origin,
    Pou, PouKind, Project, Role, RungKind, Section, Task, TaskCall, TaskKind, Type, Variable,
};
use rustc_hash::FxHashMap;

use super::mnemonics::{Ladder, address};
use super::tree::{self, Node};
use crate::file::{File, Malformed};
use crate::scope::{Part, Tie};
use crate::text::prose;

/// The inputs and the outputs of the block type of each instance, from the top.
pub type Instances = FxHashMap<Name, [Vec<Name>; 2]>;

pub fn read(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let root = tree::parse(file.source.text()).map_err(|rest| {
        Malformed::at(file.span_of(&rest[..0]), "the project is truncated or damaged: expected `Key:=value;`")
    })?;
    let project = |resource| {
        let project = project(resource, file);
        file.part(project, Tie::Alone)
    };
    Ok(root.all("Resource").map(project).collect())
}

fn project(resource: &Node, file: &mut File) -> Project {
    let mut project = Project::new(resource.get("PLC/Name"), file.dialect);
    project.devices.extend(resource.at("PLC").map(|plc| controller(plc, file)));
    project.globals = resource
        .find_all("GlobalVariables")
        .into_iter()
        .flat_map(|table| symbols(table, Section::Global, file))
        .collect();
    for wrapper in resource.find_all("FunctionBlockWrapper") {
        project
            .pous
            .extend(wrapper.at("FunctionBlock").map(|block| block_type(block, wrapper.get("FBType"), file)));
    }
    let mut instances = Instances::default();
    for global in &project.globals {
        let Some(block) = project.pous.iter().find(|block| global.ty == Type::Named(block.name.clone()))
        else {
            continue;
        };
        let pins = |sections: &[Section]| {
            let pins = block
                .variables
                .iter()
                .filter(|pin| sections.contains(&pin.section) && !pin.name.is_any(&["EN", "ENO"]));
            pins.map(|pin| pin.name.clone()).collect()
        };
        instances
            .insert(global.name.clone(), [pins(&[Section::Input, Section::InOut]), pins(&[Section::Output])]);
    }
    for program in resource.find_all("Program") {
        let pou = self::program(program, &instances, file);
        // Cyclic tasks run one after another, and the numbers below theirs are those of interrupts.
        let is_cyclic = program.get("TaskID").parse().is_ok_and(|id: u32| id >= 256);
        let (name, kind) =
            if is_cyclic { ("Cyclic", TaskKind::Continuous) } else { (pou.name.as_str(), TaskKind::Event) };
        if !project.tasks.iter().any(|task| task.name.is(name)) {
            project.tasks.push(Task::new(name, pou.span, kind));
        }
        project
            .tasks
            .iter_mut()
            .filter(|task| task.name.is(name))
            .for_each(|task| task.calls.push(TaskCall::new(&pou.name, pou.span)));
        project.pous.push(pou);
    }
    project
}

fn controller(plc: &Node, file: &File) -> Device {
    let setting = |key| {
        plc.get("Config").split([';', ']']).find_map(|setting| setting.strip_prefix(key)?.strip_prefix(':'))
    };
    let address = |address: &str| NetworkAddress {
        address: address.to_owned(),
        network: None,
        span: file.span_of(address),
    };
    Device {
        vendor: Some("Omron".to_owned()),
        catalog: setting("DEV").map(|series| format!("{series} {}", setting("CPU").unwrap_or_default())),
        addresses: setting("IPADDR").map(address).into_iter().collect(),
        controller: Some(Controller::default()),
        ..Device::new(plc.get("Name"), file.span_of(plc.get("Name")))
    }
}

/// A row is a name, an address, a type, the type of an instance, a flag and a comment.
fn symbols(table: &Node, section: Section, file: &File) -> Vec<Variable> {
    let symbol = |row: Vec<&str>| {
        let [name, location, ty, block, _, comment @ ..] = row.as_slice() else { return None };
        let span = file.span_of(name);
        let (ty, size) = ty
            .split_once('[')
            .map_or((*ty, 0), |(ty, size)| (ty, size.trim_end_matches(']').parse().unwrap_or(0)));
        let ty = match ty {
            "FUNCTION BLOCK" => Type::named(*block),
            "CHANNEL" | "NUMBER" | "TIMER" | "COUNTER" => Type::Unknown,
            _ if ty.ends_with("_BCD") => Type::Unknown,
            _ => array(Type::named(ty), size, span),
        };
        let always =
            ["P_Off", "P_On"].iter().position(|flag| flag == name).map(|state| Expr::bool(state == 1, span));
        let is_number = row[2] == "NUMBER";
        (!name.is_empty()).then(|| Variable {
            constant: always.is_some() || is_number,
            alias: address(location, span).filter(|_| always.is_none() && !is_number && size == 0),
            initial: always.or_else(|| Some(Expr::int(location.parse().ok().filter(|_| is_number)?, span))),
            comment: prose(&comment.join(",")),
            ..Variable::new(*name, span, section, ty)
        })
    };
    table.rows("VariableList").filter_map(symbol).collect()
}

fn array(element: Type, size: i128, span: Span) -> Type {
    if size == 0 {
        element
    } else {
        Type::Array { dimensions: vec![Dimension::fixed(0, size - 1, span)], element: Box::new(element) }
    }
}

fn is_protected(pou: &Node) -> bool {
    !matches!(pou.get("Protection/Enabled"), "" | "0")
}

fn program(node: &Node, instances: &Instances, file: &mut File) -> Pou {
    let mut pou = Pou::new(node.get("Name"), file.span_of(node.get("Name")), PouKind::Program);
    file.enter(pou.name.as_str());
    pou.variables =
        node.all("LocalVariables").flat_map(|table| symbols(table, Section::Local, file)).collect();
    let mut interlock = None;
    for section in node.find_all("Sec") {
        let (name, span) = (section.get("SecName"), file.span_of(section.get("SecName")));
        file.enter(format!("{}/{name}", pou.name));
        let body = ladder(section.find_all("R"), span, instances, &mut interlock, file);
        pou.members
            .push(Member { role: Role::Main, ..Member::new(name, span, MemberKind::Routine, Some(body)) });
    }
    if pou.members.is_empty() {
        pou.body = Some(if is_protected(node) {
            file.protected(pou.span)
        } else {
            file.unsupported(pou.span, "ST or SFC of CX-Programmer")
        });
    }
    file.close(pou)
}

fn block_type(node: &Node, language: &str, file: &mut File) -> Pou {
    let mut pou = Pou::new(node.get("Name"), file.span_of(node.get("Name")), PouKind::FunctionBlock);
    file.enter(pou.name.as_str());
    for row in node.rows("POUHeader/PouVarList") {
        let [usage, name, ty, _, size, ..] = row[..] else { continue };
        let section = match usage {
            "0" => Section::Local,
            "1" => Section::Input,
            "2" => Section::Output,
            _ => Section::InOut,
        };
        let types = [("0", "BOOL"), ("1", "INT"), ("2", "UINT"), ("7", "WORD"), ("10", "REAL")];
        let ty = types
            .into_iter()
            .find(|(code, _)| *code == ty)
            .map_or(Type::Unknown, |(_, name)| Type::named(name));
        let span = file.span_of(name);
        pou.variables.push(Variable::new(name, span, section, array(ty, size.parse().unwrap_or(0), span)));
    }
    let rungs = node.find_all("FBR");
    pou.body = Some(if rungs.is_empty() && is_protected(node) {
        pou.origin = Origin::Protected;
        file.protected(pou.span)
    } else if language == "FBLadder" {
        ladder(rungs, pou.span, &Instances::default(), &mut None, file)
    } else {
        file.unsupported(pou.span, language)
    });
    file.close(pou)
}

/// A rung is a list of mnemonics, or else cells.
fn ladder(
    rungs: Vec<&Node>,
    span: Span,
    instances: &Instances,
    interlock: &mut Option<Expr>,
    file: &mut File,
) -> Body {
    file.lowered(Language::Ld, span, |file, flow| {
        for (rung, number) in rungs.into_iter().zip(0..) {
            let code = rung.at("SL").map_or(rung.key, |code| code.value.trim());
            let ladder = Ladder { file, interlock };
            let netlist = match rung.at("SL") {
                Some(_) => ladder.mnemonics(code),
                None => ladder.cells(rung, instances),
            };
            netlist.lower(file, flow);
            flow.end_rung(RungKind::Rung, number, Some(rung.get("Com")), file.span_of(code));
        }
    })
}
