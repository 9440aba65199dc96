//! Where located variables lie in the process image.
//!
//! Vendors disagree on what the number in `%MW10` counts. Where the dialect does not say, two variables overlap
//! only if they do so both ways.

use std::ops::Range;

use crate::ir::{Program, Var, VarId};
use crate::model::{Area, Dialect};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Counting {
    /// `%MW10` starts at byte 10.
    Bytes,
    /// `%MW10` is the word with index 10. `%MX10.0` lies in the byte or word of that index.
    Units { bit_unit: u64 },
    /// `%MW10` and `%MD10` both start at word 10, and `%M10` is elsewhere.
    Words,
}

fn countings(dialect: Dialect) -> &'static [Counting] {
    match dialect {
        Dialect::Siemens | Dialect::TwinCat => &[Counting::Bytes],
        Dialect::Codesys2 => &[Counting::Units { bit_unit: 16 }],
        Dialect::Schneider => &[Counting::Words],
        _ => &[Counting::Bytes, Counting::Units { bit_unit: 8 }],
    }
}

/// Bits in one space. The space is the area, and the rack and slot of a hierarchical address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extent {
    space: (Area, Vec<u32>),
    pub bits: Range<u64>,
}

fn extent_by(var: &Var, counting: Counting) -> Option<Extent> {
    let address = var.address.as_ref()?;
    let unit = u64::from(address.bits);
    let size =
        var.ty.bits().and_then(|bits| u64::try_from(bits).ok()).filter(|&bits| bits > 1 && bits < 1 << 40);
    let start = match (counting, &address.path[..]) {
        (_, []) => return None,
        (Counting::Bytes, &[byte]) if unit > 1 => u64::from(byte) * 8,
        (Counting::Units { .. }, &[index]) if unit > 1 => u64::from(index) * unit,
        (Counting::Words, &[word]) if unit > 1 => u64::from(word) * 16,
        (Counting::Bytes, &[byte, bit]) if unit == 1 => u64::from(byte) * 8 + u64::from(bit),
        (Counting::Units { bit_unit }, &[index, bit]) if unit == 1 => {
            u64::from(index) * bit_unit + u64::from(bit)
        }
        (_, path) => {
            let space = path.iter().copied().chain([u32::from(address.bits)]).collect();
            return Some(Extent { space: (address.area, space), bits: 0..unit });
        }
    };
    Some(Extent { space: (address.area, Vec::new()), bits: start..start + size.unwrap_or(unit) })
}

pub fn extent(program: &Program, var: VarId) -> Option<Extent> {
    extent_by(&program[var], countings(program.dialect())[0])
}

/// The pairs of located variables that share storage, each with its earlier declaration first.
pub fn overlaps(program: &Program) -> Vec<(VarId, VarId)> {
    /// Bounds the work where thousands of variables are given one address.
    const MAX_NEIGHBOURS: usize = 256;
    let mut located: Vec<_> =
        program.var_ids().filter_map(|var| Some((extent(program, var)?, var))).collect();
    located.sort_by(|(left, _), (right, _)| {
        (&left.space, left.bits.start).cmp(&(&right.space, right.bits.start))
    });
    let meet = |left: &Extent, right: &Extent| {
        left.space == right.space && left.bits.start < right.bits.end && right.bits.start < left.bits.end
    };
    let mut pairs = Vec::new();
    for (index, (extent, first)) in located.iter().enumerate() {
        let following = located[index + 1..].iter().take_while(|(next, _)| meet(extent, next));
        for (_, second) in following.take(MAX_NEIGHBOURS) {
            let agreed = countings(program.dialect()).iter().all(|&counting| {
                let extents =
                    extent_by(&program[*first], counting).zip(extent_by(&program[*second], counting));
                extents.is_some_and(|(first, second)| meet(&first, &second))
            });
            pairs.extend(agreed.then_some((*first.min(second), *first.max(second))));
        }
    }
    pairs
}

/// The bus node of a variable that a plain IEC project places by node, object and index, as in `%ID0.2.7`.
pub fn bus_node(program: &Program, var: VarId) -> Option<u32> {
    let path = &program[var].address.as_ref()?.path;
    (program.dialect() == Dialect::Iec && path.len() >= 3).then(|| path[0])
}
