//! `cordon plc`

mod advisories;
mod diff;
mod inventory;
mod prove;
mod show;

use std::path::Path;

use cordon_findings::Sources;
use cordon_plc::Project;

use super::{Exit, terminal};
use crate::audit::file_entries;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::input::{Target, Tree};
use crate::report::FileEntry;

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

/// The PLC projects at a path.
struct Loaded {
    sources: Sources,
    projects: Vec<Project>,
    /// The PLC files that were not read whole.
    gaps: Vec<FileEntry>,
}

impl Loaded {
    /// Warns of each gap. It is an error if there is no project.
    fn read(path: &Path) -> Result<Self> {
        let tree = Tree::read(&Target::new(&[path.to_owned()], None)?, &[])?;
        let reading = cordon_vendor_parsers::read(&tree.sources);
        let mut gaps = file_entries(&tree, &reading.outcome);
        gaps.retain(|file| file.has_gap() && !crate::input::is_other_than_plc(&file.path));
        for file in &gaps {
            terminal::warn(&format!("{}: {}", file.path, file.reason.as_deref().unwrap_or_default()));
        }
        if reading.projects.is_empty() {
            return Err(Error::Usage(format!("{}: no PLC export could be read there", path.display())));
        }
        Ok(Self { sources: tree.sources, projects: reading.projects, gaps })
    }
}
