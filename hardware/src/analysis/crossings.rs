//! Every place where a register samples a register of another clock domain, and what makes that safe.

use std::collections::BTreeSet;

use cordon_findings::{Finding, Rule, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::domains::Domains;
use super::{Assume, Design, OriginKind, Site, SiteId, Tap, View};
use crate::ir::{Bits, Op, Operator};
use crate::words;

/// Registers between a synchroniser and the enable that it controls.
const MAX_HANDSHAKE_STAGES: usize = 4;
/// Registers searched for that synchroniser.
const MAX_HANDSHAKE_SEARCH: usize = 2000;

/// Some bits of a register in one instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Flop {
    pub site: SiteId,
    pub drive: usize,
    pub bits: Bits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    None,
    /// A synchroniser behind logic that can glitch.
    LogicBefore,
    /// A synchroniser whose first stage is used. It holds the index of the drive that uses it.
    FirstStageUsed(usize),
    /// A synchroniser on each bit of a number.
    SeparateBits,
    Synchroniser,
    GrayCode,
    Handshake,
    Memory,
    Static,
}

impl Protection {
    pub fn describe(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::LogicBefore => "synchroniser behind logic",
            Self::FirstStageUsed(_) => "synchroniser whose first stage is used",
            Self::SeparateBits => "one synchroniser for each bit of a value",
            Self::Synchroniser => "synchroniser",
            Self::GrayCode => "Gray code",
            Self::Handshake => "held under a synchronised enable",
            Self::Memory => "memory",
            Self::Static => "static setting",
        }
    }
}

pub struct Crossing {
    pub source: Flop,
    pub target: Flop,
    pub from: usize,
    pub to: usize,
    pub protection: Protection,
}

impl<'a> Design<'a> {
    pub fn crossings(&'a self) -> &'a [Crossing] {
        self.crossings.get_or_init(|| {
            let domains = self.domains();
            let mut by_top = FxHashMap::<_, Vec<_>>::default();
            domains.roots.iter().enumerate().for_each(|(domain, &(site, _))| {
                by_top.entry(self.site(site).top()).or_default().push(domain)
            });
            by_top.retain(|_, domains| domains.len() > 1);
            let sites: Vec<_> = self.sites().filter(|site| by_top.contains_key(&site.top())).collect();
            let marks = by_top
                .values()
                .flat_map(|domains| {
                    domains.iter().zip(0..).map(|(&domain, place)| (domain, 1 << place.min(63)))
                })
                .collect();
            Search {
                design: self,
                domains,
                marks,
                reach: FxHashMap::default(),
                followers: FxHashMap::default(),
            }
            .run(&sites)
        })
    }

    pub fn span_of(&'a self, flop: Flop) -> Span {
        let (site, drive) = self.drive_of(flop);
        site.view.span_of(drive)
    }

    /// A finding at the register that samples, which says `how` it does.
    pub fn crossing_finding(&'a self, rule: &'static Rule, crossing: &Crossing, how: &str) -> Finding {
        let [from, to] = [crossing.from, crossing.to].map(|domain| self.domains().name(self, domain));
        let [(home, source), (site, target)] =
            [crossing.source, crossing.target].map(|flop| (self.site(flop.site), flop.bits));
        let message = format!(
            "`{}` on `{to}` samples `{}` on `{from}` {how}",
            site.view.spell(target),
            home.view.spell(source)
        );
        site.view
            .finding(rule, self.span_of(crossing.target), message)
            .related(self.span_of(crossing.source), format!("written on `{from}`"))
            .evidence(format!("the route: {} -> {}", home.path_to(source), site.path_to(target)))
            .confidence(0.75)
    }

    /// The register that `flop` is, with its instance.
    pub fn drive_of(&'a self, flop: Flop) -> (Site<'a>, &'a crate::ir::Drive) {
        let site = self.site(flop.site);
        (site, &site.view.module.drives[flop.drive])
    }
}

impl<'a> View<'a> {
    /// What each part of a register copies with no logic between, resets and enables aside.
    fn copies(self, drive: usize) -> &'a [(Bits, Tap)] {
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

struct Search<'a> {
    design: &'a Design<'a>,
    domains: &'a Domains,
    /// One bit for each domain of a top.
    marks: FxHashMap<usize, u64>,
    /// The domains that each combinational drive depends on.
    reach: FxHashMap<(SiteId, usize), u64>,
    /// For each register, the bits of it that others copy, with those others.
    followers: FxHashMap<(SiteId, usize), Vec<(Bits, Flop)>>,
}

/// One step back from a value: to a register, or to more combinational logic.
enum Behind<'a> {
    Register(Flop),
    Wire(Site<'a>, usize, Tap),
    Port(Site<'a>, Tap),
}

fn behind<'a>(site: Site<'a>, leaf: Tap) -> Vec<Behind<'a>> {
    let Some((site, bits)) =
        leaf.bits(&site.view.graph).map(|bits| (site, bits)).or_else(|| site.inside(leaf))
    else {
        return Vec::new();
    };
    let view = site.view;
    if view[bits.signal].is_input() {
        return site.outside(bits).map(|(parent, tap)| Behind::Port(parent, tap)).into_iter().collect();
    }
    let step = |(index, drive): (usize, &crate::ir::Drive)| match view.is_clocked(drive) {
        true => Some(Behind::Register(Flop { site: site.id, drive: index, bits: drive.bits.overlap(bits)? })),
        false => view.is_combinational(drive).then(|| Behind::Wire(site, index, Tap::of_drive(drive, bits))),
    };
    view.drives_over(bits).filter_map(step).collect()
}

