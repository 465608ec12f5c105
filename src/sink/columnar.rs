//! Parquet and Arrow files, put together from pieces that any thread has encoded.
//!
//! Neither format can take rows back, or change a column's type halfway. When either is called for,
//! the file so far is closed as a part, and at the end the parts are written out again as one.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, SchemaRef};
use fearless_simd::Level;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::parquet_column::{ColumnWriter, Scratch};
use super::{Finished, Staged};
use crate::column::{widen, wider_schema};
use crate::{Error, Result};

/// A piece is closed once its rows would take this much memory as they are.
const PIECE_BYTES: usize = 48 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Parquet,
    Arrow,
}

/// Rows with one schema, ready to append.
pub struct Piece {
    schema: SchemaRef,
    rows: usize,
    columns: Vec<(bytes::Bytes, ColumnCloseResult)>,
    batches: Vec<RecordBatch>,
}

/// Turns batches into pieces, each as wide as those before it.
pub struct Encoder {
    container: Container,
    pub schema: SchemaRef,
    simd_level: Level,
    writers: Vec<ColumnWriter>,
    scratch: Scratch,
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
    pieces: Vec<Piece>,
}

impl Encoder {
    pub fn new(container: Container, schema: SchemaRef) -> Self {
        Self {
            container,
            schema,
            simd_level: Level::new(),
            writers: Vec::new(),
            scratch: Scratch::default(),
            batches: Vec::new(),
            rows: 0,
            bytes: 0,
            pieces: Vec::new(),
        }
    }

    /// Encodes Parquet pages with `simd_level`, instead of the best level of this processor.
    pub fn with_simd_level(self, simd_level: Level) -> Self {
        Self { simd_level, ..self }
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let schema = wider_schema(&self.schema, batch.schema_ref());
        if schema != self.schema || self.bytes > PIECE_BYTES {
            self.close_piece()?;
            self.schema = schema;
        }
        let batch = widen(batch, &self.schema).map_err(Error::unstorable)?;
        (self.rows, self.bytes) = (self.rows + batch.num_rows(), self.bytes + batch.get_array_memory_size());
        match self.container {
            Container::Parquet => self.write_columns(&batch).map_err(Error::unstorable),
            Container::Arrow => {
                self.batches.push(batch);
                Ok(())
            }
        }
    }

    fn write_columns(&mut self, batch: &RecordBatch) -> Result<(), ParquetError> {
        if self.writers.is_empty() {
            self.writers = ArrowSchemaConverter::new()
                .convert(&self.schema)?
                .columns()
                .iter()
                .map(|column| ColumnWriter::new(column.clone(), self.simd_level))
                .collect();
        }
        self.writers
            .iter_mut()
            .zip(batch.columns())
            .try_for_each(|(writer, array)| writer.write(array, &mut self.scratch))
    }

    fn close_piece(&mut self) -> Result<()> {
        let columns = self
            .writers
            .drain(..)
            .map(|writer| writer.close(&mut self.scratch))
            .collect::<Result<_, _>>()
            .map_err(Error::unstorable)?;
        let piece = Piece {
            schema: self.schema.clone(),
            rows: self.rows,
            columns,
            batches: std::mem::take(&mut self.batches),
        };
        self.pieces.extend((self.rows > 0).then_some(piece));
        (self.rows, self.bytes) = (0, 0);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Piece>> {
        self.close_piece().map(|()| self.pieces)
    }
}

enum Writer {
    Parquet(Box<SerializedFileWriter<Staged>>),
    Arrow(Box<FileWriter<Staged>>),
}

pub struct ColumnarFile {
    path: PathBuf,
    container: Container,
    /// What the file has if no piece is wider.
    least_schema: SchemaRef,
    open: Option<(Writer, SchemaRef)>,
    /// The closed ones, each with its schema and the number of rows that count up to its end.
    parts: Vec<(Finished, SchemaRef, usize)>,
    rows: usize,
    has_rows_to_drop: bool,
}

impl ColumnarFile {
    pub fn create(path: &Path, container: Container, least_schema: SchemaRef) -> Result<Self> {
        // A path that cannot be written should be known before the work is done.
        Staged::create(path)?;
        Ok(Self {
            path: path.into(),
            container,
            least_schema,
            open: None,
            parts: Vec::new(),
            rows: 0,
            has_rows_to_drop: false,
        })
    }

    fn failed(&self, error: ArrowError) -> Error {
        Error::write(&self.path)(match error {
            ArrowError::IoError(_, error) => error,
            other => io::Error::other(other),
        })
    }

    fn start_part(&mut self, schema: &SchemaRef) -> Result<()> {
        self.close_part()?;
        let file = Staged::create(&self.path)?;
        let writer = match self.container {
            Container::Arrow => FileWriter::try_new(file, schema).map(|writer| Writer::Arrow(writer.into())),
            Container::Parquet => ArrowWriter::try_new(
                file,
                schema.clone(),
                Some(WriterProperties::builder().set_offset_index_disabled(true).build()),
            )
            .and_then(ArrowWriter::into_serialized_writer)
            .map(|(writer, _)| Writer::Parquet(writer.into()))
            .map_err(unwrapped),
        };
        self.open = Some((writer.map_err(|error| self.failed(error))?, schema.clone()));
        Ok(())
    }

