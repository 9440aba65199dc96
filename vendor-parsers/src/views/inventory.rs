//! The controllers, modules, addresses, tasks and call tree of a project.

use std::time::Duration;

use cordon_findings::Sources;
use cordon_plc::ir::{self, Program, RoutineId, Target};
use cordon_plc::model::{Area, Device, Extent, IoRange, Project, Task, Type, Variable};
use cordon_plc::print;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Place;

#[derive(Debug, Serialize)]
pub struct Inventory {
    pub project: String,
    pub dialect: String,
    /// Whether the export holds all of a controller's code and tasks.
    pub whole: bool,
    pub pous: usize,
    pub bodies: usize,
    pub globals: usize,
    pub libraries: Vec<String>,
    /// Each one is followed by those below it.
    pub devices: Vec<DeviceEntry>,
    pub io: Vec<PointEntry>,
    pub tasks: Vec<TaskEntry>,
    /// The call trees of the code that no task reaches.
    pub unscheduled: Vec<CallEntry>,
}

#[derive(Debug, Serialize)]
pub struct DeviceEntry {
    pub depth: usize,
    pub name: String,
    pub controller: bool,
    pub vendor: Option<String>,
    pub catalog: Option<String>,
    pub product: Option<String>,
    pub firmware: Option<String>,
    pub slot: Option<u32>,
    pub addresses: Vec<String>,
    /// Its bytes of the process image, such as `I 0..3`.
    pub io: Vec<String>,
    pub inhibited: Option<bool>,
    pub place: Place,
}

/// A variable that is tied to an input, an output or a memory address.
#[derive(Debug, Serialize)]
pub struct PointEntry {
    pub name: String,
    pub address: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub place: Place,
}

#[derive(Debug, Serialize)]
pub struct TaskEntry {
    pub name: String,
    pub kind: String,
    pub interval_ms: Option<f64>,
    pub priority: Option<u32>,
    /// Zero when it is off.
    pub watchdog_ms: Option<f64>,
    pub inhibited: bool,
    pub safety: bool,
    /// Each one is followed by those that it calls.
    pub calls: Vec<CallEntry>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct CallEntry {
    pub depth: usize,
    pub name: String,
    /// Its calls are listed where it first appears.
    pub repeated: bool,
    /// Its code is protected, or not in the export.
    pub unread: bool,
}

impl Inventory {
    pub fn of(project: &Project, sources: &Sources) -> Self {
        let program = Program::new(project);
        let mut tree = CallTree { program: &program, seen: FxHashSet::default() };
        let locals = project
            .pous
            .iter()
            .flat_map(|pou| pou.variables.iter().map(move |it| (format!("{}.", pou.name), it)));
        let variables = project.globals.iter().map(|global| (String::new(), global)).chain(locals);
        Self {
            project: project.name.clone(),
            dialect: format!("{:?}", project.dialect),
            whole: project.extent == Extent::Whole,
            pous: project.pous.len(),
            bodies: project.pous.iter().flat_map(|pou| pou.bodies()).count(),
            globals: project.globals.len(),
            libraries: project.libraries.clone(),
            devices: devices(&project.devices, sources),
            io: variables.filter_map(|(owner, variable)| point(&owner, variable, sources)).collect(),
            tasks: project.tasks.iter().map(|task| tree.task(task)).collect(),
            unscheduled: tree.rest(),
        }
    }
}

fn devices(devices: &[Device], sources: &Sources) -> Vec<DeviceEntry> {
    let mut children = vec![Vec::new(); devices.len()];
    devices
        .iter()
        .enumerate()
        .rev()
        .for_each(|(index, device)| device.parent.iter().for_each(|&parent| children[parent].push(index)));
    // The tops come first, and then whatever a loop of parents has left out.
    let (lower, tops): (Vec<usize>, Vec<usize>) =
        (0..devices.len()).rev().partition(|&index| devices[index].parent.is_some());
    let mut pending: Vec<(usize, usize)> = lower.into_iter().chain(tops).map(|index| (index, 0)).collect();
    let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((index, depth)) = pending.pop() {
        if seen.insert(index) {
            entries.push(device(&devices[index], depth, sources));
            pending.extend(children[index].iter().map(|&child| (child, depth + 1)));
        }
    }
    entries
}

fn letter(area: Area) -> char {
    match area {
        Area::Input => 'I',
        Area::Output => 'Q',
        Area::Memory => 'M',
    }
}

fn device(device: &Device, depth: usize, sources: &Sources) -> DeviceEntry {
    let bytes = |it: &IoRange| {
        format!("{} {}..{}", letter(it.area), it.start_bit / 8, (it.start_bit + it.bits.max(1) - 1) / 8)
    };
    DeviceEntry {
        depth,
        name: device.name.to_string(),
        controller: device.controller.is_some(),
        vendor: device.vendor.clone(),
        catalog: device.catalog.clone(),
        product: device.product.clone(),
        firmware: device.firmware.as_ref().map(|firmware| firmware.value.clone()),
        slot: device.slot,
        addresses: device.addresses.iter().map(|it| it.address.clone()).collect(),
        io: device.io.iter().map(bytes).collect(),
        inhibited: device.inhibited.as_ref().map(|inhibited| inhibited.value),
        place: Place::of(device.span, sources),
    }
}

fn point(owner: &str, variable: &Variable, sources: &Sources) -> Option<PointEntry> {
    // A Logix module tag has colons in its name.
    let channel = variable.alias.as_ref().map(print::expression).filter(|target| target.contains(':'));
    let mapped = variable.mapped.map(|area| format!("%{}*", letter(area)));
    let address = variable.address.as_ref().map(ToString::to_string).or(channel).or(mapped)?;
    let ty = if variable.ty == Type::Unknown { String::new() } else { print::ty(&variable.ty) };
    let ty = ty.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(PointEntry {
        name: format!("{owner}{}", variable.name),
        address,
        ty,
        place: Place::of(variable.span, sources),
    })
}

struct CallTree<'a, 'p> {
    program: &'a Program<'p>,
    seen: FxHashSet<RoutineId>,
}

/// A routine, or the name of a POU that has no code here.
type Callee = Result<RoutineId, String>;

impl CallTree<'_, '_> {
    fn task(&mut self, task: &Task) -> TaskEntry {
        let milliseconds = |time: Option<Duration>| time.map(|time| time.as_micros() as f64 / 1000.0);
        let entry = |call: &cordon_plc::model::TaskCall| {
            self.program.find_pou(&call.pou).map_or(vec![Err(call.pou.to_string())], |pou| self.entry(pou))
        };
        let roots = task.calls.iter().flat_map(entry).collect();
        TaskEntry {
            name: task.name.to_string(),
            kind: format!("{:?}", task.kind).to_lowercase(),
            interval_ms: milliseconds(task.interval),
            priority: task.priority,
            watchdog_ms: milliseconds(task.watchdog),
            inhibited: task.inhibited,
            safety: task.safety,
            calls: self.walk(roots),
        }
    }

