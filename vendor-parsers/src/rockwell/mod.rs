//! Rockwell Logix 5000. An L5K file is rewritten as L5X, so one reader serves both.

mod chart;
mod hardware;
mod instruction;
pub mod l5k;
mod ladder;
mod sheet;
mod tags;

use std::time::Duration;

use cordon_plc::model::{
    Body, BodyState, Expr, ExprKind, Extent, Language, Member, MemberKind, Name, Origin, Pou, PouKind,
    Project, Role, Task, TaskCall, TaskKind, Variable,
};
use cordon_plc::st::Text;
use rustc_hash::FxHashMap;

use crate::file::File;
use crate::scope::{Part, Tie};
use crate::text::is_any;
use crate::xml::Element;

/// What the routines of one export need to know of it, and what they tell of it.
#[derive(Default)]
struct Context {
    /// The export is of a whole controller, so code that it leaves out is lost.
    whole: bool,
    /// For each Add-On Instruction, whether it may set `EnableOut` itself.
    instructions: FxHashMap<Name, bool>,
    /// The current program runs its online edits in place of the logic that they replace.
    testing_edits: bool,
    /// The presets that rungs state for timers and counters.
    presets: FxHashMap<Name, Expr>,
    /// The stored actions of the current program's charts.
    actions: Vec<Member>,
}

pub fn read_l5x(root: Element, file: &mut File) -> Vec<Part> {
    // A module export has no controller around it.
    let controller = root.child("Controller").unwrap_or(root);
    let mut project = file.project();
    project.name = controller.attr("Name").unwrap_or(file.stem()).to_owned();
    if root.get("TargetType") == "Controller" && controller.get("Use") != "Context" {
        project.extent = Extent::Whole;
    }
    project.types.extend(controller.items("DataTypes", "DataType").filter_map(tags::data_type));
    project.globals = tags::declared(controller, None, file);
    tags::map_safety_tags(controller, &mut project.globals);
    hardware::read(controller, &mut project);

    let definitions = || controller.all("AddOnInstructionDefinitions").flat_map(Element::children);
    let mut context = Context { whole: project.extent == Extent::Whole, ..Context::default() };
    for definition in definitions() {
        let routines = definition.child("Routines").map(|routines| routines.raw().to_ascii_lowercase());
        let sets_enable = routines.is_none_or(|code| code.contains("enableout"));
        context.instructions.insert(definition.get("Name").into(), sets_enable);
    }
    for element in definitions().chain(controller.all("Programs").flat_map(Element::children)) {
        if element.attr("Name").is_some() {
            project.pous.push(pou(element, &mut context, file));
        }
    }
    tags::apply_presets(&mut project.globals, &mut context.presets);
    project.tasks.extend(controller.items("Tasks", "Task").filter_map(task));
    schedule_handlers(controller, &mut project);
    connect_parameters(controller, &mut project, file);
    vec![file.part(project, Tie::Alone)]
}

fn pou(element: Element, context: &mut Context, file: &mut File) -> Pou {
    let is_program = element.parent().is_some_and(|list| list.is("Programs"));
    let kind = if is_program { PouKind::Program } else { PouKind::FunctionBlock };
    let mut pou = Pou::new(element.get("Name"), element.attr_span("Name"), kind);
    file.enter(pou.name.as_str());
    pou.safety = element.get("Class") == "Safety";
    pou.disabled = element.flag("Disabled");
    pou.comment = tags::description(element);
    pou.variables = tags::declared(element, Some(&pou), file);
    context.testing_edits = element.flag("TestEdits");
    if element.is("EncodedData") {
        pou.origin = Origin::Protected;
        pou.body = Some(file.protected(element.head()));
    }
    for attribute in ["MainRoutineName", "FaultRoutineName"] {
        let name = element.get(attribute);
        let mut routines = element.all("Routines").flat_map(Element::children);
        if context.whole && !name.is_empty() && !routines.any(|it| it.get("Name").eq_ignore_ascii_case(name))
        {
            let span = element.attr_span(attribute);
            file.gap(span, format!("the routine `{name}` is not in this export"));
            let body = Body::unread(Language::St, span, BodyState::Unsupported);
            let member = Member::new(name, span, MemberKind::Routine, Some(body));
            pou.members.push(Member { role: role(name, element), ..member });
        }
    }
    for routine in element.all("Routines").flat_map(Element::children) {
        let Some(name) = routine.attr("Name") else { continue };
        file.enter(format!("{}/{name}", pou.name));
        let body = routine_body(routine, context, file);
        let member = Member::new(name, routine.attr_span("Name"), MemberKind::Routine, body);
        pou.members.push(Member { role: role(name, element), ..member });
    }
    if matches!(element.get("Use"), "Context" | "Reference") && pou.bodies().next().is_none() {
        pou.origin = Origin::Library;
    }
    tags::apply_presets(&mut pou.variables, &mut context.presets);
    let mut pou = file.close(pou);
    pou.members.append(&mut context.actions);
    pou
}

