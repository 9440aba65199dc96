//! GGUF's quantized blocks, repacked so that one vector holds four weights from each of several matrix rows.
//!
//! A *panel* is [`PANEL`] rows. For each GGUF block of those rows it stores each group's codes as *words* (four bytes
//! from each row), then the scales, one after another across the rows. Nothing is rounded again, and the size stays
//! within 3% of the file's.

use std::array::from_fn;

use half::f16;

use super::simd::Simd;

/// Matrix rows that are interleaved.
pub const PANEL: usize = 32;

/// Weights that are multiplied in one go.
pub const GROUP: usize = 32;

pub const WORD: usize = 4 * PANEL;
const HALVES: usize = 2 * PANEL;

/// Runs the body for each of a group's eight steps of four weights. Written out, every shift and offset is a constant.
macro_rules! each_step {
    ($step:ident => $body:block) => { each_step!($step => $body, 0 1 2 3 4 5 6 7) };
    ($step:ident => $body:block, $($index:literal)*) => {$({
        let $step: usize = $index;
        $body
    })*};
}
pub(super) use each_step;

/// A weight is `scale * factor * (code - CENTRE) - minimum`. `lane` is the first row of the panel that a vector covers.
pub trait Layout: 'static {
    /// Bytes of one block of a whole panel.
    const PACKED_BYTES: usize;
    /// Groups in a block. A block has one scale, and so have the inputs that it meets.
    const GROUPS: usize;
    /// Whether one narrow sum runs through a whole block, which then has no factors: see [`Floats`].
    const CHAINED: bool = false;
    /// Factors in a group. A block of one group has none.
    const SPANS: usize = 1;
    const CENTRE: i32 = 0;
    const HAS_MINIMUM: bool = false;
    /// Whether codes use all eight bits.
    const WIDE: bool = false;
    /// Unless `WIDE`, the largest input for which half a span's products, with centred codes, fit 16 bits.
    const LARGEST_INPUT: f32 = 127.0;

    /// Weights `4 * step` to `4 * step + 3` of a group, one to a byte.
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int;

    fn scale<S: Simd>(simd: S, packed: &[u8], lane: usize) -> S::Float;

    /// `span` counts through the block.
    #[inline(always)]
    fn factors<S: Simd>(simd: S, _packed: &[u8], _span: usize, _lane: usize) -> S::Int {
        simd.load_factors(&[1; PANEL])
    }

    #[inline(always)]
    fn minimum<S: Simd>(simd: S, _packed: &[u8], _group: usize, _lane: usize) -> S::Float {
        simd.splat(0.0)
    }
}

/// How a block is stored in a file.
pub trait Format {
    type Packed: Layout;
    const FILE_BYTES: usize;

    fn pack(file: &[u8], row: usize, packed: &mut [u8]);
}

/// Stores a group's codes of `BITS` bits in as many words. Below eight bits, the first four words hold the low nibbles
/// of steps 0 to 3 and above them of steps 4 to 7, and the rest hold the higher bits of each step in turn.
#[inline(always)]
fn pack_codes<const BITS: usize>(codes: [u8; GROUP], group: usize, row: usize, packed: &mut [u8]) {
    let steps: [u32; 8] = from_fn(|step| u32::from_le_bytes(codes.as_chunks().0[step]));
    let packed = &mut packed[group * BITS * WORD + 4 * row..][..(BITS - 1) * WORD + 4];
    let mut words = if BITS == 8 { steps } else { [0; 8] };
    if BITS < 8 {
        for (step, four) in steps.into_iter().enumerate() {
            let place = step * (BITS - 4);
            words[step % 4] |= (four & 0x0f0f_0f0f) << (step / 4 * 4);
            words[4 + place / 8] |= (four >> 4 & 0x0f0f_0f0f) << (place % 8);
        }
    }
    for word in 0..BITS {
        packed[word * WORD..][..4].copy_from_slice(&words[word].to_le_bytes());
    }
}

/// Undoes [`pack_codes`] for one step of a vector of rows.
#[inline(always)]
pub fn load_codes<S: Simd, const BITS: usize>(
    simd: S,
    packed: &[u8],
    group: usize,
    step: usize,
    lane: usize,
) -> S::Int {
    let packed = &packed[group * BITS * WORD + 4 * lane..][..(BITS - 1) * WORD + 4 * S::LANES];
    if BITS == 8 {
        return simd.load_int(&packed[step * WORD..]);
    }
    let low = simd.shift_right(simd.load_int(&packed[step % 4 * WORD..]), step / 4 * 4);
    let low = simd.and(low, simd.splat_int(0x0f0f_0f0f));
    if BITS == 4 {
        return low;
    }
    let place = step * (BITS - 4);
    let high = simd.load_int(&packed[(4 + place / 8) * WORD..]);
    let high = if place % 8 > 4 {
        simd.shift_right(high, place % 8 - 4)
    } else {
        simd.shift_left(high, 4 - place % 8)
    };
    simd.or(low, simd.and(high, simd.splat_int(((1 << BITS) - 16) * 0x0101_0101)))
}

