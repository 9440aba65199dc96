//! The values that a number may have, and how sure it is that the extremes occur.

use std::fmt;

use crate::analysis::Outside;
use crate::ir::{Expr, Stmt, Ty};
use crate::model::BinaryOp;

/// Why a value may occur. A greater basis is a better reason to report it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// Nothing rules it out.
    Unknown,
    /// A test lets it through, though logic may never produce it.
    Tested,
    /// The code produces it: a constant, the end of a loop, or the limit of a clamp on an outside value.
    Stated,
    /// Whoever supplies an outside value can produce it.
    Outside,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct End {
    pub at: f64,
    pub basis: Basis,
}

/// Where an outside value is first read.
#[derive(Debug, Clone, Copy)]
pub struct Origin<'a> {
    pub expr: &'a Expr<'a>,
    pub kind: Outside,
}

/// Pointers are numbers too, for which only zero matters.
#[derive(Debug, Clone, Copy)]
pub struct Range<'a> {
    pub low: End,
    pub high: End,
    /// `None` if it cannot be zero.
    pub zero: Option<Basis>,
    pub origin: Option<Origin<'a>>,
    /// The statement at which paths with different values last met.
    pub merge: Option<&'a Stmt<'a>>,
}

impl End {
    fn negated(self) -> End {
        End { at: -self.at, ..self }
    }

    fn greater(self, other: End) -> End {
        if (other.at, other.basis) > (self.at, self.basis) { other } else { self }
    }

    fn lesser(self, other: End) -> End {
        self.negated().greater(other.negated()).negated()
    }
}

impl<'a> Range<'a> {
    pub fn between(low: f64, high: f64, basis: Basis) -> Self {
        let (low, high) = (End { at: low, basis }, End { at: high, basis });
        Self { low, high, zero: Some(basis), origin: None, merge: None }.tidied()
    }

    pub fn exactly(value: f64) -> Self {
        Self::between(value, value, Basis::Stated)
    }

    pub fn of_type(ty: &Ty, basis: Basis) -> Self {
        match (ty, ty.storage()) {
            (Ty::Bool, _) => Self::between(0.0, 1.0, basis),
            (Ty::Pointer(_) | Ty::Reference(_) | Ty::Block(_), _) => {
                Self::between(0.0, f64::INFINITY, Basis::Unknown)
            }
            (_, Some(int)) => Self::between(int.min() as f64, int.max() as f64, basis),
            _ => Self::between(f64::NEG_INFINITY, f64::INFINITY, basis),
        }
    }

    pub fn unknown(ty: &Ty) -> Self {
        Self::of_type(ty, Basis::Unknown)
    }

    pub fn single(&self) -> Option<f64> {
        (self.low.at == self.high.at).then_some(self.low.at)
    }

    pub fn is_empty(&self) -> bool {
        self.low.at > self.high.at || self.single() == Some(0.0) && self.zero.is_none()
    }

    pub fn is_outside(&self) -> bool {
        [Some(self.low.basis), Some(self.high.basis), self.zero].contains(&Some(Basis::Outside))
    }

    /// The best founded end that lies beyond the bounds.
    pub fn excess(&self, low: f64, high: f64) -> Option<End> {
        let ends = [self.low, self.high].into_iter().filter(|end| end.at < low || end.at > high);
        ends.max_by_key(|end| end.basis)
    }

    pub fn same_values(&self, other: &Range) -> bool {
        (self.low, self.high, self.zero) == (other.low, other.high, other.zero)
    }

    fn tidied(mut self) -> Self {
        if self.low.at.is_nan() || self.high.at.is_nan() {
            return Self::unknown(&Ty::Unknown);
        }
        if self.low.at > 0.0 || self.high.at < 0.0 {
            self.zero = None;
        }
        self
    }

    #[must_use]
    pub fn with_zero(self, zero: Option<Basis>) -> Self {
        Self { zero, ..self }.tidied()
    }

    /// The same bounds, with no claim that any value in them occurs.
    #[must_use]
    pub fn doubted(self) -> Self {
        Self::between(self.low.at, self.high.at, Basis::Unknown).with_zero(self.zero.map(|_| Basis::Unknown))
    }

    #[must_use]
    pub fn join(self, other: Self) -> Self {
        let origin = if self.is_outside() { self.origin } else { other.origin.or(self.origin) };
        let (low, high) = (self.low.lesser(other.low), self.high.greater(other.high));
        Self { low, high, zero: self.zero.max(other.zero), origin, merge: self.merge.or(other.merge) }
    }

