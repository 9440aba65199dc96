//! Fused attention over a paged half-precision cache: head norms, rotation, scores, a running softmax and the
//! weighted sum, with no score matrix in memory.

use std::ops::Range;
use std::sync::Arc;

use half::f16;
use rayon::prelude::*;

use super::rows::{NormWeights, Normalise};
use super::simd::{Isa, Kernel, Simd};
use super::tiles::{Tile, tiles};

/// Positions in a page.
const PAGE: usize = 64;

/// Query rows in a register tile.
const TILE_ROWS: usize = 6;

/// Query rows that one task takes through the cache together, so that a page is read from memory once for all.
const TASK_ROWS: usize = 48;

/// Which positions a token attends to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Everything,
    Past,
    /// This many positions, ending with its own.
    Window(usize),
}

impl Reach {
    pub fn visible(self, position: usize, length: usize) -> Range<usize> {
        match self {
            Reach::Everything => 0..length,
            Reach::Past => 0..position + 1,
            Reach::Window(size) => (position + 1).saturating_sub(size)..position + 1,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Heads {
    pub queries: usize,
    pub keys: usize,
    pub width: usize,
    /// Multiplies every score.
    pub scale: f32,
    pub reach: Reach,
}

impl Heads {
    /// A token's input row holds its query heads, then its key heads, then its value heads.
    pub fn input_width(&self) -> usize {
        (self.queries + 2 * self.keys) * self.width
    }
}

/// The rotary position angles of a run of tokens.
#[derive(Debug, Clone, Copy)]
pub struct Angles<'a> {
    /// `pairs` values for each token.
    pub cosines: &'a [f32],
    pub sines: &'a [f32],
    pub pairs: usize,
    /// Whether a pair is two neighbours, rather than one value from each half.
    pub interleaved: bool,
}

/// What is done to a query or key head before it is used.
#[derive(Clone, Copy, Default)]
pub struct Preparation<'a> {
    pub norm: Option<&'a NormWeights>,
    pub angles: Option<Angles<'a>>,
}

impl Preparation<'_> {
    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, token: usize, row: &mut [f32]) {
        if let Some(weights) = self.norm {
            Normalise { weights, row }.run(simd);
        }
        let Some(Angles { cosines, sines, pairs, interleaved }) = self.angles else { return };
        let angles = cosines[token * pairs..][..pairs].iter().zip(&sines[token * pairs..][..pairs]);
        if interleaved {
            for ([x, y], (cos, sin)) in row.as_chunks_mut::<2>().0.iter_mut().zip(angles) {
                (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
            }
        } else {
            let (first, second) = row.split_at_mut(pairs);
            for ((x, y), (cos, sin)) in first.iter_mut().zip(second).zip(angles) {
                (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
            }
        }
    }
}

/// For each key head, its pages: the keys as `width` rows of [`PAGE`], then the values as [`PAGE`] rows of `width`.
/// A clone shares every page until one side writes to it.
#[derive(Clone, Default)]
pub struct Pages(Vec<Vec<SharedPage>>);

/// With the counts in the same block, a page would be just too large for its size class, and take a quarter more.
type SharedPage = Arc<Vec<f16>>;

/// The new tokens of one sequence.
pub struct Run<'a> {
    pub pages: &'a mut Pages,
    /// The position of the first. What the cache holds from there on is replaced.
    pub start: usize,
    pub input: &'a [f32],
    pub query: Preparation<'a>,
    pub key: Preparation<'a>,
    pub output: &'a mut [f32],
}

pub fn attend(isa: Isa, heads: Heads, run: Run) {
    let Run { pages, start, input, query, key, output } = run;
    pages.0.resize(heads.keys, Vec::new());
    let group = heads.queries / heads.keys;
    let tiles =
        tiles(output.chunks_mut(heads.queries * heads.width), TASK_ROWS.div_ceil(group), group * heads.width);
    let mut by_head: Vec<Vec<Tile>> = (0..heads.keys).map(|_| Vec::new()).collect();
    for (index, tile) in tiles.into_iter().enumerate() {
        by_head[index % heads.keys].push(tile);
    }
    pages.0.par_iter_mut().zip(by_head).enumerate().for_each(|(head, (pages, tiles))| {
        isa.run(Append { heads, head, pages, start, input, key });
        tiles.into_par_iter().for_each(|tile| isa.run(Attend { heads, pages, start, input, query, tile }));
    });
}

