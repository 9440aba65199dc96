//! Four-state constants of any width.

use std::fmt;

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::Operator;
use crate::syntax::ast::Number;

/// Bits in the widest constant that is computed. A wider one is treated as not known.
pub const MAX_CONSTANT_WIDTH: u32 = 1 << 20;

/// A set bit of `unknown` is `z` where `bits` is set too, and `x` elsewhere.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Value {
    width: u32,
    bits: UBig,
    unknown: UBig,
}

fn ones(width: u32) -> UBig {
    UBig::ones(width as usize)
}

impl Value {
    fn with_unknown(width: u32, mut bits: UBig, mut unknown: UBig) -> Self {
        bits.clear_high_bits(width as usize);
        unknown.clear_high_bits(width as usize);
        Self { width, bits, unknown }
    }

    pub fn new(width: u32, bits: impl Into<UBig>) -> Self {
        let mut bits = bits.into();
        if bits.bit_len() > width as usize {
            bits.clear_high_bits(width as usize);
        }
        Self { width, bits, unknown: UBig::ZERO }
    }

    pub fn signed(width: u32, number: impl Into<IBig>) -> Self {
        let number = number.into();
        Self::new(
            width,
            if number < IBig::ZERO { number & IBig::from(ones(width)) } else { number }.unsigned_abs(),
        )
    }

    /// Every bit set to `0`, `1`, `x` or `z`.
    pub fn filled(width: u32, digit: u8) -> Self {
        let plane = |set: bool| if set { ones(width) } else { UBig::ZERO };
        Self {
            width,
            bits: plane(matches!(digit, b'1' | b'z')),
            unknown: plane(matches!(digit, b'x' | b'z')),
        }
    }

    pub fn from_text(text: &str) -> Self {
        Self::new(8 * text.len().max(1) as u32, UBig::from_be_bytes(text.as_bytes()))
    }

