//! A panel with a byte for each code and a whole lane for each scale. For many tokens it pays to unpack it once.

use std::marker::PhantomData;

use super::formats::{Layout, PANEL, WORD, each_step, load_codes};
use super::product::prefetch;
use super::simd::{Kernel, Simd};

/// A block is the words of its codes, its factors, its minimums and its scale.
pub struct Unpacked<L>(PhantomData<L>);

impl<L: Layout> Unpacked<L> {
    const FACTORS: usize = 8 * L::GROUPS;
    const MINIMUMS: usize = Self::FACTORS + if L::GROUPS > 1 { L::GROUPS * L::SPANS } else { 0 };
    const SCALE: usize = Self::MINIMUMS + if L::HAS_MINIMUM { L::GROUPS } else { 0 };
}

fn place(word: usize, lane: usize) -> std::ops::RangeFrom<usize> {
    word * WORD + 4 * lane..
}

impl<L: Layout> Layout for Unpacked<L> {
    const PACKED_BYTES: usize = (Self::SCALE + 1) * WORD;
    const GROUPS: usize = L::GROUPS;
    const SPANS: usize = L::SPANS;
    const CENTRE: i32 = L::CENTRE;
    const HAS_MINIMUM: bool = L::HAS_MINIMUM;
    const WIDE: bool = L::WIDE;
    const LARGEST_INPUT: f32 = L::LARGEST_INPUT;

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int {
        load_codes::<S, 8>(simd, packed, group, step, lane)
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], lane: usize) -> S::Float {
        simd.float_from_bits(simd.load_int(&packed[place(Self::SCALE, lane)]))
    }

    #[inline(always)]
    fn factors<S: Simd>(simd: S, packed: &[u8], span: usize, lane: usize) -> S::Int {
        simd.load_int(&packed[place(Self::FACTORS + span, lane)])
    }

    #[inline(always)]
    fn minimum<S: Simd>(simd: S, packed: &[u8], group: usize, lane: usize) -> S::Float {
        simd.float_from_bits(simd.load_int(&packed[place(Self::MINIMUMS + group, lane)]))
    }
}

pub struct Unpack<'a, L> {
    pub panel: &'a [u8],
    pub to: &'a mut [u8],
    pub layout: PhantomData<L>,
}

impl<L: Layout> Kernel for Unpack<'_, L> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let blocks = self.panel.chunks_exact(L::PACKED_BYTES);
        for (block, to) in blocks.zip(self.to.chunks_exact_mut(Unpacked::<L>::PACKED_BYTES)) {
            prefetch(simd, block.as_ptr(), L::PACKED_BYTES);
            for vector in 0..PANEL / S::LANES {
                let lane = vector * S::LANES;
                for group in 0..L::GROUPS {
                    each_step!(step => {
                        simd.store_int(L::codes(simd, block, group, step, lane), &mut to[place(8 * group + step, lane)]);
                    });
                }
                for (span, word) in (Unpacked::<L>::FACTORS..Unpacked::<L>::MINIMUMS).enumerate() {
                    simd.store_int(L::factors(simd, block, span, lane), &mut to[place(word, lane)]);
                }
                for (group, word) in (Unpacked::<L>::MINIMUMS..Unpacked::<L>::SCALE).enumerate() {
                    simd.store_int(
                        simd.float_to_bits(L::minimum(simd, block, group, lane)),
                        &mut to[place(word, lane)],
                    );
                }
                simd.store_int(
                    simd.float_to_bits(L::scale(simd, block, lane)),
                    &mut to[place(Unpacked::<L>::SCALE, lane)],
                );
            }
        }
    }
}
