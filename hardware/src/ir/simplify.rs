//! Builds expressions in a normal form: constants folded, selections pushed to the signals they read.

use smallvec::SmallVec;

use super::{Graph, MAX_CONSTANT_WIDTH, Node, NodeId, Op, Operator, Value};

impl Graph {
    pub fn slice(&mut self, id: NodeId, low: u32, width: u32) -> NodeId {
        let node = self[id];
        if width == node.width {
            return id;
        } else if width == 0 {
            return NodeId::EMPTY;
        } else if let Some(value) = self.value(id) {
            return self.constant(value.slice(low, width));
        } else if let Some(bits) = self.bits(id) {
            return self.signal(bits.part(low, width));
        }
        let [first, second, _] = node.args;
        match node.op {
            Op::Slice { low: base } => self.slice(first, base + low, width),
            Op::Concat => {
                let split = self.width(second);
                if low >= split {
                    return self.slice(first, low - split, width);
                }
                let below = width.min(split - low);
                let parts = [self.slice(first, 0, width - below), self.slice(second, low, below)];
                self.concat(&parts)
            }
            Op::Repeat if self.width(first) == 1 => self.repeat(first, width),
            Op::Repeat if low % self.width(first) + width <= self.width(first) => {
                self.slice(first, low % self.width(first), width)
            }
            _ => self.add(Op::Slice { low }, width, &[id]),
        }
    }

    /// Joins parts, highest first.
    pub fn concat(&mut self, parts: &[NodeId]) -> NodeId {
        let mut merged = SmallVec::<[NodeId; 8]>::new();
        for &part in parts.iter().filter(|&&part| part != NodeId::EMPTY) {
            match merged.last().and_then(|&high| self.fused(high, part)) {
                Some(whole) => *merged.last_mut().expect("it was fused with") = whole,
                None => merged.push(part),
            }
        }
        self.balanced(&merged)
    }

    fn balanced(&mut self, parts: &[NodeId]) -> NodeId {
        match parts {
            [] => NodeId::EMPTY,
            [only] => *only,
            _ => {
                let (high, low) = parts.split_at(parts.len() / 2);
                let halves = [self.balanced(high), self.balanced(low)];
                self.add(Op::Concat, self.width(halves[0]) + self.width(halves[1]), &halves)
            }
        }
    }

    /// Two neighbours as one node, when they are constants or adjoining bits of one value.
    fn fused(&mut self, high: NodeId, low: NodeId) -> Option<NodeId> {
        let (upper, lower) = (self[high], self[low]);
        let width = upper.width + lower.width;
        match (upper.op, lower.op) {
            (Op::Constant(_), Op::Constant(_)) if width <= MAX_CONSTANT_WIDTH => {
                Some(self.constant(self.value(high)?.concat(self.value(low)?)))
            }
            (Op::Signal { signal, low: above }, Op::Signal { signal: other, low }) => {
                (signal == other && above == low + lower.width).then(|| self.add(lower.op, width, &[]))
            }
            (Op::Slice { low: above }, Op::Slice { low }) => (upper.args == lower.args
                && above == low + lower.width)
                .then(|| self.slice(lower.args[0], low, width)),
            _ => None,
        }
    }

    pub fn repeat(&mut self, id: NodeId, count: u32) -> NodeId {
        let width = self.width(id) * count;
        match self.value(id) {
            _ if width == 0 => NodeId::EMPTY,
            _ if count == 1 => id,
            Some(value) if width <= MAX_CONSTANT_WIDTH => self.constant(value.repeat(count)),
            _ => self.add(Op::Repeat, width, &[id]),
        }
    }

    /// Cuts or extends a value to `width`.
    pub fn resize(&mut self, id: NodeId, width: u32, signed: bool) -> NodeId {
        let old = self.width(id);
        if width <= old {
            return self.slice(id, 0, width);
        }
        if let Some(value) =
            self.value(id).filter(|value| value.is_known() && !(signed && value.is_negative()))
        {
            return self.constant(value.slice(0, width));
        }
        let padding = if signed && old > 0 {
            let sign = self.slice(id, old - 1, 1);
            self.repeat(sign, width - old)
        } else {
            self.zero(width - old)
        };
        self.concat(&[padding, id])
    }

    pub fn invert(&mut self, id: NodeId) -> NodeId {
        match self.uninverted(id) {
            (inner, true) => inner,
            _ => self.apply(Operator::Invert, id, NodeId::EMPTY),
        }
    }

    /// Whether a value is other than zero. An unknown constant is false, as in an `if`.
    pub fn truth(&mut self, id: NodeId) -> NodeId {
        match (self[id], self.value(id)) {
            (_, Some(value)) => flag(value.is_true()),
            (Node { width: 1, .. }, _) => id,
            (Node { op: Op::Concat, args: [high, low, _], .. }, _) if self.is_zero(high) => self.truth(low),
            _ => self.add(Op::Apply(Operator::Any), 1, &[id]),
        }
    }

