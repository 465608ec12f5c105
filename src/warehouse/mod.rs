//! A local warehouse: tables as Parquet files, and a ledger of the loads into them.
//!
//! ```text
//! ledger.sqlite             jobs, their files, and the tables' columns
//! tables/NAME/JOB.parquet   the rows of each job that loaded any
//! rejects/JOB.jsonl.zst     the rejects of each job
//! unloaded/JOB.parquet      the good rows of each job's failed files
//! sessions/                 a lock file for each script that has temporary objects
//! stages/NAME/              the internal stages of scripts
//! staging/NAME/             files that are being written
//! ```
//!
//! A job is recorded as running, then its file is renamed into the table, then it is recorded as
//! committed. The rename is the commit: a running job counts exactly if its file is there, so the
//! ledger and the table agree wherever a process dies.

#[cfg(feature = "sql")]
mod definitions;
mod facts;
mod inferred;
mod job;
mod ledger;
mod load;
mod migration;
mod outstanding;
mod reconcile;
mod recovery;
mod repeats;
mod settlement;
mod table;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::{Error, Reject, Result};
#[cfg(feature = "sql")]
pub use definitions::SessionLock;
pub use job::{Job, JobFile, JobState};
use ledger::Ledger;
#[cfg(feature = "sql")]
pub use load::{NO_FILES, are_alike};
pub use outstanding::Outstanding;
#[cfg(feature = "sql")]
pub use recovery::Change;
use table::Table;

/// A folder that [`Check::load_into`](crate::Check::load_into) loads into. The first load makes it.
#[derive(Clone, Debug)]
pub struct Warehouse {
    folder: PathBuf,
}

impl Warehouse {
    /// The warehouse in this folder. Nothing is read or made yet.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Every job, from the first.
    pub fn history(&self) -> Result<Vec<Job>> {
        self.open_ledger()?.list_jobs(None)
    }

    fn open_ledger(&self) -> Result<Ledger> {
        Ledger::open_for_reading(&self.folder)?.ok_or_else(|| {
            Error::Warehouse(format!(
                "nothing has been loaded into {}; name another folder with --warehouse",
                self.folder.display()
            ))
        })
    }

    /// Returns no job, instead of an error, if nothing was ever loaded.
    pub(crate) fn list_jobs(&self, table: Option<&str>) -> Result<Vec<Job>> {
        Ledger::open_for_reading(&self.folder)?.map_or(Ok(Vec::new()), |ledger| ledger.list_jobs(table))
    }

    /// The job with this id, or the last one.
    pub fn job(&self, id: Option<u64>) -> Result<Job> {
        let found = self.history()?.into_iter().rfind(|job| id.is_none_or(|id| job.id == id));
        found.ok_or_else(|| {
            Error::Warehouse(format!(
                "{} has no job{}",
                self.folder.display(),
                id.map_or_default(|id| format!(" {id}"))
            ))
        })
    }

    /// All of a job's rejects, outstanding or not, in file order. They do not need its files.
    pub fn rejects(&self, job: &Job) -> Result<impl Iterator<Item = Result<Reject>> + Send + use<>> {
        if matches!(job.state, JobState::Running | JobState::Interrupted) {
            return Err(Error::Warehouse(format!(
                "job {} is {}, so it has loaded nothing and has no rejects",
                job.id, job.state
            )));
        }
        read_rejects(self.rejects_path(job.id))
    }

    /// Writes a job's [outstanding](Self::outstanding) rejects to a `.jsonl`, `.csv` or `.parquet` file.
    pub fn write_rejects(&self, job: &Job, path: impl AsRef<Path>) -> Result<()> {
        self.outstanding(&[job.id])?.write_rejects(path)
    }

    /// Writes a job's [outstanding](Self::outstanding) records under their header, to be mended and loaded by
    /// [`Check::retry`](crate::Check::retry).
    pub fn write_records(&self, job: &Job, path: impl AsRef<Path>) -> Result<()> {
        self.outstanding(&[job.id])?.write_records(path)
    }

    fn rejects_path(&self, job: u64) -> PathBuf {
        self.folder.join(format!("rejects/{job:06}.jsonl.zst"))
    }

    fn get_unloaded_path(&self, job: u64) -> PathBuf {
        self.folder.join("unloaded").join(table::format_file_name(job))
    }

    pub(crate) fn get_stage_directory(&self, name: &str) -> PathBuf {
        self.folder.join("stages").join(table::folder_name(name))
    }
}

fn read_rejects(path: PathBuf) -> Result<impl Iterator<Item = Result<Reject>> + Send> {
    let file = File::open(&path).and_then(zstd::Decoder::new).map_err(Error::read(path.display()))?;
    let parse = |line: io::Result<Vec<u8>>| Ok(Reject::from_json(&line?)?);
    Ok(BufReader::new(file).split(b'\n').map(move |line| parse(line).map_err(Error::read(path.display()))))
}
