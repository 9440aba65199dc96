//! `cordon serve`, with its workers and its clients, all on loopback.

mod audits;
mod browser;
mod exchange;
mod guards;
mod harness;
mod isolation;
mod operations;
mod postgres;
mod workers;
