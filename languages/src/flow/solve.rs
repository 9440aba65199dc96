//! Analyses every unit, and again whenever something that it relied on has changed.
//!
//! A parameter is followed only once some caller passes input to it, which leaves most of a project cheap to analyse.
//! Each round reads only what earlier rounds found, so the result does not depend on the threads.

use std::collections::BTreeMap;

use cordon_findings::{Span, guard};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::eval::analyse;
use super::ir::Sym;
use super::project::{Project, UnitId, UnitKind};
use super::settings::Settings;
use super::taint::{Clearance, Taint};
use super::value::{Extent, Value};
use crate::rules::Check;

/// Recursive functions need not settle. Other units are analysed two or three times.
const MAX_ANALYSES: u8 = 12;

/// A variable that outlives one call: a field, a global, or a local that an inner function uses.
pub type Cell = (UnitId, Sym);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dependency {
    Summary(UnitId),
    Cell(Cell),
    /// Which of its own parameters are followed.
    Parameters(UnitId),
}

/// Which of a function's parameters are followed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Followed {
    pub parameters: u64,
    /// How much further the nearest input that is passed to them may go.
    pub range: u8,
    /// The fields of theirs that may hold it, each as its [`field_bit`].
    pub fields: u64,
}

impl Followed {
    pub fn includes(self, index: usize) -> bool {
        self.parameters & parameter_bit(index) != 0
    }

    /// Whether that changed anything.
    pub fn widen(&mut self, more: Followed) -> bool {
        let wider = Self {
            parameters: self.parameters | more.parameters,
            range: self.range.max(more.range),
            fields: self.fields | more.fields,
        };
        std::mem::replace(self, wider) != wider
    }
}

pub fn field_bit(key: Sym) -> u64 {
    1 << (key.0 % 61)
}

/// The last bit stands for all further parameters.
pub fn parameter_bit(index: usize) -> u64 {
    1 << index.min(63)
}

/// A place that input must not reach.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sink {
    pub check: &'static Check,
    pub span: Span,
    /// The name of the function or field.
    pub name: Span,
    pub unit: UnitId,
    /// The marks that input must have to matter here.
    pub needs: u16,
    /// It has been moved out of a wrapper, to the call that builds the text.
    pub is_settled: bool,
}

/// What a function does, in terms of its parameters.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Summary {
    pub returns: Value,
    /// The sinks that its parameters reach.
    pub sinks: Vec<(Sink, Taint)>,
    /// The parameters that it changes, as it leaves them.
    pub outputs: Vec<(usize, Value)>,
    /// What its parameters have passed when it returns.
    pub clearances: Vec<Clearance>,
    /// Bit sets of the pointer parameters that it always frees, and of those that it may follow.
    pub frees: u64,
    pub follows: u64,
    /// How much it always writes through a pointer parameter.
    pub fills: Vec<(usize, Extent)>,
    pub never_returns: bool,
}

#[derive(Debug, Clone)]
pub enum Evidence {
    Flow {
        taint: Taint,
    },
    /// The call is wrong whatever reaches it.
    Call,
    Memory {
        message: String,
        related: Option<(Span, &'static str)>,
    },
}

#[derive(Debug, Default)]
pub struct Analysis {
    pub summary: Summary,
    pub writes: BTreeMap<Cell, Value>,
    pub dependencies: FxHashSet<Dependency>,
    pub faults: Vec<(Sink, Evidence)>,
    /// The parameters that it needs followed.
    pub wanted: FxHashMap<UnitId, Followed>,
    /// Why it was not analysed to its end.
    pub gap: Option<String>,
}

pub struct Knowledge<'a> {
    pub analyses: Vec<Analysis>,
    pub cells: FxHashMap<Cell, Value>,
    /// For each function, the parameters that are followed.
    pub followed: Vec<Followed>,
    pub settings: &'a Settings<'a>,
    writers: FxHashMap<Cell, Vec<UnitId>>,
}

pub fn solve(project: &Project, settings: &Settings) -> Vec<Analysis> {
    let all = 0..project.units.len() as UnitId;
    let analyses = all.clone().map(|_| Analysis::default()).collect();
    let mut knowledge = Knowledge {
        analyses,
        settings,
        followed: vec![Followed::default(); project.units.len()],
        cells: FxHashMap::default(),
        writers: FxHashMap::default(),
    };
    let mut runs = vec![0; project.units.len()];
    // Files come first and then classes, since all else needs their imports, constants and fields.
    let mut waiting = [UnitKind::File, UnitKind::Class, UnitKind::Function].into_iter();
    let mut stale: Vec<UnitId> = Vec::new();
    loop {
        let due: Vec<UnitId> = match waiting.next() {
            Some(kind) => all.clone().filter(|&id| project.unit(id).kind == kind).collect(),
            None if stale.is_empty() => return knowledge.analyses,
            None => std::mem::take(&mut stale),
        };
        let run = |&id: &UnitId| {
            let crashed = |crash: cordon_findings::Crash| Analysis {
                gap: Some(crash.to_string()),
                ..Analysis::default()
            };
            guard(|| analyse(project, &knowledge, id)).unwrap_or_else(crashed)
        };
        let results: Vec<Analysis> = due.par_iter().map(run).collect();
        due.iter().for_each(|&id| runs[id as usize] += 1);
        let changed = knowledge.absorb(due.into_iter().zip(results));
        let is_stale = |&id: &UnitId| {
            let dependencies = &knowledge.analyses[id as usize].dependencies;
            let is_affected = || dependencies.iter().any(|used| changed.contains(used));
            changed.contains(&Dependency::Parameters(id))
                || (runs[id as usize] < MAX_ANALYSES && is_affected())
        };
        stale.par_extend(all.clone().into_par_iter().filter(is_stale));
        stale.sort_unstable();
        stale.dedup();
    }
}

impl Knowledge<'_> {
    /// Returns what has changed.
    fn absorb(&mut self, results: impl Iterator<Item = (UnitId, Analysis)>) -> FxHashSet<Dependency> {
        let mut changed = FxHashSet::default();
        let mut touched: FxHashSet<Cell> = FxHashSet::default();
        for (id, new) in results {
            for (&function, &parameters) in &new.wanted {
                if self.followed[function as usize].widen(parameters) {
                    changed.insert(Dependency::Parameters(function));
                }
            }
            let old = &mut self.analyses[id as usize];
            if old.summary != new.summary {
                changed.insert(Dependency::Summary(id));
            }
            if old.writes != new.writes {
                touched.extend(old.writes.keys().chain(new.writes.keys()));
                let first_writes = new.writes.keys().filter(|cell| !old.writes.contains_key(cell));
                first_writes.for_each(|&cell| self.writers.entry(cell).or_default().push(id));
            }
            *old = new;
        }
        for cell in touched {
            let written =
                self.writers[&cell].iter().filter_map(|&id| self.analyses[id as usize].writes.get(&cell));
            let value = written.cloned().reduce(|all, value| all.join(&value)).unwrap_or_default();
            if self.cells.insert(cell, value.clone()).unwrap_or_default() != value {
                changed.insert(Dependency::Cell(cell));
            }
        }
        changed
    }
}
