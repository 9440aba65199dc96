//! Decides whether conditions can hold, with binary decision diagrams over single bits.
//!
//! What is not modelled bit by bit becomes a free variable. So "cannot hold" is always right, and "can hold"
//! may miss a link between two conditions.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Tap, View};
use crate::ir::{Bits, Node, NodeId, Op, Operator, SignalId};

/// Steps after which results are free variables.
const MAX_STEPS: usize = 200_000;
const MAX_RENEWALS: u8 = 8;
/// A wider comparison or reduction is one variable.
const MAX_COMPARED_BITS: u32 = 64;
/// Two variable operands make a diagram that grows fast.
const MAX_PAIRED_BITS: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Formula(u32);

impl Formula {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

/// Variables are numbered from 1 as they are met, and later ones are tested first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Branch {
    variable: u32,
    set: Formula,
    clear: Formula,
}

pub struct Logic<'a> {
    view: View<'a>,
    branches: IndexSet<Branch, FxBuildHasher>,
    results: FxHashMap<[Formula; 3], Formula>,
    bits: FxHashMap<(NodeId, u32), Formula>,
    signals: FxHashMap<Bits, Formula>,
    /// The signal bit behind each variable, where there is one.
    variables: Vec<Option<Bits>>,
    /// How many more wires in a row may be looked through.
    wires: u8,
    renewals: u8,
    budget: usize,
}

impl<'a> Logic<'a> {
    pub fn new(view: View<'a>, wires: u8) -> Self {
        let leaf = |value| Branch { variable: 0, set: value, clear: value };
        let branches = [Formula::FALSE, Formula::TRUE].into_iter().map(leaf).collect();
        let (results, bits, signals) = Default::default();
        Self {
            view,
            branches,
            results,
            bits,
            signals,
            variables: vec![None],
            wires,
            renewals: 0,
            budget: MAX_STEPS,
        }
    }

    /// With a budget that grows with the module, for questions about all its registers at once.
    pub fn for_whole_module(view: View<'a>, wires: u8) -> Self {
        Self { budget: MAX_STEPS + 200 * view.drives.len(), ..Self::new(view, wires) }
    }

    /// Whether the budget ran out, so that "can hold" means little.
    pub fn gave_up(&self) -> bool {
        self.results.len() > self.budget
    }

    /// Starts afresh once the budget has run out, a few times at most. No earlier formula may be used after
    /// it.
    pub fn renew(&mut self) {
        if self.gave_up() && self.renewals < MAX_RENEWALS {
            *self = Self { renewals: self.renewals + 1, ..Self::new(self.view, self.wires) };
        }
    }

    fn branch(&mut self, variable: u32, set: Formula, clear: Formula) -> Formula {
        if set == clear {
            set
        } else {
            Formula(self.branches.insert_full(Branch { variable, set, clear }).0 as u32)
        }
    }

    fn variable(&mut self, bit: Option<Bits>) -> Formula {
        self.variables.push(bit);
        self.branch(self.variables.len() as u32 - 1, Formula::TRUE, Formula::FALSE)
    }

    pub fn choose(&mut self, test: Formula, then: Formula, otherwise: Formula) -> Formula {
        match (test, then, otherwise) {
            (Formula::TRUE, ..) => return then,
            (Formula::FALSE, ..) => return otherwise,
            (_, Formula::TRUE, Formula::FALSE) => return test,
            _ if then == otherwise => return then,
            _ => {}
        }
        let key = [test, then, otherwise];
        if let Some(&known) = self.results.get(&key) {
            return known;
        } else if self.gave_up() {
            return self.variable(None);
        }
        let branches = key.map(|formula| self.branches[formula.0 as usize]);
        let top = branches.iter().map(|branch| branch.variable).max().unwrap_or_default();
        let [set, clear] = [true, false].map(|level| {
            let [test, then, otherwise] = [0, 1, 2].map(|index| match branches[index] {
                Branch { variable, set, clear } if variable == top => {
                    if level {
                        set
                    } else {
                        clear
                    }
                }
                _ => key[index],
            });
            self.choose(test, then, otherwise)
        });
        // A variable made on giving up is later than `top`, and cannot stand below it.
        let result = if self.gave_up() { self.variable(None) } else { self.branch(top, set, clear) };
        self.results.insert(key, result);
        result
    }

