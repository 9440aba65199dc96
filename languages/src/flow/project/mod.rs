//! The files, classes and functions of one family of languages, and how names find them.

mod compare;
mod modules;
mod scan;
mod table;

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

pub use self::modules::ModuleId;
use self::modules::Modules;
use self::table::Table;
pub use self::table::{meet_difference, watched};
use super::ir::{Expr, Op, Sym};
use super::library::{Globals, Library};
use super::value::Path;

/// A name that could mean more definitions than this is taken for unknown.
const MAX_CANDIDATES: usize = 6;
const MAX_ANCESTORS: usize = 16;

pub type UnitId = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UnitKind {
    File,
    Class,
    Function,
    /// Holds the id of a unit that only the other side of a change has.
    Vacant,
}

/// Code that is analysed on its own. A closure with no name is part of the unit around it.
pub struct Unit<'a> {
    pub kind: UnitKind,
    pub code: Expr<'a>,
    pub name: Expr<'a>,
    pub parent: Option<UnitId>,
    /// The class of a method.
    pub class: Option<UnitId>,
    /// Each name that it declares, with the functions or classes of that name. A variable has none.
    pub declared: Table<Sym, Vec<UnitId>>,
    /// The names that the units inside a function use.
    pub captured: FxHashSet<Sym>,
    /// What a method calls its object, where that is not `this`.
    pub receiver: Option<Sym>,
    /// A function's declarations of its parameters, without the receiver.
    pub parameters: Vec<Expr<'a>>,
    /// How many arguments it takes, if it is a function with a body.
    pub arity: Option<RangeInclusive<usize>>,
    /// A class, then its ancestors in the project, the nearest first.
    pub lineage: Vec<UnitId>,
    /// The bases of that lineage that are not in the project.
    pub library_bases: Vec<Path>,
    /// The names that a function declares to be global.
    pub borrowed: FxHashSet<Sym>,
    /// The declared names that belong to other modules.
    imported: FxHashSet<Sym>,
    /// A file that imports every name of some module.
    imports_all: bool,
    /// What other units see of it, but for `declared`, is otherwise on the other side of a change.
    differs: bool,
    pub is_in_edited_file: bool,
}

/// An analysis must learn of other units only through [`Project::unit`] and the tables, which notice differences.
pub struct Project<'a> {
    pub library: &'static Library,
    pub units: Vec<Unit<'a>>,
    by_code: Table<(u32, u32, u32), UnitId>,
    /// The units that declare each name for the whole project.
    globals: Table<Sym, Vec<UnitId>>,
    /// Every function that has a body, by name.
    functions: Table<Sym, Vec<UnitId>>,
    /// The classes that another class of the project descends from.
    extended: Table<UnitId, ()>,
    /// Names of fields and outer variables that something assigns to, which therefore are not constants.
    pub reassigned: Table<Sym, ()>,
    pub modules: Modules<'a>,
}

