//! Identifying the rows of a job with the rows that earlier jobs left missing, or have already loaded.
//!
//! A *family* is a job and its retries. An incoming row settles at most one missing row: the one with its key,
//! its values or its bytes, or else the only one whose valid values it has. That holds for an incoming row that
//! is missing again too, so that a row is outstanding in one job only.
//!
//! Values can agree by chance. So without a key they count only if the job is a *resend* of the family: a retry
//! of it, or a load that overlaps it by half. In any other load, they count only for a reject whose valid values
//! no good row of its family has.

mod fingerprint;
mod incoming;
mod patterns;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::repeats::is_recent;
use super::settlement::Settlement;
use super::{Job, Table, Warehouse};
use crate::Result;
use fingerprint::Fingerprint;
pub use fingerprint::Fingerprinter;
use incoming::Incoming;
use patterns::{Pattern, Patterns};

/// A job's id, and the ordinal of a missing row in it.
type RowId = (u64, u64);

/// The staged files of the current job.
pub struct StagedRows<'a> {
    pub loaded: Option<&'a Path>,
    pub unloaded: Option<&'a Path>,
    pub rejects: &'a Path,
}

#[derive(Default)]
pub struct Reconciliation {
    pub settlements: Vec<Settlement>,
    /// Loaded rows that the table already has, and a job that has one of them.
    pub repeats: Option<(u64, u64)>,
    /// Loaded rows that are no earlier row, as far as can be shown.
    pub unidentified_count: u64,
    /// The outstanding rows of the retried family that the job does not have.
    pub unsettled_count: u64,
    /// The lines that those have swallowed.
    pub unsettled_lines: u64,
}

struct Family<'a> {
    root: &'a Job,
    /// The jobs whose missing rows count.
    members: Vec<&'a Job>,
    is_retried: bool,
    /// The identities and record hashes of its missing rows.
    outstanding: Vec<(u64, RowId)>,
    settled: Vec<u64>,
}

pub struct Reconciler<'a> {
    warehouse: &'a Warehouse,
    table: &'a Table,
    earlier: &'a [Job],
    job: &'a Job,
    fingerprinter: &'a Fingerprinter,
    /// Rows that the table already has may settle missing rows.
    allows_repeats: bool,
    incoming: Incoming,
    patterns: Patterns,
    swallowed_lines: FxHashMap<RowId, u64>,
    /// Each settled row, with the incoming row that it is.
    matches: FxHashMap<RowId, usize>,
    /// The missing rows of the current job that are copies of loaded or settled rows.
    duplicates: Vec<RowId>,
    scanned_jobs: HashSet<u64>,
    result: Reconciliation,
}

impl<'a> Reconciler<'a> {
    /// `job` must have its files and totals.
    pub fn new(
        warehouse: &'a Warehouse,
        table: &'a Table,
        earlier: &'a [Job],
        job: &'a Job,
        fingerprinter: &'a Fingerprinter,
        allows_repeats: bool,
    ) -> Self {
        Self {
            warehouse,
            table,
            earlier,
            job,
            fingerprinter,
            allows_repeats,
            incoming: Incoming::default(),
            patterns: Patterns::default(),
            swallowed_lines: FxHashMap::default(),
            matches: FxHashMap::default(),
            duplicates: Vec::new(),
            scanned_jobs: HashSet::new(),
            result: Reconciliation::default(),
        }
    }

    pub fn reconcile(mut self, staged: &StagedRows) -> Result<Reconciliation> {
        let reloaded = self.settle_reloaded_files();
        let mut families = self.select_families(&reloaded);
        if !families.is_empty() {
            self.read_missing_rows(&mut families)?;
            self.read_incoming_rows(staged)?;
            for (index, family) in families.iter().enumerate() {
                self.match_family(index, family)?;
            }
        }
        let is_loaded = |&row: &usize| self.incoming.get_ordinal(row).is_none();
        self.result.unidentified_count = self.incoming.list_free().filter(is_loaded).count() as u64;
        if let Some(family) = families.iter().find(|family| family.is_retried) {
            self.count_unsettled(family, &reloaded);
        }
        let rows = self.matches.into_keys().chain(self.duplicates).collect();
        self.result.settlements = [reloaded, Settlement::coalesce(rows, Some(self.job.id))].concat();
        Ok(self.result)
    }

