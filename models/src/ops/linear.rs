//! Matrix products with quantized weights.

use candle_core::quantized::QMatMul;
use candle_core::{Module, Tensor};

use super::{Backend, Result, Weights, on_cpu};
use crate::kernels::matmul::{self, PackedMatrix};

/// One or more matrices applied to the same input, with their results side by side.
pub enum Linear {
    Packed(Vec<PackedMatrix>),
    Candle(Vec<(QMatMul, Option<Tensor>)>),
}

impl Linear {
    /// Each part is a matrix and its bias.
    pub fn new(backend: &Backend, parts: &[(Weights, Option<Vec<f32>>)]) -> Result<Self> {
        let pack = |(weights, bias): &(Weights, Option<Vec<f32>>)| {
            let bias = bias.as_deref().unwrap_or_default();
            PackedMatrix::new(backend.isa?, weights.dtype, weights.bytes(), weights.columns, bias)
        };
        let keep = |(weights, bias): &(Weights, Option<Vec<f32>>)| {
            let bias = bias.as_deref().map(|bias| Tensor::new(bias, &backend.device)).transpose()?;
            Ok((QMatMul::from_qtensor(weights.to_qtensor(&backend.device)?)?, bias))
        };
        let linear = match parts.iter().map(pack).collect::<Option<std::io::Result<_>>>() {
            Some(packed) => Self::Packed(packed?),
            None => Self::Candle(parts.iter().map(keep).collect::<Result<_>>()?),
        };
        parts.iter().for_each(|(weights, _)| weights.release());
        Ok(linear)
    }

    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        match self {
            Self::Packed(parts) => {
                let width = parts.iter().map(PackedMatrix::rows).sum();
                on_cpu("linear", input, width, |input| matmul::multiply(parts, input))
            }
            Self::Candle(parts) => {
                let input = input.contiguous()?;
                let product = |(matrix, bias): &(QMatMul, Option<Tensor>)| {
                    let product = matrix.forward(&input)?;
                    bias.as_ref().map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
                };
                Tensor::cat(&parts.iter().map(product).collect::<Result<Vec<_>>>()?, 1)
            }
        }
    }
}
