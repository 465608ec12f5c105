//! The ledger, in SQLite.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use super::migration::migrate_format_1;
use super::settlement::{Settlement, compute_totals};
use super::table::{Table, find_highest_job_file};
use super::{Job, JobFile, JobState};
use crate::sink::refuse_url;
use crate::{Error, Result};

/// Of the ledger and of the files beside it. SQLite keeps it as `user_version`.
const FORMAT_VERSION: i64 = 2;

/// A job whose file is yet to be renamed into its table is `running`, with its `files` recorded.
const FORMAT_1_TABLES: &str = "
    CREATE TABLE tables (name TEXT PRIMARY KEY, columns TEXT NOT NULL) STRICT;
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, started TEXT NOT NULL, dialect TEXT NOT NULL, table_name TEXT NOT NULL,
        state TEXT NOT NULL, retry_of INTEGER REFERENCES jobs, sql TEXT NOT NULL DEFAULT '',
        matches_headers INTEGER NOT NULL DEFAULT 0, message TEXT, causes TEXT NOT NULL DEFAULT '[]', source TEXT,
        imposed TEXT NOT NULL DEFAULT '[]'
    ) STRICT;
    CREATE TABLE files (
        job INTEGER NOT NULL REFERENCES jobs, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        rows_parsed INTEGER NOT NULL, rows_loaded INTEGER NOT NULL, rows_rejected INTEGER NOT NULL,
        first_error TEXT, hash TEXT, path TEXT, header BLOB NOT NULL, bytes INTEGER, error_limit INTEGER,
        first_error_line INTEGER, first_error_character INTEGER, first_error_column_name TEXT, opening INTEGER,
        PRIMARY KEY (job, position)
    ) STRICT;
    CREATE TABLE definitions (kind TEXT NOT NULL, name TEXT NOT NULL, sql TEXT NOT NULL, PRIMARY KEY (kind, name)) STRICT;";

/// A settlement with no `settled_by` is a write-off, or comes from format 1.
const FORMAT_2_TABLES: &str = "
    CREATE TABLE settlements (job INTEGER NOT NULL, first INTEGER NOT NULL, count INTEGER NOT NULL, settled_by INTEGER) STRICT;
    CREATE TABLE unidentified_repairs (job INTEGER PRIMARY KEY, count INTEGER NOT NULL) STRICT;
    CREATE TABLE table_keys (name TEXT PRIMARY KEY, columns TEXT NOT NULL) STRICT;
    CREATE TABLE temporary_objects (kind TEXT NOT NULL, name TEXT NOT NULL, session TEXT NOT NULL, PRIMARY KEY (kind, name)) STRICT;";

pub struct Ledger {
    directory: PathBuf,
    path: PathBuf,
    connection: Connection,
}

impl Ledger {
    /// Returns `None` if nothing was ever recorded. A ledger of format 1 is migrated in memory only.
    pub fn open_for_reading(directory: &Path) -> Result<Option<Self>> {
        Self::open(directory, false)
    }

    /// Creates or migrates the ledger if necessary.
    pub fn open_for_writing(directory: &Path) -> Result<Self> {
        Self::open(directory, true)?.ok_or_else(|| Error::Internal("the ledger was not created".into()))
    }

