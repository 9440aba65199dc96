//! Text from the tree or from a model, as Markdown in which a forge finds nothing to act on.
//!
//! Backslashes would not do: a forge looks for mentions and references after it has rendered the Markdown, everywhere
//! but in code. So all that is not plainly a word is set as code.

use crate::report::printable;

/// The most characters of one text.
const LONGEST: usize = 1_000;

/// From this length on, hexadecimal digits name a commit.
const SHORTEST_COMMIT: usize = 7;

/// One line, which must follow other text on its line. Messages name code between backticks.
pub fn prose(text: &str) -> String {
    let text = cut(text);
    let mut runs: Vec<(bool, String)> = Vec::new();
    let mut add = |is_code: bool, part: &str| match runs.last_mut() {
        _ if part.is_empty() => {}
        Some((was_code, run)) if *was_code == is_code => run.push_str(part),
        _ => runs.push((is_code, part.to_owned())),
    };
    for (index, part) in text.split('`').enumerate() {
        if index % 2 == 1 {
            add(true, part);
            continue;
        }
        for word in part.split_inclusive(' ') {
            let start = word.len() - word.trim_start_matches(['(', '"', '\'']).len();
            let core = word[start..].trim_end_matches([' ', '.', ',', ';', ':', '?', ')', '"', '\'']);
            add(false, &word[..start]);
            add(!is_plain(core), core);
            add(false, &word[start + core.len()..]);
        }
    }
    runs.into_iter().map(|(is_code, run)| if is_code { code(&run) } else { run }).collect()
}

/// The delimiter is longer than any run of backticks inside it.
pub fn code(text: &str) -> String {
    let text = cut(text);
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (ticks, pad) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => printable(&text[..end]) + " …",
        None => printable(text),
    }
}

/// Letters with digits could be a tracker's key, such as `OPS-12`.
fn is_plain(word: &str) -> bool {
    let is_word = word.split(['-', '\'']).all(|part| part.chars().all(char::is_alphabetic));
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    let mut digits = word.split(|letter: char| !letter.is_ascii_hexdigit());
    (is_word || is_number) && digits.all(|run| run.len() < SHORTEST_COMMIT)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn words_stay_words_and_all_else_is_code() {
        assert_eq!(prose("`rate` isn't checked (3 times)."), "`rate` isn't checked (3 times).");
        assert_eq!(
            prose("ask @all, see #1 !2 OPS-3 deadbeef :tada: www.a.org <b>"),
            "ask `@all`, see `#1` `!2` `OPS-3` `deadbeef` `:tada`: `www.a.org` `<b>`"
        );
        assert_eq!(code("a`b"), "`` a`b ``");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_markup_is_left_outside_code(text in r#"[ab1 \n`@#!~%$&*_:./\\<>\[\]()|'"-]{0,40}"#) {
            let line = format!("Label: {} and {}", prose(&text), code(&text));
            for event in Parser::new_ext(&line, Options::all()) {
                match event {
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) | Event::Code(_) => {}
                    Event::Text(shown) => prop_assert!(!shown.contains(|it| "@#!~%$&/<[`\\".contains(it)), "{line}"),
                    other => prop_assert!(false, "{other:?} in {line}"),
                }
            }
        }
    }
}
