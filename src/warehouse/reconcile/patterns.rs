//! Finding the rows that have the valid values of a rejected record.

use rustc_hash::{FxHashMap, FxHashSet};

use super::RowId;
use super::fingerprint::{NULL_HASH, combine};

/// The outstanding rejects of one family that have the same valid values.
pub struct Pattern {
    pub family: usize,
    pub rejects: Vec<RowId>,
    /// The incoming rows that have those values.
    pub candidates: Vec<usize>,
    /// A good row of the family has those values too.
    pub is_ambiguous: bool,
}

/// Collects patterns, which are then [indexed](Self::build_index) and looked up.
#[derive(Default)]
pub struct Patterns {
    pub all: Vec<Pattern>,
    /// Each set of valid columns that occurs.
    masks: Vec<Vec<usize>>,
    mask_ids: FxHashMap<Vec<usize>, usize>,
    /// By mask and the hash of its cells. Each family has its own pattern.
    by_hash: FxHashMap<(usize, u64), Vec<usize>>,
    /// Until the index is built: the mask and the valid cells of each entry of `by_hash`.
    unindexed: Vec<(usize, Vec<u64>)>,
    /// Each pattern is found through one of its cells, so that a lookup does not try every mask.
    anchor_columns: Vec<usize>,
    masks_by_anchor: FxHashMap<u64, Vec<usize>>,
}

impl Patterns {
    /// Adds a pattern, unless it has no valid value but NULL. `reject` is `None` for one that is already settled.
    pub fn add(&mut self, family: usize, reject: Option<RowId>, cells: &[Option<u64>]) {
        let values: Vec<_> = cells.iter().flatten().copied().collect();
        let Some(hash) = combine(values.iter().copied().map(Some)).filter(|&hash| hash != NULL_HASH) else {
            return;
        };
        let mask: Vec<_> = (0..cells.len()).filter(|&column| cells[column].is_some()).collect();
        let mask_id = *self.mask_ids.entry(mask).or_insert_with_key(|mask| {
            self.masks.push(mask.clone());
            self.masks.len() - 1
        });
        let indexes = self.by_hash.entry((mask_id, hash)).or_insert_with(|| {
            self.unindexed.push((mask_id, values));
            Vec::new()
        });
        match indexes.iter().find(|&&index| self.all[index].family == family) {
            Some(&index) => self.all[index].rejects.extend(reject),
            None => {
                indexes.push(self.all.len());
                self.all.push(Pattern {
                    family,
                    rejects: Vec::from_iter(reject),
                    candidates: Vec::new(),
                    is_ambiguous: false,
                });
            }
        }
    }

    /// Anchors each pattern at its column that has the most distinct values among all patterns.
    pub fn build_index(&mut self) {
        const SAMPLE_SIZE: usize = 1024;
        let mut values_by_column = FxHashMap::<_, FxHashSet<_>>::default();
        for (mask_id, values) in self.unindexed.iter().take(SAMPLE_SIZE) {
            for (&column, &value) in self.masks[*mask_id].iter().zip(values) {
                values_by_column.entry(column).or_default().insert(value);
            }
        }
        for (mask_id, values) in std::mem::take(&mut self.unindexed) {
            let cells = self.masks[mask_id].iter().zip(values).filter(|(_, value)| *value != NULL_HASH);
            let anchor =
                cells.max_by_key(|(column, _)| values_by_column.get(column).map_or(0, |values| values.len()));
            let Some((column, value)) = anchor else { continue };
            let masks = self.masks_by_anchor.entry(value).or_default();
            masks.extend((!masks.contains(&mask_id)).then_some(mask_id));
            self.anchor_columns.extend((!self.anchor_columns.contains(column)).then_some(*column));
        }
    }

    /// Takes the cells of a good row of `family`.
    pub fn mark_ambiguous(&mut self, family: usize, cells: &[Option<u64>]) {
        self.visit_matches(cells, |pattern| pattern.is_ambiguous |= pattern.family == family);
    }

    /// Calls `visit` with each pattern whose values are among `cells`.
    pub fn visit_matches(&mut self, cells: &[Option<u64>], mut visit: impl FnMut(&mut Pattern)) {
        let anchors = self.anchor_columns.iter().filter_map(|&column| cells[column]);
        let mut mask_ids: Vec<_> =
            anchors.filter_map(|value| self.masks_by_anchor.get(&value)).flatten().collect();
        mask_ids.sort_unstable();
        mask_ids.dedup();
        for &mask_id in mask_ids {
            let hash = combine(self.masks[mask_id].iter().map(|&column| cells[column]));
            for &index in hash.and_then(|hash| self.by_hash.get(&(mask_id, hash))).into_iter().flatten() {
                visit(&mut self.all[index]);
            }
        }
    }
}
