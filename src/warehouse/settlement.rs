//! Which missing rows of a job are no longer outstanding.
//!
//! A missing row has an ordinal in its job. Each file has a range of them: first its rejects, in order, and then
//! its good rows that did not load.

use std::collections::HashMap;
use std::ops::Range;

use super::{Job, JobFile, JobState};

/// Some missing rows of `job` are in a later job, loaded or missing again, or are written off.
#[derive(Clone, Debug)]
pub struct Settlement {
    pub job: u64,
    pub ordinals: Range<u64>,
    /// The later job, or `None` for a write-off.
    pub settled_by: Option<u64>,
}

impl Settlement {
    /// Returns the fewest settlements for `rows`, each of which is a job id and an ordinal.
    pub fn coalesce(mut rows: Vec<(u64, u64)>, settled_by: Option<u64>) -> Vec<Self> {
        rows.sort_unstable();
        let runs = rows.chunk_by(|a, b| a.0 == b.0 && b.1 <= a.1 + 1);
        runs.map(|run| Self { job: run[0].0, ordinals: run[0].1..run[run.len() - 1].1 + 1, settled_by })
            .collect()
    }
}

/// The settlements of one job that are in effect.
#[derive(Clone, Debug, Default)]
pub struct Settled {
    /// Sorted, and neither overlapping nor adjacent.
    ranges: Vec<Range<u64>>,
    /// The jobs that have made them.
    pub settling_jobs: Vec<u64>,
    /// Rows that format 1 counted as repaired, without recording which ones they were.
    pub unidentified_count: u64,
}

impl Settled {
    pub fn contains(&self, ordinal: u64) -> bool {
        let index = self.ranges.partition_point(|range| range.end <= ordinal);
        self.ranges.get(index).is_some_and(|range| range.contains(&ordinal))
    }

    pub fn count(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }

    /// `ordinals` must not start before those of an earlier call.
    fn push(&mut self, ordinals: Range<u64>) {
        match self.ranges.last_mut() {
            Some(last) if ordinals.start <= last.end => last.end = last.end.max(ordinals.end),
            _ => self.ranges.push(ordinals),
        }
    }
}

impl Job {
    /// Returns each file with the ordinals of its missing rows.
    pub(super) fn list_ordinals(&self) -> impl Iterator<Item = (&JobFile, Range<u64>)> {
        self.files.iter().scan(0, |next, file| {
            let ordinals = *next..*next + file.count_missing();
            *next = ordinals.end;
            Some((file, ordinals))
        })
    }

    /// Returns the index of the file and the ordinal of each reject that has a record, in order.
    pub(super) fn list_reject_ordinals(&self) -> impl Iterator<Item = (usize, u64)> + Send + use<> {
        let ranges = self.list_ordinals().map(|(file, all)| all.start..all.start + file.rows_rejected);
        let ranges: Vec<_> = ranges.enumerate().collect();
        ranges.into_iter().flat_map(|(index, ordinals)| ordinals.map(move |ordinal| (index, ordinal)))
    }

    /// Returns the number of its own outstanding rows, without those of its retries.
    pub(super) fn count_outstanding(&self) -> u64 {
        if self.tracks_rows() { self.rows_missing.saturating_sub(self.settled.count()) } else { 0 }
    }
}

/// Sets the totals of `jobs`, whose states must be final, and applies `settlements`.
pub fn compute_totals(jobs: &mut [Job], mut settlements: Vec<Settlement>) {
    jobs.iter_mut().for_each(Job::sum_files);
    let index_by_id: HashMap<_, _> = jobs.iter().enumerate().map(|(index, job)| (job.id, index)).collect();
    settlements.sort_unstable_by_key(|settlement| settlement.ordinals.start);
    for Settlement { job, ordinals, settled_by } in settlements {
        // A job records its settlements before its commit, which may never come.
        let has_ended = |id| {
            let state = index_by_id.get(&id).map(|&index| jobs[index].state);
            state.is_some_and(|state| !matches!(state, JobState::Running | JobState::Interrupted))
        };
        if let Some(&index) = index_by_id.get(&job).filter(|_| settled_by.is_none_or(has_ended)) {
            let settled = &mut jobs[index].settled;
            settled.push(ordinals);
            settled.settling_jobs.extend(settled_by.filter(|id| !settled.settling_jobs.contains(id)));
        }
    }
    let mut outstanding_by_root = HashMap::<_, u64>::new();
    for job in &*jobs {
        *outstanding_by_root.entry(job.get_root()).or_default() += job.count_outstanding();
    }
    for job in jobs.iter_mut() {
        let outstanding = outstanding_by_root.get(&job.id).copied().unwrap_or(0);
        job.rows_owed = outstanding.saturating_sub(job.settled.unidentified_count);
    }
}