    /// A literal's value, and whether digits that matter were cut to fit its size.
    pub fn from_literal(number: &Number) -> Option<(Self, bool)> {
        if number.digits.len() as u32 > MAX_CONSTANT_WIDTH / 4 || number.size > Some(MAX_CONSTANT_WIDTH) {
            return None;
        }
        let plain = u32::from_str_radix(number.digits, number.radix).ok();
        if let Some((bits, width @ 1..)) = plain.map(|bits| (bits, number.size.unwrap_or(32))) {
            return Some((Self::new(width, bits), u32::BITS - bits.leading_zeros() > width));
        }
        let digit_width = number.radix.ilog2();
        let (mut bits, mut unknown, mut written) = (UBig::ZERO, UBig::ZERO, 0);
        for digit in number.digits.chars().filter(|&digit| digit != '_') {
            let floating = if matches!(digit, 'x' | 'X') { 0 } else { number.radix - 1 };
            bits = bits * number.radix + digit.to_digit(number.radix).unwrap_or(floating);
            unknown <<= digit_width as usize;
            if !digit.is_digit(number.radix) {
                unknown |= ones(digit_width);
            }
            written += digit_width;
        }
        let needed =
            if unknown.is_zero() { bits.bit_len() } else { (&bits & (ones(written) ^ &unknown)).bit_len() };
        let unsized_width = (needed as u32 + u32::from(number.signed && needed > 32)).max(32);
        let width = number.size.filter(|&size| size > 0).unwrap_or(unsized_width);
        if written > 0 && written < width && unknown.bit(written as usize - 1) {
            let padding = ones(width) ^ ones(written);
            if bits.bit(written as usize - 1) {
                bits |= &padding;
            }
            unknown |= padding;
        }
        Some((Self::with_unknown(width, bits, unknown), needed as u32 > width))
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn is_known(&self) -> bool {
        self.unknown.is_zero()
    }

    pub fn is_zero(&self) -> bool {
        self.is_known() && self.bits.is_zero()
    }

    pub fn is_ones(&self) -> bool {
        self.is_known() && self.count_ones() == self.width
    }

    pub fn has_z(&self) -> bool {
        !(&self.bits & &self.unknown).is_zero()
    }

    pub fn has_x(&self) -> bool {
        (&self.bits & &self.unknown) != self.unknown
    }

    pub fn count_ones(&self) -> u32 {
        self.bits.count_ones() as u32
    }

    pub fn trailing_zeros(&self) -> u32 {
        self.bits.trailing_zeros().map_or(self.width, |zeros| zeros as u32)
    }

    pub fn bit(&self, index: u32) -> Option<bool> {
        (!self.unknown.bit(index as usize)).then(|| self.bits.bit(index as usize))
    }

    /// Whether any bit is a one.
    pub fn is_true(&self) -> bool {
        self.significant_bits() > 0
    }

    /// The bits that remain without leading zeros. Unknown bits count as zeros.
    pub fn significant_bits(&self) -> u32 {
        if self.is_known() {
            self.bits.bit_len() as u32
        } else {
            (&self.bits ^ (&self.bits & &self.unknown)).bit_len() as u32
        }
    }

    pub fn is_negative(&self) -> bool {
        self.width > 0 && self.bit(self.width - 1) == Some(true)
    }

    fn number(&self, signed: bool) -> IBig {
        let number = IBig::from(self.bits.clone());
        if signed && self.is_negative() { number - (IBig::ONE << self.width as usize) } else { number }
    }

    pub fn to_u64(&self) -> Option<u64> {
        u64::try_from(&self.bits).ok().filter(|_| self.is_known())
    }

    pub fn to_i64(&self, signed: bool) -> Option<i64> {
        match self.to_u64() {
            Some(bits) if signed && (1..=64).contains(&self.width) => {
                Some((bits << (64 - self.width)).cast_signed() >> (64 - self.width))
            }
            Some(bits) => i64::try_from(bits).ok(),
            None => i64::try_from(self.number(signed)).ok().filter(|_| self.is_known()),
        }
    }

    /// The bits that a pattern compares: those that are not `z`, nor `x` when that is wild too.
    pub fn cared_for(&self, x_is_wild: bool) -> Self {
        let wild = if x_is_wild { self.unknown.clone() } else { &self.bits & &self.unknown };
        Self::new(self.width, ones(self.width) ^ wild)
    }

    pub fn slice(&self, low: u32, width: u32) -> Self {
        if self.is_known() {
            return Self::new(width, &self.bits >> low as usize);
        }
        Self::with_unknown(width, &self.bits >> low as usize, &self.unknown >> low as usize)
    }

    /// These bits, followed by `low`.
    pub fn concat(&self, low: &Self) -> Self {
        let shift = low.width as usize;
        Self {
            width: self.width + low.width,
            bits: (&self.bits << shift) | &low.bits,
            unknown: (&self.unknown << shift) | &low.unknown,
        }
    }

    pub fn repeat(&self, count: u32) -> Self {
        if count == 0 || self.is_zero() {
            return Self::new(self.width * count, 0_u8);
        }
        let half = self.repeat(count / 2);
        let even = half.concat(&half);
        if count.is_multiple_of(2) { even } else { even.concat(self) }
    }

    pub fn invert(&self) -> Self {
        Self { bits: ones(self.width) ^ (&self.bits | &self.unknown), ..self.clone() }
    }

    /// Applies an operator. A unary one ignores `right`; but for shifts and powers, the widths are equal.
    pub fn apply(&self, operator: Operator, right: &Self) -> Self {
        let width = self.width;
        let flag = |holds: bool| Self::new(1, holds);
        match operator {
            Operator::Invert => return self.invert(),
            Operator::Equal => return flag(self == right),
            Operator::Any if self.is_true() => return flag(true),
            Operator::And if !(self.is_known() && right.is_known()) => {
                let not_zero = (&self.bits | &self.unknown) & (&right.bits | &right.unknown);
                let unknown = (&self.unknown | &right.unknown) & &not_zero;
                return Self { width, bits: not_zero ^ &unknown, unknown };
            }
            Operator::Or if !(self.is_known() && right.is_known()) => {
                return self.invert().apply(Operator::And, &right.invert()).invert();
            }
            _ => {}
        }
        let divides = matches!(operator, Operator::Divide { .. } | Operator::Modulo { .. });
        if !self.is_known() || !right.is_known() || (divides && right.is_zero()) {
            return Self::filled(if operator.gives_flag() { 1 } else { width }, b'x');
        }
        let distance = || right.to_u64().map_or(width, |distance| distance.min(width.into()) as u32) as usize;
        match operator {
            Operator::Invert | Operator::Equal | Operator::Any => flag(false),
            Operator::All => flag(self.is_ones()),
            Operator::Parity => flag(self.count_ones() % 2 == 1),
            Operator::And => Self::new(width, &self.bits & &right.bits),
            Operator::Or => Self::new(width, &self.bits | &right.bits),
            Operator::Xor => Self::new(width, &self.bits ^ &right.bits),
            Operator::Add => Self::new(width, &self.bits + &right.bits),
            Operator::Subtract if self.bits >= right.bits => Self::new(width, &self.bits - &right.bits),
            Operator::Subtract => Self::signed(width, self.number(false) - right.number(false)),
            Operator::Multiply => Self::new(width, &self.bits * &right.bits),
            Operator::Divide { signed } => Self::signed(width, self.number(signed) / right.number(signed)),
            Operator::Modulo { signed } => Self::signed(width, self.number(signed) % right.number(signed)),
            Operator::Power => self.power(right),
            Operator::ShiftLeft => Self::new(width, &self.bits << distance()),
            Operator::ShiftRight { signed } => Self::signed(width, self.number(signed) >> distance()),
            Operator::Less { signed: true } if self.is_negative() != right.is_negative() => {
                flag(self.is_negative())
            }
            Operator::Less { .. } => flag(self.bits < right.bits),
        }
    }

    fn power(&self, exponent: &Self) -> Self {
        if exponent.significant_bits() > 64 {
            return Self::filled(self.width, b'x');
        }
        (0..exponent.significant_bits()).rev().fold(Self::new(self.width, 1_u8), |result, index| {
            let squared = result.apply(Operator::Multiply, &result);
            if exponent.bit(index) == Some(true) { squared.apply(Operator::Multiply, self) } else { squared }
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.significant_bits() {
            _ if !self.is_known() => write!(formatter, "{}'bx", self.width),
            0..=16 => write!(formatter, "{}", self.bits),
            17..=64 => write!(formatter, "'h{:x}", self.bits),
            _ => write!(formatter, "a {}-bit constant", self.width),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn literal(size: u32, radix: u32, digits: &str) -> (Value, bool) {
        Value::from_literal(&Number { size: Some(size), signed: false, radix, digits }).unwrap()
    }

    #[test]
    fn only_digits_that_matter_overflow_a_literal() {
        assert!(literal(8, 10, "500").1);
        assert_eq!(literal(5, 16, "0_1f"), (Value::new(5, 31_u8), false));
        assert_eq!(literal(3, 16, "z"), (Value::filled(3, b'z'), false));
        assert_eq!(literal(9, 2, "x"), (Value::filled(9, b'x'), false));
    }

    #[test]
    fn a_zero_masks_an_unknown_bit() {
        let masked = literal(4, 2, "1x1z").0.apply(Operator::And, &literal(4, 2, "1010").0);
        assert_eq!(masked.to_u64(), Some(0b1010));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn arithmetic_agrees_with_machine_integers(a: i16, b: i16) {
            prop_assume!(b != 0);
            let apply = |operator| Value::signed(16, a).apply(operator, &Value::signed(16, b)).to_i64(true);
            prop_assert_eq!(apply(Operator::Add), Some(a.wrapping_add(b).into()));
            prop_assert_eq!(apply(Operator::Subtract), Some(a.wrapping_sub(b).into()));
            prop_assert_eq!(apply(Operator::Multiply), Some(a.wrapping_mul(b).into()));
            prop_assert_eq!(apply(Operator::Divide { signed: true }), Some(a.wrapping_div(b).into()));
            prop_assert_eq!(apply(Operator::Modulo { signed: true }), Some(a.wrapping_rem(b).into()));
            prop_assert_eq!(apply(Operator::Power), Some(a.wrapping_pow((b as u16).into()).into()));
            let shifted = a >> (b as u16).min(15);
            prop_assert_eq!(apply(Operator::ShiftRight { signed: true }), Some(shifted.into()));
        }
    }
}
