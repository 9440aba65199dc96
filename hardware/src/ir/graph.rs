//! The expressions of one module, each stored once, so that equal expressions have equal ids.

use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{MAX_CONSTANT_WIDTH, Value};

/// How deep an expression may grow as loops unroll. Analyses recurse this far.
const MAX_DEPTH: u32 = 70_000;
const RECENT: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

impl NodeId {
    /// The value of no bits, which also fills unused operands.
    pub const EMPTY: Self = Self(0);
    pub const FALSE: Self = Self(1);
    pub const TRUE: Self = Self(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SignalId(pub u32);

/// A run of one signal's bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bits {
    pub signal: SignalId,
    pub low: u32,
    pub width: u32,
}

impl Bits {
    pub fn end(self) -> u32 {
        self.low + self.width
    }

    pub fn overlap(self, other: Bits) -> Option<Bits> {
        let (low, end) = (self.low.max(other.low), self.end().min(other.end()));
        (self.signal == other.signal && low < end).then(|| Bits { low, width: end - low, ..self })
    }

    pub fn overlaps(self, other: Bits) -> bool {
        self.overlap(other).is_some()
    }

    pub fn contains(self, other: Bits) -> bool {
        self.overlap(other) == Some(other)
    }

    pub fn part(self, offset: u32, width: u32) -> Bits {
        Bits { low: self.low + offset, width, ..self }
    }
}

/// Other operators are written in terms of these. Conditions are one bit wide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Invert,
    All,
    Any,
    Parity,
    And,
    Or,
    Xor,
    Add,
    Subtract,
    Multiply,
    Divide { signed: bool },
    Modulo { signed: bool },
    Power,
    ShiftLeft,
    ShiftRight { signed: bool },
    Equal,
    Less { signed: bool },
}

impl Operator {
    pub fn gives_flag(self) -> bool {
        matches!(self, Self::All | Self::Any | Self::Parity | Self::Equal | Self::Less { .. })
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::Invert | Self::And | Self::Or | Self::Xor)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u32),
    /// What a signal holds when the process that reads it starts.
    Signal {
        signal: SignalId,
        low: u32,
    },
    /// A connection of an instance, as the instance drives it.
    Output {
        instance: u32,
        connection: u32,
    },
    Slice {
        low: u32,
    },
    /// The high part, then the low part.
    Concat,
    Repeat,
    Apply(Operator),
    /// The condition, the value when it holds, and the value when it does not.
    Mux,
    /// An array, and an index that is not constant.
    Select,
    /// An array, an index that is not constant, and the value put there.
    Store,
    /// Some function of its operand that is not modelled. No two are equal.
    Opaque(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub width: u32,
    pub args: [NodeId; 3],
}

impl Node {
    pub fn operands(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.args.into_iter().filter(|&operand| operand != NodeId::EMPTY)
    }
}

#[derive(Clone, Copy, Default)]
struct Ancestry {
    depth: u32,
    vague: bool,
}

pub struct Graph {
    nodes: IndexSet<Node, FxBuildHasher>,
    ancestry: Vec<Ancestry>,
    constants: IndexSet<Value, FxBuildHasher>,
    /// The nodes of recent narrow constants, by width and value, as loops and indices repeat them all the
    /// time.
    recent: Box<[(u32, u64, NodeId); RECENT]>,
    too_deep: bool,
}

