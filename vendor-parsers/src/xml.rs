//! XML elements that are matched by local name and know their place in the user's file.

use std::ops::Range;
use std::str::FromStr;

use cordon_findings::Span;
use cordon_plc::model::Setting;
use cordon_plc::st::Text;
use memchr::{memchr, memchr3, memmem};

use crate::file::Malformed;
use crate::text::{slice, whole_span};

/// Real exports stay under 100 levels.
pub const MAX_DEPTH: usize = 512;

pub struct Xml<'a> {
    text: &'a Text<'a>,
    tree: roxmltree::Document<'a>,
}

impl<'a> Xml<'a> {
    /// A document type definition is refused, so no entity is ever fetched or expanded.
    pub fn parse(text: &'a Text<'a>) -> Result<Self, Malformed> {
        let raw = text.as_str();
        if let Some(at) = too_deep(raw) {
            let cause = format!("the XML nests deeper than the limit of {MAX_DEPTH} levels");
            return Err(Malformed::at(text.span(at..at + 1), cause));
        }
        match roxmltree::Document::parse(raw) {
            Ok(tree) => Ok(Self { text, tree }),
            Err(error) => Err(explain(&error, text)),
        }
    }

    pub fn root(&self) -> Element<'_> {
        Element { node: self.tree.root_element(), text: self.text }
    }
}

fn explain(error: &roxmltree::Error, text: &Text) -> Malformed {
    use roxmltree::Error::{DtdDetected, UnclosedRootNode, UnexpectedEndOfStream};
    let raw = text.as_str();
    let line = raw.split_inclusive('\n').take(error.pos().row as usize - 1).map(str::len).sum::<usize>();
    let column = raw[line..].char_indices().nth(error.pos().col as usize - 1);
    let at = column.map_or(raw.len(), |(column, _)| line + column);
    let cut_short = matches!(error, UnclosedRootNode | UnexpectedEndOfStream) || raw[at..].trim().is_empty();
    if cut_short {
        let end = raw.trim_end().len();
        let last = text.span(raw.floor_char_boundary(end.saturating_sub(1))..end);
        return Malformed::at(last, "the XML is truncated: it ends before its root element is closed");
    }
    if matches!(error, DtdDetected) {
        return Malformed::at(
            whole_span(text),
            "the XML has a document type definition, which is never read",
        );
    }
    let cause = error.to_string().replace(&format!(" at {}", error.pos()), "");
    Malformed::at(text.span(at..raw.ceil_char_boundary(at + 1)), format!("malformed XML: {cause}"))
}

/// What starts at a `<`.
#[derive(PartialEq, Eq)]
enum Markup {
    Start,
    End,
    Empty,
    CData,
    Other,
}

/// The kind and end of the markup at `at`; `None` if it is never closed.
fn markup(raw: &[u8], at: usize) -> Option<(Markup, usize)> {
    let rest = &raw[at..];
    let until = |close: &[u8]| memmem::find(rest, close).map(|found| at + found + close.len());
    match rest.get(1)? {
        b'!' if rest.starts_with(b"<![CDATA[") => Some((Markup::CData, until(b"]]>")?)),
        b'!' if rest.starts_with(b"<!--") => Some((Markup::Other, until(b"-->")?)),
        b'?' => Some((Markup::Other, until(b"?>")?)),
        b'!' => Some((Markup::Other, at + memchr(b'>', rest)? + 1)),
        b'/' => Some((Markup::End, at + memchr(b'>', rest)? + 1)),
        _ => {
            let mut next = 0;
            loop {
                next += memchr3(b'>', b'"', b'\'', &rest[next..])?;
                if rest[next] == b'>' {
                    let kind = if rest[next - 1] == b'/' { Markup::Empty } else { Markup::Start };
                    return Some((kind, at + next + 1));
                }
                next += memchr(rest[next], &rest[next + 1..])? + 2;
            }
        }
    }
}

