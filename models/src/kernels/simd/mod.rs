//! The vector operations that the kernels use, and the choice of instruction set at run time.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use half::f16;

/// A value of an implementing type proves that the processor has its instructions. Loads and stores use the start
/// of their slice, and panic if it is shorter than a vector.
pub trait Simd: Copy {
    /// 32-bit lanes in a vector.
    const LANES: usize;
    /// Vectors in a row of a six-row float tile that still fits in registers.
    const TILE_VECTORS: usize;
    /// The largest input that [`Simd::dot_wide`] takes.
    const WIDE_INPUT: f32;
    type Int: Copy;
    type Float: Copy;

    fn splat_int(self, value: i32) -> Self::Int;
    fn load_int(self, bytes: &[u8]) -> Self::Int;
    fn store_int(self, value: Self::Int, bytes: &mut [u8]);
    /// Each lane as one signed byte, saturating.
    fn store_signed_bytes(self, value: Self::Int, bytes: &mut [u8]);
    fn add_int(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn and(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn or(self, a: Self::Int, b: Self::Int) -> Self::Int;
    fn shift_left(self, a: Self::Int, bits: usize) -> Self::Int;
    fn shift_right(self, a: Self::Int, bits: usize) -> Self::Int;
    /// Adds, in each lane, four unsigned weights times four signed inputs.
    fn dot_wide(self, sum: Self::Int, weights: Self::Int, inputs: Self::Int) -> Self::Int;
    /// As [`Simd::dot_wide`], on a *narrow* sum. That may total the first two products and the last two in 16
    /// bits each: two products must fit, and so must each final total, though it may wrap on the way.
    fn dot_narrow(self, sum: Self::Int, weights: Self::Int, inputs: Self::Int) -> Self::Int;
    /// Adds, in each lane, two signed 16-bit values times two others.
    fn dot_pairs(self, sum: Self::Int, a: Self::Int, b: Self::Int) -> Self::Int;
    /// One lane of a narrow sum, from its two halves.
    fn narrow(halves: [i32; 2]) -> i32;
    fn widen(self, narrow: Self::Int) -> Self::Int;
    /// Signed bytes, one to a lane, in the form that [`Simd::widen_times`] takes.
    fn load_factors(self, bytes: &[u8]) -> Self::Int;
    fn widen_times(self, narrow: Self::Int, factors: Self::Int) -> Self::Int;

    fn to_float(self, a: Self::Int) -> Self::Float;
    fn round(self, a: Self::Float) -> Self::Int;
    fn float_from_bits(self, a: Self::Int) -> Self::Float;
    fn float_to_bits(self, a: Self::Float) -> Self::Int;

    fn splat(self, value: f32) -> Self::Float;
    fn load(self, values: &[f32]) -> Self::Float;
    fn load_half(self, values: &[f16]) -> Self::Float;
    fn load_half_bytes(self, bytes: &[u8]) -> Self::Float;
    fn load_signed_bytes(self, bytes: &[u8]) -> Self::Float;
    fn store(self, value: Self::Float, to: &mut [f32]);
    fn store_half(self, value: Self::Float, to: &mut [f16]);
    fn add(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn sub(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn mul(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn div(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn max(self, a: Self::Float, b: Self::Float) -> Self::Float;
    fn min(self, a: Self::Float, b: Self::Float) -> Self::Float;
    /// `a * b + c`
    fn mul_add(self, a: Self::Float, b: Self::Float, c: Self::Float) -> Self::Float;
    fn sum_lanes(self, a: Self::Float) -> f32;
    fn max_lanes(self, a: Self::Float) -> f32;

    /// Hints that the cache line at this address will be read. The address need not be valid.
    fn prefetch(self, address: *const u8);

    #[inline(always)]
    fn abs(self, x: Self::Float) -> Self::Float {
        self.float_from_bits(self.and(self.float_to_bits(x), self.splat_int(i32::MAX)))
    }

    /// `e` to the power `x`, within 3 parts in a million. Results stay between 1e-26 and 1e34, clear of
    /// subnormals and infinity.
    #[inline(always)]
    fn exp(self, x: Self::Float) -> Self::Float {
        let x = self.min(self.max(x, self.splat(-60.0)), self.splat(78.0));
        // Adding this leaves the nearest whole number in a float's low bits.
        let rounder = self.splat(12_582_912.0);
        let whole = self.mul_add(x, self.splat(std::f32::consts::LOG2_E), rounder);
        let rest = self.mul_add(self.sub(whole, rounder), self.splat(-std::f32::consts::LN_2), x);
        let mut series = self.splat(1.0 / 120.0);
        for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = self.mul_add(series, rest, self.splat(coefficient));
        }
        let exponent = self.shift_left(self.float_to_bits(whole), 23);
        self.float_from_bits(self.add_int(self.float_to_bits(series), exponent))
    }
}

/// Work that is compiled once for each instruction set. `run`, and all that it calls, must be `#[inline(always)]`
/// and hold no closure around vector code, or the vector instructions become calls.
pub trait Kernel {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// An instruction set that this processor has.
#[derive(Debug, Clone, Copy)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
}

impl Isa {
    /// Best first.
    pub fn available() -> Vec<Isa> {
        #[cfg(target_arch = "x86_64")]
        let found = [avx512::Avx512::detect().map(Isa::Avx512), avx2::Avx2::detect().map(Isa::Avx2)];
        #[cfg(not(target_arch = "x86_64"))]
        let found: [Option<Isa>; 0] = [];
        found.into_iter().flatten().collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(_) => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => "avx2",
        }
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(simd) => simd.enter(kernel),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => simd.enter(kernel),
        }
    }
}

/// Defines [`Simd`] methods as intrinsics.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $kind),*) $(-> $result)? {
            // SAFETY: `self` exists only once the instructions were detected, and each load and store goes
            // through a slice that was just cut to the length that it touches.
            unsafe { $body }
        }
    )*};
}
#[cfg(target_arch = "x86_64")]
use intrinsics;
