//! The result of a check. Serialized, it is the command's `--json` output.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::sink::Reject;

/// What the warehouse would do with the statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The verdict.
    pub outcome: Outcome,
    /// The dialect's [name](crate::Dialect::name).
    pub dialect: &'static str,
    /// The table, as the warehouse spells it.
    pub table: String,
    /// The format clause in force, ready to paste.
    pub format: String,
    /// Whether that format was inferred from the first file, because the SQL states none.
    pub format_inferred: bool,
    /// The warehouse's text for the statement as a whole.
    pub message: Option<String>,
    /// The reject that aborts the statement.
    pub abort: Option<Reject>,
    /// Whether every row was read. If not, all counts cover only the rows that were.
    pub complete: bool,
    /// Rows and bytes over all files.
    pub totals: Totals,
    /// The result of each file, in order.
    pub files: Vec<FileReport>,
    /// The advice of a cause that explains a whole file, such as a wrong delimiter.
    pub diagnosis: Option<String>,
    /// The rejects grouped by cause, the most frequent first.
    pub causes: Vec<Cause>,
    /// What deserves a look, although it does not change the verdict.
    pub warnings: Vec<Warning>,
    /// The table and its format, if they were [inferred](crate::LoadBuilder::infer) from the files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inferred_sql: Option<String>,
    /// What a [survey](crate::Check::survey) found of each file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub survey: Vec<FileSurvey>,
    /// Where rows were to be written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
    /// The id under which a local warehouse has recorded the load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<u64>,
    /// Bad rows were passed over, although the statement does not say so.
    #[serde(skip)]
    pub(crate) assumes_continue: bool,
}

/// Which file exactly was checked, and where its rejects lie.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileSurvey {
    /// The file's name.
    pub file: String,
    /// Its size as it is stored, unless it is a pipe.
    pub bytes: Option<u64>,
    /// The SHA-256 hash of those bytes, in hex.
    pub sha256: Option<String>,
    /// Its rows.
    pub rows: u64,
    /// How many rows make one part of it.
    pub rows_in_part: u64,
    /// The rejects in each part, of which there are up to 128. It is empty if there is none.
    pub rejects: Vec<u64>,
}

/// A file, folder or table for rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// `good`, `bad`, `rows` or `table`.
    pub kind: &'static str,
    /// As it was given.
    pub path: String,
    /// How many rows were written. `None` if it was left as it was.
    pub rows: Option<u64>,
}

/// The verdict on a statement, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Every row loads.
    Loaded,
    /// The warehouse would report success, with rows missing.
    Partial,
    /// The statement aborts, or a file fails.
    Failed,
}

/// Counts over all files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// Files that were checked.
    pub files: u64,
    /// Those of them that fail.
    pub files_failed: u64,
    /// Bytes that were checked.
    pub bytes: u64,
    /// Rows, without blank lines that are skipped.
    pub rows: u64,
    /// Rows that would be in the table.
    pub rows_loaded: u64,
    /// Rows with a fault of their own. Good rows of a failed file are neither loaded nor rejected.
    pub rows_rejected: u64,
}

/// One row of the warehouse's result grid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// The file's name.
    pub file: String,
    /// What becomes of it.
    pub status: Status,
    /// Its rows, blank lines included.
    pub rows_parsed: u64,
    /// Those that would be in the table.
    pub rows_loaded: u64,
    /// The number of errors at which it fails.
    pub error_limit: Option<u64>,
    /// Its rejects.
    pub errors_seen: u64,
    /// The message of the first.
    pub first_error: Option<String>,
    /// Its line.
    pub first_error_line: Option<u64>,
    /// Its place in that line.
    pub first_error_character: Option<i64>,
    /// Its column.
    pub first_error_column_name: Option<String>,
}

/// What becomes of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Status {
    /// Every row loads.
    Loaded,
    /// Some rows load, and the rest are left out.
    PartiallyLoaded,
    /// No row loads.
    LoadFailed,
    /// It is not read, because it was loaded before.
    LoadSkipped,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The rejects that have one kind of fault in one column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// The warehouse's error code.
    pub code: Option<u32>,
    /// The column, as the warehouse spells it.
    pub column_name: Option<String>,
    /// How many rejects there are.
    pub count: u64,
    /// The first few.
    pub examples: Vec<Example>,
    /// What is wrong, in plain words that repeat nothing from the file.
    pub summary: String,
    /// Why, and what to do about it.
    pub advice: Option<String>,
}

/// A reject in brief, with the text around its fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    /// The warehouse's message.
    pub error: String,
    /// The file.
    pub file: String,
    /// The physical line that the excerpt comes from.
    pub line: Option<u64>,
    /// The value at fault.
    pub value: Option<String>,
    /// That line, or the part of it around the fault, with U+FFFD for bytes that are not UTF-8.
    pub excerpt: String,
    /// The bytes of the excerpt that are at fault. It is empty where something is missing.
    pub highlight: Range<usize>,
}

/// Something that loads, or is passed over, and probably should not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for programs, such as `files_passed_over`.
    pub kind: &'static str,
    /// The column, if it concerns one.
    pub column_name: Option<String>,
    /// How many rows or files it concerns.
    pub count: u64,
    /// The line of the first such row.
    pub first_line: Option<u64>,
    /// What happens, in words.
    pub text: String,
    /// The same with nothing from the file, and no fix.
    pub summary: String,
}

impl Warning {
    /// `text` is about the first of them.
    pub(crate) fn of_files(kind: &'static str, files: u64, text: String) -> Self {
        Self::new(
            kind,
            files,
            if files > 1 { format!("{text} Other files like it: {}.", files - 1) } else { text },
        )
    }
    pub(crate) fn new(kind: &'static str, count: u64, text: String) -> Self {
        Self { kind, column_name: None, count, first_line: None, summary: text.clone(), text }
    }
}
