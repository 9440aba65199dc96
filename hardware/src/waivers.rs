//! Other linters' waiver comments.

use std::ops::Range;

use cordon_findings::{Finding, Related, Source, Sources, Span};

/// Verilator's warning codes and slang's warning names, with the rule that each one waives.
const CODES: &[(&str, &str)] = &[
    ("LATCH", "inferred-latch"),
    ("inferred-latch", "inferred-latch"),
    ("MULTIDRIVEN", "multiple-drivers"),
    ("MULTIDRIVENPROC", "multiple-drivers"),
    ("UNDRIVEN", "undriven-signal"),
    ("undriven-net", "undriven-signal"),
    ("PINMISSING", "unconnected-input"),
    ("PINCONNECTEMPTY", "unconnected-input"),
    ("IMPLICIT", "implicit-net"),
    ("implicit-net", "implicit-net"),
    ("WIDTH", "width-truncation"),
    ("WIDTHTRUNC", "width-truncation"),
    ("width-trunc", "width-truncation"),
    ("SELRANGE", "index-out-of-range"),
    ("index-oob", "index-out-of-range"),
    ("sign-compare", "sign-mismatch"),
    ("CMPCONST", "constant-condition"),
    ("UNSIGNED", "constant-condition"),
    ("BLKSEQ", "blocking-in-sequential"),
    ("BLKANDNBLK", "blocking-in-sequential"),
    ("COMBDLY", "nonblocking-in-comb"),
    ("ALWCOMBORDER", "read-before-write"),
    ("UNOPTFLAT", "comb-loop"),
    ("CASEOVERLAP", "duplicate-condition"),
    ("case-dup", "duplicate-condition"),
    ("CASEX", "case-pragma-mismatch"),
    ("CASEINCOMPLETE", "case-pragma-mismatch"),
    ("UNUSED", "unused-control-input"),
    ("UNUSEDSIGNAL", "unused-control-input"),
];

/// Gives each finding the comment that covers it.
pub fn apply(findings: &mut [Finding], sources: &Sources) {
    let mut by_source = rustc_hash::FxHashMap::default();
    for finding in findings {
        let regions =
            by_source.entry(finding.span.source).or_insert_with(|| regions(&sources[finding.span.source]));
        let waives = |code: &str| {
            CODES.iter().any(|&(known, rule)| {
                code.eq_ignore_ascii_case(known) && finding.rule.id.strip_prefix("rtl/") == Some(rule)
            })
        };
        let covering = regions
            .iter()
            .find(|(code, range)| range.contains(&(finding.span.start as usize)) && waives(code));
        finding.pragma = covering.map(|(code, range)| Related {
            span: Span::new(finding.span.source, range.start..range.start),
            label: format!("lint_off {code}"),
        });
    }
}

/// Each code that a `lint_off` comment names, with the text up to its `lint_on` or `lint_restore`.
fn regions(source: &Source) -> Vec<(&str, Range<usize>)> {
    let text = source.text();
    let mut regions: Vec<(&str, Range<usize>)> = Vec::new();
    let mut saved = Vec::new();
    for at in memchr::memmem::find_iter(text.as_bytes(), "lint_") {
        let mut words = text[at..]
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
            .filter(|word| !word.is_empty());
        let (verb, code) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let first = if verb == "lint_restore" { saved.pop().unwrap_or(0) } else { 0 };
        match verb {
            _ if !["verilator", "slang"].iter().any(|tool| text[..at].trim_end().ends_with(tool)) => {}
            "lint_off" => regions.push((code, at..text.len())),
            "lint_save" => saved.push(regions.len()),
            "lint_on" | "lint_restore" => {
                let closed = regions[first..]
                    .iter_mut()
                    .filter(|(open, _)| verb == "lint_restore" || open.eq_ignore_ascii_case(code));
                closed.for_each(|(_, range)| range.end = range.end.min(at));
            }
            _ => {}
        }
    }
    regions
}
