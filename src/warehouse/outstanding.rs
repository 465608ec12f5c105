//! Reading, exporting and writing off the outstanding rows of some jobs.

use std::collections::HashSet;
use std::path::Path;

use super::settlement::Settlement;
use super::{Job, JobFile, JobState, Ledger, Warehouse};
use crate::route::{Framing, RejectsFile, Verbatim};
use crate::source::Encoding;
use crate::{Error, Reject, Result};

/// The outstanding rows of some jobs, made by [`Warehouse::outstanding`].
///
/// A job that accounts for no rows, such as a validation or a retry that loaded nothing, gives all of its rejects.
#[must_use]
pub struct Outstanding {
    warehouse: Warehouse,
    /// The jobs that were asked for.
    named: Vec<Job>,
    /// Their retries that loaded rows.
    retries: Vec<Job>,
    /// The ids of the jobs that still owe rows.
    owing_roots: HashSet<u64>,
    /// The canonical paths of all feeds, each with a job that read it.
    feeds: Vec<(String, u64)>,
    includes_settled: bool,
    lines: HashSet<u64>,
    /// If it is set, only the rejects of files with these hashes are taken from the named jobs.
    file_hashes: Option<HashSet<String>>,
}

impl Warehouse {
    /// Selects the rows of these jobs and of their retries that are still outstanding.
    pub fn outstanding(&self, job_ids: &[u64]) -> Result<Outstanding> {
        Ok(Outstanding::new(self, &self.history()?, job_ids))
    }
}

/// A reject with its job's id and its ordinal. That of a whole file has no ordinal.
type NumberedReject = (u64, Option<u64>, Reject);

impl Outstanding {
    pub(super) fn new(warehouse: &Warehouse, history: &[Job], job_ids: &[u64]) -> Self {
        let ids: HashSet<_> = job_ids.iter().copied().collect();
        let is_retry =
            |job: &&Job| !ids.contains(&job.id) && ids.contains(&job.get_root()) && job.tracks_rows();
        let plain_loads = history.iter().filter(|job| job.retry_of.is_none());
        Self {
            warehouse: warehouse.clone(),
            named: history.iter().filter(|job| ids.contains(&job.id)).cloned().collect(),
            retries: history.iter().filter(is_retry).cloned().collect(),
            owing_roots: history.iter().filter(|job| job.rows_owed > 0).map(|job| job.id).collect(),
            feeds: plain_loads
                .flat_map(|job| job.files.iter().filter_map(|file| Some((file.path.clone()?, job.id))))
                .collect(),
            includes_settled: false,
            lines: HashSet::new(),
            file_hashes: None,
        }
    }

    /// Selects every reject that the named jobs had, also those that have since been loaded or written off.
    pub fn include_settled(self, includes_settled: bool) -> Self {
        Self { includes_settled, ..self }
    }

    /// Selects only the rejects whose [`record_line`](Reject::record_line) is one of `lines`, if there are any.
    pub fn on_lines(self, lines: impl IntoIterator<Item = u64>) -> Self {
        Self { lines: lines.into_iter().collect(), ..self }
    }

    pub(super) fn of_files(self, hashes: HashSet<String>) -> Self {
        Self { file_hashes: Some(hashes), ..self }
    }

    /// Returns the selected rejects, in the order of their jobs and files.
    pub fn rejects(&self) -> Result<impl Iterator<Item = Result<Reject>> + Send + use<>> {
        Ok(self.read_numbered()?.map(|numbered| numbered.map(|(_, _, reject)| reject)))
    }

    /// Returns the number of outstanding rows that are good, and are missing because their file failed.
    pub fn count_good_rows(&self) -> u64 {
        let files = self.list_jobs().filter(|job| self.is_owing(job)).flat_map(|job| {
            job.list_ordinals()
                .map(move |(file, ordinals)| (job, ordinals.start + file.rows_rejected..ordinals.end))
        });
        files
            .map(|(job, ordinals)| ordinals.filter(|&ordinal| !job.settled.contains(ordinal)).count() as u64)
            .sum()
    }

