//! Evaluates logic when some signals' values are given and the rest are not known.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Tap, View};
use crate::ir::{Bits, MAX_CONSTANT_WIDTH, Node, NodeId, Op, Operator, SignalId, Value};

/// Wires looked through in a row.
const MAX_WIRES: u8 = 12;

pub struct Assume<'a> {
    view: View<'a>,
    given: FxHashMap<SignalId, Vec<(Bits, Value)>>,
    known: FxHashMap<NodeId, Option<Value>>,
    wires: u8,
}

impl<'a> Assume<'a> {
    pub fn new(view: View<'a>, facts: impl IntoIterator<Item = (Bits, Value)>) -> Self {
        let mut given = FxHashMap::<_, Vec<_>>::default();
        facts.into_iter().for_each(|fact| given.entry(fact.0.signal).or_default().push(fact));
        Self { view, given, known: FxHashMap::default(), wires: 0 }
    }

    pub fn level(view: View<'a>, bit: Bits, level: bool) -> Self {
        Self::new(view, [(bit, Value::new(1, level))])
    }

    pub fn truth(&mut self, condition: NodeId) -> Option<bool> {
        self.value(condition).and_then(|value| value.bit(0))
    }

    pub fn value(&mut self, node: NodeId) -> Option<Value> {
        if let Some(value) = self.view.graph.value(node) {
            return Some(value.clone());
        } else if let Some(known) = self.known.get(&node) {
            return known.clone();
        }
        if self.view.graph.bits(node).is_some() {
            // A loop of wires finds this.
            self.known.insert(node, None);
        }
        let value = self.evaluate(node);
        self.known.insert(node, value.clone());
        value
    }

    pub fn value_at(&mut self, tap: Tap) -> Option<Value> {
        let graph = &self.view.module.graph;
        match (tap.bits(graph), &tap.rearranged(graph)[..]) {
            _ if tap.width == graph.width(tap.node) => self.value(tap.node),
            (Some(bits), _) => self.signal(bits),
            (_, &[only]) if only.width == tap.width => self.value_at(only),
            _ => Some(self.value(tap.node)?.slice(tap.low, tap.width)),
        }
    }

    fn given_for(&self, bits: Bits) -> Option<Value> {
        let (whole, value) = self.given.get(&bits.signal)?.iter().find(|(whole, _)| whole.contains(bits))?;
        Some(value.slice(bits.low - whole.low, bits.width))
    }

    pub fn signal(&mut self, bits: Bits) -> Option<Value> {
        self.given_for(bits).or_else(|| {
            let tap = self.view.definition_of(bits).filter(|_| self.wires < MAX_WIRES)?;
            self.wires += 1;
            let value = self.value_at(tap);
            self.wires -= 1;
            value
        })
    }

    fn evaluate(&mut self, node: NodeId) -> Option<Value> {
        let graph = &self.view.module.graph;
        let Node { op, width, args: [first, second, third] } = graph[node];
        match op {
            _ if width > MAX_CONSTANT_WIDTH => None,
            Op::Signal { .. } => self.signal(graph.bits(node)?),
            Op::Slice { low } => self.value_at(Tap { node: first, low, width }),
            Op::Concat => Some(self.value(first)?.concat(&self.value(second)?)),
            Op::Repeat => Some(self.value(first)?.repeat(width / graph.width(first))),
            Op::Mux => match self.truth(first) {
                Some(holds) => self.value(if holds { second } else { third }),
                None => self.value(second).filter(|then| self.value(third).as_ref() == Some(then)),
            },
            Op::Apply(operator @ (Operator::And | Operator::Or)) => {
                let decides =
                    |value: &Value| if operator == Operator::And { value.is_zero() } else { value.is_ones() };
                let left = self.value(first);
                if left.as_ref().is_some_and(decides) {
                    return left;
                }
                let right = self.value(second)?;
                if decides(&right) { Some(right) } else { Some(left?.apply(operator, &right)) }
            }
            Op::Apply(operator) => Some(self.value(first)?.apply(operator, &self.value(second)?)),
            _ => None,
        }
    }

    /// The values that multiplexers can pass to a tap, through wires.
    pub fn choices(&mut self, tap: Tap) -> Vec<Tap> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![tap]);
        while let Some(tap) = pending.pop() {
            let tap = self.view.resolve(tap);
            if !seen.insert(tap) {
                continue;
            }
            match self.view.graph[tap.node] {
                Node { op: Op::Mux, args: [condition, then, otherwise], .. } => {
                    let holds = self.truth(condition);
                    pending.extend((holds != Some(true)).then(|| tap.on(otherwise)));
                    pending.extend((holds != Some(false)).then(|| tap.on(then)));
                }
                _ => found.push(tap),
            }
        }
        found
    }
}
