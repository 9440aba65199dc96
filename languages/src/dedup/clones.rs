//! Turns copies into findings: one for each piece of code, however often it was copied.

use cordon_findings::{Finding, Selection, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::{self, Copy};
use super::near::{self, Near};
use super::rules::{exact_clone, near_clone, renamed_clone};
use super::stream::{Class, Piece, Stream};

/// The most places that a finding lists, beside the original.
const LISTED: usize = 10;

pub(super) fn find(streams: &[Stream], sources: &Sources, selection: &Selection) -> Vec<Finding> {
    let mut copies = copies::find(streams);
    let near = if selection.includes(&near_clone::RULE) { near::find(streams, &copies) } else { Vec::new() };
    // What two near clones have in common is no news.
    copies.retain(|Copy { copy, .. }| {
        let start = |piece: &Piece| (piece.stream, piece.tokens.start);
        let before = near.partition_point(|near| start(&near.copy) <= start(copy));
        !near[..before]
            .last()
            .is_some_and(|near| near.copy.stream == copy.stream && copy.tokens.end <= near.copy.tokens.end)
    });
    let describer = Describer { streams, sources };
    let mut groups: FxHashMap<(&Piece, bool), Vec<&Piece>> = FxHashMap::default();
    for Copy { original, copy, is_exact } in &copies {
        groups.entry((original, *is_exact)).or_default().push(copy);
    }
    let findings =
        groups.iter().map(|(&(original, is_exact), copies)| describer.copies(original, copies, is_exact));
    findings.chain(families(&near).iter().map(|family| describer.near(family))).collect()
}

/// Near clones that lead back to the same routine.
fn families(near: &[Near]) -> Vec<Vec<&Near>> {
    let (mut family_of, mut families) = (FxHashMap::default(), Vec::<Vec<&Near>>::new());
    for pair in near {
        let family = *family_of.entry(&pair.original).or_insert(families.len());
        families.resize_with(families.len().max(family + 1), Vec::new);
        families[family].push(pair);
        family_of.insert(&pair.copy, family);
    }
    families
}

struct Describer<'a> {
    streams: &'a [Stream],
    sources: &'a Sources,
}

impl Describer<'_> {
    fn symbol(&self, piece: &Piece) -> Option<&str> {
        self.streams[piece.stream].symbol(&piece.tokens)
    }

    /// What to call a copy and its original.
    fn names(&self, copy: &Piece, original: &Piece) -> [String; 2] {
        let file = |piece: &Piece| self.sources[self.streams[piece.stream].source].file_name();
        let call = |piece: &Piece| {
            let is_named =
                self.streams[piece.stream].routine(&piece.tokens).is_some_and(|own| own.name.is_some());
            format!(
                "{}`{}`",
                if is_named { "" } else { "code in " },
                self.symbol(piece).unwrap_or(file(piece))
            )
        };
        match [copy, original].map(call) {
            [own, other] if own != other => [own, other],
            [own, _] if copy.stream == original.stream => [own, "earlier code there".to_owned()],
            [own, _] if file(copy) == file(original) => {
                [own, "that in another file of the same name".to_owned()]
            }
            [own, _] => [own, format!("that in `{}`", file(original))],
        }
    }

    fn lines(&self, span: Span) -> u32 {
        self.sources[span.source].line_of(span.end) - self.sources[span.source].line_of(span.start) + 1
    }

    fn finish(&self, mut finding: Finding, copies: &[&Piece], others: &str) -> Finding {
        finding.symbol = self.symbol(copies[0]).map(str::to_owned);
        for copy in copies[1..].iter().take(LISTED) {
            finding = finding.related(copy.span(self.streams), others);
        }
        let (lines, tokens) = (self.lines(finding.span), copies[0].tokens.len());
        finding.evidence(format!("lines: {lines}; tokens: {tokens}; places: {}", copies.len() + 1))
    }

    fn copies(&self, original: &Piece, copies: &[&Piece], is_exact: bool) -> Finding {
        let (span, said) = (copies[0].span(self.streams), self.names(copies[0], original));
        let finding = match is_exact {
            true => exact_clone::finding(span, said),
            false => renamed_clone::finding(span, said, self.changes(original, copies[0])),
        };
        self.finish(finding.related(original.span(self.streams), "the same code"), copies, "another copy")
    }

    /// How many names, and how many values, differ.
    fn changes(&self, original: &Piece, copy: &Piece) -> [usize; 2] {
        let pairs = original.of(self.streams).iter().zip(copy.of(self.streams));
        [Class::Name, Class::Literal].map(|class| {
            let changed = pairs.clone().filter(|(a, b)| a.class == class && a.text != b.text);
            changed.map(|(a, b)| (a.text, b.text)).collect::<FxHashSet<_>>().len()
        })
    }

    fn near(&self, family: &[&Near]) -> Finding {
        let Near { original, copy, likeness, differences } = family[0];
        let said = self.names(copy, original);
        let mut finding = near_clone::finding(copy.span(self.streams), said, *likeness)
            .related(original.span(self.streams), "nearly the same code");
        for difference in differences.iter().take(3) {
            finding = finding.related(difference.span(self.streams), "the other lacks this");
        }
        self.finish(finding, &Vec::from_iter(family.iter().map(|near| &near.copy)), "another variant")
    }
}