#[inline(always)]
fn pack_half(bytes: &[u8], row: usize, packed: &mut [u8]) {
    packed[2 * row..][..2].copy_from_slice(&bytes[..2]);
}

/// A block's half-precision scale times a group's small integer scale.
#[inline(always)]
fn two_level<S: Simd>(simd: S, halves: &[u8], small: &[u8], lane: usize) -> S::Float {
    simd.mul(simd.load_half_bytes(&halves[2 * lane..]), simd.load_signed_bytes(&small[lane..]))
}

/// One group and one scale to a block.
pub struct Centred<const BITS: usize>;
pub type Q4Zero = Centred<4>;
pub type Q5Zero = Centred<5>;
pub type Q8Zero = Centred<8>;

impl<const BITS: usize> Format for Centred<BITS> {
    type Packed = Self;
    const FILE_BYTES: usize = 2 + 4 * BITS;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        let nibbles = &file[Self::FILE_BYTES - 16..];
        let mut codes: [u8; GROUP] = match BITS {
            8 => from_fn(|at| file[2 + at] ^ 0x80),
            _ => from_fn(|at| nibbles[at % 16] >> (at / 16 * 4) & 0xf),
        };
        if BITS == 5 {
            for (step, four) in codes.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                // Spreads four bits over four bytes.
                let fifth =
                    (u32::from(file[2 + step / 2] >> (step % 2 * 4) & 0xf) * 0x0020_4081) & 0x0101_0101;
                *four = (u32::from_le_bytes(*four) | fifth << 4).to_le_bytes();
            }
        }
        pack_codes::<BITS>(codes, 0, row, packed);
        pack_half(file, row, &mut packed[BITS * WORD..]);
    }
}

impl<const BITS: usize> Layout for Centred<BITS> {
    const PACKED_BYTES: usize = BITS * WORD + HALVES;
    const GROUPS: usize = 1;
    const CENTRE: i32 = 1 << (BITS - 1);
    const WIDE: bool = BITS == 8;

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int {
        load_codes::<S, BITS>(simd, packed, group, step, lane)
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], lane: usize) -> S::Float {
        simd.load_half_bytes(&packed[BITS * WORD + 2 * lane..])
    }
}

/// 32-bit floats, which are rounded to a byte as they are packed.
///
/// Each half of a narrow sum is the dot product of 64 weights and 64 inputs. That is at most the product of their
/// lengths, so scales that bound both lengths keep it within 16 bits, whatever the values.
pub struct Floats;

impl Floats {
    pub const BLOCK: usize = Self::GROUPS * GROUP;

    /// The longest halves before rounding, which can add 4 to each: 186 times 176 is below 2^15.
    const WEIGHTS_LENGTH: f32 = 181.8;
    pub const INPUTS_LENGTH: f32 = 171.9;
}

impl Format for Floats {
    type Packed = Self;
    const FILE_BYTES: usize = 4 * Self::BLOCK;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        let values: [f32; Self::BLOCK] = from_fn(|at| f32::from_le_bytes(file.as_chunks().0[at]));
        let (mut largest, mut squares) = (0, [0.0; 4]);
        for four in values.as_chunks::<4>().0 {
            largest = four.iter().fold(largest, |largest, value| value.abs().to_bits().max(largest));
            squares = from_fn(|at| squares[at] + four[at] * four[at]);
        }
        let longest = (squares[0] + squares[1]).max(squares[2] + squares[3]).sqrt();
        let scale = (f32::from_bits(largest) / 127.0).max(longest / Self::WEIGHTS_LENGTH);
        let scale = f16::from_f32(scale).max(f16::MIN_POSITIVE);
        // Adding 2^23 leaves the nearest whole number in a float's low bits.
        let (inverse, offset) = (scale.to_f32().recip(), 8_388_608.0 + 128.0);
        for (group, values) in values.as_chunks::<GROUP>().0.iter().enumerate() {
            pack_codes::<8>(
                values.map(|value| (value * inverse + offset).to_bits() as u8),
                group,
                row,
                packed,
            );
        }
        pack_half(&scale.to_le_bytes(), row, &mut packed[Self::PACKED_BYTES - HALVES..]);
    }
}

impl Layout for Floats {
    const PACKED_BYTES: usize = Self::GROUPS * 8 * WORD + HALVES;
    const GROUPS: usize = 4;
    const CHAINED: bool = true;
    const CENTRE: i32 = 128;
    const LARGEST_INPUT: f32 = 64.0;

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int {
        load_codes::<S, 8>(simd, packed, group, step, lane)
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], lane: usize) -> S::Float {
        simd.load_half_bytes(&packed[Self::PACKED_BYTES - HALVES + 2 * lane..])
    }
}

/// Eight groups to a block, each with a scale and a minimum.
pub struct WithMinimum<const BITS: usize>;
pub type Q4K = WithMinimum<4>;
pub type Q5K = WithMinimum<5>;

