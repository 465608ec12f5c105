//! What a worker found in a run of records. Positions are relative, and there is no text.

use serde::{Deserialize, Serialize};

use super::fault::Cause;
use super::remarks::{Muted, Remarks};
use crate::scan::json::stream::Context;

/// How many rejects of each cause are kept as examples.
pub const EXAMPLES: usize = 3;
/// And how many to try advice on.
pub const SAMPLES: usize = 32;

/// Bytes that are not a good row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aside {
    Rejected,
    Skipped,
    Gap,
}

/// Where such bytes are. A rejected record is read again if it is to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub offset: u32,
    pub len: usize,
    pub row: u32,
    pub context: Context,
    pub aside: Aside,
}

impl Mark {
    pub fn span(&self) -> std::ops::Range<usize> {
        self.offset as usize..self.offset as usize + self.len
    }
}

/// Records and their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    pub rows: u64,
    pub bytes: u64,
}

impl Amount {
    #[inline]
    pub fn add(&mut self, rows: usize, bytes: usize) {
        self.rows += rows as u64;
        self.bytes += bytes as u64;
    }
}

/// Every record falls under one of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub good: Amount,
    pub rejected: Amount,
    pub skipped: Amount,
    /// Bytes between rows.
    pub gaps: u64,
}

impl Counts {
    #[inline]
    pub fn rows(&self) -> u64 {
        self.good.rows + self.rejected.rows + self.skipped.rows
    }

    pub fn bytes(&self) -> u64 {
        self.good.bytes + self.rejected.bytes + self.skipped.bytes + self.gaps
    }

    pub fn plus(self, other: Self) -> Self {
        let sum = |a: Amount, b: Amount| Amount { rows: a.rows + b.rows, bytes: a.bytes + b.bytes };
        Self {
            good: sum(self.good, other.good),
            rejected: sum(self.rejected, other.rejected),
            skipped: sum(self.skipped, other.skipped),
            gaps: self.gaps + other.gaps,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct CauseTally {
    pub cause: Cause,
    pub count: u64,
    /// Its first records.
    pub marks: Vec<Mark>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Where the last whole record ends.
    pub end: usize,
    /// The context there.
    pub context: Context,
    pub line_feeds: u64,
    pub counts: Counts,
    /// Sorted by cause.
    pub causes: Vec<CauseTally>,
    /// Every mark in order, if all were asked for.
    pub marks: Vec<Mark>,
    marks_all: bool,
    pub remarks: Remarks,
}

impl Tally {
    pub fn new(marks_all: bool, context: Context, muted: Muted) -> Self {
        Self { marks_all, context, remarks: Remarks::new(muted), ..Self::default() }
    }

    // The methods below each take the next records, in order.

    #[inline]
    pub fn good(&mut self, rows: usize, len: usize) {
        self.counts.good.add(rows, len);
        self.end += len;
    }

    pub fn gap(&mut self, len: usize) {
        self.pass(Aside::Gap, len);
        self.counts.gaps += len as u64;
    }

    pub fn skip(&mut self, len: usize) {
        self.pass(Aside::Skipped, len);
        self.counts.skipped.add(1, len);
    }

    #[inline]
    fn pass(&mut self, aside: Aside, len: usize) -> Mark {
        let mark = Mark {
            offset: self.end as u32,
            len,
            row: self.counts.rows() as u32,
            context: self.context,
            aside,
        };
        if self.marks_all {
            self.marks.push(mark);
        }
        self.end += len;
        mark
    }

    #[inline]
    pub fn reject(&mut self, cause: Cause, len: usize) {
        let at = self.causes.binary_search_by(|known| known.cause.cmp(&cause)).unwrap_or_else(|at| {
            self.causes.insert(at, CauseTally { cause, count: 0, marks: Vec::new() });
            at
        });
        let (mark, known) = (self.pass(Aside::Rejected, len), &mut self.causes[at]);
        known.count += 1;
        if known.marks.len() < SAMPLES {
            known.marks.push(mark);
        }
        self.counts.rejected.add(1, len);
    }
}
