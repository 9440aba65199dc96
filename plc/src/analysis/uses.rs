//! Every read, write and call, indexed by the storage that it touches.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::guards::{GuardId, Guards};
use super::{Site, storage};
use crate::ir::{
    self, Call, Expr, ExprKind, Function, Key, Mode, Owner, Place, Program, RoutineId, Selector, StmtKind,
    Target, Ty, VarId, VarKind,
};
use crate::model::{self, AssignKind, Dialect, Name, Origin, Section};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Assign(AssignKind),
    /// Written by a call, as its output.
    Output,
    /// The memory of an edge or one-shot.
    EdgeMemory,
    /// The counter of a `FOR` loop.
    Counter,
    /// Passed to a call that may read and write it.
    Shared,
    /// Its address is taken, so anything may read or write it.
    Escape,
    /// An instance that is called.
    Invoke,
}

#[derive(Debug)]
pub struct Access<'a> {
    /// Accesses of one routine are numbered in the order in which they happen.
    pub id: u32,
    pub kind: AccessKind,
    pub expr: &'a Expr<'a>,
    pub place: &'a Place<'a>,
    /// What is assigned, or the signal of an edge.
    pub value: Option<&'a Expr<'a>>,
    pub site: Site<'a>,
}

impl Access<'_> {
    pub fn may_write(&self) -> bool {
        self.kind != AccessKind::Read
    }

    pub fn may_read(&self) -> bool {
        !matches!(self.kind, AccessKind::Assign(_) | AccessKind::Output | AccessKind::Counter)
    }

    /// Whether it is known to write, at least under some condition.
    pub fn writes(&self) -> bool {
        !self.may_read() || self.kind == AccessKind::EdgeMemory
    }

    /// The one truth value that it can store.
    pub fn stored_truth(&self) -> Option<bool> {
        match self.kind {
            AccessKind::Assign(AssignKind::Set) => Some(true),
            AccessKind::Assign(AssignKind::Reset) => Some(false),
            AccessKind::Assign(_) => self.value?.truth(),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct CallSite<'a> {
    pub call: &'a Call<'a>,
    pub expr: &'a Expr<'a>,
    pub site: Site<'a>,
    /// The id of the first access that follows the callee's run.
    pub before: u32,
}

/// A variable, or a part of one.
#[derive(Default)]
struct Node {
    accesses: Vec<u32>,
    children: Vec<u32>,
}

#[derive(Default)]
pub struct Uses<'a> {
    pub accesses: Vec<Access<'a>>,
    pub call_sites: Vec<CallSite<'a>>,
    pub guards: Guards<'a>,
    /// Some of the project's own code could not be read.
    pub has_gaps: bool,
    by_routine: Vec<(Range<usize>, Range<usize>)>,
    /// The first nodes are those of the variables.
    nodes: Vec<Node>,
    /// `None` is a step that may select any part.
    edges: FxHashMap<(u32, Option<Key>), u32>,
    /// The accesses that reach a POU's variable through an instance.
    through_instance: FxHashMap<VarId, Vec<u32>>,
    /// For each parameter, the call sites and the positions of its arguments.
    bindings: FxHashMap<VarId, Vec<(usize, usize)>>,
    /// The located variables that share storage with each.
    neighbours: FxHashMap<VarId, Vec<VarId>>,
    /// The names that the initial values of instances, structures and pointers set, or if true, refer to.
    initialised: FxHashMap<Name, bool>,
}

