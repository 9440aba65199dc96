//! Quantized language models and sentence embedders, run in-process on candle, and the client for an on-prem
//! OpenAI-compatible endpoint. This crate knows nothing of findings or source code.

pub mod bench;
mod chat;
mod convert;
mod decoder;
mod draft;
mod embedder;
mod endpoint;
mod error;
mod gguf;
mod kernels;
mod language_model;
mod local;
mod ops;
mod presets;
mod sampling;
mod store;
#[cfg(test)]
mod testing;
mod tokenizer;
mod tools;

pub use convert::Quantization;
pub use embedder::Embedder;
pub use endpoint::Endpoint;
pub use error::{Error, Result};
pub use language_model::{
    Completion, Constraint, Finish, Identity, LanguageModel, Message, Prompt, Request, Role, Tool, ToolCall,
};
pub use local::{LocalModel, available_memory};
pub use ops::{Backend, DeviceChoice};
pub use presets::{DEFAULT_HUB, PRESETS, Preset, pull};
pub use store::{Installed, Kind, Manifest, Store, sha256};

/// Long work reports its stage and how far it has come.
pub trait Progress: Sync {
    fn start(&self, _stage: &str, _total: u64, _unit: Unit) {}
    fn advance(&self, _amount: u64) {}

    /// Asks whether to begin long work. `None` where there is nobody to ask.
    fn confirm(&self, _question: &str) -> Option<bool> {
        None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    Items,
}

/// Reports nothing.
impl Progress for () {}
