//! A run of a node's bits, and where it comes from.

use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::View;
use crate::ir::{Bits, Drive, Graph, Node, NodeId, Op, Operator, Value};

/// Wires followed in a row, which also ends a loop of them.
const MAX_WIRES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tap {
    pub node: NodeId,
    pub low: u32,
    pub width: u32,
}

impl Tap {
    pub fn whole(graph: &Graph, node: NodeId) -> Self {
        Self { node, low: 0, width: graph.width(node) }
    }

    /// The part of a drive's value that lands on `bits`, which it must overlap.
    pub fn of_drive(drive: &Drive, bits: Bits) -> Self {
        let bits = drive.bits.overlap(bits).expect("the drive overlaps the bits");
        Self { node: drive.value, low: bits.low - drive.bits.low, width: bits.width }
    }

    /// The same bits of another node.
    pub fn on(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    /// The signal bits that it reads, when that is all it does.
    pub fn bits(self, graph: &Graph) -> Option<Bits> {
        graph.bits(self.node).map(|bits| bits.part(self.low, self.width))
    }

    pub fn value(self, graph: &Graph) -> Option<Value> {
        graph.value(self.node).map(|value| value.slice(self.low, self.width))
    }

    /// What a slice, a concatenation or a repeat passes on, lowest first. Empty for any other node.
    pub fn rearranged(self, graph: &Graph) -> SmallVec<[Tap; 2]> {
        let Node { op, args: [first, second, _], .. } = graph[self.node];
        let (low, end) = (self.low, self.low + self.width);
        let mut taps = SmallVec::new();
        match op {
            Op::Slice { low: base } => taps.push(Tap { node: first, low: base + low, ..self }),
            Op::Concat => {
                let split = graph.width(second);
                taps.extend((low < split).then(|| Tap { node: second, low, width: end.min(split) - low }));
                taps.extend((end > split).then(|| Tap {
                    node: first,
                    low: low.max(split) - split,
                    width: end - low.max(split),
                }));
            }
            Op::Repeat if low % graph.width(first) + self.width <= graph.width(first) => {
                taps.push(Tap { node: first, low: low % graph.width(first), ..self });
            }
            Op::Repeat => taps.push(Tap::whole(graph, first)),
            _ => {}
        }
        taps
    }

    /// The bits of its operands that it depends on. An index or a condition comes first.
    pub fn inputs(self, graph: &Graph) -> SmallVec<[Tap; 3]> {
        let node = graph[self.node];
        let [first, second, third] = node.args;
        let whole = |node| Tap::whole(graph, node);
        match node.op {
            Op::Slice { .. } | Op::Concat | Op::Repeat => self.rearranged(graph).into_iter().collect(),
            Op::Mux => SmallVec::from_buf([whole(first), self.on(second), self.on(third)]),
            Op::Store => SmallVec::from_buf([whole(second), self.on(first), whole(third)]),
            Op::Select => [whole(second), whole(first)].into_iter().collect(),
            Op::Apply(Operator::And)
                if let Some(mask) = self.on(second).value(graph).filter(Value::is_known) =>
            {
                let (skipped, end) = (mask.trailing_zeros(), mask.significant_bits());
                (end > 0)
                    .then(|| Tap { node: first, low: self.low + skipped, width: end - skipped })
                    .into_iter()
                    .collect()
            }
            Op::Apply(operator) if operator.is_bitwise() => {
                node.operands().map(|operand| self.on(operand)).collect()
            }
            Op::Apply(Operator::Add | Operator::Subtract | Operator::Multiply) => {
                node.operands().map(|node| Tap { node, low: 0, width: self.low + self.width }).collect()
            }
            _ => node.operands().map(whole).collect(),
        }
    }

    /// An empty set for a walk, which most walks do not outgrow.
    pub fn few_seen() -> FxHashSet<Tap> {
        FxHashSet::with_capacity_and_hasher(56, FxBuildHasher)
    }

    /// Visits it and all that it depends on within its process, once each, for as far as `visit` says to go
    /// on.
    pub fn walk(self, graph: &Graph, seen: &mut FxHashSet<Tap>, mut visit: impl FnMut(Tap) -> bool) {
        let mut pending = SmallVec::<[Tap; 16]>::from_slice(&[self]);
        while let Some(tap) = pending.pop() {
            if seen.insert(tap) && visit(tap) {
                pending.extend(tap.inputs(graph).into_iter().filter(|input| !graph.is_constant(input.node)));
            }
        }
    }
}

impl<'a> View<'a> {
    pub fn tap(self, node: NodeId) -> Tap {
        Tap::whole(&self.graph, node)
    }