impl<'a> Uses<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let mut uses = Uses { guards: Guards::new(program), ..Uses::default() };
        uses.nodes.resize_with(program.vars.len(), Node::default);
        for (routine, id) in program.routines.iter().zip((0..).map(RoutineId)) {
            let (accesses, calls) = (uses.accesses.len(), uses.call_sites.len());
            if program.is_source(routine.pou) {
                uses.has_gaps |= routine.has_gap();
                ir::walk(&routine.code, &mut |stmt| uses.statement(program, Site { routine: id, stmt }));
            }
            uses.by_routine.push((accesses..uses.accesses.len(), calls..uses.call_sites.len()));
        }
        // A protected Add-On Instruction reaches nothing but its parameters.
        uses.has_gaps |= !program.crashes.is_empty()
            || program.project.pous.iter().any(|pou| {
                pou.origin == Origin::Protected
                    && (program.dialect() != Dialect::Rockwell || pou.kind == model::PouKind::Program)
            });
        for (first, second) in storage::overlaps(program) {
            uses.neighbours.entry(first).or_default().push(second);
            uses.neighbours.entry(second).or_default().push(first);
        }
        for var in program.vars.iter().filter(|var| !var.ty.innermost().is_elementary()) {
            let initial = var.decl.and_then(|decl| decl.initial.as_ref());
            if let Some(initial) = initial.filter(|_| program.dialect() != Dialect::Rockwell) {
                collect_names(initial, &mut uses.initialised);
            }
        }
        uses
    }

    fn statement(&mut self, program: &Program, site: Site<'a>) {
        match &site.stmt.kind {
            StmtKind::Assign { target, value, kind } => {
                let bound = *kind == AssignKind::Reference || matches!(target.ty, Ty::Block(_));
                self.touch(
                    program,
                    site,
                    value,
                    if bound { AccessKind::Escape } else { AccessKind::Read },
                    None,
                );
                self.touch(program, site, target, AccessKind::Assign(*kind), Some(value));
            }
            StmtKind::For(each) => {
                [&each.from, &each.to, &each.step]
                    .into_iter()
                    .for_each(|bound| self.read(program, site, bound));
                self.touch(program, site, &each.counter, AccessKind::Counter, None);
            }
            _ => site.stmt.for_each_expr(&mut |expr| self.read(program, site, expr)),
        }
    }

    fn read(&mut self, program: &Program, site: Site<'a>, expr: &'a Expr<'a>) {
        match &expr.kind {
            ExprKind::Place(_) => self.touch(program, site, expr, AccessKind::Read, None),
            ExprKind::Apply(Function::Address, operands) => {
                self.touch(program, site, &operands[0], AccessKind::Escape, None)
            }
            ExprKind::Apply(Function::Size, _) => {}
            ExprKind::Edge { signal, memory, .. } => {
                self.read(program, site, signal);
                self.touch(program, site, memory, AccessKind::EdgeMemory, Some(signal));
            }
            ExprKind::Assign(target, value) => {
                self.read(program, site, value);
                self.touch(program, site, target, AccessKind::Assign(AssignKind::Plain), Some(value));
            }
            ExprKind::Call(call) => self.call(program, site, expr, call),
            _ => expr.for_each_operand(&mut |operand| self.read(program, site, operand)),
        }
    }

    fn call(&mut self, program: &Program, site: Site<'a>, expr: &'a Expr<'a>, call: &'a Call<'a>) {
        for arg in call.args.iter().filter(|arg| arg.mode != Mode::Out) {
            // An instance that is passed by value becomes an interface to it.
            let shared = arg.mode != Mode::In || matches!(arg.value.ty, Ty::Block(_));
            self.touch(
                program,
                site,
                &arg.value,
                if shared { AccessKind::Shared } else { AccessKind::Read },
                None,
            );
        }
        if let Some(instance) = &call.instance {
            self.touch(program, site, instance, AccessKind::Invoke, None);
        }
        for (position, arg) in call.args.iter().enumerate() {
            if let Some(param) = arg.param {
                self.bindings.entry(param).or_default().push((self.call_sites.len(), position));
            }
        }
        self.call_sites.push(CallSite { call, expr, site, before: self.accesses.len() as u32 });
        for arg in call.args.iter().filter(|arg| arg.mode == Mode::Out) {
            let copies = call.name.is_any(&["COP", "CPS", "FLL", "GSV"]);
            self.touch(
                program,
                site,
                &arg.value,
                if copies { AccessKind::Shared } else { AccessKind::Output },
                None,
            );
        }
    }

    fn touch(
        &mut self,
        program: &Program,
        site: Site<'a>,
        expr: &'a Expr<'a>,
        kind: AccessKind,
        value: Option<&'a Expr<'a>>,
    ) {
        let Some(place) = expr.place() else { return self.read(program, site, expr) };
        place.operands().for_each(|operand| self.read(program, site, operand));
        let id = self.accesses.len() as u32;
        self.accesses.push(Access { id, kind, expr, place, value, site });
        let mut path = known_part(&place.path);
        // A copy or a pointer runs on past the element that it is given.
        if matches!(kind, AccessKind::Escape | AccessKind::Shared)
            && matches!(path.last(), Some(Selector::Index(..)))
            && !matches!(expr.ty, Ty::Block(_))
        {
            path = &path[..path.len() - 1];
        }
        let mut node = place.root.0;
        for selector in path {
            let (parent, next) = (node, self.nodes.len() as u32);
            node = *self.edges.entry((parent, selector.step())).or_insert(next);
            if node == next {
                self.nodes.push(Node::default());
                self.nodes[parent as usize].children.push(node);
            }
        }
        self.nodes[node as usize].accesses.push(id);
        for field in place.variables().skip(1).filter(|&field| is_instance_variable(program, field)) {
            self.through_instance.entry(field).or_default().push(id);
        }
    }

    pub fn accesses_in(&self, routine: RoutineId) -> &[Access<'a>] {
        &self.accesses[self.by_routine[routine.index()].0.clone()]
    }

    pub fn calls_in(&self, routine: RoutineId) -> Range<usize> {
        self.by_routine[routine.index()].1.clone()
    }

    /// The accesses of a statement and of those within it.
    pub fn accesses_within(&self, site: Site) -> &[Access<'a>] {
        self.accesses_among(site.routine, site.stmt.number..site.stmt.end)
    }

    /// The accesses of the statements with these numbers.
    pub fn accesses_among(&self, routine: RoutineId, numbers: Range<u32>) -> &[Access<'a>] {
        among(self.accesses_in(routine), numbers, |access| access.site)
    }

    pub fn calls_among(&self, routine: RoutineId, numbers: Range<u32>) -> &[CallSite<'a>] {
        among(&self.call_sites[self.calls_in(routine)], numbers, |call| call.site)
    }

    pub fn guard(&self, site: Site) -> GuardId {
        self.guards.of(site)
    }

    /// The calls that pass something for a parameter, each with its argument.
    pub fn bindings(&self, param: VarId) -> impl Iterator<Item = (&CallSite<'a>, &'a ir::Arg<'a>)> {
        let bindings = self.bindings.get(&param).into_iter().flatten();
        bindings.map(|&(site, position)| (&self.call_sites[site], &self.call_sites[site].call.args[position]))
    }

    /// The accesses to a variable or any part of it, by its own name.
    pub fn of_variable(&self, var: VarId) -> Vec<&Access<'a>> {
        let mut found = Vec::new();
        self.search(var.0, &[], &mut found);
        self.in_order(found)
    }

    /// The accesses to a POU's variable from outside, as in `pump.speed`.
    pub fn through_instance(&self, var: VarId) -> impl Iterator<Item = &Access<'a>> {
        self.through_instance.get(&var).into_iter().flatten().map(|&id| &self.accesses[id as usize])
    }

    /// The accesses that may touch any of a place's storage, by whatever name.
    pub fn touching(&self, program: &Program, place: &Place) -> Vec<&Access<'a>> {
        let mut found = Vec::new();
        self.search(place.root.0, known_part(&place.path), &mut found);
        for neighbour in self.neighbours(place.root) {
            self.search(neighbour.0, &[], &mut found);
        }
        found.extend(self.through_instance.get(&place.root).into_iter().flatten());
        for (at, selector) in place.path.iter().enumerate() {
            if let Selector::Field(_, Some(field)) = selector
                && is_instance_variable(program, *field)
            {
                self.search(field.0, known_part(&place.path[at + 1..]), &mut found);
            }
        }
        self.in_order(found)
    }

    /// The accesses that may change a place.
    pub fn writers(&self, program: &Program, place: &Place) -> Vec<&Access<'a>> {
        let mut found = self.touching(program, place);
        // What a block of the project does to its variables is among the accesses already.
        found.retain(|access| match (access.kind, &access.expr.ty) {
            (AccessKind::Invoke, Ty::Block(pou)) => {
                let in_out = |var: &ir::Var| var.section == Section::InOut;
                let input = program[place.leaf()].section == Section::Input && program[*pou].standard;
                !program.is_source(*pou) && !input || program.declarations(place).any(in_out)
            }
            _ => access.may_write(),
        });
        found
    }

    /// Whether an initial value or a call sets it, where no statement need do so.
    pub fn is_supplied(&self, program: &Program, place: &Place) -> bool {
        let named = |var: VarId| self.initialised.contains_key(&program[var].name);
        place.variables().any(|var| named(var) || self.bindings(var).any(|(_, arg)| arg.mode != Mode::Out))
    }

    /// Whether the initial value of a pointer or an instance refers to a variable of this name.
    pub fn is_referred_to_initially(&self, name: &Name) -> bool {
        self.initialised.get(name) == Some(&true)
    }

    /// The located variables that share storage with one.
    pub fn neighbours(&self, var: VarId) -> &[VarId] {
        self.neighbours.get(&var).map_or(&[], Vec::as_slice)
    }

    /// What a reader's intermediate value stands for, or else the expression itself.
    pub fn expand(&self, program: &Program, expr: &'a Expr<'a>) -> &'a Expr<'a> {
        let mut expr = expr;
        let mut before = u32::MAX;
        while let Some(place) = expr.place().filter(|place| program[place.root].kind == VarKind::Scratch) {
            let accesses =
                self.nodes[place.root.index()].accesses.iter().map(|&id| &self.accesses[id as usize]);
            let mut writes = accesses.filter(|access| access.may_write());
            match (writes.next(), writes.next()) {
                (Some(Access { id, value: Some(value), .. }), None) if *id < before => {
                    (expr, before) = (value, *id)
                }
                _ => break,
            }
        }
        expr
    }

    /// The places that an expression reads, with a reader's intermediate values looked through.
    pub fn sources(&self, program: &Program, expr: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![expr], FxHashSet::default());
        while let Some(expr) = pending.pop() {
            expr.walk(&mut |part| match part.place() {
                Some(_) if !seen.insert(part.key) => {}
                Some(place) if program[place.root].kind == VarKind::Scratch => {
                    pending.extend(self.of_variable(place.root).iter().filter_map(|access| access.value));
                }
                Some(_) => found.push(part),
                None => {}
            });
        }
        found
    }

    fn search(&self, node: u32, path: &[Selector], found: &mut Vec<u32>) {
        let Node { accesses, children } = &self.nodes[node as usize];
        found.extend(accesses);
        let rest = path.get(1..).unwrap_or_default();
        match path.first().and_then(Selector::step) {
            None => children.iter().for_each(|&child| self.search(child, rest, found)),
            step => [step, None]
                .into_iter()
                .filter_map(|step| self.edges.get(&(node, step)))
                .for_each(|&child| self.search(child, rest, found)),
        }
    }

    fn in_order(&self, mut ids: Vec<u32>) -> Vec<&Access<'a>> {
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().map(|id| &self.accesses[id as usize]).collect()
    }

    /// The accesses that `keep` accepts, grouped by the place that they name, in the order of each group's first.
    pub fn grouped(&self, keep: impl Fn(&Access) -> bool) -> Vec<Vec<&Access<'a>>> {
        let (mut groups, mut indexes) = (Vec::<Vec<&Access>>::new(), FxHashMap::default());
        for access in self.accesses.iter().filter(|access| keep(access)) {
            let index = *indexes.entry(access.expr.key).or_insert(groups.len());
            groups.resize_with(groups.len().max(index + 1), Vec::new);
            groups[index].push(access);
        }
        groups
    }
}

