//! The one transformer decoder, for every model family and device.

mod config;
mod feed_forward;
mod load;
#[cfg(test)]
mod tests;

use candle_core::{Result, Tensor};

pub use config::Config;
use feed_forward::FeedForward;

use crate::ops::{Attention, Backend, LayerCache, Linear, Norm, Reach, Segment, Weights};

pub struct Decoder {
    pub config: Config,
    pub backend: Backend,
    embedding: Weights,
    layers: Vec<Layer>,
    output_norm: Norm,
    output: Linear,
}

struct Layer {
    attention_norm: Norm,
    projection: Linear,
    attention: Attention,
    attention_output: Linear,
    after_attention: Option<Norm>,
    feed_forward_norm: Norm,
    feed_forward: FeedForward,
    after_feed_forward: Option<Norm>,
}

/// The tokens that the decoder has read, with their keys and values. A clone is a fork: it shares them.
#[derive(Clone, Default)]
pub struct Sequence {
    tokens: Vec<u32>,
    layers: Vec<LayerCache>,
}

impl Sequence {
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Forgets all but the first `length` tokens.
    pub fn cut_back(&mut self, length: usize) {
        self.tokens.truncate(length);
    }
}

/// New tokens for one sequence.
pub struct Step<'a> {
    pub sequence: &'a mut Sequence,
    pub tokens: &'a [u32],
    /// For how many of the last tokens the logits are wanted.
    pub outputs: usize,
}

impl Decoder {
    /// Reads every step's tokens in one pass over the weights, and returns the wanted logits in order.
    pub fn forward(&self, steps: &mut [Step]) -> Result<Vec<Vec<f32>>> {
        let (mut tokens, mut positions, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps.iter_mut() {
            step.sequence.layers.resize(self.layers.len(), LayerCache::default());
            tokens.extend_from_slice(step.tokens);
            positions.extend((step.sequence.tokens.len()..).take(step.tokens.len()));
            wanted.extend((tokens.len() - step.outputs..tokens.len()).map(|row| row as u32));
        }
        let global = self.config.global_rope.at(&positions);
        let windowed = self.config.window.as_ref().map(|(_, rope)| rope.at(&positions));

        let mut state = self.embedding.select(&tokens, &self.backend.device, true)?;
        if let Some(scale) = self.config.embedding_scale {
            state = (state * scale)?;
        }
        let mut logits = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let segments = steps.iter_mut().map(|Step { sequence, tokens, .. }| Segment {
                start: sequence.tokens.len(),
                cache: &mut sequence.layers[index],
                tokens: tokens.len(),
            });
            let rotation =
                windowed.as_ref().filter(|_| layer.attention.heads.reach != Reach::Past).unwrap_or(&global);
            let projected = layer.projection.forward(&layer.attention_norm.forward(&state)?)?;
            let mixed = layer.attention.forward(&projected, rotation, segments.collect())?;
            if index + 1 < self.layers.len() {
                state = layer.finish(&state, &mixed)?;
            } else if !wanted.is_empty() {
                // Past the last attention, only the rows whose logits are wanted matter.
                let rows = Tensor::new(wanted.as_slice(), state.device())?;
                logits = self
                    .logits(&layer.finish(&state.index_select(&rows, 0)?, &mixed.index_select(&rows, 0)?)?)?;
            }
        }
        for step in steps {
            step.sequence.tokens.extend_from_slice(step.tokens);
        }
        Ok(logits)
    }

    fn logits(&self, state: &Tensor) -> Result<Vec<Vec<f32>>> {
        let logits = self.output.forward(&self.output_norm.forward(state)?)?;
        match self.config.logit_cap {
            Some(cap) => ((logits / cap)?.tanh()? * cap)?.to_vec2(),
            None => logits.to_vec2(),
        }
    }
}

impl Layer {
    /// Everything after attention.
    fn finish(&self, state: &Tensor, mixed: &Tensor) -> Result<Tensor> {
        let state = match &self.after_attention {
            Some(norm) => (state + norm.forward(&self.attention_output.forward(mixed)?)?)?,
            None => self.attention_output.add_to(Some(state), mixed)?,
        };
        let input = self.feed_forward_norm.forward(&state)?;
        match &self.after_feed_forward {
            Some(norm) => state + norm.forward(&self.feed_forward.add_to(None, &input)?)?,
            None => self.feed_forward.add_to(Some(&state), &input),
        }
    }
}
