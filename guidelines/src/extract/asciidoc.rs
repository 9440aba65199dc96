//! AsciiDoc.

use super::lines::{clauses, paragraphs};
use super::{Block, Kind};
use crate::clause::pattern;

pub fn blocks(text: &str) -> Vec<Block> {
    let (mut blocks, mut prose) = (Vec::new(), String::new());
    let flush = |blocks: &mut Vec<Block>, prose: &mut String| {
        blocks.extend(paragraphs(prose).flat_map(clauses).map(|clause| Block::new(Kind::Prose, clause)));
        prose.clear();
    };
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let marker = line.trim_end();
        if pattern!(r"^(-{4,}|\.{4,}|/{4,}|```.*)$").is_match(marker) {
            let closer = if marker.starts_with('`') { "```" } else { marker };
            let inside: Vec<&str> = lines.by_ref().take_while(|line| line.trim_end() != closer).collect();
            flush(&mut blocks, &mut prose);
            if !marker.starts_with('/') {
                blocks.push(Block::new(Kind::Code, &[&[marker], &inside[..], &[closer]].concat().join("\n")));
            }
        } else if let Some(heading) = pattern!(r"^(={1,6}) +(.*?) *(\[\[.*\]\] *)*$").captures(marker) {
            flush(&mut blocks, &mut prose);
            blocks.push(Block::new(Kind::Heading(heading[1].len() as u8), &heading[2]));
        } else if pattern!(
            r"^(//|:!?[a-z0-9_-]+!?:( |$)|\[.*\]$|(toc|ifn?def|endif|image|include)::|[=_*]{4,}$|\|===)"
        )
        .is_match(marker)
        {
            // Comments, attributes, macros and the edges of other blocks.
            flush(&mut blocks, &mut prose);
        } else {
            prose.extend([line, "\n"]);
        }
    }
    flush(&mut blocks, &mut prose);
    blocks
}

#[cfg(test)]
mod tests {
    use crate::extract::outline;

    #[test]
    fn attributes_and_comments_are_left_out() {
        let text = "= Guide\n:toc: left\n\n== Tabs [[tabs]]\n\n// why\nUse spaces.\n\n[source,ruby]\n----\n== x\n\ny\n----\n\
                    |===\n| T-1 | One\n| T-2 | Two\n|===\n";
        let wanted = [
            "#1 Guide",
            "#2 Tabs",
            "Use spaces.",
            "code: ----\n== x\n\ny\n----",
            "| T-1 | One",
            "| T-2 | Two",
        ];
        assert_eq!(outline("a.adoc", text.as_bytes()), wanted);
    }
}
