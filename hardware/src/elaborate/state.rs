//! What the variables of a running process hold, bit range by bit range.
//!
//! Each arm of a choice runs on the same state and is then undone, so a choice costs what its arms write.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Bits, Drive, Graph, NodeId, SignalId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    /// A signal, after blocking assignments.
    Now(SignalId),
    /// A signal, after non-blocking assignments.
    Next(SignalId),
    Temporary(u32),
}

#[derive(Clone, Copy)]
struct Piece {
    low: u32,
    width: u32,
    node: NodeId,
    /// Assigned on every path.
    complete: bool,
}

impl Piece {
    fn end(self) -> u32 {
        self.low + self.width
    }

    fn cut(self, graph: &mut Graph, low: u32, end: u32) -> Piece {
        let (low, end) = (low.max(self.low), end.min(self.end()));
        Piece { low, width: end - low, node: graph.slice(self.node, low - self.low, end - low), ..self }
    }
}

/// In order, and not overlapping.
type Pieces = SmallVec<[Piece; 1]>;

fn overlapping(pieces: &[Piece], low: u32, end: u32) -> std::ops::Range<usize> {
    pieces.partition_point(|piece| piece.end() <= low)..pieces.partition_point(|piece| piece.low < end)
}

/// One write, and the pieces that it took the place of.
struct Change {
    slot: Slot,
    low: u32,
    end: u32,
    at: std::ops::Range<usize>,
    replaced: Pieces,
}

/// The start of an arm.
#[derive(Clone, Copy)]
pub struct Mark {
    changes: usize,
    outer: Option<u32>,
}

/// What an arm left in the bits that it wrote.
pub struct Effect(Vec<(Slot, Piece)>);

#[derive(Default)]
pub struct State {
    slots: FxHashMap<Slot, Pieces>,
    changes: Vec<Change>,
    temporaries: u32,
    /// Inside an arm: the first temporary that was made in it, and so needs no undoing.
    young: Option<u32>,
    pub approximate: bool,
}

impl State {
    pub fn new_temporary(&mut self) -> u32 {
        self.temporaries += 1;
        self.temporaries
    }

    pub fn forget(&mut self, temporary: u32) {
        self.slots.remove(&Slot::Temporary(temporary));
    }

