//! Cells: the first `W` bytes of many fields, copied side by side.
//!
//! Comparing a vector of cells with a byte gives a 64-bit word with `W` bits for each cell, so
//! integer arithmetic works on all of them at once, and a loop over such words vectorizes again.
//! A verdict is one bit in each cell, the top one.

use fearless_simd::{mask8x64, prelude::*, u8x64};

use crate::scan::matrix::PerSlot;

/// Vectors in a batch.
const VECTORS: usize = 64;
/// A batch's length is rounded up to this, so that no loop over words needs a scalar tail.
const ROUNDING: usize = 8;

/// One word for each vector of a batch.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Words(pub [u64; VECTORS]);

impl Words {
    pub const ZERO: Self = Self([0; VECTORS]);
}

/// Room for a batch of cells.
#[repr(align(64))]
pub struct Tray([[u8; 64]; VECTORS]);

impl Default for Tray {
    fn default() -> Self {
        Self([[0; 64]; VECTORS])
    }
}

/// The arithmetic of words whose cells are `W` bits wide.
pub struct Cell<const W: usize>;

impl<const W: usize> Cell<W> {
    pub const IN_WORD: usize = 64 / W;
    pub const IN_BATCH: usize = VECTORS * Self::IN_WORD;
    /// The lowest bit of every cell.
    pub const FIRST: u64 = u64::MAX / (u64::MAX >> (64 - W));
    /// The top bit of every cell; as a verdict, "all pass".
    pub const TOP: u64 = Self::FIRST << (W - 1);

    /// The bits of each cell that have at least `count` more above them.
    #[inline(always)]
    pub fn below_top(count: usize) -> u64 {
        if count >= W { 0 } else { Self::FIRST * (u64::MAX >> (64 - W + count)) }
    }

    /// The verdict "has some bit set". Adding ones to a cell's lower bits carries into its top.
    #[inline(always)]
    pub fn any(bits: u64) -> u64 {
        Self::marked(bits & !Self::TOP) | bits & Self::TOP
    }

    /// The same, more cheaply, where a cell holds the top bit alone or not at all.
    #[inline(always)]
    pub fn marked(bits: u64) -> u64 {
        bits.wrapping_add(!Self::TOP) & Self::TOP
    }
}

/// A batch of cells. Those past the last field hold what was there before.
#[derive(Clone, Copy)]
pub struct Cells<'a, S: Simd, const W: usize> {
    pub simd: S,
    vectors: &'a [[u8; 64]],
}

impl<'a, S: Simd, const W: usize> Cells<'a, S, W> {
    /// Copies the fields in up to [`Cell::IN_BATCH`] `slots`.
    #[inline(always)]
    pub fn gather(simd: S, bytes: &[u8], starts: &PerSlot, slots: &[u16], tray: &'a mut Tray) -> Self {
        let cells = tray.0.as_flattened_mut().as_chunks_mut::<W>().0.iter_mut().zip(slots);
        if let Some(bytes) = bytes.first_chunk::<{ (1 << 16) + 64 }>() {
            // Any offset is within so many bytes.
            for (cell, &slot) in cells {
                cell.copy_from_slice(&bytes[usize::from(starts[usize::from(slot)])..][..W]);
            }
        } else if let Some(last_start) = bytes.len().checked_sub(W) {
            for (cell, &slot) in cells {
                // The padding after a window makes this limit idle, but it spares a bounds check.
                let start = usize::from(starts[usize::from(slot)]).min(last_start);
                cell.copy_from_slice(&bytes[start..][..W]);
            }
        }
        let len = slots.len().div_ceil(Cell::<W>::IN_WORD).next_multiple_of(ROUNDING);
        Self { simd, vectors: &tray.0[..len] }
    }

    /// Calls `step` with the index of each word.
    #[inline(always)]
    pub fn each_word(self, mut step: impl FnMut(usize)) {
        for first in (0..self.vectors.len().min(VECTORS)).step_by(ROUNDING) {
            for word in first..first + ROUNDING {
                step(word % VECTORS);
            }
        }
    }

    #[inline(always)]
    pub fn fill(self, words: &mut Words, word: u64) {
        self.each_word(|i| words.0[i] = word);
    }

    /// Whether every cell of every word has this verdict.
    #[inline(always)]
    pub fn all(self, verdicts: &Words) -> bool {
        let mut all = Cell::<W>::TOP;
        self.each_word(|i| all &= verdicts.0[i]);
        all == Cell::<W>::TOP
    }

    pub fn words(self) -> usize {
        self.vectors.len()
    }

    /// Sets `words` to where `test` holds.
    #[inline(always)]
    pub fn mark(self, words: &mut Words, test: impl Fn(u8x64<S>) -> mask8x64<S>) {
        for (words, vectors) in
            words.0.as_chunks_mut::<ROUNDING>().0.iter_mut().zip(self.vectors.as_chunks::<ROUNDING>().0)
        {
            for (word, vector) in words.iter_mut().zip(vectors) {
                *word = test(u8x64::load_array_ref(self.simd, vector)).to_bitmask();
            }
        }
    }

    /// Sets `words` to where either byte stands.
    #[inline(always)]
    pub fn find(self, words: &mut Words, [a, b]: [u8; 2]) {
        if a == b {
            self.mark(
                words,
                #[inline(always)]
                |cells| cells.simd_eq(a),
            );
        } else {
            self.mark(
                words,
                #[inline(always)]
                |cells| cells.simd_eq(a) | cells.simd_eq(b),
            );
        }
    }
}

/// The separators that can end the fields of one group.
#[derive(Clone, Debug, Default)]
pub struct Ends {
    /// The two, or twice the one, that are a single byte.
    short: Option<[u8; 2]>,
    long: Vec<Vec<u8>>,
}

impl Ends {
    pub fn new<'a>(separators: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut ends = Self::default();
        for separator in separators {
            match separator {
                [] => {}
                &[byte] => ends.short.get_or_insert([byte; 2])[1] = byte,
                long => ends.long.push(long.to_vec()),
            }
        }
        ends
    }

    /// The length of the separator that starts `bytes`.
    pub fn len_at(&self, bytes: &[u8]) -> Option<usize> {
        let is_short = self.short.zip(bytes.first()).is_some_and(|(short, byte)| short.contains(byte));
        if is_short { Some(1) } else { self.long.iter().find(|long| bytes.starts_with(long)).map(Vec::len) }
    }

    /// Sets `words` to where a separator starts.
    #[inline(always)]
    pub fn find<S: Simd, const W: usize>(&self, cells: Cells<S, W>, words: &mut Words) {
        match self.short {
            Some(bytes) => cells.find(words, bytes),
            None => cells.fill(words, 0),
        }
        for long in &self.long {
            let mut whole = Words([Cell::<W>::below_top(long.len() - 1); VECTORS]);
            let mut found = Words::ZERO;
            for (offset, &byte) in long.iter().enumerate() {
                cells.find(&mut found, [byte; 2]);
                cells.each_word(|i| whole.0[i] &= found.0[i] >> offset);
            }
            cells.each_word(|i| words.0[i] |= whole.0[i]);
        }
    }
}
