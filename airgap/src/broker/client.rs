//! The sealed side of the broker.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Call, Event, Policy, Request, send};
use crate::Error;

/// Where each open call's events go; `None` once the broker has ended.
type Listeners = Mutex<Option<HashMap<u64, Sender<Event>>>>;

pub struct Broker {
    urls: Vec<String>,
    child: Child,
    pipe: Mutex<ChildStdin>,
    listeners: Arc<Listeners>,
    next_id: AtomicU64,
}

impl Broker {
    /// `program` must call [`super::serve`]. No connection is opened yet.
    pub fn start(mut program: Command, mut policy: Policy) -> Result<Self, Error> {
        for url in &mut policy.urls {
            *url = checked_base(url)?;
        }
        if policy.urls.is_empty() {
            return Err(Error::Broker("no address is configured".to_owned()));
        }
        let spawned = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|cause| Error::Broker(cause.to_string()))?;
        let (pipe, events) = child.stdin.take().zip(child.stdout.take()).ok_or_else(ended)?;
        let listeners: Arc<Listeners> = Arc::new(Mutex::new(Some(HashMap::new())));
        let shared = listeners.clone();
        std::thread::spawn(move || {
            let events =
                serde_json::Deserializer::from_reader(BufReader::new(events)).into_iter::<(u64, Event)>();
            for (id, event) in events.map_while(Result::ok) {
                let last = matches!(event, Event::End | Event::Failed(_));
                if let Some(open) = lock(&shared).as_mut()
                    && (open.get(&id).is_some_and(|listener| listener.send(event).is_err()) || last)
                {
                    open.remove(&id);
                }
            }
            lock(&shared).take();
        });
        let pipe = Mutex::new(pipe);
        send(&pipe, &policy)?;
        Ok(Self { urls: policy.urls, child, pipe, listeners, next_id: AtomicU64::new(0) })
    }

    /// With no closing slash.
    pub fn urls(&self) -> &[String] {
        &self.urls
    }

    /// Sends it to the address at `index`. Many threads may call at once.
    pub fn send(&self, index: usize, request: Request) -> Result<Response, Error> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (listener, events) = mpsc::channel();
        lock(&self.listeners).as_mut().ok_or_else(ended)?.insert(id, listener);
        send(&self.pipe, &Call { id, index, request })?;
        match events.recv() {
            Ok(Event::Head { status, headers, retry_after }) => {
                let body = BufReader::new(Parts { events: Some(events), part: Cursor::default() });
                Ok(Response { status, retry_after, headers, body })
            }
            Ok(Event::Failed(error)) => Err(error),
            _ => Err(ended()),
        }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Yields the body's lines as they arrive.
pub struct Response {
    pub status: u16,
    pub retry_after: Option<Duration>,
    headers: Vec<(String, String)>,
    body: BufReader<Parts>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn bytes(mut self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.body.read_to_end(&mut bytes).map_err(carried)?;
        Ok(bytes)
    }

    pub fn text(self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }
}

impl Iterator for Response {
    type Item = Result<String, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some((&mut self.body).lines().next()?.map_err(carried))
    }
}

struct Parts {
    /// `None` after the last.
    events: Option<Receiver<Event>>,
    part: Cursor<Vec<u8>>,
}

impl Read for Parts {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.fill_buf()?.is_empty()
            && let Some(events) = self.events.take()
        {
            match events.recv() {
                Ok(Event::Part(part)) => {
                    self.part = Cursor::new(BASE64_STANDARD.decode(part).map_err(io::Error::other)?);
                    self.events = Some(events);
                }
                Ok(Event::End) => {}
                Ok(Event::Failed(error)) => return Err(io::Error::other(error)),
                _ => return Err(io::Error::other(ended())),
            }
        }
        self.part.read(buffer)
    }
}

fn carried(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause: io::Error| Error::Broker(cause.to_string()))
}

fn ended() -> Error {
    Error::Broker("it ended early".to_owned())
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reports name the address, so it may hold no password.
fn checked_base(url: &str) -> Result<String, Error> {
    if url.contains(['@', '?', '#']) {
        return Err(Error::refused("the configured address", "it may hold no user name, password or query"));
    }
    match url.parse::<ureq::http::Uri>() {
        Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) => {
            Ok(url.trim_end_matches('/').to_owned())
        }
        _ => Err(Error::refused(url, "an address starts with http:// or https://")),
    }
}
