use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: damaged or not a model file: {cause}", path.display())]
    Corrupt { path: PathBuf, cause: String },
    #[error("{}: {what} is not supported", path.display())]
    Unsupported { path: PathBuf, what: String },
    #[error("no model is named `{0}`; `cordon models list` shows those installed")]
    NotInstalled(String),
    #[error(
        "`{0}` cannot name a model: use letters, digits, `.`, `-` and `_`, starting with a letter or digit"
    )]
    BadName(String),
    #[error(
        "`{0}` is neither a preset (starter, workstation, gpu, embedder) nor a hub name such as `owner/model`"
    )]
    UnknownPreset(String),
    #[error("`{0}` is an embedder, not a language model")]
    NotLanguageModel(String),
    #[error("{url}: its SHA-256 is {found}, but the preset expects {expected}")]
    HashMismatch { url: String, expected: &'static str, found: String },
    #[error(
        "{} needs {} MiB of memory, and {} MiB are available{}",
        path.display(),
        needed >> 20,
        available >> 20,
        if *on_gpu { " on the GPU; `--device cpu` runs it without" } else { "" }
    )]
    OutOfMemory { path: PathBuf, needed: u64, available: u64, on_gpu: bool },
    #[error(
        "the prompt has {prompt} tokens and the reply may have {reply}, but the model's context holds {context}"
    )]
    PromptTooLong { prompt: usize, reply: usize, context: usize },
    #[error(
        "{url}: it cut the prompt to {kept} tokens; give the model a longer context with OLLAMA_CONTEXT_LENGTH"
    )]
    PromptCut { url: String, kept: usize },
    #[error("the prompt is empty")]
    EmptyPrompt,
    #[error("the {device} device cannot be used: {cause}")]
    Device { device: &'static str, cause: String },
    #[error("the model's chat template failed: {0}")]
    Template(#[from] minijinja::Error),
    #[error("the output constraint failed: {0}")]
    Constraint(String),
    #[error("the tokenizer failed: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    #[error("inference failed: {0}")]
    Inference(#[from] candle_core::Error),
    #[error("{url}: {cause}")]
    Endpoint { url: String, cause: String },
    #[error(transparent)]
    Network(#[from] cordon_airgap::Error),
}

impl Error {
    /// Whether a shorter prompt could succeed. Servers say so only in words.
    pub fn is_too_long(&self) -> bool {
        match self {
            Self::Endpoint { cause, .. } => {
                let names_limit = cause.contains("context") || cause.contains("maximum model length");
                cause.starts_with("HTTP 413") || cause.starts_with("HTTP 400") && names_limit
            }
            other => matches!(other, Self::PromptTooLong { .. } | Self::PromptCut { .. }),
        }
    }

    pub(crate) fn corrupt(path: &Path, cause: impl ToString) -> Self {
        Self::Corrupt { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn unsupported(path: &Path, what: impl Into<String>) -> Self {
        Self::Unsupported { path: path.to_owned(), what: what.into() }
    }
}

/// Names the file that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}