    fn open(directory: &Path, is_writable: bool) -> Result<Option<Self>> {
        refuse_url(directory).map_err(Error::write(directory))?;
        let path = directory.join("ledger.sqlite");
        // A job is recorded before it has files, so they are listed before the ledger is read.
        let highest_job_file = find_highest_job_file(directory);
        let refuse_unrecorded_files = |last_job: u64| match &highest_job_file {
            Some((job, file)) if *job > last_job => Err(Error::Warehouse(format!(
                "{} is missing, empty or out of date: it has no job {job}, which wrote {}. Restore it, or use another --warehouse; nothing was changed",
                path.display(),
                file.display()
            ))),
            _ => Ok(()),
        };
        if !path.exists() {
            refuse_unrecorded_files(0)?;
            if !is_writable {
                return Ok(None);
            }
            fs::create_dir_all(directory).map_err(Error::write(directory))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let connection =
            Connection::open_with_flags(std::path::absolute(&path).unwrap_or(path.clone()), flags)
                .map_err(failed(&path))?;
        connection.busy_timeout(Duration::from_secs(60)).map_err(failed(&path))?;
        let mut ledger = Self { directory: directory.into(), path: path.clone(), connection };
        let version = ledger.read(get_version)?;
        if version > FORMAT_VERSION {
            return Err(Error::Warehouse(format!(
                "{} has format version {version}, and this loadgate knows only {FORMAT_VERSION}; use a newer one",
                path.display()
            )));
        }
        let get_last_job = |connection: &Connection| {
            connection.query_row("SELECT coalesce(max(id), 0) AS id FROM jobs", [], |row| count(row, "id"))
        };
        refuse_unrecorded_files(if version == 0 { 0 } else { ledger.read(get_last_job)? })?;
        match version {
            FORMAT_VERSION => {}
            _ if is_writable => ledger.write(|connection| upgrade(connection, directory))?,
            0 => return Ok(None),
            _ => {
                let temporary_tables = FORMAT_2_TABLES.replace("CREATE TABLE", "CREATE TEMP TABLE");
                let connection = &ledger.connection;
                connection
                    .execute_batch(&format!("PRAGMA temp_store = MEMORY; BEGIN; {temporary_tables}"))
                    .and_then(|()| insert_migrated_rows(connection, directory))
                    .and_then(|()| connection.execute_batch("COMMIT"))
                    .map_err(failed(&path))?;
            }
        }
        Ok(Some(ledger))
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.connection
            .unchecked_transaction()
            .and_then(|snapshot| read(&snapshot))
            .map_err(failed(&self.path))
    }

    pub(super) fn write<T>(&mut self, write: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate);
        transaction
            .and_then(|transaction| {
                write(&transaction).and_then(|value| transaction.commit().map(|()| value))
            })
            .map_err(failed(&self.path))
    }

    /// The columns of a table that has rows, as text that is the same for the same columns.
    pub fn columns(&self, table: &str) -> Result<Option<String>> {
        self.read(|connection| {
            connection
                .query_row("SELECT columns FROM tables WHERE name = ?", [table], |row| row.get(0))
                .optional()
        })
    }

    /// Returns the columns of the key that an earlier load declared for `table`.
    pub fn get_key(&self, table: &str) -> Result<Vec<String>> {
        self.read(|connection| {
            let sql = "SELECT columns FROM table_keys WHERE name = ?";
            let columns: Option<String> = connection.query_row(sql, [table], |row| row.get(0)).optional()?;
            columns.map_or(Ok(Vec::new()), |columns| serde_json::from_str(&columns).map_err(malformed))
        })
    }

    pub fn start(&mut self, dialect: &str, table: &str, retry_of: Option<u64>) -> Result<u64> {
        let sql = "INSERT INTO jobs (started, dialect, table_name, state, retry_of) VALUES (strftime('%Y-%m-%dT%H:%M:%SZ'), ?, ?, 'running', ?)";
        self.write(|connection| {
            connection
                .execute(sql, params![dialect, table, retry_of.map(u64::cast_signed)])
                .map(|_| connection.last_insert_rowid().cast_unsigned())
        })
    }

    /// Records a job, the rows that it settles, and its table's columns and key.
    pub fn record(
        &mut self,
        job: &Job,
        settlements: &[Settlement],
        columns: &str,
        key: &[String],
    ) -> Result<()> {
        let (id, causes) =
            (job.id.cast_signed(), serde_json::to_string(&job.causes).map_err(Error::unstorable)?);
        let imposed = serde_json::to_string(&job.imposed).map_err(Error::unstorable)?;
        self.write(|connection| {
            connection.execute("INSERT OR REPLACE INTO tables VALUES (?, ?)", [&*job.table, columns])?;
            if !key.is_empty() {
                connection.execute("INSERT OR REPLACE INTO table_keys VALUES (?, ?)", [&job.table, &serde_json::json!(key).to_string()])?;
            }
            insert_settlements(connection, settlements)?;
            let update = "UPDATE jobs SET state = ?, sql = ?, matches_headers = ?, message = ?, causes = ?, source = ?, imposed = ? WHERE id = ?";
            connection.execute(update, params![job.state.to_string(), job.sql, job.matches_headers, job.message, causes, job.source, imposed, id])?;
            let mut insert = connection.prepare("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (position, file) in (0_i64..).zip(&job.files) {
                let [parsed, loaded, rejected] = [file.rows_parsed, file.rows_loaded, file.rows_rejected].map(u64::cast_signed);
                let [bytes, limit, line] = [file.bytes, file.error_limit, file.first_error_line].map(|count| count.map(u64::cast_signed));
                insert.execute(params![id, position, file.file, file.status.to_string(), parsed, loaded, rejected, file.first_error, file.hash, file.path, file.header, bytes, limit, line, file.first_error_character, file.first_error_column_name, file.opening.map(u64::cast_signed)])?;
            }
            Ok(())
        })
    }