impl<'a> Search<'a> {
    fn domain(&self, flop: Flop) -> Option<usize> {
        self.domains.of(flop.site, self.design.drive_of(flop).1.process)
    }

    fn mark(&self, flop: Flop) -> u64 {
        self.domain(flop).and_then(|domain| self.marks.get(&domain).copied()).unwrap_or(0)
    }

    fn reach_of(&mut self, site: Site<'a>, leaves: &[Tap]) -> u64 {
        let steps = leaves.iter().flat_map(|&leaf| behind(site, leaf));
        steps.fold(0, |reach, step| {
            reach
                | match step {
                    Behind::Register(flop) => self.mark(flop),
                    Behind::Wire(site, drive, _) => self.reach_of_wire(site, drive),
                    Behind::Port(parent, tap) => self.reach_of(parent, &parent.view.leaves(tap)),
                }
        })
    }

    fn reach_of_wire(&mut self, site: Site<'a>, drive: usize) -> u64 {
        if let Some(&known) = self.reach.get(&(site.id, drive)) {
            return known;
        }
        self.reach.insert((site.id, drive), 0);
        let reach = self.reach_of(site, &site.view.leaves(site.view.tap(site.view.drives[drive].value)));
        self.reach.insert((site.id, drive), reach);
        reach
    }

    /// The registers of the `wanted` domains that feed some leaves in one cycle.
    fn registers_behind(&mut self, site: Site<'a>, leaves: Vec<Tap>, wanted: u64) -> BTreeSet<Flop> {
        let (mut found, mut seen) = (BTreeSet::new(), FxHashSet::default());
        let mut pending: Vec<_> = leaves.into_iter().flat_map(|leaf| behind(site, leaf)).collect();
        while let Some(step) = pending.pop() {
            match step {
                Behind::Register(flop) => found.extend((self.mark(flop) & wanted != 0).then_some(flop)),
                Behind::Wire(site, drive, _) if self.reach_of_wire(site, drive) & wanted == 0 => {}
                Behind::Wire(site, _, tap) | Behind::Port(site, tap) => {
                    if seen.insert((site.id, tap)) {
                        pending.extend(site.view.leaves(tap).into_iter().flat_map(|leaf| behind(site, leaf)));
                    }
                }
            }
        }
        found
    }

    /// What a register samples, without its resets.
    fn sampled(&self, flop: Flop) -> (Site<'a>, Vec<Tap>) {
        let (site, drive) = self.design.drive_of(flop);
        let resets = site.view.block_of(drive.process).map_or(&[][..], |block| &block.resets);
        let mut leaves = site.view.leaves(Tap::of_drive(drive, flop.bits));
        leaves.retain(|leaf| resets.iter().all(|reset| leaf.bits(&site.view.graph) != Some(reset.bit)));
        (site, leaves)
    }

    /// The registers that parts of a register copy, each with the part.
    fn copied(&self, flop: Flop) -> Vec<(Flop, Flop)> {
        let site = self.design.site(flop.site);
        let traced =
            site.view.copies(flop.drive).iter().filter(|(bits, _)| bits.overlaps(flop.bits)).filter_map(
                |&(bits, tap)| {
                    let origin = site.trace(tap);
                    let OriginKind::Register(drive) = origin.kind else { return None };
                    Some((Flop { site: origin.site.id, drive, bits: origin.signal? }, Flop { bits, ..flop }))
                },
            );
        traced.collect()
    }

