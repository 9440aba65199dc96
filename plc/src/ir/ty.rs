//! Resolved types.

use std::sync::Arc;

use super::{PouId, RecordId};
use crate::model::Name;

#[derive(Debug, Clone, PartialEq)]
pub enum Ty {
    Bool,
    Int(IntTy),
    /// An integer literal, which takes the type of what it meets.
    AnyInt,
    Real(u8),
    /// Milliseconds in 32 bits, or if long, nanoseconds in 64.
    Time {
        long: bool,
    },
    /// Seconds since 1970.
    Date,
    /// Milliseconds since midnight.
    TimeOfDay,
    Text,
    Enum(RecordId),
    Record(RecordId),
    /// An instance of a function block, or an interface.
    Block(PouId),
    Array(Arc<ArrayTy>),
    Pointer(Arc<Ty>),
    Reference(Arc<Ty>),
    /// A type whose source is elsewhere.
    Foreign(Arc<Name>),
    Unknown,
}

/// One dimension. `ARRAY[1..2, 1..3]` is an array of arrays.
#[derive(Debug, PartialEq)]
pub struct ArrayTy {
    pub bounds: Option<(i128, i128)>,
    pub element: Ty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct IntTy {
    pub bits: u8,
    pub signed: bool,
    /// `BYTE`, `WORD` and their kin, which hold bit patterns.
    pub pattern: bool,
}

const INTEGERS: [(&str, IntTy); 12] = [
    ("SINT", IntTy::signed(8)),
    ("INT", IntTy::signed(16)),
    ("DINT", IntTy::signed(32)),
    ("LINT", IntTy::signed(64)),
    ("USINT", IntTy::unsigned(8)),
    ("UINT", IntTy::unsigned(16)),
    ("UDINT", IntTy::unsigned(32)),
    ("ULINT", IntTy::unsigned(64)),
    ("BYTE", IntTy::pattern(8)),
    ("WORD", IntTy::pattern(16)),
    ("DWORD", IntTy::pattern(32)),
    ("LWORD", IntTy::pattern(64)),
];

impl IntTy {
    pub const fn signed(bits: u8) -> Self {
        Self { bits, signed: true, pattern: false }
    }

    pub const fn unsigned(bits: u8) -> Self {
        Self { bits, signed: false, pattern: false }
    }

    const fn pattern(bits: u8) -> Self {
        Self { bits, signed: false, pattern: true }
    }

    pub fn min(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits - u8::from(self.signed))) - 1
    }

    pub fn holds(self, value: i128) -> bool {
        (self.min()..=self.max()).contains(&value)
    }

    pub fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.min()).rem_euclid(1 << self.bits) + self.min()
    }

    pub fn name(self) -> &'static str {
        INTEGERS.iter().find(|(_, ty)| *ty == self).map_or("an integer", |(name, _)| name)
    }
}

impl Ty {
    pub const DINT: Ty = Ty::Int(IntTy::signed(32));
    pub const TIME: Ty = Ty::Time { long: false };

    pub fn elementary(name: &str) -> Option<Ty> {
        let is = |words: &[&str]| words.iter().any(|word| name.eq_ignore_ascii_case(word));
        if is(&["BOOL", "BIT", "EBOOL", "SAFEBOOL"]) {
            Some(Ty::Bool)
        } else if let Some((_, ty)) = INTEGERS.iter().find(|(word, _)| is(&[word])) {
            Some(Ty::Int(*ty))
        } else if is(&["REAL", "LREAL"]) {
            Some(Ty::Real(if is(&["REAL"]) { 32 } else { 64 }))
        } else if is(&["TIME", "S5TIME", "LTIME"]) {
            Some(Ty::Time { long: is(&["LTIME"]) })
        } else if is(&["DATE", "DT", "DATE_AND_TIME", "LDT", "LDATE"]) {
            Some(Ty::Date)
        } else if is(&["TOD", "TIME_OF_DAY"]) {
            Some(Ty::TimeOfDay)
        } else {
            is(&["STRING", "WSTRING", "T_MaxString"]).then_some(Ty::Text)
        }
    }

