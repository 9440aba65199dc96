//! Looks names up, and evaluates the constant expressions of declarations.

use rustc_hash::FxHashMap;

use super::{Key, Owner, PouId, Program, RecordId, RoutineId, Ty, Value, VarId};
use crate::model::{Address, Expr, ExprKind, MemberKind, Name, PouKind, Scope, Section, Type, TypeDecl};

/// How far one constant, alias or type may be defined through others.
pub(super) const MAX_INDIRECTION: usize = 24;

/// The names that every routine sees.
#[derive(Default)]
pub(super) struct Names<'p> {
    pub globals: FxHashMap<Name, VarId>,
    pub lists: FxHashMap<Name, FxHashMap<Name, VarId>>,
    pub pous: FxHashMap<Name, PouId>,
    pub types: FxHashMap<Name, &'p TypeDecl>,
    pub resolved_types: FxHashMap<Name, Ty>,
    /// `None` where two enumerations give one name different values.
    pub enumerators: FxHashMap<Name, Option<VarId>>,
    pub addresses: FxHashMap<Address, VarId>,
    /// The variables that no declaration names.
    pub implicit: FxHashMap<Key, VarId>,
}

/// Where a name is used.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context {
    pub pou: Option<PouId>,
    pub routine: Option<RoutineId>,
}

/// A name without its namespace.
pub(super) fn unqualified(name: &Name) -> Option<Name> {
    name.rsplit_once('.').map(|(_, last)| Name::new(last))
}

impl<'p> Program<'p> {
    pub fn context_of(&self, owner: Owner) -> Context {
        match owner {
            Owner::Pou(pou) => Context { pou: Some(pou), routine: None },
            Owner::Routine(routine) => Context { pou: Some(self[routine].pou), routine: Some(routine) },
            Owner::Global | Owner::Record(_) => Context::default(),
        }
    }

    pub fn find_pou(&self, name: &Name) -> Option<PouId> {
        self.names.pous.get(name).or_else(|| self.names.pous.get(&unqualified(name)?)).copied()
    }

    pub fn find_global(&self, name: &Name) -> Option<VarId> {
        self.names.globals.get(name).copied()
    }

    pub(super) fn find_local(&self, context: Context, name: &Name) -> Option<VarId> {
        let own = context.routine.and_then(|routine| self[routine].names.get(name).copied());
        own.or_else(|| self.find_in_pou(context.pou?, name))
    }

    pub fn find_in_pou(&self, pou: PouId, name: &Name) -> Option<VarId> {
        self.lineage(pou).find_map(|pou| self[pou].names.get(name).copied())
    }

    pub fn find_var(&self, context: Context, name: &Name, scope: Scope) -> Option<VarId> {
        let local = (scope != Scope::Global).then(|| self.find_local(context, name)).flatten();
        match local {
            Some(var) if self[var].section == Section::External => self.find_global(name).or(local),
            Some(_) => local,
            None if scope == Scope::Local => None,
            None => self.find_global(name).or_else(|| *self.names.enumerators.get(name)?),
        }
    }

    /// A method, action, routine or getter; or with `setter`, a setter.
    pub fn find_member(&self, pou: PouId, name: &Name, setter: bool) -> Option<RoutineId> {
        let mut members = self.lineage(pou).filter_map(|pou| self[pou].members.get(name)).flatten().copied();
        members.find(|&routine| (self[routine].kind() == Some(MemberKind::Setter)) == setter)
    }

    pub fn find_field(&self, ty: &Ty, name: &Name) -> Option<VarId> {
        match ty {
            Ty::Record(record) => self[*record].names.get(name).copied(),
            Ty::Block(pou) => self.find_in_pou(*pou, name),
            _ => None,
        }
    }

    /// What `List.name`, `Program.name` or `Enumeration.name` stands for.
    pub fn find_qualified(&self, qualifier: &Name, name: &Name) -> Option<VarId> {
        let listed = self.names.lists.get(qualifier).and_then(|list| list.get(name));
        let enumerated = || self[self.enumeration(qualifier)?].names.get(name);
        listed.or_else(enumerated).copied().or_else(|| {
            let pou = self.find_pou(qualifier)?;
            let var = self.find_in_pou(pou, name)?;
            (self.kind_of(pou) == PouKind::Program || self[var].constant).then_some(var)
        })
    }

    /// The initial value that a variable or its type is declared with.
    pub fn declared_initial(&self, var: VarId) -> Option<&'p Expr> {
        let decl = self[var].decl?;
        decl.initial.as_ref().or_else(|| match &decl.ty {
            Type::Named(name) => self.names.types.get(name)?.initial.as_ref(),
            _ => None,
        })
    }

    /// What a variable of an enumeration starts at, unless vendors differ: some take zero, some the first value.
    pub fn enumeration_default(&self, record: RecordId) -> Option<i128> {
        let mut values =
            self[record].fields.iter().filter_map(|&value| self[value].initial.as_ref()?.as_int());
        values.next().filter(|&first| first == 0 || values.all(|value| value != 0))
    }

    fn enumeration(&self, name: &Name) -> Option<RecordId> {
        match self.names.resolved_types.get(name)? {
            Ty::Enum(record) => Some(*record),
            _ => None,
        }
    }

    /// The value of an expression made of literals and named constants.
    pub fn constant(&self, context: Context, expr: &Expr) -> Option<(Value, Ty)> {
        self.constant_within(context, expr, &mut 200)
    }

    /// `lookups` bounds the work, since constants may be defined in a circle.
    fn constant_within(&self, context: Context, expr: &Expr, lookups: &mut u32) -> Option<(Value, Ty)> {
        let var = match &expr.kind {
            ExprKind::Literal(literal) => return Some(Value::of_literal(literal)),
            ExprKind::Paren(inner) => return self.constant_within(context, inner, lookups),
            ExprKind::Unary(op, operand) => {
                let (value, ty) = self.constant_within(context, operand, lookups)?;
                return Some((value.unary(*op)?, ty));
            }
            ExprKind::Binary(op, left, right) => {
                let (left, left_ty) = self.constant_within(context, left, lookups)?;
                let (right, right_ty) = self.constant_within(context, right, lookups)?;
                return Some((left.binary(*op, &right)?, left_ty.common(&right_ty)));
            }
            ExprKind::Typed(qualifier, inner) => match (&inner.kind, Ty::elementary(qualifier)) {
                (ExprKind::Name(name, _), None) => self.find_qualified(qualifier, name)?,
                (_, ty) => return Some((self.constant_within(context, inner, lookups)?.0, ty?)),
            },
            ExprKind::Name(name, scope) => self.find_var(context, name, *scope)?,
            ExprKind::Member(base, name) => match &base.kind {
                ExprKind::Name(qualifier, _) => self.find_qualified(qualifier, name)?,
                _ => return None,
            },
            _ => return None,
        };
        let var = Some(&self[var]).filter(|var| var.constant)?;
        if let Some(value) = &var.initial {
            return Some((value.clone(), var.ty.clone()));
        }
        *lookups = lookups.checked_sub(1)?;
        self.constant_within(self.context_of(var.owner), var.decl?.initial.as_ref()?, lookups)
    }
}
