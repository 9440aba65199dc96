//! The controller's variables, as a tree of cells that grows as they are used.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::term::{FALSE, Node, Sort, Term, Terms};
use crate::ir::{Context, Program, Ty, Value, VarId, VarKind};
use crate::model::{self, Dialect, ExprKind, Name};

/// An index of the cells.
pub type CellId = usize;

/// Holds every variable.
pub const ROOT: CellId = 0;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Variable(VarId),
    Field(Name),
    Index(i128),
    /// Of a word whose type is not known.
    Bit(i128),
}

#[derive(Clone, Copy)]
enum Initial<'a> {
    /// What the declaration of the variable or its type says.
    Declared,
    /// Part of the initial value of an enclosing variable.
    Given(&'a model::Expr),
    Unknown,
}

pub struct Cell<'a> {
    pub parent: CellId,
    pub step: Option<Step>,
    pub var: Option<VarId>,
    pub ty: Ty,
    pub value: Option<Term>,
    pub written: bool,
    /// Code that is not modelled may have written it.
    pub spoiled: bool,
    /// The bits that logic may set. The others it leaves alone or only clears, as it does a command from an HMI.
    pub driven: u64,
    /// Code that is not being run may write it at any time.
    pub volatile: bool,
    /// It lasts for one call.
    pub transient: bool,
    initial: Initial<'a>,
    /// When its parts that have no cell yet were overwritten, and by what.
    clobbered: Option<(Term, Arc<str>)>,
    children: Vec<CellId>,
}