    #[must_use]
    pub fn negated(self) -> Self {
        Self { low: self.high.negated(), high: self.low.negated(), ..self }
    }

    #[must_use]
    pub fn absolute(self) -> Self {
        let nearest = End { at: 0.0, basis: self.zero.unwrap_or(Basis::Unknown).min(Basis::Stated) };
        match (self.low.at >= 0.0, self.high.at <= 0.0) {
            (true, _) => self,
            (_, true) => self.negated(),
            _ => Self { low: nearest, high: self.high.greater(self.low.negated()), ..self },
        }
    }

    /// The values that are at most `limit`. `exact` if the limit is a constant.
    #[must_use]
    pub fn at_most(mut self, limit: f64, exact: bool) -> Self {
        if !exact {
            self.high = End { at: self.high.at.min(limit), basis: Basis::Unknown };
            self.zero = self.zero.map(|_| Basis::Unknown);
        } else if limit < self.high.at {
            self.high = End { at: limit, basis: self.high.basis.clamp(Basis::Tested, Basis::Stated) };
        }
        self.tidied()
    }

    #[must_use]
    pub fn at_least(self, limit: f64, exact: bool) -> Self {
        self.negated().at_most(-limit, exact).negated()
    }

    /// `MIN` of the two.
    #[must_use]
    pub fn minimum(self, other: Self) -> Self {
        let (value, limit) = if self.single().is_some() { (other, self) } else { (self, other) };
        let exact = limit.single().is_some();
        let low = value.low.lesser(limit.low);
        let capped = if value.low.at > limit.high.at { limit } else { value.at_most(limit.high.at, exact) };
        let from_limit = limit.zero.filter(|_| value.high.at >= 0.0);
        let reached =
            from_limit.map(|basis| if exact { value.high.basis.min(basis) } else { Basis::Unknown });
        let range = Self { low: if exact { low } else { End { basis: Basis::Unknown, ..low } }, ..capped };
        Self { origin: value.origin.or(limit.origin), ..range }.with_zero(capped.zero.max(reached))
    }

    #[must_use]
    pub fn maximum(self, other: Self) -> Self {
        self.negated().minimum(other.negated()).negated()
    }

    /// The value once it is stored in `ty`.
    #[must_use]
    pub fn stored_in(self, ty: &Ty) -> Self {
        if ty.storage().is_none() && *ty != Ty::Bool {
            return self;
        }
        let (low, high) =
            (End { at: self.low.at.round(), ..self.low }, End { at: self.high.at.round(), ..self.high });
        let rounded = Self { low, high, ..self };
        let full = Self::unknown(ty);
        if rounded.excess(full.low.at, full.high.at).is_none() {
            return rounded;
        }
        // Wrapping is not followed: an end that does not fit becomes the end of the type.
        let fit = |end: End| match end.at.clamp(full.low.at, full.high.at) {
            at if at == end.at => end,
            at => {
                End { at, basis: if end.basis == Basis::Outside { Basis::Outside } else { Basis::Unknown } }
            }
        };
        Self { low: fit(low), high: fit(high), ..self }.tidied()
    }

    /// `whole` if the operands are integers.
    #[must_use]
    pub fn arithmetic(self, op: BinaryOp, other: Self, whole: bool) -> Self {
        let result = match op {
            BinaryOp::Add => self.sum(other),
            BinaryOp::Sub => self.sum(other.negated()),
            BinaryOp::Mul => self.product(other),
            BinaryOp::Div => self.quotient(other, whole),
            BinaryOp::Mod => self.remainder(other),
            BinaryOp::And => self.masked(other),
            _ => Self::unknown(&Ty::Unknown),
        };
        let zeroed_by_other = op == BinaryOp::Mul && other.zero > self.zero;
        let origin =
            if self.is_outside() && !zeroed_by_other { self.origin } else { other.origin.or(self.origin) };
        // In `x - x / 60 * 60` the two sides move together.
        let related = op == BinaryOp::Sub
            && self.origin.zip(other.origin).is_some_and(|(own, other)| own.expr.key == other.expr.key);
        Self { origin, merge: self.merge.or(other.merge), ..if related { result.doubted() } else { result } }
            .tidied()
    }

