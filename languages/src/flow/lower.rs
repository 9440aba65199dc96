//! Lowers a syntax tree by the templates in its profile's `[lowering]` section.
//!
//! A template is one of:
//!
//! | Form | Gives |
//! |---|---|
//! | `(op template...)` | A node with that [`Op`] and those children |
//! | A [selector](crate::profile::selector) | The selected nodes, lowered in their turn |
//! | `"word"` | A name that is not in the source |
//! | `(all template...)` | Several nodes, in the place of one |
//! | `(name s)`, `(key s)` | The name in the selected node, as a name or as a text |
//! | `(word s)`, `(text s)`, `(number s)` | The selected node's whole text, as a name, a text or a number |
//! | `(quoted s)` | The text between its quotes |
//! | `(package s)` | The name that an import of that quoted path declares |
//! | `(macro s)` | A macro's body, if that is one constant or one name |
//!
//! A node with no template is its only named child, or else a `Mix` of all of them.

use std::ops::Range;

use tree_sitter::Language;

use super::ir::{Instruction, Op, Program, Sym};
use crate::profile::selector::Selector;
use crate::profile::{KindTable, Role};
use crate::syntax::Node;

#[derive(Debug, Clone)]
pub enum Template {
    Node(Op, Vec<Template>),
    Select(Selector),
    Fixed(Sym),
    All(Vec<Template>),
    Leaf(Leaf, Selector),
}

#[derive(Debug, Clone, Copy)]
pub enum Leaf {
    Name,
    Key,
    Word,
    Text,
    Number,
    Quoted,
    Package,
    Macro,
}

impl Template {
    pub fn compile(language: &Language, text: &'static str) -> Self {
        let mut tokens = text.split_whitespace().flat_map(|word| {
            let bare = word.trim_end_matches(')');
            std::iter::once(bare).chain(std::iter::repeat_n(")", word.len() - bare.len()))
        });
        let template = Self::parse(language, &mut tokens).expect("a template is not empty");
        assert!(tokens.next().is_none(), "text follows the template `{text}`");
        template
    }

    fn parse(language: &Language, tokens: &mut dyn Iterator<Item = &'static str>) -> Option<Self> {
        let token = Some(tokens.next().expect("every bracket is closed")).filter(|&token| token != ")")?;
        let Some(head) = token.strip_prefix('(') else {
            return Some(match token.strip_prefix('"') {
                Some(word) => Self::Fixed(Sym::of(word.trim_end_matches('"'))),
                None => Self::Select(Selector::compile(language, token)),
            });
        };
        let children: Vec<_> = std::iter::from_fn(|| Self::parse(language, tokens)).collect();
        let leaf = match head {
            "all" => return Some(Self::All(children)),
            "name" => Leaf::Name,
            "key" => Leaf::Key,
            "word" => Leaf::Word,
            "text" => Leaf::Text,
            "number" => Leaf::Number,
            "quoted" => Leaf::Quoted,
            "package" => Leaf::Package,
            "macro" => Leaf::Macro,
            _ => {
                let op = Op::ALL.iter().find(|(_, name)| *name == head);
                return Some(Self::Node(
                    op.unwrap_or_else(|| panic!("`{head}` is no operation")).0,
                    children,
                ));
            }
        };
        let [Self::Select(selector)] = children.as_slice() else { panic!("`{head}` takes one selector") };
        Some(Self::Leaf(leaf, selector.clone()))
    }
}

pub fn lower(root: Node, text: &str, templates: &KindTable<Template>) -> Program {
    let mut lowering = Lowering { text, templates, program: Vec::new() };
    lowering.wrap(Op::Block, root, |lowering| root.named_children().for_each(|child| lowering.node(child)));
    lowering.program.shrink_to_fit();
    lowering.program
}

struct Lowering<'a> {
    text: &'a str,
    templates: &'a KindTable<Template>,
    program: Program,
}

