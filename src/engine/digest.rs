//! A tally of a long run of records, for a merge that does not have their bytes.
//!
//! With the counts go the few rejected records that the merge would read again. Positions and rows
//! count from the first record.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::BATCH_ROWS;
use super::fault::{Cause, Fault};
use super::position::Position;
use super::remarks::{Noted, StrayKeys, Topic};
use super::schedule::Job;
use super::segment::Segment;
use super::tally::{Aside, CauseTally, Counts, Mark, SAMPLES};
use crate::Result;
use crate::scan::json::stream::Context;

/// With more of the file in it, a digest saves too little.
pub const MOST_DIGEST_BYTES: usize = 32 << 20;
/// A message may quote what follows the fault.
const BYTES_PAST_FAULT: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub struct Digest {
    pub counts: Counts,
    pub after: Position,
    pub excerpts: Vec<Excerpt>,
    /// For each cause, its excerpts and its rejects.
    pub causes: BTreeMap<Cause, (u64, u64)>,
    /// The last rows that do not load, where a fault can end the file.
    pub unloaded: VecDeque<u64>,
    /// In place of an offset, each has its line.
    pub remarks: BTreeMap<Topic, Noted>,
    pub stray_keys: StrayKeys,
    /// Of the excerpts, which stop once it is too great.
    weight: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Excerpt {
    pub position: Position,
    /// From 0.
    pub row: u64,
    pub context: Context,
    pub fault: Fault,
    /// The record is the first `len`.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    pub len: usize,
    pub is_last: bool,
}

impl Digest {
    pub fn is_too_heavy(&self) -> bool {
        self.weight > MOST_DIGEST_BYTES
    }

    /// Takes the next records. It keeps the first `wanted` rejects, and the first of each cause.
    pub fn add(&mut self, job: &Job, segment: &Segment, causes: &[CauseTally], wanted: u64) -> Result<()> {
        let earlier = self.causes.values().map(|&(_, rejects)| rejects).sum();
        let mut marks: Vec<&Mark> =
            segment.rejected().take(wanted.saturating_sub(earlier) as usize).collect();
        for known in causes {
            let (_, rejects) = self.causes.entry(known.cause).or_default();
            marks.extend(known.marks.iter().take(SAMPLES.saturating_sub(*rejects as usize)));
            *rejects += known.count;
        }
        marks.sort_by_key(|mark| mark.offset);
        marks.dedup_by_key(|mark| mark.offset);
        if segment.layout.can_end_file() {
            let unloaded = segment.marks.iter().filter(|mark| mark.aside != Aside::Gap);
            self.unloaded.extend(unloaded.map(|mark| segment.rows.start + u64::from(mark.row)));
            self.unloaded.drain(..self.unloaded.len().saturating_sub(BATCH_ROWS as usize));
        }
        segment.findings(job, marks, |mark, finding| {
            let fault = finding.fault;
            let end =
                (mark.len.max(fault.at).max(fault.span.end) + BYTES_PAST_FAULT).min(finding.bytes.len());
            self.weight += size_of::<Excerpt>() + end;
            if !self.is_too_heavy() {
                self.causes.entry(fault.cause).or_default().0 += 1;
                self.excerpts.push(Excerpt {
                    position: finding.position,
                    row: finding.row - 1,
                    context: mark.context,
                    fault: fault.clone(),
                    bytes: finding.bytes[..end].into(),
                    len: mark.len,
                    is_last: finding.is_last_record,
                });
            }
            Ok(())
        })
    }
}
