//! What scripts read of a warehouse: definitions, table files and stages.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{JobState, Ledger, Table, Warehouse};
use crate::{Error, Result};

/// A table, stage or the like. Its SQL holds no credentials.
pub struct Definition {
    pub kind: String,
    /// As SQL, with every part in quotes.
    pub name: String,
    pub sql: String,
}

/// A locked file that shows other processes that a session's temporary objects are in use.
pub struct SessionLock(NamedTempFile);

impl SessionLock {
    pub fn get_name(&self) -> String {
        self.0.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Warehouse {
    pub(crate) fn definitions(&self) -> Result<Vec<Definition>> {
        let Some(ledger) = Ledger::open_for_reading(&self.folder)? else { return Ok(Vec::new()) };
        ledger.read(|connection| {
            let definition = |row: &rusqlite::Row| {
                Ok(Definition { kind: row.get(0)?, name: row.get(1)?, sql: row.get(2)? })
            };
            connection
                .prepare("SELECT kind, name, sql FROM definitions ORDER BY rowid")?
                .query_map([], definition)?
                .collect()
        })
    }

    /// Finishes what dead processes have left: temporary objects, and the files of cleared tables.
    pub(crate) fn recover(&self) -> Result<()> {
        self.end_dead_sessions()?;
        let Some(ledger) = Ledger::open_for_reading(&self.folder)? else { return Ok(()) };
        let mut jobs = ledger.list_jobs(None)?;
        jobs.retain(|job| {
            job.state == JobState::Cleared && Table::new(&self.folder, &job.table).file(job.id).exists()
        });
        for name in BTreeSet::from_iter(jobs.iter().map(|job| &job.table)) {
            let table = Table::new(&self.folder, name);
            let _lock = table.lock(|| false)?;
            self.remove_cleared_files(&ledger, name, &table)?;
        }
        Ok(())
    }

    pub(crate) fn lock_session(&self) -> Result<SessionLock> {
        Ledger::open_for_writing(&self.folder)?;
        let directory = self.folder.join("sessions");
        let file = fs::create_dir_all(&directory)
            .and_then(|()| NamedTempFile::with_prefix_in("session-", &directory));
        let locked = file.and_then(|file| file.as_file().lock().map(|()| SessionLock(file)));
        locked.map_err(Error::write(directory))
    }

    /// Returns an error if the table has lost one of its files.
    pub(crate) fn table_files(&self, name: &str) -> Result<Vec<PathBuf>> {
        let (table, jobs) = (Table::new(&self.folder, name), self.list_jobs(Some(name))?);
        if let Some((job, path)) = jobs.iter().find_map(|job| Some((job.id, job.missing_file.as_ref()?))) {
            return Err(Error::Warehouse(format!(
                "{path} is missing, and had the rows of job {job}. Restore it, or TRUNCATE {name} and load it again"
            )));
        }
        Ok(jobs.iter().filter(|job| job.has_rows()).map(|job| table.file(job.id)).collect())
    }

    /// Whether `path` is in an internal stage.
    pub(crate) fn owns_staged_file(&self, path: &Path) -> bool {
        path.starts_with(self.folder.join("stages"))
    }
}
