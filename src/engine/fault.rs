//! Faults as small data, and the trait by which a dialect puts them into words.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::plan::Column;
pub use super::position::Position;
use super::report::Totals;
use crate::scan::json::JsonErrorKind;
use crate::scan::reader::SyntaxError;
use crate::sink::{RawRecord, Reject};
use crate::source::{Bytes, Refusal, Undecodable};
use crate::value::ValueError;
use crate::value::text::replace_invalid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FaultKind {
    Syntax(SyntaxError),
    TooManyFields,
    TooFewFields,
    /// More fields than the header has names. The load goes no further in that file.
    WiderThanHeader,
    NarrowerThanHeader,
    FieldTooLarge,
    RecordTooLarge,
    Json(JsonErrorKind),
    /// A document is not the object or array that holds a row.
    WrongRoot,
    MissingKey,
    MissingElement,
    Value(ValueError),
    /// A column that forbids NULL gets no field.
    Unfed,
    /// Too many or too few fields in a file's first row, where the two are worded apart.
    FirstRowWidth,
}

impl FaultKind {
    /// Whether it is found while splitting a record, before any value is converted.
    pub fn is_structural(self) -> bool {
        !matches!(self, Self::Value(_) | Self::Unfed)
    }
}

/// What rejects are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cause {
    /// The index of the field in its record.
    pub field: usize,
    pub kind: FaultKind,
}

/// Why one record is rejected. Positions count from the end of the record before it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub cause: Cause,
    /// With its terminator, if records have them.
    pub record: Range<usize>,
    /// The byte that shows the fault. In a document it can lie past the record.
    pub at: usize,
    /// The raw field or token at fault. It is empty, or starts the field, where there is none.
    pub span: Range<usize>,
    /// The content of the field whose value is at fault, and whether it is quoted.
    pub content: Option<(Range<usize>, bool)>,
    /// How many fields the record has.
    pub field_count: usize,
}

/// Why a file fails as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileFault {
    Refused(Refusal),
    Undecodable(Undecodable),
    EmptyHeaderName,
    RepeatedHeaderName(String),
    UnreadableHeader,
    /// The header has another number of names than the table has columns to fill.
    HeaderWidth {
        in_file: usize,
        in_table: usize,
    },
}

/// A fault with all that is needed to word it.
pub struct Finding<'a> {
    pub file: &'a str,
    pub fault: &'a Fault,
    pub column: Option<&'a Column>,
    /// How many fields a record should have.
    pub width: usize,
    /// From 1, without the header.
    pub row: u64,
    /// The bytes that the fault's positions are in, and where they start.
    pub bytes: &'a Bytes,
    pub position: Position,
    pub is_last_record: bool,
    /// The start of the value at fault: all of it, unless it is very long.
    pub value: Option<&'a [u8]>,
}

impl Finding<'_> {
    /// Where in the file one of the fault's positions is.
    pub fn position_of(&self, at: usize) -> Position {
        if at == 0 {
            return self.position;
        }
        self.bytes.pieces_of(0..at).fold(self.position, Position::after)
    }

    /// As much of a span as a message repeats.
    pub fn echo(&self, span: Range<usize>) -> &[u8] {
        &self.bytes[echoed(self.bytes, span)]
    }

    /// The record without its line end.
    pub fn body(&self) -> Range<usize> {
        let record = &self.bytes[self.fault.record.clone()];
        let body = record.strip_suffix(b"\n").map_or(record, |line| line.strip_suffix(b"\r").unwrap_or(line));
        self.fault.record.start..self.fault.record.start + body.len()
    }

    /// A reject with what is the same in every dialect, and `record` as its record.
    pub fn reject(&self, error: String, record: Range<usize>) -> Reject {
        let start = self.position_of(self.fault.record.start);
        let reject = Reject {
            error,
            file: self.file.into(),
            column_type: self.column.map(|column| column.type_name.clone()),
            value: self.value.map(replace_invalid),
            record_line: Some(start.line),
            record_offset: Some(start.offset),
            ..Reject::default()
        };
        reject.with_record(RawRecord::new(self.bytes, record))
    }
}

/// The start of a span, up to the edge of a character. The record itself is never cut.
pub(super) fn echoed(bytes: &[u8], span: Range<usize>) -> Range<usize> {
    const ECHO_BYTES: usize = 4 << 10;
    let end = span.end.min(span.start + ECHO_BYTES);
    span.start..crate::source::char_edge(&bytes[..span.end], end)
}

/// A warehouse's way of saying things.
pub trait Wording: Send + Sync {
    fn reject(&self, finding: &Finding) -> Reject;

    fn file_reject(&self, file: &str, fault: &FileFault) -> Reject;

    /// The whole text of a statement that this reject aborts.
    fn abort_message(&self, reject: &Reject) -> String;

    /// The text of a statement that runs to its end, if it has any.
    fn success_message(&self, _totals: &Totals) -> Option<String> {
        None
    }
}