impl<const BITS: usize> WithMinimum<BITS> {
    const SCALE: usize = 8 * BITS * WORD;
    const MINIMUM: usize = Self::SCALE + HALVES;
    const GROUP_SCALES: usize = Self::MINIMUM + HALVES;
    const GROUP_MINIMUMS: usize = Self::GROUP_SCALES + 8 * PANEL;
}

impl<const BITS: usize> Format for WithMinimum<BITS> {
    type Packed = Self;
    const FILE_BYTES: usize = 16 + 32 * BITS;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        for group in 0..8 {
            let nibbles = &file[Self::FILE_BYTES - 128 + group / 2 * GROUP..][..GROUP];
            let fifth = |at: usize| if BITS == 5 { (file[16 + at] >> group & 1) << 4 } else { 0 };
            pack_codes::<BITS>(
                from_fn(|at| nibbles[at] >> (group % 2 * 4) & 0xf | fifth(at)),
                group,
                row,
                packed,
            );
        }
        pack_half(file, row, &mut packed[Self::SCALE..]);
        pack_half(&file[2..], row, &mut packed[Self::MINIMUM..]);
        // Six bits each: the first four groups' stand whole, and the last four's are split over the spare bits.
        for group in 0..4 {
            let (scale, minimum, shared) = (file[4 + group], file[8 + group], file[12 + group]);
            let at = group * PANEL + row;
            packed[Self::GROUP_SCALES + at] = scale & 63;
            packed[Self::GROUP_MINIMUMS + at] = minimum & 63;
            packed[Self::GROUP_SCALES + 4 * PANEL + at] = (shared & 0xf) | (scale >> 6 << 4);
            packed[Self::GROUP_MINIMUMS + 4 * PANEL + at] = (shared >> 4) | (minimum >> 6 << 4);
        }
    }
}

impl<const BITS: usize> Layout for WithMinimum<BITS> {
    const PACKED_BYTES: usize = Self::GROUP_MINIMUMS + 8 * PANEL;
    const GROUPS: usize = 8;
    /// The file's five-bit codes are not centred, and too large as they are. The minimum makes up for it.
    const CENTRE: i32 = if BITS == 4 { 0 } else { 16 };
    const HAS_MINIMUM: bool = true;

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int {
        load_codes::<S, BITS>(simd, packed, group, step, lane)
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], lane: usize) -> S::Float {
        simd.load_half_bytes(&packed[Self::SCALE + 2 * lane..])
    }

    #[inline(always)]
    fn factors<S: Simd>(simd: S, packed: &[u8], span: usize, lane: usize) -> S::Int {
        simd.load_factors(&packed[Self::GROUP_SCALES + span * PANEL + lane..])
    }

    #[inline(always)]
    fn minimum<S: Simd>(simd: S, packed: &[u8], group: usize, lane: usize) -> S::Float {
        let minimum =
            two_level(simd, &packed[Self::MINIMUM..], &packed[Self::GROUP_MINIMUMS + group * PANEL..], lane);
        match Self::CENTRE {
            0 => minimum,
            centre => {
                let step = two_level(
                    simd,
                    &packed[Self::SCALE..],
                    &packed[Self::GROUP_SCALES + group * PANEL..],
                    lane,
                );
                simd.mul_add(step, simd.splat(-centre as f32), minimum)
            }
        }
    }
}

/// Eight groups to a block, each with two scales.
pub struct Q6K;

impl Q6K {
    const SCALE: usize = 48 * WORD;
    const SPAN_SCALES: usize = Self::SCALE + HALVES;
}

impl Format for Q6K {
    type Packed = Self;
    const FILE_BYTES: usize = 210;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        for group in 0..8 {
            let (half, quarter) = (group / 4, group % 4);
            let (low, high) =
                (&file[(2 * half + quarter % 2) * GROUP..][..GROUP], &file[(4 + half) * GROUP..][..GROUP]);
            let codes =
                from_fn(|at| low[at] >> (quarter / 2 * 4) & 0xf | (high[at] >> (2 * quarter) & 3) << 4);
            pack_codes::<6>(codes, group, row, packed);
        }
        pack_half(&file[208..], row, &mut packed[Self::SCALE..]);
        for span in 0..16 {
            packed[Self::SPAN_SCALES + span * PANEL + row] = file[192 + span];
        }
    }
}

impl Layout for Q6K {
    const PACKED_BYTES: usize = Self::SPAN_SCALES + 16 * PANEL;
    const GROUPS: usize = 8;
    const SPANS: usize = 2;
    const CENTRE: i32 = 32;

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int {
        load_codes::<S, 6>(simd, packed, group, step, lane)
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], lane: usize) -> S::Float {
        simd.load_half_bytes(&packed[Self::SCALE + 2 * lane..])
    }

    #[inline(always)]
    fn factors<S: Simd>(simd: S, packed: &[u8], span: usize, lane: usize) -> S::Int {
        simd.load_factors(&packed[Self::SPAN_SCALES + span * PANEL + lane..])
    }
}
