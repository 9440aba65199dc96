//! Runs scans of a resolved program, on values or on variables.
//!
//! Every path is run, each under the condition that it is taken. With constant inputs only one is live, which makes
//! this an interpreter; with variables it builds the formula of one scan for the prover. Whatever is not modelled
//! yields an unknown term, never a guess.

mod call;
mod expression;
mod interpreter;
pub(crate) mod memory;
mod place;
mod statement;
pub(crate) mod term;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::interpreter::{Interpreter, InterpreterError};
use self::memory::{CellId, Memory, ROOT, Step};
use self::place::Location;
use self::term::{FALSE, Node, Sort, TRUE, Term};
use crate::analysis::{AccessKind, Analysis};
use crate::ir::{IntTy, Mode, Place, PouId, Program, RoutineId, Ty, VarId};
use crate::model::{BinaryOp, Dialect, Name, PouKind, Role};

/// How much work one scan may take, unless the caller allows less.
pub(crate) const MAX_WORK: u32 = 3_000_000;

const CLOCK: Sort = Sort::Int(IntTy::unsigned(32));

/// What runs in one scan.
#[derive(Clone, Default)]
pub(crate) struct Plan<'a> {
    /// Programs in order, or one function block.
    pub pous: Vec<PouId>,
    /// They run once, ahead of the first scan.
    pub startup: Vec<RoutineId>,
    /// By variable, the places that code outside the scan, or a pointer, may write.
    pub volatile: FxHashMap<VarId, Vec<&'a Place<'a>>>,
}

impl<'a> Plan<'a> {
    /// One program or function block, apart from the rest of its project.
    pub fn alone(analysis: &Analysis<'a>, pou: PouId) -> Self {
        Self::of_scan(analysis, vec![pou])
    }

    /// All other code may run at any moment, but for what a whole controller never runs.
    pub fn of_scan(analysis: &Analysis<'a>, pous: Vec<PouId>) -> Self {
        let program = analysis.program;
        let bodies = pous.iter().flat_map(|&pou| program[pou].entry.iter().copied());
        let for_false_rungs =
            program.source_routines().filter(|&routine| program[routine].role() == Role::Disabled);
        let own = analysis.calls.reachable(bodies.chain(for_false_rungs).collect());
        let is_block = pous.iter().any(|&pou| program.kind_of(pou) != PouKind::Program);
        let running = analysis.running_routines().filter(|_| !is_block);
        let elsewhere = |routine| {
            let outside = |&call: &usize| !own.contains(&analysis.uses.call_sites[call].site.routine);
            let is_subject = pous.iter().any(|&pou| program[pou].entry.contains(&routine));
            !own.contains(&routine) || !is_subject && analysis.calls.callers(routine).iter().any(outside)
        };
        let others = analysis.calls.reachable(
            program
                .source_routines()
                .filter(|&it| elsewhere(it) && running.as_ref().is_none_or(|running| running.contains(&it)))
                .collect(),
        );
        // Another instance that runs the block's own code has variables of its own.
        let shares_code =
            |routine: RoutineId| own.contains(&routine) && is_block && pous.contains(&program[routine].pou);
        Self::new(analysis, pous.clone(), |routine| others.contains(&routine) && !shares_code(routine))
    }

    /// `runs_elsewhere` says which routines may run other than as part of this scan.
    pub fn new(
        analysis: &Analysis<'a>,
        pous: Vec<PouId>,
        runs_elsewhere: impl Fn(RoutineId) -> bool,
    ) -> Self {
        let (program, uses) = (analysis.program, &analysis.uses);
        let at_start = |&routine: &RoutineId| {
            let pou = program[routine].pou;
            program[routine].role() == Role::Startup && pous.contains(&pou)
        };
        let startup: Vec<_> = program.source_routines().filter(at_start).collect();
        let mut plan = Plan { pous, startup, volatile: FxHashMap::default() };
        let own = |place: &Place| {
            program
                .pou_of(place.root)
                .is_some_and(|owner| plan.pous.iter().any(|&pou| program.lineage(pou).any(|it| it == owner)))
        };
        let mut places: Vec<&Place> = Vec::new();
        for routine in program.source_routines() {
            let elsewhere = !plan.startup.contains(&routine) && runs_elsewhere(routine);
            for access in uses.accesses_in(routine).iter().filter(|access| access.may_write()) {
                let (place, lasting) = (access.place, !program.is_transient(access.place.root));
                let shared = elsewhere && lasting && (program.is_singular(place.root) || own(place));
                places.extend((shared || access.kind == AccessKind::Escape).then_some(place));
                for &other in uses.neighbours(place.root) {
                    plan.volatile.entry(other).or_default();
                }
            }
        }
        // A reference or an interface may be kept, and written through later.
        let kept = |arg: &&crate::ir::Arg| {
            arg.param.is_some_and(|param| matches!(program[param].ty, Ty::Reference(_)))
                || arg.mode == Mode::In && matches!(arg.value.ty, Ty::Block(_))
        };
        places.extend(
            uses.call_sites
                .iter()
                .flat_map(|site| &site.call.args)
                .filter(kept)
                .filter_map(|arg| arg.value.place()),
        );
        let whole: Vec<VarId> = plan
            .volatile
            .keys()
            .copied()
            .chain(program.var_ids().filter(|&var| uses.is_referred_to_initially(&program[var].name)))
            .collect();
        places.into_iter().for_each(|place| plan.volatile.entry(place.root).or_default().push(place));
        plan.volatile.extend(whole.into_iter().map(|var| (var, Vec::new())));
        plan
    }
}

