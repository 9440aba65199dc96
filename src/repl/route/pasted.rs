//! Tells pasted code from a request.

use std::path::PathBuf;

use super::sentence::pattern;
use super::words::any;
use super::{Intent, Mode, Run};
use crate::worker::{Change, Scope};

const FENCE: &str = "```";
/// The name of code that was no whole unit.
pub const FRAGMENT: &str = "fragment";
const UNKNOWN_LANGUAGE: &str = "the language of that cannot be told; put it between two lines of ```, and name it on the first, as in ```python";

/// What a line of code has, and a sentence does not.
const CODE: &str = any!(
    r":=|[;{}]$|^always\w* *@|\bend(module|_\w+)\b|\bEND_\w+",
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
pub fn run(text: &str, mode: Mode) -> Option<Intent> {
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
        text => match name_of(tag).or_else(|| guessed_name(&text).map(str::to_owned)) {
            Some(name) => whole(name, text),
            None => return Some(Intent::Declined(UNKNOWN_LANGUAGE.to_owned())),
        },
    };
    Some(Intent::Run(Run {
        scope,
        is_dedup: mode == Mode::Dedup && !is_diff,
        profile: None,
        then_fix: false,
    }))
}

/// A few lines lack the imports and keywords by which a whole file is known.
fn guessed_name(code: &str) -> Option<&'static str> {
    const SIGNS: [(&str, &str); 6] = [
        ("snippet.sv", r"\b(always(_\w+)? *(@|begin)|assign \w[^;]*=|(pos|neg)edge \w)"),
        ("snippet.js", r"\b(let|var) \w+ =|=>|===|\b(document|console|req|res)\."),
        ("snippet.java", r"\bString \w|\bnew [A-Z]\w*\(|\bSystem\."),
        ("snippet.php", r"\$_(GET|POST|REQUEST)\b"),
        ("snippet.c", r"(?m)\b(char|int|void|long|unsigned|struct|\w+_t)[ *]+\w.*[;{]|\w\(.*\);\s*$"),
        ("snippet.py", r"(?m)^\s*([\w.\[\]]+ = \S.*|[\w.]+\(.*\)|(if|for|while|with) .*:)$"),
    ];
    let is_st = pattern(r":=|(?i)\bEND_\w").is_match(code);
    let by_sign = || SIGNS.iter().find(|(_, sign)| pattern(sign).is_match(code)).map(|&(name, _)| name);
    Some(crate::input::snippet_name(code)).filter(|&name| name != "snippet.st" || is_st).or_else(by_sign)
}

/// Statements are put in the unit that their language needs. It starts on their first line, so that numbers hold.
fn whole(name: String, code: String) -> Scope {
    let suffix = cordon_findings::suffix(&name);
    let (unit, start, end) = match suffix.as_str() {
        "st" => (
            r"(?im)^\s*(PROGRAM|FUNCTION\w*|TYPE|INTERFACE|CONFIGURATION|NAMESPACE|VAR_GLOBAL)\b",
            "PROGRAM Pasted ",
            "END_PROGRAM\n",
        ),
        "v" | "sv" => (r"\b(module|package|interface)\s+\w", "module pasted; ", "endmodule\n"),
        "php" => (r"<\?", "<?php ", ""),
        _ => ("", "", ""),
    };
    match pattern(unit).is_match(&code) {
        true => Scope::Snippet { name: Some(name), text: code },
        false => {
            Scope::Snippet { name: Some(format!("{FRAGMENT}.{suffix}")), text: format!("{start}{code}{end}") }
        }
    }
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
