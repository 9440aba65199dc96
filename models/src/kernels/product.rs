//! The inner loops of the quantized matrix product.

use std::marker::PhantomData;

use super::formats::{GROUP, Layout, PANEL, WORD, each_step};
use super::simd::{Kernel, Simd};

/// How far ahead of the product the weights are fetched, in bytes.
const PREFETCH: usize = 4096;

/// Fetches the weights that lie [`PREFETCH`] beyond these.
#[inline(always)]
pub fn prefetch<S: Simd>(simd: S, start: *const u8, bytes: usize) {
    for line in 0..bytes.div_ceil(64) {
        simd.prefetch(start.wrapping_add(PREFETCH + 64 * line));
    }
}

/// One token's 32 inputs, rounded, with the terms that the weights' centre and minimum contribute.
#[derive(Clone, Copy, Default)]
pub struct InputGroup {
    codes: [u8; GROUP],
    scale: f32,
    /// Minus the sum of the inputs.
    negated_sum: f32,
    /// Where each span's sum starts: minus the weights' centre times the sum of the codes.
    centring: [i32; 2],
}

/// Rounds a band of tokens. The result is ordered by group and then by token, as [`Product`] reads it.
pub struct Round<'a, L> {
    pub from: &'a [f32],
    pub to: &'a mut [InputGroup],
    pub groups: usize,
    pub layout: PhantomData<L>,
}

impl<L: Layout> Kernel for Round<'_, L> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let tokens = self.to.len() / self.groups;
        let limit = if L::WIDE { S::WIDE_INPUT } else { L::LARGEST_INPUT };
        for (token, row) in self.from.chunks_exact(self.groups * GROUP).enumerate() {
            for (block, values) in row.chunks_exact(L::GROUPS * GROUP).enumerate() {
                let mut largest = simd.splat(0.0);
                for values in values.chunks_exact(S::LANES) {
                    let vector = simd.load(values);
                    largest = simd.max(largest, simd.max(vector, simd.sub(simd.splat(0.0), vector)));
                }
                let largest = simd.max_lanes(largest);
                let inverse = simd.splat(if largest > 1e-30 { limit / largest } else { 0.0 });
                for (group, values) in values.as_chunks().0.iter().enumerate() {
                    let rounded = &mut self.to[(block * L::GROUPS + group) * tokens + token];
                    rounded.scale = largest * limit.recip();
                    rounded.fill::<S, L>(simd, values, inverse);
                }
            }
        }
    }
}

impl InputGroup {
    #[inline(always)]
    fn fill<S: Simd, L: Layout>(&mut self, simd: S, values: &[f32; GROUP], inverse: S::Float) {
        let mut sums = [simd.splat(0.0); 2];
        for vector in 0..GROUP / S::LANES {
            let at = vector * S::LANES;
            let codes = simd.round(simd.mul(simd.load(&values[at..]), inverse));
            simd.store_signed_bytes(codes, &mut self.codes[at..]);
            sums[at * L::SPANS / GROUP] = simd.add(sums[at * L::SPANS / GROUP], simd.to_float(codes));
        }
        if L::HAS_MINIMUM {
            self.negated_sum = -self.scale * simd.sum_lanes(sums[0]);
        }
        for span in 0..if L::CENTRE == 0 { 0 } else { L::SPANS } {
            let starts = simd.mul(sums[span], simd.splat(-L::CENTRE as f32));
            let all = simd.sum_lanes(starts) as i32;
            let first = simd.sum_lanes(simd.mul(starts, simd.load(&FIRST_HALVES))) as i32;
            self.centring[span] = if L::WIDE { all } else { S::narrow([first, all.wrapping_sub(first)]) };
        }
    }
}

/// Picks the first two of every four inputs.
const FIRST_HALVES: [f32; 16] = [1., 1., 0., 0., 1., 1., 0., 0., 1., 1., 0., 0., 1., 1., 0., 0.];

pub struct Operands<'a, 'b> {
    pub panel: &'a [u8],
    pub bias: &'a [f32; PANEL],
    pub inputs: &'a [InputGroup],
    pub output: &'a mut [&'b mut [f32]],
    /// Where the panel's results start in each output row.
    pub column: usize,
    /// Whether the panel has yet to come from main memory.
    pub is_cold: bool,
}

/// Adds one panel times `TOKENS` tokens to the output.
pub struct Product<'a, 'b, L, const TOKENS: usize>(pub Operands<'a, 'b>, pub PhantomData<L>);

