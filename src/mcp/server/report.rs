//! A view of the report for a program that pays for every word.

use std::collections::HashMap;
use std::path::Path;

use cordon_findings::{Severity, Source, Sources, Status};
use schemars::JsonSchema;
use serde::Serialize;

use crate::report::{
    FileEntry, FindingEntry, FixEntry, Network, Origin, Report, State, Verdict, model, summary,
};

#[derive(Serialize, JsonSchema)]
pub struct Outcome {
    /// Of the whole audit, however little of it this result holds. Only green means clean.
    #[schemars(with = "String", extend("enum" = ["red", "yellow", "green"]))]
    verdict: Verdict,
    /// False if something that should have been audited was not: see `gaps` and `problems`.
    complete: bool,
    /// Whether a finding is at or above the severity that fails a run.
    fails: bool,
    total_findings: usize,
    /// What was read, and what ran.
    summary: String,
    #[schemars(with = "String", extend("enum" = ["blocked", "allowlist", "unenforced"]))]
    network: Network,
    /// The folder that paths start from.
    root: String,
    problems: Vec<String>,
    gaps: Vec<Gap>,
    /// Worst first, and those of a model last.
    findings: Vec<Finding>,
    /// Gone since the last run, or removed by the change.
    fixed: Vec<String>,
    /// In a review, what changes in PLC logic.
    logic_changes: Vec<String>,
}

/// A file that was not read whole.
#[derive(Serialize, JsonSchema)]
pub struct Gap {
    path: String,
    #[schemars(with = "String", extend("enum" = ["partial", "unread"]))]
    status: Status,
    reason: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Finding {
    id: String,
    rule: String,
    #[schemars(with = "String", extend("enum" = ["critical", "high", "medium", "low"]))]
    severity: Severity,
    confidence: f64,
    #[schemars(with = "String", extend("enum" = ["rule", "analyzer", "model"]))]
    origin: Origin,
    #[schemars(with = "String", extend("enum" = ["new", "known", "waived"]))]
    state: State,
    message: String,
    cwe: Vec<u32>,
    path: String,
    line: u32,
    end_line: u32,
    /// The place as the engineering tool names it.
    symbol: Option<String>,
    /// A secret is shown as asterisks.
    code: String,
    /// Other places, evidence, guideline clauses, and what a model said.
    notes: Vec<String>,
    help: Option<String>,
    /// It has not been applied.
    fix: Option<Fix>,
}

#[derive(Serialize, JsonSchema)]
struct Fix {
    /// False if it may change behaviour, so that someone must check it.
    safe: bool,
    /// For `git apply` in `root`. There is none for a file in an archive.
    diff: Option<String>,
    /// The same change. Lines and columns count from 1, in characters, and `end_column` is one past the last.
    edits: Vec<Edit>,
}

#[derive(Serialize, JsonSchema)]
struct Edit {
    path: String,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    replacement: String,
}

pub type Texts<'a> = HashMap<&'a str, &'a Source>;

impl Outcome {
    /// `shown` has its secrets masked.
    pub fn of(root: &Path, report: &Report, shown: &Sources) -> Self {
        let lines = summary::lines(report).into_iter().map(|(label, text)| format!("\n{label}: {text}"));
        let texts: Texts = shown.iter().map(|source| (source.path(), source)).collect();
        let logic = report.tables.iter().filter(|table| table.kind == "logic-changes");
        Self {
            verdict: report.verdict,
            complete: report.complete,
            fails: report.fails(),
            total_findings: report.findings.len(),
            summary: format!("verdict: {}{}", summary::verdict(report), String::from_iter(lines)),
            network: report.network,
            root: root.display().to_string(),
            problems: report.problems.clone(),
            gaps: Gap::all(&report.files),
            findings: report.findings.iter().map(|entry| Finding::of(entry, &texts)).collect(),
            fixed: report.fixed.iter().map(summary::fixed).collect(),
            logic_changes: logic.flat_map(|table| &table.rows).map(|row| row.join(", ")).collect(),
        }
    }
}

impl Gap {
    pub fn all(files: &[FileEntry]) -> Vec<Self> {
        let gap = |file: &FileEntry| Self {
            path: file.path.clone(),
            status: file.status,
            reason: file.reason.clone(),
        };
        files.iter().filter(|file| file.has_gap()).map(gap).collect()
    }
}

impl Finding {
    fn of(entry: &FindingEntry, texts: &Texts) -> Self {
        let FindingEntry {
            id, rule, severity, confidence, origin, state, message, cwe, location, help, ..
        } = entry.clone();
        let related = entry.related.iter().map(|other| format!("{}: {}", other.place, other.label));
        let cited = entry.citations.iter().map(|cited| {
            format!(
                "{}: \"{}\"",
                summary::source_of(&cited.document, &cited.section, cited.page),
                cited.quote
            )
        });
        let said = model::remarks(entry).into_iter().map(|(label, text)| format!("{label}: {text}"));
        let notes = summary::standing(entry).into_iter().chain(related).chain(entry.evidence.iter().cloned());
        Self {
            id,
            rule,
            severity,
            confidence,
            origin,
            state,
            message,
            cwe,
            code: location.excerpt.around(&location.excerpt.code),
            path: location.path,
            line: location.line,
            end_line: location.end_line,
            symbol: location.symbol,
            notes: notes.chain(cited).chain(said).collect(),
            help,
            fix: entry.fix.as_ref().map(|fix| Fix::of(entry, fix, texts)),
        }
    }
}

impl Fix {
    fn of(entry: &FindingEntry, fix: &FixEntry, texts: &Texts) -> Self {
        let edits = fix.edits.iter().map(|edit| Edit {
            path: edit.place.path.clone(),
            line: edit.place.line,
            column: edit.place.column,
            end_line: edit.place.end_line,
            end_column: edit.place.end_column,
            replacement: edit.replacement.clone(),
        });
        Self {
            safe: crate::fix::is_safe(entry, fix),
            diff: super::diff::of(fix, texts),
            edits: edits.collect(),
        }
    }
}
