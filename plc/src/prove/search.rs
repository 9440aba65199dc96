//! Bounded model checking, with induction.

use batsat::Lit;

use super::circuit::GaveUp;
use super::invariants::Invariants;
use super::replay::Replay;
use super::system::System;
use super::unroll::Unrolling;
use super::{Counterexample, Effort, Goal, Verdict};
use crate::exec::term::Node;

/// How many scans the induction looks back.
const MAX_INDUCTION: usize = 8;

pub fn decide(goal: &Goal, system: &System) -> Verdict {
    let mut search = Search { goal, system, effort: goal.effort, cleared: 0, unconfirmed: false };
    let reason = match search.run() {
        Ok(Some(verdict)) => return verdict,
        _ if search.unconfirmed => match system.abstractions()[..] {
            [] => "it can break only with timing or vendor behaviour that the interpreter does not reproduce"
                .to_owned(),
            ref reasons => format!("it depends on {}", reasons[..reasons.len().min(3)].join("; and on ")),
        },
        Ok(None) => format!("it holds for {} scans, but induction does not carry it further", search.cleared),
        Err(GaveUp) => {
            format!("it holds for {} scans, and then the solver reached its limit", search.cleared)
        }
    };
    Verdict::Undecided { reason }
}

struct Search<'s, 'a> {
    goal: &'s Goal<'a>,
    system: &'s System<'s, 'a>,
    effort: Effort,
    /// No run of this many scans breaks the property.
    cleared: usize,
    /// The solver broke the property in a way that did not replay, so it can no longer be proved.
    unconfirmed: bool,
}

impl Search<'_, '_> {
    fn run(&mut self) -> Result<Option<Verdict>, GaveUp> {
        let [mut base, mut step] =
            [true, false].map(|initialised| Unrolling::new(self.system, initialised, self.effort.conflicts));
        let mut holds_before = !step.extend();
        for depth in 1..=self.effort.scans {
            let bad = base.extend();
            if base.circuit.size() > self.effort.bits {
                return Err(GaveUp);
            } else if base.circuit.solve(&[bad])? {
                if let Some(counterexample) = self.confirm(&mut base, bad)? {
                    return Ok(Some(Verdict::Violated { counterexample }));
                }
                self.unconfirmed = true;
            } else {
                base.circuit.require(&[!bad]);
                self.cleared += usize::from(!self.unconfirmed);
            }
            if self.unconfirmed && depth > self.cleared + if self.effort.thorough { MAX_INDUCTION } else { 1 }
            {
                break;
            } else if !self.unconfirmed && depth <= if self.effort.thorough { MAX_INDUCTION } else { 1 } {
                if depth == 2
                    && self.effort.thorough
                    && let Ok(invariants) = Invariants::find(self.system, self.effort.conflicts)
                {
                    invariants.impose(&mut step, 0);
                }
                if step.circuit.solve(&[!holds_before]).is_ok_and(|breaks| !breaks) {
                    return Ok(Some(Verdict::Proved { depth }));
                }
                step.circuit.require(&[holds_before]);
                holds_before = !step.extend();
                require_new_state(&mut step);
            }
        }
        Ok(None)
    }

    /// Looks for inputs that break the property with no help from what is not modelled.
    fn confirm(&self, base: &mut Unrolling, bad: Lit) -> Result<Option<Counterexample>, GaveUp> {
        let terms = &self.system.memory.terms;
        let bits_of = |wanted: fn(&Node) -> bool| -> Vec<Lit> {
            let chosen = self.system.terms.iter().filter(|&&term| wanted(terms.node(term)));
            chosen.flat_map(|term| base.scans.iter().flat_map(move |scan| &scan[term])).copied().collect()
        };
        let (choices, unknowns) = (
            bits_of(|node| matches!(node, Node::Choice(_))),
            bits_of(|node| matches!(node, Node::Unknown(_))),
        );
        let interpreted: Vec<Lit> = choices.into_iter().map(|choice| !choice).chain([bad]).collect();
        let attempts = [unknowns.iter().map(|&bit| !bit).collect(), unknowns.clone(), Vec::new()];
        for fixed in &attempts[..if unknowns.is_empty() { 1 } else { 3 }] {
            if base.circuit.solve(&[&interpreted[..], fixed].concat())?
                && let Some(counterexample) = Replay::new(self.goal, self.system, base).confirm()
            {
                return Ok(Some(counterexample));
            }
        }
        Ok(None)
    }
}

/// The shortest run to a violation never passes through one state twice, so induction may assume as much.
fn require_new_state(step: &mut Unrolling) {
    let state_at = |scan: usize| -> Vec<Lit> {
        let lasting = step.system.states.iter().filter(|state| state.free != u64::MAX);
        lasting.flat_map(|state| step.bits(scan, state.now)).copied().collect()
    };
    let states: Vec<_> = (0..step.scans.len()).map(state_at).collect();
    let Some((last, earlier)) = states.split_last() else { return };
    for state in earlier {
        let same = step.circuit.equal(state, last);
        step.circuit.require(&[!same]);
    }
}
