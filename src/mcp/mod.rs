//! The Model Context Protocol, both ways: Cordon's tools for other programs, and their tools for the reviewer.

pub mod client;
pub mod server;

use rmcp::model::Implementation;
use tokio::runtime::Runtime;

fn this_program() -> Implementation {
    Implementation::new("cordon", env!("CARGO_PKG_VERSION"))
}

/// One thread is enough to carry messages.
fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
}
