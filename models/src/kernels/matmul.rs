//! The quantized matrix product: inputs are rounded to eight bits in groups of 32, and multiplied in integers in
//! register tiles of six tokens by two vectors of weight rows.

use std::io;
use std::marker::PhantomData;

use candle_core::quantized::GgmlDType;
use memmap2::MmapMut;
use rayon::prelude::*;

use super::formats::{Format, GROUP, PANEL, Q4K, Q4Zero, Q5K, Q5Zero, Q6K, Q8Zero};
use super::simd::{Isa, Kernel, Simd};
use super::tiles::{Tile, tiles};

const TILE_TOKENS: usize = 6;

/// Tasks for each thread: enough to even out the load, few enough to keep each one's memory reads long.
const TASKS_PER_THREAD: usize = 4;

/// How far ahead of the product the weights are fetched, in bytes.
const PREFETCH: usize = 4096;

type Multiply = fn(&PackedMatrix, &[f32], Vec<&mut [f32]>);

/// For each token's row of `input`, its product with each matrix plus that matrix's bias, side by side.
pub fn multiply(matrices: &[PackedMatrix], input: &[f32]) -> Vec<f32> {
    let width: usize = matrices.iter().map(PackedMatrix::rows).sum();
    let mut output = vec![0.0; input.len() / matrices[0].columns * width];
    let mut rest: Vec<&mut [f32]> = output.chunks_mut(width).collect();
    let mut shares = Vec::new();
    for matrix in matrices {
        let share: Vec<_>;
        (share, rest) = rest.into_iter().map(|row| row.split_at_mut(matrix.rows)).unzip();
        shares.push(share);
    }
    matrices.par_iter().zip(shares).for_each(|(matrix, share)| (matrix.multiply)(matrix, input, share));
    output
}

/// A weight matrix in the layout of [`super::formats`].
pub struct PackedMatrix {
    isa: Isa,
    rows: usize,
    columns: usize,
    panels: MmapMut,
    /// Padded to whole panels.
    bias: Vec<f32>,
    multiply: Multiply,
}

impl PackedMatrix {
    /// Repacks whole GGUF rows; `None` for a type that has no kernel.
    pub fn new(
        isa: Isa,
        dtype: GgmlDType,
        file: &[u8],
        columns: usize,
        bias: &[f32],
    ) -> Option<io::Result<Self>> {
        let pack = match dtype {
            GgmlDType::Q4_0 => Self::pack::<Q4Zero>,
            GgmlDType::Q5_0 => Self::pack::<Q5Zero>,
            GgmlDType::Q8_0 => Self::pack::<Q8Zero>,
            GgmlDType::Q4K => Self::pack::<Q4K>,
            GgmlDType::Q5K => Self::pack::<Q5K>,
            GgmlDType::Q6K => Self::pack::<Q6K>,
            _ => return None,
        };
        Some(pack(isa, file, columns, bias))
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn pack<F: Format>(isa: Isa, file: &[u8], columns: usize, bias: &[f32]) -> io::Result<Self> {
        let blocks = columns / (F::GROUPS * GROUP);
        let row_bytes = blocks * F::FILE_BYTES;
        let rows = file.len() / row_bytes;
        let mut panels = MmapMut::map_anon(rows.div_ceil(PANEL) * blocks * F::PACKED_BYTES)?;
        // Only a hint: huge pages make loading and decoding faster where the kernel grants them.
        #[cfg(target_os = "linux")]
        let _ = panels.advise(memmap2::Advice::HugePage);
        let pairs = panels.par_chunks_mut(blocks * F::PACKED_BYTES).zip(file.par_chunks(PANEL * row_bytes));
        pairs.for_each(|(panel, file_rows)| {
            for (block, packed) in panel.chunks_exact_mut(F::PACKED_BYTES).enumerate() {
                for (row, file_row) in file_rows.chunks_exact(row_bytes).enumerate().take(PANEL) {
                    F::pack(&file_row[block * F::FILE_BYTES..][..F::FILE_BYTES], row, packed);
                }
            }
        });
        let mut bias = bias.to_vec();
        bias.resize(rows.next_multiple_of(PANEL), 0.0);
        Ok(Self { isa, rows, columns, panels, bias, multiply: Self::multiply_as::<F> })
    }

    fn multiply_as<F: Format>(&self, input: &[f32], output: Vec<&mut [f32]>) {
        let groups = self.columns / GROUP;
        let mut rounded = vec![InputGroup::default(); input.len() / GROUP];
        let bands =
            rounded.par_chunks_mut(TILE_TOKENS * groups).zip(input.par_chunks(TILE_TOKENS * self.columns));
        bands.for_each(|(to, from)| self.isa.run(Round::<F> { from, to, groups, format: PhantomData }));

        let tasks = TASKS_PER_THREAD * rayon::current_num_threads();
        let stripe = self.rows.div_ceil(tasks).next_multiple_of(PANEL);
        let stripes = tiles(output.into_iter(), usize::MAX, stripe);
        stripes
            .into_par_iter()
            .with_max_len(1)
            .for_each(|stripe| self.multiply_stripe::<F>(&rounded, stripe));
    }

    fn multiply_stripe<F: Format>(&self, rounded: &[InputGroup], mut stripe: Tile) {
        let groups = self.columns / GROUP;
        let panel_bytes = groups / F::GROUPS * F::PACKED_BYTES;
        for column in (0..stripe.rows[0].len()).step_by(PANEL) {
            let first_row = stripe.first_column + column;
            let panel = &self.panels[first_row / PANEL * panel_bytes..][..panel_bytes];
            let bias = &self.bias[first_row..][..PANEL];
            for (inputs, output) in
                rounded.chunks(TILE_TOKENS * groups).zip(stripe.rows.chunks_mut(TILE_TOKENS))
            {
                let operands = Operands { panel, bias, inputs, output, column };
                match operands.output.len() {
                    1 => self.isa.run(Product::<F, 1>(operands, PhantomData)),
                    2 => self.isa.run(Product::<F, 2>(operands, PhantomData)),
                    3 => self.isa.run(Product::<F, 3>(operands, PhantomData)),
                    4 => self.isa.run(Product::<F, 4>(operands, PhantomData)),
                    5 => self.isa.run(Product::<F, 5>(operands, PhantomData)),
                    _ => self.isa.run(Product::<F, TILE_TOKENS>(operands, PhantomData)),
                }
            }
        }
    }
}

/// One token's 32 inputs, rounded, with the terms that the weights' centre and minimum contribute.
#[derive(Clone, Copy, Default)]
struct InputGroup {
    /// Four signed bytes each.
    codes: [i32; GROUP / 4],
    scale: f32,
    /// Minus the sum of the inputs.
    negated_sum: f32,
    /// For each span, minus the weights' centre times the sum of the codes.
    centring: [i32; 2],
}

/// Rounds a band of tokens. The result is ordered by group and then by token, as [`Product`] reads it.
struct Round<'a, F> {
    from: &'a [f32],
    to: &'a mut [InputGroup],
    groups: usize,
    format: PhantomData<F>,
}

