//! The `cordon` command.

mod advisories;
mod audit;
mod broker;
mod bundle;
mod catalogue;
mod cli;
mod config;
mod daemon;
mod error;
mod files;
mod fix;
mod forge;
mod git;
mod input;
mod interrupt;
mod models;
mod platform;
mod report;
mod shelves;
mod store;
mod tui;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
