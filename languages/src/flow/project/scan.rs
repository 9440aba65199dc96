//! Finds the units of each file and the names that they declare.

use rustc_hash::FxHashSet;

use super::modules::Modules;
use super::table::Table;
use super::{Project, Unit, UnitId, UnitKind};
use crate::flow::ir::{Expr, Op, Sym};
use crate::flow::library::Library;

impl<'a> Unit<'a> {
    pub(super) fn new(kind: UnitKind, code: Expr<'a>, name: Expr<'a>) -> Self {
        Self {
            kind,
            code,
            name,
            parent: None,
            class: None,
            declared: Table::default(),
            captured: FxHashSet::default(),
            receiver: None,
            parameters: Vec::new(),
            arity: None,
            lineage: Vec::new(),
            library_bases: Vec::new(),
            imported: FxHashSet::default(),
            borrowed: FxHashSet::default(),
            imports_all: false,
            differs: false,
            is_in_edited_file: false,
        }
    }
}

impl<'a> Project<'a> {
    pub fn new(library: &'static Library, mut files: Vec<Expr<'a>>) -> Self {
        files.sort_by_key(|file| file.source.path());
        let mut project = Self {
            library,
            units: Vec::new(),
            by_code: Table::default(),
            globals: Table::default(),
            functions: Table::default(),
            extended: Table::default(),
            reassigned: Table::default(),
            modules: Modules::default(),
        };
        for file in files {
            let id = project.add_unit(UnitKind::File, file, Expr::root(&[], file.source), None);
            project.modules.add(file.source, id);
            project.scan(file, id);
            project.publish(id);
        }
        project.link_classes();
        project
    }

    fn add_unit(&mut self, kind: UnitKind, code: Expr<'a>, name: Expr<'a>, parent: Option<UnitId>) -> UnitId {
        let class =
            parent.filter(|&parent| kind == UnitKind::Function && self.unit(parent).kind == UnitKind::Class);
        self.units.push(Unit { parent, class, ..Unit::new(kind, code, name) });
        self.units.len() as UnitId - 1
    }

    /// Lists what a file offers to others: its own names, and its classes however deep they lie.
    fn publish(&mut self, file: UnitId) {
        for (id, unit) in (file..).zip(&self.units[file as usize..]) {
            for (&name, units) in unit.declared.iter() {
                let is_class = units.iter().any(|&inner| self.units[inner as usize].kind == UnitKind::Class);
                if (id == file && !unit.imported.contains(&name)) || is_class {
                    self.globals.entries().entry(name).or_default().push(id);
                }
            }
        }
    }

    fn scan(&mut self, expr: Expr<'a>, unit: UnitId) {
        let declares = expr.op() == Op::Declare
            || (matches!(expr.op(), Op::Assign | Op::Each) && self.library.dialect.assignment_declares);
        if declares {
            self.declare(expr, unit);
        }
        if let Some(target) = expr.written() {
            let own = self.unit(unit);
            let is_local = own.kind == UnitKind::Function && own.declared.contains_key(&target.sym());
            if target.op() == Op::Field || (target.op() == Op::Name && !is_local && !declares) {
                self.reassigned.entries().insert(target.last_name().sym(), ());
            }
        }
        match expr.op() {
            Op::Function if expr.first().exists() => return self.scan_unit(expr, expr.first(), unit, true),
            Op::Class => return self.scan_unit(expr, expr.first(), unit, expr.first().exists()),
            Op::Global => {
                self.reassigned.entries().extend(expr.children().map(|name| (name.sym(), ())));
                self.units[unit as usize].borrowed.extend(expr.children().map(Expr::sym));
            }
            Op::Import if expr.second().sym() == Sym::of("*") => self.units[unit as usize].imports_all = true,
            _ => {}
        }
        for child in expr.children() {
            // A closure takes the name that it is stored under.
            let is_stored =
                matches!(expr.op(), Op::Declare | Op::Assign | Op::Pair) && child.op() == Op::Function;
            match is_stored && !child.first().exists() {
                true => self.scan_unit(child, expr.first().last_name(), unit, declares),
                false => self.scan(child, unit),
            }
        }
    }

    fn declare(&mut self, declaration: Expr<'a>, unit: UnitId) {
        let unit = &mut self.units[unit as usize];
        let is_import = declaration.parts::<3>()[2].op() == Op::Import;
        declaration.first().each_bound(&mut |name| {
            if unit.borrowed.contains(&name.sym()) {
                return;
            }
            unit.declared.entries().entry(name.sym()).or_default();
            unit.imported.extend(is_import.then_some(name.sym()));
        });
    }

    fn scan_unit(&mut self, code: Expr<'a>, name: Expr<'a>, parent: UnitId, binds: bool) {
        let kind = if code.op() == Op::Class { UnitKind::Class } else { UnitKind::Function };
        let id = self.add_unit(kind, code, name, Some(parent));
        self.by_code.entries().insert(code.identity(), id);
        let [_, parameters, body, marks, owner] = code.parts();
        let outer = &mut self.units[parent as usize];
        if binds && !owner.exists() {
            outer.declared.entries().entry(name.sym()).or_default().push(id);
        }
        if outer.kind == UnitKind::Function {
            outer.captured.extend(code.descendants().filter(|node| node.op() == Op::Name).map(Expr::sym));
        }
        if kind == UnitKind::Function {
            let unit = &mut self.units[id as usize];
            unit.parameters = parameters.children().collect();
            let is_static = marks.children().any(|mark| mark.sym() == Sym::of("staticmethod"));
            let takes_self = self.library.dialect.self_parameter && unit.class.is_some() && !is_static;
            let receiver =
                if takes_self && !unit.parameters.is_empty() { unit.parameters.remove(0) } else { owner };
            unit.receiver = Some(receiver.last_name()).filter(|name| name.exists()).map(Expr::sym);
            if body.exists() {
                let (all, is_open) = (&unit.parameters, |own: &Expr| own.first().op() == Op::Spread);
                let required =
                    all.iter().filter(|own| !is_open(own) && !own.parts::<3>()[2].exists()).count();
                unit.arity = Some(required..=if all.iter().any(is_open) { usize::MAX } else { all.len() });
                self.functions.entries().entry(name.sym()).or_default().push(id);
            }
            parameters.children().chain([owner]).for_each(|parameter| self.declare(parameter, id));
        }
        self.scan(body, id);
    }
}