    /// The one piece of combinational logic that gives these bits their value.
    pub fn definition_of(self, bits: Bits) -> Option<Tap> {
        let mut drives = self.module.drives_over(bits).filter(|(_, drive)| self.is_combinational(drive));
        match (drives.next(), drives.next()) {
            (Some((_, drive)), None) if drive.bits.contains(bits) => Some(Tap::of_drive(drive, bits)),
            _ => None,
        }
    }

    /// Follows wires and selections to the logic, register, port or constant behind them.
    pub fn resolve(self, mut tap: Tap) -> Tap {
        let mut wires = 0;
        loop {
            tap = match (tap.bits(&self.graph), &tap.rearranged(&self.graph)[..]) {
                (Some(bits), _) if wires < MAX_WIRES => {
                    wires += 1;
                    let Some(next) = self.definition_of(bits) else { return tap };
                    next
                }
                (_, &[only]) if only.width == tap.width => only,
                _ => return tap,
            };
        }
    }

    /// The values whose bits a tap passes on unmixed: through selections, masks and wires, but no cipher or
    /// sum.
    pub fn carried(self, tap: Tap) -> SmallVec<[Tap; 3]> {
        let graph = &self.graph;
        match graph[tap.node].op {
            Op::Signal { .. } => {
                let bits = tap.bits(graph).expect("it reads a signal");
                let wires = self.drives_over(bits).filter(|(_, drive)| self.is_combinational(drive));
                wires.map(|(_, drive)| Tap::of_drive(drive, bits)).collect()
            }
            Op::Mux | Op::Select | Op::Store => tap.inputs(graph).into_iter().skip(1).collect(),
            Op::Apply(Operator::And | Operator::Or) => {
                tap.inputs(graph).into_iter().filter(|input| graph[input.node].op != Op::Repeat).collect()
            }
            Op::Slice { .. } | Op::Concat | Op::Apply(Operator::Invert) => tap.inputs(graph),
            _ => SmallVec::new(),
        }
    }

    /// Everything that `carried` reaches from a tap, the tap included.
    pub fn all_carried(self, tap: Tap) -> Vec<Tap> {
        let (mut found, mut seen, mut at) = (vec![tap], FxHashSet::from_iter([tap]), 0);
        while let Some(&tap) = found.get(at) {
            found.extend(self.carried(tap).into_iter().filter(|&next| seen.insert(next)));
            at += 1;
        }
        found
    }

    /// The signal bits among `all_carried`.
    pub fn carried_bits(self, tap: Tap) -> impl Iterator<Item = Bits> + use<'a> {
        self.all_carried(tap).into_iter().filter_map(move |tap| tap.bits(&self.graph))
    }

    /// Whether a node reads any of these bits directly.
    pub fn reads_from(self, node: NodeId, bits: Bits) -> bool {
        self.support(node).iter().any(|read| read.overlaps(bits))
    }

    /// Whether a node depends on any of these bits in the same clock cycle.
    pub fn depends_on(self, node: NodeId, bits: Bits) -> bool {
        self.fan_in(self.tap(node)).iter().any(|source| source.overlaps(bits))
    }

    /// The signal bits that a node reads directly.
    pub fn support(self, node: NodeId) -> Vec<Bits> {
        let mut found = Vec::new();
        self.tap(node).walk(&self.graph, &mut Tap::few_seen(), |tap| {
            found.extend(tap.bits(&self.graph));
            true
        });
        found
    }
}