    pub fn set_state(&mut self, job: u64, state: JobState) -> Result<()> {
        self.write(|connection| {
            connection
                .execute(
                    "UPDATE jobs SET state = ? WHERE id = ?",
                    params![state.to_string(), job.cast_signed()],
                )
                .map(drop)
        })
    }

    pub fn write_off(&mut self, settlements: &[Settlement]) -> Result<()> {
        self.write(|connection| insert_settlements(connection, settlements))
    }

    /// Returns the jobs of `table`, or of all tables, with their totals and what they owe.
    pub fn list_jobs(&self, table: Option<&str>) -> Result<Vec<Job>> {
        let (mut jobs, settlements) = self.read(|connection| {
            let mut jobs = select_jobs(connection, "?1 IS NULL OR table_name = ?1", table)?;
            let mut repairs = connection.prepare("SELECT * FROM unidentified_repairs")?;
            for repair in repairs.query_map([], |row| Ok((count(row, "job")?, count(row, "count")?)))? {
                let (id, unidentified_count) = repair?;
                if let Ok(index) = jobs.binary_search_by_key(&id, |job| job.id) {
                    jobs[index].settled.unidentified_count = unidentified_count;
                }
            }
            let settlement = |row: &Row| {
                let first = count(row, "first")?;
                Ok(Settlement {
                    job: count(row, "job")?,
                    ordinals: first..first + count(row, "count")?,
                    settled_by: optional_count(row, "settled_by")?,
                })
            };
            let sql = "SELECT settlements.* FROM settlements JOIN jobs ON id = job WHERE ?1 IS NULL OR table_name = ?1";
            let settlements = connection.prepare(sql)?.query_map([table], settlement)?.collect::<Result<_, _>>()?;
            Ok((jobs, settlements))
        })?;
        for job in jobs.iter_mut().filter(|job| job.state == JobState::Running) {
            let table = Table::new(&self.directory, &job.table);
            // The lock is tested first, so a job that ends in between is still seen as running.
            let (is_locked, is_committed) = (table.is_locked(), table.file(job.id).exists());
            if is_committed || !is_locked {
                *job = self.job(job.id)?;
            }
            match job.state {
                JobState::Running if is_committed => job.state = JobState::Committed,
                JobState::Running if !is_locked => job.state = JobState::Interrupted,
                _ => {}
            }
        }
        compute_totals(&mut jobs, settlements);
        for job in jobs.iter_mut().filter(|job| job.has_rows()) {
            let path = Table::new(&self.directory, &job.table).file(job.id);
            job.missing_file = (!path.exists()).then(|| path.display().to_string());
        }
        Ok(jobs)
    }

    pub fn list_job_ids(&self, table: &str, state: JobState) -> Result<Vec<u64>> {
        self.read(|connection| {
            let mut select = connection.prepare("SELECT id FROM jobs WHERE table_name = ? AND state = ?")?;
            select.query_map([table, &state.to_string()], |row| count(row, "id"))?.collect()
        })
    }

    /// Gives each running job of `table` its final state. The caller must hold the table's lock.
    pub fn end_abandoned_jobs(&mut self, table: &str) -> Result<()> {
        for job in self.list_job_ids(table, JobState::Running)? {
            let is_committed = Table::new(&self.directory, table).file(job).exists();
            self.set_state(job, if is_committed { JobState::Committed } else { JobState::Interrupted })?;
        }
        Ok(())
    }

    /// Returns the job as it is stored, without totals.
    pub fn job(&self, id: u64) -> Result<Job> {
        self.read(|connection| select_jobs(connection, "id = ?1", id.cast_signed()))?
            .pop()
            .ok_or_else(|| Error::Warehouse(format!("{} has no job {id}", self.path.display())))
    }
}