impl<L: Layout, const TOKENS: usize> Kernel for Product<'_, '_, L, TOKENS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Operands { panel, bias, inputs, output, column, is_cold } = self.0;
        let mut totals = Totals { floats: [*bias; TOKENS], block: [[0; WORD]; TOKENS] };
        // The sums of a group need the registers, so the totals are to stay in memory.
        let totals = std::hint::black_box(&mut totals);
        let inputs = inputs.as_chunks::<TOKENS>().0;
        for (block, inputs) in panel.chunks_exact(L::PACKED_BYTES).zip(inputs.chunks_exact(L::GROUPS)) {
            for group in 0..L::GROUPS {
                if is_cold {
                    let share = L::PACKED_BYTES / L::GROUPS;
                    prefetch(simd, block.as_ptr().wrapping_add(group * share), share);
                }
                for pass in 0..PANEL / (2 * S::LANES) {
                    totals.add_group::<S, L>(simd, block, group, 2 * pass * S::LANES, &inputs[group]);
                }
            }
            if L::GROUPS > 1 {
                totals.end_block::<S, L>(simd, block, inputs);
            }
        }
        for (row, result) in output.iter_mut().zip(&totals.floats) {
            match row[column..].first_chunk_mut::<PANEL>() {
                Some(whole) => add(whole, result),
                None => add(&mut row[column..], result),
            }
        }
    }
}

#[inline(always)]
fn add(to: &mut [f32], values: &[f32]) {
    to.iter_mut().zip(values).for_each(|(to, value)| *to += value);
}

/// For each token and each row of a panel.
#[repr(C, align(64))]
struct Totals<const TOKENS: usize> {
    floats: [[f32; PANEL]; TOKENS],
    /// The integer sums of the present block.
    block: [[u8; WORD]; TOKENS],
}

impl<const TOKENS: usize> Totals<TOKENS> {
    /// One group of two vectors of rows, from row `lane` on.
    #[inline(always)]
    fn add_group<S: Simd, L: Layout>(
        &mut self,
        simd: S,
        block: &[u8],
        group: usize,
        lane: usize,
        inputs: &[InputGroup; TOKENS],
    ) {
        let (steps, lanes) = (GROUP / 4 / L::SPANS, [lane, lane + S::LANES]);
        let mut sums = [[simd.splat_int(0); TOKENS]; 2];
        each_step!(step => {
            let weights = [L::codes(simd, block, group, step, lanes[0]), L::codes(simd, block, group, step, lanes[1])];
            for token in 0..TOKENS {
                let four = simd.splat_int(i32::from_ne_bytes(inputs[token].codes.as_chunks().0[step]));
                for side in 0..2 {
                    let starts = L::CENTRE != 0 && step.is_multiple_of(steps);
                    let sum = if starts { simd.splat_int(inputs[token].centring[step / steps]) } else { sums[side][token] };
                    sums[side][token] =
                        if L::WIDE { simd.dot_wide(sum, weights[side], four) } else { simd.dot_narrow(sum, weights[side], four) };
                }
            }
            if (step + 1).is_multiple_of(steps) {
                for side in 0..2 {
                    self.end_span::<S, L>(simd, block, group * L::SPANS + step / steps, lanes[side], inputs, &sums[side]);
                }
            }
        });
    }

    #[inline(always)]
    fn end_span<S: Simd, L: Layout>(
        &mut self,
        simd: S,
        block: &[u8],
        span: usize,
        lane: usize,
        inputs: &[InputGroup; TOKENS],
        sums: &[S::Int; TOKENS],
    ) {
        if L::GROUPS > 1 {
            let factors = L::factors(simd, block, span, lane);
            for token in 0..TOKENS {
                let total = &mut self.block[token][4 * lane..];
                simd.store_int(
                    simd.add_int(simd.load_int(total), simd.widen_times(sums[token], factors)),
                    total,
                );
            }
        } else {
            let scale = L::scale(simd, block, lane);
            for token in 0..TOKENS {
                let sum = simd.to_float(if L::WIDE { sums[token] } else { simd.widen(sums[token]) });
                let total = &mut self.floats[token][lane..];
                simd.store(
                    simd.mul_add(simd.mul(sum, scale), simd.splat(inputs[token].scale), simd.load(total)),
                    total,
                );
            }
        }
    }

    /// Scales the block's integer sums into the floats, and takes the minimums off.
    #[inline(always)]
    fn end_block<S: Simd, L: Layout>(&mut self, simd: S, block: &[u8], inputs: &[[InputGroup; TOKENS]]) {
        for vector in 0..PANEL / S::LANES {
            let lane = vector * S::LANES;
            let scale = L::scale(simd, block, lane);
            let mut minimums = [scale; 8];
            if L::HAS_MINIMUM {
                each_step!(group => { minimums[group] = L::minimum(simd, block, group, lane) });
            }
            // Hidden from the compiler, which would unroll this loop and keep every input on the stack.
            for token in 0..std::hint::black_box(TOKENS).min(TOKENS) {
                let (sums, floats) = (&mut self.block[token][4 * lane..], &mut self.floats[token][lane..]);
                let sum = simd.mul(simd.to_float(simd.load_int(sums)), scale);
                let mut total = simd.mul_add(sum, simd.splat(inputs[0][token].scale), simd.load(floats));
                if L::HAS_MINIMUM {
                    each_step!(group => { total = simd.mul_add(minimums[group], simd.splat(inputs[group][token].negated_sum), total) });
                }
                simd.store(total, floats);
                simd.store_int(simd.splat_int(0), sums);
            }
        }
    }
}