impl Default for Graph {
    fn default() -> Self {
        let (nodes, ancestry, constants) = Default::default();
        let mut graph = Self {
            nodes,
            ancestry,
            constants,
            recent: Box::new([(u32::MAX, 0, NodeId::EMPTY); RECENT]),
            too_deep: false,
        };
        for value in [Value::new(0, 0_u8), Value::new(1, 0_u8), Value::new(1, 1_u8)] {
            graph.constant(value);
        }
        graph
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Graph {
    pub(super) fn add(&mut self, op: Op, width: u32, operands: &[NodeId]) -> NodeId {
        let mut args = [NodeId::EMPTY; 3];
        let mut ancestry = Ancestry { depth: 0, vague: matches!(op, Op::Opaque(_)) };
        for (slot, &operand) in args.iter_mut().zip(operands) {
            let inherited = self.ancestry[operand.index()];
            ancestry.depth = ancestry.depth.max(inherited.depth + 1);
            ancestry.vague |= inherited.vague;
            *slot = operand;
        }
        if ancestry.depth > MAX_DEPTH {
            self.too_deep = true;
            return self.opaque(width, &[]);
        }
        let (index, is_new) = self.nodes.insert_full(Node { op, width, args });
        if is_new {
            self.ancestry.push(ancestry);
        }
        NodeId(index as u32)
    }

    pub fn constant(&mut self, value: Value) -> NodeId {
        let (width, number) = (value.width(), value.to_u64());
        let slot = (number.unwrap_or(0) as usize).wrapping_add(width as usize * 37) % RECENT;
        match self.recent[slot] {
            (known_width, known, id) if (known_width, Some(known)) == (width, number) => id,
            _ => {
                let (index, _) = self.constants.insert_full(value);
                let id = self.add(Op::Constant(index as u32), width, &[]);
                if let Some(number) = number {
                    self.recent[slot] = (width, number, id);
                }
                id
            }
        }
    }

    pub fn zero(&mut self, width: u32) -> NodeId {
        self.constant(Value::new(width, 0_u8))
    }

    /// Every bit set to `0`, `1`, `x` or `z`.
    pub fn filled(&mut self, width: u32, digit: u8) -> NodeId {
        if width > MAX_CONSTANT_WIDTH {
            self.opaque(width, &[])
        } else {
            self.constant(Value::filled(width, digit))
        }
    }

    pub fn signal(&mut self, Bits { signal, low, width }: Bits) -> NodeId {
        self.add(Op::Signal { signal, low }, width, &[])
    }

    pub fn output(&mut self, instance: usize, connection: usize, width: u32) -> NodeId {
        self.add(Op::Output { instance: instance as u32, connection: connection as u32 }, width, &[])
    }

    pub fn select(&mut self, array: NodeId, index: NodeId, width: u32) -> NodeId {
        self.add(Op::Select, width, &[array, index])
    }

    pub fn store(&mut self, array: NodeId, index: NodeId, value: NodeId) -> NodeId {
        self.add(Op::Store, self.width(array), &[array, index, value])
    }

    /// A value of which nothing is known but that it may depend on `inputs`.
    pub fn opaque(&mut self, width: u32, inputs: &[NodeId]) -> NodeId {
        match inputs {
            [_, _, _, _, ..] => {
                let (left, right) = inputs.split_at(inputs.len() / 2);
                let halves = [self.opaque(1, left), self.opaque(1, right)];
                self.opaque(width, &halves)
            }
            _ => self.add(Op::Opaque(self.nodes.len() as u32), width, inputs),
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Operands come before their users.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.len() as u32).map(NodeId)
    }

    /// Whether some expression was cut off for its depth.
    pub fn is_too_deep(&self) -> bool {
        self.too_deep
    }

    pub fn width(&self, id: NodeId) -> u32 {
        self[id].width
    }

    /// Whether the value rests on something that is not modelled or was not found.
    pub fn is_vague(&self, id: NodeId) -> bool {
        self.ancestry[id.index()].vague
    }

    pub fn value(&self, id: NodeId) -> Option<&Value> {
        match self[id].op {
            Op::Constant(index) => Some(&self.constants[index as usize]),
            _ => None,
        }
    }

    /// A constant that fits in 64 bits.
    pub fn number(&self, id: NodeId) -> Option<u64> {
        self.value(id)?.to_u64()
    }

    pub fn is_constant(&self, id: NodeId) -> bool {
        matches!(self[id].op, Op::Constant(_))
    }

    /// The bits that a node reads, when that is all it does.
    pub fn bits(&self, id: NodeId) -> Option<Bits> {
        match self[id] {
            Node { op: Op::Signal { signal, low }, width, .. } => Some(Bits { signal, low, width }),
            _ => None,
        }
    }

    /// The operands of a node that applies `operator`.
    pub fn applied(&self, id: NodeId, operator: Operator) -> Option<(NodeId, NodeId)> {
        (self[id].op == Op::Apply(operator)).then(|| (self[id].args[0], self[id].args[1]))
    }

    /// A node without its inversion, and whether it had one.
    pub fn uninverted(&self, id: NodeId) -> (NodeId, bool) {
        self.applied(id, Operator::Invert).map_or((id, false), |(inner, _)| (inner, true))
    }

    /// The pieces of a concatenation, lowest first. Any other node is its own one piece.
    pub fn parts(&self, id: NodeId) -> Vec<NodeId> {
        let (mut parts, mut pending) = (Vec::new(), vec![id]);
        while let Some(id) = pending.pop() {
            match self[id] {
                Node { op: Op::Concat, args: [high, low, _], .. } => pending.extend([high, low]),
                _ => parts.push(id),
            }
        }
        parts
    }

    /// The width without leading zeros and copies of the sign bit.
    pub fn significant_bits(&self, id: NodeId) -> u32 {
        let Node { op, width, args: [high, low, _] } = self[id];
        match op {
            Op::Constant(index) => self.constants[index as usize].significant_bits(),
            Op::Concat if self[high].op == Op::Repeat && self.is_top_bit(self[high].args[0], low) => {
                self.width(low)
            }
            Op::Concat => match self.significant_bits(high) {
                0 => self.significant_bits(low),
                bits => bits + self.width(low),
            },
            _ => width,
        }
    }

    fn is_top_bit(&self, bit: NodeId, of: NodeId) -> bool {
        match (self.bits(bit), self.bits(of)) {
            (Some(bit), Some(of)) => bit == of.part(of.width - 1, 1),
            _ => self[bit].op == Op::Slice { low: self.width(of) - 1 } && self[bit].args[0] == of,
        }
    }
}
