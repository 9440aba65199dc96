//! The sealed process's only way out: a child, started before the seal, that is told the allowed addresses once and
//! afterwards takes requests by their index. The two exchange one JSON value a line over the child's pipes.

mod client;
mod server;

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use client::{Broker, Response};
pub use server::serve;

use crate::Error;

/// All that the broker may reach, and how.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Policy {
    pub urls: Vec<String>,
    /// Sent as a bearer token, unless empty.
    pub key: String,
    /// Sent with every request. Like the key, they may be secret.
    pub headers: Vec<(String, String)>,
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    pub allow_public: bool,
    /// The settings table that all this came from, for messages.
    pub section: String,
    /// The longest silence from a server.
    pub timeout: Duration,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    /// Below the address, percent-encoded, with any query. It may be empty.
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Body>,
}

impl Request {
    pub fn new(method: &str, path: impl Into<String>) -> Self {
        Self { method: method.to_owned(), path: path.into(), headers: Vec::new(), body: None }
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    pub fn json(self, text: String) -> Self {
        Self { body: Some(Body::Text(text)), ..self.header("Content-Type", "application/json") }
    }

    pub fn file(self, content_type: &str, path: PathBuf) -> Self {
        Self { body: Some(Body::File(path)), ..self.header("Content-Type", content_type) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Body {
    Text(String),
    /// The broker streams it from the disk.
    File(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct Call {
    id: u64,
    /// Into the policy's addresses.
    index: usize,
    request: Request,
}

#[derive(Serialize, Deserialize)]
enum Event {
    Head {
        status: u16,
        headers: Vec<(String, String)>,
        retry_after: Option<Duration>,
    },
    /// The next part of the body, in Base64.
    Part(String),
    End,
    Failed(Error),
}

fn send(pipe: &Mutex<impl Write>, message: &impl Serialize) -> Result<(), Error> {
    let broken = |cause: std::io::Error| Error::Broker(cause.to_string());
    let mut line = serde_json::to_vec(message).map_err(|cause| broken(cause.into()))?;
    line.push(b'\n');
    let mut pipe = pipe.lock().unwrap_or_else(PoisonError::into_inner);
    pipe.write_all(&line).and_then(|()| pipe.flush()).map_err(broken)
}
