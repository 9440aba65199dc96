//! Prompt-lookup drafting. A patch mostly copies its prompt, and checking several guessed tokens in one pass costs
//! little more than producing one.

/// The longest match that is measured; past it a draft is as sure as it gets.
const FULL_MATCH: usize = 8;

/// What followed the longest, then latest, earlier occurrence of the end of `tokens`: the longer the match, the more.
pub fn draft(tokens: &[u32], limit: usize) -> &[u32] {
    let matched = |end: usize| {
        let pairs = tokens[..end].iter().rev().zip(tokens.iter().rev());
        pairs.take(FULL_MATCH).take_while(|(earlier, last)| earlier == last).count()
    };
    let Some((length, end)) = (1..tokens.len()).map(|end| (matched(end), end)).max() else { return &[] };
    let wanted = match length {
        0 => 0,
        1 => 3,
        FULL_MATCH => 11,
        _ => 5,
    };
    &tokens[end..tokens.len().min(end + wanted.min(limit))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_longest_match() {
        assert_eq!(draft(&[1, 2, 3, 4, 5, 9, 2, 7, 1, 2], 3), [3, 4, 5]);
        assert_eq!(draft(&[1, 2, 3, 1], 0), [0; 0]);
        assert_eq!(draft(&[1, 2, 3], 9), [0; 0]);
        assert_eq!(draft(&[], 9), [0; 0]);
    }
}
