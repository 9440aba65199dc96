//! An encoder's attention: each token of one short text over all of them, with no cache. Both products run on 16-bit
//! integers, which is twice as fast as floats and more exact than a half-precision cache.
//!
//! A *pair* is two such integers in one lane: a value, and the one that stands a vector further on.

use rayon::prelude::*;

use super::attention::Heads;
use super::simd::{Isa, Kernel, Simd};
use super::tiles::{Tile, tiles};

/// A head's width is a multiple of this: two of the widest vectors.
pub const HEAD_UNIT: usize = 32;

const TILE_ROWS: usize = 6;

/// What a value, or a row of weights together, is scaled to. Their products then sum to half of 2^31.
const FULL: f32 = i16::MAX as f32;

type Pair = [u8; 4];

/// There is one key head for each query head.
pub fn attend(isa: Isa, heads: Heads, input: &[f32], output: &mut [f32]) {
    let by_head = tiles(output.chunks_mut(heads.queries * heads.width), usize::MAX, heads.width);
    by_head.into_par_iter().for_each(|tile| isa.run(Attend { heads, input, tile }));
}

struct Attend<'a> {
    heads: Heads,
    input: &'a [f32],
    tile: Tile<'a>,
}

impl Kernel for Attend<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { heads, input, mut tile } = self;
        let (width, tokens, span) = (heads.width, tile.rows.len(), 2 * S::LANES);
        let padded = tokens.next_multiple_of(span);
        let part = |index: usize| Part {
            values: &input[index * heads.queries * width + tile.first_column..],
            stride: heads.input_width(),
            width,
        };
        // A score sums `width` products.
        let limit = (i32::MAX as f32 / width as f32).sqrt() - 1.0;
        let (queries, query_step) = part(0).pair_dimensions(simd, limit, tokens.next_multiple_of(TILE_ROWS));
        let (keys, key_step) = part(1).pair_dimensions(simd, limit, padded);
        let keys = transposed(&keys, width / 2);
        let (values, value_step) = part(2).pair_tokens(simd, padded);

        let mut scores = vec![0.0; TILE_ROWS * padded];
        let mut weights = vec![Pair::default(); TILE_ROWS * padded / 2];
        let mut mixed = vec![0.0; TILE_ROWS * width];
        for (queries, outputs) in queries.chunks(TILE_ROWS * width / 2).zip(tile.rows.chunks_mut(TILE_ROWS)) {
            multiply(simd, queries, &keys, query_step * key_step * heads.scale, &mut scores);
            for (scores, weights) in scores.chunks_exact_mut(padded).zip(weights.chunks_exact_mut(padded / 2))
            {
                scores[tokens..].fill(f32::MIN);
                softmax(simd, scores, weights);
            }
            multiply(simd, &weights, &values, value_step / FULL, &mut mixed);
            for (output, mixed) in outputs.iter_mut().zip(mixed.chunks_exact(width)) {
                for at in (0..width).step_by(S::LANES) {
                    simd.store(simd.load(&mixed[at..]), &mut output[at..]);
                }
            }
        }
    }
}

/// One head's queries, keys or values.
#[derive(Clone, Copy)]
struct Part<'a> {
    values: &'a [f32],
    stride: usize,
    width: usize,
}

impl Part<'_> {
    /// What one unit stands for when the largest value is scaled to `limit`.
    #[inline(always)]
    fn step<S: Simd>(self, simd: S, limit: f32) -> f32 {
        let mut largest = simd.splat(1e-20);
        for row in self.values.chunks(self.stride) {
            for values in row[..self.width].chunks_exact(S::LANES) {
                largest = simd.max(largest, simd.abs(simd.load(values)));
            }
        }
        simd.max_lanes(largest) / limit
    }

    /// A row of pairs for each token, and then zeros up to `rows`; and the step.
    #[inline(always)]
    fn pair_dimensions<S: Simd>(self, simd: S, limit: f32, rows: usize) -> (Vec<Pair>, f32) {
        let (mut pairs, step) = (vec![Pair::default(); rows * self.width / 2], self.step(simd, limit));
        for (row, pairs) in self.values.chunks(self.stride).zip(pairs.chunks_exact_mut(self.width / 2)) {
            pair_row(simd, &row[..self.width], step.recip(), pairs);
        }
        (pairs, step)
    }

    /// A row of pairs for every two tokens, which are paired as their weights are; and the step.
    #[inline(always)]
    fn pair_tokens<S: Simd>(self, simd: S, padded: usize) -> (Vec<Pair>, f32) {
        let (mut pairs, step) = (vec![Pair::default(); padded / 2 * self.width], self.step(simd, FULL));
        let zeros = vec![0.0; self.width];
        for (index, pairs) in pairs.chunks_exact_mut(self.width).enumerate() {
            let first = index + index / S::LANES * S::LANES;
            let [low, high] = [first, first + S::LANES].map(|token| {
                self.values.get(token * self.stride..).and_then(|row| row.get(..self.width)).unwrap_or(&zeros)
            });
            for at in (0..self.width).step_by(S::LANES) {
                pair_vectors(simd, &low[at..], &high[at..], step.recip(), &mut pairs[at..]);
            }
        }
        (pairs, step)
    }
}

