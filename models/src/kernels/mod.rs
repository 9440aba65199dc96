//! The hot CPU operations, on plain slices. Each is written once over [`simd::Simd`], and gives a token the same
//! result whatever else is in its batch and however many threads share the work.

// Other processors have no `Isa`, and use candle's kernels.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
// Indices here address several register arrays at once.
#![allow(clippy::needless_range_loop)]

pub mod attention;
pub mod encoder;
mod formats;
pub mod matmul;
mod product;
pub mod rows;
mod simd;
mod tiles;
mod unpacked;

pub use simd::Isa;
pub use tiles::zeros;

/// Every width that the kernels take is a multiple of this.
pub const WIDTH_UNIT: usize = 16;
