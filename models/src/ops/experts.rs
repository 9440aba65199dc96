//! A mixture of experts that routes and multiplies on a CUDA GPU, in a few launches whatever experts are chosen.

use candle_core::Tensor;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QTensor};

use super::{Activation, Backend, Result, Weights};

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
        use GgmlDType::{Q2K, Q3K, Q4K, Q5K, Q6K};
        // candle's kernel also takes Q8_0, but steps from one expert to the next as if its blocks held 256 weights.
        let has_kernel = |weights: &&Weights| matches!(weights.dtype, Q2K | Q3K | Q4K | Q5K | Q6K);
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

    /// For each token, the `used` experts with the highest scores, mixed by a softmax of those scores.
    pub fn forward(&self, input: &Tensor, scores: &Tensor, used: usize) -> Result<Tensor> {
        let chosen = scores.arg_sort_last_dim(false)?.narrow(1, 0, used)?.contiguous()?;
        let shares = candle_nn::ops::softmax_last_dim(&scores.gather(&chosen, 1)?)?;
        let input = input.contiguous()?.unsqueeze(1)?;
        let gates =
            self.backend.activate(self.activation, self.gate.indexed_moe_forward(&input, &chosen)?)?;
        let hidden = (gates * self.up.indexed_moe_forward(&input, &chosen)?)?;
        shares.unsqueeze(1)?.matmul(&self.down.indexed_moe_forward(&hidden, &chosen)?)?.squeeze(1)
    }
}
