//! The sentences that the text and Markdown views share.

use std::collections::BTreeSet;
use std::path::Path;

use cordon_findings::{Severity, Status};
use similar::TextDiff;

use super::{FileEntry, FixEntry, ModelWork, Network, Origin, Report, Verdict};
use crate::config::PROJECT_FILE;

pub const LIMITS: &str =
    "Rules find the faults that they describe. They cannot tell whether the code meets its specification.";

pub fn verdict(report: &Report) -> String {
    let colour = match report.verdict {
        Verdict::Red => "red",
        Verdict::Yellow => "yellow",
        Verdict::Green => "green",
    };
    format!("{colour}, {}", if report.complete { "complete" } else { "incomplete" })
}

/// Each a label and its text.
pub fn lines(report: &Report) -> Vec<(&'static str, String)> {
    let mut lines = vec![("findings", findings(report)), ("files", files(report))];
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
    lines.push(("rules", format!("{} run{selected}{ignored}", settings.rules_run)));
    for request in &settings.project {
        let asked =
            request.value.as_ref().map_or(request.key.clone(), |value| format!("{} = {value}", request.key));
        let answer =
            request.reason.as_ref().map_or("honoured".to_owned(), |reason| format!("not honoured: {reason}"));
        lines.push((PROJECT_FILE, format!("{asked} ({answer})")));
    }
    lines.push(("model", model(&report.model)));
    let network = match report.network {
        Network::Blocked => "blocked by the kernel",
        Network::Allowlist => "blocked by the kernel, but for the configured endpoint",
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

fn tally(counts: [(usize, &str); 4]) -> String {
    let parts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

fn model(work: &ModelWork) -> String {
    match work {
        ModelWork::Off => "switched off".to_owned(),
        ModelWork::NotInstalled => {
            "none installed; `--pull starter` adds verified patches and guideline search by meaning"
                .to_owned()
        }
        ModelWork::NotNeeded => "not run, as there was nothing for it to patch".to_owned(),
        ModelWork::Failed => "failed".to_owned(),
        ModelWork::Ran { identity, tried, verified } => {
            format!(
                "{} on {}; {verified} of {tried} patches passed the rules",
                identity.name, identity.ran_on
            )
        }
    }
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
