//! Runs the solver's inputs on the interpreter, and makes them as plain as they can be.

use super::system::{State, System};
use super::unroll::{Unrolling, decode, encode};
use super::{Counterexample, Goal, Input, Scan};
use crate::exec::Machine;
use crate::exec::memory::Step;
use crate::exec::term::{Node, Sort, TRUE};
use crate::ir::Value;

/// A wait is run as at most this many scans.
const MAX_WAITING_SCANS: u32 = 2000;

#[derive(Clone)]
struct Frame {
    /// Milliseconds since the frame before.
    elapsed: u32,
    /// One for each input.
    values: Vec<Value>,
}

pub struct Replay<'r, 'a> {
    goal: &'r Goal<'a>,
    inputs: Vec<(&'r State, Vec<Step>, String)>,
    frames: Vec<Frame>,
    steps: u64,
}

/// How the time between two frames passes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Waiting {
    /// At once, which is quick to try but is not how a controller runs.
    Jump,
    /// In scans of the usual length, with the inputs held.
    Scanned,
}

impl<'r, 'a> Replay<'r, 'a> {
    /// Takes the solver's last solution.
    pub fn new(goal: &'r Goal<'a>, system: &'r System, unrolling: &Unrolling) -> Self {
        let memory = system.memory;
        let inputs: Vec<_> =
            system.inputs().map(|state| (state, memory.path(state.cell), memory.name(state.cell))).collect();
        let clock = system.terms.iter().find(|&&term| *memory.terms.node(term) == Node::Elapsed);
        let frame = |scan| {
            let number = |term| unrolling.circuit.number(unrolling.bits(scan, term));
            let elapsed = clock.map_or(goal.period, |&clock| number(clock) as u32);
            Frame {
                elapsed,
                values: inputs.iter().map(|(state, ..)| decode(number(state.now), state.sort)).collect(),
            }
        };
        let frames = (0..unrolling.scans.len()).map(frame).collect();
        Self { goal, inputs, frames, steps: 0 }
    }

    /// The trace, if the interpreter breaks the property on it whatever the values that it does not know.
    pub fn confirm(mut self) -> Option<Counterexample> {
        self.run(Waiting::Jump)?;
        self.tidy();
        self.frames.iter_mut().for_each(|frame| frame.elapsed = frame.elapsed.max(self.goal.period));
        let (last, fails_at_ms) = self.run(Waiting::Scanned)?;
        let mut at_ms = 0;
        let scans = self.frames[..=last].iter().enumerate().map(|(index, frame)| {
            at_ms += if index == 0 { 0 } else { u64::from(frame.elapsed) };
            let changed = |&input: &usize| {
                index == 0
                    || frame.values[input].to_string() != self.frames[index - 1].values[input].to_string()
            };
            let input = |input: usize| Input {
                name: self.inputs[input].2.clone(),
                value: frame.values[input].to_string(),
            };
            Scan { at_ms, inputs: (0..self.inputs.len()).filter(changed).map(input).collect() }
        });
        Some(Counterexample { scans: scans.collect(), fails_at_ms })
    }

    /// The last frame that was begun, and the time, when the property first breaks.
    fn run(&mut self, waiting: Waiting) -> Option<(usize, u64)> {
        let (mut machine, mut now) = (Machine::new(self.goal.program, self.goal.plan.clone(), false), 0);
        for (index, frame) in self.frames.iter().enumerate() {
            let mut left = if index == 0 { 0 } else { frame.elapsed };
            let stride = if waiting == Waiting::Jump {
                u32::MAX
            } else {
                self.goal.period.max(left / MAX_WAITING_SCANS)
            };
            loop {
                let elapsed = if left / 2 >= stride { stride } else { left };
                left -= elapsed;
                now += u64::from(elapsed);
                let current = if left == 0 { index } else { index - 1 };
                self.apply(&mut machine, &self.frames[current]);
                let finished = machine.scan(Some(elapsed));
                self.steps += u64::from(machine.memory.work) + self.inputs.len() as u64;
                if !finished || self.steps > u64::from(self.goal.effort.work) * 16 {
                    return None;
                } else if self.goal.is_broken(&mut machine) == TRUE {
                    return Some((current, now));
                } else if left == 0 {
                    break;
                }
            }
        }
        None
    }

    fn apply(&self, machine: &mut Machine<'a>, frame: &Frame) {
        for ((state, path, _), value) in self.inputs.iter().zip(&frame.values) {
            let cell = machine.cell_at(path);
            let memory = &mut machine.memory;
            let held = memory.read(cell, state.sort);
            let value = match memory.terms.value(held).filter(|_| state.free != u64::MAX) {
                Some(held) => decode(
                    encode(value, state.sort) & i128::from(state.free)
                        | encode(&held, state.sort) & !i128::from(state.free),
                    state.sort,
                ),
                None => value.clone(),
            };
            memory.cells[cell].value = Some(memory.terms.constant(&value, state.sort));
        }
    }

    /// Keeps a change to the frames if the property still breaks.
    fn attempt(&mut self, change: impl FnOnce(&mut [Frame])) -> bool {
        let before = self.frames.clone();
        change(&mut self.frames);
        let kept = self.steps < self.goal.effort.work.into() && self.run(Waiting::Jump).is_some();
        if !kept {
            self.frames = before;
        }
        kept
    }

    fn tidy(&mut self) {
        for index in 0..self.frames.len() {
            self.shorten(index);
        }
        for (index, input) in (0..self.frames.len())
            .flat_map(|index| (0..self.inputs.len()).map(move |input| (index, input)))
            .collect::<Vec<_>>()
        {
            let sort = self.inputs[input].0.sort;
            let resting = index
                .checked_sub(1)
                .map_or(decode(0, sort), |before| self.frames[before].values[input].clone());
            let found = self.frames[index].values[input].clone();
            let candidates = std::iter::once(resting).chain(round_numbers(&found, sort));
            candidates.take_while(|candidate| *candidate != found).any(|candidate| {
                self.attempt(|frames| frames[index].values[input] = candidate.clone())
                    || self.attempt(|frames| {
                        frames[index..].iter_mut().for_each(|frame| frame.values[input] = candidate.clone())
                    })
            });
        }
        // A shorter preset may allow a shorter wait.
        for index in 0..self.frames.len() {
            self.shorten(index);
        }
    }

    /// Finds the shortest wait before a frame.
    fn shorten(&mut self, index: usize) {
        let mut too_short = self.goal.period;
        if self.frames[index].elapsed == too_short || self.attempt(|frames| frames[index].elapsed = too_short)
        {
            return;
        }
        while self.frames[index].elapsed > too_short + 1 {
            let middle = too_short.midpoint(self.frames[index].elapsed);
            if !self.attempt(|frames| frames[index].elapsed = middle) {
                too_short = middle;
            }
        }
    }
}

/// Values to try in place of the solver's, plainest first.
fn round_numbers(found: &Value, sort: Sort) -> Vec<Value> {
    let Some(number) = found.as_real().filter(|_| sort != Sort::Bool) else { return Vec::new() };
    let steps = [0.0, 1.0, 5.0, 10.0, 50.0, 100.0, 500.0, 1e3, 1e4, 1e5]
        .map(|step: f64| if number < 0.0 && step > 0.0 { -step } else { step });
    steps
        .into_iter()
        .chain([number.floor(), number.ceil()])
        .filter_map(|number| Value::Real(number).convert(&crate::ir::Ty::Unknown, &sort.ty()))
        .collect()
}