    pub fn and(&mut self, left: NodeId, right: NodeId) -> NodeId {
        self.apply(Operator::And, left, right)
    }

    pub fn or(&mut self, left: NodeId, right: NodeId) -> NodeId {
        self.apply(Operator::Or, left, right)
    }

    pub fn mux(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        match (self.uninverted(condition), then, otherwise) {
            ((NodeId::TRUE, _), ..) => then,
            _ if self.is_constant(condition) || then == otherwise => otherwise,
            (_, NodeId::TRUE, NodeId::FALSE) => condition,
            (_, NodeId::FALSE, NodeId::TRUE) => self.invert(condition),
            ((inner, true), ..) => self.mux(inner, otherwise, then),
            _ => self.add(Op::Mux, self.width(then), &[condition, then, otherwise]),
        }
    }

    fn is_zero(&self, id: NodeId) -> bool {
        self.value(id).is_some_and(Value::is_zero)
    }

    /// Applies an operator; a unary one takes `EMPTY` on the right.
    pub fn apply(&mut self, operator: Operator, mut left: NodeId, mut right: NodeId) -> NodeId {
        use Operator::*;
        let width = if operator.gives_flag() { 1 } else { self.width(left) };
        if let (Some(left), Some(right)) = (self.value(left), self.value(right))
            && left.width() <= MAX_CONSTANT_WIDTH
        {
            return self.constant(left.apply(operator, right));
        }
        if matches!(operator, And | Or | Xor | Add | Multiply | Equal) && self.is_constant(left) {
            (left, right) = (right, left);
        }
        let (is_zero, is_ones) = (self.is_zero(right), self.value(right).is_some_and(Value::is_ones));
        let distance = self.value(right).and_then(Value::to_u64).map(|by| by.min(width.into()) as u32);
        match (operator, distance) {
            (Any, _) => self.truth(left),
            (All | Parity, _) if self.width(left) == 1 => left,
            (And | Multiply, _) if is_zero => right,
            (Or, _) if is_ones => right,
            (Or | Xor | Add | Subtract, _) if is_zero => left,
            (And, _) if is_ones => left,
            (And | Or, _) if left == right => left,
            (Xor, _) if is_ones => self.invert(left),
            (Equal, _) if self.is_constant(right) => self.equal_to_constant(left, right),
            (Less { signed: false }, _) if is_zero => NodeId::FALSE,
            (ShiftLeft, Some(by)) => {
                let parts = [self.slice(left, 0, width - by), self.zero(by)];
                self.concat(&parts)
            }
            (ShiftRight { signed }, Some(by)) if by < width => {
                let kept = self.slice(left, by, width - by);
                self.resize(kept, width, signed)
            }
            (ShiftRight { signed: false }, Some(_)) => self.zero(width),
            _ => self.add(Op::Apply(operator), width, &[left, right]),
        }
    }

    fn equal_to_constant(&mut self, left: NodeId, constant: NodeId) -> NodeId {
        match self[left] {
            // No wire in silicon is `x` or `z`.
            _ if !self.value(constant).is_some_and(Value::is_known) => NodeId::FALSE,
            Node { op: Op::Concat, args: [high, low, _], width } if self.is_constant(high) => {
                let split = self.width(low);
                if self.slice(constant, split, width - split) != high {
                    return NodeId::FALSE;
                }
                let rest = self.slice(constant, 0, split);
                self.apply(Operator::Equal, low, rest)
            }
            _ if constant == NodeId::TRUE => left,
            _ if constant == NodeId::FALSE => self.invert(left),
            _ => self.add(Op::Apply(Operator::Equal), 1, &[left, constant]),
        }
    }
}

fn flag(holds: bool) -> NodeId {
    if holds { NodeId::TRUE } else { NodeId::FALSE }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Bits, SignalId};

    #[test]
    fn slices_of_one_signal_join_up_again() {
        let mut graph = Graph::default();
        let byte = graph.signal(Bits { signal: SignalId(0), low: 0, width: 8 });
        let halves = [graph.slice(byte, 4, 4), graph.slice(byte, 0, 4)];
        assert_eq!(graph.concat(&halves), byte);
    }

    #[test]
    fn every_spelling_of_a_low_level_is_one_node() {
        let mut graph = Graph::default();
        let reset = graph.signal(Bits { signal: SignalId(0), low: 0, width: 1 });
        let (wide, zero) = (graph.resize(reset, 32, false), graph.zero(32));
        let inverted = graph.invert(reset);
        assert_eq!(graph.apply(Operator::Equal, zero, wide), inverted);
        assert_eq!(graph.mux(reset, NodeId::FALSE, NodeId::TRUE), inverted);
    }
}