    /// An extreme made from two others is as sure as the less sure of them.
    fn combined(self, other: Self, ends: (End, End), at: f64) -> End {
        let basis = match (self.single(), other.single()) {
            (Some(_), _) => ends.1.basis,
            (_, Some(_)) => ends.0.basis,
            _ if ends.0.basis.min(ends.1.basis) < Basis::Stated => Basis::Unknown,
            // Two values that logic produces may well be related.
            _ => Some(ends.0.basis.max(ends.1.basis))
                .filter(|&basis| basis == Basis::Outside)
                .unwrap_or(Basis::Unknown),
        };
        End { at, basis }
    }

    fn sum(self, other: Self) -> Self {
        let low = self.combined(other, (self.low, other.low), self.low.at + other.low.at);
        let high = self.combined(other, (self.high, other.high), self.high.at + other.high.at);
        let zero = match (low.at == 0.0, high.at == 0.0) {
            (true, _) => low.basis,
            (_, true) => high.basis,
            _ if self.merge.or(other.merge).is_some() => Basis::Unknown,
            _ => Some(low.basis.min(high.basis))
                .filter(|&basis| basis >= Basis::Stated)
                .unwrap_or(Basis::Unknown),
        };
        let zero = if zero == Basis::Stated && (self.is_outside() || other.is_outside()) {
            Basis::Outside
        } else {
            zero
        };
        Self { low, high, zero: Some(zero), ..self }
    }

    fn product(self, other: Self) -> Self {
        let corner = |left: End, right: End| {
            let at = if left.at == 0.0 || right.at == 0.0 { 0.0 } else { left.at * right.at };
            self.combined(other, (left, right), at)
        };
        let first = corner(self.low, other.low);
        let rest =
            [corner(self.low, other.high), corner(self.high, other.low), corner(self.high, other.high)];
        let (low, high) =
            (rest.into_iter().fold(first, End::lesser), rest.into_iter().fold(first, End::greater));
        Self { low, high, zero: self.zero.max(other.zero), ..self }
    }

    fn quotient(self, other: Self, whole: bool) -> Self {
        let Some(divisor) = other.single().filter(|&divisor| divisor != 0.0) else {
            let most = if whole { self.absolute().high.at } else { f64::INFINITY };
            let least = if self.low.at >= 0.0 && other.low.at >= 0.0 { 0.0 } else { -most };
            return Self::between(least, most, Basis::Unknown)
                .with_zero(self.zero.or(whole.then_some(Basis::Unknown)));
        };
        let divided = |end: End| End {
            at: if whole { (end.at / divisor.abs()).trunc() } else { end.at / divisor.abs() },
            ..end
        };
        let range = Self { low: divided(self.low), high: divided(self.high), ..self };
        let zero = self.zero.or(whole.then_some(Basis::Unknown));
        (if divisor < 0.0 { range.negated() } else { range }).with_zero(zero)
    }

    fn remainder(self, other: Self) -> Self {
        let most = other.absolute().high.at - 1.0;
        let exact = other.single().is_some();
        if exact && self.low.at >= 0.0 && self.high.at <= most {
            return self;
        }
        let reached =
            if exact { self.high.basis.clamp(Basis::Tested, Basis::Stated) } else { Basis::Unknown };
        let wraps = self.low.at >= 0.0 && self.high.at - self.low.at >= most;
        let low = End {
            at: if self.low.at >= 0.0 { 0.0 } else { -most },
            basis: if wraps { reached } else { Basis::Unknown },
        };
        Self { low, high: End { at: most, basis: reached }, zero: Some(Basis::Unknown), ..self }
    }

    fn masked(self, other: Self) -> Self {
        let limit = [self, other]
            .iter()
            .filter(|range| range.low.at >= 0.0)
            .map(|range| range.high.at)
            .reduce(f64::min);
        limit.map_or(Self::unknown(&Ty::Unknown), |limit| Self::between(0.0, limit, Basis::Unknown))
    }
}

impl fmt::Display for Range<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        let (low, high) = (self.low.at + 0.0, self.high.at + 0.0);
        match (low.abs() < 1e18, high.abs() < 1e18) {
            _ if low == high => write!(formatter, "{low}"),
            (true, true) => write!(formatter, "{low}..{high}"),
            (true, false) => write!(formatter, "{low} or more"),
            (false, true) => write!(formatter, "{high} or less"),
            (false, false) => formatter.write_str("any value"),
        }
    }
}