#[inline(always)]
fn pair_row<S: Simd>(simd: S, values: &[f32], factor: f32, pairs: &mut [Pair]) {
    for (values, pairs) in values.chunks_exact(2 * S::LANES).zip(pairs.chunks_exact_mut(S::LANES)) {
        pair_vectors(simd, values, &values[S::LANES..], factor, pairs);
    }
}

#[inline(always)]
fn pair_vectors<S: Simd>(simd: S, low: &[f32], high: &[f32], factor: f32, pairs: &mut [Pair]) {
    let low = simd.round(simd.mul(simd.load(low), simd.splat(factor)));
    let high = simd.round(simd.mul(simd.load(high), simd.splat(factor)));
    let both = simd.or(simd.and(low, simd.splat_int(0xffff)), simd.shift_left(high, 16));
    simd.store_int(both, pairs.as_flattened_mut());
}

fn transposed(matrix: &[Pair], columns: usize) -> Vec<Pair> {
    let mut turned = Vec::with_capacity(matrix.len());
    for column in 0..columns {
        turned.extend(matrix.chunks_exact(columns).map(|row| row[column]));
    }
    turned
}

/// The weights of one row of scores, which sum to [`FULL`].
#[inline(always)]
fn softmax<S: Simd>(simd: S, scores: &mut [f32], weights: &mut [Pair]) {
    let mut largest = simd.splat(f32::MIN);
    for scores in scores.chunks_exact(S::LANES) {
        largest = simd.max(largest, simd.load(scores));
    }
    let (largest, mut total) = (simd.splat(simd.max_lanes(largest)), simd.splat(0.0));
    for scores in scores.chunks_exact_mut(S::LANES) {
        let weight = simd.exp(simd.sub(simd.load(scores), largest));
        total = simd.add(total, weight);
        simd.store(weight, scores);
    }
    pair_row(simd, scores, FULL / simd.sum_lanes(total), weights);
}

/// `output = left * right * scale`, for [`TILE_ROWS`] rows.
#[inline(always)]
fn multiply<S: Simd>(simd: S, left: &[Pair], right: &[Pair], scale: f32, output: &mut [f32]) {
    let (depth, columns) = (left.len() / TILE_ROWS, output.len() / TILE_ROWS);
    let mut rows = [&left[..depth]; TILE_ROWS];
    for row in 0..TILE_ROWS {
        rows[row] = &left[row * depth..][..depth];
    }
    for column in (0..columns).step_by(2 * S::LANES) {
        let mut sums = [[simd.splat_int(0); 2]; TILE_ROWS];
        for (step, line) in (0..depth).zip(right.chunks_exact(columns)) {
            let line = line[column..][..2 * S::LANES].as_flattened();
            let sides = [simd.load_int(line), simd.load_int(&line[4 * S::LANES..])];
            for row in 0..TILE_ROWS {
                let factor = simd.splat_int(i32::from_ne_bytes(rows[row][step]));
                for side in 0..2 {
                    sums[row][side] = simd.dot_pairs(sums[row][side], sides[side], factor);
                }
            }
        }
        for row in 0..TILE_ROWS {
            let own = &mut output[row * columns + column..][..2 * S::LANES];
            for side in 0..2 {
                let scaled = simd.mul(simd.to_float(sums[row][side]), simd.splat(scale));
                simd.store(scaled, &mut own[side * S::LANES..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::attention::Reach;
    use super::super::attention::tests::reference;
    use super::*;
    use crate::testing::{assert_close, noise};

    #[test]
    fn matches_the_scalar_reference_at_any_length_and_at_the_extremes() {
        for (tokens, width) in [(1, 32), (7, 32), (16, 64), (33, 32), (150, 32), (512, 32)] {
            let heads = Heads { queries: 3, keys: 3, width, scale: 0.5, reach: Reach::Everything };
            let length = tokens * heads.input_width();
            for input in [noise(7, length), vec![-1.0; length], vec![0.0; length]] {
                for isa in Isa::available() {
                    let mut output = vec![0.0; length / 3];
                    attend(isa, heads, &input, &mut output);
                    assert_close(&output, &reference(heads, &input), 4e-3);
                }
            }
        }
    }
}