    fn run(mut self, sites: &[Site<'a>]) -> Vec<Crossing> {
        let whole = |site: &Site<'a>| {
            let id = site.id;
            site.view.registers().map(move |(_, register, drive)| Flop {
                site: id,
                drive: register.drive,
                bits: drive.bits,
            })
        };
        let mut samplers = Vec::new();
        for flop in sites.iter().flat_map(whole) {
            for (leader, follower) in self.copied(flop) {
                self.followers.entry((leader.site, leader.drive)).or_default().push((leader.bits, follower));
            }
            let ((site, leaves), own) = (self.sampled(flop), self.mark(flop));
            if own != 0 && self.reach_of(site, &leaves) & !own != 0 {
                samplers.push((flop, self.registers_behind(site, leaves, !own)));
            }
        }
        let mut crossings: Vec<_> =
            samplers.iter().flat_map(|(target, sources)| self.classify(*target, sources)).collect();
        let synchronised: FxHashSet<_> = crossings
            .iter()
            .filter(|crossing| {
                crossing.protection != Protection::None && crossing.protection <= Protection::GrayCode
            })
            .map(|crossing| (crossing.target.site, crossing.target.drive, crossing.from))
            .collect();
        let mut widths = FxHashMap::<_, BTreeSet<_>>::default();
        for crossing in crossings.iter().filter(|crossing| crossing.protection == Protection::Synchroniser) {
            widths
                .entry((crossing.source.site, crossing.source.drive, crossing.to))
                .or_default()
                .insert(crossing.source.bits);
        }
        for crossing in &mut crossings {
            let parts = widths.get(&(crossing.source.site, crossing.source.drive, crossing.to));
            if crossing.protection == Protection::Synchroniser
                && parts.is_some_and(|parts| parts.len() > 1 || crossing.source.bits.width > 1)
            {
                crossing.protection = self.word_protection(crossing);
            }
            if matches!(
                crossing.protection,
                Protection::None | Protection::SeparateBits | Protection::LogicBefore
            ) && self.is_enabled_by(crossing, &synchronised)
            {
                crossing.protection = Protection::Handshake;
            }
        }
        crossings
    }

    /// The register of the same domain that copies a first stage.
    fn next_stage(&self, stage: Flop) -> Option<Flop> {
        let followers = self.followers.get(&(stage.site, stage.drive))?;
        followers
            .iter()
            .find(|(bits, next)| {
                bits.overlaps(stage.bits) && *next != stage && self.domain(*next) == self.domain(stage)
            })
            .map(|&(_, next)| next)
    }

    fn classify(&self, target: Flop, sources: &BTreeSet<Flop>) -> Vec<Crossing> {
        let copied = self.copied(target);
        let (site, leaves) = self.sampled(target);
        let feeds_itself = leaves
            .iter()
            .any(|leaf| leaf.bits(&site.view.graph).is_some_and(|bits| bits.overlaps(target.bits)));
        let foreign_bits: u64 = sources.iter().map(|source| u64::from(source.bits.width)).sum();
        let crossing = |&source: &Flop| {
            let copy = copied.iter().find(|(leader, _)| {
                (leader.site, leader.drive) == (source.site, source.drive)
                    && leader.bits.overlaps(source.bits)
            });
            let stage = copy.map_or(target, |&(_, part)| part);
            let (home, drive) = self.design.drive_of(source);
            let is_shift_register =
                copied.iter().any(|(leader, _)| (leader.site, leader.drive) == (target.site, target.drive));
            let protection = match self.next_stage(stage) {
                _ if home.view[source.bits.signal].ty.is_unpacked() && copy.is_none() => Protection::Memory,
                _ if home.view.writes_behind(drive).any(|write| write.indexed) && drive.bits.width > 8 => {
                    Protection::Memory
                }
                Some(_) if copy.is_some() => {
                    self.other_user(stage).map_or(Protection::Synchroniser, Protection::FirstStageUsed)
                }
                _ if words::has(
                    home.view[source.bits.signal].name,
                    &["static", "cfg", "config", "strap", "quasi"],
                ) =>
                {
                    Protection::Static
                }
                Some(_) if is_shift_register || (target.bits.width == 1 && !feeds_itself) => {
                    if foreign_bits > 1 { Protection::LogicBefore } else { Protection::Synchroniser }
                }
                _ => Protection::None,
            };
            Some(Crossing {
                source,
                target: stage,
                from: self.domain(source)?,
                to: self.domain(target)?,
                protection,
            })
        };
        sources.iter().filter_map(crossing).collect()
    }

