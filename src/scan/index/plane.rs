//! A bit plane: bit `i` of word `w` describes byte `64 * w + i` of a window.

use fearless_simd::{prelude::*, u8x64};

use crate::scan::matrix::BLOCK;

/// Words that stay zero on each side. With so many, no vector straddles two cache lines.
const MARGIN: usize = 8;

#[repr(align(64))]
struct Store([u64; (1 << 16) / BLOCK + 2 * MARGIN]);

/// The words of a plane, or of an expression over planes. Loops over them vectorize.
pub trait Words: Iterator<Item = u64> + Sized {
    #[inline(always)]
    fn and(self, other: impl Words) -> impl Words {
        self.zip(other).map(|(a, b)| a & b)
    }

    #[inline(always)]
    fn or(self, other: impl Words) -> impl Words {
        self.zip(other).map(|(a, b)| a | b)
    }

    #[inline(always)]
    fn without(self, other: impl Words) -> impl Words {
        self.zip(other).map(|(a, b)| a & !b)
    }

    // These two are loops because `sum` and `fold` may not be inlined, and then lose the SIMD level.
    #[inline(always)]
    fn ones(self) -> usize {
        let mut ones = 0;
        for word in self {
            ones += word.count_ones() as usize;
        }
        ones
    }

    #[inline(always)]
    fn has_any(self) -> bool {
        let mut all = 0;
        for word in self {
            all |= word;
        }
        all != 0
    }
}

impl<I: Iterator<Item = u64>> Words for I {}

pub struct Plane {
    words: Box<Store>,
    len: usize,
}

impl Plane {
    pub fn new() -> Self {
        Self { words: Box::new(Store([0; _])), len: 0 }
    }

    /// Fits the plane to a window. Its bits are left to be overwritten.
    #[inline(always)]
    pub fn resize(&mut self, blocks: usize) {
        self.len = blocks;
        self.words.0[MARGIN + blocks] = 0;
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u64] {
        &self.words.0[MARGIN..][..self.len]
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [u64] {
        &mut self.words.0[MARGIN..][..self.len]
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.bits().ones()
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.bits().has_any()
    }

    #[inline(always)]
    pub fn bits(&self) -> impl Words {
        self.as_slice().iter().copied()
    }

    /// Every bit, moved `by` (0 to 63) bytes towards the end of the window.
    #[inline(always)]
    pub fn later(&self, by: usize) -> impl Words {
        self.bits()
            .zip(&self.words.0[MARGIN - 1..])
            .map(move |(word, before)| word << by | before >> 1 >> (63 - by))
    }

    /// Every bit, moved `by` (0 to 63) bytes towards the start of the window.
    #[inline(always)]
    pub fn earlier(&self, by: usize) -> impl Words {
        self.bits()
            .zip(&self.words.0[MARGIN + 1..])
            .map(move |(word, after)| word >> by | after << 1 << (63 - by))
    }

    #[inline(always)]
    fn update(&mut self, others: impl Words, combine: impl Fn(u64, u64) -> u64) {
        for (word, other) in self.as_mut_slice().iter_mut().zip(others) {
            *word = combine(*word, other);
        }
    }

    #[inline(always)]
    pub fn set(&mut self, bits: impl Words) {
        self.update(bits, |_, new| new);
    }

    #[inline(always)]
    pub fn add(&mut self, bits: impl Words) {
        self.update(bits, |old, new| old | new);
    }

    #[inline(always)]
    pub fn keep(&mut self, bits: impl Words) {
        self.update(bits, |old, kept| old & kept);
    }

    #[inline(always)]
    pub fn remove(&mut self, bits: impl Words) {
        self.update(bits, |old, removed| old & !removed);
    }

    /// Marks the first byte of every occurrence of `pattern`, overlapping ones included.
    #[inline(always)]
    pub fn mark<S: Simd>(&mut self, simd: S, bytes: &[u8], pattern: &[u8]) {
        if pattern.is_empty() {
            self.as_mut_slice().fill(0);
        }
        for (offset, &byte) in pattern.iter().enumerate() {
            for (word, block) in self.as_mut_slice().iter_mut().zip(bytes[offset..].as_chunks::<BLOCK>().0) {
                let matches = u8x64::load_array_ref(simd, block).simd_eq(byte).to_bitmask();
                *word = if offset == 0 { matches } else { *word & matches };
            }
        }
    }

    /// Turns a plane of escape bytes into the plane of the bytes that they escape.
    ///
    /// In a run of escapes every second one is itself escaped. Subtracting a run from the same run
    /// moved up a bit, over a background of odd bits, leaves alternating bits that start in step
    /// with the run, wherever it starts.
    #[inline(always)]
    pub fn escapes_to_escaped(&mut self) {
        const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        let mut carried = 0;
        for word in self.as_mut_slice() {
            let runs = *word & !carried;
            let alternating = ((runs << 1 | ODD).wrapping_sub(runs)) ^ ODD;
            let active = alternating & runs;
            *word = active << 1 | carried;
            carried = active >> 63;
        }
    }
}
