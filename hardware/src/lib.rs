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
mod twins;
mod waivers;
mod words;

use analysis::Design;
use bumpalo_herd::Herd;
use cordon_findings::{Finding, Outcome, Rule, Selection, Sources, guard};
use ledger::Ledger;
pub use library::FileList;
use library::{Library, Readings};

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
    let (herd, mut ledger) = (Herd::new(), Ledger::default());
    let library = Library::of(Readings::of(sources, options, &herd), &mut ledger);
    let design = design(&library, options, &herd, &mut ledger);
    let findings = rules::run(&design, &options.selection, &mut ledger);
    outcome(&design, findings, ledger)
}

/// Audits the two sides of a change. Each gets the outcome that it would get alone, but a file that the change does not
/// bear on is parsed once, and such a module is checked once.
pub fn audit_both([first, second]: [&Sources; 2], options: &Options) -> [Outcome; 2] {
    let (herd, mut ledgers) = (Herd::new(), <[Ledger; 2]>::default());
    let first = Readings::of(first, options, &herd);
    let (second, edited) = first.other_side(second, options, &herd);
    let [own, other] = &mut ledgers;
    let (first, second) = (Library::of(first, own), Library::of(second, other));
    let (first, second) =
        rayon::join(|| design(&first, options, &herd, own), || design(&second, options, &herd, other));
    let twins = twins::Twins::new(&second, &first, edited.as_ref());
    let [found, found_again] = rules::run_on_both([&first, &second], twins, &options.selection, &mut ledgers);
    let [own, other] = ledgers;
    // Each design is moved, so that the two are also freed side by side.
    rayon::join(move || outcome(&first, found, own), move || outcome(&second, found_again, other)).into()
}

fn design<'a>(
    library: &'a Library<'a>,
    options: &'a Options,
    herd: &'a Herd,
    ledger: &mut Ledger,
) -> Design<'a> {
    Design::new(library, options, elaborate::elaborate(library, &options.tops, herd.get(), ledger))
}

fn outcome<'a>(design: &'a Design<'a>, mut findings: Vec<Finding>, mut ledger: Ledger) -> Outcome {
    let sources = design.library.sources;
    waivers::apply(&mut findings, sources);
    let tables = guard(|| tables::tables(design));
    let cut = format!("signals are not followed past the first {} instances", analysis::MAX_INSTANCES);
    let crash = tables.as_ref().err().map(|crash| format!("the clock domains were not listed: {crash}"));
    for message in design.tree().is_cut.then_some(cut).into_iter().chain(crash) {
        design.tops.iter().for_each(|&top| ledger.gap(design.view(top).definition.name.span, &message));
    }
    Outcome { findings, coverage: ledger.into_coverage(sources), tables: tables.unwrap_or_default() }
}
