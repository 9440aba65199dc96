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

/// Whether a name says that its variable stands for zero, false or no text, and says nothing else: `iZero` and
/// `Always_Off` do, and `ZeroSpeed` does not.
pub fn names_the_default(name: &str) -> bool {
    const ZERO: &str = "zero zeros null nul nil nula nulla noll nolla cero zéro sifir sıfır nol ноль нуль 零 false falsch \
        falso faux onwaar";
    /// These are signals too, unless a word of `LASTING` stands beside them.
    const OFF: &str = "off aus 0 low empty blank leer";
    const LASTING: &str = "always alw immer const constant log logic logical vke rlo string str text";
    const NEUTRAL: &str =
        "value val var bit flag bool byte word dword sint int dint uint udint real lreal time";
    const PREFIXES: &str = "b c f g i k n r s t w x by di dw li lr si ui udi";
    let among = |word: &str, list: &str| list.split(' ').any(|known| known == word);
    let words = words(name);
    let lasting = words.iter().any(|word| among(word, LASTING));
    let is_zero = |word: &str| among(word, ZERO) || lasting && among(word, OFF) || word == "alwaysoff";
    let Some(first) = words.iter().position(|word| is_zero(word)) else { return false };
    words.iter().enumerate().all(|(at, word)| {
        is_zero(word) || at < first && among(word, PREFIXES) || among(word, LASTING) || among(word, NEUTRAL)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_split_at_case_digits_and_marks() {
        assert_eq!(super::words("bMotor2_FWDCmd.Q"), ["b", "motor", "2", "fwd", "cmd", "q"]);
        assert!(!super::has_word("Bypass", &["pass"]));
    }

    #[test]
    fn a_name_stands_for_the_default_only_if_it_says_nothing_else() {
        for name in ["ZERO", "g_rNull", "Sıfır", "Zero_DINT", "xAlwaysFalse", "LOG0", "EmptyString"] {
            assert!(super::names_the_default(name), "{name}");
        }
        for name in ["ZeroSpeed", "AtZero", "Axis1Zero", "Off", "TankEmpty", "Empty", "Bit0", "AlwaysOn"] {
            assert!(!super::names_the_default(name), "{name}");
        }
    }
}
