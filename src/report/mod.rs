//! The report. Its JSON form is the public contract, and every other format is a view of the same value.

mod markdown;
mod sarif;
mod summary;
mod text;

use std::fmt;

pub use cordon_findings::Origin;
use cordon_findings::{Bodies, Rule, Severity, Status, Table};
use cordon_guidelines::Citation;
use cordon_models::Identity;
use serde::Serialize;
pub use summary::source_of;
pub use text::{code_line, columns, printable};

use crate::config::{FailOn, ProjectRequest};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Markdown,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub schema: u32,
    /// All that may differ between two equal runs.
    pub run: Run,
    pub tool: Tool,
    pub network: Network,
    pub complete: bool,
    pub verdict: Verdict,
    /// What went wrong that is no one file's gap. Each makes the report incomplete.
    pub problems: Vec<String>,
    pub settings: Settings,
    pub search: Search,
    pub model: ModelWork,
    pub files: Vec<FileEntry>,
    pub findings: Vec<FindingEntry>,
    /// The rules that the findings name.
    pub rules: Vec<RuleEntry>,
    pub tables: Vec<Table>,
}

impl Report {
    pub const SCHEMA: u32 = 1;

    /// Text holds colour codes, which the terminal layer drops where they are not wanted.
    pub fn render(&self, format: Format) -> serde_json::Result<String> {
        Ok(match format {
            Format::Text => text::render(self),
            Format::Markdown => markdown::render(self),
            Format::Json => serde_json::to_string_pretty(self)? + "\n",
            Format::Sarif => serde_json::to_string_pretty(&sarif::log(self))? + "\n",
        })
    }

    pub fn fails(&self) -> bool {
        self.findings.iter().any(|finding| self.settings.fail_on.fails(finding.severity))
    }
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub started: String,
    pub seconds: f64,
}

#[derive(Debug, Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub version: &'static str,
}

impl Tool {
    pub const THIS: Self = Self { name: "cordon", version: env!("CARGO_PKG_VERSION") };
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    Blocked,
    Allowlist,
    Unenforced,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Red,
    Yellow,
    Green,
}

impl Verdict {
    pub fn of(findings: &[FindingEntry], complete: bool) -> Self {
        match findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::High | Severity::Critical) => Self::Red,
            None if complete => Self::Green,
            _ => Self::Yellow,
        }
    }
}

/// What was in force, and what the audited tree asked for.
#[derive(Debug, Serialize)]
pub struct Settings {
    pub fail_on: FailOn,
    pub select: Vec<String>,
    pub ignore: Vec<String>,
    pub rules_run: usize,
    pub trusted: bool,
    pub project: Vec<ProjectRequest>,
}

/// How guidelines were searched for citations.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Search {
    None,
    Keywords,
    Hybrid,
}

#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum ModelWork {
    Off,
    NotInstalled,
    /// No finding was of a kind to patch.
    NotNeeded,
    Failed,
    Ran {
        #[serde(flatten)]
        identity: Identity,
        tried: usize,
        verified: usize,
    },
}

#[derive(Debug, Serialize)]
pub struct FileEntry {
    pub path: String,
    pub sha256: Option<String>,
    pub format: Option<&'static str>,
    pub lines: u32,
    pub status: Status,
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bodies: Option<Bodies>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<RemarkEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<RemarkEntry>,
}

impl FileEntry {
    pub fn has_gap(&self) -> bool {
        matches!(self.status, Status::Partial | Status::Unread)
    }
}

#[derive(Debug, Serialize)]
pub struct RemarkEntry {
    /// Set when the place is in another file, such as a member of the archive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

impl fmt::Display for RemarkEntry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(out, "{path}:{line}: {}", self.message),
            (None, Some(line)) => write!(out, "line {line}: {}", self.message),
            (_, None) => out.write_str(&self.message),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct FindingEntry {
    pub id: String,
    pub rule: &'static str,
    pub severity: Severity,
    pub confidence: f64,
    pub origin: Origin,
    pub state: State,
    pub message: String,
    pub cwe: &'static [u32],
    pub location: Place,
    pub label: Option<String>,
    pub related: Vec<RelatedEntry>,
    pub evidence: Vec<String>,
    pub help: Option<String>,
    pub citations: Vec<Citation>,
    pub fix: Option<FixEntry>,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    New,
}

/// Lines and columns count from 1, in characters. `end_column` is one past the last.
#[derive(Debug, Serialize)]
pub struct Place {
    pub path: String,
    pub line: u32,
    pub end_line: u32,
    pub column: u32,
    pub end_column: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    pub excerpt: Excerpt,
}

/// The code at a place, between the rest of its first and last lines. Long lines and spans are cut.
#[derive(Debug, Serialize)]
pub struct Excerpt {
    pub before: String,
    pub code: String,
    pub after: String,
}

impl Excerpt {
    /// The lines with other code in the middle.
    pub fn around(&self, code: &str) -> String {
        [&self.before, code, &self.after].concat()
    }
}

#[derive(Debug, Serialize)]
pub struct RelatedEntry {
    #[serde(flatten)]
    pub place: Place,
    pub label: String,
}

#[derive(Debug, Serialize)]
pub struct FixEntry {
    /// A model's patch is in the report only if the rules, run again, accepted it.
    pub origin: Origin,
    pub safe: bool,
    pub edits: Vec<EditEntry>,
}

#[derive(Debug, Serialize)]
pub struct EditEntry {
    #[serde(flatten)]
    pub place: Place,
    pub replacement: String,
}

#[derive(Debug, Serialize)]
pub struct RuleEntry {
    pub id: &'static str,
    pub title: &'static str,
    pub explanation: &'static str,
    pub severity: Severity,
    pub default: bool,
    pub cwe: &'static [u32],
    pub standards: &'static [&'static str],
}

impl RuleEntry {
    pub fn of(rule: &Rule) -> Self {
        let Rule { id, title, explanation, severity, default, cwe, standards, .. } = *rule;
        Self { id, title, explanation, severity, default, cwe, standards }
    }

    /// Such as `CWE-369` and `PLCopen CP8`.
    pub fn references(&self) -> Vec<String> {
        let weaknesses = self.cwe.iter().map(|number| format!("CWE-{number}"));
        weaknesses.chain(self.standards.iter().map(ToString::to_string)).collect()
    }
}
