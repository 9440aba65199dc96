//! The words that a name is made of.

/// `bMotor2_FWDCmd` gives `b`, `motor`, `2`, `fwd` and `cmd`.
pub fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut words: Vec<String> = Vec::new();
    for (at, &letter) in letters.iter().enumerate().filter(|(_, letter)| letter.is_alphanumeric()) {
        let continues = at.checked_sub(1).map(|before| letters[before]).is_some_and(|before| {
            let next_is_lower = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
            before.is_alphanumeric()
                && before.is_numeric() == letter.is_numeric()
                && !(letter.is_uppercase() && (before.is_lowercase() || next_is_lower))
        });
        match words.last_mut() {
            Some(word) if continues => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
    }
    words
}

/// Whether one of a name's words is among `wanted`, which are in lower case.
pub fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_split_at_case_digits_and_marks() {
        assert_eq!(super::words("bMotor2_FWDCmd.Q"), ["b", "motor", "2", "fwd", "cmd", "q"]);
        assert!(!super::has_word("Bypass", &["pass"]));
    }
}