/// Where the nesting passes the limit. The parser recurses, so this must be known first.
fn too_deep(raw: &str) -> Option<usize> {
    let (raw, mut at, mut depth) = (raw.as_bytes(), 0, 0usize);
    loop {
        at += memchr(b'<', &raw[at..])?;
        let (kind, end) = markup(raw, at)?;
        depth = (depth + usize::from(kind == Markup::Start)).saturating_sub(usize::from(kind == Markup::End));
        if depth > MAX_DEPTH {
            return Some(at);
        }
        at = end;
    }
}

/// The local name of the root element and the text from its `<`, without parsing.
pub fn sniff_root(raw: &str) -> Option<(&str, &str)> {
    let mut rest = raw.trim_start();
    while rest.starts_with("<?") || rest.starts_with("<!") {
        rest = &rest[markup(rest.as_bytes(), 0)?.1..];
        rest = &rest[rest.find('<')?..];
    }
    let name = rest.strip_prefix('<')?.split([' ', '\t', '\r', '\n', '>', '/']).next()?;
    Some((name.rsplit(':').next()?, rest))
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    node: roxmltree::Node<'a, 'a>,
    text: &'a Text<'a>,
}

impl<'a> Element<'a> {
    fn wrap(self, nodes: impl Iterator<Item = roxmltree::Node<'a, 'a>>) -> impl Iterator<Item = Self> {
        nodes.filter(roxmltree::Node::is_element).map(move |node| Self { node, ..self })
    }

    pub fn tag(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub fn is(self, tag: &str) -> bool {
        self.tag() == tag
    }

    pub fn span(self) -> Span {
        self.text.span(self.node.range())
    }

    /// The element as the file has it.
    pub fn raw(self) -> &'a str {
        &self.text.as_str()[self.node.range()]
    }

    /// The span of the start tag.
    pub fn head(self) -> Span {
        let start = self.node.range().start;
        self.text.span(start..markup(self.text.as_str().as_bytes(), start).map_or(start, |(_, end)| end))
    }

    pub fn parent(self) -> Option<Self> {
        self.wrap(self.node.parent().into_iter()).next()
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        self.wrap(self.node.ancestors().skip(1))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.wrap(self.node.children())
    }

    pub fn all(self, tag: &'a str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.is(tag))
    }

    /// The `item` children of every `list` child.
    pub fn items(self, list: &'a str, item: &'a str) -> impl Iterator<Item = Self> {
        self.all(list).flat_map(move |list| list.all(item))
    }

    /// The first element at a path such as `Body/Text`.
    pub fn child(self, path: &str) -> Option<Self> {
        path.split('/').try_fold(self, |parent, tag| parent.children().find(|child| child.is(tag)))
    }

