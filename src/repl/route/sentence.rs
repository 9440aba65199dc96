//! A request, with its paths set aside so that a file called `fix.py` asks for nothing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;

use super::words;

/// Stands for a path in the text.
const PATH: &str = "PATH";

pub struct Sentence {
    /// In lower case, with no punctuation and no courtesies.
    text: String,
    /// As typed, but for the paths.
    pub words: Vec<String>,
    pub paths: Vec<PathBuf>,
}

/// The patterns are constants, and each is compiled when it is first used.
pub fn pattern(source: &str) -> Arc<Regex> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    let compile = || Arc::new(Regex::new(source).expect("a valid pattern"));
    COMPILED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(source.to_owned())
        .or_insert_with(compile)
        .clone()
}

fn whole_word(alternatives: &[&str]) -> Arc<Regex> {
    pattern(&format!("^({PATH}|{})$", alternatives.join("|")))
}

/// Quotes and a backslash keep a space in a word. An apostrophe within a word is no quote.
pub fn split(line: &str) -> Vec<String> {
    let word = pattern(r#""([^"]+)"|'([^']+)'|`([^`]+)`|((?:\\ |\S)+)"#);
    let inner = |found: regex::Captures| {
        found.iter().skip(1).flatten().next().map(|part| part.as_str().replace("\\ ", " "))
    };
    word.captures_iter(line).filter_map(inner).collect()
}

/// With `~` as the home folder.
pub fn path_of(word: &str) -> PathBuf {
    let below_home = word.strip_prefix("~/").zip(std::env::home_dir());
    below_home.map_or_else(|| word.into(), |(below, home)| home.join(below))
}

/// With no punctuation around it.
fn bare(word: &str) -> &str {
    word.trim_start_matches(['(', '@']).trim_end_matches([',', '.', ';', ':', '?', '!', ')'])
}

/// A folder may be called `security`, and "check for security bugs" does not mean that folder.
fn may_be_a_path(all: &[String], index: usize) -> bool {
    let word = |index: usize| all.get(index).map(|word| bare(word).to_lowercase()).unwrap_or_default();
    let (before, after) = (word(index.wrapping_sub(1)), word(index + 1));
    !whole_word(&[words::PLAIN, words::ORDINARY]).is_match(&word(index))
        || ["folder", "directory"].contains(&after.as_str())
        || (pattern(words::BEFORE_A_PATH).is_match(&before) && ["", "for", "and"].contains(&after.as_str()))
}

impl Sentence {
    pub fn new(line: &str, exists: &dyn Fn(&Path) -> bool) -> Self {
        let (mut text, mut words, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        let all = if exists(&path_of(line)) { vec![line.to_owned()] } else { split(line) };
        for (index, word) in all.iter().enumerate() {
            let names = [word, bare(word)].into_iter().filter(|name| !name.is_empty());
            match names.map(path_of).find(|path| exists(path)).filter(|_| may_be_a_path(&all, index)) {
                Some(path) => {
                    paths.push(path);
                    text.push(PATH.to_owned());
                }
                None if bare(word).is_empty() => {}
                None => {
                    text.push(bare(word).trim_start_matches("--").to_lowercase().replace(['\'', '’'], ""));
                    words.push(bare(word).to_owned());
                }
            }
        }
        let without = |text: String, unwanted| pattern(unwanted).replace_all(&text, "").trim().to_owned();
        Self {
            text: [words::COURTESY, words::NO_FIXES].into_iter().fold(text.join(" "), without),
            words,
            paths,
        }
    }

    pub fn has(&self, source: &str) -> bool {
        pattern(source).is_match(&self.text)
    }

    /// The first group that took part in a match.
    pub fn part(&self, source: &str) -> Option<&str> {
        Some(pattern(source).captures(&self.text)?.iter().skip(1).flatten().next()?.as_str())
    }

    /// As [`Self::part`], for every match, overlapping ones too.
    pub fn parts(&self, source: &str) -> Vec<&str> {
        let pattern = pattern(source);
        let starts = [0].into_iter().chain(self.text.match_indices(' ').map(|(at, _)| at + 1));
        starts
            .filter_map(|start| {
                Some(pattern.captures_at(&self.text, start)?.iter().skip(1).flatten().next()?.as_str())
            })
            .collect()
    }

    /// As [`Self::part`], for one word, in the letter case in which it was typed.
    pub fn typed(&self, source: &str) -> Option<String> {
        match self.part(source)? {
            PATH => Some(self.paths.first()?.to_string_lossy().into_owned()),
            part => self.words.iter().find(|word| word.to_lowercase() == part).cloned(),
        }
    }

    /// The words that match none of the alternatives, and are no paths.
    pub fn others(&self, alternatives: &[&str]) -> Vec<&str> {
        let known = whole_word(alternatives);
        self.text.split(' ').filter(|word| !word.is_empty() && !known.is_match(word)).collect()
    }

    pub fn is_all(&self, alternatives: &[&str]) -> bool {
        self.others(alternatives).is_empty()
    }

    pub fn names_a_rule(&self) -> bool {
        self.words.iter().any(|word| crate::catalogue::find(word).is_ok())
    }

    /// The kind of code that it names.
    pub fn profile(&self) -> Option<&'static str> {
        let named = |word: &str| match word {
            "rtl" | "systemverilog" | "hdl" | "fpga" => Some(crate::profiles::VERILOG),
            "ladder" => Some(crate::profiles::PLC),
            "c++" => Some("cpp"),
            "c#" => Some("csharp"),
            "js" => Some("javascript"),
            "golang" => Some("go"),
            "bash" => Some("shell"),
            "go" if !self.has(r"\bgo (code|files?|sources?|only)\b|(only|profile|profile to|on) go$") => None,
            word => crate::profiles::named(word).ok(),
        };
        let words: Vec<&str> = [""].into_iter().chain(self.text.split(' ')).chain([""]).collect();
        let is_a_kind =
            |near: &&[&str]| near[0] != "for" && pattern(words::AFTER_A_PROFILE).is_match(near[2]);
        let mut all = words.windows(3).filter(is_a_kind).filter_map(|near| named(near[1]));
        // Of two, either would leave out code that was asked about.
        all.next().filter(|first| all.all(|other| other == *first))
    }

    /// Whether some word looks like a key, or like an address that holds one. A commit's or a finding's id does not.
    pub fn has_secret(&self) -> bool {
        self.words.iter().any(|word| {
            let is_mixed =
                word.contains(|it: char| it.is_ascii_digit()) && word.contains(char::is_alphabetic);
            match word.contains("://") {
                true => word.contains(['@', '?', '#']),
                false => is_mixed && word.len() > 16 && !pattern("^[0-9a-f]{40}$").is_match(word),
            }
        })
    }
}
