//! The whole words in a name. A name may suggest a role; structure must confirm it.

/// Splits at punctuation, between letters and digits, and where camel case starts a word.
pub fn split(name: &str) -> impl Iterator<Item = &str> + Clone {
    let bytes = name.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(u8::is_ascii_alphanumeric)?;
        let past = |from: usize, belongs: fn(&u8) -> bool| {
            bytes[from..].iter().position(|byte| !belongs(byte)).map_or(bytes.len(), |length| from + length)
        };
        let capitals = past(start, u8::is_ascii_uppercase);
        at = match past(capitals, u8::is_ascii_lowercase) {
            end if end == start => past(start, u8::is_ascii_digit),
            // The last of several capitals starts the next word, unless a single letter follows it.
            end if capitals > start + 1 && end > capitals + 1 => capitals - 1,
            end => end,
        };
        Some(&name[start..at])
    })
}

pub fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| word.eq_ignore_ascii_case(other))
}

/// Whether a name holds one of these words, in any letter case.
pub fn has(name: &str, words: &[&str]) -> bool {
    split(name).any(|word| is_one_of(word, words))
}

/// Whether two names differ only in the words that mark a register's present and next values.
pub fn share_stem(one: &str, other: &str) -> bool {
    let is_stem = |word: &&str| !is_one_of(word, &["q", "d", "r", "n", "reg", "next", "nxt", "ff"]);
    split(one).filter(is_stem).eq(split(other).filter(is_stem))
}

/// Whether two pieces of source differ only in white space.
pub fn same_code(one: &str, other: &str) -> bool {
    let visible = |byte: &u8| !byte.is_ascii_whitespace();
    one.bytes().filter(visible).eq(other.bytes().filter(visible))
}

/// Whether `name` stands in `text` as a whole identifier.
pub fn is_mentioned(text: &str, name: &str) -> bool {
    let is_part = |byte: Option<&u8>| byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let bytes = text.as_bytes();
    memchr::memmem::find_iter(bytes, name)
        .any(|at| !is_part(bytes.get(at.wrapping_sub(1))) && !is_part(bytes.get(at + name.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_whole_words() {
        let words = |name| split(name).collect::<Vec<_>>().join(" ");
        assert_eq!(words("bus.AESKey128_q"), "bus AES Key 128 q");
        assert_eq!(words("HRESETn"), "HRESETn");
        assert!(!has("keyboard_clock", &["key", "lock"]));
    }

    #[test]
    fn a_mention_is_a_whole_identifier() {
        assert!(is_mentioned("a<=count;", "count"));
        assert!(!is_mentioned("count_q <= recount;", "count"));
    }
}
