//! Reads a parsed file as a stream, and says which of its nodes are statements.

use cordon_findings::Source;

use super::stream::{Class, Stream};
use crate::words::is_test_path;
use crate::{Definition, DefinitionKind, FileSymbols, Node, Role, Syntax};

/// The ends of the kinds of node whose children are statements or members, in any grammar.
const CONTAINERS: &[&str] = &[
    "block",
    "body",
    "statements",
    "compound_statement",
    "declaration_list",
    "statement_list",
    "body_statement",
    "do_group",
    "case_statement",
    "case_item",
    "switch_case",
    "switch_default",
    "switch_section",
    "statement_group",
    "_case",
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
    "preproc_elif",
];

pub(super) fn is_container(node: Node) -> bool {
    let kind = node.kind();
    node.index() == 0
        || matches!(kind, "then" | "else" | "do")
        || CONTAINERS.iter().any(|end| kind.ends_with(end))
}

pub(super) fn is_test(source: &Source) -> bool {
    let stem = source.file_name().split('.').next().unwrap_or_default();
    is_test_path(source.path()) || matches!(stem.rsplit('_').next(), Some("test" | "tests"))
}

/// What says nothing about what the code does: comments, and the strings that serve as such.
fn is_prose(node: Node) -> bool {
    node.role() == Role::Comment
        || (node.kind() == "expression_statement"
            && node.children().all(|child| child.role() == Role::String))
}

struct Reader<'a> {
    stream: Stream,
    symbols: &'a FileSymbols,
    /// By kind, once it has been asked.
    containers: Vec<Option<bool>>,
}

pub(super) fn stream(source: &Source, syntax: &Syntax, symbols: &FileSymbols) -> Stream {
    let family = match syntax.profile.name {
        "cpp" => "c",
        "typescript" | "tsx" | "html" => "javascript",
        name => name,
    };
    let mut reader = Reader { stream: Stream::new(source.id(), family), symbols, containers: Vec::new() };
    if is_test(source) {
        reader.stream.tests_from = 0;
    }
    reader.read(syntax.root());
    reader.stream
}

impl Reader<'_> {
    fn read(&mut self, node: Node) {
        let class = match node.role() {
            Role::Comment => return,
            Role::String | Role::Literal => Class::Literal,
            Role::Identifier if self.is_title(node) => Class::Title,
            Role::Identifier => Class::Name,
            _ if node.is_leaf() => Class::Fixed,
            _ => return self.read_children(node),
        };
        // A string of several lines is the same with any line ends.
        match node.text() {
            text if text.contains('\r') => self.stream.push(class, &text.replace("\r\n", "\n"), node.range()),
            text if text.trim().is_empty() => {}
            text => self.stream.push(class, text, node.range()),
        }
    }

    fn read_children(&mut self, node: Node) {
        let (start, holds_statements) = (self.stream.position(), self.holds_statements(node));
        for child in node.children() {
            if !(holds_statements && child.is_named()) {
                self.read(child);
            } else if !is_prose(child) && !self.is_import(child) {
                let start = self.stream.position();
                if child.kind() == "mod_item"
                    && child.field("name").is_some_and(|name| matches!(name.text(), "test" | "tests"))
                {
                    self.stream.tests_from = self.stream.tests_from.min(start);
                }
                self.read(child);
                self.stream.end_statement(start);
            }
        }
        // Where indentation ends a block, nothing else would keep a run of statements from going on past it.
        if holds_statements && self.stream.family == "python" {
            let end = node.named_children().last().map_or(node.range().end, |last| last.range().end);
            self.stream.push(Class::Fixed, "}", end..end);
        }
        if node.role() == Role::Function {
            let name = definition_of(node, self.symbols).map(|definition| definition.qualified.clone());
            self.stream.end_routine(start, name);
        }
    }

    fn holds_statements(&mut self, node: Node) -> bool {
        let kind = usize::from(node.kind_id());
        self.containers.resize(self.containers.len().max(kind + 1), None);
        // Julia's grammar has no node for a block.
        let has_bare_block =
            || self.stream.family == "julia" && matches!(node.role(), Role::Function | Role::Branch);
        *self.containers[kind].get_or_insert_with(|| is_container(node) || has_bare_block())
    }

    fn is_import(&self, node: Node) -> bool {
        let imports = &self.symbols.imports;
        imports.binary_search_by_key(&(node.range().start as u32), |import| import.span.start).is_ok()
            && !node.kind().contains("export")
    }

    fn is_title(&self, node: Node) -> bool {
        let start = node.range().start as u32;
        let started = self.symbols.definitions.partition_point(|definition| definition.span.start <= start);
        let last = self.symbols.definitions[..started].last();
        last.is_some_and(|definition| {
            definition.name_span.start == start && definition.kind != DefinitionKind::Variable
        })
    }
}

/// The definition that gives a function its name, as `f` in `fn f() {}` and in `const f = () => {}`.
pub(super) fn definition_of<'a>(function: Node, symbols: &'a FileSymbols) -> Option<&'a Definition> {
    [function].into_iter().chain(function.parent()).find_map(|node| {
        let first = symbols.definitions.partition_point(|own| own.span.range().start < node.range().start);
        let mut starting = symbols.definitions[first..]
            .iter()
            .take_while(|own| own.span.range().start == node.range().start);
        starting.find(|own| {
            own.kind.is_callable()
                && own.span.range() == node.range()
                && own.span.range().end == function.range().end
        })
    })
}
