//! Measures a model's speed and fit on this machine.

use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use crate::decoder::Sequence;
use crate::local::on_pool;
use crate::{
    Embedder, Error, LanguageModel, LocalModel, Message, Progress, Prompt, Request, Result, Role, Unit,
};

const CHUNK_TOKENS: usize = 128;
const CHUNKS: usize = 128;

/// Perplexity is measured over windows of this many tokens, each read from an empty context.
const WINDOW: usize = 512;

/// Small edits to code, such as an audit asks for.
const PATCH_TASKS: [&str; 3] = [
    "Rewrite this Structured Text so that it never divides by zero. Reply with the code only.\n\n```\n\
     IF BatchDone THEN\n    TotalLitres := TotalLitres + BatchLitres;\n    BatchCount := BatchCount + 1;\nEND_IF;\n\
     AverageLitres := TotalLitres / BatchCount;\nOverfilled := BatchLitres > MaxBatchLitres;\n```",
    "Rewrite this Verilog with a default arm that sets grant to 4'b0000. Reply with the code only.\n\n```\n\
     always @(*) begin\n  case (request_state)\n    IDLE:  grant = 4'b0000;\n    FIRST: grant = 4'b0001;\n    \
     SECOND: grant = 4'b0010;\n    THIRD: grant = 4'b0100;\n  endcase\nend\n```",
    "Rewrite this Python so that the file is opened as UTF-8. Reply with the code only.\n\n```\n\
     def load_limits(path):\n    limits = {}\n    with open(path) as handle:\n        for line in handle:\n            \
     name, value = line.split(\"=\")\n            limits[name.strip()] = float(value)\n    return limits\n```",
];
const PATCH_TOKENS: usize = 64;

/// Speeds are in tokens a second.
#[derive(Debug, Serialize)]
pub struct LanguageSpeed {
    pub ran_on: String,
    pub threads: usize,
    pub cache_bytes_per_token: u64,
    pub prompts: Vec<PromptSpeed>,
    /// Writing small edits to code, with drafting and without the time to read the prompt.
    pub patch: f64,
}

#[derive(Debug, Serialize)]
pub struct PromptSpeed {
    pub prompt_tokens: usize,
    pub prefill: f64,
    /// One token at a time, after that prompt.
    pub decode: f64,
}

#[derive(Debug, Serialize)]
pub struct EmbeddingSpeed {
    pub tokens: usize,
    pub chunks_per_second: f64,
}

#[derive(Debug, Serialize)]
pub struct Fit {
    pub perplexity: f64,
    pub tokens: Vec<u32>,
}

/// The same ids for any tool that is compared, within the smallest real vocabulary.
fn filler(count: usize) -> Vec<u32> {
    (0..count as u32).map(|index| 1000 + index * 7919 % 20_000).collect()
}

fn rate(count: usize, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work()?;
    Ok(count as f64 / started.elapsed().as_secs_f64())
}

pub fn language(
    model: &mut LocalModel,
    prompts: &[usize],
    reply: usize,
    progress: &dyn Progress,
) -> Result<LanguageSpeed> {
    progress.start("timing", prompts.len() as u64 + 1, Unit::Items);
    let time = |model: &LocalModel, prompt_tokens: usize| {
        model.require_context(prompt_tokens, reply)?;
        let (tokens, mut sequence) = (filler(prompt_tokens + reply), Sequence::default());
        let (prompt, rest) = tokens.split_at(prompt_tokens);
        let prefill = rate(prompt_tokens, || model.read(&mut sequence, prompt, 1).map(drop))?;
        let decode = rate(reply, || {
            rest.chunks(1).try_for_each(|token| model.read(&mut sequence, token, 1).map(drop))
        })?;
        progress.advance(1);
        Ok(PromptSpeed { prompt_tokens, prefill, decode })
    };
    on_pool(|| {
        let patch = patch_speed(model)?;
        model.forget();
        progress.advance(1);
        Ok(LanguageSpeed {
            ran_on: model.identity().ran_on.clone(),
            threads: rayon::current_num_threads(),
            cache_bytes_per_token: model.cache_bytes_per_token(),
            prompts: prompts.iter().map(|&length| time(model, length)).collect::<Result<_>>()?,
            patch,
        })
    })
}

fn patch_speed(model: &mut LocalModel) -> Result<f64> {
    let (mut tokens, mut seconds) = (0, 0.0);
    for task in PATCH_TASKS {
        let prompt = Prompt::Chat(vec![Message::new(Role::User, task)]);
        // This reads the prompt, which the timed request then shares.
        model.generate(&[Request::new(prompt.clone(), 0)], &())?;
        let started = Instant::now();
        tokens += model.generate(&[Request::new(prompt, PATCH_TOKENS)], &())?[0].generated_tokens;
        seconds += started.elapsed().as_secs_f64();
    }
    Ok(tokens as f64 / seconds)
}

pub fn embedding(embedder: &Embedder) -> Result<EmbeddingSpeed> {
    let chunk = filler(CHUNK_TOKENS);
    let embed = || (0..CHUNKS).into_par_iter().try_for_each(|_| embedder.embed_tokens(&chunk).map(drop));
    Ok(EmbeddingSpeed { tokens: CHUNK_TOKENS, chunks_per_second: rate(CHUNKS, embed)? })
}

pub fn perplexity(model: &LocalModel, text: &str, progress: &dyn Progress) -> Result<Fit> {
    let tokens = model.encode(&Prompt::Raw(text.to_owned()))?;
    progress.start("reading", tokens.len() as u64, Unit::Items);
    let mut losses = Vec::new();
    for window in tokens.chunks(WINDOW) {
        let logits = model.logits(window)?;
        losses.par_extend(logits.par_iter().zip(&window[1..]).map(|(logits, &next)| {
            let highest = logits.iter().copied().fold(f32::MIN, f32::max);
            let total: f64 = logits.iter().map(|logit| f64::from((logit - highest).exp())).sum();
            total.ln() - f64::from(logits[next as usize] - highest)
        }));
        progress.advance(window.len() as u64);
    }
    if losses.is_empty() {
        return Err(Error::EmptyPrompt);
    }
    Ok(Fit { perplexity: (losses.iter().sum::<f64>() / losses.len() as f64).exp(), tokens })
}
