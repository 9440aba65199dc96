//! The scan-cycle interpreter.

use std::time::Duration;

use super::memory::Step;
use super::place::Location;
use super::term::Sort;
use super::{Machine, Plan};
use crate::analysis::Analysis;
use crate::ir::{Context, PouId, Program, Value};
use crate::model::{Expr, ExprKind, Literal, PouKind, TaskKind};
use crate::st::{self, Text};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InterpreterError {
    #[error("the project has no POU `{0}`")]
    NoSuchPou(String),
    #[error("`{0}` names no variable")]
    NoSuchVariable(String),
    #[error("the scan did not end within the limit of statements")]
    EndlessScan,
}

/// Runs a project scan by scan. Variables start at their initial values.
///
/// A value that depends on something that is not modelled, such as a library block or a pointer, is unknown.
pub struct Interpreter<'a> {
    machine: Machine<'a>,
}

impl<'a> Interpreter<'a> {
    /// Each scan runs the programs of every cyclic task in order, or with no tasks, every program.
    pub fn new(program: &'a Program<'a>) -> Self {
        let tasks = &program.project.tasks;
        let cyclic = tasks
            .iter()
            .filter(|task| !task.inhibited && matches!(task.kind, TaskKind::Continuous | TaskKind::Periodic));
        let mut pous: Vec<PouId> =
            cyclic.flat_map(|task| &task.calls).filter_map(|call| program.find_pou(&call.pou)).collect();
        if tasks.is_empty() {
            pous.extend(program.source_pous().filter(|&pou| program.kind_of(pou) == PouKind::Program));
        }
        pous.retain(|&pou| !program[pou].decl.disabled);
        Self::running(program, pous)
    }

    /// Each scan runs one program, or one instance of a function block.
    pub fn of(program: &'a Program<'a>, pou: &str) -> Result<Self, InterpreterError> {
        let id = program.find_pou(&pou.into()).ok_or_else(|| InterpreterError::NoSuchPou(pou.to_owned()))?;
        Ok(Self::running(program, vec![id]))
    }

    fn running(program: &'a Program<'a>, pous: Vec<PouId>) -> Self {
        let plan = Plan::new(&Analysis::new(program), pous, |_| false);
        Self { machine: Machine::new(program, plan, false) }
    }

    /// Runs one scan, `elapsed` after the last.
    pub fn scan(&mut self, elapsed: Duration) -> Result<(), InterpreterError> {
        let elapsed = u32::try_from(elapsed.as_millis()).unwrap_or(u32::MAX);
        self.machine.scan(Some(elapsed)).then_some(()).ok_or(InterpreterError::EndlessScan)
    }

    /// Sets a variable, such as `Start`, `Line.Speed`, `Table[3].Bits.5` or `%IX0.1`.
    pub fn set(&mut self, name: &str, value: Value) -> Result<(), InterpreterError> {
        let location = self.locate(name)?;
        let value = self.machine.memory.terms.constant(&value, natural_sort(&value));
        self.machine.store(&location, value);
        Ok(())
    }

    /// `None` if the value is unknown. A variable of unknown type that nothing has written reads as false.
    pub fn get(&mut self, name: &str) -> Result<Option<Value>, InterpreterError> {
        let location = self.locate(name)?;
        let term = self.machine.load(&location, Sort::Bool);
        Ok(self.machine.memory.terms.value(term))
    }

    fn locate(&mut self, name: &str) -> Result<Location, InterpreterError> {
        let text = Text::verbatim(name, cordon_findings::SourceId(0), 0);
        let expr = st::parse_expression(&text, self.machine.program.dialect()).ok();
        expr.and_then(|expr| self.find(&expr))
            .ok_or_else(|| InterpreterError::NoSuchVariable(name.to_owned()))
    }

    fn find(&mut self, expr: &Expr) -> Option<Location> {
        let program = self.machine.program;
        let number = |expr: &Expr| match expr.kind {
            ExprKind::Literal(Literal::Int(number)) => Some(number),
            _ => None,
        };
        let var = match &expr.kind {
            ExprKind::Name(name, scope) => {
                let mut contexts = self
                    .machine
                    .plan
                    .pous
                    .iter()
                    .map(|&pou| Context { pou: Some(pou), routine: None })
                    .chain([Context::default()]);
                let undeclared = || {
                    program.var_ids().find(|&var| program[var].decl.is_none() && program[var].name == *name)
                };
                contexts.find_map(|context| program.find_var(context, name, *scope)).or_else(undeclared)?
            }
            ExprKind::Address(address) => {
                program.var_ids().find(|&var| program[var].address.as_ref() == Some(address))?
            }
            ExprKind::Member(base, name) => match (self.find(base), &base.kind) {
                (Some(base), _) => return Some(self.machine.field(base, name)),
                (None, ExprKind::Name(qualifier, _)) => program.find_qualified(qualifier, name)?,
                _ => return None,
            },
            ExprKind::Index(base, indexes) => {
                let base = self.find(base)?.single()?;
                let mut indexes = indexes.iter().map(number);
                return indexes
                    .try_fold(base, |cell, index| Some(self.machine.memory.child(cell, Step::Index(index?))))
                    .map(Location::of);
            }
            ExprKind::Bit(base, bit) => {
                let word = self.find(base)?.single()?;
                return Some(Location::Among(vec![self.machine.bit_of(word, number(bit)?)]));
            }
            _ => return None,
        };
        match program[var].decl.and_then(|decl| decl.alias.as_ref()) {
            Some(alias) if !matches!(&alias.kind, ExprKind::Name(name, _) if *name == program[var].name) => {
                self.find(alias)
            }
            _ => Some(self.machine.variable(var)),
        }
    }
}

fn natural_sort(value: &Value) -> Sort {
    match value {
        Value::Bool(_) => Sort::Bool,
        Value::Int(_) => Sort::Int(crate::ir::IntTy::signed(64)),
        Value::Real(_) => Sort::Real(64),
        Value::Text(_) => Sort::Text,
    }
}
