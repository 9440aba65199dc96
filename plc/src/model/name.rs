//! Identifiers, which compare without regard to letter case.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use smol_str::SmolStr;

/// An identifier as it was spelled, without quotes or a leading `#`. Cloning and hashing take constant time.
#[derive(Clone)]
pub struct Name {
    text: SmolStr,
    folded_hash: u32,
}

impl Name {
    pub fn new(text: &str) -> Self {
        let mix = |hash: u32, letter: u32| (hash ^ letter).wrapping_mul(0x0100_0193);
        let folded_hash = if text.is_ascii() {
            text.bytes().map(|byte| u32::from(byte.to_ascii_lowercase())).fold(0x811c_9dc5, mix)
        } else {
            folded(text).map(u32::from).fold(0x811c_9dc5, mix)
        };
        Self { text: SmolStr::new(text), folded_hash }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether this is the ASCII word `word`, in any letter case.
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

impl Default for Name {
    fn default() -> Self {
        Self::new("")
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.folded_hash == other.folded_hash && (self.is(other) || self.cmp(other).is_eq())
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.folded_hash);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        folded(self).cmp(folded(other))
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl From<&Name> for Name {
    fn from(name: &Name) -> Self {
        name.clone()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letter_case_is_kept_and_ignored() {
        assert_eq!(Name::new("Motor_1"), Name::new("MOTOR_1"));
        assert_eq!(Name::new("Насос"), Name::new("НАСОС"));
        assert_ne!(Name::new("Motor_1"), Name::new("Motor_2"));
        assert_eq!(Name::new("Motor_1").to_string(), "Motor_1");
    }
}
