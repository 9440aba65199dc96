//! Reads every file of a tree into definitions, with no file list, include path or compile order given.

mod file_list;
mod files;
mod purpose;
mod reading;

use std::cmp::Reverse;

use cordon_findings::{Remark, Source, SourceId, Sources, Span};
pub use file_list::FileList;
use files::nearness;
pub use purpose::{Purpose, is_named_as_simulation};
use reading::Reading;
pub use reading::Readings;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ledger::Ledger;
use crate::syntax::Preprocessed;
use crate::syntax::ast::{Definition, DefinitionKind, Instance, Item, Name, Unit};

pub struct Library<'a> {
    pub sources: &'a Sources,
    pub definitions: Vec<Entry<'a>>,
    pub units: Vec<FileUnit<'a>>,
    pub has_interfaces: bool,
    by_name: FxHashMap<&'a str, Vec<usize>>,
}

pub struct Entry<'a> {
    pub syntax: &'a Definition<'a>,
    pub unit: usize,
    pub purpose: Purpose,
    /// A file list names its file.
    listed: bool,
}

/// What a file holds beside its definitions.
pub struct FileUnit<'a> {
    pub items: &'a [Item<'a>],
    pub left_out: Vec<Span>,
    /// Its simulation code needs text that the tree lacks, and only a note says so.
    pub lacks_text: bool,
    /// Names assigned in code that only one of simulation and synthesis sees.
    pub one_sided: Vec<Name<'a>>,
}

impl<'a> Library<'a> {
    pub fn of(Readings { sources, files, roots, readings }: Readings<'a>, ledger: &mut Ledger) -> Self {
        let included = included_files(&roots, readings.iter().map(|reading| reading.as_ref().ok()));
        let mut library = Self {
            sources,
            definitions: Vec::new(),
            units: Vec::new(),
            has_interfaces: false,
            by_name: FxHashMap::default(),
        };
        let mut seen = FxHashSet::default();
        for (source, reading) in roots.iter().zip(readings) {
            ledger.claim(source.id());
            match reading {
                Err(crash) => ledger.unread(source.id(), crash.to_string()),
                // A header is judged where it is included, since it need not make sense alone.
                Ok(_) if included.contains(&source.id()) => {}
                Ok(Reading { text, mut unit, .. }) => {
                    unit.definitions
                        .retain(|definition| seen.insert((definition.name.span, definition.name.text)));
                    library.add(text, unit, files.listing(source.id()).is_some(), ledger);
                }
            }
        }
        library
    }

    fn add(&mut self, text: Preprocessed<'a>, unit: Unit<'a>, listed: bool, ledger: &mut Ledger) {
        text.included.iter().for_each(|&file| ledger.claim(file));
        let purpose =
            |definition: &Definition| Purpose::of(definition, &self.sources[definition.span.source]);
        // What a test bench includes is left out with the bench, so its absence hides nothing.
        let (simulated, built): (Vec<&Definition>, Vec<_>) =
            unit.definitions.iter().partition(|&&definition| purpose(definition) != Purpose::Design);
        let is_simulated = |gap: &Remark| {
            !simulated.is_empty()
                && (built.is_empty()
                    || simulated.iter().any(|bench| gap.span.is_some_and(|span| bench.span.contains(span))))
        };
        let (excused, gaps): (Vec<_>, Vec<_>) =
            text.gaps.into_iter().partition(|gap| is_simulated(gap) && text.missing.contains(&gap.span));
        let lacks_text = !excused.is_empty();
        ledger.extend(
            gaps.into_iter().chain(unit.gaps),
            text.notes.into_iter().chain(unit.notes).chain(excused),
        );
        for syntax in unit.definitions {
            self.has_interfaces |= syntax.kind == DefinitionKind::Interface;
            self.by_name.entry(syntax.name.text).or_default().push(self.definitions.len());
            self.definitions.push(Entry { syntax, unit: self.units.len(), purpose: purpose(syntax), listed });
        }
        let one_sided =
            text.one_sided.iter().map(|token| Name { text: token.text, span: token.span }).collect();
        self.units.push(FileUnit { items: unit.items, left_out: text.left_out, lacks_text, one_sided });
    }

    /// Where the nearest file defines the macro that a span calls.
    pub fn macro_behind(&self, call: Span) -> Option<Span> {
        let name = self.sources.slice(call).strip_prefix('`')?;
        let definitions = self.sources.iter().filter_map(|source| {
            let (_, at) = files::defined_macros(source).find(|&(defined, _)| defined == name)?;
            Some((Reverse(nearness(source, &self.sources[call.source])), at))
        });
        definitions.min().map(|(_, span)| span)
    }

    /// Every definition of a name.
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn find_interface(&self, name: Name) -> Option<usize> {
        let found = self.find(name.text, name.span.source, false);
        found.filter(|&index| self.definitions[index].syntax.kind == DefinitionKind::Interface)
    }

    /// The definition that a name means in a file: its own, a listed one, the nearest, one in a file so
    /// named.
    pub fn find(&self, name: &str, from: SourceId, is_package: bool) -> Option<usize> {
        self.choose(name, from, |definition| (definition.kind == DefinitionKind::Package) == is_package)
    }

    /// As [`Library::find`], but a definition that has every port that the instance names comes first.
    pub fn find_instantiated(&self, instance: &Instance) -> Option<usize> {
        let Name { text: name, span } = instance.module;
        let has_ports = |definition: &Definition| {
            let mut named = instance.connections.iter().filter_map(|given| given.name);
            definition.kind != DefinitionKind::Package
                && named.all(|name| name == "*" || definition.ports.iter().any(|port| port.text == name))
        };
        let fitting = (self.named(name).len() > 1).then(|| self.choose(name, span.source, has_ports));
        fitting.flatten().or_else(|| self.find(name, span.source, false))
    }

    fn choose(&self, name: &str, from: SourceId, fits: impl Fn(&Definition) -> bool) -> Option<usize> {
        let fits = |&index: &usize| fits(self.definitions[index].syntax);
        if let &[only] = self.named(name) {
            return Some(only).filter(fits);
        }
        self.named(name).iter().copied().filter(fits).min_by_key(|&index| {
            let Entry { syntax, listed, purpose, .. } = self.definitions[index];
            let home = &self.sources[syntax.span.source];
            let named_so = home.file_name().split('.').next() == Some(name);
            Reverse((
                home.id() == from,
                listed,
                purpose == Purpose::Design,
                nearness(home, &self.sources[from]),
                named_so,
            ))
        })
    }
}

/// The files whose text is audited as part of another. Of files that include each other, the first stands
/// alone.
fn included_files<'r, 'a: 'r>(
    roots: &[&Source],
    readings: impl Iterator<Item = Option<&'r Reading<'a>>>,
) -> FxHashSet<SourceId> {
    let includes: Vec<_> =
        readings.map(|reading| reading.map_or(&[][..], |reading| &reading.text.included)).collect();
    let named: FxHashSet<_> = includes.iter().copied().flatten().collect();
    let mut order: Vec<_> = roots.iter().map(|source| source.id()).zip(includes).collect();
    order.sort_by_key(|(file, _)| named.contains(file));
    let mut included = FxHashSet::default();
    let mut standing = FxHashSet::default();
    for (file, inner) in order {
        if !included.contains(&file) {
            standing.insert(file);
            included.extend(inner.iter().filter(|file| !standing.contains(file)));
        }
    }
    included
}
