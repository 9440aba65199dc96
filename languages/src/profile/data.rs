//! The format of the files in `profiles/`, and of the library models in rule files.
//!
//! A file has `[sections]` of `key: value` entries. An entry goes on over lines that are indented further, and a line
//! that starts with `//` is a comment.
//!
//! | Section | Key | Value |
//! |---|---|---|
//! | `roles` | A [`Role`](super::Role) | Node kinds |
//! | `definitions` | Node kinds | What they define, and a [selector](super::selector) for the name |
//! | `names` | Node kinds | A selector for the part that holds the name, as `b` in `a.b` |
//! | `calls`, `imports` | Node kinds | A selector for the callee, or the module |
//! | `settings` | A name | Words |
//! | `lowering` | Node kinds | A template for the data-flow engine's form of the node |
//! | `library` | Library names | What they do with data |
//!
//! Node kinds may be followed by `if SELECTOR`. The first entry that applies is used.

pub fn section(data: &'static str, name: &str) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    let body = data.split_once(&format!("[{name}]\n")).map_or("", |(_, rest)| rest);
    entries(body.split_once("\n[").map_or(body, |(own, _)| own))
}

pub fn entries(text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut rest = text;
    let blocks = std::iter::from_fn(move || {
        let mut lines = rest.split_inclusive('\n');
        let first = lines.next()?;
        let goes_on = |line: &&str| !first.trim().is_empty() && indent(line) > indent(first);
        let block;
        (block, rest) = rest.split_at(first.len() + lines.take_while(goes_on).map(str::len).sum::<usize>());
        Some(block.trim())
    });
    blocks.filter(|block| !block.is_empty() && !block.starts_with("//")).map(|block| {
        let colon = block.match_indices(':').find(|(at, _)| block[at + 1..].starts_with([' ', '\n']));
        let (at, _) = colon.unwrap_or_else(|| panic!("no `: ` in the entry `{block}`"));
        (&block[..at], block[at + 1..].trim_start())
    })
}

/// The words of one entry in `[settings]`.
pub fn setting(data: &'static str, name: &str) -> Vec<&'static str> {
    let entries = section(data, "settings").filter(|&(key, _)| key == name);
    entries.flat_map(|(_, words)| words.split_whitespace()).collect()
}
