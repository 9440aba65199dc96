//! The resolved program: typed code in which every name is bound to its declaration.
//!
//! Aliases are replaced by what they name, rungs and charts become plain statements, and the standard blocks are
//! ordinary code. Analyses, the interpreter and the prover all read this form.

mod call;
mod chart;
mod code;
mod declare;
mod expression;
mod library;
mod lower;
mod scope;
#[cfg(test)]
mod tests;
mod ty;
mod value;

use std::ops::{Index, Range};

use cordon_findings::{Crash, Span};
use rustc_hash::FxHashMap;

pub use self::code::*;
pub use self::library::{Function, is_known_instruction, is_standard_variant};
pub use self::scope::Context;
pub use self::ty::{ArrayTy, IntTy, Ty};
pub use self::value::Value;
use crate::model::{
    self, Address, Area, Body, BodyState, Dialect, Extent, Member, MemberKind, Name, Origin, PouKind,
    Project, Role, Section, Variable,
};

macro_rules! ids {
    ($($id:ident indexes $field:ident of $item:ident;)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl $id {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl<'p> Index<$id> for Program<'p> {
            type Output = $item<'p>;

            fn index(&self, id: $id) -> &$item<'p> {
                &self.$field[id.index()]
            }
        }
    )*};
}

ids! {
    VarId indexes vars of Var;
    PouId indexes pous of Pou;
    RoutineId indexes routines of Routine;
    RecordId indexes records of Record;
}

pub struct Program<'p> {
    pub project: &'p Project,
    pub vars: Vec<Var<'p>>,
    pub pous: Vec<Pou<'p>>,
    pub routines: Vec<Routine<'p>>,
    pub records: Vec<Record<'p>>,
    /// Bodies whose resolution panicked. Their code is one unknown statement.
    pub crashes: Vec<(Span, Crash)>,
    names: scope::Names<'p>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Global,
    Pou(PouId),
    Routine(RoutineId),
    Record(RecordId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VarKind {
    Declared,
    /// The result of a function, method or property.
    Result,
    /// Used here and declared elsewhere, or a direct address.
    Undeclared,
    /// A reader's intermediate value.
    Scratch,
    /// Hidden state, such as the memory of an edge contact.
    Generated,
    /// A step of a chart.
    Step,
    /// Whatever one pointer points at.
    Pointee,
    /// `THIS^`.
    This,
}

#[derive(Debug, Clone)]
pub struct Var<'p> {
    pub name: Name,
    pub ty: Ty,
    pub kind: VarKind,
    pub owner: Owner,
    pub section: Section,
    pub decl: Option<&'p Variable>,
    pub address: Option<Address>,
    /// Where an address or the I/O map puts it.
    pub area: Option<Area>,
    /// The initial value, if it is stated and elementary.
    pub initial: Option<Value>,
    pub constant: bool,
    /// The bounds of a subrange type.
    pub subrange: Option<(i128, i128)>,
}

impl Var<'_> {
    fn new(name: Name, ty: Ty, kind: VarKind, owner: Owner, section: Section) -> Self {
        let (decl, address, area, initial, subrange) = (None, None, None, None, None);
        Self { name, ty, kind, owner, section, decl, address, area, initial, constant: false, subrange }
    }

    pub fn is_parameter(&self) -> bool {
        matches!(self.section, Section::Input | Section::Output | Section::InOut)
    }
}

pub struct Pou<'p> {
    pub decl: &'p model::Pou,
    /// One of the standard blocks that Cordon defines.
    pub standard: bool,
    pub base: Option<PouId>,
    pub derived: Vec<PouId>,
    pub vars: Vec<VarId>,
    pub routines: Vec<RoutineId>,
    /// What a call of the POU runs, in order.
    pub entry: Vec<RoutineId>,
    names: FxHashMap<Name, VarId>,
    members: FxHashMap<Name, Vec<RoutineId>>,
}

/// A POU's own body, or one of its members.
pub struct Routine<'p> {
    pub pou: PouId,
    pub member: Option<&'p Member>,
    pub body: Option<&'p Body>,
    pub vars: Vec<VarId>,
    pub result: Option<VarId>,
    pub code: Vec<Stmt<'p>>,
    /// How many statements it holds, at any depth.
    pub size: u32,
    names: FxHashMap<Name, VarId>,
}

impl Routine<'_> {
    pub fn kind(&self) -> Option<MemberKind> {
        self.member.map(|member| member.kind)
    }

    pub fn role(&self) -> Role {
        self.member.map_or(Role::Main, |member| member.role)
    }

    pub fn is_text(&self) -> bool {
        self.body.is_some_and(|body| body.language == model::Language::St)
    }

    pub fn is_instruction_list(&self) -> bool {
        self.body.is_some_and(|body| body.language == model::Language::Il)
    }

    /// Whether some of its code is unknown.
    pub fn has_gap(&self) -> bool {
        self.body.is_some_and(|body| body.state != BodyState::Read)
    }
}

