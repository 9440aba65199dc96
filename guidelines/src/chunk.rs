//! Cuts a document's blocks into the pieces that are searched. A chunk lies within one clause and one page.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::clause::{leading_id, pattern, sentences};
use crate::extract::{Block, Kind};

pub const MAX_CHARACTERS: usize = 1500;

/// The embedder's window, less its two marker tokens.
const WINDOW: usize = 254;

/// Of the window, for the headings above a chunk.
const CONTEXT_TOKENS: usize = 48;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    /// The document's title, and the headings down to this clause.
    pub context: String,
    /// Those headings alone.
    pub section: String,
    /// The number of the clause, where it has one.
    pub clause: Option<String>,
    pub page: Option<u32>,
    pub text: String,
    /// The paragraphs of `text` that are not code.
    pub prose: Vec<Range<usize>>,
}

impl Chunk {
    /// What the embedder reads. It learnt from prose, so code counts only in a chunk that has nothing else.
    pub fn meaning(&self) -> String {
        let prose: Vec<&str> = self.prose.iter().map(|range| &self.text[range.clone()]).collect();
        let opening = || self.text[..self.text.floor_char_boundary(200)].to_owned();
        format!(
            "{}: {}",
            self.context,
            without_markup(&if prose.is_empty() { opening() } else { prose.join(" ") })
        )
    }
}

/// Addresses and signs of markup take tokens, and carry no meaning.
pub fn without_markup(text: &str) -> String {
    let links = pattern!(r"\]\([^) \n]*\)|https?://[^ \n\[\])>]*").replace_all(text, " ");
    pattern!(r"[`*#\[\]|>]+|[-=_~+]{3,}").replace_all(&links, " ").into_owned()
}

/// `tokens` counts what a text takes of the embedder's window.
pub fn chunks(name: &str, blocks: &[Block], tokens: &dyn Fn(&str) -> usize) -> Vec<Chunk> {
    let (title, blocks) = split_title(name, blocks);
    let mut builder = Builder { chunks: Vec::new(), place: Chunk::default(), room: 0, budget: 0, tokens };
    let mut headings: Vec<(u8, &str)> = Vec::new();
    builder.enter(&title, &[], None);
    for (index, block) in blocks.iter().enumerate() {
        if let Kind::Heading(level) = block.kind {
            headings.retain(|&(outer, _)| outer < level);
            headings.push((level, &block.text));
        }
        let path: Vec<&str> = headings.iter().map(|&(_, heading)| heading).collect();
        match block.kind {
            Kind::Heading(level) => {
                builder.enter(&title, &path, None);
                // A heading with nothing under it may be the whole rule.
                if blocks
                    .get(index + 1)
                    .is_none_or(|next| matches!(next.kind, Kind::Heading(next) if next <= level))
                {
                    builder.add(&block.text, Kind::Prose, block.page);
                }
            }
            kind => {
                if let Some(id) = leading_id(&block.text).filter(|_| kind == Kind::Prose) {
                    builder.enter(&title, &path, Some(id));
                }
                builder.add(&block.text, kind, block.page);
            }
        }
    }
    builder.chunks
}

/// A first heading that no other equals in rank is the title. Without one, the file's name serves.
fn split_title<'a>(name: &str, blocks: &'a [Block]) -> (String, &'a [Block]) {
    if let [Block { kind: Kind::Heading(level), text, .. }, rest @ ..] = blocks {
        let mut others = rest
            .iter()
            .filter_map(|block| if let Kind::Heading(other) = block.kind { Some(other) } else { None });
        if others.clone().next().is_some() && others.all(|other| other > *level) {
            return (text.clone(), rest);
        }
    }
    let stem = std::path::Path::new(name).file_stem().unwrap_or_default();
    (stem.to_string_lossy().replace(['_', '-'], " "), blocks)
}

struct Builder<'a> {
    chunks: Vec<Chunk>,
    /// The present clause, with no text.
    place: Chunk,
    /// Tokens for the text of each of its chunks.
    budget: usize,
    /// Tokens left in the last chunk; none once its clause has ended.
    room: usize,
    tokens: &'a dyn Fn(&str) -> usize,
}

