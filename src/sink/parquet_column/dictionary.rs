//! Numbering the values of a column that repeats itself.

use std::ops::Range;

use super::packed::write_run;

const SLOT_BITS: u32 = 14;
const MOST_ENTRIES: usize = 1 << (SLOT_BITS - 1);
const MOST_BYTES: usize = 1 << 20;
/// A column repeats itself if no more than three quarters of this many values are new.
const TRIAL: usize = 1024;

/// Once a page's values do not suit it, it takes no more.
#[derive(Default)]
pub struct Dictionary {
    is_closed: bool,
    /// An open hash table of entries' numbers, each plus one.
    slots: Vec<u16>,
    /// The two ends of each value, and where it stands in `page`.
    entries: Vec<([u64; 2], Range<usize>)>,
    page: Vec<u8>,
    numbers: Vec<u64>,
}

/// The first and the last eight bytes, which with its length are all of a short value.
#[inline(always)]
fn ends(bytes: &[u8], span: &Range<usize>) -> [u64; 2] {
    let value = &bytes[span.clone()];
    match (value.first_chunk().zip(value.last_chunk()), bytes[span.start..].first_chunk()) {
        (Some((first, last)), _) => [*first, *last].map(u64::from_le_bytes),
        (None, Some(word)) => [u64::from_le_bytes(*word) & !(u64::MAX << (8 * value.len())), 0],
        (None, None) => [value.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0],
    }
}

impl Dictionary {
    /// Writes the numbers of these values, and says whether it did.
    #[inline]
    pub fn write(
        &mut self,
        bytes: &[u8],
        spans: impl ExactSizeIterator<Item = Range<usize>>,
        has_lengths: bool,
        out: &mut Vec<u8>,
    ) -> bool {
        if self.is_closed || spans.len() == 0 {
            return false;
        }
        let (known, known_bytes) = (self.entries.len(), self.page.len());
        self.slots.resize(1 << SLOT_BITS, 0);
        self.numbers.resize(spans.len(), 0);
        for (index, span) in spans.enumerate() {
            let Some(number) = self
                .number(bytes, span, has_lengths)
                .filter(|_| index != TRIAL - 1 || self.entries.len() - known <= TRIAL * 3 / 4)
            else {
                self.entries.truncate(known);
                self.page.truncate(known_bytes);
                (self.is_closed, self.slots, self.numbers) = (true, Vec::new(), Vec::new());
                return false;
            };
            self.numbers[index] = number as u64;
        }
        let width = (self.entries.len() - 1).max(1).ilog2() + 1;
        out.push(width as u8);
        write_run(&self.numbers, width, out);
        true
    }

    #[inline(always)]
    fn number(&mut self, bytes: &[u8], span: Range<usize>, has_lengths: bool) -> Option<usize> {
        // Values that differ only in their middles share a slot, and are soon too many.
        const MOST_PROBES: usize = 64;
        let ends @ [first, last] = ends(bytes, &span);
        let hash = (first ^ last.rotate_left(29) ^ (span.len() as u64) << 56)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            >> (64 - SLOT_BITS);
        for slot in (0..MOST_PROBES).map(|probe| (hash as usize + probe) % (1 << SLOT_BITS)) {
            let Some(number) = usize::from(self.slots[slot]).checked_sub(1) else {
                return self.add(slot, ends, &bytes[span], has_lengths);
            };
            let (known_ends, known) = &self.entries[number];
            if *known_ends == ends
                && known.len() == span.len()
                && (span.len() <= 16 || self.page[known.clone()] == bytes[span.clone()])
            {
                return Some(number);
            }
        }
        None
    }

    #[cold]
    fn add(&mut self, slot: usize, ends: [u64; 2], value: &[u8], has_lengths: bool) -> Option<usize> {
        if self.entries.len() == MOST_ENTRIES || self.page.len() + value.len() > MOST_BYTES {
            return None;
        }
        self.page.extend(has_lengths.then(|| (value.len() as u32).to_le_bytes()).into_iter().flatten());
        self.entries.push((ends, self.page.len()..self.page.len() + value.len()));
        self.page.extend_from_slice(value);
        self.slots[slot] = self.entries.len() as u16;
        Some(self.entries.len() - 1)
    }

    /// Sets `page` to its values, and returns how many there are.
    pub fn finish(self, page: &mut Vec<u8>) -> u32 {
        *page = self.page;
        self.entries.len() as u32
    }
}
