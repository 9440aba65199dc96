//! Definitions, references, calls and imports. They are matched by name, not by type.

mod extract;

use std::collections::BTreeMap;

use cordon_findings::{SourceId, Sources, Span, guard};
use rayon::prelude::*;

use crate::syntax::Syntax;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DefinitionKind {
    Function,
    Method,
    /// A class, struct, interface, enum, trait, alias, table or view.
    Type,
    Module,
    /// A constant, field or variable outside any function.
    Variable,
    Macro,
}

impl DefinitionKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Method => "method",
            Self::Type => "type",
            Self::Module => "module",
            Self::Variable => "variable",
            Self::Macro => "macro",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::Function, Self::Method, Self::Type, Self::Module, Self::Variable, Self::Macro];
        all.into_iter().find(|kind| kind.name() == name)
    }

    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Method)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// With the definitions around it, as in `Tank.drain`.
    pub qualified: String,
    pub kind: DefinitionKind,
    /// The whole definition.
    pub span: Span,
    pub name_span: Span,
    /// Code in other files, or outside the project, can name it.
    pub exported: bool,
    /// A runtime, framework or test runner may call it: `main`, a test, an override, anything decorated.
    pub entry_point: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// The last name of the callee: `c` in `a.b.c()`.
    pub name: String,
    /// The whole call.
    pub span: Span,
    /// The calling function, as an index into the file's definitions.
    pub caller: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// As written, without quotes.
    pub module: String,
    pub span: Span,
}

/// The symbols of one file, each list in document order.
#[derive(Debug, Clone, Default)]
pub struct FileSymbols {
    pub definitions: Vec<Definition>,
    /// Every identifier but the names of definitions.
    pub references: Vec<Span>,
    pub calls: Vec<Call>,
    pub imports: Vec<Import>,
}

impl FileSymbols {
    /// The innermost definition around an offset.
    pub fn enclosing(&self, offset: u32) -> Option<&Definition> {
        let started = self.definitions.partition_point(|definition| definition.span.start <= offset);
        self.definitions[..started].iter().rfind(|definition| offset < definition.span.end)
    }
}

/// The symbols of every source that can be parsed.
#[derive(Debug, Clone)]
pub struct SymbolIndex {
    sources: Sources,
    files: BTreeMap<SourceId, FileSymbols>,
}

impl SymbolIndex {
    pub fn build(sources: &Sources) -> Self {
        let read = |source| guard(|| Some(FileSymbols::of(&Syntax::parse(source).ok()?, source.id())));
        let all: Vec<_> = sources.iter().collect();
        let files = all.into_par_iter().filter_map(|source| Some((source.id(), read(source).ok()??)));
        Self { sources: sources.clone(), files: files.collect() }
    }

    pub fn file(&self, source: SourceId) -> Option<&FileSymbols> {
        self.files.get(&source)
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.files.values().flat_map(|file| &file.definitions)
    }

    /// By plain or qualified name.
    pub fn definitions_of(&self, name: &str) -> impl Iterator<Item = &Definition> {
        self.definitions().filter(move |definition| definition.name == name || definition.qualified == name)
    }

    pub fn enclosing(&self, source: SourceId, offset: u32) -> Option<&Definition> {
        self.file(source)?.enclosing(offset)
    }

    pub fn references_to(&self, name: &str) -> impl Iterator<Item = Span> {
        let all = self.files.values().flat_map(|file| &file.references).copied();
        all.filter(move |span| span.range().len() == name.len() && self.sources.slice(*span) == name)
    }

    /// Each call of a name, with the function that makes it.
    pub fn calls_to(&self, name: &str) -> impl Iterator<Item = (&Call, Option<&Definition>)> {
        self.files.values().flat_map(move |file| {
            let calls = file.calls.iter().filter(move |call| call.name == name);
            calls.map(|call| (call, call.caller.map(|caller| &file.definitions[caller])))
        })
    }

    pub fn calls_in(&self, span: Span) -> impl Iterator<Item = &Call> {
        let calls = self.file(span.source).into_iter().flat_map(|file| &file.calls);
        calls.filter(move |call| span.contains(call.span))
    }

    /// The imports that have `name` as one part of their module's path.
    pub fn imports_of(&self, name: &str) -> impl Iterator<Item = &Import> {
        self.files.values().flat_map(|file| &file.imports).filter(move |import| {
            import.module == name || import.module.split(['.', '/', '\\', ':']).any(|part| part == name)
        })
    }
}
