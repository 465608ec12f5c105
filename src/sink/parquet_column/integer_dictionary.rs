//! Dictionary encoding of a column of integers.

use super::packed::write_run;

const SLOT_BITS: u32 = 15;
const MAX_ENTRIES: usize = 1 << (SLOT_BITS - 2);
const MAX_PROBES: usize = 64;

/// After a page with too many distinct values, it encodes no further page.
#[derive(Default)]
pub struct IntegerDictionary {
    is_closed: bool,
    /// An open hash table of indexes into `entries`, each plus one.
    slots: Vec<u16>,
    entries: Vec<i64>,
    indexes: Vec<u64>,
}

impl IntegerDictionary {
    /// Appends the bit-packed indexes of `values` to `page`. Returns false, and appends nothing, if it is full.
    pub fn write(&mut self, values: &[i64], page: &mut Vec<u8>) -> bool {
        if self.is_closed || values.is_empty() {
            return false;
        }
        let earlier_entry_count = self.entries.len();
        self.slots.resize(1 << SLOT_BITS, 0);
        self.indexes.resize(values.len(), 0);
        for (index, &value) in self.indexes.iter_mut().zip(values) {
            let Some(found) = find_or_insert(&mut self.slots, &mut self.entries, value) else {
                self.entries.truncate(earlier_entry_count);
                (self.is_closed, self.slots) = (true, Vec::new());
                return false;
            };
            *index = found as u64;
        }
        let bit_width = (self.entries.len() - 1).max(1).ilog2() + 1;
        page.push(bit_width as u8);
        write_run(&self.indexes, bit_width, page);
        true
    }

    /// Returns the values of the dictionary page.
    pub fn finish(self) -> Vec<i64> {
        self.entries
    }
}

#[inline(always)]
fn find_or_insert(slots: &mut [u16], entries: &mut Vec<i64>, value: i64) -> Option<usize> {
    let hash = (value.cast_unsigned().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize;
    for probe in 0..MAX_PROBES {
        let slot = &mut slots[(hash + probe) % (1 << SLOT_BITS)];
        match usize::from(*slot).checked_sub(1) {
            Some(index) if entries[index] == value => return Some(index),
            Some(_) => {}
            None if entries.len() == MAX_ENTRIES => break,
            None => {
                entries.push(value);
                *slot = entries.len() as u16;
                return Some(entries.len() - 1);
            }
        }
    }
    None
}
