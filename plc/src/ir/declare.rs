//! Enters every declaration, and resolves the types.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::scope::{MAX_INDIRECTION, unqualified};
use super::{
    ArrayTy, Context, Owner, Pou, PouId, Program, Record, RecordId, Routine, RoutineId, Ty, Value, Var,
    VarId, VarKind, library,
};
use crate::model::{
    self, Body, EnumValue, Expr, Member, MemberKind, Name, Origin, PouKind, Project, Role, Section, Type,
    Variable,
};

pub(super) fn declare(project: &Project) -> Program<'_> {
    let mut program = Program {
        project,
        vars: Vec::new(),
        pous: Vec::new(),
        routines: Vec::new(),
        records: Vec::new(),
        crashes: Vec::new(),
        names: Default::default(),
    };
    let standard = library::standard(project.dialect);
    project.pous.iter().for_each(|pou| program.declare_pou(pou, false));
    standard.pous.iter().for_each(|pou| program.declare_pou(pou, true));
    project.globals.iter().for_each(|global| program.declare_global(global));
    program.link_bases();
    for decl in project.types.iter().chain(&standard.types) {
        program.names.types.entry(decl.name.clone()).or_insert(decl);
    }
    let declared = program.var_ids();
    // Array bounds may name enumerators, so those come first.
    let (enumerations, others): (Vec<_>, Vec<_>) =
        project.types.iter().partition(|decl| matches!(decl.ty, Type::Enum { .. }));
    for decl in enumerations.into_iter().chain(others) {
        program.named_type(&decl.name, 0);
    }
    declared.for_each(|var| program.resolve_var(var, 0));
    program.resolve_results();
    program
}

impl<'p> Program<'p> {
    fn declare_var(&mut self, decl: &'p Variable, owner: Owner) -> VarId {
        let kind = if decl.generated { VarKind::Generated } else { VarKind::Declared };
        self.add_var(Var {
            decl: Some(decl),
            address: decl.address.clone(),
            area: decl.mapped.or(decl.address.as_ref().map(|address| address.area)),
            // `VAR_INPUT CONSTANT` and `VAR_GENERIC CONSTANT` are set for each instance.
            constant: decl.constant
                && !matches!(decl.section, Section::Input | Section::InOut | Section::Generic),
            ..Var::new(decl.name.clone(), Ty::Unknown, kind, owner, decl.section)
        })
    }

    fn declare_vars(&mut self, decls: &'p [Variable], owner: Owner) -> (Vec<VarId>, FxHashMap<Name, VarId>) {
        let vars: Vec<_> = decls.iter().map(|decl| self.declare_var(decl, owner)).collect();
        let names = decls.iter().map(|decl| decl.name.clone()).zip(vars.iter().copied()).rev().collect();
        (vars, names)
    }

    fn declare_global(&mut self, decl: &'p Variable) {
        let var = self.declare_var(decl, Owner::Global);
        self.names.globals.entry(decl.name.clone()).or_insert(var);
        if let Some(list) = &decl.list {
            self.names.lists.entry(list.clone()).or_default().insert(decl.name.clone(), var);
        }
    }

    fn declare_pou(&mut self, decl: &'p model::Pou, standard: bool) {
        let id = PouId(self.pous.len() as u32);
        // Of two POUs with one name the first wins, unless it is only a signature.
        let known = self.names.pous.get(&decl.name).map(|&known| self[known].decl.origin);
        if known.is_none_or(|known| known == Origin::Library && decl.origin == Origin::Source) {
            self.names.pous.insert(decl.name.clone(), id);
        }
        let (vars, names) = self.declare_vars(&decl.variables, Owner::Pou(id));
        let (derived, routines, entry, members) = Default::default();
        self.pous.push(Pou { decl, standard, base: None, derived, vars, routines, entry, names, members });
        if decl.body.is_some() || decl.result.is_some() {
            self.declare_routine(id, None, decl.body.as_ref());
        }
        for member in &decl.members {
            self.declare_routine(id, Some(member), member.body.as_ref());
        }
    }

