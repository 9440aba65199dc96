//! Finds facts that hold in every scan, without which induction fails on most state machines.
//!
//! It guesses many simple facts, such as "`Up` is on only in state 10", and drops those that a scan can break
//! until the rest support each other.

use batsat::Lit;

use super::circuit::GaveUp;
use super::system::System;
use super::unroll::{Unrolling, encode};
use crate::exec::term::{Node, Sort, Term};
use crate::model::BinaryOp;

/// Facts are guessed about pairs of this many tests.
const MAX_TESTS: usize = 72;

/// A test of one state: that it equals a constant, or for `at_most`, is no greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Test {
    state: usize,
    value: i128,
    at_most: bool,
}

pub struct Invariants {
    tests: Vec<Test>,
    /// Each holds if one of its tests has the outcome beside it.
    clauses: Vec<Vec<(usize, bool)>>,
}

impl Invariants {
    pub fn find(system: &System, conflicts: u64) -> Result<Self, GaveUp> {
        let mut invariants = Self::guess(system);
        for initialised in [true, false] {
            let mut unrolling = Unrolling::new(system, initialised, conflicts);
            unrolling.extend();
            let [before, after] = [false, true].map(|after| invariants.outcomes(&mut unrolling, 0, after));
            invariants.prune(
                &mut unrolling,
                (!initialised).then_some(&before),
                if initialised { &before } else { &after },
            )?;
        }
        Ok(invariants)
    }

    fn guess(system: &System) -> Self {
        let (mut tests, mut clauses) = (Vec::new(), Vec::new());
        let lasting = || system.states.iter().enumerate().filter(|(_, state)| state.free != u64::MAX);
        tests.extend(lasting().filter(|(_, state)| state.sort == Sort::Bool).map(|(state, _)| Test {
            state,
            value: 1,
            at_most: false,
        }));
        for (index, state) in
            lasting().filter(|(_, state)| matches!(state.sort, Sort::Int(_)) && state.free == 0)
        {
            let first = tests.len();
            let mut values: Vec<i128> = state
                .initial
                .iter()
                .map(|value| encode(value, state.sort))
                .chain(assigned(system, state.next))
                .collect();
            values.sort_unstable();
            values.dedup();
            tests.extend(values.into_iter().map(|value| Test { state: index, value, at_most: false }));
            clauses.push((first..tests.len()).map(|test| (test, true)).collect());
            let limits = compared(system, state.now, state.next).flat_map(|limit| [limit - 1, limit]);
            tests.extend(limits.chain([-1]).map(|value| Test { state: index, value, at_most: true }));
        }
        for first in 0..tests.len() {
            clauses.extend([true, false].map(|outcome| vec![(first, outcome)]));
            for second in
                (0..first).filter(|&second| first < MAX_TESTS && tests[second].state != tests[first].state)
            {
                let outcomes = [(true, true), (true, false), (false, true), (false, false)];
                clauses.extend(outcomes.map(|(one, other)| vec![(first, one), (second, other)]));
            }
        }
        Self { tests, clauses }
    }

    /// The bit of each test, at the start of a scan or `after` it.
    fn outcomes(&self, unrolling: &mut Unrolling, scan: usize, after: bool) -> Vec<Lit> {
        let outcome = |test: &Test| {
            let state = &unrolling.system.states[test.state];
            let word = unrolling.bits(scan, if after { state.next } else { state.now }).to_vec();
            let value = unrolling.circuit.constant(test.value, word.len());
            match test.at_most {
                true => {
                    !unrolling.circuit.less(&value, &word, matches!(state.sort, Sort::Int(int) if int.signed))
                }
                false => unrolling.circuit.equal(&word, &value),
            }
        };
        self.tests.iter().map(outcome).collect()
    }

    /// Drops clauses until none can be false for `checked` while all hold for `assumed`.
    fn prune(
        &mut self,
        unrolling: &mut Unrolling,
        assumed: Option<&Vec<Lit>>,
        checked: &[Lit],
    ) -> Result<(), GaveUp> {
        let circuit = &mut unrolling.circuit;
        let mut remaining = Vec::new();
        for clause in std::mem::take(&mut self.clauses) {
            let (switch, broken) = (circuit.fresh(), circuit.fresh());
            assumed
                .into_iter()
                .for_each(|assumed| circuit.require(&[literals(&clause, assumed), vec![!switch]].concat()));
            literals(&clause, checked).into_iter().for_each(|holds| circuit.require(&[!broken, !holds]));
            remaining.push((clause, switch, broken));
        }
        circuit.require(&remaining.iter().map(|&(_, _, broken)| broken).collect::<Vec<_>>());
        while circuit.solve(
            &remaining.iter().filter(|_| assumed.is_some()).map(|&(_, switch, _)| switch).collect::<Vec<_>>(),
        )? {
            let fails = |(clause, ..): &mut (Vec<_>, Lit, Lit)| {
                !literals(clause, checked).into_iter().any(|holds| circuit.is_set(holds))
            };
            for (_, switch, broken) in remaining.extract_if(.., fails).collect::<Vec<_>>() {
                circuit.require(&[!switch]);
                circuit.require(&[!broken]);
            }
        }
        self.clauses = remaining.into_iter().map(|(clause, ..)| clause).collect();
        Ok(())
    }

    /// Requires the facts at the start of a scan.
    pub fn impose(&self, unrolling: &mut Unrolling, scan: usize) {
        let outcomes = self.outcomes(unrolling, scan, false);
        self.clauses.iter().for_each(|clause| unrolling.circuit.require(&literals(clause, &outcomes)));
    }
}

fn literals(clause: &[(usize, bool)], outcomes: &[Lit]) -> Vec<Lit> {
    clause.iter().map(|&(test, outcome)| if outcome { outcomes[test] } else { !outcomes[test] }).collect()
}

/// The constants that a term chooses among.
fn assigned(system: &System, term: Term) -> Vec<i128> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![term], rustc_hash::FxHashSet::default());
    while let Some(term) = pending.pop() {
        match *system.memory.terms.node(term) {
            Node::Choose(_, yes, no) => pending.extend([yes, no].into_iter().filter(|&arm| seen.insert(arm))),
            Node::Number(number) => found.push(number),
            _ => {}
        }
    }
    found
}

/// The constants that a state is compared with by size.
fn compared<'s>(system: &'s System, now: Term, next: Term) -> impl Iterator<Item = i128> + 's {
    let terms = &system.memory.terms;
    system.terms.iter().filter_map(move |&term| {
        let Node::Binary(BinaryOp::Lt | BinaryOp::Le, left, right) = *terms.node(term) else { return None };
        let limit =
            |value: Term, limit: Term| terms.value(limit).filter(|_| value == now || value == next)?.as_int();
        limit(left, right).or_else(|| limit(right, left))
    })
}
