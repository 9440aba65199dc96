//! Proves that a condition is never true at the end of a scan, or finds the inputs that make it so.
//!
//! One scan is run on variables, which gives a transition system. A SAT solver looks for a run that breaks the
//! property and for an inductive proof that none does. What is not modelled may take any value, so it can cost a
//! proof but never fake one; and a run is shown only once the interpreter has repeated it.

mod circuit;
mod invariants;
mod replay;
mod search;
mod subject;
mod system;
#[cfg(test)]
mod tests;
mod unroll;

use cordon_findings::{Figure, Finding, Span, Table};
use serde::Serialize;

pub use self::subject::{prove, prove_in_all};
use self::system::System;
use crate::exec::term::{TRUE, Term};
use crate::exec::{MAX_WORK, Machine, Plan};
use crate::ir::{Expr, Program};

/// What every proof takes for granted.
pub const ASSUMPTIONS: &[&str] = &[
    "the controller starts from the initial values in the export",
    "only the code in the export writes the variables that it sets; inputs and all others may change between scans",
    "inputs and the clock stand still within a scan, and presets that the export states keep their values",
    "no index leaves its array, no pointer strays from what it was given, and no force is active",
];

/// The scan time that a counterexample is replayed at, where no task gives one.
const USUAL_PERIOD_MS: u32 = 10;

#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// The longest run that is searched for a counterexample.
    pub scans: usize,
    /// How many conflicts the solver may meet in each of its searches.
    pub conflicts: u64,
    /// How many statements and variables one scan may touch.
    pub work: u32,
    /// How many bits the solver may be given.
    pub bits: u32,
    /// Whether to search for the invariants that some proofs need, and on past a run that did not replay.
    pub thorough: bool,
}

impl Default for Effort {
    fn default() -> Self {
        Self { scans: 64, conflicts: 200_000, work: MAX_WORK, bits: 1_500_000, thorough: true }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PropertyError {
    #[error("the property is not an ST expression: {0}")]
    Syntax(String),
    #[error("the property names `{0}`, which no POU can see together with its other names")]
    UnknownName(String),
    #[error("the property must be a Boolean expression of variables, with no calls or assignments")]
    NotACondition,
    #[error("there is no program or function block `{0}`")]
    NoSuchPou(String),
}

/// The answer for one program, function block or task.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Proof {
    pub property: String,
    pub project: String,
    /// What was run, such as `task Fast` or `Hoist`.
    pub subject: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Where the property's variables are written, or else where the subject is declared.
    #[serde(skip)]
    pub places: Vec<Span>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub enum Verdict {
    /// By induction over so many scans.
    Proved {
        depth: usize,
    },
    Violated {
        counterexample: Counterexample,
    },
    Undecided {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Counterexample {
    /// Inputs hold their values from one of these to the next, through any scans between.
    pub scans: Vec<Scan>,
    pub fails_at_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Scan {
    pub at_ms: u64,
    /// In the first scan all that matter, and later those that change.
    pub inputs: Vec<Input>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Input {
    pub name: String,
    pub value: String,
}

impl Counterexample {
    /// One line for each scan.
    pub fn lines(&self) -> Vec<String> {
        let line = |(scan, number): (&Scan, usize)| {
            let inputs: Vec<_> =
                scan.inputs.iter().map(|input| format!("{} = {}", input.name, input.value)).collect();
            let inputs = if inputs.is_empty() { "no input changes".to_owned() } else { inputs.join(", ") };
            format!("step {number}, at {} ms: {inputs}", scan.at_ms)
        };
        self.scans.iter().zip(1..).map(line).collect()
    }

    /// Adds it to a finding: as lines of evidence, and as a table of every input in every scan.
    pub(crate) fn explain(&self, finding: Finding) -> Finding {
        let mut held = self.scans.first().map(|first| first.inputs.clone()).unwrap_or_default();
        let names = held.iter().map(|input| input.name.clone());
        let columns = ["Step", "At (ms)"].map(String::from).into_iter().chain(names).collect();
        let row = |(scan, number): (&Scan, usize)| {
            for input in &mut held {
                if let Some(changed) = scan.inputs.iter().find(|changed| changed.name == input.name) {
                    input.clone_from(changed);
                }
            }
            let values = held.iter().map(|input| input.value.clone());
            [number.to_string(), scan.at_ms.to_string()].into_iter().chain(values).collect()
        };
        let table = Table {
            kind: "counterexample".to_owned(),
            title: format!("Inputs that make it true at {} ms", self.fails_at_ms),
            columns,
            rows: self.scans.iter().zip(1..).map(row).collect(),
        };
        self.lines().into_iter().fold(finding.figure(Figure::Table(table)), Finding::evidence)
    }
}

/// That some conditions are never true together.
pub(crate) struct Goal<'a> {
    program: &'a Program<'a>,
    plan: Plan<'a>,
    conditions: Vec<&'a Expr<'a>>,
    /// In milliseconds.
    period: u32,
    effort: Effort,
}

impl<'a> Goal<'a> {
    fn is_broken(&self, machine: &mut Machine<'a>) -> Term {
        self.conditions.iter().fold(TRUE, |all, condition| {
            let holds = machine.condition(condition);
            machine.memory.terms.and(all, holds)
        })
    }
}

/// Decides properties of one plan, whose scan it runs only once.
pub(crate) struct Prover<'a> {
    goal: Goal<'a>,
    /// `None` if the scan is too long to run.
    machine: Option<Machine<'a>>,
}

impl<'a> Prover<'a> {
    pub fn new(program: &'a Program<'a>, plan: Plan<'a>, effort: Effort) -> Self {
        let mut tasks = program.project.tasks.iter();
        let task = tasks.find(|task| {
            task.calls.iter().any(|call| plan.pous.iter().any(|&pou| program[pou].decl.name == call.pou))
        });
        let period = task
            .and_then(|task| u32::try_from(task.interval?.as_millis()).ok())
            .map_or(USUAL_PERIOD_MS, |period| period.max(1));
        let mut machine = Machine::new(program, plan.clone(), true);
        machine.max_work = effort.work;
        let machine = machine.scan(None).then_some(machine);
        Self { goal: Goal { program, plan, conditions: Vec::new(), period, effort }, machine }
    }

    pub fn never(&mut self, conditions: Vec<&'a Expr<'a>>) -> Verdict {
        let Some(machine) = &mut self.machine else {
            return Verdict::Undecided { reason: "one scan is too long to follow".to_owned() };
        };
        self.goal.conditions = conditions;
        let bad = self.goal.is_broken(machine);
        search::decide(&self.goal, &System::new(machine, &self.goal.plan.pous, bad))
    }
}
