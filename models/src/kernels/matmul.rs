//! The quantized matrix product: inputs are rounded to a byte each, block by block, and multiplied in integers in
//! register tiles of six tokens by two vectors of weight rows.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;

use candle_core::quantized::GgmlDType;
use memmap2::MmapMut;
use rayon::prelude::*;

use super::formats::{Floats, Format, GROUP, Layout, PANEL, Q4K, Q4Zero, Q5K, Q5Zero, Q6K, Q8Zero};
use super::product::{InputGroup, Operands, Product, Round};
use super::simd::Isa;
use super::tiles::{Tile, tiles, zeros};
use super::unpacked::{Unpack, Unpacked};

/// The rows that [`PackedMatrix::quantize`] takes are a multiple of this long.
pub const FLOAT_BLOCK: usize = Floats::BLOCK;

const TILE_TOKENS: usize = 6;
const CACHE_LINE: usize = 64;

/// Tasks for each thread: enough to even out the load, few enough to keep each one's memory reads long.
const TASKS_PER_THREAD: usize = 4;

/// See [`PackedMatrix::panels_together`].
const STREAMS: usize = 4;

/// From this many tokens on, a panel is unpacked before it is used.
const UNPACK_TOKENS: usize = 13;

type Multiply = fn(&PackedMatrix, &[f32], Vec<&mut [f32]>, Old);

/// What becomes of the values that an output holds already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Old {
    Added,
    Replaced,
}

/// For each token's row of `input`, its product with each matrix plus that matrix's bias, side by side, added to the
/// same row of `base`.
pub fn multiply(matrices: &[PackedMatrix], input: &[f32], base: Option<&[f32]>) -> Vec<f32> {
    let width: usize = matrices.iter().map(PackedMatrix::rows).sum();
    let mut output = base.map_or_else(|| zeros(input.len() / matrices[0].columns * width), <[f32]>::to_vec);
    multiply_into(matrices, input, &mut output, Old::Added);
    output
}

