//! Registers across the hierarchy: which copy which, and which clock domains each one hears from.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::{Assume, Design, OriginKind, Site, SiteId, Tap, View};
use crate::ir::{Bits, Drive, Op, Operator, ProcessKind};

/// Registers between a synchroniser and the enable that it controls.
const MAX_HANDSHAKE_STAGES: usize = 5;
/// Registers of other domains that are listed for one register.
const MAX_SOURCES: usize = 32;
/// A wider copy that is wired bit by bit is not followed.
const MAX_SPLIT_BITS: u32 = 128;

/// Some bits of a register in one instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Flop {
    pub site: SiteId,
    pub drive: usize,
    pub bits: Bits,
}

/// One bit for each clock domain of a top.
type Marks = u64;

impl<'a> Design<'a> {
    /// The register that `flop` is, with its instance.
    pub fn drive_of(&'a self, flop: Flop) -> (Site<'a>, &'a Drive) {
        let site = self.site(flop.site);
        (site, &site.view.module.drives[flop.drive])
    }

    pub fn domain_of(&'a self, flop: Flop) -> Option<usize> {
        self.domains().of(flop.site, self.drive_of(flop).1.process)
    }

    /// The registers that parts of a register copy, each with the part.
    pub fn copied(&'a self, flop: Flop) -> Vec<(Flop, Flop)> {
        let site = self.site(flop.site);
        let leader = |bits: Bits, tap: Tap| {
            let origin = site.trace(tap);
            let OriginKind::Register(drive) = origin.kind else { return None };
            Some((Flop { site: origin.site.id, drive, bits: origin.signal? }, Flop { bits, ..flop }))
        };
        let mut found = Vec::new();
        for &(bits, tap) in site.view.copies(flop.drive).iter().filter(|(bits, _)| bits.overlaps(flop.bits)) {
            match leader(bits, tap) {
                Some(whole) => found.push(whole),
                None if (2..=MAX_SPLIT_BITS).contains(&tap.width)
                    && site.trace(tap).kind == OriginKind::Unknown =>
                {
                    found.extend((0..tap.width).filter_map(|offset| {
                        leader(bits.part(offset, 1), Tap { low: tap.low + offset, width: 1, ..tap })
                    }));
                }
                None => {}
            }
        }
        found
    }
}

impl<'a> View<'a> {
    /// What each part of a register copies with no logic between, resets and enables aside.
    pub fn copies(self, drive: usize) -> &'a [(Bits, Tap)] {
        let all = self.answers.copies.get_or_init(|| {
            let mut all = vec![Vec::new(); self.drives.len()];
            for block in self.blocks() {
                let mut running = Assume::new(self, block.running());
                for register in &block.registers {
                    let drive = &self.drives[register.drive];
                    self.find_copies(
                        &mut running,
                        drive.bits,
                        self.tap(drive.value),
                        &mut all[register.drive],
                    );
                }
            }
            all
        });
        &all[drive]
    }

    fn find_copies(self, running: &mut Assume, bits: Bits, value: Tap, found: &mut Vec<(Bits, Tap)>) {
        let mut choices = running.choices(value);
        choices
            .retain(|choice| !self.graph.is_constant(choice.node) && choice.bits(&self.graph) != Some(bits));
        let [choice] = choices[..] else { return };
        match self.graph[choice.node].op {
            Op::Signal { .. } | Op::Output { .. } | Op::Apply(Operator::Invert) => found.push((bits, choice)),
            Op::Concat if found.len() < 256 => {
                let mut offset = 0;
                for part in choice.rearranged(&self.graph) {
                    self.find_copies(running, bits.part(offset, part.width), part, found);
                    offset += part.width;
                }
            }
            _ => {}
        }
    }
}

/// One step back from a value.
enum Behind<'a> {
    Register(Flop),
    Wire(Site<'a>, usize, Tap),
    Port(Site<'a>, Tap),
    /// A cell whose module is not known.
    Cell,
}

fn behind<'a>(site: Site<'a>, leaf: Tap) -> SmallVec<[Behind<'a>; 2]> {
    let Some((site, bits)) =
        leaf.bits(&site.view.graph).map(|bits| (site, bits)).or_else(|| site.inside(leaf))
    else {
        return smallvec![Behind::Cell];
    };
    let view = site.view;
    if view[bits.signal].is_input() {
        return site.outside(bits).map(|(parent, tap)| Behind::Port(parent, tap)).into_iter().collect();
    }
    let is_foreign = LazyCell::new(|| {
        view.drives_over(bits).all(|(_, other)| view.kind_of(other.process) == ProcessKind::Foreign)
    });
    let step = |(index, drive): (usize, &Drive)| match view.kind_of(drive.process) {
        ProcessKind::Clocked => {
            Some(Behind::Register(Flop { site: site.id, drive: index, bits: drive.bits.overlap(bits)? }))
        }
        ProcessKind::Foreign => is_foreign.then_some(Behind::Cell),
        _ => view.is_combinational(drive).then(|| Behind::Wire(site, index, Tap::of_drive(drive, bits))),
    };
    view.drives_over(bits).filter_map(step).collect()
}

