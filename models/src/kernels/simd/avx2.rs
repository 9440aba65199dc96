//! AVX2 with FMA and F16C: Haswell, Zen and later.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use half::f16;

use super::{Kernel, Simd, intrinsics};

#[derive(Debug, Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        present.then_some(Self(()))
    }

    pub fn enter<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn enabled<K: Kernel>(simd: Avx2, kernel: K) -> K::Output {
            kernel.run(simd)
        }
        // SAFETY: `self` exists only once these features were detected.
        unsafe { enabled(self, kernel) }
    }
}

/// Keeps a running sum in its register. The compiler would otherwise regroup a tile's additions and spill them.
#[target_feature(enable = "avx2")]
#[inline]
fn pin(mut sum: __m256i) -> __m256i {
    // SAFETY: the template is only a comment.
    unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags)) };
    sum
}

impl Simd for Avx2 {
    const LANES: usize = 8;
    const TILE_VECTORS: usize = 2;
    // Pairs of products saturate at 16 bits, which leaves seven for the input.
    const WIDE_INPUT: f32 = 64.0;
    type Int = __m256i;
    type Float = __m256;

    fn narrow([low, high]: [i32; 2]) -> i32 {
        high << 16 | low & 0xffff
    }

    intrinsics! {
        fn splat_int(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn load_int(bytes: &[u8]) -> __m256i { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
        fn store_int(value: __m256i, bytes: &mut [u8]) { _mm256_storeu_si256(bytes[..32].as_mut_ptr().cast(), value) }
        fn store_signed_bytes(value: __m256i, bytes: &mut [u8]) {
            let words = _mm_packs_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256::<1>(value));
            _mm_storel_epi64(bytes[..8].as_mut_ptr().cast(), _mm_packs_epi16(words, words))
        }
        fn add_int(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi32(a, b) }
        fn and(a: __m256i, b: __m256i) -> __m256i { _mm256_and_si256(a, b) }
        fn or(a: __m256i, b: __m256i) -> __m256i { _mm256_or_si256(a, b) }
        fn shift_left(a: __m256i, bits: usize) -> __m256i { _mm256_sllv_epi32(a, _mm256_set1_epi32(bits as i32)) }
        fn shift_right(a: __m256i, bits: usize) -> __m256i { _mm256_srlv_epi32(a, _mm256_set1_epi32(bits as i32)) }
        fn dot_wide(sum: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
            pin(_mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(weights, inputs), _mm256_set1_epi16(1))))
        }
        fn dot_narrow(sum: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
            pin(_mm256_add_epi16(sum, _mm256_maddubs_epi16(weights, inputs)))
        }
        fn dot_pairs(sum: __m256i, a: __m256i, b: __m256i) -> __m256i { pin(_mm256_add_epi32(sum, _mm256_madd_epi16(a, b))) }
        fn widen(narrow: __m256i) -> __m256i { _mm256_madd_epi16(narrow, _mm256_set1_epi16(1)) }
        fn load_factors(bytes: &[u8]) -> __m256i {
            let eight = _mm_loadl_epi64(bytes[..8].as_ptr().cast());
            _mm256_cvtepi8_epi16(_mm_unpacklo_epi8(eight, eight))
        }
        fn widen_times(narrow: __m256i, factors: __m256i) -> __m256i { _mm256_madd_epi16(narrow, factors) }

        fn to_float(a: __m256i) -> __m256 { _mm256_cvtepi32_ps(a) }
        fn round(a: __m256) -> __m256i { _mm256_cvtps_epi32(a) }
        fn float_from_bits(a: __m256i) -> __m256 { _mm256_castsi256_ps(a) }
        fn float_to_bits(a: __m256) -> __m256i { _mm256_castps_si256(a) }

        fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
        fn load(values: &[f32]) -> __m256 { _mm256_loadu_ps(values[..8].as_ptr()) }
        fn load_half(values: &[f16]) -> __m256 { _mm256_cvtph_ps(_mm_loadu_si128(values[..8].as_ptr().cast())) }
        fn load_half_bytes(bytes: &[u8]) -> __m256 { _mm256_cvtph_ps(_mm_loadu_si128(bytes[..16].as_ptr().cast())) }
        fn load_signed_bytes(bytes: &[u8]) -> __m256 {
            _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes[..8].as_ptr().cast())))
        }
        fn store(value: __m256, to: &mut [f32]) { _mm256_storeu_ps(to[..8].as_mut_ptr(), value) }
        fn store_half(value: __m256, to: &mut [f16]) {
            _mm_storeu_si128(to[..8].as_mut_ptr().cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value))
        }
        fn add(a: __m256, b: __m256) -> __m256 { _mm256_add_ps(a, b) }
        fn sub(a: __m256, b: __m256) -> __m256 { _mm256_sub_ps(a, b) }
        fn mul(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn div(a: __m256, b: __m256) -> __m256 { _mm256_div_ps(a, b) }
        fn max(a: __m256, b: __m256) -> __m256 { _mm256_max_ps(a, b) }
        fn min(a: __m256, b: __m256) -> __m256 { _mm256_min_ps(a, b) }
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
        fn sum_lanes(a: __m256) -> f32 {
            let four = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps::<1>(a));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }
        fn max_lanes(a: __m256) -> f32 {
            let four = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps::<1>(a));
            let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
        }

        fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}
