//! The sentences that the views share.

use std::collections::BTreeSet;
use std::path::Path;

use cordon_findings::{Severity, Status};
use cordon_languages::analyzers::Standing;
use similar::TextDiff;

use super::{
    ChangeEntry, Exemption, FileEntry, FindingEntry, FixEntry, FixedEntry, Fixing, HistoryUse, Network,
    Origin, Report, State,
};
use crate::config::PROJECT_FILE;

pub const LIMITS: &str =
    "Rules find the faults that they describe. They cannot tell whether the code meets its specification.";

pub fn title(report: &Report) -> &'static str {
    if report.change.is_some() { "Cordon review" } else { "Cordon audit" }
}

pub fn verdict(report: &Report) -> String {
    let waived = match report.findings.iter().filter(|finding| finding.is_waived()).count() {
        0 => String::new(),
        count => format!(", {count} waived"),
    };
    format!("{}, {}{waived}", report.verdict.name(), if report.complete { "complete" } else { "incomplete" })
}

/// Each a label and its text.
pub fn lines(report: &Report) -> Vec<(&'static str, String)> {
    let mut lines = report.change.as_ref().map(change).unwrap_or_default();
    lines.push(("findings", findings(report)));
    let count = |state| report.findings.iter().filter(|finding| finding.state == state).count();
    if count(State::New) < report.findings.len() || !report.fixed.is_empty() {
        let [new, known, waived] = State::ALL.map(|state| (count(state), state.name()));
        lines.push(("states", tally([new, known, waived, (report.fixed.len(), "fixed")])));
    }
    if let HistoryUse::Failed { cause } = &report.history {
        lines.push(("history", format!("not used: {cause}")));
    }
    lines.extend(report.fixing.iter().flat_map(fixing).map(|line| ("fixes", line)));
    lines.push(("files", files(report)));
    let bodies = report.files.iter().filter_map(|file| file.bodies);
    let (read, total) =
        bodies.fold((0, 0), |(read, total), bodies| (read + bodies.read, total + bodies.total));
    if total > 0 {
        lines.push(("PLC bodies", format!("{read} of {total} read")));
    }
    let folders =
        report.files.iter().filter(|file| file.status == Status::Skipped && file.path.ends_with('/'));
    let folders: Vec<&str> = folders.map(|folder| folder.path.as_str()).collect();
    if !folders.is_empty() {
        lines.push(("not entered", folders.join(", ")));
    }
    let passed_over = report.files.iter().filter(|file| file.status == Status::Skipped);
    let suffixes = passed_over
        .filter_map(|file| Path::new(&file.path).extension().filter(|_| !file.path.ends_with('/')));
    let suffixes: BTreeSet<String> =
        suffixes.map(|suffix| format!(".{}", suffix.to_string_lossy().to_lowercase())).collect();
    if !suffixes.is_empty() {
        lines.push(("skipped kinds", Vec::from_iter(suffixes).join(" ")));
    }
    let settings = &report.settings;
    let listed = |verb: &str, patterns: &[String]| match patterns {
        [] => String::new(),
        _ => format!("; {verb} {}", patterns.join(", ")),
    };
    let (selected, ignored) = (listed("selected", &settings.select), listed("ignored", &settings.ignore));
    let profiles = listed("only on code of the profile", &settings.profiles);
    lines.push(("rules", format!("{} run{selected}{ignored}{profiles}", settings.rules_run)));
    let (missing, present): (Vec<_>, Vec<_>) =
        report.analyzers.iter().partition(|analyzer| analyzer.status == Standing::NotInstalled);
    lines.extend(present.iter().map(|analyzer| ("analyzer", analyzer.to_string())));
    let missing: Vec<&str> = missing.iter().map(|analyzer| analyzer.name.as_str()).collect();
    lines.extend(
        (!missing.is_empty()).then(|| ("analyzer", format!("not installed: {}", missing.join(", ")))),
    );
    for request in &settings.project {
        let asked =
            request.value.as_ref().map_or(request.key.clone(), |value| format!("{} = {value}", request.key));
        let answer =
            request.reason.as_ref().map_or("honoured".to_owned(), |reason| format!("not honoured: {reason}"));
        lines.push((PROJECT_FILE, format!("{asked} ({answer})")));
    }
    lines.extend(report.model.lines());
    lines.extend(report.run.models.iter().map(super::ModelUse::line));
    let network = match report.network {
        Network::Blocked => "blocked by the kernel",
        Network::Allowlist => "blocked by the kernel, but for the configured addresses",
        Network::Unenforced if report.model.servers().iter().any(|server| server.is_beyond_the_seal()) => {
            "unenforced: a model was offered the tools of an MCP server that has the network"
        }
        Network::Unenforced => "unenforced: this system cannot seal the process",
    };
    lines.push(("network", network.to_owned()));
    lines
}

