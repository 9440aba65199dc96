//! Facts about a whole program, each worked out once and shared by the rules.

mod calls;
mod counters;
pub mod flow;
mod guards;
pub mod machines;
mod outside;
pub mod ranges;
mod signals;
pub mod storage;
pub mod unset;
mod uses;
pub mod words;

use std::sync::OnceLock;

use cordon_findings::{Finding, Rule, Span};
use rustc_hash::FxHashSet;

pub use self::calls::{Calls, scheduled, targets};
pub use self::guards::{Condition, Guard, GuardKind};
pub use self::outside::Outside;
pub use self::uses::{Access, AccessKind, CallSite, Uses};
use crate::ir::{self, Expr, Program, RoutineId, Stmt};
use crate::model::{PouKind, Role, Task, TaskKind};

pub struct Analysis<'a> {
    pub program: &'a Program<'a>,
    pub uses: Uses<'a>,
    pub calls: Calls,
    ranges: OnceLock<Vec<ranges::Observation<'a>>>,
    machines: OnceLock<Vec<machines::Machine<'a>>>,
}

/// A statement, and the routine that holds it.
#[derive(Debug, Clone, Copy)]
pub struct Site<'a> {
    pub routine: RoutineId,
    pub stmt: &'a Stmt<'a>,
}

impl<'a> Analysis<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let uses = Uses::new(program);
        let calls = Calls::new(program, &uses);
        Self { program, uses, calls, ranges: OnceLock::new(), machines: OnceLock::new() }
    }

    /// The value of each divisor, index, pointer, setpoint and conversion.
    pub fn ranges(&self) -> &[ranges::Observation<'a>] {
        self.ranges.get_or_init(|| ranges::observe(self))
    }

    /// The `CASE` state machines and the charts.
    pub fn machines(&self) -> &[machines::Machine<'a>] {
        self.machines.get_or_init(|| machines::find(self))
    }

    /// Whether all of a controller's code is here and was read.
    pub fn sees_everything(&self) -> bool {
        self.program.is_whole() && !self.uses.has_gaps
    }

    /// The routines that the controller runs, where the export shows that.
    pub fn running_routines(&self) -> Option<FxHashSet<RoutineId>> {
        let (program, tasks) = (self.program, &self.program.project.tasks);
        let by_controller = |&routine: &RoutineId| {
            program[program[routine].pou].decl.role != Role::None
                || !matches!(program[routine].role(), Role::None | Role::Main)
        };
        let roots = tasks
            .iter()
            .flat_map(|task| scheduled(program, task))
            .chain(program.source_routines().filter(by_controller));
        (self.sees_everything() && !tasks.is_empty()).then(|| self.calls.reachable(roots.collect()))
    }

    /// The tasks that reach a routine while the plant runs.
    pub fn cyclic_tasks(&self, routine: RoutineId) -> impl Iterator<Item = &'a Task> {
        let tasks = self.calls.tasks(routine).iter().map(|&task| &self.program.project.tasks[task]);
        tasks.filter(|task| !task.inhibited && !matches!(task.kind, TaskKind::Startup | TaskKind::Fault))
    }

    /// Whether a routine is what a task would run of a program.
    pub fn is_program_body(&self, routine: RoutineId) -> bool {
        let (pou, role) = (self.program[self.program[routine].pou].decl, self.program[routine].role());
        pou.kind == PouKind::Program && pou.role == Role::None && role == Role::Main
    }

    pub fn for_each_statement(&self, mut visit: impl FnMut(Site<'a>)) {
        for routine in self.program.source_routines() {
            ir::walk(&self.program[routine].code, &mut |stmt| visit(Site { routine, stmt }));
        }
    }

    pub fn for_each_expression(&self, mut visit: impl FnMut(Site<'a>, &'a Expr<'a>)) {
        self.for_each_statement(|site| {
            site.stmt.for_each_expr(&mut |expr| expr.walk(&mut |part| visit(site, part)));
        });
    }

    pub fn symbol(&self, site: Site) -> String {
        self.program.symbol(site.routine, site.stmt.rung)
    }

    pub fn finding(
        &self,
        rule: &'static Rule,
        site: Site,
        span: Span,
        message: impl Into<String>,
    ) -> Finding {
        Finding::new(rule, span, message).symbol(self.symbol(site))
    }

    /// A finding at the declaration of a variable, unless that is not the project's own.
    pub fn finding_on(
        &self,
        rule: &'static Rule,
        var: ir::VarId,
        message: impl Into<String>,
    ) -> Option<Finding> {
        let decl = self.program.own_declaration(var)?;
        let symbol = match self.program[var].owner {
            ir::Owner::Routine(routine) => format!("{}.{}", self.program.symbol(routine, None), decl.name),
            ir::Owner::Pou(pou) => format!("{}.{}", self.program[pou].decl.name, decl.name),
            ir::Owner::Record(record) if let Some(ty) = self.program[record].name => {
                format!("{ty}.{}", decl.name)
            }
            _ => decl.name.to_string(),
        };
        Some(Finding::new(rule, decl.span, message).symbol(symbol))
    }
}
