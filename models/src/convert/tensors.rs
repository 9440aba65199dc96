//! Which GGUF tensor each checkpoint tensor becomes.

use std::collections::BTreeMap;

use candle_core::Tensor;

use super::Checkpoint;
use super::settings::Settings;
use crate::error::{Error, Result};

const TOP: [(&str, &str); 3] =
    [("model.embed_tokens", "token_embd"), ("model.norm", "output_norm"), ("lm_head", "output")];

const IN_LAYER: [(&str, &str); 12] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate", "ffn_gate_inp"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

pub struct Planned {
    pub name: String,
    /// Kept as 32-bit floats: norms, biases and routers.
    pub exact: bool,
    /// Worth more bits than the rest.
    pub sensitive: bool,
    /// By expert, for a stack of experts; else the one source.
    sources: BTreeMap<Option<usize>, String>,
    /// GGUF's llama family rotates neighbours, so the two halves of each head of this width are interleaved.
    interleave: Option<usize>,
}

pub fn plan(settings: &Settings, checkpoint: &Checkpoint) -> Result<Vec<Planned>> {
    let tied = !checkpoint.names().any(|name| name == "lm_head.weight");
    let layers = settings.layers();
    let mut planned = BTreeMap::new();
    for source in checkpoint.names().filter(|name| !name.ends_with("rotary_emb.inv_freq")) {
        let unknown = || Error::unsupported(&settings.folder, format!("the tensor `{source}`"));
        let Place { layer, part, expert, kind } = place(source).ok_or_else(unknown)?;
        let prefix = layer.map(|layer| format!("blk.{layer}.")).unwrap_or_default();
        let name = format!("{prefix}{part}{}.{kind}", if expert.is_some() { "_exps" } else { "" });
        // The first and last eighth of the layers, and every third between.
        let favoured =
            |layer: usize| layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
        let entry = planned.entry(name.clone()).or_insert_with(|| Planned {
            name,
            exact: kind == "bias" || part.ends_with("norm") || part == "ffn_gate_inp",
            sensitive: match part {
                "output" => true,
                "token_embd" => tied,
                "attn_v" | "ffn_down" => layer.is_some_and(favoured),
                _ => false,
            },
            sources: BTreeMap::new(),
            interleave: (settings.family == "llama" && matches!(part, "attn_q" | "attn_k"))
                .then(|| settings.head_width()),
        });
        entry.sources.insert(expert, source.to_owned());
    }
    Ok(planned.into_values().collect())
}

struct Place<'a> {
    layer: Option<usize>,
    part: &'static str,
    expert: Option<usize>,
    /// `weight` or `bias`.
    kind: &'a str,
}

fn place(source: &str) -> Option<Place<'_>> {
    let find = |table: &[(&str, &'static str)], name: &str| {
        table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    };
    let (stem, kind) = source.rsplit_once('.')?;
    let Some(rest) = stem.strip_prefix("model.layers.") else {
        return Some(Place { layer: None, part: find(&TOP, stem)?, expert: None, kind });
    };
    let (layer, part) = rest.split_once('.')?;
    let (expert, part) = match part.strip_prefix("mlp.experts.").and_then(|rest| rest.split_once('.')) {
        Some((expert, part)) => (Some(expert.parse().ok()?), format!("mlp.{part}")),
        None => (None, part.to_owned()),
    };
    Some(Place { layer: Some(layer.parse().ok()?), part: find(&IN_LAYER, &part)?, expert, kind })
}

impl Planned {
    pub fn load(&self, checkpoint: &Checkpoint) -> Result<Tensor> {
        let Some(source) = self.sources.get(&None) else {
            let experts = self.sources.values().map(|source| checkpoint.tensor(source));
            return Ok(Tensor::stack(&experts.collect::<Result<Vec<_>>>()?, 0)?);
        };
        let tensor = checkpoint.tensor(source)?;
        let Some(width) = self.interleave else { return Ok(tensor) };
        let halves = tensor.reshape((tensor.dim(0)? / width, 2, width / 2, ()))?;
        Ok(halves.transpose(1, 2)?.reshape(tensor.shape())?)
    }
}