fn role(routine: &str, owner: Element) -> Role {
    const PHASE_STATES: &[&str] = &["Running", "Holding", "Restarting", "Stopping", "Aborting", "Resetting"];
    let named_by = |attribute| routine.eq_ignore_ascii_case(owner.get(attribute));
    if owner.is("AddOnInstructionDefinition") {
        return match routine.to_ascii_lowercase().as_str() {
            "logic" => Role::Main,
            "prescan" if owner.flag("ExecutePrescan") => Role::Startup,
            "postscan" if owner.flag("ExecutePostscan") => Role::Fault,
            "enableinfalse" if owner.flag("ExecuteEnableInFalse") => Role::Disabled,
            _ => Role::None,
        };
    }
    if named_by("MainRoutineName") || named_by("PreStateRoutineName") {
        Role::Main
    } else if named_by("FaultRoutineName")
        || (owner.get("Type") == "EquipmentPhase" && is_any(routine, PHASE_STATES))
    {
        // The controller picks one state routine of a phase, so like a fault routine it has no fixed turn.
        Role::Fault
    } else {
        Role::None
    }
}

/// `None` for a routine that the export only refers to.
fn routine_body(routine: Element, context: &mut Context, file: &mut File) -> Option<Body> {
    if routine.is("EncodedData") || routine.child("EncodedData").is_some() {
        return Some(file.protected(routine.head()));
    }
    let mut versions = routine.children().filter(|child| child.tag().ends_with("Content"));
    let Some(content) = versions.next() else {
        let language = match routine.attr("Type")? {
            "RLL" => Language::Ld,
            "FBD" => Language::Fbd,
            "SFC" => Language::Sfc,
            "ST" => Language::St,
            other => return Some(file.unsupported(routine.head(), other)),
        };
        return Some(Body::new(language, routine.span(), Vec::new()));
    };
    let others: Vec<Element> = versions.collect();
    let tested = others.iter().find(|other| context.testing_edits && other.get("OnlineEditType") == "Test");
    let content = tested.copied().unwrap_or(content);
    let mut body = match content.tag() {
        "RLLContent" => ladder::body(content, context, file),
        "STContent" => file.st_body(&st_text(content)),
        "FBDContent" => sheet::body(content, file),
        "SFCContent" => chart::body(content, context, file),
        other => file.unsupported(content.head(), other),
    };
    body.pending_edit = others.first().map(|other| other.head());
    Some(body)
}

/// The lines within an element as one text.
fn st_text(holder: Element) -> Text<'static> {
    let mut text = Text::empty(holder.head());
    holder.find_all("Line").for_each(|line| line.push_line(&mut text));
    text
}

fn task(element: Element) -> Option<Task> {
    let kind = match element.attr("Type")?.to_ascii_uppercase().as_str() {
        "CONTINUOUS" => TaskKind::Continuous,
        "PERIODIC" => TaskKind::Periodic,
        _ => TaskKind::Event,
    };
    let time = |name| Duration::try_from_secs_f64(element.number::<f64>(name)? / 1000.0).ok();
    let programs = element.items("ScheduledPrograms", "ScheduledProgram");
    let event = element.child("EventInfo").unwrap_or(element);
    let trigger = format!("{} {}", event.get("EventTrigger"), event.get("EventTag"));
    Some(Task {
        holds_outputs: element.flag("DisableUpdateOutputs"),
        trigger: (kind == TaskKind::Event).then(|| trigger.trim().to_owned()),
        interval: time("Rate").filter(|_| kind == TaskKind::Periodic),
        priority: element.number("Priority"),
        watchdog: time("Watchdog"),
        inhibited: element.flag("InhibitTask"),
        safety: element.get("Class") == "Safety",
        calls: programs
            .map(|program| TaskCall::new(program.get("Name"), program.attr_span("Name")))
            .collect(),
        ..Task::new(element.get("Name"), element.attr_span("Name"), kind)
    })
}

fn schedule_handlers(controller: Element, project: &mut Project) {
    let handlers = [
        ("MajorFaultProgram", "Controller Fault Handler", TaskKind::Fault),
        ("PowerLossProgram", "Power-Up Handler", TaskKind::Startup),
    ];
    for (attribute, name, kind) in handlers {
        if let Some(program) = controller.attr(attribute) {
            let span = controller.attr_span(attribute);
            project
                .tasks
                .push(Task { calls: vec![TaskCall::new(program, span)], ..Task::new(name, span, kind) });
        }
    }
}

fn connect_parameters(controller: Element, project: &mut Project, file: &mut File) {
    for connection in controller.items("ParameterConnections", "ParameterConnection") {
        if connection.attr("EndPoint1").is_none() {
            continue;
        }
        let ends = ["EndPoint1", "EndPoint2"].map(|end| file.operand(connection, end));
        for (own, other) in [(&ends[0], &ends[1]), (&ends[1], &ends[0])] {
            let ExprKind::Member(program, parameter) = &own.kind else { continue };
            let ExprKind::Name(program, _) = &program.kind else { continue };
            let calls = project.tasks.iter_mut().flat_map(|task| &mut task.calls);
            for call in calls.filter(|call| call.pou == *program) {
                call.connections.push((parameter.clone(), other.clone()));
            }
        }
    }
}

fn find<'a>(variables: &'a mut [Variable], name: &Name) -> Option<&'a mut Variable> {
    variables.iter_mut().find(|variable| variable.name == *name)
}
