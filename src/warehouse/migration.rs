//! The migration from format 1, which stored no settlements and derived `rows_owed` from row counts.
//!
//! Each job keeps the count that format 1 showed.

use std::collections::HashMap;

use super::settlement::Settlement;
use super::{Job, JobFile, JobState};
use crate::Status;

#[derive(Default)]
pub struct Migrated {
    pub settlements: Vec<Settlement>,
    /// Job ids, each with its number of rows that were repaired and cannot be identified.
    pub unidentified_counts: Vec<(u64, u64)>,
}

/// `jobs` must have their final states and their totals.
pub fn migrate_format_1(jobs: &[Job]) -> Migrated {
    let mut migrated = Migrated::default();
    let mut later_files = HashMap::<_, Vec<&JobFile>>::new();
    let mut retries_by_root = HashMap::<_, Vec<&Job>>::new();
    for job in jobs.iter().rev().filter(|job| job.state != JobState::Validated) {
        if let Some(root) = job.retry_of {
            retries_by_root.entry(root).or_default().extend(job.has_rows().then_some(job));
            continue;
        }
        let mut settle = |job: &Job, ordinals| {
            migrated.settlements.push(Settlement { job: job.id, ordinals, settled_by: None });
        };
        let mut own_count = 0;
        for (file, ordinals) in job.list_ordinals() {
            let later = later_files.get(&(&job.table, &file.path)).into_iter().flatten();
            if file.status == Status::LoadFailed && later.copied().any(|later| is_resend(file, later)) {
                settle(job, ordinals);
            } else {
                own_count += file.count_missing();
            }
        }
        // From the latest retry back.
        let retries = retries_by_root.remove(&job.id).unwrap_or_default();
        let owed = retries
            .iter()
            .rev()
            .fold(own_count, |owed, retry| owed.max(retry.rows_parsed) - retry.rows_loaded);
        let mut superseded = &retries[..];
        if let [latest, earlier @ ..] = &retries[..]
            && latest.rows_missing + own_count > 0
            && (latest.rows_missing == owed || owed > own_count)
        {
            // The latest retry had every row that was still owed, so its rejects are the outstanding rows.
            superseded = earlier;
            settle(job, 0..job.rows_missing);
        } else if owed < own_count {
            migrated.unidentified_counts.push((job.id, own_count - owed));
        }
        for retry in superseded {
            migrated.settlements.push(Settlement {
                job: retry.id,
                ordinals: 0..retry.rows_missing,
                settled_by: None,
            });
        }
        for file in job.files.iter().filter(|file| file.status != Status::LoadSkipped && file.path.is_some())
        {
            later_files.entry((&job.table, &file.path)).or_default().push(file);
        }
    }
    migrated
}

/// Returns whether format 1 took `later`, at the same path, for a corrected copy of `failed`.
fn is_resend(failed: &JobFile, later: &JobFile) -> bool {
    let good_rows = failed.rows_parsed.saturating_sub(failed.rows_rejected);
    failed.hash == later.hash
        || failed.opening == later.opening
        || (good_rows.max(1)..=failed.rows_parsed).contains(&later.rows_parsed)
}
