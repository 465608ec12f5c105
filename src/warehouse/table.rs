//! A table's folder, and the lock that one load at a time holds on it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use arrow_schema::SchemaRef;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use walkdir::WalkDir;

use crate::sink::{ColumnarFile, Container};
use crate::{Error, Result};

pub struct Table {
    pub folder: PathBuf,
    /// Where its next files are written. Whatever a dead process left there is removed.
    pub staging: PathBuf,
}

impl Table {
    pub fn new(warehouse: &Path, name: &str) -> Self {
        let name = folder_name(name);
        Self { folder: warehouse.join("tables").join(&name), staging: warehouse.join("staging").join(name) }
    }

    pub fn file(&self, job: u64) -> PathBuf {
        self.folder.join(format_file_name(job))
    }

    /// Waits for any other load into the table, unless `gives_up`. The lock lasts as long as the file.
    pub fn lock(&self, gives_up: impl Fn() -> bool) -> Result<File> {
        let lock = fs::create_dir_all(&self.staging)
            .and_then(|()| File::open(&self.staging))
            .map_err(Error::write(&self.staging))?;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if gives_up() => return Err(Error::Interrupted),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(Error::write(&self.staging)(error)),
            }
        }
        self.clear_staging().map(|()| lock)
    }

    /// The caller must hold the lock.
    pub fn clear_staging(&self) -> Result<()> {
        let remove = |entry: io::Result<fs::DirEntry>| {
            let path = entry?.path();
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        };
        fs::read_dir(&self.staging)
            .and_then(|mut entries| entries.try_for_each(remove))
            .map_err(Error::write(&self.staging))
    }

    /// Removes all of the table's files with one rename. The caller must hold the lock.
    pub fn remove_files(&self) -> Result<()> {
        if self.folder.exists() {
            fs::rename(&self.folder, self.staging.join("removed")).map_err(Error::write(&self.folder))?;
        }
        self.clear_staging()
    }

    /// Sends the staged files to the disk while `write` runs, so that the commit has little to wait for.
    pub fn syncing<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        const PAUSE: Duration = Duration::from_millis(50);
        let sync = |staged: io::Result<fs::DirEntry>| match File::open(staged?.path()) {
            Ok(file) => file.sync_data(),
            // Whatever else is wrong with it shows at the commit.
            Err(_) => Ok(()),
        };
        let (is_writing, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let syncer = scope.spawn(move || {
                while ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                    fs::read_dir(&self.staging)?.try_for_each(sync)?;
                }
                Ok(())
            });
            let written = write();
            drop(is_writing);
            // The system reports a failed write only once, so this is the one chance to see it.
            syncer.join().unwrap_or(Ok(())).map_err(Error::write(&self.staging)).and(written)
        })
    }

    pub fn is_locked(&self) -> bool {
        File::open(&self.staging).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    pub fn schema_of(&self, job: u64) -> Result<SchemaRef> {
        let path = self.file(job);
        let reader = File::open(&path)
            .and_then(|file| ParquetRecordBatchReaderBuilder::try_new(file).map_err(io::Error::other));
        reader.map(|reader| reader.schema().clone()).map_err(Error::read(path.display()))
    }

    /// Stages a copy of the table's directory in which the files of `jobs` have `schema`. Returns `None` if they
    /// already have it.
    pub fn stage_widened_copy(&self, jobs: &[u64], schema: &SchemaRef) -> Result<Option<PathBuf>> {
        // The last file is never wider than an earlier one.
        let Some(&last_job) = jobs.last() else { return Ok(None) };
        if self.schema_of(last_job)?.fields() == schema.fields() {
            return Ok(None);
        }
        let copy = self.staging.join("widened");
        fs::create_dir(&copy).map_err(Error::write(&copy))?;
        for &job in jobs {
            let path = self.file(job);
            let mut wider =
                ColumnarFile::create(&copy.join(format_file_name(job)), Container::Parquet, schema.clone())?;
            wider.append_file(File::open(&path).map_err(Error::read(path.display()))?, usize::MAX)?;
            wider.finish()?.0.publish()?;
        }
        // Files that other tools have put beside the table's own are kept.
        for entry in fs::read_dir(&self.folder).map_err(Error::read(self.folder.display()))?.flatten() {
            let link = copy.join(entry.file_name());
            if !link.exists() {
                fs::hard_link(entry.path(), &link).map_err(Error::write(entry.path()))?;
            }
        }
        Ok(Some(copy))
    }

    /// Adds `staged_file` as the file of `job`. With a `widened_copy`, the same rename replaces all other files.
    pub fn commit(&self, job: u64, staged_file: &Path, widened_copy: Option<&Path>) -> Result<()> {
        let Some(copy) = widened_copy else { return move_durably(staged_file, &self.file(job)) };
        move_durably(staged_file, &copy.join(format_file_name(job)))?;
        renameat_with(CWD, copy, CWD, &self.folder, RenameFlags::EXCHANGE)
            .map_err(io::Error::from)
            .and_then(|()| File::open(self.folder.parent().unwrap_or(&self.folder))?.sync_all())
            .map_err(Error::write(&self.folder))
    }
}

pub fn format_file_name(job: u64) -> String {
    format!("{job:06}.parquet")
}

/// Returns the highest job id that has a file of rejects, or else a file in a table, and that file.
pub fn find_highest_job_file(warehouse: &Path) -> Option<(u64, PathBuf)> {
    find_highest_at_depth(&warehouse.join("rejects"), 1)
        .or_else(|| find_highest_at_depth(&warehouse.join("tables"), 2))
}

fn find_highest_at_depth(directory: &Path, depth: usize) -> Option<(u64, PathBuf)> {
    let entries = WalkDir::new(directory).min_depth(depth).max_depth(depth).into_iter().flatten();
    let job_files = entries.filter_map(|entry| {
        let (id, extension) = entry.file_name().to_str()?.split_once('.')?;
        let is_job_file = id.len() >= 6 && ["parquet", "jsonl.zst"].contains(&extension);
        Some((id.parse().ok().filter(|_| is_job_file)?, entry.into_path()))
    });
    job_files.max()
}

/// Renames a file once its bytes would outlast a loss of power, and waits until its name would too.
pub fn move_durably(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().unwrap_or(to);
    let sync = |path: &Path| File::open(path)?.sync_all();
    // The name of a new folder is kept by the one above it.
    let changed = 1 + folder.ancestors().take_while(|folder| !folder.exists()).count();
    sync(from)
        .and_then(|()| fs::create_dir_all(folder))
        .and_then(|()| fs::rename(from, to))
        .and_then(|()| folder.ancestors().take(changed).try_for_each(sync))
        .map_err(Error::write(to))
}

/// A name can hold anything, and must not lead out of its folder.
pub fn folder_name(name: &str) -> String {
    let is_safe = |at: usize, character: char| {
        character.is_alphanumeric() || "_-$#".contains(character) || character == '.' && at > 0
    };
    let escaped = |(at, character)| {
        if is_safe(at, character) {
            String::from(character)
        } else {
            format!("%{:02X}", u32::from(character))
        }
    };
    Some(name.char_indices().map(escaped).collect::<String>())
        .filter(|name| !name.is_empty())
        .unwrap_or("%".into())
}