/// A structure, a union or an enumeration, whose fields are then its values.
pub struct Record<'p> {
    pub name: Option<&'p Name>,
    pub union: bool,
    /// It extends a type whose source is elsewhere.
    pub open: bool,
    pub fields: Vec<VarId>,
    names: FxHashMap<Name, VarId>,
}

impl<'p> Program<'p> {
    pub fn new(project: &'p Project) -> Self {
        let mut program = declare::declare(project);
        lower::lower_all(&mut program);
        program
    }

    pub fn dialect(&self) -> Dialect {
        self.project.dialect
    }

    pub fn is_whole(&self) -> bool {
        self.project.extent == Extent::Whole
    }

    pub fn var_ids(&self) -> impl Iterator<Item = VarId> + use<> {
        indexes(0..self.vars.len()).map(VarId)
    }

    /// The project's own POUs whose code is here.
    pub fn source_pous(&self) -> impl Iterator<Item = PouId> {
        indexes(0..self.pous.len()).map(PouId).filter(|&pou| self.is_source(pou))
    }

    pub fn source_routines(&self) -> impl Iterator<Item = RoutineId> {
        self.source_pous().flat_map(|pou| self[pou].routines.iter().copied())
    }

    pub fn is_source(&self, pou: PouId) -> bool {
        !self[pou].standard && self[pou].decl.origin == Origin::Source
    }

    pub fn kind_of(&self, pou: PouId) -> PouKind {
        self[pou].decl.kind
    }

    /// The POU and its bases, nearest first.
    pub fn lineage(&self, pou: PouId) -> impl Iterator<Item = PouId> {
        std::iter::successors(Some(pou), |&pou| self[pou].base)
    }

    pub fn pou_of(&self, var: VarId) -> Option<PouId> {
        match self[var].owner {
            Owner::Pou(pou) => Some(pou),
            Owner::Routine(routine) => Some(self[routine].pou),
            Owner::Global | Owner::Record(_) => None,
        }
    }

    /// The declaration of a variable that the project's authors wrote.
    pub fn own_declaration(&self, var: VarId) -> Option<&'p Variable> {
        let own = self.pou_of(var).is_none_or(|pou| self.is_source(pou));
        self[var].decl.filter(|decl| own && !decl.generated && decl.span.source != library::SOURCE)
    }

    /// Whether a variable is made afresh on each call.
    pub fn is_transient(&self, id: VarId) -> bool {
        let var = &self[id];
        match (var.section, var.owner) {
            (Section::Temp, _) => true,
            (Section::Static | Section::Instance, _) => false,
            (_, Owner::Routine(_)) => true,
            (_, Owner::Pou(pou)) => self.kind_of(pou) == PouKind::Function,
            _ => false,
        }
    }

    /// Whether the controller holds one copy of a variable, rather than one for each instance or call.
    pub fn is_singular(&self, id: VarId) -> bool {
        match self[id].owner {
            Owner::Global => self[id].kind != VarKind::Pointee,
            Owner::Pou(pou) if self.kind_of(pou) == PouKind::Program => !self.is_transient(id),
            _ => self[id].section == Section::Static,
        }
    }

    /// The variable at the root of a place and each field on the way.
    pub fn declarations<'a>(&'a self, place: &'a Place<'p>) -> impl Iterator<Item = &'a Var<'p>> {
        place.variables().map(|var| &self[var])
    }

    /// The I/O or memory area that holds a place.
    pub fn area(&self, place: &Place<'p>) -> Option<Area> {
        self.declarations(place).filter_map(|var| var.area).last()
    }

    /// The place of a routine as its engineering tool names it.
    pub fn symbol(&self, routine: RoutineId, rung: Option<&model::Rung>) -> String {
        symbol(self[self[routine].pou].decl, self[routine].member, rung)
    }

    fn add_var(&mut self, var: Var<'p>) -> VarId {
        self.vars.push(var);
        VarId(self.vars.len() as u32 - 1)
    }
}

/// `Tank.Drain`, or `Line/Manual/rung 4`.
pub fn symbol(pou: &model::Pou, member: Option<&Member>, rung: Option<&model::Rung>) -> String {
    let routine = match member {
        None => pou.name.to_string(),
        Some(member) => match member.kind {
            MemberKind::Routine => format!("{}/{}", pou.name, member.name),
            MemberKind::Getter => format!("{}.{}.Get", pou.name, member.name),
            MemberKind::Setter => format!("{}.{}.Set", pou.name, member.name),
            _ => format!("{}.{}", pou.name, member.name),
        },
    };
    match rung {
        Some(rung) => format!("{routine}/{} {}", rung.kind.name(), rung.number),
        None => routine,
    }
}

fn indexes(range: Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}