    fn list_jobs(&self) -> impl Iterator<Item = &Job> {
        self.named.iter().chain(self.retries.iter().filter(|_| !self.includes_settled))
    }

    fn is_owing(&self, job: &Job) -> bool {
        job.count_outstanding() > 0 && self.owing_roots.contains(&job.get_root())
    }

    /// Returns whether `job` gives rejects whatever has been settled. One with no rows has only those of whole files.
    fn gives_all(&self, job: &Job) -> bool {
        self.includes_settled || !job.tracks_rows() || job.rows_missing == 0
    }

    fn read_numbered(&self) -> Result<impl Iterator<Item = Result<NumberedReject>> + Send + use<>> {
        if let Some(job) =
            self.named.iter().find(|job| matches!(job.state, JobState::Running | JobState::Interrupted))
        {
            self.warehouse.rejects(job).map(drop)?;
        }
        let mut readers = Vec::new();
        for job in self.list_jobs().filter(|job| self.gives_all(job) || self.is_owing(job)) {
            let is_selected = |file: &JobFile| match (&self.file_hashes, job.retry_of) {
                (Some(hashes), None) => file.hash.as_ref().is_some_and(|hash| hashes.contains(hash)),
                _ => true,
            };
            let selected_files: Vec<_> = job.files.iter().map(is_selected).collect();
            let (warehouse, job, gives_all) = (self.warehouse.clone(), job.clone(), self.gives_all(job));
            // Each file is opened only when it is reached.
            readers.push(move || read_job(&warehouse, job, selected_files, gives_all));
        }
        let lines = self.lines.clone();
        let is_on_line = move |(_, _, reject): &NumberedReject| {
            lines.is_empty() || reject.record_line.is_some_and(|line| lines.contains(&line))
        };
        let rejects = readers.into_iter().flat_map(|open| open());
        Ok(rejects.filter(move |numbered| numbered.as_ref().map_or(true, &is_on_line)))
    }

    /// Writes the rejects to a `.jsonl`, `.csv` or `.parquet` file.
    pub fn write_rejects(&self, path: impl AsRef<Path>) -> Result<()> {
        self.refuse_overwriting(path.as_ref())?;
        let file = RejectsFile::create(path.as_ref())?;
        file.write_all(self.rejects()?)?;
        file.finish()?.publish()
    }

    /// Writes the rejected records under their header. All of them must have one table and format.
    pub fn write_records(&self, path: impl AsRef<Path>) -> Result<()> {
        self.refuse_overwriting(path.as_ref())?;
        let rejects = self.rejects()?;
        let has_rejects = |file: &&JobFile| file.rows_rejected > 0;
        let mut jobs: Vec<_> =
            self.list_jobs().filter(|job| self.gives_all(job) || self.is_owing(job)).collect();
        jobs.retain(|job| job.files.iter().any(|file| has_rejects(&file)));
        let Some(first) = jobs.first().copied().or(self.named.last()) else {
            return Verbatim::create(path.as_ref(), Framing::Led { in_array: false })?.finish()?.publish();
        };
        let mut headers = jobs.iter().flat_map(|job| &job.files).filter(has_rejects).map(|file| &file.header);
        let header =
            headers.next().or(first.files.first().map(|file| &file.header)).cloned().unwrap_or_default();
        let (framing, encoding, format) = get_format(first)?;
        for other in jobs.iter().skip(1) {
            if other.table != first.table || get_format(other)?.2 != format {
                return Err(Error::Warehouse(format!(
                    "jobs {} and {} differ in their table or format, so their records cannot share a file; export each with --job",
                    first.id, other.id
                )));
            }
        }
        if first.matches_headers && headers.any(|other| *other != header) {
            return Err(Error::Warehouse(format!(
                "the files of job {} differ in their headers, so their records cannot share a file",
                first.id
            )));
        }
        let mut file = Verbatim::create(path.as_ref(), framing)?;
        file.enter(0, encoding.map(|encoding| encoding.settled(b"")))?;
        if !header.is_empty() {
            file.header(&header)?;
        }
        for reject in rejects {
            reject?.rejected_record.map_or(Ok(()), |record| file.record(&record))?;
        }
        file.end_line()?;
        file.finish()?.publish()
    }

