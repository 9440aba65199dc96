//! A mixture of experts on a CUDA GPU, which takes a few launches whatever experts are chosen.

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Tensor};
use candle_nn::moe::moe_gemm_gguf;

use super::{Activation, Backend, Result, Weights};

/// For more tokens than this, each expert is unpacked once for all that choose it.
const MAX_SINGLE_TOKENS: usize = 32;

pub struct StackedExperts {
    backend: Backend,
    activation: Activation,
    gate: QTensor,
    up: QTensor,
    down: QTensor,
}

impl StackedExperts {
    /// Each of the gate, up and down matrices holds `count` experts. `None` where there is no kernel for them.
    pub fn new(
        backend: &Backend,
        activation: Activation,
        count: usize,
        matrices: [&Weights; 3],
    ) -> Result<Option<Self>> {
        use GgmlDType::{Q2K, Q3K, Q4K, Q5K, Q6K, Q8_0};
        let has_kernel = |weights: &&Weights| matches!(weights.dtype, Q2K | Q3K | Q4K | Q5K | Q6K | Q8_0);
        if !backend.device.is_cuda() || !matrices.iter().all(has_kernel) {
            return Ok(None);
        }
        let [gate, up, down] = matrices.map(|weights| {
            let shape = vec![count, weights.rows() / count, weights.columns];
            let stack = qtensor_from_ggml(weights.dtype, weights.bytes(), shape, &backend.device);
            weights.release();
            stack
        });
        Ok(Some(Self { backend: backend.clone(), activation, gate: gate?, up: up?, down: down? }))
    }

    /// `choices` holds, token by token, equally many experts for each and their shares.
    pub fn forward(&self, input: &Tensor, choices: &[(u32, f32)]) -> Result<Tensor> {
        let (tokens, device) = (input.dim(0)?, input.device());
        let used = choices.len() / tokens;
        let mut by_expert = Vec::from_iter(choices.iter().map(|&(expert, _)| expert).zip(0u32..));
        by_expert.sort_unstable();
        let (experts, places): (Vec<_>, Vec<_>) = by_expert.into_iter().unzip();
        let (experts, places) = (Tensor::new(experts, device)?, Tensor::new(places, device)?);
        let shares = Tensor::from_iter(choices.iter().map(|&(_, share)| share), device)?;
        // It gives a row for each choice, from `each` choices to a row of the input.
        let multiply = |input: &Tensor, matrix, each| {
            moe_gemm_gguf(
                input,
                matrix,
                &None,
                &places,
                &experts,
                each,
                tokens > MAX_SINGLE_TOKENS,
                DType::F16,
            )
        };
        let gates = self.backend.activate(self.activation, multiply(input, &self.gate, used)?)?;
        let outputs = multiply(&(gates * multiply(input, &self.up, used)?)?, &self.down, 1)?;
        shares.reshape((tokens, 1, used))?.matmul(&outputs.reshape((tokens, used, ()))?)?.squeeze(1)
    }
}