    /// The integer that holds a value of this type.
    pub fn storage(&self) -> Option<IntTy> {
        match self {
            Ty::Int(int) => Some(*int),
            Ty::AnyInt | Ty::Time { long: true } | Ty::Date => Some(IntTy::signed(64)),
            Ty::Time { long: false } | Ty::TimeOfDay => Some(IntTy::unsigned(32)),
            Ty::Enum(_) => Some(IntTy::signed(32)),
            _ => None,
        }
    }

    pub fn is_real(&self) -> bool {
        matches!(self, Ty::Real(_))
    }

    pub fn is_number(&self) -> bool {
        self.is_real() || self.storage().is_some()
    }

    pub fn is_elementary(&self) -> bool {
        self.is_number() || matches!(self, Ty::Bool | Ty::Text)
    }

    /// The type of what an array holds, at any depth, or else this type.
    pub fn innermost(&self) -> &Ty {
        match self {
            Ty::Array(array) => array.element.innermost(),
            other => other,
        }
    }

    /// How many innermost elements it holds.
    pub fn element_count(&self) -> Option<i128> {
        let Ty::Array(array) = self else { return Some(1) };
        let (low, high) = array.bounds?;
        (high - low + 1).checked_mul(array.element.element_count()?)
    }

    /// The size in bits, where it does not depend on the controller's layout.
    pub fn bits(&self) -> Option<i128> {
        match self {
            Ty::Bool => Some(1),
            Ty::Real(bits) => Some((*bits).into()),
            Ty::Int(_) | Ty::Time { .. } => self.storage().map(|int| int.bits.into()),
            Ty::Array(_) => {
                self.innermost().bits().filter(|&bits| bits > 1)?.checked_mul(self.element_count()?)
            }
            _ => None,
        }
    }

    /// The type in which two operands meet.
    pub fn common(&self, other: &Ty) -> Ty {
        match (self, other) {
            (Ty::Date, Ty::Date) | (Ty::Bool, Ty::Bool) => self.clone(),
            (Ty::Unknown | Ty::Foreign(_), _) | (_, Ty::Unknown | Ty::Foreign(_)) => Ty::Unknown,
            (Ty::AnyInt, ty) | (ty, Ty::AnyInt) => ty.clone(),
            (Ty::Time { long }, Ty::Time { long: other }) => Ty::Time { long: *long || *other },
            (ty @ (Ty::Date | Ty::TimeOfDay | Ty::Pointer(_)), _)
            | (_, ty @ (Ty::Date | Ty::TimeOfDay | Ty::Pointer(_))) => ty.clone(),
            (ty @ Ty::Time { .. }, _) | (_, ty @ Ty::Time { .. }) => ty.clone(),
            (Ty::Real(left), Ty::Real(right)) => Ty::Real(*left.max(right)),
            (ty @ Ty::Real(_), _) | (_, ty @ Ty::Real(_)) | (Ty::Bool, ty) | (ty, Ty::Bool) => ty.clone(),
            _ => match (self.storage(), other.storage()) {
                (Some(left), Some(right)) if self != other => {
                    let signed = left.signed || right.signed;
                    let needs = |int: IntTy| if signed && !int.signed { int.bits * 2 } else { int.bits };
                    let bits = needs(left).max(needs(right)).min(64);
                    Ty::Int(IntTy { bits, signed, pattern: left.pattern && right.pattern })
                }
                _ => self.clone(),
            },
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Ty::Bool => "BOOL",
            Ty::Int(int) => int.name(),
            Ty::Real(32) => "REAL",
            Ty::Real(_) => "LREAL",
            Ty::Time { long: false } => "TIME",
            Ty::Time { long: true } => "LTIME",
            Ty::Date => "DATE",
            Ty::TimeOfDay => "TOD",
            Ty::Text => "STRING",
            Ty::Array(_) => "ARRAY",
            Ty::Pointer(_) => "POINTER",
            Ty::Reference(_) => "REFERENCE",
            Ty::Foreign(name) => name,
            _ => "its type",
        }
    }
}
