//! The clock and resets of each clocked process, found from its structure. Names only break ties.

use rustc_hash::FxHashMap;

use super::{Assume, View, roles};
use crate::ir::{Bits, Decision, Drive, Event, NodeId, ProcessKind, SignalTraits, Value};
use crate::syntax::ast::{ChoiceKind, Edge};
use crate::words;

/// Resets told apart in one process.
const MAX_RESETS: usize = 8;

/// One clocked process.
pub struct Block {
    pub process: u32,
    pub clock: Event,
    pub resets: Vec<Reset>,
    pub registers: Vec<Register>,
    /// The one-bit signal, whatever its name, under which the process's first `if` gives only constants.
    pub opening: Option<Reset>,
}

#[derive(Clone, Copy)]
pub struct Reset {
    pub bit: Bits,
    /// The level at which it resets.
    pub level: bool,
    /// Present when the reset is asynchronous.
    pub event: Option<Event>,
    /// Where it is tested.
    pub span: cordon_findings::Span,
}

pub struct Register {
    pub drive: usize,
    /// One bit for each of the block's resets that assigns it.
    reset_by: u8,
    /// What the first of them assigns, when that is constant.
    pub reset_value: Option<Value>,
}

impl Register {
    pub fn is_reset(&self) -> bool {
        self.reset_by != 0
    }

    pub fn is_reset_by(&self, reset: usize) -> bool {
        self.reset_by >> reset & 1 == 1
    }
}

impl Block {
    /// What holds while no reset is active.
    pub fn running(&self) -> impl Iterator<Item = (Bits, Value)> + Clone {
        self.resets.iter().map(|reset| (reset.bit, Value::new(1, !reset.level)))
    }

    pub fn resets_of(&self, register: &Register) -> impl Iterator<Item = &Reset> {
        self.resets
            .iter()
            .enumerate()
            .filter(|&(index, _)| register.is_reset_by(index))
            .map(|(_, reset)| reset)
    }
}

impl<'a> View<'a> {
    pub fn blocks(self) -> &'a [Block] {
        self.answers.blocks.get_or_init(|| {
            let is_reset_port =
                |&id: &_| self[id].is_input() && self[id].ty.width == 1 && roles::is_reset(self[id].name);
            let ports = self.signal_ids().filter(is_reset_port).map(|id| self.whole(id)).collect();
            let mut finder = Finder { view: self, ports, levels: FxHashMap::default() };
            let clocked = (0..self.processes.len() as u32)
                .filter(|&process| self.kind_of(process) == ProcessKind::Clocked && !self.is_model);
            let mut blocks: Vec<_> = clocked.filter_map(|process| finder.block(process)).collect();
            finder.adopt_unnamed_reset(&mut blocks);
            blocks
        })
    }

    pub fn registers(self) -> impl Iterator<Item = (&'a Block, &'a Register, &'a Drive)> + Clone {
        let module = self.module;
        self.blocks().iter().flat_map(move |block| {
            block.registers.iter().map(move |register| (block, register, &module.drives[register.drive]))
        })
    }

    pub fn block_of(self, process: u32) -> Option<&'a Block> {
        let blocks = self.blocks();
        blocks.binary_search_by_key(&process, |block| block.process).ok().map(|index| &blocks[index])
    }

    pub fn register_of(self, drive: usize) -> Option<(&'a Block, &'a Register)> {
        let block = self.block_of(self.drives[drive].process)?;
        let index = block.registers.binary_search_by_key(&drive, |register| register.drive).ok()?;
        Some((block, &block.registers[index]))
    }

    /// The constant that an initialiser or an `initial` block gives to some bits. The block runs later.
    pub fn power_up_value(self, bits: Bits) -> Option<Value> {
        let (_, drive) = self
            .drives_over(bits)
            .filter(|(_, drive)| self.kind_of(drive.process) == ProcessKind::Initial)
            .max_by_key(|(_, drive)| self.process(drive.process).syntax.is_some())?;
        super::Tap::of_drive(drive, bits).value(&self.graph).filter(|value| value.width() == bits.width)
    }

    /// The one-bit signal that a node reads, and whether the node is true when that signal is high.
    pub fn literal(self, node: NodeId) -> Option<(Bits, bool)> {
        let (inner, inverted) = self.graph.uninverted(node);
        self.graph.bits(inner).filter(|bits| bits.width == 1).map(|bit| (bit, !inverted))
    }

    /// The choices of a process that no other condition encloses.
    pub fn outer_decisions(self, process: u32) -> impl Iterator<Item = &'a Decision<'a>> + Clone {
        self.decisions_in(process).iter().filter(|decision| decision.guard == NodeId::TRUE)
    }
}

struct Finder<'a> {
    view: View<'a>,
    ports: Vec<Bits>,
    levels: FxHashMap<(Bits, bool), Assume<'a>>,
}

