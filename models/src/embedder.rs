//! A BERT sentence embedder such as MiniLM, quantized as it is loaded.

use std::path::Path;

use candle_core::{Device, Tensor};
use rayon::prelude::*;
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

use crate::Progress;
use crate::convert::{Checkpoint, read_json};
use crate::error::{Error, Result};
use crate::ops::{Activation, Attention, Backend, Heads, Linear, Norm, NormWeights, Old, Reach, Weights};

/// The longest text that MiniLM was tuned on, in tokens.
const WINDOW: usize = 256;

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: std::num::NonZeroUsize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
}

pub struct Embedder {
    /// Vectors can be compared only if this is equal.
    pub fingerprint: String,
    backend: Backend,
    tokenizer: Tokenizer,
    words: Weights,
    /// With the first segment type's embedding added.
    positions: Vec<f32>,
    input_norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    projection: Linear,
    attention: Attention,
    attention_output: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    output_norm: Norm,
}

impl Embedder {
    /// The folder holds `config.json`, `tokenizer.json` and `model.safetensors`.
    pub fn load(folder: &Path, fingerprint: String, backend: Backend) -> Result<Self> {
        let config: Config = read_json(&folder.join("config.json"))?;
        let checkpoint = Checkpoint::open(folder)?;
        let loader = Loader { checkpoint: &checkpoint, config: &config, backend: &backend };
        let (tokenizer, layers) = rayon::join(
            || load_tokenizer(&folder.join("tokenizer.json"), WINDOW.min(config.max_position_embeddings)),
            || {
                (0..config.num_hidden_layers)
                    .into_par_iter()
                    .map(|index| loader.layer(index))
                    .collect::<Result<_>>()
            },
        );
        let floats = |name: &str| -> Result<Vec<f32>> { Ok(checkpoint.weights(name)?.to_floats()?) };
        let (mut positions, types) = (
            floats("embeddings.position_embeddings.weight")?,
            floats("embeddings.token_type_embeddings.weight")?,
        );
        positions.chunks_mut(config.hidden_size.max(1)).for_each(|position| add(position, &types));
        Ok(Self {
            fingerprint,
            tokenizer: tokenizer?,
            words: checkpoint.weights("embeddings.word_embeddings.weight")?,
            positions,
            input_norm: loader.norm("embeddings.LayerNorm")?,
            layers: layers?,
            backend,
        })
    }

    /// One vector of length 1 for each text. Text past the window is left out.
    pub fn embed(&self, texts: &[impl AsRef<str> + Sync], progress: &dyn Progress) -> Result<Vec<Vec<f32>>> {
        let embed = |text: &str| {
            let vector = self.embed_tokens(self.tokenizer.encode_fast(text, true)?.get_ids())?;
            progress.advance(1);
            Ok(vector)
        };
        texts.par_iter().map(|text| embed(text.as_ref())).collect()
    }

    /// The tokens that a text takes of the window. Texts joined by white space take the sum.
    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        let encoding = self.tokenizer.encode_fast(text, false)?;
        Ok(encoding.len() + encoding.get_overflowing().iter().map(|rest| rest.len()).sum::<usize>())
    }

    pub fn embed_tokens(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        // candle's own addition would wake its threads, which spin.
        let mut words = self.words.select(tokens, &Device::Cpu, false)?.flatten_all()?.to_vec1()?;
        add(&mut words, &self.positions);
        let words = Tensor::from_vec(words, (tokens.len(), self.words.columns), &self.backend.device)?;
        let mut state = self.input_norm.overwrite(words)?;
        // Each layer's two widest results take the memory of the layer's before.
        let (mut projected, mut hidden) = (None, None);
        let reusing = |spare: Option<Tensor>, linear: &Linear, input: &Tensor| match spare {
            Some(spare) => linear.forward_into(spare, Old::Replaced, input),
            None => linear.forward(input),
        };
        for layer in &self.layers {
            let parts = reusing(projected.take(), &layer.projection, &state)?;
            let mixed = layer.attention.over_whole(projected.insert(parts))?;
            state = layer.attention_norm.overwrite(layer.attention_output.forward_into(
                state,
                Old::Added,
                &mixed,
            )?)?;
            let raised = reusing(hidden.take(), &layer.up, &state)?;
            let hidden = hidden.insert(self.backend.activate(Activation::Gelu, raised)?);
            state = layer.output_norm.overwrite(layer.down.forward_into(state, Old::Added, hidden)?)?;
        }
        let mut sum = vec![0.0; self.words.columns];
        for row in state.to_device(&Device::Cpu)?.to_vec2::<f32>()? {
            add(&mut sum, &row);
        }
        let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Ok(sum.into_iter().map(|value| value / length).collect())
    }
}

fn add(totals: &mut [f32], values: &[f32]) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
}

fn load_tokenizer(path: &Path, max_length: usize) -> Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_file(path).map_err(|cause| Error::corrupt(path, cause))?;
    tokenizer
        .with_padding(None)
        .with_truncation(Some(TruncationParams { max_length, ..Default::default() }))?;
    Ok(tokenizer)
}

struct Loader<'a> {
    checkpoint: &'a Checkpoint,
    config: &'a Config,
    backend: &'a Backend,
}

impl Loader<'_> {
    fn layer(&self, index: usize) -> Result<Layer> {
        let Config { hidden_size: width, intermediate_size: hidden, num_attention_heads: count, .. } =
            *self.config;
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let (queries, head_width) = (count.get(), width / count);
        let scale = (head_width as f32).sqrt().recip();
        let heads = Heads { queries, keys: queries, width: head_width, scale, reach: Reach::Everything };
        let projections = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
        Ok(Layer {
            projection: self.linear(&projections, [queries * head_width, width])?,
            attention: Attention { backend: self.backend.clone(), heads, query_norm: None, key_norm: None },
            attention_output: self
                .linear(&[name("attention.output.dense")], [width, queries * head_width])?,
            attention_norm: self.norm(&name("attention.output.LayerNorm"))?,
            up: self.linear(&[name("intermediate.dense")], [hidden, width])?,
            down: self.linear(&[name("output.dense")], [width, hidden])?,
            output_norm: self.norm(&name("output.LayerNorm"))?,
        })
    }

    /// The named matrices, each of this shape.
    fn linear(&self, names: &[String], shape: [usize; 2]) -> Result<Linear> {
        let part = |name: &String| {
            let bias = self.checkpoint.shaped(&format!("{name}.bias"), &shape[..1])?.to_floats()?;
            Ok((self.checkpoint.shaped(&format!("{name}.weight"), &shape)?, Some(bias)))
        };
        Ok(Linear::quantize(self.backend, names.iter().map(part).collect::<Result<_>>()?)?)
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        let vector = |kind: &str| -> Result<Vec<f32>> {
            Ok(self.checkpoint.shaped(&format!("{name}.{kind}"), &[self.config.hidden_size])?.to_floats()?)
        };
        let weights = NormWeights {
            gain: vector("weight")?,
            bias: Some(vector("bias")?),
            epsilon: self.config.layer_norm_eps,
        };
        Ok(Norm::new(self.backend, weights)?)
    }
}
