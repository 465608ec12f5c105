//! A load, as plain option values that name no warehouse.

use super::fault::FaultKind;
use crate::column::ParquetOptions;
use crate::scan::json::paths::Step;
use crate::scan::json::stream::Framing;
use crate::scan::syntax::Syntax;
use crate::source::Decoding;
use crate::value::{Kind, Rule};

#[derive(Clone, Debug)]
pub struct Plan {
    /// Every column of the table.
    pub columns: Vec<Column>,
    /// The columns that files may fill.
    pub targets: Vec<usize>,
    pub decoding: Decoding,
    /// The files are Parquet, and their rows are read as documents.
    pub parquet: Option<ParquetOptions>,
    pub skip_byte_order_mark: bool,
    pub header: Header,
    pub format: Format,
    pub limit: ErrorLimit,
    /// One such fault fails the statement, whatever the limit.
    pub fatal: &'static [FaultKind],
    /// Read only this many rows of the statement.
    pub row_limit: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// As the dialect spells it.
    pub type_name: String,
    pub rule: Rule,
    /// What it gets when no field fills it.
    pub fill: Fill,
    /// A short record leaves it an empty string, rather than NULL.
    pub pads_with_empty: bool,
    /// It is checked, and left out of Arrow batches. The last column never is.
    pub is_unread: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fill {
    Null,
    /// This text, read as this kind.
    Literal(String, Kind),
    Sequence {
        start: i64,
        step: i64,
    },
    FileName,
    /// The time in UTC, read as this kind.
    FileModified(Kind),
    RowNumber,
    /// An expression that loadgate cannot evaluate. It is not NULL.
    Unknown(String),
}

impl Fill {
    /// Turns a fill of the current time into one of the file's.
    pub fn with_file_time(&self) -> Self {
        if let Self::Literal(_, kind) = self { Self::FileModified(kind.clone()) } else { self.clone() }
    }
}

/// What stands before the first row, and how fields find their columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// This many physical lines are passed over, and fields go to the targets in order.
    Skip(u64),
    /// The same with records. Gaps between them do not count.
    SkipRecords(u64),
    /// The first record names the columns.
    Names { case_sensitive: bool },
}

#[derive(Clone, Debug)]
pub enum Format {
    Delimited(Delimited),
    Json(Documents),
}

#[derive(Clone, Debug)]
pub struct Delimited {
    pub syntax: Syntax,
    pub blank_lines: BlankLines,
    /// Refuse a record with too many fields, instead of cutting it.
    pub refuses_more: bool,
    /// Refuse a record with too few fields, instead of padding it.
    pub refuses_fewer: bool,
    /// A delimiter may follow the last field.
    pub trailing_delimiter: bool,
    /// A first row of the wrong width is a fault of its own kind.
    pub first_row_apart: bool,
    pub order: FaultOrder,
    pub max_field_bytes: usize,
    pub max_record_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlankLines {
    /// Each is a record of one empty field.
    Records,
    /// Each has a row number, and does not load.
    SkippedRows,
    Gaps,
}

/// Which of a record's faults is its reject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultOrder {
    /// A fault of structure, else the leftmost value.
    StructureFirst,
    /// The leftmost of any kind.
    LeftToRight,
}

#[derive(Clone, Debug)]
pub struct Documents {
    pub framing: Framing,
    pub mapping: Mapping,
    /// Blanks around a string are dropped.
    pub trim: bool,
    /// `true` and `false` are 1 and 0 to a column of numbers.
    pub booleans_are_numbers: bool,
    /// Text ends at a NUL, and may not start with one if more follows.
    pub nul_ends_text: bool,
}

/// How a document fills the targets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// It is the value of the only one.
    Whole,
    /// It is an object whose keys name them.
    Keys { case_sensitive: bool, all_required: bool },
    /// It is an array with one element for each.
    Elements,
    /// One path for each.
    Paths(Vec<Vec<Step>>),
}

/// How many bad rows are too many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorLimit {
    /// One, anywhere, and no file loads. Within a batch, a fault of structure is met first.
    AbortStatement,
    /// Only a file with no good row fails.
    Continue,
    /// A file fails when its errors reach this number.
    PerFile(u64),
    /// A file fails when its errors reach this share of its rows, rounded down, or one.
    ShareOfFile { parts: u64, of: u64 },
    /// No file loads once the errors of all reach this number, which results give as `shown`.
    Statement { errors: u64, shown: Option<u64> },
}

impl ErrorLimit {
    pub const FIRST_ERROR: Self = Self::Statement { errors: 1, shown: None };
    pub const NONE: Self = Self::Statement { errors: u64::MAX, shown: None };

    /// The number of the reject that reaches it, if that takes counting over the files, or else 0.
    pub fn counted_to(self) -> u64 {
        self.for_statement().filter(|limit| (2..u64::MAX).contains(limit)).unwrap_or(0)
    }

    /// The number of errors that fails a file of `rows`.
    pub fn for_rows(self, rows: u64) -> u64 {
        match self {
            Self::AbortStatement => 1,
            Self::Continue => rows.max(1),
            Self::PerFile(errors) | Self::Statement { errors, .. } => errors,
            Self::ShareOfFile { parts, of } => {
                ((u128::from(rows) * u128::from(parts) / u128::from(of)) as u64).max(1)
            }
        }
    }

    /// The number of errors, over all files, at which no file loads.
    pub fn for_statement(self) -> Option<u64> {
        matches!(self, Self::AbortStatement | Self::Statement { .. }).then(|| self.for_rows(0))
    }
}

impl Plan {
    /// The syntax of its records, unless they are documents.
    pub fn syntax(&self) -> Option<&Syntax> {
        if let Format::Delimited(delimited) = &self.format { Some(&delimited.syntax) } else { None }
    }
}