struct Append<'a> {
    heads: Heads,
    head: usize,
    pages: &'a mut Vec<SharedPage>,
    start: usize,
    input: &'a [f32],
    key: Preparation<'a>,
}

impl Kernel for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Heads { queries, keys, width, .. } = self.heads;
        let rows = self.input.chunks_exact(self.heads.input_width());
        self.pages.resize_with((self.start + rows.len()).div_ceil(PAGE), || {
            Arc::new(vec![f16::ZERO; 2 * PAGE * width])
        });
        let (mut key, mut narrow_key) = (vec![0.0; width], vec![f16::ZERO; width]);
        let end = self.start + rows.len();
        for page in self.start / PAGE..end.div_ceil(PAGE) {
            let (page_keys, page_values) = Arc::make_mut(&mut self.pages[page]).split_at_mut(PAGE * width);
            for position in self.start.max(page * PAGE)..end.min((page + 1) * PAGE) {
                let (token, slot) = (position - self.start, position % PAGE);
                let row = &self.input[token * self.heads.input_width()..];
                key.copy_from_slice(&row[(queries + self.head) * width..][..width]);
                self.key.apply(simd, token, &mut key);
                let value = &row[(queries + keys + self.head) * width..][..width];
                for at in (0..width).step_by(S::LANES) {
                    simd.store_half(simd.load(&key[at..]), &mut narrow_key[at..]);
                    simd.store_half(simd.load(&value[at..]), &mut page_values[slot * width + at..]);
                }
                for (dimension, part) in page_keys.as_chunks_mut::<PAGE>().0.iter_mut().zip(&narrow_key) {
                    dimension[slot] = *part;
                }
            }
        }
    }
}

/// One query head of one token, and its softmax so far.
struct Row {
    visible: Range<usize>,
    largest: f32,
    total: f32,
}

/// The query heads of some tokens that share one key head.
struct Attend<'a> {
    heads: Heads,
    pages: &'a [SharedPage],
    start: usize,
    input: &'a [f32],
    query: Preparation<'a>,
    tile: Tile<'a>,
}

impl Kernel for Attend<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { heads, pages, start, input, query, mut tile } = self;
        let width = heads.width;
        let length = start + input.len() / heads.input_width();
        let count = tile.rows.len() * tile.rows[0].len() / width;
        let (mut queries, mut rows) = (Vec::with_capacity(count * width), Vec::with_capacity(count));
        for token in tile.first_row..tile.first_row + tile.rows.len() {
            let own = &input[token * heads.input_width() + tile.first_column..][..tile.rows[0].len()];
            for head in own.chunks_exact(width) {
                queries.extend(head.iter().copied());
                let prepared = &mut queries[rows.len() * width..];
                query.apply(simd, token, prepared);
                prepared.iter_mut().for_each(|value| *value *= heads.scale);
                rows.push(Row {
                    visible: heads.reach.visible(start + token, length),
                    largest: f32::MIN,
                    total: 0.0,
                });
            }
        }

        let mut sums = vec![0.0; queries.len()];
        for index in rows[0].visible.start / PAGE..rows[count - 1].visible.end.div_ceil(PAGE) {
            let next = pages.get(index + 1).unwrap_or(&pages[index]);
            let page = Page { data: &pages[index], next, start: index * PAGE, width };
            let bands = queries.chunks(TILE_ROWS * width).zip(sums.chunks_mut(TILE_ROWS * width));
            for (rows, (queries, sums)) in rows.chunks_mut(TILE_ROWS).zip(bands) {
                match rows.len() {
                    1 => page.absorb::<S, 1>(simd, rows, queries, sums),
                    2 => page.absorb::<S, 2>(simd, rows, queries, sums),
                    3 => page.absorb::<S, 3>(simd, rows, queries, sums),
                    4 => page.absorb::<S, 4>(simd, rows, queries, sums),
                    5 => page.absorb::<S, 5>(simd, rows, queries, sums),
                    _ => page.absorb::<S, TILE_ROWS>(simd, rows, queries, sums),
                }
            }
        }

        let outputs = tile.rows.iter_mut().flat_map(|row| row.chunks_exact_mut(width));
        for (output, (row, sums)) in outputs.zip(rows.iter().zip(sums.chunks_exact(width))) {
            let inverse = row.total.recip();
            output.iter_mut().zip(sums).for_each(|(to, sum)| *to = sum * inverse);
        }
    }
}

