//! A Parquet file, read as JSON lines: one object for each row.
//!
//! Its values then meet the same rules as any other document's, and a rejected row has a record
//! that a person can read.

mod file;
mod render;
mod schema;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use crate::source::Undecodable;
use crate::value::temporal::Zone;
use crate::value::{Kind, Remark};
use file::guarded;
use render::{Renderer, RowWriter};

/// Rendering stops after the row that reaches this size, so that large values need bounded memory.
const RENDER_BYTES: usize = 1 << 20;

/// How a warehouse reads Parquet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParquetOptions {
    pub matching: ColumnMatching,
    /// If false, times and timestamps are read by their legacy converted type, or else as integers.
    pub uses_logical_types: bool,
    /// Whether bytes with no annotation are text. If `None`, the target column decides.
    pub binary_as_text: Option<bool>,
    /// An object omits its NULL members, and a map is a list of its entries under `key_value`.
    pub has_legacy_nesting: bool,
    /// An `INT96` is an instant, and not a wall-clock time.
    pub int96_is_instant: bool,
    /// An instant is written in this time zone.
    pub session_zone: Zone,
}

impl ParquetOptions {
    pub fn new(matching: ColumnMatching) -> Self {
        Self {
            matching,
            uses_logical_types: true,
            binary_as_text: None,
            has_legacy_nesting: false,
            int96_is_instant: false,
            session_zone: Zone::UTC,
        }
    }
}

/// How the columns of a file are assigned to those of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnMatching {
    /// In order. The numbers of columns must be equal, and each type must be the table's own.
    ByPosition,
    /// By name, in any case. A value of another type is converted if it can be.
    ByName { all_required: bool },
    /// Each row is one document, which fills the only target column.
    WholeRow,
}

/// A column of the table that the file may fill.
pub struct TargetColumn<'a> {
    pub name: &'a str,
    pub type_name: &'a str,
    pub kind: &'a Kind,
}

/// A remark that follows from a file's schema, and so applies to all of its rows.
pub struct SchemaRemark {
    pub remark: Remark,
    /// The index of its target column, if it is about one.
    pub target: Option<usize>,
    /// The names of the file's columns that it is about.
    pub names: String,
}

pub struct ParquetRows {
    batches: ParquetRecordBatchReader,
    renderer: Renderer,
    /// The writer of the current batch, and its rows that are not yet rendered.
    pending: Option<(RowWriter, Range<usize>)>,
    /// The rows that the footer declares, less those of the batches so far.
    remaining_rows: i64,
    text: io::Cursor<Vec<u8>>,
}

fn damaged(error: impl ToString) -> io::Error {
    io::Error::other(Undecodable::Damaged(error.to_string()))
}

impl ParquetRows {
    /// Checks the schema of `file` against `targets`, and appends its remarks to `remarks`.
    pub fn open(
        file: File,
        options: &ParquetOptions,
        targets: &[TargetColumn],
        remarks: &mut Vec<SchemaRemark>,
    ) -> io::Result<Self> {
        let metadata = guarded(|| file::read_metadata(&file)).map_err(damaged)?;
        let renderer = schema::plan_rendering(&metadata, options, targets, remarks)?;
        Ok(Self {
            batches: guarded(|| file::read_batches(file, &metadata)).map_err(damaged)?,
            renderer,
            pending: None,
            remaining_rows: metadata.metadata().file_metadata().num_rows(),
            text: io::Cursor::default(),
        })
    }

    /// Replaces `text` with the next rows. Returns false at the end of the file.
    fn render_rows(&mut self) -> io::Result<bool> {
        let (write_row, mut rows) = match self.pending.take() {
            Some(pending) => pending,
            None => match guarded(|| Ok(self.batches.next().transpose()?)).map_err(damaged)? {
                Some(batch) => {
                    self.remaining_rows -= batch.num_rows() as i64;
                    (self.renderer.build_row_writer(&batch)?, 0..batch.num_rows())
                }
                None if self.remaining_rows == 0 => return Ok(false),
                None => return Err(damaged("the pages and the footer differ in their counts of rows")),
            },
        };
        self.text.set_position(0);
        let text = self.text.get_mut();
        text.clear();
        while text.len() < RENDER_BYTES
            && let Some(row) = rows.next()
        {
            write_row(row, text);
            text.push(b'\n');
        }
        self.pending = (!rows.is_empty()).then_some((write_row, rows));
        Ok(true)
    }
}

impl Read for ParquetRows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 && self.render_rows()? {}
        self.text.read(buffer)
    }
}