    pub fn not(&mut self, formula: Formula) -> Formula {
        self.choose(formula, Formula::FALSE, Formula::TRUE)
    }

    pub fn and(&mut self, left: Formula, right: Formula) -> Formula {
        self.choose(left, right, Formula::FALSE)
    }

    pub fn or(&mut self, left: Formula, right: Formula) -> Formula {
        self.choose(left, Formula::TRUE, right)
    }

    /// `left` and not `right`.
    pub fn without(&mut self, left: Formula, right: Formula) -> Formula {
        self.choose(right, Formula::FALSE, left)
    }

    fn xor(&mut self, left: Formula, right: Formula) -> Formula {
        let inverse = self.not(right);
        self.choose(left, inverse, right)
    }

    pub fn of(&mut self, condition: NodeId) -> Formula {
        self.bit(condition, 0)
    }

    /// The formula in which all these conditions hold.
    pub fn all(&mut self, conditions: &[NodeId]) -> Formula {
        conditions.iter().fold(Formula::TRUE, |all, &condition| {
            let one = self.of(condition);
            self.and(all, one)
        })
    }

    pub fn can_hold(&mut self, conditions: &[NodeId]) -> bool {
        self.all(conditions) != Formula::FALSE
    }

    pub fn bit(&mut self, node: NodeId, index: u32) -> Formula {
        if let Some(&known) = self.bits.get(&(node, index)) {
            return known;
        }
        let formula = self.model(node, index).unwrap_or_else(|| self.variable(None));
        self.bits.insert((node, index), formula);
        formula
    }

    pub fn signal_bit(&mut self, bit: Bits) -> Formula {
        if let Some(&known) = self.signals.get(&bit) {
            return known;
        }
        let formula = match self.view.definition_of(bit).filter(|_| self.wires > 0) {
            Some(tap) if !matches!(self.view.graph[tap.node].op, Op::Output { .. }) => {
                self.wires -= 1;
                let formula = self.bit(tap.node, tap.low);
                self.wires += 1;
                formula
            }
            _ => self.variable(Some(bit)),
        };
        self.signals.insert(bit, formula);
        formula
    }

    fn model(&mut self, node: NodeId, index: u32) -> Option<Formula> {
        let graph = &self.view.module.graph;
        let Node { op, args: [first, second, third], .. } = graph[node];
        let tap = Tap { node, low: index, width: 1 };
        Some(match op {
            _ if self.gave_up() => return None,
            Op::Constant(_) => {
                if graph.value(node)?.bit(index)? {
                    Formula::TRUE
                } else {
                    Formula::FALSE
                }
            }
            Op::Signal { .. } => self.signal_bit(tap.bits(graph)?),
            Op::Slice { .. } | Op::Concat | Op::Repeat => {
                let inner = tap.rearranged(graph)[0];
                self.bit(inner.node, inner.low)
            }
            Op::Mux => {
                let (then, otherwise) = (self.bit(second, index), self.bit(third, index));
                let test = if then == otherwise { Formula::TRUE } else { self.of(first) };
                self.choose(test, then, otherwise)
            }
            Op::Apply(Operator::Invert) => {
                let inner = self.bit(first, index);
                self.not(inner)
            }
            Op::Apply(operator) if operator.is_bitwise() => {
                let (left, right) = (self.bit(first, index), self.bit(second, index));
                self.combine(operator, left, right)
            }
            Op::Apply(operator) if operator.gives_flag() => self.flag(operator, first, second)?,
            _ => return None,
        })
    }

    fn combine(&mut self, operator: Operator, left: Formula, right: Formula) -> Formula {
        match operator {
            Operator::And | Operator::All => self.and(left, right),
            Operator::Or | Operator::Any => self.or(left, right),
            _ => self.xor(left, right),
        }
    }

