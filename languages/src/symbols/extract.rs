//! Reads one file's symbols from its syntax tree.

use cordon_findings::{SourceId, Span};

use super::{Call, Definition, DefinitionKind, FileSymbols, Import};
use crate::profile::Role;
use crate::syntax::{Node, Syntax};

impl FileSymbols {
    pub fn of(syntax: &Syntax, source: SourceId) -> Self {
        let span = |node: Node| Span::new(source, node.range());
        let mut symbols = Self::default();
        // The definitions around the current node, outermost first.
        let mut open: Vec<usize> = Vec::new();
        let mut function_end = 0;
        for node in syntax.root().descendants().filter(|node| node.is_named()) {
            let definitions = &symbols.definitions;
            while open.pop_if(|last| definitions[*last].span.end <= span(node).start).is_some() {}
            let outer = open.last().map(|&last| &definitions[last]);
            if node.role() == Role::Identifier && outer.is_none_or(|outer| outer.name_span != span(node)) {
                symbols.references.push(span(node));
            }
            if let Some(callee) = node.callee().filter(|callee| is_plain(callee.text())) {
                let caller = open.iter().copied().rfind(|&index| definitions[index].kind.is_callable());
                symbols.calls.push(Call { name: callee.text().to_owned(), span: span(node), caller });
            }
            if let Some(modules) = syntax.grammar.imports.get(node) {
                modules.each(node, &mut |module| {
                    let module = module.text().trim_matches(['"', '\'', '`', '<', '>', '(', ')']).to_owned();
                    symbols.imports.push(Import { module, span: span(node) });
                });
            }
            let is_local =
                |new: &Definition| new.kind == DefinitionKind::Variable && new.span.start < function_end;
            if let Some(definition) = define(syntax, node, outer, source).filter(|new| !is_local(new)) {
                open.push(symbols.definitions.len());
                symbols.definitions.push(definition);
            }
            if node.role() == Role::Function {
                function_end = function_end.max(span(node).end);
            }
        }
        symbols
    }
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(['\n', '(', '{', '['])
}

fn define(syntax: &Syntax, node: Node, outer: Option<&Definition>, source: SourceId) -> Option<Definition> {
    let (kind, selector) = syntax.grammar.definitions.get(node)?;
    let name_node = selector.first(node)?.name();
    let name = Some(name_node.text()).filter(|name| is_plain(name))?;
    let in_type = outer.is_some_and(|outer| outer.kind == DefinitionKind::Type);
    // Modifiers stand on the declaration, which may hold several variables.
    let holders = std::iter::once(node).chain(node.ancestors().take(2));
    let declaration = holders.take_while(|holder| *kind == DefinitionKind::Variable && holder.index() > 0);
    let declaration =
        declaration.filter(|holder| holder.kind().ends_with("declaration")).last().unwrap_or(node);
    let header = syntax.text.get(declaration.range().start..name_node.range().start).unwrap_or_default();
    let has_word =
        |word: &str| header.split(|c: char| !c.is_alphanumeric() && c != '_').any(|own| own == word);
    let passes = |test: &&str| match test.split_once('=').unwrap_or((test, "")) {
        ("with", word) => has_word(word),
        ("without", word) => !has_word(word),
        ("inside", kind) => node.ancestors().take(3).any(|ancestor| ancestor.kind() == kind),
        ("capital", _) => name.starts_with(char::is_uppercase),
        ("no-underscore", _) => !name.starts_with('_'),
        _ => true,
    };
    let is_named =
        |entry: &&str| entry.strip_suffix('*').map_or(*entry == name, |start| name.starts_with(start));
    let is_mark = |before: Node| matches!(before.kind(), "decorator" | "attribute_item");
    let is_decorated = header.contains('@')
        || header.starts_with(['[', '#']) && *kind != DefinitionKind::Macro
        || node.previous_named().is_some_and(is_mark);
    Some(Definition {
        name: name.to_owned(),
        qualified: outer.map_or_else(|| name.to_owned(), |outer| format!("{}.{name}", outer.qualified)),
        kind: if in_type && *kind == DefinitionKind::Function { DefinitionKind::Method } else { *kind },
        span: Span::new(source, node.range()),
        name_span: Span::new(source, name_node.range()),
        exported: syntax.grammar.exported.iter().any(passes),
        entry_point: is_decorated || has_word("override") || syntax.grammar.entry_points.iter().any(is_named),
    })
}

