//! One scan as a transition system, cut down to what a property depends on.

use rustc_hash::FxHashSet;

use crate::exec::Machine;
use crate::exec::memory::{CellId, Memory};
use crate::exec::term::{Node, Sort, Term};
use crate::ir::{Owner, PouId, Value, Var, VarKind};
use crate::model::{Access, Area, Section};

/// A cell that lasts from scan to scan.
pub struct State {
    pub cell: CellId,
    pub sort: Sort,
    /// What it holds when a scan starts, and when it ends.
    pub now: Term,
    pub next: Term,
    pub initial: Option<Value>,
    /// The bits that the world may set before each scan.
    pub free: u64,
}

pub struct System<'m, 'a> {
    pub memory: &'m Memory<'a>,
    pub states: Vec<State>,
    /// Every term that matters, operands first.
    pub terms: Vec<Term>,
    /// True at the end of a scan that breaks the property.
    pub bad: Term,
}

impl<'m, 'a> System<'m, 'a> {
    /// `machine` has run one scan of `pous` on variables.
    pub fn new(machine: &'m Machine<'a>, pous: &[PouId], bad: Term) -> Self {
        let memory = &machine.memory;
        let (mut seen, mut pending, mut states) = (FxHashSet::from_iter([bad]), vec![bad], Vec::new());
        while let Some(term) = pending.pop() {
            let node = memory.terms.node(term);
            let mut needed: Vec<Term> = node.operands().collect();
            if let Node::State(cell) = *node {
                let (sort, free) = (memory.terms.sort(term), free_bits(machine, pous, cell));
                let next = memory.cells[cell].value.filter(|_| free != u64::MAX).unwrap_or(term);
                states.push(State {
                    cell,
                    sort,
                    now: term,
                    next,
                    initial: memory.initial_value(cell, sort),
                    free,
                });
                needed.push(next);
            }
            pending.extend(needed.into_iter().filter(|&term| seen.insert(term)));
        }
        let mut terms: Vec<Term> = seen.into_iter().collect();
        terms.sort_unstable();
        states.sort_by_key(|state| state.cell);
        Self { memory, states, terms, bad }
    }

    /// The states that a trace may set. What a library block writes is free too, but is no input.
    pub fn inputs(&self) -> impl Iterator<Item = &State> {
        self.states.iter().filter(|state| state.free != 0 && !self.memory.cells[state.cell].spoiled)
    }

    /// What is not modelled, among the things that the property depends on.
    pub fn abstractions(&self) -> Vec<&str> {
        let mut seen = FxHashSet::default();
        let reasons = self.terms.iter().rev().filter_map(|&term| self.memory.terms.reason(term));
        reasons.filter(|reason| seen.insert(*reason)).collect()
    }
}

/// Inputs are free, and so is whatever logic never sets, unless its declaration gives it a value to keep.
fn free_bits(machine: &Machine, pous: &[PouId], id: CellId) -> u64 {
    let (program, memory) = (machine.program, &machine.memory);
    let vars: Vec<&Var> = memory.lineage(id).filter_map(|cell| cell.var).map(|var| &program[var]).collect();
    let Some(root) = vars.last() else { return 0 };
    let of_subject =
        pous.iter().flat_map(|&pou| program.lineage(pou)).any(|pou| root.owner == Owner::Pou(pou));
    if vars.iter().any(|var| var.area == Some(Area::Input))
        || of_subject && matches!(root.section, Section::Input | Section::InOut)
    {
        return u64::MAX;
    }
    let cell = &memory.cells[id];
    let decls = || vars.iter().filter_map(|var| var.decl);
    let writable = decls().any(|decl| decl.access == Some(Access::ReadWrite))
        || vars.iter().any(|var| var.area == Some(Area::Memory));
    let stated = memory.has_stated_value(id);
    let in_instance = vars[..vars.len() - 1].iter().find_map(|var| match var.owner {
        Owner::Pou(pou) => Some((var.section, program[pou].standard)),
        _ => None,
    });
    let kept = match in_instance {
        _ if vars
            .iter()
            .any(|var| var.constant || matches!(var.kind, VarKind::Generated | VarKind::Step)) =>
        {
            true
        }
        Some((Section::Input, true)) => stated || !writable && root.kind == VarKind::Declared,
        Some((_, true)) => true,
        Some((section, false)) if section != Section::Input => !writable,
        _ => {
            root.section == Section::Output
                || vars.iter().any(|var| var.area == Some(Area::Output))
                || stated && !writable
        }
    };
    if kept && !cell.spoiled { 0 } else { !cell.driven }
}
