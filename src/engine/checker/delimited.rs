//! The SIMD path for delimited text.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::refusals::Refusals;
use super::{Exact, FIRST_WINDOW, keep_muted, settle_rows};
use crate::engine::layout::DelimitedLayout;
use crate::engine::position::count_line_feeds;
use crate::engine::remarks::{Muted, Remarks, Topic};
use crate::engine::tally::Tally;
use crate::scan::index::{self, Index, Irregular, RowShape};
use crate::scan::matrix::{BLOCK, MAX_WINDOW, PADDING, ones};
use crate::scan::reader::Record;
use crate::screen::{Doubts, Records, Screen, doubt_invalid_utf8};
use crate::value::Remark;

/// Windows start small, while the screens learn, and after the index has lost step with the exact
/// reader, so that a run of such records stays linear. They double up to this size.
const USUAL_WINDOW: usize = 16 << 10;
/// A window with fewer rows wastes too much on the partial one at its end, and grows further.
const ENOUGH_ROWS: usize = 32;

pub struct FastRecords {
    layout: Arc<DelimitedLayout>,
    shape: RowShape,
    screen: Screen,
    refusals: Refusals,
    index: Index,
    doubts: Doubts,
    window: usize,
    muted: Muted,
    /// Some doubted row may deserve a remark as a whole.
    has_suspects: bool,
    suspect: Record,
}

impl FastRecords {
    pub fn supports(layout: &DelimitedLayout) -> bool {
        index::supports(&layout.format.syntax)
    }

    /// What was learned is kept while the layout stays the same, and the index's memory always.
    pub fn reuse(earlier: Option<Self>, layout: &Arc<DelimitedLayout>) -> Self {
        let index = match earlier {
            Some(earlier) if Arc::ptr_eq(&earlier.layout, layout) => return earlier,
            other => other.map_or_else(Index::new, |earlier| earlier.index),
        };
        let records = if layout.is_ragged() { Records::Ragged } else { Records::Regular };
        Self {
            layout: layout.clone(),
            shape: layout.row_shape(),
            screen: Screen::new(&layout.format.syntax, &layout.fields.rules(), records),
            refusals: Refusals::new(layout.fields.width()),
            index,
            doubts: Doubts::default(),
            window: FIRST_WINDOW,
            muted: Muted::default(),
            has_suspects: false,
            suspect: Record::default(),
        }
    }

    /// Takes one window, and says whether to try another.
    pub(super) fn next_window(&mut self, level: Level, exact: &mut Exact, tally: &mut Tally) -> bool {
        let start = tally.end;
        let bytes = &exact.task.bytes[start..];
        let wanted = self.window.min(exact.task.until.saturating_sub(start));
        let len = wanted.min(bytes.len().saturating_sub(PADDING)) / BLOCK * BLOCK;
        if len == 0 {
            return false;
        }
        let syntax = &self.layout.format.syntax;
        let counts_line_feeds = syntax.terminator.bytes() == b"\n";
        keep_muted(&mut self.screen, &mut self.muted, &self.layout.fields, &tally.remarks);
        self.shape.lengths = self.screen.lengths_wanted();
        self.refusals.start_window();
        self.index.build(level, syntax, &self.shape, bytes, len / BLOCK);

        let records = self.index.records();
        let can_grow = len == self.window && len < MAX_WINDOW;
        if can_grow && (len < USUAL_WINDOW || records < ENOUGH_ROWS) {
            self.window = (2 * len).min(MAX_WINDOW);
        }
        if records as u64 > exact.task.most_rows - tally.counts.rows() {
            return false;
        }
        let goes_on = if records == 0 {
            can_grow || exact.next_record(tally)
        } else {
            let matrix = &self.index.matrix;
            self.screen.run(level, bytes, matrix, &mut self.doubts);
            if matrix.seen.non_ascii {
                doubt_invalid_utf8(
                    &bytes[..self.index.end],
                    &matrix.starts[..matrix.rows * self.shape.width],
                    &mut self.doubts,
                );
            }
            dispatch!(level, simd => self.doubt_suspects(simd, bytes, &tally.remarks));
            if !self.settle(bytes, exact, tally) {
                self.window = FIRST_WINDOW;
            }
            tally.end > start
        };
        let taken = tally.end - start;
        tally.line_feeds += if counts_line_feeds && (len / 2..=len).contains(&taken) {
            (self.index.raw_terminators as u64).saturating_sub(count_line_feeds(&bytes[taken..len]))
        } else {
            count_line_feeds(&bytes[..taken])
        };
        goes_on
    }