    /// Records that the selected rows will never be loaded, so that they are no longer owed. Without
    /// [`on_lines`](Self::on_lines), that includes the good rows of failed files. Returns the number of rows.
    pub fn write_off(&self) -> Result<u64> {
        let owing: Vec<_> = self.list_jobs().filter(|job| self.is_owing(job)).collect();
        let (row_count, settlements) = if self.lines.is_empty() {
            let whole_job =
                |job: &&Job| Settlement { job: job.id, ordinals: 0..job.rows_missing, settled_by: None };
            let count = |job: &&Job| job.count_outstanding().saturating_sub(job.settled.unidentified_count);
            (owing.iter().map(count).sum(), owing.iter().map(whole_job).collect())
        } else {
            let mut rows = Vec::new();
            for numbered in self.read_numbered()? {
                let (id, ordinal, _) = numbered?;
                let is_outstanding =
                    |&ordinal: &u64| owing.iter().any(|job| job.id == id && !job.settled.contains(ordinal));
                rows.extend(ordinal.filter(is_outstanding).map(|ordinal| (id, ordinal)));
            }
            (rows.len() as u64, Settlement::coalesce(rows, None))
        };
        Ledger::open_for_writing(&self.warehouse.folder)?.write_off(&settlements)?;
        Ok(row_count)
    }

    /// A file of mended records may be replaced by the next, but a feed may not.
    fn refuse_overwriting(&self, path: &Path) -> Result<()> {
        let Ok(target) = path.canonicalize() else { return Ok(()) };
        match self.feeds.iter().rfind(|(feed, _)| target == Path::new(feed)) {
            Some((_, job)) => Err(Error::Usage(format!(
                "{} is an input of job {job}; write it somewhere else",
                path.display()
            ))),
            None => Ok(()),
        }
    }
}

fn read_job(
    warehouse: &Warehouse,
    job: Job,
    selected_files: Vec<bool>,
    gives_all: bool,
) -> Box<dyn Iterator<Item = Result<NumberedReject>> + Send> {
    let rejects = match warehouse.rejects(&job) {
        Ok(rejects) => rejects,
        Err(error) => return Box::new([Err(error)].into_iter()),
    };
    let mut ordinals = job.list_reject_ordinals();
    let mut select = move |reject: Reject| match reject.rejected_record.as_ref().and_then(|_| ordinals.next())
    {
        Some((file, ordinal)) => {
            let is_selected = selected_files[file] && (gives_all || !job.settled.contains(ordinal));
            is_selected.then_some((job.id, Some(ordinal), reject))
        }
        None => Some((job.id, None, reject)),
    };
    Box::new(rejects.filter_map(move |reject| reject.map(&mut select).transpose()))
}

/// Returns how the job's records are separated and encoded, and its format clause.
fn get_format(job: &Job) -> Result<(Framing, Option<Encoding>, String)> {
    match job.load().build() {
        Ok(load) if load.statement.transform.is_some() => Err(Error::Warehouse(format!(
            "job {} loads from a SELECT, so its rejects are not records of its files",
            job.id
        ))),
        Ok(load) => {
            let plan = &load.statement.plan;
            Ok((Framing::of(plan), plan.decoding.encoding, load.statement.format.clone()))
        }
        // Only two stored statements can fail, and both have JSON records: one whose file of JSON paths is out of
        // reach, and a Parquet load into SUPER that format 1 accepted without SERIALIZETOJSON.
        Err(Error::NoInput(_) | Error::Read { .. } | Error::Sql { .. }) => {
            Ok((Framing::Led { in_array: false }, None, job.sql.clone()))
        }
        Err(error) => Err(error),
    }
}