    /// A file that is read again byte for byte takes over all of its missing rows, whatever the options.
    fn settle_reloaded_files(&self) -> Vec<Settlement> {
        let files = self.job.files.iter().filter(|file| file.rows_parsed > 0);
        let hashes: HashSet<_> = files.filter_map(|file| file.hash.as_ref()).collect();
        let mut settlements = Vec::new();
        for job in self.earlier.iter().filter(|job| job.count_outstanding() > 0) {
            for (file, ordinals) in job.list_ordinals() {
                if file.hash.as_ref().is_some_and(|hash| hashes.contains(hash)) {
                    settlements.push(Settlement { job: job.id, ordinals, settled_by: Some(self.job.id) });
                }
            }
        }
        settlements
    }

    /// Returns the retried family, and then those that owe rows or have lately done so, from the latest.
    fn select_families(&self, reloaded: &[Settlement]) -> Vec<Family<'a>> {
        let mut members_by_root = FxHashMap::<_, Vec<_>>::default();
        for job in self.earlier.iter().filter(|job| job.tracks_rows()) {
            members_by_root.entry(job.get_root()).or_default().push(job);
        }
        let mut families = Vec::new();
        for root in self.earlier.iter().rev().filter(|job| job.retry_of.is_none()) {
            let (members, is_retried) =
                (members_by_root.remove(&root.id).unwrap_or_default(), self.job.retry_of == Some(root.id));
            // Nothing has to be compared with a failed load that is only run again.
            let is_untouched = root.rows_loaded == 0 && members.len() == 1 && root.settled.count() == 0;
            let is_rerun = is_untouched && count_rows_of(reloaded, root.id) == root.rows_missing;
            let is_relevant =
                root.rows_owed > 0 || root.tracks_rows() && root.rows_missing > 0 && is_recent(root);
            if !is_rerun && (is_retried || is_relevant) {
                families.push(Family {
                    root,
                    members,
                    is_retried,
                    outstanding: Vec::new(),
                    settled: Vec::new(),
                });
            }
        }
        families.sort_by_key(|family| !family.is_retried);
        families
    }

    fn read_missing_rows(&mut self, families: &mut [Family]) -> Result<()> {
        let mut settled_patterns = Vec::new();
        for (index, family) in families.iter_mut().enumerate() {
            for job in family.members.clone().into_iter().filter(|job| job.rows_missing > 0) {
                let has_own_sql = job.sql != self.job.sql || job.imposed != self.job.imposed;
                let own_load = has_own_sql.then(|| job.load().build().ok()).flatten();
                let own_plan = own_load.map(|load| Arc::new(load.statement.plan.clone()));
                let path = self.warehouse.rejects_path(job.id);
                self.fingerprinter.scan_rejects(job, &path, own_plan.as_ref(), |ordinal, fingerprint| {
                    let row = (job.id, ordinal);
                    if !family.add_missing_row(job, ordinal, fingerprint) {
                        settled_patterns.extend(
                            fingerprint.identity.is_none().then(|| (index, fingerprint.cells.to_vec())),
                        );
                        return;
                    }
                    if fingerprint.identity.is_none() {
                        self.patterns.add(index, Some(row), fingerprint.cells);
                    }
                    if fingerprint.swallowed_lines > 0 {
                        self.swallowed_lines.insert(row, fingerprint.swallowed_lines);
                    }
                })?;
            }
        }
        // A settled reject is matched with nothing, but shows that a load has to do with its family.
        for (index, cells) in settled_patterns {
            self.patterns.add(index, None, &cells);
        }
        self.patterns.build_index();
        for (index, family) in families.iter_mut().enumerate().filter(|(_, family)| family.root.rows_owed > 0)
        {
            for job in family.members.clone() {
                let (path, mut ordinals) =
                    (self.warehouse.get_unloaded_path(job.id), list_kept_ordinals(job));
                if path.exists() {
                    self.fingerprinter.scan_rows(&path, |fingerprint| {
                        family.add_missing_row(job, ordinals.next().unwrap_or(u64::MAX), fingerprint);
                        self.patterns.mark_ambiguous(index, fingerprint.cells);
                    })?;
                }
            }
        }
        Ok(())
    }

    fn read_incoming_rows(&mut self, staged: &StagedRows) -> Result<()> {
        let (incoming, patterns) = (&mut self.incoming, &mut self.patterns);
        let mut add = |ordinal, fingerprint: &Fingerprint| {
            let row = incoming.add(fingerprint, ordinal);
            patterns.visit_matches(fingerprint.cells, |pattern| pattern.candidates.push(row));
        };
        if let Some(path) = staged.loaded {
            self.fingerprinter.scan_rows(path, |fingerprint| add(None, fingerprint))?;
        }
        if let Some(path) = staged.unloaded {
            let mut ordinals = list_kept_ordinals(self.job);
            self.fingerprinter.scan_rows(path, |fingerprint| add(ordinals.next(), fingerprint))?;
        }
        self.fingerprinter.scan_rejects(self.job, staged.rejects, None, |ordinal, fingerprint| {
            add(Some(ordinal), fingerprint)
        })?;
        self.incoming.build_index();
        Ok(())
    }

    fn match_family(&mut self, index: usize, family: &Family) -> Result<()> {
        let all_hashes =
            family.outstanding.iter().map(|&(hash, _)| hash).chain(family.settled.iter().copied());
        let missing_overlap = all_hashes.filter(|&hash| self.incoming.contains(hash)).count() as u64;
        let has_candidates =
            self.patterns.all.iter().any(|pattern| pattern.family == index && !pattern.candidates.is_empty());
        if !(family.is_retried
            || missing_overlap > 0
            || has_candidates
            || self.is_latest_of_a_path(family.root))
        {
            return Ok(());
        }
        let loaded_overlap = self.find_loaded_overlap(index, family)?;
        let is_evidence = |pattern: &&Pattern| {
            pattern.family == index && !pattern.is_ambiguous && !pattern.candidates.is_empty()
        };
        let pattern_overlap = self.patterns.all.iter().filter(is_evidence).count();
        let overlap = missing_overlap + (loaded_overlap.len() + pattern_overlap) as u64;
        let is_resend = family.is_retried
            || 2 * overlap >= family.root.rows_parsed.min(self.incoming.count_rows()).max(1);
        if is_resend || !self.fingerprinter.key.is_empty() {
            for &(hash, row) in &family.outstanding {
                if !self.matches.contains_key(&row) {
                    self.matches.extend(self.incoming.take_by_hash(hash).map(|incoming| (row, incoming)));
                }
            }
            if self.allows_repeats {
                self.match_patterns(index, is_resend);
            }
            self.take_copies(&loaded_overlap, &family.settled);
        }
        self.match_patterns(index, is_resend);
        self.require_swallowed_lines(family);
        Ok(())
    }

    /// Returns whether `root` is the latest job that read a path that the current job reads.
    fn is_latest_of_a_path(&self, root: &Job) -> bool {
        let paths: HashSet<_> = self.job.files.iter().filter_map(|file| file.path.as_ref()).collect();
        let has_path = |job: &&Job| {
            job.files.iter().any(|file| file.path.as_ref().is_some_and(|path| paths.contains(path)))
        };
        self.earlier
            .iter()
            .filter(|job| job.tracks_rows())
            .rfind(has_path)
            .is_some_and(|job| job.get_root() == root.id)
    }

    /// Returns the identity and the job of each row that an incoming row repeats, among those that the family and the
    /// jobs that settled its rows have loaded.
    fn find_loaded_overlap(&mut self, index: usize, family: &Family) -> Result<Vec<(u64, u64)>> {
        let mut related: BTreeSet<_> = family.members.iter().map(|job| job.id).collect();
        let mut overlap = Vec::new();
        for job in self.earlier {
            if !related.contains(&job.id) {
                continue;
            }
            related.extend(&job.settled.settling_jobs);
            if job.has_rows() && job.missing_file.is_none() {
                self.fingerprinter.scan_rows(&self.table.file(job.id), |fingerprint| {
                    overlap.extend(
                        fingerprint
                            .identity
                            .filter(|&hash| self.incoming.contains(hash))
                            .map(|hash| (hash, job.id)),
                    );
                    self.patterns.mark_ambiguous(index, fingerprint.cells);
                })?;
            }
        }
        Ok(overlap)
    }

    /// Takes the incoming rows that are copies of loaded or of settled rows.
    fn take_copies(&mut self, loaded: &[(u64, u64)], settled: &[u64]) {
        // A job can be related to several families, and each of its rows has only one copy.
        let loaded: Vec<_> = loaded.iter().filter(|(_, job)| !self.scanned_jobs.contains(job)).collect();
        self.scanned_jobs.extend(loaded.iter().map(|(_, job)| job));
        for &(hash, job) in loaded {
            match self.incoming.take_by_hash(hash).map(|row| self.incoming.get_ordinal(row)) {
                Some(Some(ordinal)) => self.duplicates.push((self.job.id, ordinal)),
                Some(None) => self.result.repeats.get_or_insert((0, job)).0 += 1,
                None => {}
            }
        }
        for &hash in settled {
            let ordinal = self.incoming.take_missing_by_hash(hash);
            self.duplicates.extend(ordinal.map(|ordinal| (self.job.id, ordinal)));
        }
    }

    /// Settles the rejects of each pattern that has exactly as many candidates, unless another pattern needs one of
    /// them too. Each round can decide further patterns by elimination.
    fn match_patterns(&mut self, family: usize, is_resend: bool) {
        const MAX_ROUNDS: usize = 16;
        let is_usable =
            |pattern: &&mut Pattern| pattern.family == family && (is_resend || !pattern.is_ambiguous);
        let mut patterns: Vec<_> = self.patterns.all.iter_mut().filter(is_usable).collect();
        for _ in 0..MAX_ROUNDS {
            let mut claim_counts = FxHashMap::<usize, usize>::default();
            for pattern in &mut patterns {
                pattern.rejects.retain(|row| !self.matches.contains_key(row));
                pattern.candidates.retain(|&row| self.incoming.is_free(row));
                if pattern.candidates.len() <= pattern.rejects.len() {
                    pattern.candidates.iter().for_each(|&row| *claim_counts.entry(row).or_default() += 1);
                }
            }
            let match_count = self.matches.len();
            for pattern in patterns.iter().filter(|pattern| pattern.candidates.len() == pattern.rejects.len())
            {
                if pattern.candidates.iter().all(|row| claim_counts[row] == 1) {
                    pattern.candidates.iter().for_each(|&row| self.incoming.take(row));
                    self.matches
                        .extend(pattern.rejects.iter().copied().zip(pattern.candidates.iter().copied()));
                }
            }
            if self.matches.len() == match_count {
                break;
            }
        }
    }

    /// A record that swallowed lines stays outstanding unless the job has a further row for each of them.
    fn require_swallowed_lines(&mut self, family: &Family) {
        let is_member = |row: &RowId| family.members.iter().any(|job| job.id == row.0);
        let mut records: Vec<_> = self.swallowed_lines.iter().filter(|(row, _)| is_member(row)).collect();
        records.sort_unstable();
        let mut spare_rows =
            if records.is_empty() { Vec::new() } else { self.incoming.list_free().collect() };
        for (row, &lines) in records {
            let Some(&incoming) = self.matches.get(row) else { continue };
            let mut needed = lines.saturating_sub(self.incoming.get_swallowed_lines(incoming));
            while needed > 0
                && let Some(spare) = spare_rows.pop()
            {
                needed = needed.saturating_sub(1 + self.incoming.get_swallowed_lines(spare));
                self.incoming.take(spare);
            }
            if needed > 0 {
                self.matches.remove(row);
            }
        }
    }

    fn count_unsettled(&mut self, family: &Family, reloaded: &[Settlement]) {
        let is_member = |job: u64| family.members.iter().any(|member| member.id == job);
        let settled_count = self.matches.keys().filter(|row| is_member(row.0)).count() as u64;
        let reloaded_count: u64 = family.members.iter().map(|job| count_rows_of(reloaded, job.id)).sum();
        self.result.unsettled_count = family.root.rows_owed.saturating_sub(settled_count.max(reloaded_count));
        if reloaded_count > 0 {
            self.result.unidentified_count = 0;
        }
        let unsettled = self
            .swallowed_lines
            .iter()
            .filter(|(row, _)| is_member(row.0) && !self.matches.contains_key(row));
        self.result.unsettled_lines = unsettled.map(|(_, lines)| lines).sum();
    }
}

impl Family<'_> {
    /// Returns whether the row is outstanding.
    fn add_missing_row(&mut self, job: &Job, ordinal: u64, fingerprint: &Fingerprint) -> bool {
        let is_outstanding = self.root.rows_owed > 0 && !job.settled.contains(ordinal);
        for hash in [fingerprint.record, fingerprint.identity].into_iter().flatten() {
            if is_outstanding {
                self.outstanding.push((hash, (job.id, ordinal)));
            } else {
                self.settled.push(hash);
            }
        }
        is_outstanding
    }
}

fn count_rows_of(settlements: &[Settlement], job: u64) -> u64 {
    let of_job = settlements.iter().filter(|settlement| settlement.job == job);
    of_job.map(|settlement| settlement.ordinals.end - settlement.ordinals.start).sum()
}

/// Returns the ordinal of each row in the job's file of unloaded rows.
fn list_kept_ordinals(job: &Job) -> impl Iterator<Item = u64> {
    job.list_ordinals().flat_map(|(file, ordinals)| ordinals.end - file.count_kept_rows()..ordinals.end)
}
