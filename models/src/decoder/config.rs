//! What sets the model families apart, read from a GGUF file's settings.

use crate::error::{Error, Result};
use crate::gguf::Gguf;
use crate::ops::{Activation, Heads, Reach, Rotation};

/// No real model has a dimension near this; a damaged file may claim one.
const MAX_DIMENSION: usize = 1 << 24;

/// Gemma 3's layers attend to a window, but for every sixth.
const GLOBAL_LAYER_PERIOD: usize = 6;

const EPSILON: &str = "attention.layer_norm_rms_epsilon";

pub struct Config {
    pub layers: usize,
    pub width: usize,
    pub vocabulary: usize,
    pub context: usize,
    pub epsilon: f32,
    pub activation: Activation,
    pub embedding_scale: Option<f64>,
    pub logit_cap: Option<f64>,
    /// Of one expert, if there are experts.
    pub hidden_width: usize,
    pub experts: Option<Experts>,
    pub global_rope: Rope,
    /// The size and rotation of windowed layers.
    pub window: Option<(usize, Rope)>,
    heads: Heads,
}

#[derive(Clone, Copy)]
pub struct Experts {
    pub count: usize,
    pub used: usize,
}

pub struct Rope {
    frequencies: Vec<f32>,
    magnitude: f32,
    interleaved: bool,
}

impl Config {
    pub fn read(gguf: &Gguf) -> Result<Self> {
        let family = gguf.text("general.architecture").ok_or_else(|| gguf.missing("general.architecture"))?;
        // Mistral and Mixtral files name themselves `llama`.
        if !["llama", "qwen2", "qwen3", "qwen3moe", "phi3", "gemma3"].contains(&family) {
            return Err(Error::unsupported(&gguf.path, format!("the model family `{family}`")));
        }
        let key = |name: &str| format!("{family}.{name}");
        let optional = |name: &str| gguf.number(&key(name)).filter(|size| (1..=MAX_DIMENSION).contains(size));
        let size = |name: &str| optional(name).ok_or_else(|| gguf.missing(&key(name)));
        let float = |name: &str| gguf.float(&key(name)).filter(|&value| value > 0.0);

        let unsupported = |what: &str| Err(Error::unsupported(&gguf.path, what));
        if optional("pooling_type").is_some() || gguf.flag(&key("attention.causal")) == Some(false) {
            return unsupported("an embedding or ranking model in GGUF");
        }
        let gemma = family == "gemma3";
        // Ollama's own conversions leave the rotation's settings to its code.
        if gemma && (float("rope.freq_base").is_none() || float("rope.local.freq_base").is_some()) {
            return unsupported("Ollama's own form of Gemma 3 (take a file that was made for llama.cpp)");
        }
        let pattern = "attention.sliding_window_pattern";
        if gemma && gguf.has_setting(&key(pattern)) && optional(pattern) != Some(GLOBAL_LAYER_PERIOD) {
            return unsupported("another pattern of windowed layers than Gemma 3's");
        }

        let (layers, width, context) =
            (size("block_count")?, size("embedding_length")?, size("context_length")?);
        let queries = size("attention.head_count")?;
        let keys = optional("attention.head_count_kv").unwrap_or(queries);
        let head_width = optional("attention.key_length").unwrap_or(width / queries);
        let turned = optional("rope.dimension_count").unwrap_or(head_width);
        if queries % keys != 0 || turned < 2 || turned > head_width {
            return Err(gguf.corrupt("its attention heads do not fit together"));
        }
        // Gemma 3 27B alone scales by the model's width for each head.
        let scale_width = if gemma && layers == 62 { width / queries } else { head_width };
        let scale = (scale_width as f32).sqrt().recip();

        let scaling = gguf.text(&key("rope.scaling.type"));
        let stretch = match scaling {
            Some("none") => 1.0,
            None | Some("linear" | "yarn") => {
                float("rope.scaling.factor").or(float("rope.scale_linear")).unwrap_or(1.0)
            }
            Some(other) => return unsupported(&format!("`{other}` position scaling")),
        };
        let is_yarn = scaling == Some("yarn");
        let original = optional("rope.scaling.original_context_length").unwrap_or(context);
        let factors = |name: &str| gguf.vector(&format!("rope_{name}.weight"), turned / 2);
        let (long, short) = (factors("factors_long")?, factors("factors_short")?);
        let factors = factors("freqs")?.or(if context > original { long } else { short });
        let rope = |base: Option<f32>, stretch: f32| {
            let base = base.unwrap_or(10_000.0);
            let frequency = |pair: usize| {
                let factor = factors.as_ref().map_or(1.0, |factors| factors[pair]);
                let kept = if is_yarn { unstretched_share(pair, turned, original, base) } else { 0.0 };
                let natural = base.powf(-2.0 * pair as f32 / turned as f32);
                natural / (stretch * factor) * (1.0 - kept) + natural / factor * kept
            };
            let sharpening = if is_yarn { 1.0 + 0.1 * stretch.ln() } else { 1.0 };
            let magnitude = float("rope.scaling.attn_factor").unwrap_or(1.0) * sharpening;
            Rope {
                frequencies: (0..turned / 2).map(frequency).collect(),
                magnitude,
                interleaved: family == "llama",
            }
        };

        let experts = match optional("expert_count") {
            Some(count) => Some(Experts { count, used: size("expert_used_count")?.min(count) }),
            None => None,
        };
        let window = optional("attention.sliding_window").filter(|_| gemma);
        Ok(Self {
            layers,
            width,
            vocabulary: gguf.list("tokenizer.ggml.tokens", |_| Ok(()))?.len(),
            context,
            epsilon: float(EPSILON).ok_or_else(|| gguf.missing(&key(EPSILON)))?,
            activation: if gemma { Activation::Gelu } else { Activation::Silu },
            embedding_scale: gemma.then(|| (width as f64).sqrt()),
            logit_cap: float("final_logit_softcapping").map(f64::from),
            hidden_width: experts
                .and(optional("expert_feed_forward_length"))
                .map_or_else(|| size("feed_forward_length"), Ok)?,
            experts,
            global_rope: rope(float("rope.freq_base"), stretch),
            window: window.map(|size| (size, rope(float("rope.freq_base_swa"), 1.0))),
            heads: Heads { queries, keys, width: head_width, scale, reach: Reach::Past },
        })
    }

