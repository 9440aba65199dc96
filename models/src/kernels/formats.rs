//! GGUF's quantized blocks, repacked so that one vector holds four weights from each of several matrix rows.
//!
//! A *panel* is [`PANEL`] rows. For each GGUF block of those rows it stores the quantized bytes as *words* (four
//! bytes from each row, in the file's own bit packing), then the scales, one after another across the rows. Nothing is
//! rounded again, and the size stays within 3% of the file's.

use super::simd::Simd;

/// Matrix rows that are interleaved.
pub const PANEL: usize = 32;

/// Weights that share one scale of the input.
pub const GROUP: usize = 32;

const WORD: usize = 4 * PANEL;
const HALVES: usize = 2 * PANEL;

/// A weight is `scale * (code - CENTRE) - minimum`. `lane` is the first row of the panel that a vector covers.
pub trait Format: 'static {
    /// Bytes of one block in the file.
    const FILE_BYTES: usize;
    /// Bytes of one block of a whole panel.
    const PACKED_BYTES: usize;
    /// Groups in a block.
    const GROUPS: usize;
    /// Scales in a group.
    const SPANS: usize = 1;
    const CENTRE: i32 = 0;
    const HAS_MINIMUM: bool = false;
    /// Whether codes use all eight bits.
    const WIDE: bool = false;

    fn pack(file: &[u8], row: usize, packed: &mut [u8]);

    /// Weights `4 * step` to `4 * step + 3` of a group, one to a byte.
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int;

    /// `span` counts through the block.
    fn scale<S: Simd>(simd: S, packed: &[u8], span: usize, lane: usize) -> S::Float;

    #[inline(always)]
    fn minimum<S: Simd>(simd: S, _packed: &[u8], _group: usize, _lane: usize) -> S::Float {
        simd.splat(0.0)
    }
}

#[inline(always)]
fn pack_words(bytes: &[u8], row: usize, packed: &mut [u8]) {
    for (word, four) in bytes.as_chunks::<4>().0.iter().enumerate() {
        packed[word * WORD + 4 * row..][..4].copy_from_slice(four);
    }
}

#[inline(always)]
fn pack_half(bytes: &[u8], row: usize, packed: &mut [u8]) {
    packed[2 * row..][..2].copy_from_slice(&bytes[..2]);
}

/// Bits `shift..` of each byte of a word, under `mask`.
#[inline(always)]
fn bits<S: Simd>(simd: S, packed: &[u8], word: usize, lane: usize, shift: usize, mask: u8) -> S::Int {
    let bytes = simd.load_int(&packed[word * WORD + 4 * lane..]);
    simd.and(simd.shift_right(bytes, shift), simd.splat_int(i32::from_ne_bytes([mask; 4])))
}

/// A block's half-precision scale times a group's small integer scale.
#[inline(always)]
fn two_level<S: Simd>(simd: S, halves: &[u8], small: &[u8], lane: usize) -> S::Float {
    simd.mul(simd.load_half_bytes(&halves[2 * lane..]), simd.load_signed_bytes(&small[lane..]))
}

pub struct Q8Zero;

impl Format for Q8Zero {
    const FILE_BYTES: usize = 34;
    const PACKED_BYTES: usize = 8 * WORD + HALVES;
    const GROUPS: usize = 1;
    const CENTRE: i32 = 128;
    const WIDE: bool = true;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        let unsigned: [u8; 32] = std::array::from_fn(|at| file[2 + at] ^ 0x80);
        pack_words(&unsigned, row, packed);
        pack_half(file, row, &mut packed[8 * WORD..]);
    }

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], _group: usize, step: usize, lane: usize) -> S::Int {
        simd.load_int(&packed[step * WORD + 4 * lane..])
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], _span: usize, lane: usize) -> S::Float {
        simd.load_half_bytes(&packed[8 * WORD + 2 * lane..])
    }
}

/// Q4_0, and with one more word for the fifth bits, Q5_0.
pub struct Nibbles<const FIFTH: usize>;
pub type Q4Zero = Nibbles<0>;
pub type Q5Zero = Nibbles<1>;

