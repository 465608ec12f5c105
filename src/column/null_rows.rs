//! Which rows of a column are NULL.

use arrow_buffer::{BooleanBuffer, NullBuffer};

/// A bit for each row, up to the last that is NULL.
#[derive(Default)]
pub struct NullRows(Vec<u64>);

impl NullRows {
    /// Adds the rows that have a bit, where the lowest stands for row `first`.
    #[inline]
    pub fn add(&mut self, first: usize, rows: u64) {
        if rows != 0 {
            let (word, moved) = (first / 64, u128::from(rows) << (first % 64));
            self.0.resize(self.0.len().max(word + 2), 0);
            self.0[word] |= moved as u64;
            self.0[word + 1] |= (moved >> 64) as u64;
        }
    }

    #[inline]
    pub fn has(&self, row: usize) -> bool {
        self.0.get(row / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    pub fn to_arrow(&self, rows: usize) -> Option<NullBuffer> {
        let present = (0..rows.div_ceil(64)).map(|word| (!self.0.get(word).unwrap_or(&0)).to_le());
        (!self.0.is_empty()).then(|| BooleanBuffer::new(present.collect::<Vec<_>>().into(), 0, rows).into())
    }
}
