//! Step 5: arranging the fields as a matrix with one row for each record.

use std::ops::{Range, RangeInclusive};

use super::Index;
use crate::scan::matrix::{BLOCK, Lengths, MAX_WINDOW, Matrix};
use crate::scan::syntax::Syntax;

/// The matrix that the caller wants.
#[derive(Clone, Debug)]
pub struct RowShape {
    /// Fields in a row.
    pub width: usize,
    /// The field counts that get a row: surplus fields are dropped, and missing ones are empty.
    pub accepted: RangeInclusive<usize>,
    /// Leave out records that are short enough to be blank lines.
    pub sets_blanks_aside: bool,
    /// Take a delimiter at the end of a record for a part of its terminator. A record that then has
    /// too few fields may have one more.
    pub has_trailing_delimiter: bool,
    pub lengths: Lengths,
}

/// A record that has no row in the matrix.
#[derive(Clone, Debug)]
pub struct Irregular {
    /// Rows of the matrix that come before it.
    pub after_rows: usize,
    pub span: Range<usize>,
    /// Its field count, if the index can vouch for everything else about it.
    pub fields: Option<usize>,
}

impl Index {
    #[inline(always)]
    pub(super) fn arrange(&mut self, shape: &RowShape, syntax: &Syntax, bytes: &[u8], separators: usize) {
        self.irregular.clear();
        self.surplus.clear();
        self.padded.clear();
        if !self.take_as_it_is(shape, syntax, bytes, separators) {
            self.rebuild(shape, syntax.terminator.bytes().len());
        }
    }

    /// The usual case: if every `width`th separator is a terminator, and there are no other
    /// terminators, the offsets are the matrix already.
    #[inline(always)]
    fn take_as_it_is(&mut self, shape: &RowShape, syntax: &Syntax, bytes: &[u8], separators: usize) -> bool {
        let rows = self.planes.row_ends.count();
        let fields = rows * shape.width;
        // A separator is told by its last byte.
        let Some(&last) = syntax.terminator.bytes().last() else { return false };
        if fields > separators
            || self.planes.odd.any()
            || shape.sets_blanks_aside && shape.width == 1
            || syntax.delimiter.last() == Some(&last)
        {
            return false;
        }
        let (starts, mut differences) = (&self.matrix.starts[..=fields], 0);
        let mut slot = shape.width;
        while let Some(&end) = starts.get(slot) {
            differences |= bytes[usize::from(end).wrapping_sub(1)] ^ last;
            slot += shape.width;
        }
        (self.matrix.rows, self.end) = (rows, usize::from(starts[fields]));
        differences == 0
    }

    /// Copies the records that fit into a new matrix, a run at a time.
    #[inline(always)]
    fn rebuild(&mut self, shape: &RowShape, terminator_len: usize) {
        let Self { planes, matrix, spare: [new_starts, new_ends], irregular, surplus, padded, .. } = self;
        let Matrix { starts, own_ends: ends, has_own_ends, .. } = matrix;
        let old_ends = if *has_own_ends { &ends[..] } else { &starts[1..] };
        let width = shape.width;
        let mut copy = |from: Range<usize>, to: usize, missing: usize, end: usize| {
            let filled = to + from.len();
            new_starts[to..filled].copy_from_slice(&starts[from.clone()]);
            if shape.lengths != Lengths::None {
                new_ends[to..filled].copy_from_slice(&old_ends[from]);
            }
            if missing > 0 {
                new_starts[filled..][..missing].fill((end - terminator_len) as u16);
                new_ends[filled..][..missing].fill((end - terminator_len + 1) as u16);
            }
        };
        // The run is the regular rows not yet copied: it ends at field `first`, and row `rows`.
        let (mut rows, mut first, mut run_start) = (0, 0, 0);
        let (mut fields_before, mut is_odd) = (0, false);
        let words = planes.separators.bits().zip(planes.row_ends.bits()).zip(planes.odd.bits());
        'window: for ((separators, mut row_ends), mut odd) in words {
            while row_ends != 0 {
                let through_end = row_ends ^ (row_ends - 1);
                let next = fields_before + (separators & through_end).count_ones() as usize;
                let (count, span) = (next - first, usize::from(starts[first])..usize::from(starts[next]));
                is_odd |= odd & through_end != 0
                    || shape.sets_blanks_aside && count == 1 && span.len() <= terminator_len + 1;
                if (rows + 1) * width > MAX_WINDOW + BLOCK {
                    break 'window;
                }
                if count == width && !is_odd {
                    rows += 1;
                } else {
                    if run_start < first {
                        copy(run_start..first, rows * width - (first - run_start), 0, 0);
                    }
                    run_start = next;
                    if !is_odd && shape.accepted.contains(&count) {
                        surplus.extend(
                            (count > width).then(|| (rows, usize::from(starts[first + width])..span.end)),
                        );
                        padded.extend((count < width).then_some(rows));
                        copy(
                            first..first + count.min(width),
                            rows * width,
                            width.saturating_sub(count),
                            span.end,
                        );
                        rows += 1;
                    } else {
                        irregular.push(Irregular {
                            after_rows: rows,
                            span,
                            fields: Some(count)
                                .filter(|&count| !is_odd && (count > width || !shape.has_trailing_delimiter)),
                        });
                    }
                }
                (first, is_odd) = (next, false);
                odd &= !through_end;
                row_ends &= !through_end;
            }
            is_odd |= odd != 0;
            fields_before += separators.count_ones() as usize;
        }
        copy(run_start..first, rows * width - (first - run_start), 0, 0);
        new_starts[rows * width] = starts[first];
        (matrix.rows, self.end) = (rows, usize::from(starts[first]));
        std::mem::swap(starts, new_starts);
        std::mem::swap(ends, new_ends);
        *has_own_ends = true;
    }
}
