//! One machine's share of a job that several run.
//!
//! A range of a file is to a cluster what a block is to the threads. A worker guesses its first
//! record and returns a [`Part`]. The merge takes that only if the records before it end exactly
//! there, and otherwise reads the range itself. Once the verdict is known, workers convert
//! [`Stretch`]es, whose first records are certain.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::digest::{Digest, MOST_DIGEST_BYTES};
use super::evidence::HEAD_BYTES;
use super::layout::Layout;
use super::ledger::{Account, Ledger};
use super::merge::Merge;
use super::position::Position;
use super::schedule::{Job, Run};
use super::segment::Intake;
use super::tally::Counts;
use crate::scan::json::stream::Context;
use crate::source::{Block, MOST_SAMPLED_IN_RANGE, Source, WHOLE};
use crate::{Error, Result};

const LEAD_BYTES: usize = MOST_SAMPLED_IN_RANGE;
const _: () = assert!(LEAD_BYTES >= HEAD_BYTES, "the first lead serves as the file's head");

#[derive(Clone, Copy, Default)]
pub enum Share<'r> {
    #[default]
    All,
    /// Others check the files, and this job merges.
    Merging(&'r dyn Parts),
    /// For each entry, the records that this job takes.
    Stretches(&'r [Stretch]),
}

/// What others have checked. It is asked for in order.
pub trait Parts: Sync {
    /// They cover the file.
    fn ranges(&self, file: usize) -> &[Range<u64>];

    /// `None` if the worker could make nothing of the range.
    fn take(&self, file: usize, range: usize) -> Result<Option<Part>>;

    /// Takes each file's account, and whether the warehouse would keep none of its rows.
    fn close(&self, file: usize, account: &Account, is_dropped: bool);
}

/// A worker's result for a range.
#[derive(Serialize, Deserialize)]
pub struct Part {
    /// The text from the start of the range on, and whether that is all of the file's.
    #[serde(with = "serde_bytes")]
    pub lead: Vec<u8>,
    pub lead_is_last: bool,
    /// Where in the lead the digest starts, and the contexts before and after it.
    pub start: usize,
    pub contexts: [Context; 2],
    pub digest: Digest,
    /// The start of a record that runs on into the next range.
    #[serde(with = "serde_bytes")]
    pub tail: Vec<u8>,
}

/// The start of a record, and all that a merge needs to go on from there.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Milestone {
    pub position: Position,
    pub context: Context,
    pub counts: Counts,
}

/// Some of a file's records.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stretch {
    /// `None` for the start of the file.
    pub from: Option<Milestone>,
    /// `None` for its end.
    pub until_row: Option<u64>,
}

impl Account {
    /// The stretches that hold its rows for routes with this intake, each with its good rows.
    pub fn stretches(&self, intake: Intake) -> Vec<(Stretch, u64)> {
        let (last_row, good_rows) = match self.ended.filter(|_| intake == Intake::Loaded) {
            Some(end) => (Some(end.row), end.good_rows),
            None => (self.is_cut_short.then(|| self.counts.rows()), self.counts.good.rows),
        };
        let milestones =
            self.milestones.iter().filter(|stone| last_row.is_none_or(|last| stone.counts.rows() < last));
        let starts = std::iter::once(None).chain(milestones.clone().copied().map(Some));
        let ends = milestones
            .map(|stone| (Some(stone.counts.rows()), stone.counts.good.rows))
            .chain([(last_row, good_rows)]);
        let stretch = |(from, (until_row, good_rows)): (Option<Milestone>, (_, u64))| {
            (Stretch { from, until_row }, good_rows - from.map_or(0, |from| from.counts.good.rows))
        };
        starts.zip(ends).map(stretch).collect()
    }
}

impl<'r> Job<'r> {
    /// The part for a range of each entry. It holds the first `wanted` rejects.
    pub fn parts(&'r self, ranges: &[Range<u64>], wanted: u64) -> Result<Vec<Option<Part>>> {
        let run = Run::new(self, 1, None).marking(wanted > 0);
        let part = |(file, range): (usize, &Range<u64>)| {
            run.anticipate(file);
            run.part(file, range.clone(), wanted)
        };
        ranges.iter().enumerate().map(part).collect()
    }
}

