//! What a paragraph's style, and the styles that it is based on, make of it.

use std::collections::HashMap;

use roxmltree::Node;

use super::{attribute, child, value};
use crate::extract::Kind;

/// Styles may be based on each other in a loop.
const MAX_CHAIN: usize = 16;

pub struct Styles<'a>(HashMap<&'a str, Node<'a, 'a>>);

/// A list's level is given by number, or by the style that the list ties to it.
pub enum Level<'a> {
    Number(usize),
    OfStyle(Vec<&'a str>),
}

impl<'a> Styles<'a> {
    pub fn new(root: Node<'a, 'a>) -> Self {
        Self(root.children().filter_map(|style| Some((attribute(style, "styleId")?, style))).collect())
    }

    /// The paragraph, then its styles, nearest first.
    fn chain(&self, paragraph: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
        let next = |node: &Node<'a, 'a>| {
            let name = value(*node, &["pPr", "pStyle"]).or_else(|| value(*node, &["basedOn"]))?;
            self.0.get(name).copied()
        };
        std::iter::successors(Some(paragraph), next).take(MAX_CHAIN)
    }

    /// A built-in style has its English name in every language.
    fn names(&self, paragraph: Node<'a, 'a>) -> impl Iterator<Item = String> {
        let names = self.chain(paragraph).filter_map(|style| value(style, &["name"]));
        names.chain(value(paragraph, &["pPr", "pStyle"])).map(str::to_lowercase)
    }

    pub fn is_contents(&self, paragraph: Node<'a, 'a>) -> bool {
        self.names(paragraph).any(|name| name.starts_with("toc") || name == "table of figures")
    }

    pub fn kind(&self, paragraph: Node<'a, 'a>) -> Option<Kind> {
        let outline =
            self.chain(paragraph).find_map(|node| value(node, &["pPr", "outlineLvl"])?.parse::<u8>().ok());
        let named = || {
            self.names(paragraph).find_map(|name| match name.as_str() {
                "title" => Some(Kind::Heading(0)),
                _ => name.strip_prefix("heading")?.trim().parse().ok().map(Kind::Heading),
            })
        };
        // Level 9 means body text.
        let heading = outline.map_or_else(named, |level| (level < 9).then(|| Kind::Heading(level + 1)));
        heading.or_else(|| self.is_code(paragraph).then_some(Kind::Code))
    }

    fn is_code(&self, paragraph: Node<'a, 'a>) -> bool {
        let font = self
            .chain(paragraph)
            .find_map(|style| attribute(child(child(style, "rPr")?, "rFonts")?, "ascii"));
        let is_fixed =
            font.is_some_and(|font| ["Courier", "Consolas", "Mono"].iter().any(|name| font.contains(name)));
        is_fixed || self.names(paragraph).any(|name| name.contains("code") || name.contains("preformatted"))
    }

    pub fn list_level(&self, paragraph: Node<'a, 'a>) -> Option<(&'a str, Level<'a>)> {
        let find = |name: &str| self.chain(paragraph).find_map(|node| value(node, &["pPr", "numPr", name]));
        let by_style = || {
            Level::OfStyle(self.chain(paragraph).filter_map(|style| attribute(style, "styleId")).collect())
        };
        Some((
            find("numId")?,
            find("ilvl").and_then(|level| level.parse().ok()).map_or_else(by_style, Level::Number),
        ))
    }
}
