//! How a register's value changes: in Gray code, by counting, or only when it is written.

use rustc_hash::FxHashSet;

use super::flops::Flop;
use super::{Design, Site, Tap, View};
use crate::ir::{Bits, Op, Operator};

/// Registers in a row that are searched for the start or the end of a synchronised word.
pub const MAX_STAGES: usize = 4;

/// The logic whose results a register takes unmixed, in whichever instance it lies.
pub struct Makers<'a>(Vec<(Site<'a>, Tap)>);

impl<'a> Makers<'a> {
    pub fn of(site: Site<'a>, values: impl Iterator<Item = Tap>) -> Self {
        let mut pending: Vec<_> = values.map(|tap| (site, tap)).collect();
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((site, tap)) = pending.pop() {
            if !seen.insert((site.id, tap)) {
                continue;
            }
            found.push((site, tap));
            pending.extend(site.view.carried(tap).into_iter().map(|next| (site, next)));
            pending.extend(tap.bits(&site.view.graph).and_then(|bits| site.outside(bits)));
            if let Some((child, port)) = site.inside(tap) {
                let wires =
                    child.view.drives_over(port).filter(|(_, drive)| child.view.is_combinational(drive));
                pending.extend(wires.map(|(_, drive)| (child, Tap::of_drive(drive, port))));
            }
        }
        Self(found)
    }

    fn applying(&self, operators: &[Operator]) -> impl Iterator<Item = &(Site<'a>, Tap)> {
        self.0.iter().filter(|(site, tap)| applies(site.view, *tap, operators))
    }

    pub fn has_sum(&self) -> bool {
        self.applying(SUMS).next().is_some()
    }

    pub fn has_xor(&self) -> bool {
        self.applying(&[Operator::Xor]).next().is_some()
    }

    /// Only the top bit of a Gray code is that of the binary count.
    pub fn is_gray_code(&self) -> bool {
        self.applying(&[Operator::Xor]).any(|&(site, tap)| joins_neighbours(site.view, tap))
            && self.applying(SUMS).all(|(_, tap)| tap.width == 1)
    }
}

const SUMS: &[Operator] = &[Operator::Add, Operator::Subtract];

fn applies(view: View, tap: Tap, operators: &[Operator]) -> bool {
    matches!(view.graph[tap.node].op, Op::Apply(operator) if operators.contains(&operator))
}

/// Whether an XOR starts with two neighbouring bits of one value, as `x ^ (x >> 1)` and `x[i] ^ x[i + 1]` do.
fn joins_neighbours(view: View, xor: Tap) -> bool {
    let [left, right, _] = view.graph[xor.node].args;
    let [left, right] = [left, right].map(|node| Tap { node, low: xor.low, width: 1 });
    are_neighbours(view, left, right)
}

fn are_neighbours(view: View, one: Tap, other: Tap) -> bool {
    let graph = &view.graph;
    match (one.bits(graph), other.bits(graph)) {
        (Some(one), Some(other)) if one.signal == other.signal => one.low.abs_diff(other.low) == 1,
        _ if one.node == other.node && one.low.abs_diff(other.low) == 1 => true,
        _ => match (&one.rearranged(graph)[..], &other.rearranged(graph)[..]) {
            (&[inner], _) => are_neighbours(view, inner, other),
            (_, &[inner]) => are_neighbours(view, one, inner),
            _ => {
                let resolved = (view.resolve(one), view.resolve(other));
                let place =
                    |tap: Tap| tap.bits(graph).map_or((Err(tap.node), tap.low), |b| (Ok(b.signal), b.low));
                let ((home, low), (other_home, other_low)) = (place(resolved.0), place(resolved.1));
                home == other_home && low.abs_diff(other_low) == 1
            }
        },
    }
}

impl<'a> Design<'a> {
    /// Whether a register moves on with nothing written to it: it counts, it feeds itself on every clock, or
    /// it follows a register that does.
    pub fn runs_freely(&'a self, mut flop: Flop) -> bool {
        for _ in 0..MAX_STAGES {
            let (site, drive) = self.drive_of(flop);
            let view = site.view;
            let steps = |tap: Tap| {
                (applies(view, tap, SUMS) || applies(view, tap, &[Operator::Invert]))
                    && view.depends_on(tap.node, drive.bits)
            };
            if view.all_carried(view.tap(drive.value)).into_iter().any(steps) {
                return true;
            }
            let bit = Bits { width: 1, ..flop.bits };
            if view.carried_bits(Tap::of_drive(drive, bit)).any(|kept| kept == bit) {
                return false;
            } else if view.depends_on(drive.value, drive.bits) {
                return true;
            }
            let Some(&(earlier, _)) = self.copied(flop).first() else { break };
            flop = earlier;
        }
        false
    }
}