impl<'a> Finder<'a> {
    fn under(&mut self, bit: Bits, level: bool) -> &mut Assume<'a> {
        self.levels.entry((bit, level)).or_insert_with(|| Assume::level(self.view, bit, level))
    }

    fn block(&mut self, process: u32) -> Option<Block> {
        let view = self.view;
        let edges: Vec<_> =
            view.process(process).events.iter().copied().filter(|event| event.edge.is_some()).collect();
        let leading =
            view.outer_decisions(process).flat_map(|decision| decision.tests.iter().take(edges.len() + 1));
        let tested: Vec<_> = leading
            .flat_map(|test| view.support(test.holds).into_iter().map(|bits| (bits, test.operand.expr.span)))
            .collect();
        let test_of = |bit: Bits| tested.iter().find(|(bits, _)| *bits == bit).map(|&(_, span)| span);
        let clock = *edges.iter().min_by_key(|event| {
            let bit = view.literal(event.node).map(|(bit, _)| bit);
            let name = bit.map_or("", |bit| view[bit.signal].name);
            (bit.and_then(test_of).is_some(), roles::is_reset(name), !roles::is_clock(name))
        })?;
        let mut resets = Vec::new();
        for &event in edges.iter().filter(|event| event.node != clock.node) {
            let Some((bit, is_true)) = view.literal(event.node) else { continue };
            let level = (event.edge == Some(Edge::Rising)) == is_true;
            resets.push(Reset { bit, level, event: Some(event), span: test_of(bit).unwrap_or(event.span) });
        }
        let is_kept = |&index: &usize| {
            let drive = &view.drives[index];
            !view[drive.bits.signal].is(SignalTraits::LOOP_COUNTER) && !view.is_scratch(drive)
        };
        let registers = view.process(process).drives.clone().filter(is_kept).map(|drive| Register {
            drive,
            reset_by: 0,
            reset_value: None,
        });
        let mut block = Block {
            process,
            clock,
            resets: Vec::new(),
            registers: registers.collect(),
            opening: self.opening(process),
        };
        let named = tested
            .iter()
            .map(|&(bits, _)| bits)
            .filter(|bits| bits.width == 1 && roles::is_reset(view[bits.signal].name));
        for bit in named.chain(self.ports.clone()) {
            if resets.iter().all(|reset| reset.bit != bit)
                && let Some(level) = self.resetting_level(&block, bit)
            {
                resets.push(Reset {
                    bit,
                    level,
                    event: None,
                    span: test_of(bit).unwrap_or(view.process(process).span),
                });
            }
        }
        resets.into_iter().take(MAX_RESETS).for_each(|reset| self.add_reset(&mut block, reset));
        Some(block)
    }

    /// The level of a signal at which more of a block's registers become constant.
    fn resetting_level(&mut self, block: &Block, bit: Bits) -> Option<bool> {
        let view = self.view;
        let values = || {
            block
                .registers
                .iter()
                .map(|register| view.drives[register.drive].value)
                .filter(|&value| !view.graph.is_constant(value))
        };
        let named = !roles::is_active_low(view[bit.signal].name);
        let expected =
            block.opening.filter(|opening| opening.bit == bit).map_or(named, |opening| opening.level);
        let mut constants =
            |level| values().filter(|&value| self.under(bit, level).value(value).is_some()).count();
        let at_expected = constants(expected);
        let at_other = if 2 * at_expected >= values().count() { 0 } else { constants(!expected) };
        let is_opening = block.opening.is_some_and(|opening| opening.bit == bit);
        (is_opening || at_expected + at_other > 0).then_some(if at_other > at_expected {
            !expected
        } else {
            expected
        })
    }

    fn add_reset(&mut self, block: &mut Block, reset: Reset) {
        let view = self.view;
        let active = self.under(reset.bit, reset.level);
        for register in &mut block.registers {
            let drive = &view.drives[register.drive];
            let value = active.value(drive.value);
            let mut writes =
                view.writes_behind(drive).filter(|write| write.guard != NodeId::TRUE && !write.indexed);
            if value.is_some() || writes.any(|write| active.truth(write.guard) == Some(true)) {
                register.reset_by |= 1 << block.resets.len();
                register.reset_value = register.reset_value.take().or(value);
            }
        }
        block.resets.push(reset);
    }

    fn opening(&self, process: u32) -> Option<Reset> {
        let view = self.view;
        let decision = view.outer_decisions(process).find(|decision| decision.choice.is_some())?;
        let choice = decision.choice.filter(|choice| {
            choice.kind == ChoiceKind::If && (choice.arms.len() > 1 || choice.otherwise.is_some())
        })?;
        let test = decision.tests.first()?;
        let (bit, level) = view.literal(test.holds)?;
        let mut writes = view.writes[view.process(process).writes.clone()]
            .iter()
            .filter(|write| choice.arms[0].span.contains(write.span))
            .peekable();
        let is_initialising = writes.peek().is_some()
            && writes.all(|write| write.guard == test.holds && view.graph.is_constant(write.value));
        is_initialising.then_some(Reset { bit, level, event: None, span: test.operand.expr.span })
    }

    /// In a module with no reset by name or by edge, an input that does nothing but open its blocks is the
    /// reset.
    fn adopt_unnamed_reset(&mut self, blocks: &mut [Block]) {
        let view = self.view;
        if blocks.iter().any(|block| !block.resets.is_empty()) {
            return;
        }
        let openings: Vec<_> = blocks.iter().filter_map(|block| block.opening).collect();
        let only_opens = |reset: &Reset| {
            let signal = &view[reset.bit.signal];
            signal.is_input()
                && !is_ordinary_control(signal.name)
                && view
                    .reads_of(reset.bit.signal)
                    .all(|read| openings.iter().any(|opening| opening.span.contains(read.span)))
        };
        for block in blocks {
            if let Some(reset) = block.opening.filter(only_opens) {
                self.add_reset(block, reset);
            }
        }
    }
}

/// Whether a name says that clearing state is an everyday part of the signal's job.
pub fn is_ordinary_control(name: &str) -> bool {
    const CONTROLS: &[&str] = &[
        "clear", "clr", "flush", "start", "stop", "restart", "load", "en", "ena", "enable", "run", "cs",
        "csn", "ss", "sel", "select", "abort", "kill", "sync", "valid", "active", "go", "init", "idle",
        "busy", "locked",
    ];
    words::has(name, CONTROLS)
}
