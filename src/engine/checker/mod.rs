//! A worker's task: the verdict on every whole record in some bytes.
//!
//! Windows of records become a matrix of fields, which the screens go over. What those leave in
//! doubt goes to the exact path: one field where only a value is in doubt, else one record.

mod delimited;
mod documents;
mod fixed;
mod refusals;

use std::ops::Range;

use fearless_simd::Level;

use super::document_index::DocumentIndex;
use super::fault::Cause;
use super::layout::{Fields, Layout, Open, Verdict};
use super::position::count_line_feeds;
use super::remarks::{Muted, Remarks};
use super::tally::Tally;
use crate::scan::json::stream::Context;
use crate::screen::{Doubts, Screen};
use delimited::FastRecords;
use documents::FastDocuments;
use fixed::FastLines;

/// Fewer bytes are not worth a window.
pub const FIRST_WINDOW: usize = 256;

/// Bytes that start with a record, and what is wanted of them.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub bytes: &'a [u8],
    /// No input follows.
    pub last: bool,
    /// No record is wanted that starts here or later, although one may be taken.
    pub until: usize,
    pub most_rows: u64,
    pub context: Context,
    /// Mark all that is not a good row, and not only the first few rejects of each cause.
    pub marks_all: bool,
    pub muted: &'a Muted,
}

/// One thread's scratch space, and what its screens have learned.
pub struct Checker {
    level: Option<Level>,
    open: Open,
    records: Option<FastRecords>,
    lines: Option<FastLines>,
    documents: Option<FastDocuments>,
}

impl Checker {
    pub fn new(level: Option<Level>) -> Self {
        Self { level, open: Open::default(), records: None, lines: None, documents: None }
    }

    pub fn check(&mut self, layout: &Layout, task: Task) -> Tally {
        let mut tally = Tally::new(task.marks_all, task.context, task.muted.clone());
        let mut exact = Exact { layout, task, open: &mut self.open };
        let mut counted = 0;
        match (self.level.filter(|_| task.until >= FIRST_WINDOW), layout) {
            (Some(level), Layout::Delimited(layout)) if FastRecords::supports(layout) => {
                let earlier = self.records.take();
                let fast = self.records.insert(FastRecords::reuse(earlier, layout));
                while fast.next_window(level, &mut exact, &mut tally) {}
                counted = tally.end;
            }
            (Some(level), Layout::Delimited(layout)) if FastLines::supports(layout) => {
                let fast = self.lines.get_or_insert_with(|| FastLines::new(layout));
                while fast.next_window(level, &mut exact, &mut tally) {}
                counted = tally.end;
            }
            (Some(level), Layout::Json(layout)) if DocumentIndex::supports(layout) => {
                let fast = self.documents.get_or_insert_with(|| FastDocuments::new(layout));
                while fast.next_window(level, &mut exact, &mut tally) {
                    tally.line_feeds += count_line_feeds(&task.bytes[counted..tally.end]);
                    counted = tally.end;
                }
            }
            _ => {}
        }
        while exact.next_record(&mut tally) {}
        tally.line_feeds += count_line_feeds(&task.bytes[counted..tally.end]);
        tally
    }
}

struct Exact<'a> {
    layout: &'a Layout,
    task: Task<'a>,
    open: &'a mut Open,
}

impl Exact<'_> {
    /// Adds one record to the tally, if there is a whole one and room for it.
    fn next_record(&mut self, tally: &mut Tally) -> bool {
        if tally.end >= self.task.until || tally.counts.rows() == self.task.most_rows {
            return false;
        }
        let (bytes, mut context) = (&self.task.bytes[tally.end..], tally.context);
        self.open.clear();
        let Some(len) = self.layout.read(bytes, self.task.last, &mut context, self.open) else {
            return false;
        };
        let verdict = self.layout.judge(bytes, self.open, false);
        self.layout.remark(bytes, self.open, &verdict, tally.end, &mut tally.remarks);
        match verdict {
            Verdict::Good => tally.good(1, len),
            Verdict::Skipped => tally.skip(len),
            Verdict::Gap => tally.gap(len),
            Verdict::Bad(fault) => tally.reject(fault.cause, len),
        }
        tally.context = context;
        true
    }
}

/// Tells a screen what is muted, if that is not what it was last told.
#[inline]
fn keep_muted(screen: &mut Screen, told: &mut Muted, fields: &Fields, remarks: &Remarks) {
    if *told != remarks.muted {
        told.clone_from(&remarks.muted);
        screen.mute(&fields.muted(told));
    }
}

/// Adds adjacent rows of a matrix to the tally. `check` decides each slot that is in doubt, given
/// with its place in the row. `remark` gets the doubted rows that load.
#[inline]
fn settle_rows(
    fields: &Fields,
    doubts: &Doubts,
    rows: Range<usize>,
    start_of: impl Fn(usize) -> usize,
    mut check: impl FnMut(usize, usize, &mut Remarks) -> Result<(), Cause>,
    mut remark: impl FnMut(usize, &mut Remarks),
    tally: &mut Tally,
) {
    let (width, offset) = (fields.width(), tally.end - start_of(rows.start));
    let take_without_fault = |from: usize, to: usize, tally: &mut Tally| match fields.standing_fault() {
        None => tally.good(to - from, start_of(to) - start_of(from)),
        Some(cause) => (from..to).for_each(|row| tally.reject(cause, start_of(row + 1) - start_of(row))),
    };
    let (mut settled, end) = (rows.start, rows.end * width);
    let mut next = doubts.next(rows.start * width..end);
    while let Some(first) = next {
        let (row, mut fault) = ((first as u32 / width as u32) as usize, None);
        while let Some(slot) = next.filter(|&slot| slot < (row + 1) * width) {
            let position = slot - row * width;
            if fault.is_none() || fields.can_grow(position) {
                fault = fault.or(check(slot, position, &mut tally.remarks).err());
            }
            next = doubts.next(slot + 1..end);
        }
        let loads = fault.or(fields.standing_fault()).is_none();
        if loads {
            remark(row, &mut tally.remarks);
        }
        tally.remarks.settle(loads, offset + start_of(row));
        if let Some(cause) = fault {
            take_without_fault(settled, row, tally);
            tally.reject(cause, start_of(row + 1) - start_of(row));
            settled = row + 1;
        }
    }
    take_without_fault(settled, rows.end, tally);
}