    /// Doubts every row that may deserve a remark as a whole. Most windows are ruled out at a glance.
    #[inline(always)]
    fn doubt_suspects<S: Simd>(&mut self, simd: S, bytes: &[u8], remarks: &Remarks) {
        let Self { layout, index, doubts, has_suspects, .. } = self;
        let (matrix, width, delimiter_len) =
            (&index.matrix, layout.fields.width(), layout.format.syntax.delimiter.len());
        let start = |row: usize, position: usize| usize::from(matrix.starts[row * width + position]);
        let is_watched = |remark, column| !remarks.muted.has(Topic { remark, column });
        *has_suspects = false;
        let mut doubt = |row: usize| {
            doubts.add(row * width);
            *has_suspects = true;
        };
        if layout.watches_lines(remarks) {
            let mut row = 0;
            index.each_inner_line(simd, bytes, layout.greatest_first_byte(), |at| {
                if bytes.get(at..index.end).is_some_and(|rest| layout.may_be_row(rest)) {
                    row += (row + 1..matrix.rows).take_while(|&next| start(next, 0) <= at).count();
                    (row < matrix.rows).then(|| doubt(row));
                }
            });
        }
        if let Some(escape) = layout.get_droppable_escape(remarks).filter(|_| matrix.seen.escape) {
            let (mut row, mut escaped_index) = (0, usize::MAX);
            for block_start in (0..index.end).step_by(BLOCK) {
                for at in ones(find_escapes(simd, &bytes[block_start..], escape)).map(|bit| block_start + bit)
                {
                    if at == escaped_index {
                        continue;
                    }
                    escaped_index = at + 1;
                    if matrix.rows > 0 && layout.is_needless_escape(&bytes[at..]) {
                        row += (row + 1..matrix.rows).take_while(|&next| start(next, 0) <= at).count();
                        doubt(row);
                    }
                }
            }
        }
        if is_watched(Remark::Short, None) {
            index.padded.iter().copied().for_each(&mut doubt);
        }
        if is_watched(Remark::Surplus, None) {
            index
                .surplus
                .iter()
                .filter(|(_, span)| layout.holds_data(&bytes[span.clone()]))
                .for_each(|&(row, _)| doubt(row));
        }
        if width > 1 && delimiter_len > 0 && is_watched(Remark::EmptyRow, None) {
            let rows =
                if index.may_have_empty_start(delimiter_len) { matrix.rows } else { matrix.rows.min(1) };
            (0..rows)
                .filter(|&row| start(row, width - 1) - start(row, 0) <= (width - 1) * delimiter_len + 1)
                .for_each(&mut doubt);
        }
        if matrix.seen.loose_quote {
            for position in (0..width).filter(|&position| {
                layout.holds_text(position) && is_watched(Remark::QuoteMarks, layout.fields.columns[position])
            }) {
                (0..matrix.rows)
                    .filter(|&row| layout.may_load_quotes(&bytes[start(row, position)..]))
                    .for_each(&mut doubt);
            }
        }
    }

    /// Adds the window's records to the tally, in order. Stops, and returns false, at a record
    /// that the exact reader ends somewhere else than the index does.
    fn settle(&mut self, bytes: &[u8], exact: &mut Exact, tally: &mut Tally) -> bool {
        let start = tally.end;
        let mut row = 0;
        for next in 0..self.index.irregular.len() {
            let Irregular { after_rows, span, fields } = self.index.irregular[next].clone();
            if row < after_rows {
                self.settle_rows(bytes, row..after_rows, span.start, tally);
                row = after_rows;
            }
            match fields.and_then(|count| self.layout.sure_width_fault(count)) {
                Some(cause) => tally.reject(cause, span.len()),
                None if exact.next_record(tally) && tally.end == start + span.end => {
                    self.layout.learn_shape(&mut self.shape, &exact.open.record);
                }
                None => return false,
            }
        }
        self.settle_rows(bytes, row..self.index.matrix.rows, self.index.end, tally);
        true
    }

    /// Adds adjacent rows of the matrix, the last of which ends at `end`.
    fn settle_rows(&mut self, bytes: &[u8], rows: Range<usize>, end: usize, tally: &mut Tally) {
        let Self {
            layout, screen, refusals, index: Index { matrix, .. }, doubts, has_suspects, suspect, ..
        } = self;
        let (width, last) = (self.shape.width, rows.end);
        let start_of = |row: usize| if row == last { end } else { usize::from(matrix.starts[row * width]) };
        let check = |slot: usize, position, remarks: &mut Remarks| {
            let start = usize::from(matrix.starts[slot]);
            refusals.recall(position, &bytes[start..]).map_or(Ok(()), Err)?;
            let field = layout.reader.field_at(bytes, start);
            let verdict = layout.inspect_field(position, bytes, &field, remarks);
            verdict
                .map(|()| screen.learn(position, bytes, &field))
                .inspect_err(|&cause| refusals.learn(layout, bytes, &field, cause))
        };
        let remark = |row: usize, remarks: &mut Remarks| {
            if *has_suspects {
                let bytes = &bytes[start_of(row)..];
                suspect.clear();
                layout.reader.read(bytes, true, width, suspect);
                layout.remark_on_record(bytes, suspect, remarks);
            }
        };
        settle_rows(&layout.fields, doubts, rows, start_of, check, remark, tally);
    }
}

/// Returns a mask of the `escape` bytes in the block that starts `bytes`, without the common NULL markers.
#[inline(always)]
fn find_escapes<S: Simd>(simd: S, bytes: &[u8], escape: u8) -> u64 {
    let Some(block) = bytes.first_chunk() else { return 0 };
    let block = u8x64::load_array_ref(simd, block);
    let non_letters = ((block | 0x20) - b'a').simd_gt(b'z' - b'a').to_bitmask();
    let null_markers = block.simd_eq(b'N').to_bitmask() >> 1 & non_letters >> 2;
    block.simd_eq(escape).to_bitmask() & !null_markers
}