#[cfg(test)]
mod tests {
    use cordon_findings::Sources;

    use crate::SymbolIndex;

    /// In each, `outer` calls `inner`, and `lib` is imported.
    const FILES: &[(&str, &str)] = &[
        ("a.py", "import lib\ndef outer():\n    x.inner(1)\n"),
        ("a.js", "const l = require('lib');\nconst outer = () => { x.inner(1); };"),
        ("a.ts", "import l from 'lib';\nclass A { outer(): void { this.inner<T>(1); } }"),
        ("a.rs", "use lib::x;\nimpl A { fn outer() { x::inner::<u8>(1); } }"),
        ("A.java", "import lib.X;\nclass A { void outer() { x.inner(1); } }"),
        ("a.go", "package a\nimport \"lib\"\nfunc (a *A) outer() { x.inner(1) }\n"),
        ("a.c", "#include <lib.h>\nstatic char *outer(void) { return x->inner(1); }"),
        ("a.cpp", "#include \"lib.h\"\nint &A::outer() { return n::inner<int>(1); }"),
        ("a.sh", "source lib.sh\nouter() { inner 1; }\n"),
        ("a.lua", "local l = require('lib')\nfunction M.outer() x:inner(1) end"),
        ("a.rb", "require 'lib'\ndef outer\n  x.inner(1)\nend\n"),
        ("a.php", "<p><?php use lib\\X; function outer() { $x->inner(1); } ?></p>"),
        ("a.kt", "import lib.X\nfun outer() { x.inner(1) }\n"),
        ("a.scala", "import lib.X\nobject A { def outer() = x.inner(1) }"),
        ("a.cs", "using lib;\nclass A { void outer() { x.inner<int>(1); } }"),
        ("a.swift", "import lib\nfunc outer() { x.inner(1) }\n"),
        ("a.jl", "using lib\nfunction outer(x)\n  X.inner(1)\nend\n"),
    ];

    #[test]
    fn every_language_gives_definitions_calls_references_and_imports() {
        for &(path, text) in FILES {
            let sources = Sources::from_iter([(path, text)]);
            let index = SymbolIndex::build(&sources);
            let callers: Vec<_> = index.calls_to("inner").map(|(_, caller)| caller).collect();
            assert_eq!(callers, [Some(index.definitions_of("outer").next().expect(path))], "{path}");
            assert_eq!(index.imports_of("lib").count(), 1, "{path}");
            assert_eq!(index.references_to("inner").count(), 1, "{path}");
            assert_eq!(index.references_to("outer").count() + index.calls_to("outer").count(), 0, "{path}");
        }
    }

    #[test]
    fn definitions_know_their_place_and_who_may_call_them() {
        let text = "N = 1\nclass Tank:\n    @route\n    def drain(self):\n        x = 1\n    def _fill(self): pass\n";
        let index = SymbolIndex::build(&Sources::from_iter([("a.py", text)]));
        let found =
            index.definitions().map(|d| (d.qualified.as_str(), d.kind.name(), d.exported, d.entry_point));
        let expected = [
            ("N", "variable", true, false),
            ("Tank", "type", true, false),
            ("Tank.drain", "method", true, true),
            ("Tank._fill", "method", false, false),
        ];
        assert_eq!(found.collect::<Vec<_>>(), expected);
        let inside = index.enclosing(cordon_findings::SourceId(0), text.find("x =").unwrap() as u32);
        assert_eq!(inside.unwrap().name, "drain");
    }
}
