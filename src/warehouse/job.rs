//! What the ledger knows of one load.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::settlement::Settled;
use crate::dialect::Tweak;
use crate::{Cause, Dialect, Load, LoadBuilder, Status};

/// One load into a local table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Job {
    /// From 1, in the order in which jobs started.
    pub id: u64,
    /// When it started, in UTC, as ISO 8601.
    pub started: String,
    /// The dialect's name.
    pub dialect: String,
    /// The table, with its database and schema if the SQL gives them.
    pub table: String,
    /// Where its statement loads from, if it says.
    pub source: Option<String>,
    /// What became of it.
    pub state: JobState,
    /// The job that it repairs.
    pub retry_of: Option<u64>,
    /// The warehouse's text for the statement as a whole.
    pub message: Option<String>,
    /// Rows in its files, without blank lines that are skipped.
    pub rows_parsed: u64,
    /// Those that are in the table.
    pub rows_loaded: u64,
    /// Those that are not.
    pub rows_missing: u64,
    /// Missing rows that are outstanding: no later job has been shown to have them, and they are not written off.
    /// Those of a retry are counted in the job that it repairs.
    pub rows_owed: u64,
    /// The path of its file in the table, if that should be there and is not.
    pub missing_file: Option<String>,
    /// Its files, in order.
    pub files: Vec<JobFile>,
    /// Its rejects by cause, the most frequent first.
    pub causes: Vec<Cause>,
    #[serde(skip)]
    pub(crate) sql: String,
    /// Options that the SQL cannot state.
    #[serde(skip)]
    pub(super) imposed: Vec<Tweak>,
    #[serde(skip)]
    pub(super) matches_headers: bool,
    #[serde(skip)]
    pub(super) settled: Settled,
}

/// What became of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JobState {
    /// It has not ended.
    Running,
    /// Its rows are in the table.
    Committed,
    /// The statement aborted, and no row is in the table.
    Aborted,
    /// The statement only validates, and no row is in the table.
    Validated,
    /// It ended without a verdict, and no row is in the table.
    Interrupted,
    /// It was committed, and its table has since been truncated, dropped or replaced.
    Cleared,
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One file of a job.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct JobFile {
    /// As the report named it.
    pub file: String,
    /// What became of it.
    pub status: Status,
    /// Its rows, without blank lines that are skipped.
    pub rows_parsed: u64,
    /// Those that are in the table.
    pub rows_loaded: u64,
    /// Those with a fault of their own.
    pub rows_rejected: u64,
    /// The message of its first reject.
    pub first_error: Option<String>,
    /// That reject's line.
    pub first_error_line: Option<u64>,
    /// Its place in that line.
    pub first_error_character: Option<i64>,
    /// Its column.
    pub first_error_column_name: Option<String>,
    /// The number of errors at which the file fails.
    pub error_limit: Option<u64>,
    /// The file's size, if it is a regular one.
    pub bytes: Option<u64>,
    /// The XXH3 hash of its bytes, in hex, if it is a regular file.
    pub hash: Option<String>,
    /// Its absolute path, if it is a regular file.
    pub path: Option<String>,
    #[serde(skip)]
    pub(super) header: Vec<u8>,
    /// A hash of how its first row starts.
    #[serde(skip)]
    pub(super) opening: Option<u64>,
}

impl JobFile {
    pub(super) fn count_missing(&self) -> u64 {
        self.rows_parsed - self.rows_loaded
    }

    /// Returns the number of its good rows that did not load, if its job keeps a copy of them.
    pub(super) fn count_kept_rows(&self) -> u64 {
        let is_kept = self.rows_loaded == 0 && self.hash.is_some();
        if is_kept { self.rows_parsed.saturating_sub(self.rows_rejected) } else { 0 }
    }
}

impl Job {
    /// The job's own table and options, for a [retry](crate::Check::retry) or to build on.
    pub fn load(&self) -> LoadBuilder {
        let dialect = self.dialect.parse().unwrap_or_default();
        let mut load = Load::builder().dialect(dialect).sql(&self.sql);
        // The stored SQL always has an external table, and only a plain table has no source.
        if dialect == Dialect::MatrixOne && self.source.is_none() {
            load = load.shorthand(Tweak::EnforceNotNull);
        }
        self.imposed.iter().cloned().fold(load, LoadBuilder::shorthand)
    }

    /// Whether it has a file in its table.
    pub(super) fn has_rows(&self) -> bool {
        self.state == JobState::Committed && self.rows_loaded > 0
    }

    /// Returns the id of the job that it repairs, or else its own.
    pub(super) fn get_root(&self) -> u64 {
        self.retry_of.unwrap_or(self.id)
    }

    /// Returns whether its missing rows can be outstanding. A retry that loads nothing changes nothing.
    pub(super) fn tracks_rows(&self) -> bool {
        match self.retry_of {
            Some(_) => self.has_rows(),
            None => matches!(self.state, JobState::Committed | JobState::Aborted),
        }
    }

    /// Sets the totals from the files. A job that has not ended has none.
    pub(super) fn sum_files(&mut self) {
        if matches!(self.state, JobState::Running | JobState::Interrupted) {
            (self.files, self.causes, self.message) = (Vec::new(), Vec::new(), None);
        }
        self.rows_parsed = self.files.iter().map(|file| file.rows_parsed).sum();
        self.rows_loaded = self.files.iter().map(|file| file.rows_loaded).sum();
        self.rows_missing =
            if self.state == JobState::Validated { 0 } else { self.rows_parsed - self.rows_loaded };
    }
}