fn findings(report: &Report) -> String {
    let count = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
    tally(Severity::ALL.map(|severity| (count(severity), severity.name())))
}

fn files(report: &Report) -> String {
    let count = |status| report.files.iter().filter(|file| file.status == status).count();
    let statuses = [Status::Read, Status::Partial, Status::Unread, Status::Skipped];
    let tally = tally(statuses.map(|status| (count(status), status.name())));
    match report.files.iter().map(|file| file.notes.len()).sum() {
        0 => tally,
        notes => format!("{tally}; notes, which `--format markdown` lists: {notes}"),
    }
}

pub(super) fn tally<'a>(counts: impl IntoIterator<Item = (usize, &'a str)>) -> String {
    let parts: Vec<_> = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

fn change(change: &ChangeEntry) -> Vec<(&'static str, String)> {
    let mut lines = vec![("change", change.description.clone())];
    lines.extend(change.renamed.iter().map(|(old, new)| ("renamed", format!("{old} to {new}"))));
    lines.extend((!change.deleted.is_empty()).then(|| ("deleted", some_of(&change.deleted))));
    let context = match change.context_gaps.as_slice() {
        [] => String::new(),
        gaps => format!("; not read whole, before or after: {}", some_of(gaps)),
    };
    lines.push(("context", format!("{} untouched files were analysed too{context}", change.context_files)));
    lines
}

fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 5;
    match names.split_at_checked(SHOWN) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// What `--fix` did, as lines.
pub fn fixing(fixing: &Fixing) -> Vec<String> {
    let count = fixing.applied.len();
    let done = match fixing.snapshot {
        Some(number) => format!("{count} applied; `cordon fix undo {number}` takes them back"),
        None if fixing.dry_run => format!("{count} would be applied; nothing was changed"),
        None => "none applied".to_owned(),
    };
    let left = fixing.left.iter().map(|left| format!("{} was left: {}", left.place, left.reason));
    std::iter::once(done).chain(left).collect()
}

/// Why a finding is in the report and cannot fail it.
pub fn standing(finding: &FindingEntry) -> Option<String> {
    let exempt = finding.exempt.map(|exemption| match exemption {
        Exemption::Baseline => "known: the baseline has it",
        Exemption::BeforeChange => "known: the change touches this code, but the fault was there before",
        Exemption::Model => "a model's finding does not fail the run",
        Exemption::Mended => "mended by this run",
    });
    finding.waiver.as_ref().map(ToString::to_string).or(exempt.map(str::to_owned))
}

pub fn fixed(entry: &FixedEntry) -> String {
    format!("{}:{} {}: {}", entry.path, entry.line, entry.rule, entry.message)
}

/// Every reason why a file was not read whole.
pub fn gaps(file: &FileEntry) -> Vec<String> {
    match file.gaps.as_slice() {
        [] => file.reason.iter().filter(|_| file.has_gap()).cloned().collect(),
        gaps => gaps.iter().map(ToString::to_string).collect(),
    }
}

/// Where in a guideline something stands.
pub fn source_of(document: &str, section: &str, page: Option<u32>) -> String {
    let page = page.map(|page| format!("page {page}")).unwrap_or_default();
    [document, section, &page].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

pub fn fix_title(fix: &FixEntry) -> &'static str {
    match fix.origin {
        Origin::Model => "a model's patch, which the rules accept; check that it does what you mean",
        _ if fix.safe => "a safe fix",
        _ => "a possible fix",
    }
}

/// Each line starts with `-`, `+` or a space.
pub fn diff(fix: &FixEntry) -> Vec<String> {
    let mut lines = Vec::new();
    for edit in &fix.edits {
        let excerpt = &edit.place.excerpt;
        let (old, new) = (excerpt.around(&excerpt.code), excerpt.around(&edit.replacement));
        let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
        let changes = TextDiff::from_slices(&old, &new);
        lines.extend(changes.iter_all_changes().map(|change| format!("{} {}", change.tag(), change.value())));
    }
    lines
}