    fn close_part(&mut self) -> Result<()> {
        let Some((writer, schema)) = self.open.take() else { return Ok(()) };
        let file = match writer {
            Writer::Parquet(writer) => writer.into_inner().map_err(unwrapped),
            Writer::Arrow(writer) => writer.into_inner(),
        };
        self.parts.push((file.map_err(|error| self.failed(error))?.finish()?, schema, self.rows));
        Ok(())
    }

    pub fn append(&mut self, piece: Piece) -> Result<()> {
        if self.open.as_ref().is_none_or(|(_, schema)| *schema != piece.schema) {
            self.start_part(&piece.schema)?;
        }
        self.rows += piece.rows;
        let appended = match &mut self.open {
            Some((Writer::Parquet(writer), _)) => writer
                .next_row_group()
                .and_then(|mut group| {
                    piece
                        .columns
                        .into_iter()
                        .try_for_each(|(bytes, column)| group.append_column(&bytes, column))?;
                    group.close().map(drop)
                })
                .map_err(unwrapped),
            Some((Writer::Arrow(writer), _)) => {
                piece.batches.iter().try_for_each(|batch| writer.write(batch))
            }
            None => Ok(()),
        };
        appended.map_err(|error| self.failed(error))
    }

    /// Keeps only the first `rows`.
    pub fn truncate(&mut self, rows: usize) -> Result<()> {
        if rows < self.rows {
            self.close_part()?;
            self.parts.iter_mut().for_each(|(_, _, end)| *end = rows.min(*end));
            self.parts.dedup_by_key(|(_, _, end)| *end);
            self.parts.retain(|(_, _, end)| *end > 0);
            (self.rows, self.has_rows_to_drop) = (rows, rows > 0);
        }
        Ok(())
    }

    /// Appends the first `rows` of another file of the same kind, in this one's least schema.
    pub fn append_file(&mut self, file: File, mut rows: usize) -> Result<()> {
        let batches: Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>> = match self.container {
            Container::Arrow => {
                Box::new(FileReader::try_new_buffered(file, None).map_err(|error| self.failed(error))?)
            }
            Container::Parquet => Box::new(
                ParquetRecordBatchReaderBuilder::try_new(file)
                    .and_then(|builder| builder.build())
                    .map_err(|error| self.failed(unwrapped(error)))?,
            ),
        };
        let mut encoder = Encoder::new(self.container, self.least_schema.clone());
        for batch in batches {
            let batch = batch.map_err(|error| self.failed(error))?;
            encoder.add(&batch.slice(0, batch.num_rows().min(rows)))?;
            encoder.pieces.drain(..).try_for_each(|piece| self.append(piece))?;
            rows = rows.saturating_sub(batch.num_rows());
            if rows == 0 {
                break;
            }
        }
        encoder.finish()?.into_iter().try_for_each(|piece| self.append(piece))
    }

    /// Appends all of another file of the same kind. Its Parquet pages are not decoded.
    pub fn append_encoded(&mut self, file: bytes::Bytes) -> Result<()> {
        let pieces = match self.container {
            Container::Parquet => row_groups(file).map_err(unwrapped),
            Container::Arrow => FileReader::try_new(io::Cursor::new(file), None).and_then(|reader| {
                let piece = |batch: RecordBatch| Piece {
                    schema: batch.schema(),
                    rows: batch.num_rows(),
                    columns: Vec::new(),
                    batches: vec![batch],
                };
                reader.map(|batch| batch.map(piece)).collect()
            }),
        };
        pieces.map_err(|error| self.failed(error))?.into_iter().try_for_each(|piece| self.append(piece))
    }

    /// The whole file, and its schema.
    pub fn finish(mut self) -> Result<(Finished, SchemaRef)> {
        if self.rows == 0 {
            self.start_part(&self.least_schema.clone())?;
        }
        self.close_part()?;
        if self.parts.len() == 1
            && !self.has_rows_to_drop
            && let Some((file, schema, _)) = self.parts.pop()
        {
            return Ok((file, schema));
        }
        let schema = self
            .parts
            .iter()
            .fold(self.least_schema.clone(), |wider, (_, schema, _)| wider_schema(&wider, schema));
        let mut whole = Self::create(&self.path, self.container, schema)?;
        for (part, _, end) in self.parts {
            whole.append_file(part.read()?, end - whole.rows)?;
        }
        whole.finish()
    }
}

fn row_groups(file: bytes::Bytes) -> Result<Vec<Piece>, ParquetError> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file.clone())?;
    let piece = |group: &RowGroupMetaData| {
        let column = |metadata: &ColumnChunkMetaData| {
            let result = ColumnCloseResult {
                bytes_written: metadata.compressed_size() as u64,
                rows_written: group.num_rows() as u64,
                metadata: metadata.clone(),
                bloom_filter: None,
                column_index: None,
                offset_index: None,
            };
            (file.clone(), result)
        };
        let columns = group.columns().iter().map(column).collect();
        Piece {
            schema: reader.schema().clone(),
            rows: group.num_rows() as usize,
            columns,
            batches: Vec::new(),
        }
    };
    Ok(reader.metadata().row_groups().iter().map(piece).collect())
}

/// Keeps what the system said, such as that the disk is full.
fn unwrapped(error: ParquetError) -> ArrowError {
    match error {
        ParquetError::External(error) => {
            error.downcast::<io::Error>().map_or_else(ArrowError::ExternalError, |error| (*error).into())
        }
        other => other.into(),
    }
}
