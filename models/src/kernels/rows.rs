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

pub fn normalise(isa: Isa, weights: &NormWeights, values: &mut [f32]) {
    let rows = values.par_chunks_mut(weights.gain.len()).with_min_len(ROWS_PER_TASK);
    rows.for_each(|row| isa.run(Normalise { weights, row }));
}

pub fn activate(isa: Isa, activation: Activation, width: usize, values: &mut [f32]) {
    let rows = values.par_chunks_mut(width).with_min_len(ROWS_PER_TASK);
    rows.for_each(|row| isa.run(Activate { activation, gates: None, row }));
}

/// Each input row is twice `width`, and its activated first half is multiplied by its second.
pub fn gate(isa: Isa, activation: Activation, width: usize, input: &[f32]) -> Vec<f32> {
    let mut output = super::zeros(input.len() / 2);
    let rows = input.par_chunks(2 * width).zip(output.par_chunks_mut(width)).with_min_len(ROWS_PER_TASK);
    rows.for_each(|(from, row)| isa.run(Activate { activation, gates: Some(from.split_at(width)), row }));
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
    /// What is activated, and its factors. With none, the row itself is.
    gates: Option<(&'a [f32], &'a [f32])>,
    row: &'a mut [f32],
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
        for (at, to) in (0..).step_by(S::LANES).zip(self.row.chunks_exact_mut(S::LANES)) {
            let x = simd.load(self.gates.map_or(to, |(gates, _)| &gates[at..]));
            let exponent = simd.mul(x, simd.mul_add(simd.mul(x, x), simd.splat(-cubic), simd.splat(-linear)));
            simd.store(simd.div(x, simd.add(simd.splat(1.0), simd.exp(exponent))), to);
        }
        for (value, factor) in self.row.iter_mut().zip(self.gates.unwrap_or_default().1) {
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
            let mut activated = input.clone();
            activate(isa, Activation::Gelu, 48, &mut activated);
            assert_close(&activated, &wanted, 1e-5);
            let wanted: Vec<f32> = (0..96).map(|at| silu(input[at]) * input[96 + at]).collect();
            assert_close(&gate(isa, Activation::Silu, 96, &input), &wanted, 1e-4);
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
            let mut normalised = input.clone();
            normalise(isa, &weights, &mut normalised);
            assert_close(&normalised, &wanted, 1e-5);
        }
    }
}
