//! The set of slots that no screen could vouch for.

use std::ops::Range;

/// One bit for each slot of the index, so that they come back in file order.
#[derive(Default)]
pub struct Doubts {
    words: Vec<u64>,
}

impl Doubts {
    #[inline]
    pub(super) fn reset(&mut self, slots: usize) {
        self.words.clear();
        self.words.resize(slots.div_ceil(64), 0);
    }

    #[inline]
    pub fn add(&mut self, slot: usize) {
        self.words[slot / 64] |= 1 << (slot % 64);
    }

    #[inline]
    pub(super) fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }

    /// The first doubted slot among `slots`.
    #[inline]
    pub fn next(&self, slots: Range<usize>) -> Option<usize> {
        let words = &self.words[..slots.end.div_ceil(64)];
        let mut word = slots.start / 64;
        let mut bits = words.get(word)? & u64::MAX << (slots.start % 64);
        while bits == 0 {
            word += 1;
            bits = *words.get(word)?;
        }
        Some(word * 64 + bits.trailing_zeros() as usize).filter(|&slot| slot < slots.end)
    }
}