struct Page<'a> {
    data: &'a [f16],
    /// Fetched while this one is read.
    next: &'a [f16],
    start: usize,
    width: usize,
}

impl Page<'_> {
    /// Adds this page to the running softmax and weighted sums of `ROWS` query rows.
    #[inline(always)]
    fn absorb<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        rows: &mut [Row],
        queries: &[f32],
        sums: &mut [f32],
    ) {
        let slot = |position: usize| position.clamp(self.start, self.start + PAGE) - self.start;
        let used = slot(rows[ROWS - 1].visible.end);
        if used <= slot(rows[0].visible.start) {
            return;
        }
        let (keys, values) = self.data.split_at(PAGE * self.width);
        let (next_keys, next_values) = self.next.split_at(PAGE * self.width);
        let mut weights = [[0.0; PAGE]; ROWS];
        let keys = Matrix { data: keys, columns: PAGE, next: next_keys };
        keys.add_product::<S, ROWS>(simd, queries, self.width, used, weights.as_flattened_mut());

        for ((row, weights), sums) in rows.iter_mut().zip(&mut weights).zip(sums.chunks_exact_mut(self.width))
        {
            let seen = slot(row.visible.start)..slot(row.visible.end);
            fill_outside(weights, &seen, f32::MIN);
            let mut largest = simd.splat(row.largest);
            for scores in weights.chunks_exact(S::LANES) {
                largest = simd.max(largest, simd.load(scores));
            }
            let largest = simd.max_lanes(largest);
            if largest > row.largest {
                let shrink = simd.exp(simd.splat(row.largest - largest));
                for sums in sums.chunks_exact_mut(S::LANES) {
                    simd.store(simd.mul(simd.load(sums), shrink), sums);
                }
                row.total *= simd.max_lanes(shrink);
                row.largest = largest;
            }
            for scores in weights.chunks_exact_mut(S::LANES).take(used.div_ceil(S::LANES)) {
                simd.store(simd.exp(simd.sub(simd.load(scores), simd.splat(largest))), scores);
            }
            fill_outside(weights, &seen, 0.0);
            let mut total = simd.splat(0.0);
            for weights in weights.chunks_exact(S::LANES) {
                total = simd.add(total, simd.load(weights));
            }
            row.total += simd.sum_lanes(total);
        }

        let values = Matrix { data: &values[..used * self.width], columns: self.width, next: next_values };
        values.add_product::<S, ROWS>(simd, weights.as_flattened(), PAGE, self.width, sums);
    }
}

#[inline(always)]
fn fill_outside(values: &mut [f32; PAGE], kept: &Range<usize>, value: f32) {
    if kept.len() < PAGE {
        values[..kept.start].fill(value);
        values[kept.end..].fill(value);
    }
}

struct Matrix<'a> {
    data: &'a [f16],
    columns: usize,
    next: &'a [f16],
}