impl<'a> Project<'a> {
    #[inline]
    pub fn unit(&self, id: UnitId) -> &Unit<'a> {
        let unit = &self.units[id as usize];
        if unit.differs {
            meet_difference();
        }
        unit
    }

    pub fn unit_of(&self, code: Expr) -> Option<UnitId> {
        self.by_code.get(&code.identity()).copied()
    }

    /// The unit itself and those around it.
    pub fn scopes(&self, id: UnitId) -> impl Iterator<Item = UnitId> {
        std::iter::successors(Some(id), |&id| self.unit(id).parent)
    }

    /// The class whose object `this` is, in a unit.
    pub fn class_around(&self, id: UnitId) -> Option<UnitId> {
        self.scopes(id)
            .find_map(|id| self.unit(id).class.or((self.unit(id).kind == UnitKind::Class).then_some(id)))
    }

    /// As in `Tank.drain`.
    pub fn symbol(&self, id: UnitId) -> Option<String> {
        let unit = self.unit(id);
        let own = Some(unit.name.text()).filter(|name| !name.is_empty() && unit.name.exists())?;
        let outer = unit.class.or(unit.parent).and_then(|outer| self.symbol(outer));
        Some(outer.map_or_else(|| own.to_owned(), |outer| format!("{outer}.{own}")))
    }

    /// The class in a lineage that declares a member.
    pub fn declaring(&self, class: UnitId, name: Sym) -> Option<UnitId> {
        self.unit(class).lineage.iter().copied().find(|&id| self.unit(id).declared.contains_key(&name))
    }

    /// The units of other files that declare a name: those nearest to `from`, if they are few.
    pub fn global_owners(&self, name: Sym, from: UnitId) -> Vec<UnitId> {
        let Some(owners) = self.globals.get(&name) else { return Vec::new() };
        let here = self.unit(from).code.source;
        let sees_all = self.library.dialect.globals == Globals::Project
            || self.scopes(from).any(|id| self.unit(id).imports_all);
        if !sees_all {
            let sees_folder = self.library.dialect.globals == Globals::Folder;
            return if sees_folder { self.owners_in(name, here.folder()) } else { Vec::new() };
        }
        if owners.len() == 1 {
            return owners.clone();
        }
        let nearness = |&owner: &UnitId| {
            let there = self.unit(owner).code.source.path();
            there.bytes().zip(here.path().bytes()).take_while(|(own, other)| own == other).count()
        };
        // The owners are sorted by path, so the nearest lie around the place where this file would.
        let place = owners.partition_point(|&owner| self.unit(owner).code.source.path() < here.path());
        let around =
            &owners[place.saturating_sub(MAX_CANDIDATES + 1)..owners.len().min(place + MAX_CANDIDATES + 1)];
        let best = around.iter().map(nearness).max();
        few(around.iter().copied().filter(|owner| Some(nearness(owner)) == best).collect())
    }

    pub fn owners_in(&self, name: Sym, folder: &str) -> Vec<UnitId> {
        let owners = self.globals.get(&name).into_iter().flatten().copied();
        few(owners.filter(|&owner| self.unit(owner).code.source.folder() == folder).collect())
    }

    /// The class that a type names, seen from a unit.
    pub fn class_named(&self, name: Sym, from: UnitId) -> Option<UnitId> {
        let class_in = |owner: UnitId| {
            let units = self.unit(owner).declared.get(&name)?;
            units.iter().copied().find(|&id| self.unit(id).kind == UnitKind::Class)
        };
        self.scopes(from)
            .find_map(class_in)
            .or_else(|| self.global_owners(name, from).into_iter().find_map(class_in))
    }

    /// The methods that a call on an object of this class may run.
    pub fn methods(&self, class: UnitId, name: Sym) -> Vec<UnitId> {
        let own = self.declaring(class, name).map_or(&[][..], |owner| &self.unit(owner).declared[&name]);
        if !self.extended.contains_key(&class) {
            return own.to_vec();
        }
        let overrides = |&id: &UnitId| {
            self.unit(id).class.is_some_and(|sub| self.unit(sub).lineage[1..].contains(&class))
        };
        let namesakes =
            self.functions.get(&name).filter(|all| all.len() < 256).into_iter().flatten().copied();
        own.iter().copied().chain(few(namesakes.filter(overrides).collect())).collect()
    }

    /// The methods that a call on an unknown object may run, if the name all but settles it.
    pub fn methods_named(&self, name: Sym) -> &[UnitId] {
        self.functions.get(&name).filter(|all| all.len() <= 2).map_or(&[], Vec::as_slice)
    }

    pub fn constructors(&self, class: UnitId) -> &[UnitId] {
        let found = self.unit(class).lineage.iter().map(|&id| self.unit(id)).find_map(|class| {
            let mut names = self.library.constructors.iter().copied().chain([class.name.sym()]);
            names.find_map(|name| class.declared.get(&name))
        });
        found.map_or(&[], Vec::as_slice)
    }

    /// Attaches methods that are written outside their class, and finds each class's ancestors.
    fn link_classes(&mut self) {
        let ids = 0..self.units.len() as UnitId;
        for id in ids.clone() {
            let Unit { code, name, kind: UnitKind::Function, .. } = *self.unit(id) else { continue };
            let owner = code.parts::<5>()[4].second().last_name();
            if let Some(class) = owner.exists().then(|| self.class_named(owner.sym(), id)).flatten() {
                self.units[id as usize].class = Some(class);
                self.units[class as usize].declared.entries().entry(name.sym()).or_default().push(id);
            }
        }
        let bases = |id: UnitId| {
            let unit = self.unit(id);
            let written = unit.code.second().children().filter(|_| unit.kind == UnitKind::Class);
            written.map(|base| self.base_class(base, id).ok_or(written_path(base))).collect::<Vec<_>>()
        };
        let bases: Vec<_> = ids.clone().map(bases).collect();
        for (id, unit) in ids.zip(&mut self.units).filter(|(_, unit)| unit.kind == UnitKind::Class) {
            unit.lineage.push(id);
            for next in 0..MAX_ANCESTORS {
                for base in unit.lineage.get(next).map_or(&[][..], |&class| &bases[class as usize]) {
                    match *base {
                        Ok(base) if unit.lineage.contains(&base) => {}
                        Ok(base) => unit.lineage.push(base),
                        Err(path) => unit.library_bases.push(path),
                    }
                }
            }
            self.extended.entries().extend(unit.lineage[1..].iter().map(|&base| (base, ())));
        }
    }

    /// Imports are not followed yet, so a base from another file is found by its name, if that is unique.
    fn base_class(&self, base: Expr, class: UnitId) -> Option<UnitId> {
        let name = base.last_name().sym();
        let anywhere = || match self.globals.get(&name)?.as_slice() {
            &[owner] => self.class_named(name, owner),
            _ => None,
        };
        self.class_named(name, class).or_else(anywhere).filter(|&found| found != class)
    }
}

fn few(units: Vec<UnitId>) -> Vec<UnitId> {
    if units.len() > MAX_CANDIDATES { Vec::new() } else { units }
}

/// The names in a type or a decorator, as they are written.
pub fn written_path(expr: Expr) -> Path {
    match expr.op() {
        Op::Name => Path::of(expr.sym()),
        Op::Field => written_path(expr.first()).or(Path::UNNAMED).then(expr.second().sym()),
        Op::Call | Op::Index | Op::Pointer | Op::New => written_path(expr.first()),
        _ => Path::NONE,
    }
}
