//! One reader for each PLC export format, all producing the project model of `cordon-plc`.
//!
//! [`read`] recognises each file by its content, reads it on its own, and then gathers the files into projects.

mod bandr;
mod binary;
mod codesys;
mod file;
mod format;
mod lower;
mod omron;
mod openplc;
mod plain;
mod plcopen;
mod rockwell;
mod schneider;
mod scope;
mod siemens;
mod text;
mod tree;
pub mod views;
mod xml;

pub use binary::{Binary, open_binary};
use cordon_findings::{Coverage, Outcome, Source, SourceId, Sources, guard};
use cordon_plc::Project;
pub use format::format_by_suffix;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::file::File;
use crate::scope::Part;
use crate::tree::Tree;

#[derive(Debug, Default)]
pub struct Reading {
    pub projects: Vec<Project>,
    pub outcome: Outcome,
}

/// Reads every source that is PLC material, and leaves the others out of the coverage.
pub fn read(sources: &Sources) -> Reading {
    let tree = Tree::new(sources);
    let archives: FxHashSet<SourceId> = sources.iter().filter_map(Source::archive).collect();
    let all: Vec<&Source> = sources.iter().filter(|source| !archives.contains(&source.id())).collect();
    let files: Vec<ReadFile> =
        all.into_par_iter().with_max_len(1).filter_map(|source| read_file(source, &tree)).collect();
    let (mut outcome, mut parts) = (Outcome::default(), Vec::new());
    for file in files {
        for member in file.members {
            outcome.cover(member, Coverage::new(file.coverage.format));
        }
        outcome.cover(file.source, file.coverage);
        parts.extend(file.parts);
    }
    Reading { projects: scope::gather(parts, sources), outcome }
}

struct ReadFile {
    source: SourceId,
    coverage: Coverage,
    parts: Vec<Part>,
    /// The other files that were read as part of this one.
    members: Vec<SourceId>,
}

fn read_file(source: &Source, tree: &Tree) -> Option<ReadFile> {
    let format = format::recognise(source, tree)?;
    let mut file = File::new(source, tree, format.name, format.dialect);
    let (coverage, parts) = match guard(|| format.read(&mut file)) {
        Ok(Ok(parts)) => (file.coverage, parts),
        Ok(Err(malformed)) => (Coverage::unread(format.name, malformed.span, malformed.cause), Vec::new()),
        Err(crash) => (Coverage::unread(format.name, None, crash.to_string()), Vec::new()),
    };
    Some(ReadFile { source: source.id(), coverage, parts, members: file.members })
}