impl<F: Format> Kernel for Round<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let tokens = self.to.len() / self.groups;
        let centre = F::CENTRE - if F::WIDE { S::WIDE_CENTRE } else { 0 };
        for (token, row) in self.from.chunks_exact(self.groups * GROUP).enumerate() {
            for (group, values) in row.as_chunks::<GROUP>().0.iter().enumerate() {
                let mut largest = simd.splat(0.0);
                for at in (0..GROUP).step_by(S::LANES) {
                    let vector = simd.load(&values[at..]);
                    largest = simd.max(largest, simd.max(vector, simd.sub(simd.splat(0.0), vector)));
                }
                let scale = simd.max_lanes(largest) / 127.0;
                let inverse = simd.splat(if scale > f32::MIN_POSITIVE { 1.0 / scale } else { 0.0 });
                let mut codes = [0; GROUP];
                for at in (0..GROUP).step_by(S::LANES) {
                    simd.store_int(simd.round(simd.mul(simd.load(&values[at..]), inverse)), &mut codes[at..]);
                }
                let (mut bytes, mut sums) = ([0; GROUP], [0i32; 2]);
                for at in 0..GROUP {
                    bytes[at] = codes[at] as u8;
                    sums[at * F::SPANS / GROUP] = sums[at * F::SPANS / GROUP].wrapping_add(codes[at]);
                }
                let rounded = &mut self.to[group * tokens + token];
                for (word, four) in bytes.as_chunks::<4>().0.iter().enumerate() {
                    rounded.codes[word] = i32::from_ne_bytes(*four);
                }
                rounded.scale = scale;
                rounded.negated_sum = -scale * sums[0] as f32;
                rounded.centring = [sums[0].wrapping_mul(-centre), sums[1].wrapping_mul(-centre)];
            }
        }
    }
}

struct Operands<'a, 'b> {
    panel: &'a [u8],
    bias: &'a [f32],
    inputs: &'a [InputGroup],
    output: &'a mut [&'b mut [f32]],
    /// Where the panel's results start in each output row.
    column: usize,
}

/// One panel times `TOKENS` tokens.
struct Product<'a, 'b, F, const TOKENS: usize>(Operands<'a, 'b>, PhantomData<F>);

