//! The `cordon` binary, run as a user runs it.

mod audit;
mod endpoint;
mod formats;
mod guidelines;
mod models;
mod proofs;
mod reviewer;
mod settings;
mod site;
