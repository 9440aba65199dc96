//! A GGUF language model, run in this process.

use std::path::Path;

use crate::decoder::{Config, Decoder, Sequence, Step};
use crate::draft::draft;
use crate::error::{Error, Result};
use crate::gguf::Gguf;
use crate::language_model::{Completion, Finish, Identity, LanguageModel, Prompt, Request};
use crate::ops::Backend;
use crate::sampling::Sampler;
use crate::tokenizer::Tokenizer;
use crate::{Progress, chat, tools};

/// Prompt tokens read in one pass; a multiple of the kernels' six-token tile.
const PROMPT_BATCH: usize = 192;

/// The same on a GPU, where a pass takes long to launch however few tokens it has.
const GPU_PROMPT_BATCH: usize = 512;

/// Tokens checked in one pass while writing, over all replies. Past this, a wrong guess costs real time.
const DRAFT_BATCH: usize = 12;

/// Room for the cache and working memory that must be free beyond the weights, in tokens of cache.
const WORKING_TOKENS: u64 = 2048;

/// Prompts that share fewer tokens than this are of different kinds, and do not replace each other.
const SAME_KIND_TOKENS: usize = 24;

pub struct LocalModel {
    identity: Identity,
    decoder: Decoder,
    tokenizer: Tokenizer,
    template: Option<String>,
    /// The last prompts of two kinds, newest first, for the next to share. A review goes to and fro between two.
    recent_prompts: [Sequence; 2],
    /// Whether tokens are guessed from the prompt. It changes the speed, and on the CPU never the text.
    pub drafting: bool,
}

impl LocalModel {
    pub fn load(path: &Path, name: String, sha256: Option<String>, backend: Backend) -> Result<Self> {
        let (gguf, config) = open(path, &backend)?;
        let identity = Identity { name, sha256, ran_on: backend.name() };
        let (tokenizer, decoder) =
            rayon::join(|| Tokenizer::read(&gguf), || Decoder::load(&gguf, config, backend));
        gguf.release();
        let decoder = decoder?;
        gguf.require_all_used()?;
        let template = gguf.text("tokenizer.chat_template").map(str::to_owned);
        let recent_prompts = Default::default();
        Ok(Self { identity, decoder, tokenizer: tokenizer?, template, recent_prompts, drafting: true })
    }

    /// Fails as [`LocalModel::load`] would for a damaged header or a lack of memory, and reads no weights.
    pub fn check(path: &Path, backend: &Backend) -> Result<()> {
        open(path, backend).map(drop)
    }

    /// Frees the cache of the prompts that it has read.
    pub(crate) fn forget(&mut self) {
        self.recent_prompts = Default::default();
    }

    pub fn context(&self) -> usize {
        self.decoder.config.context
    }

    pub fn cache_bytes_per_token(&self) -> u64 {
        self.decoder.config.cache_bytes_per_token()
    }

    pub fn encode(&self, prompt: &Prompt) -> Result<Vec<u32>> {
        match prompt {
            Prompt::Raw(text) => self.tokenizer.encode(text),
            Prompt::Chat(messages) => chat::encode(self.template.as_deref(), &self.tokenizer, messages),
        }
    }

    /// The logits after each of the tokens.
    pub fn logits(&self, tokens: &[u32]) -> Result<Vec<Vec<f32>>> {
        self.require_context(tokens.len(), 0)?;
        on_pool(|| self.read(&mut Sequence::default(), tokens, tokens.len()))
    }

    /// Returns the logits of the last `outputs` tokens.
    pub(crate) fn read(
        &self,
        sequence: &mut Sequence,
        tokens: &[u32],
        outputs: usize,
    ) -> Result<Vec<Vec<f32>>> {
        let (mut logits, mut left) = (Vec::new(), tokens.len());
        let batch = if self.decoder.backend.device.is_cpu() { PROMPT_BATCH } else { GPU_PROMPT_BATCH };
        for tokens in tokens.chunks(batch) {
            left -= tokens.len();
            let outputs = outputs.saturating_sub(left).min(tokens.len());
            logits.extend(self.decoder.forward(&mut [Step { sequence, tokens, outputs }])?);
        }
        Ok(logits)
    }

    pub(crate) fn require_context(&self, prompt: usize, reply: usize) -> Result<()> {
        let context = self.context();
        if prompt.saturating_add(reply) > context {
            Err(Error::PromptTooLong { prompt, reply, context })
        } else {
            Ok(())
        }
    }

