//! The `cordon` binary, run as a user runs it.

#[cfg(target_os = "linux")]
mod analyzers;
mod audit;
#[cfg(target_os = "linux")]
mod bundle;
#[cfg(target_os = "linux")]
mod crashes;
#[cfg(unix)]
mod daemon;
mod dedup;
mod docs;
mod endpoint;
#[cfg(unix)]
mod fix;
#[cfg(unix)]
mod forge;
mod formats;
mod guidelines;
mod history;
#[cfg(unix)]
mod hooks;
mod html;
#[cfg(unix)]
mod mcp;
mod models;
mod proofs;
#[cfg(unix)]
mod repl;
#[cfg(unix)]
mod review;
mod reviewer;
#[cfg(unix)]
mod server;
mod settings;
mod site;
mod software;
#[cfg(unix)]
mod terminal;
