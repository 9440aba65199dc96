//! Access guards: a signal named as a lock or a privilege is one when it restrains a register's loading.

use super::{Formula, Logic, View, roles};
use crate::ir::{Bits, SignalId};

/// Wires looked through in a guard's condition.
const WIRES: u8 = 4;

/// A register that takes data from the module's inputs.
pub struct Load {
    pub drive: usize,
    /// The widest input that it takes.
    pub data: SignalId,
    /// When it does, with no reset active.
    pub when: Formula,
    pub guards: Vec<Guard>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Guard {
    pub bit: Bits,
    /// The level at which it restrains.
    pub level: bool,
    pub is_lock: bool,
}

pub struct Access<'a> {
    pub logic: Logic<'a>,
    pub loads: Vec<Load>,
}

impl<'a> View<'a> {
    pub fn is_named_lock(self, signal: SignalId) -> bool {
        roles::is_lock(self[signal].name) && !roles::is_not_about_access(self.name())
    }

    pub fn is_named_guard(self, signal: SignalId) -> bool {
        self.is_named_lock(signal) || roles::is_privilege(self[signal].name)
    }

    /// How the module's registers are loaded and guarded. Absent when no signal is named as a guard.
    pub fn access(self) -> Option<Access<'a>> {
        self.signal_ids().find(|&id| self.is_named_guard(id))?;
        let mut logic = Logic::new(self, WIRES);
        self.blocks()
            .iter()
            .flat_map(|block| &block.resets)
            .map(|reset| reset.bit)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .for_each(|bit| logic.keep(bit));
        let mut loads = Vec::new();
        for (block, register, drive) in self.registers() {
            let inputs =
                self.all_carried(self.tap(drive.value)).into_iter().filter_map(|tap| tap.bits(&self.graph));
            let is_data = |bits: &Bits| self[bits.signal].is_input() && !self.is_named_guard(bits.signal);
            let Some(data) =
                inputs.filter(is_data).map(|bits| bits.signal).max_by_key(|&id| self[id].ty.width)
            else {
                continue;
            };
            let loaded = logic.passes(self.tap(drive.value), &|bits| bits.signal == data);
            let when =
                block.resets.iter().fold(loaded, |when, reset| logic.given(when, reset.bit, !reset.level));
            let named = logic.inputs(when).into_iter().filter(|bit| self.is_named_guard(bit.signal));
            let guards = named.filter_map(|bit| {
                Some(Guard {
                    bit,
                    level: logic.restraining_level(when, bit)?,
                    is_lock: self.is_named_lock(bit.signal),
                })
            });
            loads.push(Load { drive: register.drive, data, when, guards: guards.collect() });
        }
        (!logic.gave_up()).then_some(Access { logic, loads })
    }
}

impl Access<'_> {
    /// Each lock, with the first register other than itself that it protects.
    pub fn locks(&self, view: View) -> Vec<(Guard, usize)> {
        let mut locks: Vec<(Guard, usize)> = Vec::new();
        for load in &self.loads {
            for &guard in load
                .guards
                .iter()
                .filter(|guard| guard.is_lock && guard.bit.signal != view.drives[load.drive].bits.signal)
            {
                if locks.iter().all(|(known, _)| known.bit != guard.bit) {
                    locks.push((guard, load.drive));
                }
            }
        }
        locks
    }

    /// The drive of a lock that is a register, and when it opens with no reset active.
    pub fn opening(&mut self, view: View, lock: Guard) -> Option<(usize, Formula)> {
        let (index, drive) = view.drives_over(lock.bit).find(|(_, drive)| view.is_clocked(drive))?;
        let next = self.logic.bit(drive.value, lock.bit.low - drive.bits.low);
        let opens = if lock.level { self.logic.not(next) } else { next };
        let resets = &view.block_of(drive.process)?.resets;
        let running =
            resets.iter().fold(opens, |opens, reset| self.logic.given(opens, reset.bit, !reset.level));
        Some((index, self.logic.given(running, lock.bit, lock.level)))
    }

    /// The debug bits that make a formula hold more often, each with its idle level.
    pub fn debug_aids(&mut self, view: View, formula: Formula) -> Vec<(Bits, bool)> {
        let bits =
            self.logic.inputs(formula).into_iter().filter(|bit| roles::is_debug(view[bit.signal].name));
        bits.filter_map(|bit| Some((bit, self.logic.restraining_level(formula, bit)?))).collect()
    }

    /// A formula with every debug bit that aids it idle.
    pub fn without_debug(&mut self, view: View, formula: Formula) -> Formula {
        self.debug_aids(view, formula)
            .into_iter()
            .fold(formula, |formula, (bit, idle)| self.logic.given(formula, bit, idle))
    }
}
