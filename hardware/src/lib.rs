//! Verilog and SystemVerilog elaboration, analyses and rules.

mod analysis;
mod cells;
mod elaborate;
mod ir;
mod ledger;
mod library;
mod rules;
mod syntax;
mod tables;
mod waivers;
mod words;

use cordon_findings::{Outcome, Rule, Selection, Sources, guard};
pub use library::FileList;

/// What the user may say about a design. The defaults need no set-up.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub selection: Selection,
    /// Modules to elaborate from. Empty means every module that nothing instantiates.
    pub tops: Vec<String>,
    /// Folders searched first for included files, as source paths.
    pub include_dirs: Vec<String>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Signals that hold secrets, beside those whose names say so.
    pub secrets: Vec<String>,
    /// Signals that are locks, beside those whose names say so.
    pub locks: Vec<String>,
}

pub fn rules() -> &'static [&'static Rule] {
    rules::RULES
}

/// The format that a file name alone promises.
pub fn format_by_suffix(path: &str) -> Option<&'static str> {
    match cordon_findings::suffix(path).as_str() {
        "v" | "vh" | "vp" | "vg" | "vlog" | "verilog" => Some("verilog"),
        "sv" | "svh" | "svp" | "sva" | "svi" => Some("systemverilog"),
        _ => None,
    }
}

/// Audits every Verilog and SystemVerilog file among the sources.
pub fn audit(sources: &Sources, options: &Options) -> Outcome {
    let herd = bumpalo_herd::Herd::new();
    let mut ledger = ledger::Ledger::default();
    let library = library::Library::load(sources, options, &herd, &mut ledger);
    let elaborated = elaborate::elaborate(&library, &options.tops, herd.get(), &mut ledger);
    let design = analysis::Design::new(&library, options, elaborated);
    let mut findings = rules::run(&design, &options.selection, &mut ledger);
    waivers::apply(&mut findings, sources);
    let tables = guard(|| tables::tables(&design));
    let cut = format!("signals are not followed past the first {} instances", analysis::MAX_INSTANCES);
    let crash = tables.as_ref().err().map(|crash| format!("the clock domains were not listed: {crash}"));
    for message in design.tree().is_cut.then_some(cut).into_iter().chain(crash) {
        design.tops.iter().for_each(|&top| ledger.gap(design.view(top).definition.name.span, &message));
    }
    Outcome { findings, coverage: ledger.into_coverage(sources), tables: tables.unwrap_or_default() }
}
