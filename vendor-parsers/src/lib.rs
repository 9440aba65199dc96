//! One reader for each PLC export format, all producing the project model of `cordon-plc`.

mod binary;

pub use binary::{Binary, open_binary};
use cordon_findings::{Coverage, Outcome, Sources};
use cordon_plc::Project;

#[derive(Debug, Default)]
pub struct Reading {
    pub projects: Vec<Project>,
    pub outcome: Outcome,
}

/// Reads every source that is PLC material, and leaves the others out of the coverage.
pub fn read(sources: &Sources) -> Reading {
    let mut reading = Reading::default();
    for source in sources.iter() {
        if let Some(format) = format_by_suffix(source.path()) {
            reading.outcome.cover(source.id(), Coverage::unread(format, None, "this format is not read yet"));
        }
    }
    reading
}

/// The format of a file whose suffix always means PLC code.
pub fn format_by_suffix(path: &str) -> Option<&'static str> {
    match binary::suffix(path).as_str() {
        "l5x" => Some("l5x"),
        "tcpou" => Some("twincat"),
        _ => None,
    }
}
