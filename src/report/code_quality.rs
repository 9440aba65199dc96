//! The report as GitLab's Code Quality artifact. That has no way to say "incomplete", so each gap is an entry too.

use std::collections::HashMap;

use cordon_findings::Severity;
use serde_json::{Value, json};

use super::{Origin, Report, printable, summary};
use crate::files;

const GAP: &str = "cordon/not-audited";

/// Waived findings are left out, as an entry cannot be marked so.
pub fn entries(report: &Report) -> Value {
    // GitLab shows one entry for each fingerprint, and compares them with the target branch's.
    let mut seen: HashMap<String, u32> = HashMap::new();
    let mut entry = |check: &str, identity: &str, severity: &str, path: &str, line: u32, text: String| {
        let count = seen.entry(identity.to_owned()).and_modify(|count| *count += 1).or_default();
        json!({
            "description": printable(&text),
            "check_name": check,
            "fingerprint": files::sha256(format!("{identity}\0{count}").as_bytes())[..32],
            "severity": severity,
            "location": {"path": path, "lines": {"begin": line.max(1)}},
        })
    };
    let mut entries = Vec::new();
    for problem in &report.problems {
        entries.push(entry(GAP, problem, "major", ".", 1, format!("The audit is incomplete: {problem}")));
    }
    for file in report.files.iter().filter(|file| file.has_gap()) {
        let path = file.path.trim_end_matches('/');
        for (index, gap) in summary::gaps(file).into_iter().enumerate() {
            let line = file.gaps.get(index).filter(|gap| gap.path.is_none()).and_then(|gap| gap.line);
            // With its hash, a change to a file that cannot be read shows as new.
            let identity = format!("{path}\0{}", file.sha256.as_deref().unwrap_or(&gap));
            entries.push(entry(
                GAP,
                &identity,
                "major",
                path,
                line.unwrap_or(1),
                format!("Not audited: {gap}"),
            ));
        }
    }
    for finding in report.findings.iter().filter(|finding| !finding.is_waived()) {
        let place = &finding.location;
        // A member of an archive is no file of the repository.
        let archive = report.files.iter().find(|file| file.holds(&place.path) && file.path != place.path);
        let (path, line) = archive.map_or((&place.path, place.line), |file| (&file.path, 1));
        let within = archive.map(|_| place.to_string()).into_iter().chain(place.symbol.clone());
        let by = (finding.origin == Origin::Model).then(|| "a model's finding".to_owned());
        let text = match within.chain(by).collect::<Vec<_>>().join(", ") {
            remarks if remarks.is_empty() => finding.message.clone(),
            remarks => format!("{} ({remarks})", finding.message),
        };
        entries.push(entry(&finding.rule, &finding.id, severity(finding.severity), path, line, text));
    }
    entries.into()
}

fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "blocker",
        Severity::High => "critical",
        Severity::Medium => "major",
        Severity::Low => "minor",
    }
}