impl Builder<'_> {
    fn enter(&mut self, title: &str, headings: &[&str], id: Option<&str>) {
        let mut context = [&[title], headings].concat();
        while context.len() > 1 && (self.tokens)(&context.join(". ")) > CONTEXT_TOKENS {
            context.remove(0);
        }
        let context: String = context.join(". ").chars().take(4 * CONTEXT_TOKENS).collect();
        let section = [headings, id.as_slice()].concat().join(" > ");
        let clause = id.or_else(|| leading_id(headings.last()?)).map(str::to_owned);
        self.budget = WINDOW.saturating_sub((self.tokens)(&context) + 1).max(CONTEXT_TOKENS);
        self.place = Chunk { context, section, clause, ..Chunk::default() };
        self.room = 0;
    }

    fn add(&mut self, text: &str, kind: Kind, page: Option<u32>) {
        let mut separator = "\n\n";
        for (piece, cost) in self.pieces(text, kind) {
            let length = |text: &str| text.chars().count();
            let fits = |last: &Chunk| {
                last.page == page
                    && cost < self.room
                    && length(&last.text) + separator.len() + length(piece) <= MAX_CHARACTERS
            };
            if !self.chunks.last().is_some_and(fits) {
                self.chunks.push(Chunk { page, ..self.place.clone() });
                self.room = self.budget + 1;
            }
            let Some(last) = self.chunks.last_mut() else { return };
            let continues = separator.is_empty() && !last.text.is_empty();
            last.text += if last.text.is_empty() { "" } else { separator };
            let range = last.text.len()..last.text.len() + piece.len();
            last.text += piece;
            match last.prose.last_mut() {
                _ if kind == Kind::Code => {}
                Some(paragraph) if continues => paragraph.end = range.end,
                _ => last.prose.push(range),
            }
            self.room = self.room.saturating_sub(cost);
            separator = "";
        }
    }

    /// The block whole if it fits a chunk; else its sentences or lines, and those that are still too long in halves.
    fn pieces<'t>(&self, text: &'t str, kind: Kind) -> Vec<(&'t str, usize)> {
        let (mut done, mut left) = (Vec::new(), vec![text]);
        while let Some(piece) = left.pop() {
            let cost = || if kind == Kind::Code { 0 } else { (self.tokens)(&without_markup(piece)) };
            let fitting = (piece.len() <= MAX_CHARACTERS).then(cost).filter(|&cost| cost <= self.budget);
            if let Some(cost) = fitting {
                done.push((piece, cost));
                continue;
            }
            let mut parts = if kind == Kind::Code { vec![piece] } else { sentences(piece) };
            if parts.len() == 1 {
                parts = piece.split_inclusive('\n').collect();
            }
            if parts.len() == 1 {
                let middle = piece.ceil_char_boundary(piece.len() / 2);
                let cut = piece[..middle]
                    .rfind(' ')
                    .filter(|&space| space > middle / 2)
                    .map_or(middle, |space| space + 1);
                parts = vec![&piece[..cut], &piece[cut..]];
            }
            left.extend(parts.into_iter().rev());
        }
        done
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::extract::extract;

    fn words(text: &str) -> usize {
        text.split_whitespace().count()
    }

    fn of_markdown(text: &str) -> Vec<Chunk> {
        chunks("rules.md", &extract("rules.md", text.as_bytes()).unwrap().blocks, &words)
    }

    #[test]
    fn each_clause_and_numbered_row_is_a_chunk_under_its_headings() {
        let text = "# Lab\n\n## 4 Outputs\n\nIntro.\n\n4.1 One writer.\n\nWhy.\n\n### Table\n\n\
                    | Id | Rule |\n|---|---|\n| OUT-2 | Stay off. |\n\n## 5 No GOTO\n";
        let chunks = of_markdown(text);
        let found: Vec<_> =
            chunks.iter().map(|chunk| (chunk.section.as_str(), chunk.text.as_str())).collect();
        let wanted = [
            ("4 Outputs", "Intro."),
            ("4 Outputs > 4.1", "4.1 One writer.\n\nWhy."),
            ("4 Outputs > Table", "| Id | Rule |\n|---|---|"),
            ("4 Outputs > Table > OUT-2", "| OUT-2 | Stay off. |"),
            ("5 No GOTO", "5 No GOTO"),
        ];
        assert_eq!(found, wanted);
        assert_eq!(chunks[1].meaning(), "Lab. 4 Outputs: 4.1 One writer. Why.");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn chunks_fit_and_lose_no_text(text in r"x(é{1,900}|[A-Z][a-z]{1,3} |[a-z] {0,1}| a b c d e f g h|\. |\n|\n\nP){1,600}") {
            let chunks = of_markdown(&text);
            let solid = |text: &str| text.split_whitespace().collect::<String>();
            let letters = |text: &str| solid(text).replace('.', "");
            prop_assert_eq!(chunks.iter().map(|chunk| letters(&chunk.text)).collect::<String>(), letters(&text));
            for chunk in chunks {
                prop_assert!(chunk.text.chars().count() <= MAX_CHARACTERS && words(&chunk.meaning()) <= WINDOW);
            }
        }
    }
}
