//! Builds the decoder's parts from a GGUF file's tensors. Which parts a family has is read off the tensors present.

use super::config::Config;
use super::feed_forward::{Dense, FeedForward};
use super::{Decoder, Layer};
use crate::error::Result;
use crate::gguf::Gguf;
use crate::ops::{Attention, Backend, Linear, Norm, NormWeights};

struct Loader<'a> {
    gguf: &'a Gguf,
    config: &'a Config,
    backend: &'a Backend,
    /// Such as `blk.3.`.
    prefix: String,
}

impl Decoder {
    pub fn load(gguf: &Gguf, config: Config, backend: Backend) -> Result<Self> {
        let within = |prefix: String| Loader { gguf, config: &config, backend: &backend, prefix };
        let layers = (0..config.layers).map(|index| within(format!("blk.{index}.")).layer(index));
        let top = within(String::new());
        let output = if top.has("output") { "output" } else { "token_embd" };
        Ok(Self {
            embedding: gguf.weights("token_embd.weight", &[config.vocabulary, config.width])?,
            layers: layers.collect::<Result<_>>()?,
            output_norm: top.norm("output_norm", config.width)?,
            output: top.linear(&[(output, config.vocabulary)], config.width)?,
            config,
            backend,
        })
    }
}

impl Loader<'_> {
    fn name(&self, part: &str, kind: &str) -> String {
        format!("{}{part}.{kind}", self.prefix)
    }

    fn has(&self, part: &str) -> bool {
        self.gguf.has(&self.name(part, "weight"))
    }

    fn layer(&self, index: usize) -> Result<Layer> {
        let (heads, width) = (self.config.heads(index), self.config.width);
        let (query_rows, key_rows) = (heads.queries * heads.width, heads.keys * heads.width);
        let separate = [("attn_q", query_rows), ("attn_k", key_rows), ("attn_v", key_rows)];
        let joined = [("attn_qkv", heads.input_width())];
        Ok(Layer {
            attention_norm: self.norm("attn_norm", width)?,
            projection: self.linear(if self.has("attn_qkv") { &joined } else { &separate }, width)?,
            attention: Attention {
                backend: self.backend.clone(),
                heads,
                query_norm: self.optional_norm("attn_q_norm", heads.width)?,
                key_norm: self.optional_norm("attn_k_norm", heads.width)?,
            },
            attention_output: self.linear(&[("attn_output", width)], query_rows)?,
            after_attention: self.optional_norm("post_attention_norm", width)?,
            feed_forward_norm: self.norm("ffn_norm", width)?,
            feed_forward: self.feed_forward()?,
            after_feed_forward: self.optional_norm("post_ffw_norm", width)?,
        })
    }

    fn feed_forward(&self) -> Result<FeedForward> {
        let Config { width, hidden_width: hidden, activation, .. } = *self.config;
        let Some(experts) = self.config.experts else {
            let (separate, joined) = ([("ffn_gate", hidden), ("ffn_up", hidden)], [("ffn_up", 2 * hidden)]);
            let gate_and_up = self.linear(if self.has("ffn_gate") { &separate } else { &joined }, width)?;
            let down = self.linear(&[("ffn_down", width)], hidden)?;
            return Ok(FeedForward::Dense(Dense {
                backend: self.backend.clone(),
                activation,
                gate_and_up,
                down,
            }));
        };
        let stack = |part, rows, columns| {
            self.gguf.weights(&self.name(part, "weight"), &[experts.count, rows, columns])
        };
        let (gates, ups) = (stack("ffn_gate_exps", hidden, width)?, stack("ffn_up_exps", hidden, width)?);
        let downs = stack("ffn_down_exps", width, hidden)?;
        let router = self.linear(&[("ffn_gate_inp", experts.count)], width)?;
        Ok(FeedForward::mixture(self.backend, activation, experts, router, [&gates, &ups, &downs])?)
    }

    /// Each part is a name and its number of rows.
    fn linear(&self, parts: &[(&str, usize)], columns: usize) -> Result<Linear> {
        let parts = parts.iter().map(|&(part, rows)| {
            let weights = self.gguf.weights(&self.name(part, "weight"), &[rows, columns])?;
            Ok((weights, self.gguf.vector(&self.name(part, "bias"), rows)?))
        });
        Ok(Linear::new(self.backend, &parts.collect::<Result<Vec<_>>>()?)?)
    }

    fn norm(&self, part: &str, width: usize) -> Result<Norm> {
        let gain = self.gguf.weights(&self.name(part, "weight"), &[width])?.to_floats()?;
        Ok(Norm::new(self.backend, NormWeights { gain, bias: None, epsilon: self.config.epsilon })?)
    }

    fn optional_norm(&self, part: &str, width: usize) -> Result<Option<Norm>> {
        self.has(part).then(|| self.norm(part, width)).transpose()
    }
}