impl Matrix<'_> {
    /// `output += left * self`, for `ROWS` rows of `left` that start `stride` apart, and at least `wanted` columns.
    #[inline(always)]
    fn add_product<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        left: &[f32],
        stride: usize,
        wanted: usize,
        output: &mut [f32],
    ) {
        let mut column = 0;
        while column < wanted {
            column += match (wanted - column).div_ceil(S::LANES).min(S::TILE_VECTORS) {
                4 => self.add_tile::<S, ROWS, 4>(simd, left, stride, column, output),
                2 | 3 => self.add_tile::<S, ROWS, 2>(simd, left, stride, column, output),
                _ => self.add_tile::<S, ROWS, 1>(simd, left, stride, column, output),
            };
        }
    }

    /// Returns the columns done.
    #[inline(always)]
    fn add_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        left: &[f32],
        stride: usize,
        column: usize,
        output: &mut [f32],
    ) -> usize {
        let span = VECTORS * S::LANES;
        let depth = self.data.len() / self.columns;
        let mut factors = [&left[..depth]; ROWS];
        let mut totals = [[simd.splat(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            factors[row] = &left[row * stride..][..depth];
            let own = &output[row * self.columns + column..][..span];
            for vector in 0..VECTORS {
                totals[row][vector] = simd.load(&own[vector * S::LANES..]);
            }
        }
        for (step, line) in (0..depth).zip(self.data.chunks_exact(self.columns)) {
            let line = &line[column..][..span];
            for ahead in (0..span).step_by(32) {
                simd.prefetch(self.next.as_ptr().wrapping_add(step * self.columns + column + ahead).cast());
            }
            let mut right = [simd.splat(0.0); VECTORS];
            for vector in 0..VECTORS {
                right[vector] = simd.load_half(&line[vector * S::LANES..]);
            }
            for row in 0..ROWS {
                let factor = simd.splat(factors[row][step]);
                for vector in 0..VECTORS {
                    totals[row][vector] = simd.mul_add(factor, right[vector], totals[row][vector]);
                }
            }
        }
        for row in 0..ROWS {
            let own = &mut output[row * self.columns + column..][..span];
            for vector in 0..VECTORS {
                simd.store(totals[row][vector], &mut own[vector * S::LANES..]);
            }
        }
        span
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::testing::{assert_close, noise};

    const TOKENS: usize = 150;

    pub fn reference(heads: Heads, input: &[f32]) -> Vec<f32> {
        let tokens = input.len() / heads.input_width();
        let head = |token: usize, index: usize| {
            &input[token * heads.input_width() + index * heads.width..][..heads.width]
        };
        let mut output = Vec::new();
        for (token, query) in
            (0..tokens).flat_map(|token| (0..heads.queries).map(move |query| (token, query)))
        {
            let key = heads.queries + query / (heads.queries / heads.keys);
            let score =
                |other| head(token, query).iter().zip(head(other, key)).map(|(q, k)| q * k).sum::<f32>();
            let visible = heads.reach.visible(token, tokens);
            let weights: Vec<_> = visible.map(|other| (other, (score(other) * heads.scale).exp())).collect();
            let total: f32 = weights.iter().map(|(_, weight)| weight).sum();
            output.extend((0..heads.width).map(|at| {
                weights
                    .iter()
                    .map(|&(other, weight)| weight / total * head(other, key + heads.keys)[at])
                    .sum::<f32>()
            }));
        }
        output
    }

    fn in_steps(isa: Isa, heads: Heads, input: &[f32], step: usize) -> Vec<f32> {
        let mut pages = Pages::default();
        let mut output = vec![0.0; TOKENS * heads.queries * heads.width];
        let parts = input
            .chunks(step * heads.input_width())
            .zip(output.chunks_mut(step * heads.queries * heads.width));
        for (index, (input, output)) in parts.enumerate() {
            let (query, key) = Default::default();
            attend(isa, heads, Run { pages: &mut pages, start: index * step, input, query, key, output });
        }
        output
    }

    #[test]
    fn matches_the_scalar_reference_and_is_the_same_in_any_batch() {
        for (queries, keys, width) in [(2, 2, 64), (6, 2, 32), (5, 1, 112)] {
            for reach in [Reach::Everything, Reach::Past, Reach::Window(20), Reach::Window(70)] {
                let heads = Heads { queries, keys, width, scale: 0.5, reach };
                let input = noise(7, TOKENS * heads.input_width());
                for isa in Isa::available() {
                    let whole = in_steps(isa, heads, &input, TOKENS);
                    assert_close(&whole, &reference(heads, &input), 2e-3);
                    if reach != Reach::Everything {
                        assert!([1, 37].iter().all(|&step| in_steps(isa, heads, &input, step) == whole));
                    }
                }
            }
        }
    }
}