    /// This element and all below it, in document order.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        self.wrap(self.node.descendants())
    }

    pub fn find_all(self, tag: &'a str) -> impl Iterator<Item = Self> {
        self.subtree().filter(move |element| element.is(tag))
    }

    fn attribute(self, name: &str) -> Option<roxmltree::Attribute<'a, 'a>> {
        self.node.attributes().find(|attribute| attribute.name() == name)
    }

    /// `None` for an empty value too.
    pub fn attr(self, name: &str) -> Option<&'a str> {
        self.attribute(name).map(|attribute| attribute.value()).filter(|value| !value.is_empty())
    }

    /// The attribute's value, or the empty string.
    pub fn get(self, name: &str) -> &'a str {
        self.attr(name).unwrap_or_default()
    }

    pub fn number<T: FromStr>(self, name: &str) -> Option<T> {
        self.attr(name)?.trim().parse().ok()
    }

    pub fn setting(self, name: &str) -> Option<Setting<bool>> {
        Some(Setting::new(truth(self.attr(name)?)?, self.attr_span(name)))
    }

    pub fn flag(self, name: &str) -> bool {
        self.attr(name).and_then(truth) == Some(true)
    }

    /// The span of an attribute's value, or else of the start tag.
    pub fn attr_span(self, name: &str) -> Span {
        self.attribute(name).map_or_else(|| self.head(), |attribute| self.text.span(attribute.range_value()))
    }

    /// An attribute's value as text to parse.
    pub fn attr_text(self, name: &str) -> Text<'a> {
        let pieces = self.attribute(name).map(|attribute| (attribute.range_value(), false));
        self.joined(pieces.as_slice())
    }

    /// The trimmed text before the first child.
    pub fn value(self) -> &'a str {
        self.node.text().unwrap_or_default().trim()
    }

    /// The trimmed text at a path, unless it is empty.
    pub fn value_at(self, path: &str) -> Option<&'a str> {
        self.child(path).map(Self::value).filter(|value| !value.is_empty())
    }

    /// All the text within, to parse.
    pub fn text(self) -> Text<'a> {
        self.joined(&self.pieces())
    }

    /// As [`Element::text`], for XHTML, in which a break or the end of a paragraph ends a line.
    pub fn markup_text(self) -> Text<'a> {
        if self.find_all("br").next().is_none() && self.find_all("p").nth(1).is_none() {
            return self.text();
        }
        let (raw, mut text) = (self.text.as_str(), Text::empty(self.head()));
        for piece in self.pieces() {
            let follows = raw[piece.0.end..].trim_start_matches("]]>");
            let tag = follows.split(['>', ' ']).next().unwrap_or_default().trim_end_matches('/');
            self.push_pieces(&[piece], &mut text);
            text.push_filler(if tag.ends_with("br") || tag.ends_with("/p") || tag.ends_with(":p") {
                "\n"
            } else {
                ""
            });
        }
        text
    }

    /// Adds all the text within, and then a line end.
    pub fn push_line(self, text: &mut Text) {
        self.push_pieces(&self.pieces(), text);
        text.push_filler("\n");
    }

    /// The runs of character data, each with whether it is CDATA. The white space around CDATA is layout.
    fn pieces(self) -> Vec<(Range<usize>, bool)> {
        let Range { start: mut at, end } = self.node.range();
        let raw = &self.text.as_str()[..end];
        let mut pieces = Vec::new();
        while let Some(open) = memchr(b'<', &raw.as_bytes()[at..]).map(|found| at + found) {
            let Some((kind, close)) = markup(raw.as_bytes(), open) else { break };
            if at < open {
                pieces.push((at..open, false));
            }
            if kind == Markup::CData {
                pieces.push((open + "<![CDATA[".len()..close - "]]>".len(), true));
            }
            at = close;
        }
        if pieces.iter().any(|&(_, cdata)| cdata) {
            pieces.retain(|(range, cdata)| *cdata || !raw[range.clone()].trim().is_empty());
        }
        pieces
    }

    fn joined(self, pieces: &[(Range<usize>, bool)]) -> Text<'a> {
        if let [(range, cdata)] = pieces
            && (*cdata || !self.text.as_str()[range.clone()].contains('&'))
        {
            return slice(self.text, range.clone());
        }
        let mut text = Text::empty(self.head());
        self.push_pieces(pieces, &mut text);
        text
    }

    fn push_pieces(self, pieces: &[(Range<usize>, bool)], text: &mut Text) {
        let raw = self.text.as_str();
        for (Range { start, end }, cdata) in pieces.iter().cloned() {
            let mut at = start;
            while !cdata && let Some(open) = raw[at..end].find('&').map(|found| at + found) {
                let close = raw[open..end].find(';').map_or(end, |found| open + found + 1);
                text.push(&raw[at..open], self.text.span(at..open));
                text.push(entity(&raw[open..close]).encode_utf8(&mut [0; 4]), self.text.span(open..close));
                at = close;
            }
            text.push(&raw[at..end], self.text.span(at..end));
        }
    }
}

fn entity(reference: &str) -> char {
    let name = reference.trim_matches(['&', ';']);
    let code = match name {
        "lt" => return '<',
        "gt" => return '>',
        "amp" => return '&',
        "quot" => return '"',
        "apos" => return '\'',
        _ => match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16),
            None => name.trim_start_matches('#').parse(),
        },
    };
    code.ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// The ways in which exports spell yes and no.
pub fn truth(text: &str) -> Option<bool> {
    let among = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    among(["true", "1", "yes", "on"]).then_some(true).or(among(["false", "0", "no", "off"]).then_some(false))
}
