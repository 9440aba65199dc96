//! The interface that an in-process model and an endpoint share.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Progress, Result};

pub trait LanguageModel: Send {
    fn identity(&self) -> &Identity;

    /// Answers every request, in order. Requests that begin alike share the work on that beginning.
    /// `progress` advances by one for each token written.
    fn generate(&mut self, requests: &[Request], progress: &dyn Progress) -> Result<Vec<Completion>>;
}

/// Which model answered, and where it ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    /// Of the weights, when they are a local file.
    pub sha256: Option<String>,
    /// A back end, or an endpoint's address.
    pub ran_on: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Request {
    pub prompt: Prompt,
    pub max_tokens: usize,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
    /// Zero always takes the likeliest token.
    pub temperature: f32,
    pub seed: u64,
    pub constraint: Option<Constraint>,
    /// With no `constraint`, the reply is a call of one of these: native on an endpoint, and held to a grammar
    /// in-process. With one, they only keep the prompt's beginning the same as in the turns before.
    pub tools: Vec<Tool>,
}

impl Request {
    pub fn new(prompt: Prompt, max_tokens: usize) -> Self {
        Self {
            prompt,
            max_tokens,
            stop: Vec::new(),
            temperature: 0.0,
            seed: 0,
            constraint: None,
            tools: Vec::new(),
        }
    }

    pub fn wants_call(&self) -> bool {
        self.constraint.is_none() && !self.tools.is_empty()
    }
}

#[derive(Debug, Clone, Serialize)]
pub enum Prompt {
    /// Continued as it stands; the names of control tokens in it are those tokens.
    Raw(String),
    /// Laid out by the model's own template. The messages are always plain text.
    Chat(Vec<Message>),
}

#[derive(Debug, Clone, Serialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
    /// Each is answered by one of the [`Role::Tool`] messages that follow, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), tool_calls: Vec::new() }
    }

    pub fn calling(call: ToolCall) -> Self {
        Self { tool_calls: vec![call], ..Self::new(Role::Assistant, "") }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

/// A form that the reply must have.
#[derive(Debug, Clone, Serialize)]
pub enum Constraint {
    JsonSchema(Value),
    /// Enforced in-process only: the OpenAI interface has no way to ask for it.
    Regex(String),
}

#[derive(Debug, Clone, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    /// JSON text.
    pub arguments: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completion {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish: Finish,
    pub prompt_tokens: usize,
    pub generated_tokens: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finish {
    /// The model ended its reply, or wrote a stop text.
    Stop,
    /// The reply was cut at `max_tokens`.
    #[default]
    Length,
}
