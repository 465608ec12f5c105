//! Vouching for values that have the shape of one that is known to load.
//!
//! A shape is the raw bytes of a field and its separator, with the digits free to vary within the
//! ranges that the converter gave. It knows nothing of formats, quotes or NULLs, so it serves any.

use fearless_simd::{prelude::*, u8x16, u8x64};

use super::cells::{Cell, Cells, Words};
use crate::value::temporal::{DAYS_IN_MONTH, Digits, Freedom};

/// A byte shuffle reaches only within blocks of this size.
const SHUFFLE_BLOCK: usize = 16;

/// For each month, how many days it is short of 31.
const DAYS_SHORT: [u8; 16] = {
    let mut short = [0; 16];
    let mut month = 1;
    while month <= 12 {
        short[month] = 31 - DAYS_IN_MONTH[month];
        month += 1;
    }
    short
};

/// A range for each byte of a vector.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C)]
struct Ranges {
    least: [u8; 64],
    /// The greatest value, less the least.
    spread: [u8; 64],
}

impl Ranges {
    const ANY: Self = Self { least: [0; 64], spread: [u8::MAX; 64] };

    fn set(&mut self, at: usize, least: u8, most: u8) {
        (self.least[at], self.spread[at]) = (least, most - least);
    }
}

/// A shape, repeated for each cell of a vector.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Shape {
    bytes: Ranges,
    /// For the number that each byte makes as the tens, with the next as the units.
    pairs: Ranges,
    /// At a day's first digit, the place of its month's first digit in the same block.
    month_places: [u8; 64],
    /// A mask of four bits at a day's first digit, if its month's place is given.
    days: [u8; 64],
    has_pairs: bool,
}

impl Shape {
    /// The shape of `raw` in cells of `width`, which it must fit. `offset` is where in it the
    /// value starts.
    pub fn new(raw: &[u8], offset: usize, free: &[Digits], width: usize) -> Self {
        let mut shape = Self {
            bytes: Ranges::ANY,
            pairs: Ranges::ANY,
            month_places: [0; 64],
            days: [0; 64],
            has_pairs: false,
        };
        for cell in (0..64).step_by(width) {
            for (at, &byte) in (cell..).zip(raw) {
                shape.bytes.set(at, byte, byte);
            }
            let month = free.iter().find(|run| run.freedom == Freedom::Month && run.len == 2);
            for run in free {
                shape.free(cell + offset + run.at, run, month.map(|month| cell + offset + month.at));
            }
        }
        shape
    }

    fn free(&mut self, at: usize, run: &Digits, month: Option<usize>) {
        (at..at + run.len).for_each(|at| self.bytes.set(at, b'0', b'9'));
        let month = month.filter(|month| month / SHUFFLE_BLOCK == at / SHUFFLE_BLOCK);
        let (least, most) = match (run.freedom, month) {
            (Freedom::Any | Freedom::Offset, _) => return,
            (Freedom::Between(least, most), _) => (least, most),
            (Freedom::Month, _) => (1, 12),
            (Freedom::DayOfMonth, Some(month)) if run.len == 2 => {
                (self.month_places[at], self.days[at]) = ((month % SHUFFLE_BLOCK) as u8, 0x0F);
                (1, 31)
            }
            (Freedom::DayOfMonth, _) => (1, DAYS_IN_MONTH[2]),
        };
        if run.len == 1 {
            self.bytes.set(at, b'0' + least, b'0' + most.min(9));
        } else {
            self.pairs.set(at, least, most);
            self.has_pairs = true;
        }
    }

    /// Adds its verdict on each cell to `good`.
    #[inline(always)]
    pub fn vouch<S: Simd, const W: usize>(&self, cells: Cells<S, W>, wrong: &mut Words, good: &mut Words) {
        let simd = cells.simd;
        let load = |bytes| u8x64::load_array_ref(simd, bytes);
        let (least, spread) = (load(&self.bytes.least), load(&self.bytes.spread));
        if self.has_pairs {
            let (least_pairs, pairs_spread) = (load(&self.pairs.least), load(&self.pairs.spread));
            let (month_places, days) = (load(&self.month_places), load(&self.days));
            let days_short = u8x64::block_splat(u8x16::load_array(simd, DAYS_SHORT));
            let tens = u8x64::block_splat(u8x16::from_fn(simd, |digit| 10 * digit as u8));
            cells.mark(
                wrong,
                #[inline(always)]
                |cells| {
                    let digits = cells & 0x0F;
                    let pairs = tens.swizzle_dyn_within_blocks(digits) + digits.slide::<1>(digits);
                    let months = pairs.swizzle_dyn_within_blocks(month_places) & days;
                    let pairs_spread = pairs_spread - days_short.swizzle_dyn_within_blocks(months);
                    let beyond = (cells - least).saturating_sub(spread)
                        | (pairs - least_pairs).saturating_sub(pairs_spread);
                    beyond.simd_ne(0)
                },
            );
        } else {
            cells.mark(
                wrong,
                #[inline(always)]
                |cells| (cells - least).simd_gt(spread),
            );
        }
        cells.each_word(|i| good.0[i] |= Cell::<W>::TOP & !Cell::<W>::any(wrong.0[i]));
    }
}