    /// Logic, other than the next stage, that reads a one-bit first stage.
    fn other_user(&self, stage: Flop) -> Option<usize> {
        let view = self.design.site(stage.site).view;
        let processes: BTreeSet<_> = view
            .reads_of(stage.bits.signal)
            .filter(|read| read.bits.overlaps(stage.bits) && stage.bits.width == 1)
            .map(|read| read.process)
            .collect();
        processes.into_iter().flat_map(|process| view.process(process).drives.clone()).find(|&index| {
            let drive = &view.drives[index];
            let is_copy =
                |tap: Tap| view.resolve(tap).bits(&view.graph).is_some_and(|bits| bits.overlaps(stage.bits));
            let mut operands = view.tap(drive.value).inputs(&view.graph).into_iter();
            let is_wiring = matches!(view.graph[drive.value].op, Op::Signal { .. } | Op::Concat)
                || (view.is_combinational(drive)
                    && operands.any(is_copy)
                    && view.graph[drive.value].op == Op::Mux);
            index != stage.drive
                && !is_wiring
                && !view.copies(index).iter().any(|&(_, tap)| is_copy(tap))
                && view.sources_of_drive(index, drive.bits).iter().any(|bits| bits.overlaps(stage.bits))
                && view.is_observed(drive.bits)
        })
    }

    /// Judges a word whose bits are each synchronised.
    fn word_protection(&self, crossing: &Crossing) -> Protection {
        let (mut source, mut is_counted) = (crossing.source, false);
        for _ in 0..MAX_HANDSHAKE_STAGES {
            let (site, drive) = self.design.drive_of(source);
            let view = site.view;
            let makers: Vec<_> = view
                .all_carried(view.tap(drive.value))
                .into_iter()
                .map(|tap| view.graph[tap.node].op)
                .collect();
            let is_named = words::has(view[drive.bits.signal].name, &["gray", "grey"]);
            if is_named || makers.contains(&Op::Apply(Operator::Xor)) {
                return Protection::GrayCode;
            }
            let is_state = view
                .machines()
                .iter()
                .any(|machine| machine.drive == source.drive && machine.changes_bits_together());
            is_counted |= is_state
                || makers.iter().any(|op| matches!(op, Op::Apply(Operator::Add | Operator::Subtract)));
            let Some(&(earlier, _)) = self.copied(source).first() else { break };
            source = earlier;
        }
        let is_number = self.next_stage(crossing.target).is_some_and(|last| {
            let view = self.design.site(last.site).view;
            let reads_it = |node| {
                view.support(node).iter().any(|bits| bits.signal == last.bits.signal && bits.width > 1)
            };
            view.facts.operations.iter().any(|operation| {
                !operation.op.is_bitwise()
                    && (reads_it(operation.left.node) || reads_it(operation.right.node))
            })
        });
        if is_counted || is_number { Protection::SeparateBits } else { Protection::Synchroniser }
    }

    /// Whether a crossing's target loads under a condition that comes from a synchroniser of the same two clocks.
    fn is_enabled_by(
        &mut self,
        crossing: &Crossing,
        synchronised: &FxHashSet<(SiteId, usize, usize)>,
    ) -> bool {
        let (site, drive) = self.design.drive_of(crossing.target);
        let (own, is_stage) = (self.mark(crossing.target), crossing.protection != Protection::None);
        // The enable of a synchronised word is on the register that takes it from the last stage.
        let mut takers = vec![crossing.target];
        while let Some(next) = takers
            .last()
            .and_then(|&last| self.next_stage(last))
            .filter(|_| is_stage && takers.len() < MAX_HANDSHAKE_STAGES)
        {
            takers.push(next);
        }
        let is_own_stage =
            |flop: &Flop| takers.iter().any(|taker| (taker.site, taker.drive) == (flop.site, flop.drive));
        let mut frontier = BTreeSet::new();
        for &taker in &takers {
            let (site, leaves) = if taker == crossing.target {
                (site, site.view.leaves(site.view.tap(drive.value)))
            } else {
                self.sampled(taker)
            };
            frontier.extend(
                self.registers_behind(site, leaves, own).into_iter().filter(|flop| !is_own_stage(flop)),
            );
        }
        let mut seen = FxHashSet::default();
        for _ in 0..=MAX_HANDSHAKE_STAGES {
            if frontier.iter().any(|flop| {
                !is_own_stage(flop) && synchronised.contains(&(flop.site, flop.drive, crossing.from))
            }) {
                return true;
            }
            for flop in std::mem::take(&mut frontier) {
                if seen.len() < MAX_HANDSHAKE_SEARCH && seen.insert(flop) {
                    let (site, leaves) = self.sampled(flop);
                    frontier.extend(self.registers_behind(site, leaves, own));
                }
            }
        }
        false
    }
}
