//! Changes to definitions and whole tables, and finishing those that a dead process left.
//!
//! One ledger transaction commits a list of changes. The files of cleared tables are then removed, and if the
//! process dies first, the next one that opens the warehouse removes them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;

use rusqlite::{Connection, params};

use super::{JobState, Ledger, Table, Warehouse};
use crate::{Error, Result};

#[cfg_attr(not(feature = "sql"), expect(dead_code))]
pub enum Change {
    /// With no `sql`, the definition is removed.
    Define {
        kind: String,
        name: String,
        sql: Option<String>,
    },
    /// Removes every row, and forgets which files the table has loaded.
    ClearTable {
        name: String,
        keeps_key: bool,
    },
    ClearStage {
        name: String,
    },
    /// Marks a table or a stage to be cleared when `session` ends.
    MarkTemporary {
        is_table: bool,
        name: String,
        session: String,
    },
}

fn get_kind(is_table: bool) -> &'static str {
    if is_table { "table" } else { "stage" }
}

impl Change {
    fn record(&self, connection: &Connection) -> rusqlite::Result<()> {
        let unmark = "DELETE FROM temporary_objects WHERE kind = ? AND name = ?";
        match self {
            Self::Define { kind, name, sql: Some(sql) } => {
                connection
                    .execute("INSERT OR REPLACE INTO definitions VALUES (?, ?, ?)", [kind, name, sql])?;
            }
            Self::Define { kind, name, sql: None } => {
                connection.execute("DELETE FROM definitions WHERE kind = ? AND name = ?", [kind, name])?;
            }
            Self::ClearTable { name, keeps_key } => {
                connection.execute(
                    "UPDATE jobs SET state = 'cleared' WHERE table_name = ? AND state = 'committed'",
                    [name],
                )?;
                if !keeps_key {
                    connection.execute("DELETE FROM table_keys WHERE name = ?", [name])?;
                    connection.execute(unmark, [get_kind(true), name])?;
                }
            }
            Self::ClearStage { name } => {
                connection.execute(unmark, [get_kind(false), name])?;
            }
            Self::MarkTemporary { is_table, name, session } => {
                let sql = "INSERT OR REPLACE INTO temporary_objects VALUES (?, ?, ?)";
                connection.execute(sql, params![get_kind(*is_table), name, session])?;
            }
        }
        Ok(())
    }
}

impl Warehouse {
    /// Applies all of `changes`, or none.
    pub(crate) fn apply(&self, changes: &[Change]) -> Result<()> {
        let mut ledger = Ledger::open_for_writing(&self.folder)?;
        // Locks are taken in the order of the names, so that two scripts cannot deadlock.
        let cleared: BTreeSet<_> = changes
            .iter()
            .filter_map(|change| if let Change::ClearTable { name, .. } = change { Some(name) } else { None })
            .collect();
        let mut locked_tables = Vec::new();
        for name in cleared {
            let table = Table::new(&self.folder, name);
            let lock = table.lock(|| false)?;
            ledger.end_abandoned_jobs(name)?;
            locked_tables.push((name, table, lock));
        }
        ledger.write(|connection| changes.iter().try_for_each(|change| change.record(connection)))?;
        for (name, table, _lock) in locked_tables {
            self.remove_cleared_files(&ledger, name, &table)?;
        }
        for change in changes {
            let Change::ClearStage { name } = change else { continue };
            let directory = self.get_stage_directory(name);
            match fs::remove_dir_all(&directory) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Error::write(directory)(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Removes the files of the cleared jobs of a table, whose lock the caller must hold.
    pub(super) fn remove_cleared_files(&self, ledger: &Ledger, name: &str, table: &Table) -> Result<()> {
        let cleared = ledger.list_job_ids(name, JobState::Cleared)?;
        if cleared.iter().any(|&job| table.file(job).exists())
            && ledger.list_job_ids(name, JobState::Committed)?.is_empty()
        {
            table.remove_files()?;
        }
        for path in cleared.iter().flat_map(|&job| [table.file(job), self.get_unloaded_path(job)]) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::write(path)(error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the temporary objects of all sessions, each with whether it is a table, its name and its session.
    pub(crate) fn list_temporary_objects(&self) -> Result<Vec<(bool, String, String)>> {
        let Some(ledger) = Ledger::open_for_reading(&self.folder)? else { return Ok(Vec::new()) };
        ledger.read(|connection| {
            let object = |row: &rusqlite::Row| {
                Ok((row.get::<_, String>(0)? == get_kind(true), row.get(1)?, row.get(2)?))
            };
            connection
                .prepare("SELECT kind, name, session FROM temporary_objects")?
                .query_map([], object)?
                .collect()
        })
    }

    /// Clears the temporary objects of sessions whose process has died.
    pub(crate) fn end_dead_sessions(&self) -> Result<()> {
        for (is_table, name, session) in self.list_temporary_objects()? {
            let lock_path = self.folder.join("sessions").join(session);
            if File::open(&lock_path).is_ok_and(|lock| lock.try_lock_shared().is_err()) {
                continue;
            }
            let mut changes = Vec::new();
            if is_table {
                changes.push(Change::ClearStage { name: format!("%{name}") });
                changes.push(Change::ClearTable { name, keeps_key: false });
            } else {
                changes.push(Change::ClearStage { name });
            }
            self.apply(&changes)?;
            // Another process may have removed it.
            fs::remove_file(lock_path).ok();
        }
        Ok(())
    }
}
