//! `cordon plc`

mod advisories;
mod diff;
mod inventory;
mod prove;
mod show;

use std::path::Path;

use super::{Exit, terminal};
use crate::config::Config;
use crate::error::Result;
use crate::plc::Loaded;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print PLC code of any language as ST, with rung and network numbers
    Show(show::Show),
    /// List controllers, firmware, modules, addresses, tasks and the call tree
    Inventory(inventory::List),
    /// Say what changed in logic, tags, tasks and devices between two exports
    Diff(diff::Diff),
    /// Prove that a condition is never true, or give the inputs that make it so
    Prove(prove::Prove),
    /// Manage the CSAF advisories that firmware is checked against
    #[command(subcommand)]
    Advisories(advisories::Command),
}

pub fn run(command: Command, config: &Config) -> Result<Exit> {
    super::seal(config);
    match command {
        Command::Show(arguments) => show::run(arguments),
        Command::Inventory(arguments) => inventory::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Prove(arguments) => prove::run(arguments, config),
        Command::Advisories(command) => advisories::run(command, config),
    }
}

/// Warns of each gap.
fn load(path: &Path) -> Result<Loaded> {
    Loaded::read(path, |gap| terminal::warn(&gap))
}