/// The state of one call.
#[derive(Default)]
struct Frame<'a> {
    /// The instance whose variables are in scope.
    instance: Option<CellId>,
    /// What each in-out parameter stands for.
    bound: FxHashMap<VarId, Location>,
    /// The conditions of the jumps whose label is not reached yet.
    jumps: Vec<(&'a Name, Term)>,
    /// For each open loop, the conditions of its `EXIT`s and of its `CONTINUE`s.
    loops: Vec<[Term; 2]>,
}

pub(crate) struct Machine<'a> {
    pub program: &'a Program<'a>,
    pub memory: Memory<'a>,
    plan: Plan<'a>,
    symbolic: bool,
    /// The condition under which the current statement runs.
    live: Term,
    /// Conditions that `live` implies.
    assumed: Vec<Term>,
    frame: Frame<'a>,
    depth: usize,
    pub max_work: u32,
    clock: Term,
    /// Whether arithmetic on short integers keeps 32 bits until it is stored.
    wide: Term,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program<'a>, plan: Plan<'a>, symbolic: bool) -> Self {
        let mut memory = Memory::new(program, symbolic);
        let wide = match program.dialect() {
            Dialect::Rockwell | Dialect::Codesys3 | Dialect::TwinCat => TRUE,
            Dialect::Siemens => FALSE,
            _ if symbolic => memory.terms.choice(),
            _ => FALSE,
        };
        let (assumed, frame, clock) = (Vec::new(), Frame::default(), memory.terms.int(0, CLOCK));
        let mut machine = Self {
            program,
            memory,
            plan,
            symbolic,
            live: TRUE,
            assumed,
            frame,
            depth: 0,
            max_work: MAX_WORK,
            clock,
            wide,
        };
        machine.frame.instance = machine
            .plan
            .pous
            .first()
            .copied()
            .filter(|&pou| program.kind_of(pou) != PouKind::Program)
            .map(|pou| machine.subject(pou));
        machine
    }

    /// The one instance of a function block that is run alone.
    fn subject(&mut self, pou: PouId) -> CellId {
        let cell = self.memory.child(ROOT, Step::Field(Name::default()));
        self.memory.cells[cell].ty = Ty::Block(pou);
        cell
    }

    /// A cell that the machine keeps for itself.
    fn own_cell(&mut self, name: &str, sort: Sort) -> CellId {
        let cell = self.memory.child(ROOT, Step::Field(Name::new(name)));
        self.memory.cells[cell].ty = sort.ty();
        cell
    }

    /// Runs one scan, so many milliseconds after the last, or any number. False if it was cut short.
    pub fn scan(&mut self, elapsed: Option<u32>) -> bool {
        self.memory.work = 0;
        let (clock, started) = (self.own_cell("clock", CLOCK), self.own_cell("started", Sort::Bool));
        let before = self.memory.read(clock, CLOCK);
        let elapsed = match elapsed {
            Some(elapsed) => self.memory.terms.int(elapsed.into(), CLOCK),
            None => self.memory.terms.add(Node::Elapsed, CLOCK),
        };
        self.clock = self.memory.terms.binary(BinaryOp::Add, before, elapsed);
        let was_started = self.memory.read(started, Sort::Bool);
        self.live = self.memory.terms.not(was_started);
        self.plan.startup.clone().into_iter().for_each(|routine| self.run_routine(routine));
        self.live = TRUE;
        for pou in self.plan.pous.clone() {
            self.renew_temporaries(pou);
            self.run_pou(pou);
        }
        self.memory.write(clock, TRUE, self.clock);
        self.memory.write(started, TRUE, TRUE);
        self.has_time()
    }

    fn has_time(&self) -> bool {
        self.memory.work <= self.max_work
    }

    /// Runs `work` only where `condition` holds.
    fn under<T>(&mut self, condition: Term, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, known) = (self.live, self.assumed.len());
        self.live = self.memory.terms.and(outer, condition);
        self.assumed.push(self.live);
        let result = work(self);
        self.live = outer;
        self.assumed.truncate(known);
        result
    }

    /// Code that is not known runs, and may write anything.
    fn lose_everything(&mut self, reason: &str) {
        self.memory.clobber(ROOT, self.live, &Arc::from(reason));
    }
}
