//! Which bits depend on which. A module is summarised port to port, so the hierarchy is never flattened.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Tap, View};
use crate::ir::{Bits, Drive, Op, ProcessKind, SignalTraits};

/// Bits in a knot of drives that is examined bit by bit.
const MAX_KNOT_BITS: usize = 1 << 16;
/// Drives of one source that each of its readers is joined to directly.
const MAX_DIRECT_FEEDERS: usize = 8;

#[derive(Default)]
pub struct Answers {
    /// For each drive.
    sources: OnceLock<Vec<OnceLock<Vec<Bits>>>>,
    through: Mutex<FxHashMap<Bits, Arc<[Bits]>>>,
    /// For each signal.
    observed: OnceLock<Vec<Vec<Bits>>>,
}

/// Sorts runs of bits, and joins those that touch.
fn coalesced(mut runs: Vec<Bits>) -> Vec<Bits> {
    runs.sort_unstable();
    runs.dedup_by(|later, earlier| {
        let joins = later.signal == earlier.signal && later.low <= earlier.end();
        if joins {
            earlier.width = earlier.end().max(later.end()) - earlier.low;
        }
        joins
    });
    runs
}

/// The groups of vertices that each hold a cycle.
fn knots<V: Copy + Ord + std::hash::Hash>(graph: &DiGraphMap<V, (), FxBuildHasher>) -> Vec<Vec<V>> {
    let mut groups = kosaraju_scc(graph);
    groups.retain(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
    groups
}

impl<'a> View<'a> {
    /// The instance whose output a tap is.
    pub fn instance_behind(self, tap: Tap) -> Option<usize> {
        if let Op::Output { instance, .. } = self.graph[tap.node].op { Some(instance as usize) } else { None }
    }

    /// The instance, and the bits of its port, behind a tap on an instance's output.
    pub fn output_behind(self, tap: Tap) -> Option<(View<'a>, Bits)> {
        let Op::Output { instance, connection } = self.graph[tap.node].op else { return None };
        let child = self.child(instance as usize)?;
        let port = self.instances[instance as usize].connections[connection as usize].port?;
        Some((child, child.whole(port).overlap(Bits { signal: port, low: tap.low, width: tap.width })?))
    }

    /// What this module puts on some bits of an instance's input.
    pub fn input_to(self, instance: usize, port: Bits) -> Option<Tap> {
        let connections = &self.instances[instance].connections;
        // Ports are a module's first signals, so the one of that number is nearly always it.
        let mut likely_first = connections.get(port.signal.0 as usize).into_iter().chain(connections);
        let connection = likely_first.find(|connection| connection.port == Some(port.signal))?;
        let node = connection.input.filter(|&node| self.graph.width(node) >= port.end())?;
        Some(Tap { node, low: port.low, width: port.width })
    }

    /// The bits that a value is computed from, looking through the combinational paths of instances.
    pub fn sources_of(self, tap: Tap) -> Vec<Bits> {
        if let Some(bits) = tap.bits(&self.graph) {
            return vec![bits];
        }
        let (mut found, mut seen, mut pending) =
            (Vec::new(), Tap::few_seen(), SmallVec::<[Tap; 8]>::from_slice(&[tap]));
        while let Some(tap) = pending.pop() {
            tap.walk(&self.graph, &mut seen, |tap| {
                found.extend(tap.bits(&self.graph));
                if let (Op::Output { instance, .. }, Some((child, port))) =
                    (self.graph[tap.node].op, self.output_behind(tap))
                {
                    pending.extend(
                        child
                            .inputs_behind(port)
                            .iter()
                            .filter_map(|&input| self.input_to(instance as usize, input)),
                    );
                }
                true
            });
        }
        coalesced(found)
    }

    /// The bits that a drive computes `bits` from.
    pub fn sources_of_drive(self, index: usize, bits: Bits) -> Cow<'a, [Bits]> {
        let drive = &self.drives[index];
        if !bits.contains(drive.bits) {
            return self.sources_of(Tap::of_drive(drive, bits)).into();
        }
        let all = self
            .answers
            .dependencies
            .sources
            .get_or_init(|| self.drives.iter().map(|_| OnceLock::new()).collect());
        all[index].get_or_init(|| self.sources_of(self.tap(drive.value))).into()
    }

    /// Everything that `start` depends on through the drives that `passes` accepts, `start` included.
    pub fn cone(
        self,
        start: impl IntoIterator<Item = Bits>,
        passes: impl Fn(usize, &Drive) -> bool,
    ) -> Vec<Bits> {
        let mut found: IndexSet<Bits, FxBuildHasher> = start.into_iter().collect();
        let (mut seen, mut at) = (FxHashSet::default(), 0);
        while let Some(&bits) = found.get_index(at) {
            at += 1;
            for (index, drive) in self.drives_over(bits) {
                let part = drive.bits.overlap(bits).unwrap_or(bits);
                if !seen.contains(&(index, drive.bits)) && passes(index, drive) && seen.insert((index, part))
                {
                    found.extend(self.sources_of_drive(index, part).iter().copied());
                }
            }
        }
        coalesced(found.into_iter().collect())
    }

    /// Everything that a value depends on in the same clock cycle.
    pub fn fan_in(self, tap: Tap) -> Vec<Bits> {
        self.cone(self.sources_of(tap), |_, drive| self.is_combinational(drive))
    }

    fn is_transparent(self, index: usize) -> bool {
        let drive = &self.drives[index];
        self.is_combinational(drive)
            && !self.is_latch(index)
            && !self[drive.bits.signal].is(SignalTraits::LOOP_COUNTER)
    }

    /// The input bits that reach some output bits with no register or latch between.
    fn inputs_behind(self, output: Bits) -> Arc<[Bits]> {
        let through =
            || self.answers.dependencies.through.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some(known) = through().get(&output) {
            return Arc::clone(known);
        }
        let cone = self.cone([output], |index, _| self.is_transparent(index));
        let inputs: Arc<[Bits]> = cone.into_iter().filter(|bits| self[bits.signal].is_input()).collect();
        through().insert(output, Arc::clone(&inputs));
        inputs
    }

    /// The parts of `bits` that can reach an output, a clock, or an input that an instance uses.
    pub fn observed(self, bits: Bits) -> impl Iterator<Item = Bits> {
        let all = self.answers.dependencies.observed.get_or_init(|| {
            let mut sinks: Vec<_> =
                self.signal_ids().filter(|&id| self[id].is_output()).map(|id| self.whole(id)).collect();
            let events = self
                .processes
                .iter()
                .flat_map(|process| &process.events)
                .filter(|event| event.edge.is_some());
            sinks.extend(events.flat_map(|event| self.support(event.node)));
            for (index, instance) in self.instances.iter().enumerate() {
                for (connection, input) in instance.connections.iter().filter_map(|c| Some((c, c.input?))) {
                    let used: Vec<_> = match self
                        .child(index)
                        .zip(connection.port)
                        .filter(|(child, port)| child[*port].is_input())
                    {
                        Some((child, port)) if !child.incomplete && !child[port].is(SignalTraits::VAGUE) => {
                            child
                                .observed(child.whole(port))
                                .filter_map(|used| self.input_to(index, used))
                                .collect()
                        }
                        _ => vec![self.tap(input)],
                    };
                    sinks.extend(used.into_iter().flat_map(|tap| self.sources_of(tap)));
                }
            }
            let mut observed = vec![Vec::new(); self.signals.len()];
            for bits in self.cone(sinks, |_, drive| self.kind_of(drive.process) != ProcessKind::Initial) {
                observed[bits.signal.0 as usize].push(bits);
            }
            observed
        });
        all[bits.signal.0 as usize].iter().filter_map(move |seen| seen.overlap(bits))
    }

    pub fn is_observed(self, bits: Bits) -> bool {
        self.observed(bits).next().is_some()
    }

    /// The transparent drives that feed some sources of a drive, each with the bits that it gives.
    fn feeders(self, index: usize, sources: &[Bits]) -> Vec<(usize, Bits)> {
        let process = self.drives[index].process;
        // A path on which a process has not yet assigned its own variable may be one that is never taken.
        let is_real = |drive: &Drive, source: Bits| {
            drive.process != process
                || self.kind_of(process) != ProcessKind::Combinational
                || self.stale_reads_over(source).any(|read| read.process == process)
        };
        let mut feeders = Vec::new();
        for &source in sources {
            let drives = self
                .drives_over(source)
                .filter(|&(other, drive)| self.is_transparent(other) && is_real(drive, source));
            feeders.extend(drives.filter_map(|(other, drive)| Some((other, drive.bits.overlap(source)?))));
        }
        feeders
    }

    /// Which transparent drives feed which. A source that many drives make up gets one vertex of its own, numbered
    /// after the drives, so that its readers do not each need an edge to all of them.
    fn feeding_graph(self) -> DiGraphMap<usize, (), FxBuildHasher> {
        let (mut graph, mut hubs) = (DiGraphMap::default(), FxHashMap::default());
        for index in (0..self.drives.len()).filter(|&index| self.is_transparent(index)) {
            let Drive { bits, process, .. } = self.drives[index];
            let own = &self.drives[self.process(process).drives.clone()];
            for &source in self.sources_of_drive(index, bits).iter() {
                let is_own = own.binary_search_by_key(&source.signal, |drive| drive.bits.signal).is_ok();
                let mut reader = index;
                if !is_own && self.drives_over(source).nth(MAX_DIRECT_FEEDERS).is_some() {
                    let new = self.drives.len() + hubs.len();
                    reader = *hubs.entry(source).or_insert(new);
                    graph.add_edge(index, reader, ());
                    if reader != new {
                        continue;
                    }
                }
                graph.extend(self.feeders(index, &[source]).into_iter().map(|(other, _)| (reader, other)));
            }
        }
        graph
    }

    /// One cycle of single bits, each with its drive, for every knot of combinational logic. Each bit is
    /// computed from the next.
    pub fn loops(self) -> Vec<Vec<(usize, Bits)>> {
        let mut loops = Vec::new();
        for mut knot in knots(&self.feeding_graph()) {
            knot.retain(|&index| index < self.drives.len());
            knot.sort_unstable();
            // Only bits that the knot itself reads can lie on a cycle.
            let inside = |index, bits| {
                let feeders = self.feeders(index, &self.sources_of_drive(index, bits));
                feeders.into_iter().filter(|(other, _)| knot.binary_search(other).is_ok())
            };
            let single = |(index, bits): (usize, Bits)| {
                (0..bits.width).map(move |offset| (index, bits.part(offset, 1)))
            };
            let mut read: Vec<_> =
                knot.iter().flat_map(|&index| inside(index, self.drives[index].bits)).collect();
            read.sort_unstable();
            read.dedup();
            let bits: std::collections::BTreeSet<_> =
                read.into_iter().flat_map(single).take(MAX_KNOT_BITS).collect();
            if bits.len() >= MAX_KNOT_BITS / 2 {
                self.give_up("a knot of its logic is too wide to check for loops");
                continue;
            }
            let mut fine = DiGraphMap::default();
            for &(index, bit) in &bits {
                fine.extend(
                    inside(index, bit)
                        .flat_map(single)
                        .take(MAX_KNOT_BITS / 64)
                        .map(|source| ((index, bit), source)),
                );
            }
            loops.extend(
                knots(&fine).into_iter().filter_map(|group| shortest_cycle(&fine, group.into_iter().min()?)),
            );
        }
        loops
    }
}

fn shortest_cycle<V: Copy + Ord + std::hash::Hash>(
    graph: &DiGraphMap<V, (), FxBuildHasher>,
    start: V,
) -> Option<Vec<V>> {
    let closes = |vertex| graph.contains_edge(vertex, start);
    petgraph::algo::astar(graph, start, closes, |_| 1, |_| 0).map(|(_, path)| path)
}