    pub fn heads(&self, layer: usize) -> Heads {
        match self.window {
            Some((size, _)) if !(layer + 1).is_multiple_of(GLOBAL_LAYER_PERIOD) => {
                Heads { reach: Reach::Window(size), ..self.heads }
            }
            _ => self.heads,
        }
    }

    /// Keys and values in half precision, over all layers.
    pub fn cache_bytes_per_token(&self) -> u64 {
        [self.layers, self.heads.keys, self.heads.width]
            .iter()
            .fold(4, |bytes, &size| bytes.saturating_mul(size as u64))
    }
}

/// YaRN leaves alone the pairs that turn 32 times or more in the original context, stretches those that turn once
/// or less, and blends those between.
fn unstretched_share(pair: usize, turned: usize, original: usize, base: f32) -> f32 {
    let pair_with =
        |turns: f32| turned as f32 / 2.0 * (original as f32 / (turns * std::f32::consts::TAU)).log(base);
    let (fast, slow) = (pair_with(32.0).floor().max(0.0), pair_with(1.0).ceil().min(turned as f32 - 1.0));
    1.0 - ((pair as f32 - fast) / (slow - fast).max(0.001)).clamp(0.0, 1.0)
}

impl Rope {
    pub fn at(&self, positions: &[usize]) -> Rotation {
        let angles =
            positions.iter().flat_map(|&at| self.frequencies.iter().map(move |step| at as f32 * step));
        let (sines, cosines) =
            angles.map(f32::sin_cos).map(|(sin, cos)| (sin * self.magnitude, cos * self.magnitude)).unzip();
        Rotation::new(cosines, sines, self.frequencies.len(), self.interleaved)
    }
}
