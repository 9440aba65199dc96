//! Tells pasted code from a request.

use std::path::PathBuf;

use super::sentence::pattern;
use super::words::any;
use super::{Mode, Run};
use crate::worker::{Change, Scope};

const FENCE: &str = "```";

/// What a line of code has, and a sentence does not.
const CODE: &str = any!(
    r":=|[;{}]$|\bend(module|_\w+)\b|\bEND_\w+",
    r"^(#include|#!|<\??\w|(def|class) \w+.*:$|import [\w.]+$|[\w.\[\]]+ = \S|[\w.]+\(.*\)$)",
);
/// A request that stands above the code, or before it.
const LEAD: &str = any!(
    r"(?i)\A(please |can you |could you )?(check|audit|review|scan|dedup|look|find|any|is|are|what|here)\b[\w ',]*[:?.]?\n",
    r"\A(check|audit|review|scan)( this)?( code)?: +",
);

/// Whether a fence is still open. That is how code is entered on a terminal that does not mark a paste.
pub fn is_unfinished(text: &str) -> bool {
    text.matches(FENCE).count() % 2 == 1
}

/// `None` if the text is no code.
pub fn run(text: &str, mode: Mode) -> Option<Run> {
    let text = text.replace("\r\n", "\n");
    let (tag, code) = match pattern(r"(?s)```(?:([^\n`]*)\n)?(.*?)```").captures(&text) {
        Some(fenced) => (fenced.get(1).map_or("", |tag| tag.as_str().trim()), fenced[2].to_owned()),
        None if text.contains('\n') || pattern(CODE).is_match(&text) => {
            ("", pattern(LEAD).replace(&text, "").into_owned())
        }
        None => return None,
    };
    let is_diff = pattern(r"(?m)^--- .*\n\+\+\+ .*\n@@ ").is_match(&code);
    let scope = match format!("{}\n", code.trim_end_matches('\n')) {
        diff if is_diff => Scope::Change(PathBuf::from("."), Change::PatchText(diff)),
        text => Scope::Snippet { name: name_of(tag), text },
    };
    Some(Run { scope, is_dedup: mode == Mode::Dedup && !is_diff, profile: None, then_fix: false })
}

/// A fence's tag is a language, a suffix or a file's name.
fn name_of(tag: &str) -> Option<String> {
    let lower = tag.to_lowercase();
    let suffix = match lower.as_str() {
        "verilog" => "v",
        "systemverilog" => "sv",
        "st" => return Some("snippet.st".to_owned()),
        name => cordon_languages::Profile::named(name).map_or(name, |language| language.suffixes[0]),
    };
    [tag.to_owned(), format!("snippet.{suffix}")].into_iter().find(|name| crate::input::may_be_code(name))
}
