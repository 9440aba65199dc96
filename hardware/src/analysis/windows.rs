//! Constant address windows: from the comparisons of a decoder, from tables, and from named bounds.

use std::collections::BTreeMap;

use cordon_findings::Span;

use super::{View, roles};
use crate::ir::{Bits, NodeId, Operator, ProcessKind, SignalId};
use crate::words;

const STARTS: &[&str] = &["start", "base", "begin", "lo", "low", "min", "first"];
const ENDS: &[&str] = &["end", "limit", "hi", "high", "max", "last", "top"];
const SIZES: &[&str] = &["size", "len", "length"];
/// Windows compared in one map.
const MAX_WINDOWS: usize = 1024;

pub struct Window {
    pub name: String,
    pub first: u64,
    pub last: u64,
    /// Where it is given; never empty.
    pub spans: Vec<Span>,
    /// It is tested before other windows in one chain, so it may carve a piece out of them.
    pub has_priority: bool,
}

pub struct Map {
    pub windows: Vec<Window>,
    /// The windows are entries of one table, so none is a parent.
    pub are_peers: bool,
}

/// A bound that a name gives: which window it belongs to, and its value.
struct Bound {
    window: String,
    table: Option<SignalId>,
    value: u64,
    span: Span,
}

impl View<'_> {
    pub fn address_maps(self) -> Vec<Map> {
        let mut maps = self.decoded_maps();
        maps.extend(self.named_maps());
        maps.retain(|map| (2..=MAX_WINDOWS).contains(&map.windows.len()));
        maps
    }

    /// Windows that are tested on one address, under the same other conditions.
    fn decoded_maps(self) -> Vec<Map> {
        if !self.signals.iter().any(|signal| roles::is_address(signal.name)) {
            return Vec::new();
        }
        let mut maps = BTreeMap::<_, Vec<_>>::new();
        let mut add = |holds, name: String, span, chain: Option<Span>, has_priority| {
            if let Some((address, first, last, others)) = self.range_of(holds) {
                maps.entry((address, others, chain)).or_default().push(Window {
                    name,
                    first,
                    last,
                    spans: vec![span],
                    has_priority,
                });
            }
        };
        for write in self.writes.iter().filter(|write| write.bits.width == 1 && write.source.is_some()) {
            add(write.value, self.spell(write.bits), write.span, None, false);
        }
        for tests in
            self.facts.decisions.iter().map(|decision| &decision.tests).filter(|tests| tests.len() > 1)
        {
            for (position, test) in tests.iter().enumerate() {
                let name = format!("arm {}", position + 1);
                add(
                    test.holds,
                    name,
                    test.operand.expr.span,
                    Some(tests[0].operand.expr.span),
                    position + 1 < tests.len(),
                );
            }
        }
        maps.into_values().map(|windows| Map { windows, are_peers: false }).collect()
    }

    /// A condition as a range of one address with two ends, and the terms that are not about the address.
    fn range_of(self, condition: NodeId) -> Option<(SignalId, u64, u64, Vec<NodeId>)> {
        let (mut range, mut others, mut pending) =
            (None::<(SignalId, u64, u64)>, Vec::new(), vec![condition]);
        while let Some(term) = pending.pop() {
            match (self.graph.applied(term, Operator::And), self.limit_of(term), range) {
                (Some((left, right)), ..) => pending.extend([left, right]),
                (_, Some(limit), None) => range = Some(limit),
                (_, Some((address, first, last)), Some(known)) if address == known.0 => {
                    range = Some((address, first.max(known.1), last.min(known.2)))
                }
                _ => others.push(term),
            }
        }
        others.sort_unstable();
        let (address, first, last) = range?;
        let top = u64::MAX >> (64 - self[address].ty.width);
        let is_half_open = last >= top && self.limit_of(condition).is_some();
        (first < last && !is_half_open).then_some((address, first, last, others))
    }

    /// The addresses for which one comparison holds.
    fn limit_of(self, comparison: NodeId) -> Option<(SignalId, u64, u64)> {
        let (test, inverted) = self.graph.uninverted(comparison);
        let number = |node| self.graph.number(node);
        let address = |node| {
            let bits: Bits = self.graph.bits(*self.graph.parts(node).first()?)?;
            let signal = &self[bits.signal];
            (roles::is_address(signal.name)
                && bits.end() == signal.ty.width
                && bits.end() <= 64
                && self.graph.significant_bits(node) == bits.width)
                .then_some(bits)
        };
        if let Some((left, right)) = self.graph.applied(test, Operator::Equal).filter(|_| !inverted) {
            let (value, mask) = self
                .graph
                .applied(left, Operator::And)
                .map_or((left, None), |(value, mask)| (value, Some(mask)));
            let bits = address(value)?;
            let free = mask.map_or(Some(0), |mask| {
                number(mask)
                    .filter(|mask| mask.count_ones() + mask.trailing_zeros() == bits.width)
                    .map(u64::trailing_zeros)
            })?;
            let first = number(right)? << bits.low;
            return Some((bits.signal, first, first | (1_u64.checked_shl(bits.low + free)? - 1)));
        }
        let (left, right) = self.graph.applied(test, Operator::Less { signed: false })?;
        let (bits, split, is_below) = match (address(left), address(right)) {
            (Some(bits), None) => (bits, number(right)?, !inverted),
            (None, Some(bits)) => (bits, number(left)?.checked_add(1)?, inverted),
            _ => return None,
        };
        let split = split.checked_mul(1 << bits.low)?;
        Some(if is_below {
            (bits.signal, 0, split.checked_sub(1)?)
        } else {
            (bits.signal, split, u64::MAX >> (64 - bits.end()))
        })
    }

    /// The constants whose names hold one of `roles`, keyed by the rest of the name.
    fn bounds(self, kinds: &[&str]) -> Vec<Bound> {
        let window = |name: &str| {
            words::split(name)
                .filter(|word| !words::is_one_of(word, kinds) && !roles::is_address(word))
                .collect::<Vec<_>>()
                .join("_")
        };
        let named =
            self.facts.constants.iter().filter(|constant| words::has(constant.name, kinds)).filter_map(
                |constant| {
                    Some(Bound {
                        window: window(constant.name),
                        table: None,
                        value: constant.value.to_u64()?,
                        span: constant.span,
                    })
                },
            );
        let tables = self.signal_ids().filter(|&id| {
            !self[id].writes.is_empty()
                && words::has(self[id].name, kinds)
                && roles::is_address(self[id].name)
        });
        let entries = tables
            .flat_map(|id| self.module.writes_of(id))
            .filter(|write| self.kind_of(write.process) == ProcessKind::Continuous)
            .filter_map(|write| {
                let signal = &self[write.bits.signal];
                let selector = signal.ty.selector(write.bits.low, write.bits.width);
                let (table, value) =
                    ((!selector.is_empty()).then_some(write.bits.signal), self.graph.number(write.value)?);
                Some(Bound {
                    window: window(signal.name) + &selector,
                    table,
                    value,
                    span: write.source?.span,
                })
            });
        named.chain(entries).collect()
    }

    fn named_maps(self) -> Vec<Map> {
        let starts = self.bounds(STARTS);
        if starts.len() < 2 {
            return Vec::new();
        }
        let (ends, sizes) = (self.bounds(ENDS), self.bounds(SIZES));
        let mut maps = BTreeMap::<_, Vec<_>>::new();
        for start in starts.iter().filter(|start| !start.window.is_empty()) {
            let partner = |bounds: &[Bound]| {
                bounds
                    .iter()
                    .find(|bound| bound.window == start.window)
                    .map(|bound| (bound.value, bound.span))
            };
            // An end at a round address is the first address past the window.
            let by_end =
                partner(&ends).map(|(end, span)| (end.saturating_sub(u64::from(end % 16 == 0)), span));
            let by_size = partner(&sizes)
                .and_then(|(size, span)| Some((start.value.checked_add(size.checked_sub(1)?)?, span)));
            let is_memory_map = |&(last, _): &(u64, Span)| {
                last > start.value && last >= 0xff && start.value % 16 == 0 && last % 4 == 3
            };
            let Some((last, span)) = by_end.or(by_size).filter(is_memory_map) else { continue };
            let spans = [start.span, span]
                .into_iter()
                .flat_map(|span| [Some(span), self.design.library.macro_behind(span)])
                .flatten()
                .collect();
            maps.entry(start.table).or_default().push(Window {
                name: start.window.clone(),
                first: start.value,
                last,
                spans,
                has_priority: false,
            });
        }
        maps.into_iter().map(|(table, windows)| Map { windows, are_peers: table.is_some() }).collect()
    }
}