    fn declare_routine(&mut self, pou: PouId, member: Option<&'p Member>, body: Option<&'p Body>) {
        let id = RoutineId(self.routines.len() as u32);
        let owner = Owner::Routine(id);
        let (mut vars, mut names) = self.declare_vars(member.map_or(&[], |member| &member.variables), owner);
        let decl = self[pou].decl;
        let kind = member.map(|member| member.kind);
        let has_result = member.map_or(&decl.result, |member| &member.result).is_some();
        let result = (has_result || kind == Some(MemberKind::Transition)).then(|| {
            let name = member.map_or(&decl.name, |member| &member.name);
            let section = if kind == Some(MemberKind::Setter) { Section::Input } else { Section::Local };
            let var = self.add_var(Var::new(name.clone(), Ty::Bool, VarKind::Result, owner, section));
            names.entry(name.clone()).or_insert(var);
            vars.push(var);
            var
        });
        self.routines.push(Routine { pou, member, body, vars, result, code: Vec::new(), size: 0, names });
        for step in body.and_then(|body| body.chart.as_ref()).map_or(&[][..], |chart| &chart.steps) {
            self.declare_step(pou, &step.name);
        }
        let pou = &mut self.pous[pou.index()];
        pou.routines.push(id);
        if member.is_none_or(|member| member.role == Role::Main) {
            pou.entry.push(id);
        }
        if let Some(member) = member {
            pou.members.entry(member.name.clone()).or_default().push(id);
        }
    }

    /// A step hides the tag that Logix declares for it.
    fn declare_step(&mut self, pou: PouId, name: &Name) {
        let var =
            self.add_var(Var::new(name.clone(), Ty::Unknown, VarKind::Step, Owner::Pou(pou), Section::Local));
        self.pous[pou.index()].names.insert(name.clone(), var);
    }

    fn link_bases(&mut self) {
        for id in (0..self.pous.len() as u32).map(PouId) {
            let decl = self[id].decl;
            let base = decl.extends.as_ref().and_then(|name| self.find_pou(name));
            let base = base.filter(|&base| self.lineage(base).all(|ancestor| ancestor != id));
            self.pous[id.index()].base = base;
            let interfaces: Vec<_> = decl.implements.iter().filter_map(|name| self.find_pou(name)).collect();
            for parent in base.into_iter().chain(interfaces) {
                self.pous[parent.index()].derived.push(id);
            }
        }
    }

    fn resolve_results(&mut self) {
        for index in 0..self.routines.len() {
            let Routine { pou, member, result, .. } = self.routines[index];
            let written = member.map_or(&self[pou].decl.result, |member| &member.result);
            if let Some((var, written)) = result.zip(written.as_ref()) {
                self.vars[var.index()].ty = self.resolve_type(self.context_of(self[var].owner), written, 0);
            }
        }
    }

    fn resolve_var(&mut self, id: VarId, depth: usize) {
        if self[id].kind == VarKind::Step {
            self.vars[id.index()].ty = self.named_type(&Name::new(library::STEP), 0);
        }
        let Some(decl) = self[id].decl else { return };
        let context = self.context_of(self[id].owner);
        let ty = self.resolve_type(context, &decl.ty, depth);
        let named = match &decl.ty {
            Type::Named(name) => self.names.types.get(name).copied(),
            _ => None,
        };
        let subrange = match named.map_or(&decl.ty, |named| &named.ty) {
            Type::Subrange { low, high, .. } => self.bounds(context, low, high),
            _ => None,
        };
        let initial = self.declared_initial(id).and_then(|initial| self.constant(context, initial));
        let initial = initial.and_then(|(value, from)| value.convert(&from, &ty));
        if let Some(address) = decl.address.as_ref().filter(|address| !address.path.is_empty())
            && ty.is_elementary()
            && self.is_singular(id)
        {
            self.names.addresses.entry(address.clone()).or_insert(id);
        }
        let var = &mut self.vars[id.index()];
        (var.ty, var.initial, var.subrange) = (ty, initial, subrange);
    }

    fn bounds(&self, context: Context, low: &Expr, high: &Expr) -> Option<(i128, i128)> {
        let bound =
            |expr| self.constant(context, expr)?.0.as_int().filter(|&bound| i64::try_from(bound).is_ok());
        bound(low).zip(bound(high))
    }

