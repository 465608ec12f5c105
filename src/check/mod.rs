//! One run of a load over some files: its options, and the ways to run it.

mod batches;
mod outputs;
mod run;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::advice::MAX_ADVISED;
use crate::engine::segment::{Intake, Route};
use crate::route::RejectCallback;
use crate::source::Access;
use crate::{Cluster, FileFormat, Input, Load, Progress, Reject, Report, Result, Simd};
pub use batches::Batches;
pub(crate) use run::Prepared;

const MOST_CHUNK_BYTES: usize = 1 << 30;
const MOST_THREADS: usize = 1024;

/// One reading of some files, made by [`Load::check`].
///
/// [`run`](Self::run) gives the verdict alone. [`split`](Self::split), [`convert`](Self::convert),
/// [`batches`](Self::batches) and [`load_into`](Self::load_into) also route the rows, in the same scan.
#[must_use]
pub struct Check<'a> {
    pub(crate) load: Load,
    inputs: Vec<Input>,
    rejects_path: Option<PathBuf>,
    /// It is written once there is a report.
    pub(crate) page_path: Option<PathBuf>,
    on_reject: Option<Box<RejectCallback<'a>>>,
    on_progress: Option<Box<dyn Fn(Progress) + Send + Sync + 'a>>,
    rows: Option<u64>,
    fail_fast: bool,
    threads: Option<usize>,
    simd: Simd,
    access: Access,
    error_columns: bool,
    survey: bool,
    max_advised: usize,
    format: Option<FileFormat>,
    interrupt: Option<Arc<AtomicBool>>,
    cluster: Option<Arc<dyn Cluster>>,
    /// One more taker of the rejects.
    pub(crate) bystander: Option<Arc<dyn Route + Send>>,
    pub(crate) retries: Option<u64>,
    pub(crate) forces_retry: bool,
}

impl Load {
    /// A run over these inputs, which take the place of the statement's `FROM`.
    pub fn check<'a>(&self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Check<'a> {
        Check::new(self.clone(), inputs.into_iter().map(Into::into).collect())
    }

    /// A run over the files at the statement's `FROM`. See [`LoadBuilder::map`](crate::LoadBuilder::map).
    pub fn check_staged<'a>(&self) -> Check<'a> {
        Check::new(self.clone(), Vec::new())
    }
}

impl<'a> Check<'a> {
    fn new(load: Load, inputs: Vec<Input>) -> Self {
        Self {
            load,
            inputs,
            rejects_path: None,
            page_path: None,
            on_reject: None,
            on_progress: None,
            rows: None,
            fail_fast: false,
            threads: None,
            simd: Simd::default(),
            error_columns: false,
            format: None,
            interrupt: None,
            cluster: None,
            bystander: None,
            retries: None,
            forces_retry: false,
            access: Access::default(),
            survey: false,
            max_advised: MAX_ADVISED,
        }
    }

    /// Writes every reject, in file order, to a `.jsonl`, `.csv` or `.parquet` file.
    ///
    /// The file is replaced only when the check ends with a report, and even if it has no rejects.
    pub fn rejects_to(mut self, path: impl Into<PathBuf>) -> Self {
        self.rejects_path = Some(path.into());
        self
    }

    /// Passes every reject to `on_reject`, in file order, while the check runs.
    pub fn on_reject(mut self, on_reject: impl FnMut(&Reject) + Send + 'a) -> Self {
        self.on_reject = Some(Box::new(on_reject));
        self
    }

    /// Calls `on_progress`, from any thread, after each chunk.
    pub fn on_progress(mut self, on_progress: impl Fn(Progress) + Send + Sync + 'a) -> Self {
        self.on_progress = Some(Box::new(on_progress));
        self
    }

    /// Fills [`Report::survey`] with the hash of each file, and where its rejects lie.
    pub fn survey(mut self, survey: bool) -> Self {
        self.survey = survey;
        self
    }

    /// Reads only this many rows in all.
    pub fn rows(mut self, rows: u64) -> Self {
        self.rows = Some(rows);
        self
    }

    /// Stops reading a file once its status is certain, and all files once one fails.
    pub fn fail_fast(mut self, fail_fast: bool) -> Self {
        self.fail_fast = fail_fast;
        self
    }

    /// Uses this many threads, instead of one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads.clamp(1, MOST_THREADS));
        self
    }

    /// Whether large files are mapped into memory, as they are by default, or read.
    pub fn mmap(mut self, mmap: bool) -> Self {
        self.access.mmap = mmap;
        self
    }

    /// The size of one thread's task. It affects speed alone.
    #[doc(hidden)]
    pub fn chunk_bytes(mut self, bytes: usize) -> Self {
        self.access.block_bytes = bytes.clamp(1, MOST_CHUNK_BYTES);
        self
    }

    /// Tries fixes for at most `count` causes and `count` warnings. Each trial runs the engine again, so
    /// with a small input the trials take longer than the check.
    #[doc(hidden)]
    pub fn max_advised(mut self, count: usize) -> Self {
        self.max_advised = count;
        self
    }

    /// The instructions to use. They affect speed alone.
    pub fn simd(mut self, simd: Simd) -> Self {
        self.simd = simd;
        self
    }

    /// Ends the run with [`Error::Interrupted`](crate::Error::Interrupted) once this flag is set.
    pub fn interrupt_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = Some(flag);
        self
    }

    /// Spreads [`run`](Self::run) or [`convert`](Self::convert) over other machines. The report and
    /// the rows are those that this one would give alone.
    pub fn cluster(mut self, cluster: Arc<dyn Cluster>) -> Self {
        self.cluster = Some(cluster);
        self
    }

    /// Makes typed rows of bad records too, with their own columns NULL, and adds three columns to
    /// every row: `__mo_file_line`, `__mo_error_message` and `__mo_error_text`.
    pub fn error_columns(mut self, error_columns: bool) -> Self {
        self.error_columns = error_columns;
        self
    }

    /// The format that [`convert`](Self::convert) writes, whatever the path's ending.
    pub fn format(mut self, format: FileFormat) -> Self {
        self.format = Some(format);
        self
    }

    /// Lets a [retry](Self::retry) load rows that the table already has, or more rows than are outstanding.
    pub fn force_retry(mut self, forces_retry: bool) -> Self {
        self.forces_retry = forces_retry;
        self
    }

    /// Makes [`load_into`](Self::load_into) a repair of this job, which is refused if it would repeat rows.
    pub fn retry(mut self, job: u64) -> Self {
        self.retries = Some(job);
        self
    }

    /// Gives the verdict, and loads nothing.
    pub fn run(self) -> Result<Report> {
        let mut prepared = self.prepare(Intake::Rejects)?;
        prepared.settle_statement()?;
        let (report, rejects) = prepared.run(&[], None)?;
        rejects.into_iter().try_for_each(|file| file.publish()).map(|()| prepared.as_listed(report))
    }
}
