//! The rows of the current job, each of which can be identified with one earlier row.

use rustc_hash::FxHashMap;

use super::fingerprint::Fingerprint;

/// Rows are indexed in the order in which they are added. The loaded ones come first.
#[derive(Default)]
pub struct Incoming {
    /// Identities and record hashes, each with its row. Sorted before the first lookup.
    hashes: Vec<(u64, usize)>,
    /// For a hash that many rows have, and a first row: the index in `hashes` before which all of those are taken.
    cursors: FxHashMap<(u64, usize), usize>,
    is_taken: Vec<bool>,
    loaded_count: usize,
    /// The ordinal of each row that is not loaded.
    ordinals: Vec<u64>,
    swallowed_lines: FxHashMap<usize, u64>,
}

impl Incoming {
    /// Returns the index of the row. `ordinal` is `None` for one that is loaded.
    pub fn add(&mut self, fingerprint: &Fingerprint, ordinal: Option<u64>) -> usize {
        let row = self.is_taken.len();
        self.is_taken.push(false);
        self.hashes
            .extend([fingerprint.identity, fingerprint.record].into_iter().flatten().map(|hash| (hash, row)));
        match ordinal {
            Some(ordinal) => self.ordinals.push(ordinal),
            None => self.loaded_count += 1,
        }
        if fingerprint.swallowed_lines > 0 {
            self.swallowed_lines.insert(row, fingerprint.swallowed_lines);
        }
        row
    }

    pub fn build_index(&mut self) {
        self.hashes.sort_unstable();
    }

    pub fn count_rows(&self) -> u64 {
        self.is_taken.len() as u64
    }

    pub fn contains(&self, hash: u64) -> bool {
        self.hashes.binary_search_by_key(&hash, |&(hash, _)| hash).is_ok()
    }

    /// Takes the first free row that has `hash`.
    pub fn take_by_hash(&mut self, hash: u64) -> Option<usize> {
        self.take_first_from((hash, 0))
    }

    /// Takes the first free row that has `hash` and is not loaded, and returns its ordinal.
    pub fn take_missing_by_hash(&mut self, hash: u64) -> Option<u64> {
        let row = self.take_first_from((hash, self.loaded_count))?;
        self.get_ordinal(row)
    }

    fn take_first_from(&mut self, lower_bound: (u64, usize)) -> Option<usize> {
        const MAX_SCAN_WITHOUT_CURSOR: usize = 8;
        let cursor = self.cursors.get(&lower_bound).copied();
        let start = cursor.unwrap_or_else(|| self.hashes.partition_point(|&entry| entry < lower_bound));
        let equal = self.hashes[start..].iter().take_while(|entry| entry.0 == lower_bound.0);
        let taken_count = equal.take_while(|entry| self.is_taken[entry.1]).count();
        if taken_count > MAX_SCAN_WITHOUT_CURSOR {
            self.cursors.insert(lower_bound, start + taken_count);
        }
        let &(_, row) = self.hashes.get(start + taken_count).filter(|entry| entry.0 == lower_bound.0)?;
        self.take(row);
        Some(row)
    }

    pub fn take(&mut self, row: usize) {
        self.is_taken[row] = true;
    }

    pub fn is_free(&self, row: usize) -> bool {
        !self.is_taken[row]
    }

    pub fn list_free(&self) -> impl Iterator<Item = usize> {
        (0..self.is_taken.len()).filter(|&row| self.is_free(row))
    }

    /// Returns `None` for a row that is loaded.
    pub fn get_ordinal(&self, row: usize) -> Option<u64> {
        Some(self.ordinals[row.checked_sub(self.loaded_count)?])
    }

    pub fn get_swallowed_lines(&self, row: usize) -> u64 {
        self.swallowed_lines.get(&row).copied().unwrap_or(0)
    }
}