pub struct Memory<'a> {
    program: &'a Program<'a>,
    pub terms: Terms,
    pub cells: Vec<Cell<'a>>,
    edges: FxHashMap<(CellId, Step), CellId>,
    /// Lasting cells start as variables, not at their initial values.
    symbolic: bool,
    /// Counts the statements run and the cells touched, so that a scan can be cut short.
    pub work: u32,
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program<'a>, symbolic: bool) -> Self {
        let mut memory = Self {
            program,
            terms: Terms::new(),
            cells: Vec::new(),
            edges: FxHashMap::default(),
            symbolic,
            work: 0,
        };
        memory.add(ROOT, None, None, Ty::Unknown, Initial::Declared);
        memory
    }

    fn add(
        &mut self,
        parent: CellId,
        step: Option<Step>,
        var: Option<VarId>,
        ty: Ty,
        initial: Initial<'a>,
    ) -> CellId {
        let outer = self.cells.get(parent);
        let transient = outer.is_some_and(|it| it.transient)
            || parent == ROOT && var.is_some_and(|var| self.program.is_transient(var));
        let clobbered = outer.and_then(|it| it.clobbered.clone()).filter(|_| parent != ROOT || !transient);
        let volatile = outer.is_some_and(|it| it.volatile);
        let children = Vec::new();
        self.cells.push(Cell {
            parent,
            step,
            var,
            ty,
            value: None,
            written: false,
            spoiled: false,
            driven: 0,
            volatile,
            transient,
            initial,
            clobbered,
            children,
        });
        self.cells.len() - 1
    }

    pub fn find(&self, parent: CellId, step: &Step) -> Option<CellId> {
        self.edges.get(&(parent, step.clone())).copied()
    }

    pub fn child(&mut self, parent: CellId, step: Step) -> CellId {
        if let Some(known) = self.find(parent, &step) {
            return known;
        }
        let outer = &self.cells[parent];
        let var = match &step {
            Step::Variable(var) => Some(*var),
            Step::Field(name) => self.program.find_field(&outer.ty, name),
            _ => None,
        };
        let ty = match (&step, var, &outer.ty) {
            (_, Some(var), _) => self.program[var].ty.clone(),
            (Step::Index(_), _, Ty::Array(array)) => array.element.clone(),
            (Step::Bit(_), ..) => Ty::Bool,
            _ => Ty::Unknown,
        };
        let initial = self.initial_part(parent, &step);
        let id = self.add(parent, Some(step.clone()), var, ty, initial);
        self.cells[parent].children.push(id);
        self.edges.insert((parent, step), id);
        id
    }

    /// Forgets a temporary, so that it starts again from its initial value.
    pub fn renew(&mut self, var: VarId) {
        if let Some(old) = self.edges.remove(&(ROOT, Step::Variable(var))) {
            let siblings = &mut self.cells[ROOT].children;
            siblings.iter().rposition(|&it| it == old).into_iter().for_each(|at| {
                siblings.remove(at);
            });
        }
    }

    /// The cell and those that hold it, innermost first, without the root.
    pub fn lineage(&self, id: CellId) -> impl Iterator<Item = &Cell<'a>> {
        std::iter::successors(Some(&self.cells[id]), |cell| Some(&self.cells[cell.parent]))
            .take_while(|cell| cell.step.is_some())
    }

    pub fn path(&self, id: CellId) -> Vec<Step> {
        let mut steps: Vec<_> = self.lineage(id).filter_map(|cell| cell.step.clone()).collect();
        steps.reverse();
        steps
    }

    pub fn name(&self, id: CellId) -> String {
        let part = |step: &Step| match step {
            Step::Variable(var) => self.program[*var].name.to_string(),
            Step::Field(name) => format!(".{name}"),
            Step::Index(index) => format!("[{index}]"),
            Step::Bit(bit) => format!(".{bit}"),
        };
        let name: String = self.path(id).iter().map(part).collect();
        name.trim_start_matches('.').to_owned()
    }

    fn initial_expr(&self, id: CellId) -> Initial<'a> {
        let cell = &self.cells[id];
        let declared = cell.var.and_then(|var| self.program.declared_initial(var));
        match (cell.initial, declared) {
            (Initial::Declared, Some(expr)) => Initial::Given(expr),
            (initial, _) => initial,
        }
    }

    fn initial_part(&self, parent: CellId, step: &Step) -> Initial<'a> {
        let Initial::Given(whole) = self.initial_expr(parent) else { return self.cells[parent].initial };
        match (&whole.kind, step, &self.cells[parent].ty) {
            (ExprKind::Struct(fields), Step::Field(name), _) => {
                let mut given = fields.iter().filter(|(field, _)| field == name).map(|(_, value)| value);
                match (given.next(), given.next()) {
                    (None, _)
                        if self.program.dialect() != Dialect::Rockwell
                            || name.is_any(&["last", "ACC", "EN", "TT", "DN", "CU", "CD"]) =>
                    {
                        Initial::Declared
                    }
                    (Some(value), None) => Initial::Given(value),
                    _ => Initial::Unknown,
                }
            }
            (ExprKind::Array(items), Step::Index(index), Ty::Array(array))
                if !matches!(array.element, Ty::Array(_)) =>
            {
                let Some(mut skip) = array.bounds.map(|(low, _)| index - low) else {
                    return Initial::Unknown;
                };
                for (count, item) in items {
                    match count
                        .as_ref()
                        .map_or(Some(1), |count| self.constant(Context::default(), count)?.as_int())
                    {
                        Some(count) if skip < count => return Initial::Given(item),
                        Some(count) => skip -= count,
                        None => return Initial::Unknown,
                    }
                }
                Initial::Declared
            }
            _ => Initial::Unknown,
        }
    }

    fn constant(&self, context: Context, expr: &model::Expr) -> Option<Value> {
        self.program.constant(context, expr).map(|(value, _)| value)
    }

    /// Whether the export states what a cell starts with.
    pub fn has_stated_value(&self, id: CellId) -> bool {
        matches!(self.initial_expr(id), Initial::Given(_))
    }

    /// What a cell holds before the first scan.
    pub fn initial_value(&self, id: CellId, sort: Sort) -> Option<Value> {
        let (program, cell) = (self.program, &self.cells[id]);
        let vars = || self.lineage(id).filter_map(|cell| cell.var).map(|var| &program[var]);
        match self.initial_expr(id) {
            Initial::Unknown => None,
            Initial::Given(expr) => {
                let context = vars().last().map_or(Context::default(), |var| program.context_of(var.owner));
                let own = cell.var.map_or(context, |var| program.context_of(program[var].owner));
                let (value, from) = program
                    .constant(if matches!(cell.initial, Initial::Declared) { own } else { context }, expr)?;
                value.convert(&from, &cell.ty)
            }
            Initial::Declared if cell.transient && program.dialect() == Dialect::Siemens => None,
            Initial::Declared if vars().any(|var| var.constant || var.kind == VarKind::Pointee) => None,
            Initial::Declared => match (&cell.ty, cell.var.and_then(|var| program[var].subrange)) {
                (Ty::Enum(record), _) => program.enumeration_default(*record).map(Value::Int),
                (_, Some((low, _))) if low != 0 => None,
                _ => Value::zero(&sort.ty()),
            },
        }
    }

    /// `hint` is the sort that a cell of unknown type is taken to have.
    pub fn read(&mut self, id: CellId, hint: Sort) -> Term {
        self.work = self.work.saturating_add(1);
        let cell = &self.cells[id];
        let sort = Sort::of(&cell.ty).unwrap_or(hint);
        if cell.volatile {
            return self
                .terms
                .unknown(sort, format!("`{}`, which other code may write at any time", self.name(id)));
        }
        if let Some(value) = cell.value {
            return value;
        }
        let start = if cell.children.iter().any(|&child| self.is_changed(child)) {
            self.terms.unknown(sort, format!("`{}`, which is written in parts", self.name(id)))
        } else if self.symbolic && !cell.transient {
            self.terms.add(Node::State(id), sort)
        } else {
            match self.initial_value(id, sort) {
                Some(value) => self.terms.constant(&value, sort),
                None => self.terms.unknown(sort, format!("the initial value of `{}`", self.name(id))),
            }
        };
        self.cells[id].value = Some(start);
        if let Some((when, reason)) = self.cells[id].clobbered.clone() {
            self.spoil(id, when, &reason);
        }
        self.cells[id].value.unwrap_or(start)
    }

    fn is_changed(&self, id: CellId) -> bool {
        let cell = &self.cells[id];
        cell.written || cell.volatile || cell.children.iter().any(|&child| self.is_changed(child))
    }

    /// Stores `value` if `when` holds.
    pub fn write(&mut self, id: CellId, when: Term, value: Term) {
        if when == FALSE {
            return;
        }
        let old = self.read(id, self.terms.sort(value));
        let mut value = self.terms.convert(value, self.terms.sort(old));
        if Sort::of(&self.cells[id].ty).is_none() && self.terms.sort(value) != Sort::Bool {
            // The type is not known, and so neither is how it rounds or wraps.
            let small = self
                .terms
                .value(value)
                .and_then(|it| it.as_real())
                .is_some_and(|it| it.fract() == 0.0 && (0.0..128.0).contains(&it));
            if !small {
                value =
                    self.terms.unknown(self.terms.sort(value), format!("the type of `{}`", self.name(id)));
            }
        }
        let new = self.terms.choose(when, value, old);
        let cleared = self.terms.value(value).is_some_and(|value| value.as_bool() == Some(false));
        self.store(id, new, if cleared { 0 } else { u64::MAX }, when);
    }

    /// Replaces a cell's value. Where the type is not known, its parts and what holds it change too.
    pub fn store(&mut self, id: CellId, new: Term, driven: u64, when: Term) {
        if Sort::of(&self.cells[id].ty).is_none() && self.terms.sort(new) != Sort::Bool {
            self.clobber(id, when, &Arc::from("a write to a variable of unknown type"));
        }
        let cell = &mut self.cells[id];
        (cell.value, cell.written, cell.driven) = (Some(new), true, cell.driven | driven);
        self.spoil_holders(id, when);
    }

    fn spoil_holders(&mut self, id: CellId, when: Term) {
        let mut outer = self.cells[id].parent;
        while outer != ROOT {
            if self.cells[outer].value.is_some() {
                self.spoil(outer, when, &Arc::from("a variable that is written in parts"));
            }
            outer = self.cells[outer].parent;
        }
    }

    fn spoil(&mut self, id: CellId, when: Term, reason: &Arc<str>) {
        (self.cells[id].written, self.cells[id].spoiled) = (true, true);
        if let Some(old) = self.cells[id].value {
            let unknown = self.terms.unknown(self.terms.sort(old), reason.clone());
            self.cells[id].value = Some(self.terms.choose(when, unknown, old));
        }
    }

    /// If `when` holds, a cell and all its parts may be given any value.
    pub fn clobber(&mut self, id: CellId, when: Term, reason: &Arc<str>) {
        if when == FALSE {
            return;
        }
        self.spoil_holders(id, when);
        let (mut pending, mut merged) = (vec![id], (FALSE, when));
        while let Some(id) = pending.pop() {
            self.work = self.work.saturating_add(1);
            self.spoil(id, when, reason);
            let before = self.cells[id].clobbered.as_ref().map_or(FALSE, |(before, _)| *before);
            if merged.0 != before {
                merged = (before, self.terms.or(before, when));
            }
            self.cells[id].clobbered = Some((merged.1, reason.clone()));
            pending.extend(&self.cells[id].children);
        }
    }

    pub fn mark_volatile(&mut self, id: CellId) {
        self.cells[id].volatile = true;
        for child in self.cells[id].children.clone() {
            self.mark_volatile(child);
        }
    }
}
