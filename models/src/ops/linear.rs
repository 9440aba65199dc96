//! Matrix products with quantized weights.

use std::borrow::Cow;

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QMatMul};
use candle_core::{Module, Tensor};

use super::{Backend, Old, Result, Weights, in_place, on_cpu, with_floats};
use crate::kernels::matmul::{self, PackedMatrix};

/// One or more matrices applied to the same input, with their results side by side.
pub enum Linear {
    Packed(Vec<PackedMatrix>),
    Candle(Vec<(QMatMul, Option<Tensor>)>),
}

/// A matrix and its bias.
pub type Part = (Weights, Option<Vec<f32>>);

/// Each part's bytes, and all their biases in a row.
fn stack(parts: &[Part]) -> (Vec<&[u8]>, Vec<f32>) {
    let biases =
        parts.iter().flat_map(|(weights, bias)| bias.clone().unwrap_or_else(|| vec![0.0; weights.rows()]));
    (parts.iter().map(|(weights, _)| weights.bytes()).collect(), biases.collect())
}

impl Linear {
    pub fn new(backend: &Backend, parts: &[Part]) -> Result<Self> {
        // Neighbours of one type are packed as one matrix, for which the input is rounded once.
        let pack = |run: &[Part]| {
            let ((files, bias), first) = (stack(run), &run[0].0);
            PackedMatrix::new(backend.isa?, first.dtype, &files, first.columns, &bias)
        };
        let keep = |run: &[Part]| {
            let ((files, bias), first) = (stack(run), &run[0].0);
            let bytes = if let [only] = files[..] { Cow::Borrowed(only) } else { files.concat().into() };
            let matrix =
                qtensor_from_ggml(first.dtype, &bytes, vec![bias.len(), first.columns], &backend.device)?;
            let has_bias = run.iter().any(|(_, bias)| bias.is_some());
            Ok((
                QMatMul::from_qtensor(matrix)?,
                has_bias.then(|| Tensor::new(bias, &backend.device)).transpose()?,
            ))
        };
        let runs = parts.chunk_by(|a, b| a.0.dtype == b.0.dtype);
        let linear = match runs.clone().map(pack).collect::<Option<std::io::Result<_>>>() {
            Some(packed) => Self::Packed(packed?),
            None => Self::Candle(runs.map(keep).collect::<Result<_>>()?),
        };
        parts.iter().for_each(|(weights, _)| weights.release());
        Ok(linear)
    }

    /// Quantizes matrices of 32-bit floats.
    pub fn quantize(backend: &Backend, parts: Vec<Part>) -> Result<Self> {
        if let Some(isa) =
            backend.isa.filter(|_| parts.iter().all(|(weights, _)| weights.is_floats_in_groups()))
        {
            let (files, bias) = stack(&parts);
            return Ok(Self::Packed(vec![PackedMatrix::quantize(isa, &files, parts[0].0.columns, &bias)?]));
        }
        let quantize =
            |(weights, bias): Part| Ok((Weights::quantize(&weights.to_tensor()?, GgmlDType::Q8_0)?, bias));
        Self::new(backend, &parts.into_iter().map(quantize).collect::<Result<Vec<_>>>()?)
    }

    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.add_to(None, input)
    }

    /// The product, which on the CPU takes the memory of `output`: fresh memory would have to be cleared first.
    pub fn forward_into(&self, output: Tensor, old: Old, input: &Tensor) -> Result<Tensor> {
        match self {
            Self::Packed(parts) => with_floats(input, |input| {
                in_place("linear", output, |output| matmul::multiply_into(parts, input, output, old))
            }),
            Self::Candle(_) => self.add_to(Some(&output).filter(|_| old == Old::Added), input),
        }
    }

    /// `base` plus the product. On the CPU a separate addition would wake candle's own threads, which spin.
    pub fn add_to(&self, base: Option<&Tensor>, input: &Tensor) -> Result<Tensor> {
        match self {
            Self::Packed(parts) => {
                let width = parts.iter().map(PackedMatrix::rows).sum();
                let multiply = |base: Option<&[f32]>| {
                    on_cpu("linear", input, width, |input| matmul::multiply(parts, input, base))
                };
                base.map_or_else(|| multiply(None), |base| with_floats(base, |base| multiply(Some(base))))
            }
            Self::Candle(parts) => {
                let input = input.contiguous()?;
                let product = |(matrix, bias): &(QMatMul, Option<Tensor>)| {
                    let product = matrix.forward(&input)?;
                    bias.as_ref().map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
                };
                let products = Tensor::cat(&parts.iter().map(product).collect::<Result<Vec<_>>>()?, 1)?;
                base.map_or(Ok(products.clone()), |base| base + products)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use GgmlDType::{BF16, F16, F32, Q2K, Q3K, Q4_0, Q4_1, Q4K, Q5_0, Q5_1, Q5K, Q6K, Q8_0};
    use candle_core::Device;

    use super::*;
    use crate::testing::{noise, random_weights, relative_error};

    /// A GPU has one kernel for up to eight tokens, and tiles of several sizes for more.
    #[test]
    fn every_weight_type_gives_the_product_of_its_floats_on_every_back_end() {
        let columns = 768;
        for dtype in [Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2K, Q3K, Q4K, Q5K, Q6K, F16, BF16, F32] {
            let parts = [
                (random_weights(1, 96, columns, dtype), None),
                (random_weights(2, 64, columns, dtype), Some(noise(3, 64))),
                (random_weights(4, 33, columns, Q6K), None),
            ];
            let matrix =
                Tensor::cat(&parts.each_ref().map(|(weights, _)| weights.to_tensor().unwrap()), 0).unwrap();
            let bias = Tensor::new(stack(&parts).1, &Device::Cpu).unwrap();
            let values = |tensor: Result<Tensor>| tensor.unwrap().flatten_all().unwrap().to_vec1().unwrap();
            for backend in Backend::every() {
                let linear = Linear::new(&backend, &parts).unwrap();
                for tokens in [1, 2, 8, 9, 150] {
                    let input = Tensor::from_vec(noise(5, tokens * columns), (tokens, columns), &Device::Cpu)
                        .unwrap();
                    let wanted = input.matmul(&matrix.t().unwrap()).unwrap().broadcast_add(&bias);
                    let got = linear.forward(&input.to_device(&backend.device).unwrap());
                    let error = relative_error(&values(got), &values(wanted));
                    assert!(error < 0.02, "{dtype:?}, {tokens} tokens, on {}: {error}", backend.name());
                }
            }
        }
    }
}