    /// The routines that nothing has listed yet, from those that nothing calls.
    fn rest(&mut self) -> Vec<CallEntry> {
        let all: Vec<RoutineId> =
            self.program.source_routines().filter(|&routine| self.program[routine].body.is_some()).collect();
        let called: FxHashSet<RoutineId> =
            all.iter().flat_map(|&routine| self.callees(routine)).flatten().collect();
        let (inner, tops): (Vec<_>, Vec<_>) = all.into_iter().partition(|routine| called.contains(routine));
        let mut entries = Vec::new();
        for routine in tops.into_iter().chain(inner) {
            if !self.seen.contains(&routine) {
                entries.extend(self.walk(vec![Ok(routine)]));
            }
        }
        entries
    }

    fn entry(&self, pou: ir::PouId) -> Vec<Callee> {
        match &self.program[pou] {
            ir::Pou { standard: true, .. } => Vec::new(),
            ir::Pou { entry, decl, .. } if entry.is_empty() => vec![Err(decl.name.to_string())],
            ir::Pou { entry, .. } => entry.iter().copied().map(Ok).collect(),
        }
    }

    /// In the order of their first calls.
    fn callees(&self, routine: RoutineId) -> Vec<Callee> {
        let mut callees = Vec::new();
        let mut add = |expr: &ir::Expr| match expr.call().map(|call| &call.target) {
            Some(&Target::Pou(pou)) => callees.extend(self.entry(pou)),
            Some(&Target::Member { routine, .. }) if !self.program[self.program[routine].pou].standard => {
                callees.push(Ok(routine))
            }
            _ => {}
        };
        ir::walk(&self.program[routine].code, &mut |statement| {
            statement.for_each_expr(&mut |expr| expr.walk(&mut add))
        });
        let mut seen = FxHashSet::default();
        callees.retain(|callee| seen.insert(callee.clone()));
        callees
    }

    fn walk(&mut self, roots: Vec<Callee>) -> Vec<CallEntry> {
        let mut pending: Vec<(Callee, usize)> = roots.into_iter().rev().map(|root| (root, 0)).collect();
        let mut entries = Vec::new();
        while let Some((callee, depth)) = pending.pop() {
            entries.push(match callee {
                Err(name) => CallEntry { depth, name, repeated: false, unread: true },
                Ok(routine) => {
                    let repeated = !self.seen.insert(routine);
                    if !repeated {
                        pending.extend(
                            self.callees(routine).into_iter().rev().map(|callee| (callee, depth + 1)),
                        );
                    }
                    let unread = self.program[routine].body.is_none() || self.program[routine].has_gap();
                    CallEntry { depth, name: self.program.symbol(routine, None), repeated, unread }
                }
            });
        }
        entries
    }
}
