//! Who calls whom, what each task reaches, and the order of a scan.
//!
//! Each routine is placed under its first caller, which makes a forest. A walk of one tree is one scan.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::{Access, Uses};
use crate::ir::{Call, Program, RoutineId, Target, VarId};
use crate::model::{MemberKind, Role, Task};

/// Where a routine stands in the forest.
#[derive(Debug, Clone, Copy)]
struct Position {
    tree: u32,
    /// An index of the call sites.
    parent: Option<usize>,
    /// The nearest routine above it, or itself, that was entered on another instance.
    frame: RoutineId,
}

pub struct Calls {
    /// By routine: indexes of the call sites that may run it.
    callers: Vec<Vec<usize>>,
    callees: Vec<Vec<RoutineId>>,
    /// By routine: indexes of the tasks that reach it.
    tasks: Vec<Vec<usize>>,
    positions: Vec<Option<Position>>,
    /// By access: its place in the walk.
    access_order: Vec<u32>,
    /// The places in the walk of the calls whose callee is placed elsewhere.
    detours: Vec<u32>,
    written: Vec<OnceLock<FxHashSet<VarId>>>,
}

/// The routines that a call may run.
pub fn targets(program: &Program, call: &Call) -> Vec<RoutineId> {
    match call.target {
        Target::Pou(pou) => program[pou].entry.clone(),
        Target::Member { routine, overridable: true } => {
            let (mut found, mut pending) = (vec![routine], vec![program[routine].pou]);
            let (mut seen, setter) =
                (FxHashSet::default(), program[routine].kind() == Some(MemberKind::Setter));
            while let Some(pou) = pending.pop() {
                pending.extend(program[pou].derived.iter().filter(|&&derived| seen.insert(derived)));
                found.extend(program.find_member(pou, &call.name, setter).filter(|it| !found.contains(it)));
            }
            found
        }
        Target::Member { routine, .. } => vec![routine],
        Target::Foreign => Vec::new(),
    }
}

/// The routines that a task runs itself, in order.
pub fn scheduled(program: &Program, task: &Task) -> Vec<RoutineId> {
    task.calls
        .iter()
        .filter_map(|call| program.find_pou(&call.pou))
        .flat_map(|pou| program[pou].entry.clone())
        .collect()
}

impl Calls {
    pub fn new(program: &Program, uses: &Uses) -> Self {
        let count = program.routines.len();
        let mut calls = Calls {
            callers: vec![Vec::new(); count],
            callees: vec![Vec::new(); count],
            tasks: vec![Vec::new(); count],
            positions: vec![None; count],
            access_order: vec![0; uses.accesses.len()],
            detours: Vec::new(),
            written: std::iter::repeat_with(OnceLock::new).take(count).collect(),
        };
        for (index, site) in uses.call_sites.iter().enumerate() {
            for callee in targets(program, site.call) {
                calls.callers[callee.index()].push(index);
                calls.callees[site.site.routine.index()].push(callee);
            }
        }
        for callees in &mut calls.callees {
            callees.sort_unstable();
            callees.dedup();
        }
        let (mut tree, mut clock) = (0, 0);
        for (index, task) in program.project.tasks.iter().enumerate() {
            let roots = scheduled(program, task);
            calls
                .reachable(roots.clone())
                .into_iter()
                .for_each(|routine| calls.tasks[routine.index()].push(index));
            roots.into_iter().for_each(|root| calls.place(program, uses, root, tree, &mut clock));
            tree += 1;
        }
        let (mut roots, called): (Vec<_>, Vec<_>) =
            program.source_routines().partition(|routine| calls.callers[routine.index()].is_empty());
        roots.extend(called);
        for root in roots {
            // The main routines of one POU run one after another.
            let entry = &program[program[root].pou].entry;
            let together = if program[root].role() == Role::Main { &entry[..] } else { &[root] };
            together.iter().for_each(|&root| calls.place(program, uses, root, tree, &mut clock));
            tree += 1;
        }
        calls
    }

