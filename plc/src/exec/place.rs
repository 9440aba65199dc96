//! Finds, reads and writes the cells that a place names.

use std::sync::Arc;

use super::Machine;
use super::memory::{CellId, ROOT, Step};
use super::term::{FALSE, Node, Sort, TRUE, Term};
use crate::ir::{Expr, Owner, Place, Selector, Ty, VarId, VarKind};
use crate::model::{BinaryOp, Section};

/// How many cells a variable index may choose among.
const MAX_CANDIDATES: i128 = 128;

/// How many elementary values one assignment copies.
const MAX_COPIED: usize = 512;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    pub when: Term,
    pub cell: CellId,
    pub bit: Option<u8>,
}

#[derive(Debug, Clone)]
pub(crate) enum Location {
    /// One of these, whose conditions exclude each other. If none holds, an index is out of bounds.
    Among(Vec<Candidate>),
    /// Some part of these cells.
    Within(Vec<CellId>),
    /// Behind a pointer. All that a pointer can reach is volatile, so a write needs no record.
    Indirect,
    /// It may be any variable.
    Anywhere,
}

impl Location {
    pub fn of(cell: CellId) -> Self {
        Location::Among(vec![Candidate { when: TRUE, cell, bit: None }])
    }

    pub fn single(&self) -> Option<CellId> {
        match self {
            Location::Among(candidates)
                if let [Candidate { when: TRUE, cell, bit: None }] = candidates[..] =>
            {
                Some(cell)
            }
            _ => None,
        }
    }

    fn blurred(self) -> Self {
        match self {
            Location::Among(candidates) => {
                Location::Within(candidates.iter().map(|candidate| candidate.cell).collect())
            }
            other => other,
        }
    }
}

impl<'a> Machine<'a> {
    pub fn variable(&mut self, id: VarId) -> Location {
        let var = &self.program[id];
        if let Some(bound) = self.frame.bound.get(&id) {
            return bound.clone();
        }
        let lasts_in_instance = !self.program.is_singular(id) && !self.program.is_transient(id);
        let (parent, step) = match (var.kind, self.frame.instance) {
            (VarKind::Pointee, _) => return Location::Indirect,
            (VarKind::This, instance) => return instance.map_or(Location::Anywhere, Location::of),
            _ if var.section == Section::InOut
                && !self.program.pou_of(id).is_some_and(|pou| self.plan.pous.contains(&pou)) =>
            {
                return Location::Anywhere;
            }
            (VarKind::Declared | VarKind::Step, Some(instance))
                if lasts_in_instance && matches!(var.owner, Owner::Pou(_)) =>
            {
                (instance, Step::Field(var.name.clone()))
            }
            (_, Some(instance)) if lasts_in_instance => (instance, Step::Variable(id)),
            _ if var.owner == Owner::Global && !self.program.is_transient(id) => {
                (self.globals(), Step::Variable(id))
            }
            _ => (ROOT, Step::Variable(id)),
        };
        Location::of(self.declared_child(parent, step))
    }

    /// The cell that holds the global variables.
    pub fn globals(&mut self) -> CellId {
        self.memory.child(ROOT, Step::Field(crate::model::Name::new(".")))
    }

    pub fn cell_at(&mut self, path: &[Step]) -> CellId {
        path.iter().fold(ROOT, |cell, step| self.declared_child(cell, step.clone()))
    }

    /// A child cell, with its volatile parts marked when it is new.
    pub fn declared_child(&mut self, parent: CellId, step: Step) -> CellId {
        let count = self.memory.cells.len();
        let cell = self.memory.child(parent, step);
        let places = self.memory.cells[cell]
            .var
            .filter(|_| cell >= count)
            .and_then(|var| self.plan.volatile.get(&var))
            .cloned();
        match places.as_deref() {
            None => {}
            Some([]) => self.memory.mark_volatile(cell),
            Some(places) => places.iter().for_each(|place| self.mark_volatile(cell, place)),
        }
        cell
    }

