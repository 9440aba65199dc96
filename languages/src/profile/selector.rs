//! Paths from a syntax node to others, as profiles write them.
//!
//! Steps are joined by `.`, and `a|b` tries `b` where `a` finds nothing.
//!
//! | Step | Selects |
//! |---|---|
//! | `name` | The first child in that field; `name*` all of them |
//! | `@kind` | The first child of that kind; `@kind*` all of them |
//! | `#0`, `#-1` | A named child by position |
//! | `*`, `+` | All named children; all of those that are in no field |
//! | `_`, `^`, `>`, `<` | The node itself, its parent, its next and its previous named sibling |
//! | `>*` | All later named siblings |
//! | `'word'` | A child with that text |
//! | `=word`, `?kind` | The node itself, if it has that text or that kind |

use tree_sitter::Language;

use crate::syntax::Node;

#[derive(Debug, Clone)]
pub struct Selector {
    alternatives: Vec<Vec<Step>>,
    /// Whether it may select several nodes.
    pub many: bool,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    First(Test),
    All(Test),
    Position(isize),
    Only(Test),
    Parent,
    Next,
    Following,
    Previous,
}

#[derive(Debug, Clone, Copy)]
enum Test {
    /// A field that only a sister grammar has is `None`, and selects nothing.
    Field(Option<u16>),
    Kind(u16),
    Text(&'static str),
    Named,
    InNoField,
}

impl Test {
    fn holds(self, node: Node) -> bool {
        match self {
            Test::Field(field) => Some(node.field_id()) == field,
            Test::Kind(kind) => node.kind_id() == kind,
            Test::Text(text) => node.text() == text,
            Test::Named => node.is_named(),
            Test::InNoField => node.is_named() && node.field_id() == 0,
        }
    }
}

impl Selector {
    pub fn compile(language: &Language, text: &'static str) -> Self {
        let test = |word: &'static str| match word.strip_prefix('@') {
            Some(kind) => Test::Kind(language.id_for_node_kind(kind, true)),
            None if word.starts_with('\'') => Test::Text(word.trim_matches('\'')),
            None => Test::Field(language.field_id_for_name(word).map(u16::from)),
        };
        let step = |word: &'static str| match word.split_at(1) {
            ("*", "") => Step::All(Test::Named),
            ("+", "") => Step::All(Test::InNoField),
            ("^", "") => Step::Parent,
            (">", "") => Step::Next,
            (">", "*") => Step::Following,
            ("<", "") => Step::Previous,
            ("#", position) => Step::Position(position.parse().expect("a position follows `#`")),
            ("=", text) => Step::Only(Test::Text(text)),
            ("?", kind) => Step::Only(Test::Kind(language.id_for_node_kind(kind, true))),
            _ => word.strip_suffix('*').map_or_else(|| Step::First(test(word)), |all| Step::All(test(all))),
        };
        let path = |path: &'static str| path.split('.').filter(|&word| word != "_").map(step).collect();
        let alternatives: Vec<Vec<Step>> = text.split('|').map(path).collect();
        let many = alternatives.iter().flatten().any(|step| matches!(step, Step::All(_) | Step::Following));
        Self { alternatives, many }
    }

    pub fn first<'s>(&self, node: Node<'s>) -> Option<Node<'s>> {
        let mut first = None;
        self.each(node, &mut |found| first = first.or(Some(found)));
        first
    }

    /// Whether it selected anything.
    pub fn each<'s>(&self, node: Node<'s>, visit: &mut dyn FnMut(Node<'s>)) -> bool {
        self.alternatives.iter().any(|path| follow(path, node, visit))
    }
}

fn follow<'s>(path: &[Step], node: Node<'s>, visit: &mut dyn FnMut(Node<'s>)) -> bool {
    let Some((&step, rest)) = path.split_first() else {
        visit(node);
        return true;
    };
    let next = match step {
        Step::All(test) => {
            let children = node.children().filter(|&child| test.holds(child));
            return children.fold(false, |found, child| follow(rest, child, visit) | found);
        }
        Step::Following => {
            let siblings = std::iter::successors(node.next_named(), |sibling| sibling.next_named());
            return siblings.fold(false, |found, sibling| follow(rest, sibling, visit) | found);
        }
        Step::First(test) => node.children().find(|&child| test.holds(child)),
        Step::Position(position @ 0..) => node.named_children().nth(position as usize),
        Step::Position(from_end) => {
            let position = node.named_children().count().checked_add_signed(from_end);
            position.and_then(|position| node.named_children().nth(position))
        }
        Step::Only(test) => Some(node).filter(|&node| test.holds(node)),
        Step::Parent => node.parent(),
        Step::Next => node.next_named(),
        Step::Previous => node.previous_named(),
    };
    next.is_some_and(|next| follow(rest, next, visit))
}