    /// Walks the routines below `root` that have no place yet, numbering what they do.
    fn place(&mut self, program: &Program, uses: &Uses, root: RoutineId, tree: u32, clock: &mut u32) {
        enum Step {
            Enter(RoutineId, Position),
            Accesses(std::ops::Range<u32>),
        }
        let mut pending = vec![Step::Enter(root, Position { tree, parent: None, frame: root })];
        while let Some(step) = pending.pop() {
            let (routine, position) = match step {
                Step::Accesses(ids) => {
                    for id in ids {
                        *clock += 1;
                        self.access_order[id as usize] = *clock;
                    }
                    continue;
                }
                Step::Enter(routine, position) if self.positions[routine.index()].is_some() => {
                    self.detours.extend(position.parent.map(|_| *clock));
                    continue;
                }
                Step::Enter(routine, position) => (routine, position),
            };
            self.positions[routine.index()] = Some(position);
            let accesses = uses.accesses_in(routine);
            let start = accesses.first().map_or(0, |access| access.id);
            let mut end = start + accesses.len() as u32;
            for index in uses.calls_in(routine).rev() {
                let site = &uses.call_sites[index];
                let before = site.before.clamp(start, end);
                pending.push(Step::Accesses(before..end));
                end = before;
                for callee in targets(program, site.call)
                    .into_iter()
                    .rev()
                    .filter(|&it| program.is_source(program[it].pou))
                {
                    let frame = if site.call.instance.is_some() { callee } else { position.frame };
                    pending.push(Step::Enter(callee, Position { tree, parent: Some(index), frame }));
                }
            }
            pending.push(Step::Accesses(start..end));
        }
    }

    /// The given routines and all that they may call.
    pub fn reachable(&self, mut pending: Vec<RoutineId>) -> FxHashSet<RoutineId> {
        let mut seen: FxHashSet<_> = pending.iter().copied().collect();
        while let Some(routine) = pending.pop() {
            pending.extend(self.callees[routine.index()].iter().filter(|&&callee| seen.insert(callee)));
        }
        seen
    }

    pub fn callers(&self, routine: RoutineId) -> &[usize] {
        &self.callers[routine.index()]
    }

    pub fn tasks(&self, routine: RoutineId) -> &[usize] {
        &self.tasks[routine.index()]
    }

    pub fn parent(&self, routine: RoutineId) -> Option<usize> {
        self.positions[routine.index()]?.parent
    }

    /// Whether it is called from several places, so that its place in the forest tells only part of the story.
    pub fn is_shared(&self, routine: RoutineId) -> bool {
        self.callers(routine).len() > 1
    }

    pub fn tree(&self, routine: RoutineId) -> Option<u32> {
        self.positions[routine.index()].map(|position| position.tree)
    }

    /// Whether two routines run on the same instance.
    pub fn share_instance(&self, first: RoutineId, second: RoutineId) -> bool {
        let frame = |routine: RoutineId| self.positions[routine.index()].map(|position| position.frame);
        frame(first) == frame(second)
    }

    /// Within one tree, a greater number happens later in the scan.
    pub fn order(&self, access: &Access) -> u32 {
        self.access_order[access.id as usize]
    }

    /// Whether code that is placed elsewhere in the forest runs between two accesses.
    pub fn has_detour_between(&self, first: &Access, second: &Access) -> bool {
        let next = self.detours.partition_point(|&detour| detour < self.order(first));
        self.detours.get(next).is_some_and(|&detour| detour < self.order(second))
    }

    /// Whether a call may change a variable other than through its arguments and its instance.
    pub fn may_change(&self, program: &Program, uses: &Uses, call: &Call, var: VarId) -> bool {
        let reaches = program.is_singular(var) || call.instance.is_none() && !program.is_transient(var);
        let written = |routine: RoutineId| {
            self.written[routine.index()].get_or_init(|| {
                let accesses = self.reachable(vec![routine]).into_iter().flat_map(|it| uses.accesses_in(it));
                accesses.filter(|access| access.may_write()).map(|access| access.place.root).collect()
            })
        };
        reaches && targets(program, call).into_iter().any(|routine| written(routine).contains(&var))
    }
}
