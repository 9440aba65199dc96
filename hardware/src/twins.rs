//! Finds the modules that a change leaves as they were, on which the rules need to run for one side only.

use cordon_findings::{SourceId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Design, View};
use crate::ir::ModuleId;
use crate::library::{FileUnit, Library};
use crate::syntax::ast::{DefinitionKind, Item};

/// For each module of one side, the module of the other side that gets the same from every rule.
pub struct Twins(Vec<Option<ModuleId>>);

impl Twins {
    /// `edited` is what [`crate::library::Readings::other_side`] returned.
    pub fn new<'a>(own: &'a Design<'a>, other: &'a Design<'a>, edited: Option<&FxHashSet<SourceId>>) -> Self {
        let mut twins = Vec::new();
        let Some(changed) = edited.and_then(|edited| changed_modules(own.library, other.library, edited))
        else {
            return Self(twins);
        };
        let key = |view: View<'a>| (std::ptr::from_ref(view.module.definition), &view.module.settings);
        let by_key: FxHashMap<_, _> = other.views().map(key).zip((0..).map(ModuleId)).collect();
        for (view, id) in own.views().zip((0..).map(ModuleId)) {
            let is_twin = |&candidate: &ModuleId| {
                let twin = other.view(candidate);
                let own_children =
                    view.instances.iter().map(|child| child.module.map(|id| twins[id.0 as usize]));
                own_children.eq(twin.instances.iter().map(|child| child.module.map(Some)))
                    && !view.definition.instantiates.iter().any(|name| changed.contains(name))
                    && own.tops.contains(&id) == other.tops.contains(&candidate)
                    && is_built_alike(view, twin)
            };
            twins.push(by_key.get(&key(view)).copied().filter(is_twin));
        }
        Self(twins)
    }

    pub fn of(&self, module: usize) -> Option<ModuleId> {
        *self.0.get(module)?
    }

    /// Once the other side is checked: parts each pair in or below which an analysis stopped at a limit, since
    /// only running it tells whether this side has that gap too.
    pub fn part_at_limits<'a>(&mut self, own: &'a Design<'a>, other: &'a Design<'a>) {
        for (view, index) in own.views().zip(0..self.0.len()) {
            let mut children = view.instances.iter().filter_map(|child| child.module);
            let is_whole = children.all(|child| self.of(child.0 as usize).is_some());
            self.0[index].take_if(|&mut twin| !is_whole || !other.view(twin).limits_reached().is_empty());
        }
    }
}

/// The names of the modules that were parsed again, if every other name means what it meant. `None` if a package,
/// an interface or a file's own declarations may differ, since any module may use them.
fn changed_modules<'a>(
    own: &Library<'a>,
    other: &Library<'a>,
    edited: &FxHashSet<SourceId>,
) -> Option<FxHashSet<&'a str>> {
    let one_sided = |library: &Library<'a>| {
        let names = library.units.iter().flat_map(|unit| &unit.one_sided);
        Vec::<Span>::from_iter(names.map(|name| name.span).filter(|span| !edited.contains(&span.source)))
    };
    let declares_alike = |(own, other): (&FileUnit<'a>, &FileUnit<'a>)| {
        std::ptr::eq(own.items, other.items) || imports(own).is_some_and(|own| Some(own) == imports(other))
    };
    let is_laid_out_alike = (own.units.len(), own.definitions.len())
        == (other.units.len(), other.definitions.len())
        && own.units.iter().zip(&other.units).all(declares_alike)
        && one_sided(own) == one_sided(other);
    let pairs = own.definitions.iter().zip(&other.definitions);
    let changed = pairs.filter(|(own, other)| !std::ptr::eq(own.syntax, other.syntax)).map(|(own, other)| {
        let [own, other] = [own, other].map(|entry| {
            (entry.syntax.name.text, entry.syntax.kind, entry.syntax.span.source, entry.purpose)
        });
        (own == other && own.1 == DefinitionKind::Module).then_some(own.0)
    });
    is_laid_out_alike.then(|| changed.collect())?
}

/// What a file imports outside its definitions, if it has nothing else there.
fn imports<'a>(unit: &FileUnit<'a>) -> Option<Vec<(&'a str, SourceId, Option<&'a str>)>> {
    let import = |item: &Item<'a>| match *item {
        Item::Import { package, name } => Some((package.text, package.span.source, name)),
        _ => None,
    };
    unit.items.iter().map(import).collect()
}

/// The rest of the design bears on these: which top reached the module first, which parents give its sizes, and
/// whether it was the first to need a package's constant.
fn is_built_alike(own: View, other: View) -> bool {
    let traits = |view: View| (view.is_model, view.has_placeholder_sizes, view.incomplete, view.graph.len());
    traits(own) == traits(other) && own.switched_off == other.switched_off
}
