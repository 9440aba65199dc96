//! Shared by the unit tests.

use candle_core::quantized::GgmlDType;
use candle_core::{Device, Tensor};
use rand::{Rng, SeedableRng};

use crate::ops::Weights;

/// Repeatable values between -1 and 1.
pub fn noise(seed: u64, count: usize) -> Vec<f32> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

#[track_caller]
pub fn assert_close(got: &[f32], wanted: &[f32], tolerance: f32) {
    assert_eq!(got.len(), wanted.len());
    for (at, (got, wanted)) in got.iter().zip(wanted).enumerate() {
        assert!((got - wanted).abs() <= tolerance * wanted.abs().max(1.0), "{got} for {wanted} at {at}");
    }
}

pub fn random_weights(seed: u64, rows: usize, columns: usize, dtype: GgmlDType) -> Weights {
    let values = noise(seed, rows * columns).into_iter().map(|value| value / 4.0).collect();
    Weights::quantize(&Tensor::from_vec(values, (rows, columns), &Device::Cpu).unwrap(), dtype).unwrap()
}

/// The length of the difference, as a share of the wanted length, over as many values as are wanted.
pub fn relative_error(got: &[f32], wanted: &[f32]) -> f32 {
    let squared: f32 =
        got[..wanted.len()].iter().zip(wanted).map(|(got, wanted)| (got - wanted).powi(2)).sum();
    (squared / wanted.iter().map(|wanted| wanted * wanted).sum::<f32>()).sqrt()
}
