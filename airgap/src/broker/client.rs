//! The sealed side of the broker.

use std::collections::HashMap;
use std::io::BufReader;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Call, Event, Policy, send};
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

    /// Posts JSON to, or with no body gets, `path` below the address at `index`. Many threads may call at once.
    pub fn send(&self, index: usize, path: &str, body: Option<String>) -> Result<Response, Error> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (listener, events) = mpsc::channel();
        lock(&self.listeners).as_mut().ok_or_else(ended)?.insert(id, listener);
        send(&self.pipe, &Call { id, index, path: path.to_owned(), body })?;
        match events.recv() {
            Ok(Event::Head { status, retry_after }) => {
                Ok(Response { status, retry_after, events: Some(events) })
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
    events: Option<Receiver<Event>>,
}

impl Response {
    pub fn text(self) -> Result<String, Error> {
        Ok(self.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }
}

impl Iterator for Response {
    type Item = Result<String, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let events = self.events.take()?;
        match events.recv() {
            Ok(Event::Line(line)) => {
                self.events = Some(events);
                Some(Ok(line))
            }
            Ok(Event::End) => None,
            Ok(Event::Failed(error)) => Some(Err(error)),
            _ => Some(Err(ended())),
        }
    }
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
        return Err(Error::refused("the endpoint's address", "it may hold no user name, password or query"));
    }
    match url.parse::<ureq::http::Uri>() {
        Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) => {
            Ok(url.trim_end_matches('/').to_owned())
        }
        _ => Err(Error::refused(url, "an endpoint's address starts with http:// or https://")),
    }
}