    fn flag(&mut self, operator: Operator, left: NodeId, right: NodeId) -> Option<Formula> {
        let graph = &self.view.module.graph;
        let width = graph.width(left);
        let is_paired = !graph.is_constant(left) && !graph.is_constant(right);
        let paired_bits = graph.significant_bits(left).max(graph.significant_bits(right));
        if width > MAX_COMPARED_BITS || (is_paired && paired_bits > MAX_PAIRED_BITS) {
            return None;
        }
        let start =
            if matches!(operator, Operator::All | Operator::Equal) { Formula::TRUE } else { Formula::FALSE };
        Some((0..width).fold(start, |so_far, index| {
            let one = self.bit(left, index);
            if right == NodeId::EMPTY {
                return self.combine(operator, so_far, one);
            }
            let other = self.bit(right, index);
            let differ = self.xor(one, other);
            let verdict = match operator {
                Operator::Less { signed: true } if index + 1 == width => one,
                Operator::Less { .. } => other,
                _ => Formula::FALSE,
            };
            self.choose(differ, verdict, so_far)
        }))
    }

    /// When a value is, in part, what `signal` held before.
    pub fn holds(&mut self, tap: Tap, signal: SignalId) -> Formula {
        self.holds_in(tap, signal, &mut FxHashMap::default())
    }

    fn holds_in(&mut self, tap: Tap, signal: SignalId, known: &mut FxHashMap<Tap, Formula>) -> Formula {
        if let Some(&formula) = known.get(&tap) {
            return formula;
        }
        let graph = &self.view.module.graph;
        let [first, second, third] = graph[tap.node].args;
        let formula = match graph[tap.node].op {
            Op::Signal { signal: read, .. } if read == signal => Formula::TRUE,
            Op::Store => self.holds_in(tap.on(first), signal, known),
            Op::Mux => {
                let [then, otherwise] = [second, third].map(|arm| self.holds_in(tap.on(arm), signal, known));
                let test = if then == otherwise { Formula::TRUE } else { self.of(first) };
                self.choose(test, then, otherwise)
            }
            _ => tap.rearranged(graph).into_iter().fold(Formula::FALSE, |any, part| {
                let one = self.holds_in(part, signal, known);
                self.or(any, one)
            }),
        };
        known.insert(tap, formula);
        formula
    }

    /// When a value is, in part, a copy of signal bits that `is_source` accepts. Wires are looked through.
    pub fn passes(&mut self, tap: Tap, is_source: &dyn Fn(Bits) -> bool) -> Formula {
        let graph = &self.view.module.graph;
        self.passes_in(tap, &|tap| tap.bits(graph).is_some_and(is_source), &mut FxHashMap::default())
    }

    /// When multiplexers give a value a constant.
    pub fn passes_constant(&mut self, tap: Tap) -> Formula {
        let graph = &self.view.module.graph;
        self.passes_in(tap, &|tap| graph.is_constant(tap.node), &mut FxHashMap::default())
    }

    fn passes_in(
        &mut self,
        tap: Tap,
        is_source: &dyn Fn(Tap) -> bool,
        known: &mut FxHashMap<Tap, Formula>,
    ) -> Formula {
        if let Some(&formula) = known.get(&tap) {
            return formula;
        }
        known.insert(tap, Formula::FALSE);
        let graph = &self.view.module.graph;
        let [first, second, third] = graph[tap.node].args;
        let formula = if is_source(tap) {
            Formula::TRUE
        } else if graph[tap.node].op == Op::Mux {
            let [then, otherwise] = [second, third].map(|arm| self.passes_in(tap.on(arm), is_source, known));
            let test = if then == otherwise { Formula::TRUE } else { self.of(first) };
            self.choose(test, then, otherwise)
        } else {
            let any = self.view.carried(tap).into_iter().fold(Formula::FALSE, |any, part| {
                let one = self.passes_in(part, is_source, known);
                self.or(any, one)
            });
            // A row of copies of one bit opens or shuts an AND gate.
            let masks = [first, second].into_iter().filter(|&mask| {
                graph[mask].op == Op::Repeat && graph.applied(tap.node, Operator::And).is_some()
            });
            let opens: Vec<_> =
                masks.map(|mask| graph[mask].args[0]).filter(|&bit| graph.width(bit) == 1).collect();
            let open = if any == Formula::FALSE { any } else { self.all(&opens) };
            self.and(any, open)
        };
        known.insert(tap, formula);
        formula
    }

