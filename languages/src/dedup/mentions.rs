//! How often each word stands anywhere in the tree, outside comments.
//!
//! Strings, templates, build files and documents all count, since any of them may be how a function is reached.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::stream::hash;

#[derive(Debug, Default)]
pub(super) struct Mentions {
    /// By hash. A collision can only make a name seem used.
    counts: FxHashMap<u64, u32>,
    /// Words that start or end with `_`, from which code may build a name: `"on_" + event`, `name##_init`.
    stems: FxHashSet<u64>,
}

/// Each with its offset.
pub(super) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words =
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

impl Mentions {
    /// `comments` are in order.
    pub fn of(text: &str, comments: impl Iterator<Item = Range<usize>>) -> Self {
        let (mut mentions, mut comments) = (Self::default(), comments.peekable());
        for (at, word) in words(text) {
            while comments.next_if(|comment| comment.end <= at).is_some() {}
            if comments.peek().is_some_and(|comment| comment.start <= at) {
                continue;
            }
            *mentions.counts.entry(hash(word)).or_default() += 1;
            let (before, after) = (&text[..at], &text[at + word.len()..]);
            let is_start =
                word.ends_with('_') && after.trim_start().starts_with(['"', '\'', '{', '$', '%', '#']);
            let is_end = word.starts_with('_') && before.trim_end().ends_with(['"', '\'', '}', '#']);
            if (is_start || is_end) && word.len() > 2 {
                mentions.stems.insert(hash(word));
            }
        }
        mentions
    }

    #[must_use]
    pub fn with(mut self, mut other: Self) -> Self {
        if self.counts.len() < other.counts.len() {
            std::mem::swap(&mut self, &mut other);
        }
        other.counts.into_iter().for_each(|(word, count)| *self.counts.entry(word).or_default() += count);
        self.stems.extend(other.stems);
        self
    }

    /// Whether a name stands exactly so often, and cannot be put together from parts.
    pub fn is_only(&self, name: &str, count: usize) -> bool {
        self.counts.get(&hash(name)).is_some_and(|&all| all as usize == count) && !self.can_be_built(name)
    }

    pub fn can_be_built(&self, name: &str) -> bool {
        let mut parts = name.match_indices('_').flat_map(|(at, _)| [&name[..=at], &name[at..]]);
        parts.any(|part| self.stems.contains(&hash(part)))
    }
}