    /// Whether any path so far has written a slot.
    pub fn has(&self, slot: Slot) -> bool {
        self.slots.contains_key(&slot)
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The value of some bits, and whether all were assigned on every path.
    pub fn read(&self, graph: &mut Graph, slot: Slot, low: u32, width: u32) -> (NodeId, bool) {
        let unassigned = |graph: &mut Graph, low, end| match slot {
            Slot::Now(signal) | Slot::Next(signal) => graph.signal(Bits { signal, low, width: end - low }),
            Slot::Temporary(_) => graph.zero(end - low),
        };
        let end = low + width;
        let Some(pieces) = self.slots.get(&slot) else { return (unassigned(graph, low, end), false) };
        let (mut parts, mut at, mut complete) = (SmallVec::<[NodeId; 4]>::new(), low, true);
        for piece in &pieces[overlapping(pieces, low, end)] {
            if piece.low > at {
                parts.push(unassigned(graph, at, piece.low));
            }
            complete &= piece.complete && piece.low <= at;
            parts.push(piece.cut(graph, low, end).node);
            at = piece.end();
        }
        if at < end {
            parts.push(unassigned(graph, at, end));
        }
        parts.reverse();
        (graph.concat(&parts), complete && at >= end)
    }

    pub fn write(&mut self, graph: &mut Graph, slot: Slot, low: u32, node: NodeId, complete: bool) {
        let piece = Piece { low, width: graph.width(node), node, complete };
        let end = piece.end();
        let pieces = self.slots.entry(slot).or_default();
        let range = overlapping(pieces, low, end);
        let replaced: Pieces = pieces.drain(range.clone()).collect();
        let below = replaced.first().filter(|first| first.low < low).map(|first| first.cut(graph, 0, low));
        let above =
            replaced.last().filter(|last| last.end() > end).map(|last| last.cut(graph, end, u32::MAX));
        let added: SmallVec<[Piece; 3]> = [below, Some(piece), above].into_iter().flatten().collect();
        pieces.insert_from_slice(range.start, &added);
        if self.young.is_some_and(|young| !matches!(slot, Slot::Temporary(id) if id >= young)) {
            self.changes.push(Change {
                slot,
                low,
                end,
                at: range.start..range.start + added.len(),
                replaced,
            });
        }
    }

    pub fn start_arm(&mut self) -> Mark {
        Mark { changes: self.changes.len(), outer: self.young.replace(self.temporaries + 1) }
    }

    /// Undoes an arm, and returns what it did.
    pub fn end_arm(&mut self, graph: &mut Graph, mark: Mark) -> Effect {
        self.young = mark.outer;
        let mut touched: Vec<_> =
            self.changes[mark.changes..].iter().map(|c| (c.slot, c.low, c.end)).collect();
        touched.sort_unstable();
        touched.dedup_by(|later, earlier| {
            let joins = later.0 == earlier.0 && later.1 < earlier.2;
            earlier.2 = if joins { earlier.2.max(later.2) } else { earlier.2 };
            joins
        });
        let mut effect = Vec::with_capacity(touched.len());
        for (slot, low, end) in touched {
            let pieces = &self.slots[&slot];
            effect.extend(
                pieces[overlapping(pieces, low, end)].iter().map(|piece| (slot, piece.cut(graph, low, end))),
            );
        }
        for Change { slot, at, replaced, .. } in self.changes.drain(mark.changes..).rev() {
            let pieces = self.slots.get_mut(&slot).expect("a slot outlives the arms that write it");
            pieces.drain(at.clone());
            pieces.insert_from_slice(at.start, &replaced);
        }
        Effect(effect)
    }

    /// Applies arms whose conditions exclude each other. When they are `exhaustive`, one of them always
    /// holds.
    pub fn merge(&mut self, graph: &mut Graph, arms: &[(NodeId, Effect)], exhaustive: bool) {
        let written = arms
            .iter()
            .enumerate()
            .flat_map(|(arm, (_, effect))| effect.0.iter().map(move |&(slot, piece)| (slot, arm, piece)));
        let mut cuts: Vec<_> =
            written.clone().flat_map(|(slot, _, piece)| [(slot, piece.low), (slot, piece.end())]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let mut fragments = Vec::new();
        for (slot, arm, piece) in written {
            let first = cuts.partition_point(|&cut| cut < (slot, piece.low));
            for pair in cuts[first..].windows(2).take_while(|pair| pair[0] < (slot, piece.end())) {
                fragments.push((slot, arm, piece.cut(graph, pair[0].1, pair[1].1)));
            }
        }
        fragments.sort_unstable_by_key(|&(slot, arm, piece)| (slot, piece.low, arm));
        for mut group in fragments.chunk_by(|a, b| (a.0, a.2.low) == (b.0, b.2.low)) {
            let (slot, _, last) = group[group.len() - 1];
            let (mut node, mut complete) = (last.node, last.complete);
            if exhaustive && group.len() == arms.len() {
                group = &group[..group.len() - 1];
            } else {
                (node, complete) = self.read(graph, slot, last.low, last.width);
            }
            for &(_, arm, piece) in group.iter().rev() {
                node = graph.mux(arms[arm].0, piece.node, node);
                complete &= piece.complete;
            }
            self.write(graph, slot, last.low, node, complete);
        }
    }

    /// Ends a process, and lists what it leaves in signals.
    pub fn finish(&mut self, process: u32, drives: &mut Vec<Drive>) {
        let start = drives.len();
        for (slot, pieces) in &self.slots {
            let (signal, later) = match *slot {
                Slot::Now(signal) => (signal, self.slots.get(&Slot::Next(signal))),
                Slot::Next(signal) => (signal, None),
                Slot::Temporary(_) => continue,
            };
            let stands = |piece: &&Piece| {
                later.is_none_or(|later| overlapping(later, piece.low, piece.end()).is_empty())
            };
            drives.extend(pieces.iter().filter(stands).map(|&Piece { low, width, node, complete }| Drive {
                bits: Bits { signal, low, width },
                value: node,
                process,
                complete,
            }));
        }
        drives[start..].sort_unstable_by_key(|drive| drive.bits);
        self.slots.clear();
        self.slots.shrink_to(8);
        self.approximate = false;
    }
}