    /// Reads all of the prompt but its last token, starting from what it shares with a recent prompt.
    fn begin<'a>(&mut self, request: &'a Request) -> Result<Reply<'a>> {
        let tokens = match &request.prompt {
            Prompt::Chat(messages) => {
                self.encode(&Prompt::Chat(tools::as_plain_chat(messages, &request.tools)))?
            }
            raw => self.encode(raw)?,
        };
        let (_, known) = tokens.split_last().ok_or(Error::EmptyPrompt)?;
        self.require_context(tokens.len(), request.max_tokens)?;
        let shared_with = |sequence: &Sequence| {
            sequence.tokens().iter().zip(known).take_while(|(old, new)| old == new).count()
        };
        let [newer, older] = self.recent_prompts.each_ref().map(shared_with);
        if older > newer || newer < SAME_KIND_TOKENS {
            self.recent_prompts.swap(0, 1);
        }
        let mut sequence = std::mem::take(&mut self.recent_prompts[0]);
        let shared = shared_with(&sequence);
        sequence.cut_back(shared);
        self.read(&mut sequence, &known[shared..], 0)?;
        self.recent_prompts[0] = sequence.clone();

        let call = request.wants_call().then(|| tools::one_call(&request.tools));
        let constraint = request.constraint.as_ref().or(call.as_ref());
        let grammar = constraint.map(|constraint| self.tokenizer.matcher(constraint)).transpose()?;
        let sampler = Sampler::new(request.temperature, request.seed, grammar);
        let finish = (request.max_tokens == 0).then_some(Finish::Length);
        Ok(Reply {
            request,
            prompt_tokens: tokens.len(),
            tokens,
            sequence,
            sampler,
            bytes: Vec::new(),
            finish,
        })
    }

    /// One pass over the weights, which gives each open reply one token and any guesses that prove right.
    fn advance(&self, open: &mut [&mut Reply], progress: &dyn Progress) -> Result<()> {
        let room = if self.drafting { (DRAFT_BATCH / open.len()).saturating_sub(1) } else { 0 };
        let inputs: Vec<Vec<u32>> = open.iter().map(|reply| reply.next_input(room)).collect();
        let steps = open.iter_mut().zip(&inputs);
        let steps = steps.map(|(reply, tokens)| Step {
            sequence: &mut reply.sequence,
            tokens,
            outputs: tokens.len(),
        });
        let mut logits = self.decoder.forward(&mut steps.collect::<Vec<_>>())?.into_iter();
        for (reply, input) in open.iter_mut().zip(&inputs) {
            let own: Vec<Vec<f32>> = logits.by_ref().take(input.len()).collect();
            for (index, mut logits) in own.into_iter().enumerate() {
                let token = reply.sampler.next(&mut logits)?;
                reply.push(token, &self.tokenizer);
                progress.advance(1);
                if reply.finish.is_some() || input.get(index + 1) != Some(&token) {
                    break;
                }
            }
            reply.sequence.cut_back(reply.tokens.len() - 1);
        }
        Ok(())
    }
}

impl LanguageModel for LocalModel {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn generate(&mut self, requests: &[Request], progress: &dyn Progress) -> Result<Vec<Completion>> {
        on_pool(|| {
            let mut replies =
                requests.iter().map(|request| self.begin(request)).collect::<Result<Vec<_>>>()?;
            loop {
                let mut open: Vec<&mut Reply> =
                    replies.iter_mut().filter(|reply| reply.finish.is_none()).collect();
                if open.is_empty() {
                    return Ok(replies.iter().map(Reply::completion).collect());
                }
                self.advance(&mut open, progress)?;
            }
        })
    }
}

/// A reply being written. The sequence has read all of `tokens` but the last.
struct Reply<'a> {
    request: &'a Request,
    prompt_tokens: usize,
    tokens: Vec<u32>,
    sequence: Sequence,
    sampler: Sampler,
    bytes: Vec<u8>,
    finish: Option<Finish>,
}

impl Reply<'_> {
    fn generated(&self) -> usize {
        self.tokens.len() - self.prompt_tokens
    }

    /// The unread token, and up to `room` guesses at what follows.
    fn next_input(&self, room: usize) -> Vec<u32> {
        let guesses = draft(&self.tokens, room.min(self.request.max_tokens - self.generated() - 1));
        [&self.tokens[self.tokens.len() - 1..], guesses].concat()
    }

    fn push(&mut self, token: u32, tokenizer: &Tokenizer) {
        self.tokens.push(token);
        self.bytes.extend(tokenizer.bytes(token));
        let stop = self
            .request
            .stop
            .iter()
            .filter_map(|stop| memchr::memmem::find(&self.bytes, stop.as_bytes()))
            .min();
        if stop.is_some() || tokenizer.is_end(token) {
            self.bytes.truncate(stop.unwrap_or(usize::MAX));
            self.finish = Some(Finish::Stop);
        } else if self.generated() == self.request.max_tokens {
            self.finish = Some(Finish::Length);
        }
    }

    fn completion(&self) -> Completion {
        let text = String::from_utf8_lossy(&self.bytes).into_owned();
        let call = self.request.wants_call().then(|| tools::call_in(&text)).flatten();
        Completion {
            text: if call.is_some() { String::new() } else { text },
            tool_calls: Vec::from_iter(call),
            finish: self.finish.unwrap_or_default(),
            prompt_tokens: self.prompt_tokens,
            generated_tokens: self.generated(),
        }
    }
}

/// Runs on one of the pool's own threads, from which handing work to the others is quickest.
pub(crate) fn on_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}

fn open(path: &Path, backend: &Backend) -> Result<(Gguf, Config)> {
    let gguf = Gguf::open(path)?;
    let config = Config::read(&gguf)?;
    let cache = config.cache_bytes_per_token().saturating_mul(WORKING_TOKENS.min(config.context as u64));
    let needed = gguf.size().saturating_add(cache);
    match backend.available_memory() {
        Some(available) if needed > available => Err(Error::OutOfMemory {
            path: path.to_owned(),
            needed,
            available,
            on_gpu: !backend.device.is_cpu(),
        }),
        _ => Ok((gguf, config)),
    }
}

/// In bytes, within any container's limit. `None` if the system does not say.
pub fn available_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    let in_container =
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    Some(system.available_memory().min(in_container)).filter(|&bytes| bytes > 0)
}