/// Carries marks from registers through combinational logic, each wire once.
pub struct Reach<'a> {
    design: &'a Design<'a>,
    /// Only the domains of tops that have several.
    domains: FxHashMap<usize, Marks>,
    wires: FxHashMap<(SiteId, usize), Marks>,
    ports: FxHashMap<(SiteId, Tap), Marks>,
    /// Only those with many drives behind them, as a whole memory has.
    leaves: FxHashMap<(SiteId, Tap), Marks>,
}

impl<'a> Reach<'a> {
    pub fn new(design: &'a Design<'a>) -> Self {
        let mut by_top = FxHashMap::<_, Vec<_>>::default();
        for (domain, &(site, _)) in design.domains().roots.iter().enumerate() {
            by_top.entry(design.site(site).top()).or_default().push(domain);
        }
        let shared = by_top.values().filter(|domains| domains.len() > 1);
        let domains = shared
            .flat_map(|domains| domains.iter().zip(0..).map(|(&domain, place)| (domain, 1 << place.min(63))));
        Self {
            design,
            domains: domains.collect(),
            wires: FxHashMap::default(),
            ports: FxHashMap::default(),
            leaves: FxHashMap::default(),
        }
    }

    /// The registers of the tops that have several domains.
    pub fn flops(&self) -> Vec<Flop> {
        let of_site = |site: Site<'a>| {
            site.view.registers().map(move |(_, register, drive)| Flop {
                site: site.id,
                drive: register.drive,
                bits: drive.bits,
            })
        };
        let sites = self.design.sites().filter(|_| !self.domains.is_empty());
        sites.flat_map(of_site).filter(|&flop| self.own(flop) != 0).collect()
    }

    fn mark(&self, domain: usize) -> Marks {
        self.domains.get(&domain).copied().unwrap_or(0)
    }

    fn own(&self, flop: Flop) -> Marks {
        self.design.domain_of(flop).map_or(0, |domain| self.mark(domain))
    }

    fn of_leaves(&mut self, site: Site<'a>, leaves: &[Tap]) -> Marks {
        leaves.iter().fold(0, |marks, &leaf| marks | self.of_leaf(site, leaf))
    }

    fn of_leaf(&mut self, site: Site<'a>, leaf: Tap) -> Marks {
        if let Some(&known) = self.leaves.get(&(site.id, leaf)) {
            return known;
        }
        let steps = behind(site, leaf);
        let marks = steps.iter().fold(0, |marks, step| marks | self.of_step(step));
        if steps.len() > MAX_SOURCES {
            self.leaves.insert((site.id, leaf), marks);
        }
        marks
    }

    /// One step back from those of the leaves that carry any of the marks.
    fn steps_to(&mut self, wanted: Marks, site: Site<'a>, mut leaves: Vec<Tap>) -> Vec<Behind<'a>> {
        leaves.retain(|&leaf| self.of_leaf(site, leaf) & wanted != 0);
        leaves.into_iter().flat_map(|leaf| behind(site, leaf)).collect()
    }

    fn of_step(&mut self, step: &Behind<'a>) -> Marks {
        match *step {
            Behind::Register(flop) => self.own(flop),
            Behind::Cell => 0,
            Behind::Wire(site, drive, _) => {
                if let Some(&known) = self.wires.get(&(site.id, drive)) {
                    return known;
                }
                self.wires.insert((site.id, drive), 0);
                let marks = self.of_leaves(site, site.view.leaves_of_drive(drive));
                self.wires.insert((site.id, drive), marks);
                marks
            }
            Behind::Port(site, tap) => {
                if let Some(&known) = self.ports.get(&(site.id, tap)) {
                    return known;
                }
                let marks = self.of_leaves(site, &site.view.leaves(tap));
                self.ports.insert((site.id, tap), marks);
                marks
            }
        }
    }

    /// What a register samples, without its resets.
    fn sampled(&self, flop: Flop) -> (Site<'a>, Vec<Tap>) {
        let (site, drive) = self.design.drive_of(flop);
        let resets = site.view.block_of(drive.process).map_or(&[][..], |block| &block.resets);
        let is_data = |leaf: &Tap| resets.iter().all(|reset| leaf.bits(&site.view.graph) != Some(reset.bit));
        (site, site.view.leaves_of_drive(flop.drive).iter().copied().filter(is_data).collect())
    }

    /// The registers of other domains that a register samples.
    pub fn foreign_sources(&mut self, flop: Flop) -> BTreeSet<Flop> {
        let ((site, leaves), wanted) = (self.sampled(flop), !self.own(flop));
        let (mut found, mut seen) = (BTreeSet::new(), FxHashSet::default());
        let mut pending = self.steps_to(wanted, site, leaves);
        while let Some(step) = pending.pop().filter(|_| found.len() < MAX_SOURCES) {
            match step {
                _ if self.of_step(&step) & wanted == 0 => {}
                Behind::Register(flop) => found.extend([flop]),
                Behind::Wire(site, _, tap) | Behind::Port(site, tap) if seen.insert((site.id, tap)) => {
                    pending.extend(self.steps_to(wanted, site, site.view.leaves(tap)));
                }
                _ => {}
            }
        }
        found
    }

    /// Finds the registers that lie a few cycles behind these first stages, each given with the domain that
    /// it samples.
    pub fn spread(&self, flops: &[Flop], stages: impl Iterator<Item = (Flop, usize)>) -> Heard<'_, 'a> {
        let mut wiring = Wiring { slots: UNKNOWN_CELL + 1, ..Wiring::default() };
        let stages = Vec::from_iter(stages.map(|(stage, from)| (wiring.register(stage), self.mark(from))));
        let loads = Vec::from_iter(flops.iter().map(|&flop| {
            let (site, leaves) = self.sampled(flop);
            (wiring.register(flop), wiring.gate(site, &leaves), !self.own(flop))
        }));
        let mut marks = vec![0; wiring.slots];
        // An unknown cell may be the synchroniser.
        marks[UNKNOWN_CELL] = Marks::MAX;
        stages.into_iter().for_each(|(register, from)| marks[register] |= from);
        for _ in 0..MAX_HANDSHAKE_STAGES {
            for (gate, inputs) in &wiring.gates {
                marks[*gate] = inputs.iter().fold(0, |all, &input| all | marks[input]);
            }
            loads.iter().for_each(|&(register, gate, foreign)| marks[register] |= marks[gate] & foreign);
        }
        Heard { reach: self, registers: wiring.registers, marks }
    }
}