impl Lowering<'_> {
    /// Adds any number of nodes, which is none for one that means nothing.
    fn node(&mut self, node: Node) {
        if let Some(template) = self.templates.get(node) {
            return self.apply(template, node, false);
        }
        let mut children = node.named_children();
        match (children.next(), children.next()) {
            (None, _) if matches!(node.role(), Role::Literal | Role::String) => {
                self.push(Op::Mix, node.range(), Sym::NONE)
            }
            (None, _) => {}
            (Some(only), None) => self.node(only),
            _ => self.wrap(Op::Mix, node, |this| node.named_children().for_each(|child| this.node(child))),
        }
    }

    /// In a `slot` the position of a child gives its meaning, so a single selector must give exactly one node.
    fn apply(&mut self, template: &Template, node: Node, slot: bool) {
        let start = self.program.len();
        let mut many = false;
        match template {
            Template::Node(Op::Nothing, _) => {}
            Template::Node(op, children) => {
                let has_slots = !matches!(op, Op::Block | Op::Mix | Op::Concat | Op::List | Op::Global);
                let variadic = matches!(op, Op::Call | Op::New | Op::Switch | Op::Case | Op::Arm);
                self.wrap(*op, node, |this| {
                    for (position, child) in children.iter().enumerate() {
                        this.apply(child, node, has_slots && (position == 0 || !variadic));
                    }
                });
            }
            Template::Fixed(sym) => self.push(Op::Name, node.range(), *sym),
            Template::All(parts) => parts.iter().for_each(|part| self.apply(part, node, false)),
            Template::Select(selector) => {
                many = selector.many;
                selector.each(node, &mut |selected| self.node(selected));
            }
            Template::Leaf(leaf, selector) => {
                many = selector.many;
                selector.each(node, &mut |selected| self.leaf(*leaf, selected));
            }
        }
        let added = self.program.len() - start;
        if slot && !many && added == 0 {
            self.push(Op::Nothing, node.range(), Sym::NONE);
        } else if slot && !many && added != self.program[start].size as usize + 1 {
            self.program
                .insert(start, Instruction { op: Op::Block, size: added as u32, ..self.program[start] });
        }
    }

    fn wrap(&mut self, op: Op, node: Node, fill: impl FnOnce(&mut Self)) {
        let index = self.program.len();
        self.push(op, node.range(), Sym::NONE);
        fill(self);
        self.program[index].size = (self.program.len() - index - 1) as u32;
        if op == Op::Concat {
            match self.program[index + 1..] {
                [] => self.program[index] = self.text_at(node.range().end..node.range().end),
                [Instruction { op: Op::Text, .. }] => drop(self.program.remove(index)),
                _ => {}
            }
        }
    }

    fn push(&mut self, op: Op, range: Range<usize>, sym: Sym) {
        self.program.push(Instruction { op, size: 0, start: range.start as u32, end: range.end as u32, sym });
    }

    fn text_at(&self, range: Range<usize>) -> Instruction {
        let sym = Sym::of(&self.text[range.clone()]);
        Instruction { op: Op::Text, size: 0, start: range.start as u32, end: range.end as u32, sym }
    }

    fn leaf(&mut self, leaf: Leaf, node: Node) {
        let (op, text) = match leaf {
            Leaf::Name => (Op::Name, node.name().text()),
            Leaf::Key => (Op::Text, node.name().text()),
            Leaf::Word => (Op::Name, node.text()),
            Leaf::Text => (Op::Text, node.text()),
            Leaf::Number => (Op::Number, node.text()),
            Leaf::Quoted => (Op::Text, unquoted(node.text())),
            Leaf::Package => (Op::Name, package_name(unquoted(node.text()))),
            Leaf::Macro => macro_body(node.text()),
        };
        // Each of those is a slice of the source, unless the node cut a character in two.
        let start = text.as_bytes().first().and_then(|first| self.text.as_bytes().element_offset(first));
        let start = start.unwrap_or(node.range().start);
        self.push(op, start..start + text.len(), Sym::of(text));
    }
}

pub fn unquoted(literal: &str) -> &str {
    let quoted = literal.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '@');
    let marks = ["\"\"\"", "'''", "\"", "'", "`"].into_iter();
    marks.filter_map(|mark| quoted.strip_prefix(mark)?.strip_suffix(mark)).next().unwrap_or(literal)
}

/// `yaml` for `gopkg.in/yaml.v3`, `echo` for `github.com/labstack/echo/v4`.
pub fn package_name(path: &str) -> &str {
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let last = path.rsplit(['/', '.']).find(|part| !is_version(part)).unwrap_or(path);
    last.trim_start_matches("go-").trim_end_matches("-go")
}

fn macro_body(body: &str) -> (Op, &str) {
    let body = body.trim();
    let quotes = body.matches('"').count();
    let bare = body.split("//").next().unwrap_or(body).trim_matches(['(', ')', ' ', '\t']);
    match bare.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        _ if quotes == 2 && unquoted(body) != body => (Op::Text, unquoted(body)),
        true if bare.starts_with(|c: char| c.is_ascii_digit()) => (Op::Number, bare),
        true if !bare.is_empty() => (Op::Name, bare),
        _ => (Op::Mix, body),
    }
}