    fn resolve_type(&mut self, context: Context, ty: &'p Type, depth: usize) -> Ty {
        match ty {
            Type::Named(name) | Type::Subrange { base: name, .. } => self.named_type(name, depth),
            Type::String { .. } => Ty::Text,
            Type::Array { dimensions, element } => {
                let element = self.resolve_type(context, element, depth);
                dimensions.iter().rev().fold(element, |element, dimension| {
                    let bounds = dimension.0.as_ref().and_then(|(low, high)| self.bounds(context, low, high));
                    Ty::Array(Arc::new(ArrayTy { bounds, element }))
                })
            }
            Type::Pointer(to) => Ty::Pointer(Arc::new(self.resolve_type(context, to, depth))),
            Type::Reference(to) => Ty::Reference(Arc::new(self.resolve_type(context, to, depth))),
            Type::Enum { values, .. } => self.enumeration_type(context, None, values),
            Type::Struct { .. } | Type::Union(_) => self.record_type(None, ty, depth),
            Type::Unknown => Ty::Unknown,
        }
    }

    pub(super) fn named_type(&mut self, name: &Name, depth: usize) -> Ty {
        if let Some(known) = self.names.resolved_types.get(name) {
            return known.clone();
        }
        let ty = if let Some(elementary) = Ty::elementary(name) {
            elementary
        } else if depth > MAX_INDIRECTION {
            return Ty::Unknown;
        } else if let Some(&decl) = self.names.types.get(name) {
            match &decl.ty {
                Type::Enum { values, .. } => {
                    self.enumeration_type(Context::default(), Some(&decl.name), values)
                }
                Type::Struct { .. } | Type::Union(_) => {
                    self.record_type(Some(&decl.name), &decl.ty, depth + 1)
                }
                alias => self.resolve_type(Context::default(), alias, depth + 1),
            }
        } else if let Some(pou) = self.find_pou(name).filter(|&pou| self.kind_of(pou) != PouKind::Function) {
            Ty::Block(pou)
        } else if let Some(plain) = unqualified(name).or_else(|| library::standard_name(name)) {
            self.named_type(&plain, depth + 1)
        } else {
            Ty::Foreign(Arc::new(name.clone()))
        };
        self.names.resolved_types.insert(name.clone(), ty.clone());
        ty
    }

    fn add_record(&mut self, name: Option<&'p Name>) -> RecordId {
        self.records.push(Record {
            name,
            union: false,
            open: false,
            fields: Vec::new(),
            names: Default::default(),
        });
        RecordId(self.records.len() as u32 - 1)
    }

    fn record_type(&mut self, name: Option<&'p Name>, ty: &'p Type, depth: usize) -> Ty {
        let id = self.add_record(name);
        // A field may point at its own structure.
        self.names.resolved_types.extend(name.map(|name| (name.clone(), Ty::Record(id))));
        let (base, decls) = match ty {
            Type::Struct { extends, fields } => {
                (extends.as_ref().map(|base| self.named_type(base, depth)), fields)
            }
            Type::Union(fields) => (None, fields),
            _ => return Ty::Unknown,
        };
        let (mut fields, mut names) = self.declare_vars(decls, Owner::Record(id));
        fields.iter().for_each(|&field| self.resolve_var(field, depth));
        if let Some(Ty::Record(base)) = base {
            fields.splice(0..0, self[base].fields.iter().copied());
            names.extend(self[base].names.clone());
        }
        let (union, open) = (matches!(ty, Type::Union(_)), matches!(base, Some(Ty::Foreign(_))));
        self.records[id.index()] = Record { name, union, open, fields, names };
        Ty::Record(id)
    }

    fn enumeration_type(&mut self, context: Context, name: Option<&'p Name>, values: &[EnumValue]) -> Ty {
        let id = self.add_record(name);
        let mut next = Some(0);
        for EnumValue { name, value, .. } in values {
            let number = value.as_ref().map_or(next, |value| self.constant(context, value)?.0.as_int());
            next = number.and_then(|number| number.checked_add(1));
            let var = self.add_var(Var {
                constant: true,
                initial: number.map(Value::Int),
                ..Var::new(name.clone(), Ty::Enum(id), VarKind::Declared, Owner::Record(id), Section::Local)
            });
            self.records[id.index()].fields.push(var);
            self.records[id.index()].names.insert(name.clone(), var);
            let agrees =
                |known: &Option<VarId>| known.is_some_and(|known| self[known].initial == self[var].initial);
            let unique = self.names.enumerators.get(name).is_none_or(agrees);
            self.names.enumerators.insert(name.clone(), unique.then_some(var));
        }
        Ty::Enum(id)
    }
}
