//! The kinds of code that an audit can be narrowed to.

use std::collections::HashSet;

use cordon_findings::Status;

use crate::error::{Error, Result};
use crate::input::{Content, Tree};
use crate::report::FileEntry;

pub const PLC: &str = "plc";
pub const VERILOG: &str = "verilog";

pub fn names() -> impl Iterator<Item = &'static str> {
    [PLC, VERILOG].into_iter().chain(cordon_languages::profiles().iter().map(|profile| profile.name))
}

/// A misspelt name would otherwise leave every file out.
pub fn named(name: &str) -> Result<&'static str> {
    names().find(|known| known.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        Error::Usage(format!(
            "no profile is named `{name}`; there are {}",
            Vec::from_iter(names()).join(", ")
        ))
    })
}

/// Whether a profile takes the files of a format, as a report names it.
pub fn takes(profile: &str, format: &str) -> bool {
    profile == format
        || matches!((profile, format), ("cpp", "c") | ("typescript", "tsx") | (VERILOG, "systemverilog"))
}

/// Marks the files that none of the profiles takes as skipped, and returns their paths. A file of unknown kind stays,
/// as does an archive. `files` stands beside the tree's.
pub fn narrow(profiles: &[&str], tree: &Tree, files: &mut [FileEntry]) -> HashSet<String> {
    let mut left_out = HashSet::new();
    for (file, entry) in tree.files.iter().zip(files).filter(|_| !profiles.is_empty()) {
        let format = match entry.format.as_deref() {
            _ if matches!(file.content, Content::Archive { .. }) => continue,
            _ if entry.bodies.is_some() || cordon_vendor_parsers::format_by_suffix(&file.path).is_some() => {
                PLC
            }
            Some(format) if crate::input::is_other_than_plc(&file.path) => format,
            Some(format) if names().any(|name| takes(name, format)) => format,
            _ => continue,
        };
        if !profiles.iter().any(|profile| takes(profile, format)) {
            (entry.status, entry.reason) = (Status::Skipped, Some("outside the chosen profile".to_owned()));
            (entry.bodies, entry.gaps, entry.notes) = Default::default();
            left_out.insert(file.path.clone());
        }
    }
    left_out
}