fn get_version(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// The version is read again, because another process may have upgraded the ledger before this transaction.
fn upgrade(connection: &Connection, directory: &Path) -> rusqlite::Result<()> {
    let version = get_version(connection)?;
    if version < 1 {
        connection.execute_batch(FORMAT_1_TABLES)?;
    }
    if version < 2 {
        connection.execute_batch(FORMAT_2_TABLES)?;
        insert_migrated_rows(connection, directory)?;
    }
    connection.pragma_update(None, "user_version", version.max(FORMAT_VERSION))
}

fn insert_migrated_rows(connection: &Connection, directory: &Path) -> rusqlite::Result<()> {
    let mut jobs = select_jobs(connection, "?1", true)?;
    for job in &mut jobs {
        if job.state == JobState::Running && Table::new(directory, &job.table).file(job.id).exists() {
            job.state = JobState::Committed;
        }
        job.sum_files();
    }
    let migrated = migrate_format_1(&jobs);
    for (job, count) in migrated.unidentified_counts {
        connection
            .execute("INSERT INTO unidentified_repairs VALUES (?, ?)", [job, count].map(u64::cast_signed))?;
    }
    insert_settlements(connection, &migrated.settlements)
}

fn insert_settlements(connection: &Connection, settlements: &[Settlement]) -> rusqlite::Result<()> {
    let mut insert = connection.prepare("INSERT INTO settlements VALUES (?, ?, ?, ?)")?;
    for Settlement { job, ordinals, settled_by } in
        settlements.iter().filter(|settlement| !settlement.ordinals.is_empty())
    {
        let [job, first, count] = [*job, ordinals.start, ordinals.end - ordinals.start].map(u64::cast_signed);
        insert.execute(params![job, first, count, settled_by.map(u64::cast_signed)])?;
    }
    Ok(())
}

fn select_jobs(
    connection: &Connection,
    condition: &str,
    value: impl rusqlite::ToSql,
) -> rusqlite::Result<Vec<Job>> {
    let mut files = connection.prepare("SELECT * FROM files WHERE job = ? ORDER BY position")?;
    let job = |row: &Row| {
        Ok(Job {
            id: count(row, "id")?,
            started: row.get("started")?,
            dialect: row.get("dialect")?,
            table: row.get("table_name")?,
            state: word(row, "state")?,
            retry_of: optional_count(row, "retry_of")?,
            source: row.get("source")?,
            message: row.get("message")?,
            rows_parsed: 0,
            rows_loaded: 0,
            rows_missing: 0,
            rows_owed: 0,
            missing_file: None,
            files: files.query_map([row.get::<_, i64>("id")?], job_file)?.collect::<Result<_, _>>()?,
            causes: serde_json::from_str(&row.get::<_, String>("causes")?).map_err(malformed)?,
            sql: row.get("sql")?,
            imposed: serde_json::from_str(&row.get::<_, String>("imposed")?).map_err(malformed)?,
            matches_headers: row.get("matches_headers")?,
            settled: Default::default(),
        })
    };
    connection
        .prepare(&format!("SELECT * FROM jobs WHERE {condition} ORDER BY id"))?
        .query_map([value], job)?
        .collect()
}

fn job_file(row: &Row) -> rusqlite::Result<JobFile> {
    Ok(JobFile {
        file: row.get("name")?,
        status: word(row, "status")?,
        rows_parsed: count(row, "rows_parsed")?,
        rows_loaded: count(row, "rows_loaded")?,
        rows_rejected: count(row, "rows_rejected")?,
        first_error: row.get("first_error")?,
        hash: row.get("hash")?,
        path: row.get("path")?,
        header: row.get("header")?,
        opening: optional_count(row, "opening")?,
        bytes: optional_count(row, "bytes")?,
        error_limit: optional_count(row, "error_limit")?,
        first_error_line: optional_count(row, "first_error_line")?,
        first_error_character: row.get("first_error_character")?,
        first_error_column_name: row.get("first_error_column_name")?,
    })
}

fn count(row: &Row, column: &str) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

fn optional_count(row: &Row, column: &str) -> rusqlite::Result<Option<u64>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(i64::cast_unsigned))
}

fn word<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into()).map_err(malformed)
}

fn malformed(error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
}

fn failed(path: &Path) -> impl Fn(rusqlite::Error) -> Error {
    move |error| Error::Warehouse(format!("cannot use {}: {error}", path.display()))
}
