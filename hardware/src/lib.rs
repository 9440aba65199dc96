//! Verilog and SystemVerilog elaboration, analyses and rules.

use cordon_findings::{Coverage, Outcome, Rule, Selection, Sources};

/// What the user may say about a design. The defaults need no set-up.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub selection: Selection,
    /// Whether waiver comments in the audited files are honoured.
    pub trust_tree: bool,
    /// Modules to elaborate from. Empty means every module that nothing instantiates.
    pub tops: Vec<String>,
    /// Folders searched first for included files, as source paths.
    pub include_dirs: Vec<String>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
}

pub fn rules() -> &'static [&'static Rule] {
    &[]
}

/// The format that a file name alone promises.
pub fn format_by_suffix(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "v" | "vh" => Some("verilog"),
        "sv" | "svh" => Some("systemverilog"),
        _ => None,
    }
}

/// Audits every Verilog and SystemVerilog file among the sources.
pub fn audit(sources: &Sources, _options: &Options) -> Outcome {
    let mut outcome = Outcome::default();
    for source in sources.iter() {
        if let Some(format) = format_by_suffix(source.path()) {
            outcome.cover(source.id(), Coverage::unread(format, None, "this build has no Verilog front end"));
        }
    }
    outcome
}