    /// A formula with one signal bit fixed.
    pub fn given(&mut self, formula: Formula, bit: Bits, level: bool) -> Formula {
        let known = self.signals.get(&bit).map(|formula| self.branches[formula.0 as usize].variable);
        match known.filter(|&variable| self.variables[variable as usize] == Some(bit)) {
            Some(variable) => self.restrict(formula, variable, level, &mut FxHashMap::default()),
            None => formula,
        }
    }

    fn restrict(
        &mut self,
        formula: Formula,
        fixed: u32,
        level: bool,
        known: &mut FxHashMap<Formula, Formula>,
    ) -> Formula {
        let Branch { variable, set, clear } = self.branches[formula.0 as usize];
        if variable < fixed {
            return formula;
        } else if variable == fixed {
            return if level { set } else { clear };
        } else if let Some(&result) = known.get(&formula) {
            return result;
        }
        let [set, clear] = [set, clear].map(|next| self.restrict(next, fixed, level, known));
        let result = self.branch(variable, set, clear);
        known.insert(formula, result);
        result
    }

    /// The level of a bit at which a formula holds in strictly fewer cases than at the other.
    pub fn restraining_level(&mut self, formula: Formula, bit: Bits) -> Option<bool> {
        let [high, low] = [true, false].map(|level| self.given(formula, bit, level));
        match (self.without(high, low) == Formula::FALSE, self.without(low, high) == Formula::FALSE) {
            (true, false) => Some(true),
            (false, true) => Some(false),
            _ => None,
        }
    }

    /// The signal bits that a formula depends on, in order.
    pub fn inputs(&self, formula: Formula) -> Vec<Bits> {
        let (mut seen, mut pending, mut found) =
            (rustc_hash::FxHashSet::default(), vec![formula], Vec::new());
        while let Some(formula) = pending.pop() {
            if formula.0 > 1 && seen.insert(formula) {
                let Branch { variable, set, clear } = self.branches[formula.0 as usize];
                found.extend(self.variables[variable as usize]);
                pending.extend([set, clear]);
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Stops a signal's bits from being looked through, so that formulas name them.
    pub fn keep(&mut self, bits: Bits) {
        for bit in (0..bits.width.min(MAX_COMPARED_BITS)).map(|offset| bits.part(offset, 1)) {
            let variable = self.variable(Some(bit));
            self.signals.insert(bit, variable);
        }
    }

    /// One way for a formula to hold, in terms of signals, such as `mode = 2, req = 0`.
    pub fn example(&self, mut formula: Formula) -> Option<String> {
        let mut levels = BTreeMap::new();
        while formula.0 > 1 {
            let Branch { variable, set, clear } = self.branches[formula.0 as usize];
            let level = clear == Formula::FALSE;
            levels.extend(self.variables[variable as usize].map(|bit| (bit, level)));
            formula = if level { set } else { clear };
        }
        let levels: Vec<_> = levels.into_iter().collect();
        let runs = levels.chunk_by(|(low, _), (high, _)| low.signal == high.signal && low.end() == high.low);
        let described: Vec<_> = runs
            .filter(|run| run.len() <= 16)
            .take(8)
            .map(|run| {
                let value = run.iter().rev().fold(0, |value, &(_, level)| value << 1 | u32::from(level));
                format!("{} = {value}", self.view.spell(run[0].0.part(0, run.len() as u32)))
            })
            .collect();
        (!described.is_empty()).then(|| described.join(", "))
    }
}