impl<F: Format, const TOKENS: usize> Kernel for Product<'_, '_, F, TOKENS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Operands { panel, bias, inputs, output, column } = self.0;
        let inputs = inputs.as_chunks::<TOKENS>().0;
        let mut results = [[0.0; PANEL]; TOKENS];
        for pass in 0..PANEL / (2 * S::LANES) {
            let lanes = [2 * pass * S::LANES, (2 * pass + 1) * S::LANES];
            let mut totals = [[simd.load(&bias[lanes[0]..]), simd.load(&bias[lanes[1]..])]; TOKENS];
            for (block, inputs) in panel.chunks_exact(F::PACKED_BYTES).zip(inputs.chunks_exact(F::GROUPS)) {
                for group in 0..F::GROUPS {
                    let share = F::PACKED_BYTES / F::GROUPS;
                    for line in 0..share.div_ceil(64) {
                        simd.prefetch(block.as_ptr().wrapping_add(PREFETCH + group * share + 64 * line));
                    }
                    add_group::<S, F, TOKENS>(simd, block, group, lanes, &inputs[group], &mut totals);
                }
            }
            for token in 0..TOKENS {
                simd.store(totals[token][0], &mut results[token][lanes[0]..]);
                simd.store(totals[token][1], &mut results[token][lanes[1]..]);
            }
        }
        for (row, result) in output.iter_mut().zip(&results) {
            match row[column..].first_chunk_mut() {
                Some(whole) => *whole = *result,
                None => row[column..].iter_mut().zip(result).for_each(|(to, from)| *to = *from),
            }
        }
    }
}

#[inline(always)]
fn add_group<S: Simd, F: Format, const TOKENS: usize>(
    simd: S,
    block: &[u8],
    group: usize,
    lanes: [usize; 2],
    inputs: &[InputGroup; TOKENS],
    totals: &mut [[S::Float; 2]; TOKENS],
) {
    let steps = GROUP / 4 / F::SPANS;
    for span in 0..F::SPANS {
        let mut sums = [[simd.splat_int(0); 2]; TOKENS];
        if F::CENTRE != 0 {
            for token in 0..TOKENS {
                sums[token] = [simd.splat_int(inputs[token].centring[span]); 2];
            }
        }
        for step in span * steps..(span + 1) * steps {
            let weights =
                [F::codes(simd, block, group, step, lanes[0]), F::codes(simd, block, group, step, lanes[1])];
            for token in 0..TOKENS {
                let four = simd.splat_int(inputs[token].codes[step]);
                for side in 0..2 {
                    let (sum, weights) = (sums[token][side], weights[side]);
                    sums[token][side] = if F::WIDE {
                        simd.dot_wide(sum, weights, four)
                    } else {
                        simd.dot(sum, weights, four)
                    };
                }
            }
        }
        for side in 0..2 {
            let scale = F::scale(simd, block, group * F::SPANS + span, lanes[side]);
            for token in 0..TOKENS {
                let both = simd.mul(scale, simd.splat(inputs[token].scale));
                totals[token][side] =
                    simd.mul_add(simd.to_float(sums[token][side]), both, totals[token][side]);
            }
        }
    }
    if F::HAS_MINIMUM {
        for side in 0..2 {
            let minimum = F::minimum(simd, block, group, lanes[side]);
            for token in 0..TOKENS {
                totals[token][side] =
                    simd.mul_add(minimum, simd.splat(inputs[token].negated_sum), totals[token][side]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::QTensor;
    use candle_core::{Device, Tensor};

    use super::*;
    use crate::testing::noise;

    /// The same rounding of the input, then plain arithmetic on candle's own decoding of the weights.
    fn reference(weights: &[f32], input: &[f32], bias: f32) -> f32 {
        let groups = input.chunks(GROUP).zip(weights.chunks(GROUP));
        let products = groups.flat_map(|(inputs, weights)| {
            let scale = inputs.iter().fold(0f32, |largest, value| largest.max(value.abs())) / 127.0;
            inputs
                .iter()
                .zip(weights)
                .map(move |(x, w)| f64::from((x * (1.0 / scale)).round_ties_even() * scale * w))
        });
        products.sum::<f64>() as f32 + bias
    }

    #[test]
    fn every_format_and_tile_size_matches_the_scalar_reference() {
        use GgmlDType::*;
        let (rows, columns) = (71, 512);
        let dense = Tensor::from_vec(noise(1, rows * columns), (rows, columns), &Device::Cpu).unwrap();
        let bias = noise(2, rows);
        for dtype in [Q4_0, Q5_0, Q8_0, Q4K, Q5K, Q6K] {
            let quantized = QTensor::quantize(&dense, dtype).unwrap();
            let weights = quantized.dequantize(&Device::Cpu).unwrap().to_vec2::<f32>().unwrap();
            for isa in Isa::available() {
                let matrix = PackedMatrix::new(isa, dtype, &quantized.data().unwrap(), columns, &bias);
                let matrices = [matrix.unwrap().unwrap()];
                for tokens in (1..=6).chain([13]) {
                    let input = noise(3, tokens * columns);
                    let output = multiply(&matrices, &input);
                    assert_eq!(output.len(), tokens * rows);
                    for (at, got) in output.iter().enumerate() {
                        let (token, row) = (at / rows, at % rows);
                        let wanted =
                            reference(&weights[row], &input[token * columns..][..columns], bias[row]);
                        assert!(
                            (got - wanted).abs() < 1e-3,
                            "{dtype:?} {isa:?} {tokens}: {got} for {wanted}"
                        );
                    }
                }
            }
        }
    }
}
