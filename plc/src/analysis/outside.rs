//! The values that logic does not control, and those that nothing changes.

use rustc_hash::FxHashSet;

use super::{Analysis, storage};
use crate::ir::{Owner, Place, Pou, Ty, Value, VarId, VarKind};
use crate::model::{Access, Area, Dialect, PouKind, Section, Type};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outside {
    Physical,
    /// A tag that an HMI may write and logic never does.
    Operator,
    /// An input of a POU whose callers are not all known.
    Parameter,
}

impl Outside {
    pub fn describe(self) -> &'static str {
        match self {
            Outside::Physical => "a physical input",
            Outside::Operator => "a tag that an HMI may write",
            Outside::Parameter => "an input that any caller may set",
        }
    }
}

impl Analysis<'_> {
    /// Why logic does not control what a place holds when its routine starts, if it does not.
    pub fn outside(&self, place: &Place) -> Option<Outside> {
        let program = self.program;
        let root = &program[place.root];
        if program.area(place) == Some(Area::Input) {
            return Some(Outside::Physical);
        }
        let unwritten = || self.uses.writers(program, place).is_empty();
        if root.is_parameter()
            && !root.decl.is_some_and(|decl| decl.constant)
            && self.has_unknown_callers(place.root)
        {
            let open = root.section == Section::Input
                || root.section == Section::InOut && root.ty.is_elementary() && unwritten();
            return open.then_some(Outside::Parameter);
        }
        let bound = || place.variables().any(|var| self.uses.bindings(var).next().is_some());
        // Logix makes every tag writable. A partial export does not show which other programs write a controller tag.
        let of_unseen_logic =
            program.dialect() == Dialect::Rockwell && !program.is_whole() && root.owner == Owner::Global;
        (program.is_singular(place.root)
            && self.is_operator_writable(place)
            && (!of_unseen_logic || self.may_be_set_by_panel(place))
            && !bound()
            && unwritten())
        .then_some(Outside::Operator)
    }

    /// The bus nodes through which the controller serves values to others. Their directions are named as a client sees
    /// them, which shows in that logic computes every input of such a node, and only reads its outputs.
    pub fn served_nodes(&self) -> FxHashSet<u32> {
        let (mut commanded, mut ordinary) = (FxHashSet::default(), FxHashSet::default());
        for var in self.program.var_ids().filter(|_| self.sees_everything()) {
            let Some(node) = storage::bus_node(self.program, var) else { continue };
            let accesses = self.uses.of_variable(var);
            let written = accesses.iter().any(|access| access.may_write());
            match (self.program[var].area, written) {
                _ if accesses.is_empty() => {}
                (Some(Area::Input), false) | (Some(Area::Output), true) => drop(ordinary.insert(node)),
                (Some(Area::Output), false) => drop(commanded.insert(node)),
                _ => {}
            }
        }
        &commanded - &ordinary
    }

    /// Whether the declarations let an HMI write a place.
    pub fn is_operator_writable(&self, place: &Place) -> bool {
        let decls = || self.program.declarations(place).filter_map(|var| var.decl);
        decls().filter_map(|decl| decl.access).any(|access| access == Access::ReadWrite)
            && decls()
                .all(|decl| !decl.constant && decl.access.is_none_or(|access| access == Access::ReadWrite))
    }

    /// Whether a panel or visualisation may write a place although no declaration says so. Most controllers let
    /// one write any variable, so only a name can tell.
    pub fn may_be_set_by_panel(&self, place: &Place) -> bool {
        const PANEL: &[&str] =
            &["hmi", "visu", "scada", "opc", "panel", "button", "btn", "pb", "cmd", "setpoint", "sp"];
        let named = |name: &str| super::words::has_word(name, PANEL);
        self.program.declarations(place).any(|var| {
            named(&var.name)
                || matches!(var.decl.map(|decl| &decl.ty), Some(Type::Named(ty)) if named(ty))
                || var.decl.and_then(|decl| decl.list.as_deref()).is_some_and(named)
        })
    }

    /// Whether code that is not here may call the POU or method that declares a parameter.
    pub fn has_unknown_callers(&self, parameter: VarId) -> bool {
        let program = self.program;
        match program[parameter].owner {
            Owner::Routine(routine) => {
                let is_called = !self.calls.callers(routine).is_empty();
                let member = program[routine].member;
                !program.is_whole()
                    && !member.is_some_and(|member| member.private || member.internal && is_called)
            }
            Owner::Pou(pou) => {
                let called = program[pou].entry.iter().any(|&body| !self.calls.callers(body).is_empty());
                !program.is_whole() || program.kind_of(pou) == PouKind::Program && !called
            }
            _ => false,
        }
    }

    /// Whether all the code that could write a variable is here.
    pub fn sees_all_writers(&self, var: VarId) -> bool {
        let program = self.program;
        let all_read = |pou| {
            let Pou { routines, entry, .. } = &program[pou];
            // An export of one Logix routine carries its program's tags, but not the other routines.
            (program.dialect() != Dialect::Rockwell || !entry.is_empty())
                && !routines.iter().any(|&routine| program[routine].has_gap())
        };
        let private = matches!(
            program[var].section,
            Section::Local | Section::Output | Section::Temp | Section::Instance
        ) && program.pou_of(var).is_some_and(all_read);
        matches!(program[var].kind, VarKind::Declared | VarKind::Step) && (private || self.sees_everything())
    }

    /// Whether nothing at all sets a place: no logic, call, device or HMI.
    pub fn is_never_set(&self, place: &Place) -> bool {
        let program = self.program;
        let fed = |var: &crate::ir::Var| {
            var.area.is_some()
                || var.kind != VarKind::Declared
                || var.section == Section::InOut
                || var.decl.is_some_and(|decl| // An attribute may have the runtime fill it in.
!decl.pragmas.is_empty() && decl.access.is_none() || decl.retain || decl.standard_source.is_some() || decl.constant)
        };
        self.sees_all_writers(place.root)
            && place.variables().all(|var| !fed(&program[var]) && program.own_declaration(var).is_some())
            && !self.is_operator_writable(place)
            && self.outside(place).is_none()
            && !self.uses.is_supplied(program, place)
            && self.uses.writers(program, place).is_empty()
    }

    /// The value of a variable that keeps its initial one for good.
    pub fn unchanging_value(&self, place: &Place) -> Option<Value> {
        let var = &self.program[place.root];
        // A Siemens instance has start values of its own.
        if !place.path.is_empty() || self.program.dialect() == Dialect::Siemens || !self.is_never_set(place) {
            return None;
        }
        match (&var.initial, var.decl?.initial.is_some(), &var.ty) {
            (Some(value), ..) => Some(value.clone()),
            (None, false, Ty::Pointer(_) | Ty::Reference(_) | Ty::Block(_)) => Some(Value::Int(0)),
            (None, false, ty) if !matches!(ty, Ty::Enum(_)) && var.subrange.is_none() => Value::zero(ty),
            _ => None,
        }
    }
}
