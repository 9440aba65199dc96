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
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    pub allow_public: bool,
    /// The longest silence from a server.
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
struct Call {
    id: u64,
    /// Into the policy's addresses.
    index: usize,
    path: String,
    /// JSON to post; with none, the request is a GET.
    body: Option<String>,
}

#[derive(Serialize, Deserialize)]
enum Event {
    Head { status: u16, retry_after: Option<Duration> },
    Line(String),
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