    fn mark_volatile(&mut self, mut cell: CellId, place: &Place) {
        for selector in &place.path {
            cell = match selector {
                Selector::Field(name, _) => self.declared_child(cell, Step::Field(name.clone())),
                Selector::Bit(bit, None) if let Some(bit) = bit.int() => {
                    self.memory.child(cell, Step::Bit(bit))
                }
                // A pointer to one element, or a copy into it, may run on through the array.
                _ => break,
            };
        }
        self.memory.mark_volatile(cell);
    }

    pub fn locate(&mut self, expr: &'a Expr<'a>) -> Location {
        let Some(place) = expr.place() else {
            self.evaluate_for_effect(expr);
            return Location::Anywhere;
        };
        place.via.iter().for_each(|pointer| self.evaluate_for_effect(pointer));
        let mut location = self.variable(place.root);
        for selector in &place.path {
            location = match selector {
                Selector::Field(name, _) => self.field(location, name),
                Selector::Overlay(_) => location.blurred(),
                Selector::Index(index, bounds) => self.element(location, index, *bounds, false),
                Selector::Bit(bit, width) => {
                    self.element(location, bit, width.map(|width| (0, i64::from(width) - 1)), true)
                }
            };
        }
        location
    }

    pub fn field(&mut self, mut location: Location, name: &crate::model::Name) -> Location {
        if let Location::Among(candidates) = &mut location {
            for candidate in candidates {
                candidate.cell = self.declared_child(candidate.cell, Step::Field(name.clone()));
            }
        }
        location
    }

    fn element(
        &mut self,
        location: Location,
        index: &'a Expr<'a>,
        bounds: Option<(i64, i64)>,
        is_bit: bool,
    ) -> Location {
        let sort = Sort::Int(crate::ir::IntTy::signed(64));
        let index = self.evaluate_as(index, &sort.ty());
        let Location::Among(outer) = &location else { return location };
        let bounds = bounds.map(|(low, high)| (i128::from(low), i128::from(high)));
        let values = match (self.memory.terms.value(index).and_then(|value| value.as_int()), bounds) {
            (Some(value), _) if bounds.is_none_or(|(low, high)| (low..=high).contains(&value)) => {
                value..=value
            }
            (None, Some((low, high))) if (high - low + 1) * outer.len() as i128 <= MAX_CANDIDATES => {
                low..=high
            }
            _ => return location.blurred(),
        };
        let mut candidates = Vec::new();
        for (outer, value) in outer.iter().flat_map(|outer| values.clone().map(move |value| (outer, value))) {
            let terms = &mut self.memory.terms;
            let wanted = terms.int(value, sort);
            let matches = terms.binary(BinaryOp::Eq, index, wanted);
            let when = terms.and(outer.when, matches);
            candidates.push(match is_bit {
                true => Candidate { when, ..self.bit_of(outer.cell, value) },
                false => {
                    Candidate { when, cell: self.memory.child(outer.cell, Step::Index(value)), bit: None }
                }
            });
        }
        Location::Among(candidates)
    }

    /// A bit of a word of unknown type is a cell of its own.
    pub fn bit_of(&mut self, word: CellId, bit: i128) -> Candidate {
        match Sort::of(&self.memory.cells[word].ty) {
            Some(Sort::Int(int)) if (0..int.bits.into()).contains(&bit) => {
                Candidate { when: TRUE, cell: word, bit: Some(bit as u8) }
            }
            _ => Candidate { when: TRUE, cell: self.memory.child(word, Step::Bit(bit)), bit: None },
        }
    }

    /// Drops the alternatives of a value that the current path rules out, so that a loop counter stays constant.
    fn on_this_path(&self, mut term: Term) -> Term {
        while let Node::Choose(condition, yes, _) = *self.memory.terms.node(term)
            && (condition == self.live || self.assumed.contains(&condition))
        {
            term = yes;
        }
        term
    }

