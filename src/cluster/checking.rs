//! Cutting files into ranges, and handing the workers' parts to the merge.

use std::ops::Range;
use std::sync::Mutex;

use super::Cluster;
use super::queue::{Queue, WORK_OF_OPENING, group};
use super::task::{Pinned, Rules, Task, Work};
use crate::dialect::Statement;
use crate::engine::segment::Intake;
use crate::engine::share::{Part, Parts, Stretch};
use crate::engine::{Account, Job};
use crate::source::{Entry, Origin, WHOLE};
use crate::sync::lock;
use crate::{Load, Result};

/// A little input is still spread, but not in smaller tasks than this.
const LEAST_TASK_BYTES: u64 = 16 << 20;

pub struct Checking<'c> {
    pub(super) cluster: &'c dyn Cluster,
    rules: Rules,
    /// `None` for a file that fails unread.
    files: Vec<Option<Pinned>>,
    block_bytes: usize,
    wanted_rejects: u64,
    pub(super) task_bytes: u64,
    /// The ranges of all files, the file of each, and where each task's ranges start.
    ranges: Vec<Range<u64>>,
    owners: Vec<usize>,
    cuts: Vec<usize>,
    queue: Mutex<Queue<'c>>,
    /// The task that was taken last, and its parts.
    latest: Mutex<(Option<usize>, Vec<Option<Part>>)>,
    /// What a conversion would take.
    pub(super) intake: Intake,
    pub(super) kept: Mutex<Vec<Kept>>,
}

pub(super) struct Kept {
    pub file: usize,
    pub stretch: Stretch,
    pub good_rows: u64,
    /// About the work that it is.
    pub weight: u64,
}

impl<'c> Checking<'c> {
    pub fn new(
        cluster: &'c dyn Cluster,
        load: &Load,
        statement: &Statement,
        job: &Job,
        intake: Intake,
    ) -> Result<Self> {
        let (plan, entries) = (&statement.plan, job.entries);
        let pin = |entry: &Entry| {
            (!matches!(entry.origin, Origin::Refused(_))).then(|| Pinned::new(entry)).transpose()
        };
        let files = entries.iter().map(pin).collect::<Result<Vec<_>>>()?;
        let size = |file: usize| entries[file].size.unwrap_or_default();
        let fair_share = (0..files.len()).map(|file| size(file) + WORK_OF_OPENING).sum::<u64>()
            / cluster.slots().max(1) as u64;
        let task_bytes = cluster.task_bytes().clamp(4, fair_share.max(LEAST_TASK_BYTES));
        let (mut ranges, mut owners) = (Vec::new(), Vec::new());
        for file in (0..files.len()).filter(|&file| files[file].is_some()) {
            let len = size(file);
            if len > task_bytes && plan.parquet.is_none() && plan.decoding.leaves_as_is(&entries[file])? {
                ranges.extend(
                    (0..len).step_by(task_bytes as usize).map(|start| start..len.min(start + task_bytes)),
                );
            } else {
                ranges.push(WHOLE);
            }
            owners.resize(ranges.len(), file);
        }
        let weights = ranges
            .iter()
            .zip(&owners)
            .map(|(range, &file)| range.end.min(size(file)) - range.start + WORK_OF_OPENING);
        let cuts = group(weights, task_bytes);
        Ok(Self {
            cluster,
            rules: Rules::new(load, statement),
            files,
            block_bytes: job.access.block_bytes,
            wanted_rejects: job.wanted_rejects(),
            task_bytes,
            queue: Queue::new(cluster, cuts.len() - 1).into(),
            latest: Mutex::default(),
            ranges,
            owners,
            cuts,
            intake,
            kept: Mutex::default(),
        })
    }

    pub(super) fn task(&self, files: impl Iterator<Item = usize>, work: Work) -> Task {
        let files = files.filter_map(|file| self.files[file].clone()).collect();
        Task { rules: self.rules.clone(), files, block_bytes: self.block_bytes, work }
    }

    fn first_range(&self, file: usize) -> usize {
        self.owners.partition_point(|&owner| owner < file)
    }
}

impl Parts for Checking<'_> {
    fn ranges(&self, file: usize) -> &[Range<u64>] {
        &self.ranges[self.first_range(file)..self.first_range(file + 1)]
    }

    fn take(&self, file: usize, range: usize) -> Result<Option<Part>> {
        let range = self.first_range(file) + range;
        let task = self.cuts.partition_point(|&cut| cut <= range) - 1;
        let make = |task: usize| {
            let span = self.cuts[task]..self.cuts[task + 1];
            let work =
                Work::Check { ranges: self.ranges[span.clone()].into(), wanted_rejects: self.wanted_rejects };
            self.task(self.owners[span].iter().copied(), work)
        };
        let (latest, parts) = &mut *lock(&self.latest);
        if latest.replace(task) != Some(task) {
            *parts = lock(&self.queue).take(task, make)?;
        }
        Ok(parts.get_mut(range - self.cuts[task]).and_then(Option::take))
    }

    fn close(&self, file: usize, account: &Account, is_dropped: bool) {
        let is_kept = match self.intake {
            Intake::Rejects => false,
            Intake::Loaded => !is_dropped,
            Intake::Every => !account.is_refused,
        };
        let kept = |(stretch, good_rows): (Stretch, u64)| {
            // A stretch that stops before the end of its file also ends its task.
            let is_whole = stretch.from.is_none() && stretch.until_row.is_none();
            Kept {
                file,
                stretch,
                good_rows,
                weight: if is_whole { account.counts.bytes() + WORK_OF_OPENING } else { u64::MAX },
            }
        };
        if is_kept {
            lock(&self.kept).extend(account.stretches(self.intake).into_iter().map(kept));
        }
    }
}