/// For each register, the domains whose synchronisers it lies behind.
pub struct Heard<'r, 'a> {
    reach: &'r Reach<'a>,
    registers: FxHashMap<(SiteId, usize), Slot>,
    marks: Vec<Marks>,
}

impl Heard<'_, '_> {
    pub fn hears_from(&self, flop: Flop, domain: usize) -> bool {
        let slot = self.registers.get(&(flop.site, flop.drive));
        slot.is_some_and(|&slot| self.marks[slot] & self.reach.mark(domain) != 0)
    }
}

/// The number of a register or a gate in a [`Wiring`].
type Slot = usize;

const UNKNOWN_CELL: Slot = 0;

/// The logic between registers, walked once and kept as gates that join marks.
#[derive(Default)]
struct Wiring {
    slots: usize,
    /// Each comes after those among its inputs.
    gates: Vec<(Slot, Vec<Slot>)>,
    registers: FxHashMap<(SiteId, usize), Slot>,
    /// `None` while its own inputs are walked.
    wires: FxHashMap<(SiteId, usize), Option<Slot>>,
    ports: FxHashMap<(SiteId, Tap), Slot>,
    /// Only those with many drives behind them.
    leaves: FxHashMap<(SiteId, Tap), Slot>,
}

impl Wiring {
    fn register(&mut self, flop: Flop) -> Slot {
        *self.registers.entry((flop.site, flop.drive)).or_insert_with(|| {
            self.slots += 1;
            self.slots - 1
        })
    }

    fn gate(&mut self, site: Site, leaves: &[Tap]) -> Slot {
        let mut inputs = Vec::new();
        for &leaf in leaves {
            if let Some(&known) = self.leaves.get(&(site.id, leaf)) {
                inputs.push(known);
                continue;
            }
            let steps = behind(site, leaf);
            let slots = steps.iter().filter_map(|step| self.input(step));
            if steps.len() > MAX_SOURCES {
                let slots = slots.collect();
                let gate = self.add_gate(slots);
                self.leaves.insert((site.id, leaf), gate);
                inputs.push(gate);
            } else {
                inputs.extend(slots);
            }
        }
        self.add_gate(inputs)
    }

    fn add_gate(&mut self, inputs: Vec<Slot>) -> Slot {
        self.gates.push((self.slots, inputs));
        self.slots += 1;
        self.slots - 1
    }

    fn input(&mut self, step: &Behind) -> Option<Slot> {
        match *step {
            Behind::Register(flop) => Some(self.register(flop)),
            Behind::Cell => Some(UNKNOWN_CELL),
            Behind::Wire(site, drive, _) => {
                if let Some(&known) = self.wires.get(&(site.id, drive)) {
                    return known;
                }
                self.wires.insert((site.id, drive), None);
                let gate = self.gate(site, site.view.leaves_of_drive(drive));
                self.wires.insert((site.id, drive), Some(gate));
                Some(gate)
            }
            Behind::Port(site, tap) => {
                if !self.ports.contains_key(&(site.id, tap)) {
                    let gate = self.gate(site, &site.view.leaves(tap));
                    self.ports.insert((site.id, tap), gate);
                }
                self.ports.get(&(site.id, tap)).copied()
            }
        }
    }
}
