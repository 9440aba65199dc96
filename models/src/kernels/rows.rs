//! Operations that treat each token's row alone: norms and activations.

use rayon::prelude::*;

use super::simd::{Isa, Kernel, Simd};

/// Rows below which handing work to another thread costs more than it saves.
const ROWS_PER_TASK: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Silu,
    /// The tanh approximation.
    Gelu,
}

/// RMS norm, or with a bias, layer norm.
#[derive(Debug, Clone)]
pub struct NormWeights {
    pub gain: Vec<f32>,
    pub bias: Option<Vec<f32>>,
    pub epsilon: f32,
}

pub fn normalise(isa: Isa, weights: &NormWeights, input: &[f32]) -> Vec<f32> {
    let width = weights.gain.len();
    map_rows(input, width, width, |from, row| {
        row.copy_from_slice(from);
        isa.run(Normalise { weights, row });
    })
}

/// With `gated`, each input row is twice `width`, and its activated first half is multiplied by its second.
pub fn activate(isa: Isa, activation: Activation, gated: bool, width: usize, input: &[f32]) -> Vec<f32> {
    let input_width = if gated { 2 * width } else { width };
    map_rows(input, input_width, width, |from, to| isa.run(Activate { activation, from, to }))
}

fn map_rows(input: &[f32], from: usize, to: usize, map: impl Fn(&[f32], &mut [f32]) + Sync) -> Vec<f32> {
    let mut output = super::zeros(input.len() / from * to);
    let rows = input.par_chunks(from).zip(output.par_chunks_mut(to));
    rows.with_min_len(ROWS_PER_TASK).for_each(|(from, to)| map(from, to));
    output
}

pub(super) struct Normalise<'a> {
    pub weights: &'a NormWeights,
    pub row: &'a mut [f32],
}

impl Kernel for Normalise<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { weights, row } = self;
        let count = row.len() as f32;
        let mut mean = simd.splat(0.0);
        if weights.bias.is_some() {
            for values in row.chunks_exact(S::LANES) {
                mean = simd.add(mean, simd.load(values));
            }
            mean = simd.splat(simd.sum_lanes(mean) / count);
        }
        let mut squares = simd.splat(0.0);
        for values in row.chunks_exact(S::LANES) {
            let centred = simd.sub(simd.load(values), mean);
            squares = simd.mul_add(centred, centred, squares);
        }
        let scale = simd.splat((simd.sum_lanes(squares) / count + weights.epsilon).sqrt().recip());
        for (values, gain) in row.chunks_exact_mut(S::LANES).zip(weights.gain.chunks_exact(S::LANES)) {
            let scaled = simd.mul(simd.sub(simd.load(values), mean), scale);
            simd.store(simd.mul(scaled, simd.load(gain)), values);
        }
        for (value, bias) in row.iter_mut().zip(weights.bias.as_deref().unwrap_or_default()) {
            *value += bias;
        }
    }
}

struct Activate<'a> {
    activation: Activation,
    from: &'a [f32],
    to: &'a mut [f32],
}

impl Kernel for Activate<'_> {
    type Output = ();

    /// Both activations are `x * sigmoid(x * (linear + cubic * x * x))`.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (linear, cubic) = match self.activation {
            Activation::Silu => (1.0, 0.0),
            Activation::Gelu => (1.595_769, 1.595_769 * 0.044_715),
        };
        let (gates, factors) = self.from.split_at(self.to.len());
        for (gate, to) in gates.chunks_exact(S::LANES).zip(self.to.chunks_exact_mut(S::LANES)) {
            let x = simd.load(gate);
            let exponent = simd.mul(x, simd.mul_add(simd.mul(x, x), simd.splat(-cubic), simd.splat(-linear)));
            simd.store(simd.div(x, simd.add(simd.splat(1.0), simd.exp(exponent))), to);
        }
        for (value, factor) in self.to.iter_mut().zip(factors) {
            *value *= factor;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, noise};

    #[test]
    fn activations_match_their_formulas() {
        let input: Vec<f32> = noise(1, 192).iter().map(|x| x.powi(3) * 100.0).collect();
        let silu = |x: f32| x / (1.0 + (-x).exp());
        let gelu = |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh());
        for isa in Isa::available() {
            let wanted: Vec<f32> = input.iter().copied().map(gelu).collect();
            assert_close(&activate(isa, Activation::Gelu, false, 48, &input), &wanted, 1e-5);
            let wanted: Vec<f32> = (0..96).map(|at| silu(input[at]) * input[96 + at]).collect();
            assert_close(&activate(isa, Activation::Silu, true, 96, &input), &wanted, 1e-4);
        }
    }

    #[test]
    fn norms_match_their_formulas() {
        let (input, gain) = (noise(1, 48), noise(2, 48));
        for (isa, bias) in
            Isa::available().into_iter().flat_map(|isa| [(isa, None), (isa, Some(noise(3, 48)))])
        {
            let mean = if bias.is_some() { input.iter().sum::<f32>() / 48.0 } else { 0.0 };
            let deviation = (input.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / 48.0 + 1e-5).sqrt();
            let shift = |at: usize| bias.as_ref().map_or(0.0, |bias| bias[at]);
            let wanted: Vec<f32> =
                (0..48).map(|at| (input[at] - mean) / deviation * gain[at] + shift(at)).collect();
            let weights = NormWeights { gain: gain.clone(), bias, epsilon: 1e-5 };
            assert_close(&normalise(isa, &weights, &input), &wanted, 1e-5);
        }
    }
}
