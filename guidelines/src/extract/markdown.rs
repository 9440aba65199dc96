//! Markdown. Paragraphs keep their markup, so that a quote is the file's own text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Block, Kind};
use crate::clause::pattern;

pub fn blocks(text: &str) -> Vec<Block> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_HEADING_ATTRIBUTES;
    let mut events = Parser::new_ext(text, options).into_offset_iter();
    let (mut blocks, mut done, mut list_depth) = (Vec::new(), 0, 0);
    // Whatever lies between two cuts is prose.
    let mut cut = |blocks: &mut Vec<Block>, at: usize, resume: usize| {
        let between = &text[done.min(at)..at];
        if between.contains(char::is_alphanumeric) {
            // Neither a bare link, as in a list of references, nor struck text states a rule. As code, it is never quoted.
            let is_link =
                pattern!(r"^[ \n]*([-*+]|[0-9]+\.) +\[[^\]]*\]\([^#][^)]*\)[ .\n]*$").is_match(between);
            blocks.push(Block::new(
                if is_link || pattern!(r"~~[^~ ][^~]*~~").is_match(between) {
                    Kind::Code
                } else {
                    Kind::Prose
                },
                between,
            ));
        }
        done = done.max(resume);
    };
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let inside =
                    events.by_ref().take_while(|(event, _)| !matches!(event, Event::End(TagEnd::Heading(_))));
                let title: String = inside.filter_map(|(event, _)| words(event)).collect();
                cut(&mut blocks, range.start, range.end);
                blocks.push(Block::new(Kind::Heading(level as u8), &title));
            }
            Event::Start(Tag::CodeBlock(_)) => {
                cut(&mut blocks, range.start, range.end);
                blocks.push(Block::new(Kind::Code, &text[range]));
            }
            Event::Start(Tag::MetadataBlock(_)) => cut(&mut blocks, range.start, range.end),
            Event::Start(Tag::HtmlBlock)
                if pattern!(r"(?s)^ *<!--.*-->[ \n]*$").is_match(&text[range.clone()]) =>
            {
                cut(&mut blocks, range.start, range.end);
            }
            Event::Start(Tag::List(_)) => list_depth += 1,
            Event::End(TagEnd::List(_)) => list_depth -= 1,
            Event::Start(Tag::Item | Tag::TableRow | Tag::TableHead) => {
                cut(&mut blocks, range.start, range.start)
            }
            Event::Start(Tag::Paragraph | Tag::HtmlBlock) if list_depth == 0 => {
                cut(&mut blocks, range.start, range.start)
            }
            _ => {}
        }
    }
    cut(&mut blocks, text.len(), text.len());
    blocks
}

fn words(event: Event) -> Option<String> {
    match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        Event::SoftBreak => Some(" ".to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::extract::outline;

    #[test]
    fn headings_rows_and_code_are_blocks_and_the_contents_are_dropped() {
        let text = "---\nowner: lab\n---\n# The *site*\n\n- [Timers](#timers)\n\n## Timers\n\nUse `TON`.\n\n\
                    - one\n- two\n\n| Id | Rule |\n|---|---|\n| T-1 | Clamp it. |\n\n```\n# not a heading\n```\n";
        let wanted = ["#1 The site", "#2 Timers", "Use `TON`.", "- one", "- two", "| Id | Rule |\n|---|---|"];
        let rest = ["| T-1 | Clamp it. |", "code: ```\n# not a heading\n```"];
        assert_eq!(outline("a.md", text.as_bytes()), [&wanted[..], &rest].concat());
    }
}