    pub fn load(&mut self, location: &Location, sort: Sort) -> Term {
        let Location::Among(candidates) = location else {
            return self.memory.terms.unknown(sort, "a value behind a pointer, an overlay or a wide index");
        };
        let mut result = None;
        for &Candidate { when, cell, bit } in candidates {
            let stored = self.memory.read(cell, sort);
            let (stored, terms) = (self.on_this_path(stored), &mut self.memory.terms);
            let value = bit.map_or(stored, |bit| terms.bit(stored, bit));
            if when == TRUE {
                return value;
            }
            let otherwise =
                result.unwrap_or_else(|| terms.unknown(terms.sort(value), "an index out of bounds"));
            result = Some(terms.choose(when, value, otherwise));
        }
        result.unwrap_or_else(|| self.memory.terms.unknown(sort, "an index out of bounds"))
    }

    pub fn store(&mut self, location: &Location, value: Term) {
        let Location::Among(candidates) = location else {
            return self.clobber(location, "a write through an overlay or a wide index");
        };

        for &Candidate { when, cell, bit } in candidates {
            let when = self.memory.terms.and(self.live, when);
            match bit {
                _ if when == FALSE => {}
                None => self.memory.write(cell, when, value),
                Some(bit) => {
                    let (word, terms) = (self.memory.read(cell, Sort::Bool), &mut self.memory.terms);
                    let (old, value) = (terms.bit(word, bit), terms.convert(value, Sort::Bool));
                    let new = terms.choose(when, value, old);
                    let word = terms.with_bit(word, bit, new);
                    self.memory.store(cell, word, u64::from(value != FALSE) << bit, when);
                }
            }
        }
    }

    pub fn clobber(&mut self, location: &Location, reason: &str) {
        match location {
            Location::Among(candidates) if candidates.iter().any(|candidate| candidate.bit.is_some()) => {
                let unknown = self.memory.terms.unknown(Sort::Bool, reason);
                self.store(location, unknown);
            }
            Location::Among(_) => self.clobber(&location.clone().blurred(), reason),
            Location::Within(cells) => {
                cells.iter().for_each(|&cell| self.memory.clobber(cell, self.live, &Arc::from(reason)))
            }
            Location::Indirect => {}
            Location::Anywhere => self.lose_everything(reason),
        }
    }

    /// Assigns a whole structure or array.
    pub fn copy(&mut self, to: &Location, from: &Location, ty: &Ty) {
        let mut paths = Vec::new();
        let (Some(target), Some(source), true) =
            (to.single(), from.single(), self.leaves(ty, &mut Vec::new(), &mut paths))
        else {
            return self.clobber(to, "a copy of a whole structure or array");
        };
        for (path, sort) in paths {
            let [target, source] = [target, source]
                .map(|start| path.iter().fold(start, |cell, step| self.declared_child(cell, step.clone())));
            let value = self.load(&Location::of(source), sort);
            self.store(&Location::of(target), value);
        }
    }

    /// Lists the elementary parts of a type. False if there are too many, or others.
    fn leaves(&self, ty: &Ty, path: &mut Vec<Step>, found: &mut Vec<(Vec<Step>, Sort)>) -> bool {
        let mut within = |step: Step, ty: &Ty, found: &mut Vec<_>| {
            path.push(step);
            let listed = path.len() < 16 && self.leaves(ty, path, found);
            path.pop();
            listed
        };
        match ty {
            Ty::Record(record)
                if !self.program[*record].union
                    && !self.program[*record].open
                    && !self.program[*record].fields.is_empty() =>
            {
                let mut fields = self.program[*record].fields.iter().map(|&field| &self.program[field]);
                fields.all(|field| within(Step::Field(field.name.clone()), &field.ty, found))
            }
            Ty::Array(array) => array.bounds.is_some_and(|(low, high)| {
                low <= high && (low..=high).all(|index| within(Step::Index(index), &array.element, found))
            }),
            _ => Sort::of(ty).is_some_and(|sort| {
                found.push((path.clone(), sort));
                found.len() <= MAX_COPIED
            }),
        }
    }
}
