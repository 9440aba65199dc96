//! Makes the projects before and after a change comparable, so that one can take over the analyses of the other.

use super::{Project, Unit, UnitId, UnitKind};
use crate::flow::align::{Alignment, align};
use crate::flow::ir::{Expr, Op};

impl<'a> Project<'a> {
    /// Gives the same unit the same id in both, and marks all in this project that is otherwise in `other`. Their
    /// sources must have the same ids already.
    pub fn compare_with(&mut self, other: &mut Self) {
        let keys = |project: &Self| {
            let key = |unit: &Unit| (unit.code.source.id(), unit.kind, unit.name.sym());
            project.units.iter().map(key).collect::<Vec<_>>()
        };
        let Alignment { places: [own_ids, other_ids], length } = align(&keys(self), &keys(other));
        self.renumber(&own_ids, length);
        other.renumber(&other_ids, length);

        let Self { library: _, units, by_code, globals, functions, extended, reassigned, modules } = self;
        let mut is_edited = false;
        for (unit, twin) in units.iter_mut().zip(&other.units) {
            if unit.kind == UnitKind::File {
                is_edited = twin.kind != UnitKind::File || !unit.code.is(twin.code);
            }
            unit.compare_with(twin, is_edited);
        }
        by_code.compare_with(&other.by_code);
        globals.compare_with(&other.globals);
        functions.compare_with(&other.functions);
        extended.compare_with(&other.extended);
        reassigned.compare_with(&other.reassigned);
        modules.compare_with(&other.modules);
    }

    /// The order of the units stays, and with it every result.
    fn renumber(&mut self, ids: &[UnitId], length: usize) {
        let Self { library: _, units, by_code, globals, functions, extended, reassigned: _, modules } = self;
        let Some(first) = units.first().filter(|_| ids.len() < length) else { return };
        let nothing = Expr::root(&[], first.code.source);
        let vacant = || Unit::new(UnitKind::Vacant, nothing, nothing);
        let renumber = |id: &mut UnitId| *id = ids[*id as usize];
        for (mut unit, &id) in std::mem::take(units).into_iter().zip(ids) {
            unit.ids().for_each(renumber);
            units.resize_with(id as usize, vacant);
            units.push(unit);
        }
        units.resize_with(length, vacant);
        *extended.entries() = extended.entries().keys().map(|&class| (ids[class as usize], ())).collect();
        let listed = globals.entries().values_mut().chain(functions.entries().values_mut()).flatten();
        listed.chain(by_code.entries().values_mut()).chain(modules.files()).for_each(renumber);
    }
}

impl Unit<'_> {
    fn ids(&mut self) -> impl Iterator<Item = &mut UnitId> {
        let Self { parent, class, declared, lineage, .. } = self;
        parent.iter_mut().chain(class).chain(declared.entries().values_mut().flatten()).chain(lineage)
    }

    fn compare_with(&mut self, twin: &Self, is_file_edited: bool) {
        // Every field is named, so that a new one cannot be forgotten. Those left unused follow from the code.
        let Self {
            kind,
            code,
            parent,
            class,
            declared,
            receiver,
            lineage,
            library_bases,
            imports_all,
            name: _,
            captured: _,
            parameters: _,
            arity: _,
            borrowed: _,
            imported: _,
            differs,
            is_in_edited_file,
        } = self;
        declared.compare_with(&twin.declared);
        *is_in_edited_file = is_file_edited || code.identity() != twin.code.identity();
        let is_linked_alike = (*kind, *parent, *class, *receiver, *imports_all)
            == (twin.kind, twin.parent, twin.class, twin.receiver, twin.imports_all)
            && (&*lineage, &*library_bases) == (&twin.lineage, &twin.library_bases);
        // No other unit looks into the body of a file or of a class.
        let is_written_alike = || match code.op() {
            Op::Function => code.is_like(twin.code),
            Op::Class => {
                let ([name, bases, _, marks], [other_name, other_bases, _, other_marks]) =
                    (code.parts(), twin.code.parts());
                name.is_like(other_name) && bases.is_like(other_bases) && marks.is_like(other_marks)
            }
            _ => true,
        };
        *differs = !is_linked_alike || (*is_in_edited_file && !is_written_alike());
    }
}