impl<const FIFTH: usize> Format for Nibbles<FIFTH> {
    const FILE_BYTES: usize = 18 + 4 * FIFTH;
    const PACKED_BYTES: usize = (4 + FIFTH) * WORD + HALVES;
    const GROUPS: usize = 1;
    const CENTRE: i32 = 8 << FIFTH;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        pack_words(&file[2 + 4 * FIFTH..], row, packed);
        if FIFTH == 1 {
            // Bit `4 * step + byte` moves to bit `step` of that byte.
            let fifth = u32::from_le_bytes([file[2], file[3], file[4], file[5]]);
            let spread = |step: u32| (((fifth >> (4 * step) & 0xf) * 0x0020_4081) & 0x0101_0101) << step;
            pack_words(&(0..8).map(spread).sum::<u32>().to_le_bytes(), row, &mut packed[4 * WORD..]);
        }
        pack_half(file, row, &mut packed[(4 + FIFTH) * WORD..]);
    }

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], _group: usize, step: usize, lane: usize) -> S::Int {
        let low = bits(simd, packed, step % 4, lane, 4 * (step / 4), 0xf);
        if FIFTH == 0 { low } else { simd.or(low, simd.shift_left(bits(simd, packed, 4, lane, step, 1), 4)) }
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], _span: usize, lane: usize) -> S::Float {
        simd.load_half_bytes(&packed[(4 + FIFTH) * WORD + 2 * lane..])
    }
}

/// Q4_K, and with eight leading words for the fifth bits, Q5_K.
pub struct WithMinimum<const FIFTH: usize>;
pub type Q4K = WithMinimum<0>;
pub type Q5K = WithMinimum<8>;

impl<const FIFTH: usize> WithMinimum<FIFTH> {
    const SCALE: usize = (32 + FIFTH) * WORD;
    const MINIMUM: usize = Self::SCALE + HALVES;
    const GROUP_SCALES: usize = Self::MINIMUM + HALVES;
    const GROUP_MINIMUMS: usize = Self::GROUP_SCALES + 8 * PANEL;
}

impl<const FIFTH: usize> Format for WithMinimum<FIFTH> {
    const FILE_BYTES: usize = 144 + 4 * FIFTH;
    const PACKED_BYTES: usize = Self::GROUP_MINIMUMS + 8 * PANEL;
    const GROUPS: usize = 8;
    const HAS_MINIMUM: bool = true;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        pack_words(&file[16..], row, packed);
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

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int {
        let low = bits(simd, packed, FIFTH + 8 * (group / 2) + step, lane, 4 * (group % 2), 0xf);
        if FIFTH == 0 {
            low
        } else {
            simd.or(low, simd.shift_left(bits(simd, packed, step, lane, group, 1), 4))
        }
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], span: usize, lane: usize) -> S::Float {
        two_level(simd, &packed[Self::SCALE..], &packed[Self::GROUP_SCALES + span * PANEL..], lane)
    }

    #[inline(always)]
    fn minimum<S: Simd>(simd: S, packed: &[u8], group: usize, lane: usize) -> S::Float {
        two_level(simd, &packed[Self::MINIMUM..], &packed[Self::GROUP_MINIMUMS + group * PANEL..], lane)
    }
}

pub struct Q6K;

impl Q6K {
    const SCALE: usize = 48 * WORD;
    const SPAN_SCALES: usize = Self::SCALE + HALVES;
}

impl Format for Q6K {
    const FILE_BYTES: usize = 210;
    const PACKED_BYTES: usize = Self::SPAN_SCALES + 16 * PANEL;
    const GROUPS: usize = 8;
    const SPANS: usize = 2;
    const CENTRE: i32 = 32;

    #[inline(always)]
    fn pack(file: &[u8], row: usize, packed: &mut [u8]) {
        pack_words(&file[..192], row, packed);
        pack_half(&file[208..], row, &mut packed[Self::SCALE..]);
        for span in 0..16 {
            packed[Self::SPAN_SCALES + span * PANEL + row] = file[192 + span];
        }
    }

    #[inline(always)]
    fn codes<S: Simd>(simd: S, packed: &[u8], group: usize, step: usize, lane: usize) -> S::Int {
        let (half, quarter) = (group / 4, group % 4);
        let low = bits(simd, packed, 16 * half + 8 * (quarter % 2) + step, lane, 4 * (quarter / 2), 0xf);
        let high = bits(simd, packed, 32 + 8 * half + step, lane, 2 * quarter, 3);
        simd.or(low, simd.shift_left(high, 4))
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, packed: &[u8], span: usize, lane: usize) -> S::Float {
        two_level(simd, &packed[Self::SCALE..], &packed[Self::SPAN_SCALES + span * PANEL..], lane)
    }
}