/// As [`multiply`], in memory that the caller has.
pub fn multiply_into(matrices: &[PackedMatrix], input: &[f32], output: &mut [f32], old: Old) {
    let width: usize = matrices.iter().map(PackedMatrix::rows).sum();
    let mut rest: Vec<&mut [f32]> = output.chunks_mut(width).collect();
    let mut shares = Vec::new();
    for matrix in matrices {
        let share: Vec<_>;
        (share, rest) = rest.into_iter().map(|row| row.split_at_mut(matrix.rows)).unzip();
        shares.push(share);
    }
    matrices.par_iter().zip(shares).for_each(|(matrix, share)| (matrix.multiply)(matrix, input, share, old));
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
    /// Repacks runs of whole GGUF rows as one matrix; `None` for a type that has no kernel.
    pub fn new(
        isa: Isa,
        dtype: GgmlDType,
        files: &[&[u8]],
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
        Some(pack(isa, files, columns, bias))
    }

    /// Quantizes whole rows of 32-bit floats.
    pub fn quantize(isa: Isa, floats: &[&[u8]], columns: usize, bias: &[f32]) -> io::Result<Self> {
        Self::pack::<Floats>(isa, floats, columns, bias)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn pack<F: Format>(isa: Isa, files: &[&[u8]], columns: usize, bias: &[f32]) -> io::Result<Self> {
        let blocks = columns / (F::Packed::GROUPS * GROUP);
        let row_bytes = blocks * F::FILE_BYTES;
        let file_rows: Vec<&[u8]> = files.iter().flat_map(|file| file.chunks_exact(row_bytes)).collect();
        let rows = file_rows.len();
        let mut panels = MmapMut::map_anon(rows.div_ceil(PANEL) * blocks * F::Packed::PACKED_BYTES)?;
        // Only a hint: huge pages make loading and decoding faster where the kernel grants them.
        #[cfg(target_os = "linux")]
        let _ = panels.advise(memmap2::Advice::HugePage);
        let pairs = panels.par_chunks_mut(blocks * F::Packed::PACKED_BYTES).zip(file_rows.par_chunks(PANEL));
        pairs.for_each(|(panel, file_rows)| {
            for (block, packed) in panel.chunks_exact_mut(F::Packed::PACKED_BYTES).enumerate() {
                for (row, file_row) in file_rows.iter().enumerate().take(PANEL) {
                    F::pack(&file_row[block * F::FILE_BYTES..][..F::FILE_BYTES], row, packed);
                }
            }
        });
        let mut bias = bias.to_vec();
        bias.resize(rows.next_multiple_of(PANEL), 0.0);
        Ok(Self { isa, rows, columns, panels, bias, multiply: Self::multiply_as::<F::Packed> })
    }

    fn multiply_as<L: Layout>(&self, input: &[f32], output: Vec<&mut [f32]>, old: Old) {
        let groups = self.columns / GROUP;
        // Kept from one product to the next, since clearing fresh memory takes half as long as the rounding.
        thread_local!(static SPARE: Cell<Vec<InputGroup>> = const { Cell::new(Vec::new()) });
        let mut spare = SPARE.take();
        spare.resize(spare.len().max(input.len() / GROUP), InputGroup::default());
        let rounded = &mut spare[..input.len() / GROUP];
        let bands =
            rounded.par_chunks_mut(TILE_TOKENS * groups).zip(input.par_chunks(TILE_TOKENS * self.columns));
        bands.for_each(|(to, from)| self.isa.run(Round::<L> { from, to, groups, layout: PhantomData }));

        let tasks = TASKS_PER_THREAD * rayon::current_num_threads();
        let unit = Self::panels_together::<L>(output.len()) * PANEL;
        let stripe = self.rows.div_ceil(tasks).next_multiple_of(unit);
        let stripes = tiles(output.into_iter(), usize::MAX, stripe);
        stripes
            .into_par_iter()
            .with_max_len(1)
            .for_each(|stripe| self.multiply_stripe::<L>(rounded, stripe, old));
        SPARE.set(spare);
    }

    /// One token with eight-bit weights waits only for memory, whose own prefetcher delivers several streams a third
    /// faster than one. Narrower codes take longer to unpack, and gain nothing.
    fn panels_together<L: Layout>(tokens: usize) -> usize {
        if L::WIDE && tokens == 1 { STREAMS } else { 1 }
    }

    fn multiply_stripe<L: Layout>(&self, rounded: &[InputGroup], mut stripe: Tile, old: Old) {
        let groups = self.columns / GROUP;
        let panel_bytes = groups / L::GROUPS * L::PACKED_BYTES;
        // Eight-bit codes have nothing to unpack.
        let unpacks = L::CENTRE != 128 && stripe.rows.len() >= UNPACK_TOKENS;
        let mut scratch =
            vec![0; if unpacks { groups / L::GROUPS * Unpacked::<L>::PACKED_BYTES + CACHE_LINE } else { 0 }];
        let run = Self::panels_together::<L>(stripe.rows.len()) * PANEL;
        let streamed = if run > PANEL { stripe.rows[0].len() / run * run } else { 0 };
        for column in (0..streamed).step_by(STREAMS * PANEL) {
            let first = (stripe.first_column + column) / PANEL;
            let operands = Operands {
                panels: &self.panels[first * panel_bytes..][..STREAMS * panel_bytes],
                biases: &self.bias.as_chunks().0[first..],
                inputs: rounded,
                output: &mut stripe.rows,
                column,
                prefetches: false,
                old,
            };
            self.isa.run(Product::<L, 1, STREAMS>(operands, PhantomData));
        }
        for column in (streamed..stripe.rows[0].len()).step_by(PANEL) {
            let panel = &self.panels[(stripe.first_column + column) / PANEL * panel_bytes..][..panel_bytes];
            if unpacks {
                let aligned = scratch.as_ptr().addr().wrapping_neg() % CACHE_LINE;
                self.isa.run(Unpack::<L> { panel, to: &mut scratch[aligned..], layout: PhantomData });
                self.multiply_panel::<Unpacked<L>>(&scratch[aligned..], rounded, &mut stripe, column, old);
            } else {
                self.multiply_panel::<L>(panel, rounded, &mut stripe, column, old);
            }
        }
    }

    fn multiply_panel<L: Layout>(
        &self,
        panel: &[u8],
        rounded: &[InputGroup],
        stripe: &mut Tile,
        column: usize,
        old: Old,
    ) {
        let biases = &self.bias.as_chunks().0[(stripe.first_column + column) / PANEL..];
        let bands =
            rounded.chunks(TILE_TOKENS * self.columns / GROUP).zip(stripe.rows.chunks_mut(TILE_TOKENS));
        for (band, (inputs, output)) in bands.enumerate() {
            let operands =
                Operands { panels: panel, biases, inputs, output, column, prefetches: band == 0, old };
            match operands.output.len() {
                1 => self.isa.run(Product::<L, 1>(operands, PhantomData)),
                2 => self.isa.run(Product::<L, 2>(operands, PhantomData)),
                3 => self.isa.run(Product::<L, 3>(operands, PhantomData)),
                4 => self.isa.run(Product::<L, 4>(operands, PhantomData)),
                5 => self.isa.run(Product::<L, 5>(operands, PhantomData)),
                _ => self.isa.run(Product::<L, TILE_TOKENS>(operands, PhantomData)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::QTensor;
    use candle_core::{Device, Tensor};

    use super::*;
    use crate::testing::{assert_close, noise};

    /// The same rounding of the input, then plain arithmetic on candle's own decoding of the weights.
    fn reference(weights: &[f32], input: &[f32], block: usize, limit: f32) -> f32 {
        let products = input.chunks(block).zip(weights.chunks(block)).flat_map(|(inputs, weights)| {
            let largest = inputs.iter().fold(0f32, |largest, value| largest.max(value.abs()));
            let rounded =
                inputs.iter().map(move |x| (x * (limit / largest)).round_ties_even() * largest / limit);
            rounded.zip(weights).map(|(x, w)| f64::from(x * w))
        });
        products.sum::<f64>() as f32
    }

    const ROWS: usize = 199;
    const COLUMNS: usize = 512;

    /// Random values, but for a first row that is all at the extreme, where narrow sums are fullest.
    fn values(seed: u64, rows: usize) -> Vec<f32> {
        let mut values = noise(seed, rows * COLUMNS);
        values[..COLUMNS]
            .iter_mut()
            .enumerate()
            .for_each(|(at, value)| *value = if at % 32 == 31 { 0.0 } else { -1.0 });
        values
    }

    #[test]
    fn every_format_and_tile_size_matches_the_scalar_reference() {
        use GgmlDType::*;
        let dense = Tensor::from_vec(values(1, ROWS), (ROWS, COLUMNS), &Device::Cpu).unwrap();
        let bias = noise(2, ROWS);
        for dtype in [Q4_0, Q5_0, Q8_0, Q4K, Q5K, Q6K] {
            let quantized = QTensor::quantize(&dense, dtype).unwrap();
            let weights = quantized.dequantize(&Device::Cpu).unwrap().to_vec2::<f32>().unwrap();
            for isa in Isa::available() {
                let matrix = PackedMatrix::new(isa, dtype, &[&quantized.data().unwrap()], COLUMNS, &bias);
                let matrices = [matrix.unwrap().unwrap()];
                let limit = if dtype == Q8_0 && isa.name() == "avx2" { 64.0 } else { 127.0 };
                for tokens in (1..=TILE_TOKENS).chain([UNPACK_TOKENS]) {
                    let (input, base) = (values(3, tokens), noise(4, tokens * ROWS));
                    let product = |at: usize| {
                        let (input, row) = (&input[at / ROWS * COLUMNS..][..COLUMNS], at % ROWS);
                        reference(&weights[row], input, dtype.block_size(), limit) + bias[row] + base[at]
                    };
                    let wanted: Vec<f32> = (0..tokens * ROWS).map(product).collect();
                    assert_close(&multiply(&matrices, &input, Some(&base)), &wanted, 1e-3);
                    let mut reused = base;
                    multiply_into(&matrices, &input, &mut reused, Old::Replaced);
                    assert_eq!(reused, multiply(&matrices, &input, None));
                }
            }
        }
    }

    /// A row times itself fills a narrow sum the most.
    #[test]
    fn no_chained_sum_overflows() {
        let spiky = |at: usize, value: &f32| if at.is_multiple_of(16) { value.signum() } else { 0.0 };
        let (noisy, signs) = (noise(5, COLUMNS), |value: &f32| value.signum());
        let rows: [Vec<f32>; 4] = [
            vec![1.0; COLUMNS],
            noisy.iter().map(signs).collect(),
            noisy.iter().enumerate().map(|(at, value)| spiky(at, value)).collect(),
            noisy.clone(),
        ];
        for (row, isa) in rows.iter().flat_map(|row| Isa::available().into_iter().map(move |isa| (row, isa)))
        {
            let bytes: Vec<u8> = row.iter().flat_map(|weight| weight.to_le_bytes()).collect();
            let both_ways: Vec<f32> = row.iter().copied().chain(row.iter().map(|value| -value)).collect();
            let output =
                multiply(&[PackedMatrix::quantize(isa, &[&bytes], COLUMNS, &[]).unwrap()], &both_ways, None);
            let square: f32 = row.iter().map(|value| value * value).sum();
            assert_close(&[output[0] / square, output[1] / square], &[1.0, -1.0], 0.05);
        }
    }

    #[test]
    fn floats_are_quantized_closely() {
        let (weights, input) = (values(1, ROWS), values(3, UNPACK_TOKENS));
        let bytes: Vec<u8> = weights.iter().flat_map(|weight| weight.to_le_bytes()).collect();
        let products = input.chunks(COLUMNS).flat_map(|input| {
            weights.chunks(COLUMNS).map(move |row| row.iter().zip(input).map(|(w, x)| w * x).sum::<f32>())
        });
        let wanted: Vec<f32> = products.map(|product| product / 30.0).collect();
        for isa in Isa::available() {
            let output =
                multiply(&[PackedMatrix::quantize(isa, &[&bytes], COLUMNS, &[]).unwrap()], &input, None);
            assert_close(&output.iter().map(|product| product / 30.0).collect::<Vec<_>>(), &wanted, 0.03);
        }
    }
}