impl CallSite<'_> {
    /// The standard block or instruction that it runs, such as `TON`.
    pub fn standard_name<'n>(&'n self, program: &Program) -> Option<&'n Name> {
        let pou = match self.call.target {
            Target::Pou(pou) => pou,
            Target::Member { routine, .. } => program[routine].pou,
            Target::Foreign => return None,
        };
        program[pou].standard.then_some(&self.call.name)
    }
}

fn is_instance_variable(program: &Program, var: VarId) -> bool {
    matches!(program[var].owner, Owner::Pou(pou) if program.is_source(pou))
}

/// A path up to its first overlay, past which the storage cannot be told apart.
fn known_part<'s, 'p>(path: &'s [Selector<'p>]) -> &'s [Selector<'p>] {
    &path[..path.iter().position(|selector| matches!(selector, Selector::Overlay(_))).unwrap_or(path.len())]
}

fn among<'a, T>(items: &[T], numbers: Range<u32>, site_of: impl Fn(&T) -> Site<'a>) -> &[T] {
    let first_from = |number| items.partition_point(|item| site_of(item).stmt.number < number);
    &items[first_from(numbers.start)..first_from(numbers.end)]
}

fn collect_names(initial: &model::Expr, names: &mut FxHashMap<Name, bool>) {
    use model::ExprKind::*;
    match &initial.kind {
        Name(name, _) => names.extend([(name.clone(), true)]),
        Member(base, name) => {
            names.insert(name.clone(), true);
            collect_names(base, names);
        }
        Index(inner, _) | Paren(inner) | Assign(_, inner) => collect_names(inner, names),
        Call(call) => call.arguments.iter().for_each(|argument| collect_names(&argument.value, names)),
        Array(items) => items.iter().for_each(|(_, item)| collect_names(item, names)),
        Struct(fields) => fields.iter().for_each(|(name, value)| {
            names.entry(name.clone()).or_default();
            collect_names(value, names);
        }),
        _ => {}
    }
}
