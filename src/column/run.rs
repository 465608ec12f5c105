//! Some rows of one column of a matrix, laid out so that loops over them vectorize.

use std::ops::Range;

use fearless_simd::Level;

use super::plain::Documents;
use crate::scan::matrix::{Matrix, ones};

/// The most cells in a run: one for each bit of a mask.
pub const RUN: usize = 64;
/// Loops take this many cells a step, and run past the end rather than have a tail.
pub const LANES: usize = 8;

/// Where a column's fields lie, and how they are spelled.
#[derive(Clone, Copy)]
pub struct Slots<'a> {
    pub level: Level,
    pub bytes: &'a [u8],
    pub matrix: &'a Matrix,
    pub first: usize,
    pub step: usize,
    pub count: usize,
    /// What encloses some of them.
    pub quote: Option<u8>,
    /// The matrix counts the quotes in a length.
    pub are_raw: bool,
    /// Those without quotes are values that the JSON walker has passed.
    pub are_walked: bool,
    /// A quote inside quotes may be doubled.
    pub may_double: bool,
    /// Whether an empty field is sure to be NULL: without quotes, and with.
    pub empty_is_null: [bool; 2],
}

/// Where a field's content lies, and which slot of its matrix it is.
#[derive(Clone)]
pub struct Cell {
    pub slot: usize,
    pub content: Range<usize>,
    pub quoted: bool,
}

/// Room for reading a run. It is used again, since clearing it would cost as much as the reading.
#[repr(C, align(64))]
pub struct Scratch {
    pub(super) words: Words,
    pub(super) integers: [i64; RUN],
    pub(super) floats: [f64; RUN],
    pub(super) run: Run,
    pub(super) documents: Documents,
}

pub type Words = [[u64; RUN]; 6];

impl Default for Scratch {
    fn default() -> Self {
        let run = Run { len: 0, starts: [0; RUN], lens: [0; RUN], quoted: [false; RUN] };
        Self {
            words: [[0; RUN]; 6],
            integers: [0; RUN],
            floats: [0.0; RUN],
            run,
            documents: Documents::default(),
        }
    }
}

#[derive(Clone)]
pub struct Run {
    pub len: usize,
    pub starts: [u32; RUN],
    pub lens: [u32; RUN],
    pub quoted: [bool; RUN],
}

impl Run {
    /// Takes the cells from this row on, each with any quotes that it has.
    pub fn fill(&mut self, slots: &Slots, row: usize) {
        (self.len, self.quoted) = (RUN.min(slots.count - row), [false; RUN]);
        let (starts, ends) = (&slots.matrix.starts[..1 << 16], &slots.matrix.ends()[..1 << 16]);
        // No slot is beyond 16 bits, and saying so spares the checks of bounds.
        let mut slot = (slots.first + row * slots.step) as u16;
        for (start, len) in self.starts[..self.len].iter_mut().zip(&mut self.lens) {
            *start = starts[usize::from(slot)].into();
            *len = u32::from(ends[usize::from(slot)]).wrapping_sub(*start + 1);
            slot = slot.wrapping_add(slots.step as u16);
        }
    }

    /// Takes the quotes off, and says whether there were any.
    pub fn unquote(&mut self, slots: &Slots) -> bool {
        let Some((quote, last)) = slots.quote.zip(slots.bytes.len().checked_sub(1)) else { return false };
        let mut has_quotes = false;
        for (quoted, &start) in self.quoted[..self.len].iter_mut().zip(&self.starts) {
            *quoted = slots.bytes[last.min(start as usize)] == quote;
            has_quotes |= *quoted;
        }
        if has_quotes {
            let quotes = 2 * u32::from(slots.are_raw);
            for ((start, len), &quoted) in self.starts.iter_mut().zip(&mut self.lens).zip(&self.quoted) {
                (*start, *len) = (*start + u32::from(quoted), len.wrapping_sub(quotes * u32::from(quoted)));
            }
        }
        has_quotes
    }

    #[inline(always)]
    pub fn content(&self, index: usize) -> Range<usize> {
        let start = self.starts[index % RUN] as usize;
        start..start + self.lens[index % RUN] as usize
    }

    #[inline(always)]
    pub fn longest(&self) -> usize {
        let mut longest = 0;
        for &len in &self.lens[..self.len] {
            longest = len.max(longest);
        }
        longest as usize
    }

    /// Eight bytes of each cell, from an offset that depends on its length.
    #[inline(always)]
    pub fn gather(&self, bytes: &[u8], words: &mut [u64; RUN], offset: impl Fn(u32) -> u32) {
        let Some(last) = bytes.len().checked_sub(8) else { return };
        for ((word, &start), &len) in words[..self.len].iter_mut().zip(&self.starts).zip(&self.lens) {
            // The padding after a window makes this limit idle, but it spares a check of bounds.
            let at = ((start + offset(len)) as usize).min(last);
            *word = bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        }
    }

    /// Calls `step` for each cell, and perhaps for some more.
    #[inline(always)]
    pub fn each(&self, mut step: impl FnMut(usize)) {
        for index in 0..self.len.next_multiple_of(LANES).min(RUN) {
            step(index);
        }
    }

    /// A bit for each cell of which this holds.
    #[inline(always)]
    pub fn mask(&self, holds: impl Fn(usize) -> bool) -> u64 {
        let mut mask = 0;
        self.each(|index| mask |= u64::from(holds(index)) << index);
        mask & self.all()
    }

    #[inline(always)]
    pub fn all(&self) -> u64 {
        u64::MAX >> (RUN - self.len)
    }

    /// The same among some cells, one by one.
    #[inline(always)]
    pub fn among(cells: u64, mut holds: impl FnMut(usize) -> bool) -> u64 {
        ones(cells).fold(0, |mask, index| mask | u64::from(holds(index)) << index)
    }
}