impl<'r> Run<'r> {
    fn part(&self, file: usize, range: Range<u64>, wanted: u64) -> Result<Option<Part>> {
        let (is_first, is_whole) = (range.start == 0, range == WHOLE);
        let (mut source, schema_remarks) = self.open(file, range.clone())?;
        let mut lead = self.sample(file, &mut source)?;
        let opening = if is_first { self.first_row(file, &lead)? } else { self.first_row_of(file)? };
        let Some((layout, after_first_row)) = opening else { return Ok(None) };
        let (start, context) = match is_first {
            true => (Some(after_first_row.position.offset as usize), after_first_row.context),
            false => (layout.guess_first_record(&lead), layout.likely_context(after_first_row.context)),
        };
        let Some(start) = start.filter(|&start| (start as u64) < range.end - range.start) else {
            return Ok(None);
        };
        source.skip(start);
        let mut ledger = Ledger::new(self, file).digesting(wanted);
        ledger.collector.absorb_schema_remarks(schema_remarks);
        let mut merge = Merge::new(self, ledger, u64::MAX).resumed(layout, context);
        self.merge_source(&mut source, &mut merge)?;
        let (context_after, tail) = merge.open_record();
        let Some(digest) = merge.ledger.into_digest().filter(|_| tail.len() < MOST_DIGEST_BYTES) else {
            return Ok(None);
        };
        if is_whole && digest.causes.is_empty() {
            // Enough for the merge to read the first row in the same steps.
            lead.truncate(6 * start + (2 << 10));
        }
        let text_len = if is_whole { Some(source.delivered()) } else { self.job.entries[file].size };
        Ok(Some(Part {
            lead_is_last: text_len == Some(range.start + lead.len() as u64),
            lead,
            start,
            contexts: [context, context_after],
            digest,
            tail: tail.to_vec(),
        }))
    }

    fn sample(&self, file: usize, source: &mut Source) -> Result<Vec<u8>> {
        source.sample(LEAD_BYTES).map_err(Error::read(&self.job.entries[file].name.in_results))
    }

    /// The layout that a file's head settles, and the place after its first row.
    fn first_row(&self, file: usize, head: &[u8]) -> Result<Option<(Layout, Milestone)>> {
        let mut merge = Merge::new(self, Ledger::new(self, file).digesting(0), u64::MAX);
        merge.read_first_row(&Block { bytes: head.to_vec().into(), last: head.len() < LEAD_BYTES })
    }

    fn first_row_of(&self, file: usize) -> Result<Option<(Layout, Milestone)>> {
        self.first_row(file, &self.sample(file, &mut self.open(file, 0..0)?.0)?)
    }

    /// Joins the parts of a file, and returns the length of its text.
    pub(super) fn merge_parts(&self, file: usize, parts: &dyn Parts, merge: &mut Merge) -> Result<u64> {
        for (index, range) in parts.ranges(file).iter().enumerate() {
            let mut unread = Some(0);
            if let Some(part) = parts.take(file, index)? {
                unread = merge.feed_part(part, range.end - range.start, index > 0)?;
            }
            if let Some(start) = unread {
                let (mut source, schema_remarks) = self.open(file, range.clone())?;
                merge.ledger.collector.absorb_schema_remarks(schema_remarks);
                source.skip(start);
                self.merge_source(&mut source, merge)?;
            } else {
                self.advance(range.end.min(self.job.entries[file].size.unwrap_or_default()) - range.start);
            }
            if merge.is_stopped() || self.is_closed() {
                break;
            }
        }
        let is_cut = parts.ranges(file) != [WHOLE];
        Ok(self.job.entries[file]
            .size
            .filter(|_| is_cut)
            .unwrap_or(merge.ledger.offset() + merge.open_record().1.len() as u64))
    }

    /// A source and a merge that go on from a milestone.
    pub(super) fn resume<'a>(
        &'a self,
        file: usize,
        from: Milestone,
        row_limit: u64,
    ) -> Result<(Source, Merge<'a, 'r>)> {
        let changed = || Error::Changed { name: self.job.entries[file].name.in_results.clone() };
        let (layout, _) = self.first_row_of(file)?.ok_or_else(changed)?;
        let merge =
            Merge::new(self, Ledger::new(self, file).resumed(from), row_limit).resumed(layout, from.context);
        Ok((self.open(file, from.position.offset..u64::MAX)?.0, merge))
    }
}
