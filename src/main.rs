//! The `cordon` command.

mod advisories;
mod audit;
mod catalogue;
mod cli;
mod config;
mod error;
mod input;
mod models;
mod report;
mod shelves;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
