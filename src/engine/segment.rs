//! Runs of records that the merge has placed, and the routes that take them.
//!
//! A check only counts. Whatever needs the rows themselves gets them here, once their positions
//! and faults are certain: in parcels that any thread prepares, and that are written in order.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::fault::{Fault, Finding, echoed};
use super::layout::{Layout, Open, Verdict};
use super::position::Position;
use super::schedule::Job;
use super::tally::{Aside, Mark};
use crate::scan::json::stream::Context;
use crate::sink::Reject;
use crate::source::{Bytes, Encoding};
use crate::{Error, Result};

/// A segment has no more marks than this, so that the text of its rejects is bounded.
const MOST_MARKS: usize = 4096;

/// What a route does in order, once a parcel is prepared.
pub type Step<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Somewhere that rows go.
pub trait Route: Sync {
    /// Called on any thread, in any order.
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>>;

    /// After so many rejects it needs nothing more.
    fn wanted_rejects(&self) -> u64 {
        u64::MAX
    }

    /// The rows that follow are those of one file, whose fate is still open.
    fn checkpoint(&self) -> Result<()> {
        Ok(())
    }

    /// That file is dropped.
    fn roll_back(&self) -> Result<()> {
        Ok(())
    }
}

/// Which rows the routes want.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intake {
    Rejects,
    /// And those that the warehouse would keep.
    Loaded,
    /// And all others, of every file that can be read.
    Every,
}

#[derive(Clone)]
pub enum Content {
    Header,
    Records,
    /// One record, which the merge has read itself. It can be too large to read again.
    Faulty(Box<Fault>),
    /// The file's own reject.
    Failure(Box<Reject>),
}

#[derive(Clone)]
pub struct Segment {
    /// Among the job's entries.
    pub file: usize,
    pub encoding: Option<Encoding>,
    /// Its bytes in that encoding, if the source keeps them.
    pub original_bytes: Option<Bytes>,
    pub layout: Layout,
    pub content: Content,
    /// Its own, and then the rest of their block.
    pub bytes: Bytes,
    pub len: usize,
    /// Nothing of the file follows `bytes`.
    pub is_last: bool,
    pub context: Context,
    pub position: Position,
    /// In the file, from 0.
    pub rows: Range<u64>,
    pub marks: Vec<Mark>,
    /// From this row of the file on, none is kept.
    pub kept_until: u64,
    /// The good rows that are kept before it, over all files.
    pub kept_before: u64,
}

impl Segment {
    pub fn is_dropped(&self) -> bool {
        self.kept_until == 0
    }

    pub fn rejected(&self) -> impl Iterator<Item = &Mark> {
        self.marks.iter().filter(|mark| mark.aside == Aside::Rejected)
    }

    /// How many of its first rows may be kept.
    pub(super) fn rows_in_reach(&self) -> u64 {
        self.rows.end.min(self.kept_until).saturating_sub(self.rows.start)
    }

    pub fn kept_rows(&self) -> u64 {
        let rows = self.rows_in_reach();
        rows - self.marks.iter().filter(|mark| mark.aside != Aside::Gap && u64::from(mark.row) < rows).count()
            as u64
    }

    /// About the memory that it holds, and that its routes will need.
    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + self.len + 512 * self.marks.len()
    }

    /// Takes off a first part, if there are too many marks.
    pub(super) fn split_first(&mut self) -> Option<Self> {
        let cut = *self.marks.get(MOST_MARKS)?;
        let (len, row) = (cut.offset as usize, self.rows.start + u64::from(cut.row));
        let mut marks = std::mem::take(&mut self.marks);
        let first = Self {
            len,
            rows: self.rows.start..row,
            marks: marks.drain(..MOST_MARKS).collect(),
            ..self.clone()
        };
        marks
            .iter_mut()
            .for_each(|mark| (mark.offset, mark.row) = (mark.offset - cut.offset, mark.row - cut.row));
        (self.position, self.context, self.marks) =
            (self.position.after(&self.bytes[..len]), cut.context, marks);
        (self.bytes, self.len, self.rows.start) =
            (self.bytes.slice(len..self.bytes.len()), self.len - len, row);
        Some(first)
    }

    /// Passes on the finding at each of some marks of rejected records, which are in order.
    pub fn findings<'m>(
        &self,
        job: &Job,
        marks: impl IntoIterator<Item = &'m Mark>,
        mut take: impl FnMut(&Mark, &Finding) -> Result<()>,
    ) -> Result<()> {
        let (file, layout) = (&job.entries[self.file].name.in_rejects, &self.layout);
        let (mut at, mut position, mut open) = (0, self.position, Open::default());
        for mark in marks {
            let start = mark.offset as usize;
            (at, position) = (start, position.after(&self.bytes[at..start]));
            let bytes = &self.bytes.slice(start..self.bytes.len());
            let mut fault = if let Content::Faulty(fault) = &self.content {
                (**fault).clone()
            } else {
                open.clear();
                match layout
                    .read(bytes, true, &mut { mark.context }, &mut open)
                    .map(|_| layout.judge(bytes, &open, false))
                {
                    Some(Verdict::Bad(fault)) => fault,
                    _ => {
                        return Err(Error::Internal(format!(
                            "two readings of line {} of {file} differ",
                            position.line
                        )));
                    }
                }
            };
            let is_last_record = self.is_last && mark.len == bytes.len();
            if is_last_record
                && fault.at == bytes.len()
                && bytes.ends_with(b"\n")
                && matches!(layout, Layout::Delimited(_))
            {
                // There is no byte after the file's last one to point at.
                fault.at -= 1;
            }
            let value = fault
                .content
                .clone()
                .map(|(content, quoted)| layout.text(bytes, echoed(bytes, content), quoted));
            let (column, width) = (layout.fields().column_at_fault(fault.cause), layout.fields().width());
            let row = self.rows.start + u64::from(mark.row) + 1;
            take(
                mark,
                &Finding {
                    file,
                    fault: &fault,
                    column,
                    width,
                    row,
                    bytes,
                    position,
                    is_last_record,
                    value: value.as_deref(),
                },
            )?;
        }
        Ok(())
    }
}

/// Segments in order. They are all of one file, or all of files whose fate is known.
pub struct Parcel<'a> {
    pub job: &'a Job<'a>,
    pub segments: Vec<Segment>,
}

impl Parcel<'_> {
    pub fn rejects(&self, mut take: impl FnMut(Reject) -> Result<()>) -> Result<()> {
        self.segments.iter().try_for_each(|segment| match &segment.content {
            Content::Failure(reject) => take((**reject).clone()),
            _ => segment.findings(self.job, segment.rejected(), |_, finding| take(self.job.word(finding))),
        })
    }
}
