//! The user's own MCP servers, whose read-only tools a model may call while it reviews.
//!
//! Before the seal, only brokers and the programs that were given the network are started. Nothing is connected until
//! a review is about to use it.

mod http;
mod program;
mod server;
mod settings;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cordon_models::Tool;
use cordon_reviewer::Outside;
use futures_util::future::join_all;
use rmcp::model::JsonObject;
use server::{Route, Server};
pub use settings::{ServerSettings, Settings};
use tokio::runtime::Runtime;

use crate::config::Config;
use crate::error::{At, Result};
use crate::report::model::{Reach, ServerEntry};

/// How long servers are given to end by themselves.
const PATIENCE: Duration = Duration::from_secs(2);
/// The most of a server's own words that a report repeats.
const CAUSE_BYTES: usize = 300;

pub struct Servers {
    servers: Mutex<Vec<Server>>,
    data: PathBuf,
    /// `None` once they are closed.
    runtime: Option<Runtime>,
}

/// The servers, as one review uses them.
pub struct Offer<'a> {
    servers: MutexGuard<'a, Vec<Server>>,
    runtime: &'a Runtime,
    entries: RefCell<Vec<ServerEntry>>,
}

impl Servers {
    /// It comes before the seal. `None` if the user has no server.
    pub fn start(config: &Config) -> Result<Option<Self>> {
        let listed = &config.settings.mcp.servers;
        if listed.is_empty() {
            return Ok(None);
        }
        let runtime = super::runtime().at("the MCP client")?;
        let route = |index: usize, server: &ServerSettings| {
            server.check(&listed[..index])?;
            let _inside = runtime.enter();
            Ok(match &server.url {
                Some(url) => Route::Http(http::Http::start(server, url)?),
                None if server.network => Route::Open(Some(Box::new(program::start(server, &config.data)?))),
                None => Route::Sealed,
            })
        };
        let server = |(index, own): (usize, &ServerSettings)| Server {
            settings: own.clone(),
            route: route(index, own),
            connection: None,
        };
        let servers = Mutex::new(listed.iter().enumerate().map(server).collect());
        Ok(Some(Self { servers, data: config.data.clone(), runtime: Some(runtime) }))
    }

    pub fn has_broker(&self) -> bool {
        self.lock().iter().any(|server| matches!(server.route, Ok(Route::Http(_))))
    }

    /// Connects to all of them at once. One that fails offers nothing, and is tried again for the next review.
    pub fn offer(&self) -> Option<Offer<'_>> {
        let (mut servers, runtime) = (self.lock(), self.runtime.as_ref()?);
        let results = runtime.block_on(join_all(servers.iter_mut().map(|server| server.connect(&self.data))));
        let entry = |(server, result): (&Server, Result<(), String>)| {
            let (settings, open) = (&server.settings, server.connection.as_ref());
            let reach = match settings.url {
                Some(_) => Reach::Broker,
                None if settings.network => Reach::Open,
                None => Reach::Sealed,
            };
            ServerEntry {
                name: settings.name.clone(),
                reach,
                // An address that the broker refused may hold a password.
                url: settings.url.clone().filter(|_| server.route.is_ok()),
                tools: open
                    .iter()
                    .flat_map(|open| &open.offered)
                    .map(|(tool, _)| tool.name.clone())
                    .collect(),
                withheld: open.map_or(0, |open| open.withheld),
                calls: 0,
                failed_calls: 0,
                failure: result.err().map(|cause| shortened(&cause)),
            }
        };
        let entries = RefCell::new(servers.iter().zip(results).map(entry).collect());
        Some(Offer { servers, runtime, entries })
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Server>> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take() else { return };
        let servers = std::mem::take(&mut *self.lock());
        runtime.block_on(async {
            let closing = servers.into_iter().filter_map(|server| Some(server.connection?.close()));
            // A program that is still running is then killed.
            let _ = tokio::time::timeout(PATIENCE, join_all(closing)).await;
        });
        runtime.shutdown_background();
    }
}

impl Offer<'_> {
    /// What became of each server.
    pub fn entries(&self) -> Vec<ServerEntry> {
        self.entries.borrow().clone()
    }

    fn offered(&self) -> impl Iterator<Item = (usize, &(Tool, String))> {
        let connections = self
            .servers
            .iter()
            .enumerate()
            .filter_map(|(index, own)| Some((index, own.connection.as_ref()?)));
        connections.flat_map(|(index, open)| open.offered.iter().map(move |tool| (index, tool)))
    }
}

impl Outside for Offer<'_> {
    fn tools(&self) -> Vec<Tool> {
        self.offered().map(|(_, (tool, _))| tool.clone()).collect()
    }

    fn call(&self, name: &str, arguments: &JsonObject) -> Option<Result<String, String>> {
        /// So many failures, and a server that hangs costs the review no more time.
        const MAX_FAILURES: usize = 5;
        let (index, (_, own_name)) = self.offered().find(|(_, (tool, _))| tool.name == name)?;
        let entry = &mut self.entries.borrow_mut()[index];
        if entry.failed_calls >= MAX_FAILURES && entry.failed_calls * 2 > entry.calls {
            return Some(Err("its server keeps failing, and is no longer asked".to_owned()));
        }
        let result = self.runtime.block_on(self.servers[index].call(own_name, arguments.clone()));
        entry.calls += 1;
        if let Err(cause) = &result {
            (entry.failed_calls, entry.failure) = (entry.failed_calls + 1, Some(shortened(cause)));
        }
        Some(result)
    }
}

fn shortened(cause: &str) -> String {
    cordon_reviewer::clipped(cause, CAUSE_BYTES)
}
