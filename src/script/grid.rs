//! The result of one statement.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use serde_json::Value;

use crate::query::{BatchStream, Relation, Texts};
use crate::temporary::TemporaryPath;
use crate::{Dialect, Error, Outcome, Report, Result};

/// Rows beyond this much memory wait in the temporary folder.
const MOST_HELD_BYTES: usize = 1 << 20;
const BATCH_ROWS: usize = 4096;

/// The columns and rows that a statement gives.
#[derive(Clone, Debug)]
pub struct Grid {
    dialect: Dialect,
    schema: SchemaRef,
    rows: Arc<Spool>,
    loads: Vec<Report>,
}

#[derive(Debug, Default)]
struct Spool {
    first: Vec<RecordBatch>,
    rest: Option<TemporaryPath>,
    count: u64,
}

impl Grid {
    /// The names of the columns. A statement that gives no grid has none.
    pub fn columns(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// How many rows there are.
    pub fn row_count(&self) -> u64 {
        self.rows.count
    }

    /// The rows, with each cell as the warehouse prints it, or `None` for NULL.
    pub fn rows(&self) -> Result<impl Iterator<Item = Result<Vec<Option<String>>>> + use<>> {
        let dialect = self.dialect;
        let print = move |batch: RecordBatch| {
            let columns = batch
                .columns()
                .iter()
                .map(|array| Texts::new(array, Some(dialect)))
                .collect::<Result<Vec<_>>>()?;
            let mut text = String::new();
            let mut row = |row| {
                columns.iter().map(|column| Ok(column.get(row, &mut text)?.map(String::from))).collect()
            };
            Ok((0..batch.num_rows()).map(&mut row).collect::<Vec<_>>())
        };
        Ok(self
            .batches()?
            .flat_map(move |batch| batch.and_then(print).unwrap_or_else(|error| vec![Err(error)])))
    }

    /// The report of each load that the statement has run. A procedure can run several.
    pub fn loads(&self) -> &[Report] {
        &self.loads
    }

    /// The worst outcome of those. A validation leaves no row out.
    pub fn outcome(&self) -> Outcome {
        let has_run = |load: &&Report| load.outputs.iter().any(|output| output.rows.is_some());
        self.loads.iter().filter(has_run).map(|load| load.outcome).max().unwrap_or(Outcome::Loaded)
    }

    pub(super) fn with_loads(self, loads: Vec<Report>) -> Self {
        Self { loads, ..self }
    }

    pub(super) fn job(&self) -> Option<u64> {
        self.loads.last()?.job
    }

    pub(super) fn none(dialect: Dialect) -> Self {
        Self { dialect, schema: Schema::empty().into(), rows: Arc::default(), loads: Vec::new() }
    }

    /// `produce` passes on each batch, and returns their schema.
    pub(super) fn collect(
        dialect: Dialect,
        produce: impl FnOnce(&mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<SchemaRef>,
    ) -> Result<Self> {
        let (mut spool, mut held, mut writer) = (Spool::default(), 0, None);
        let schema = produce(&mut |batch| {
            (spool.count, held) =
                (spool.count + batch.num_rows() as u64, held + batch.get_array_memory_size());
            if held <= MOST_HELD_BYTES {
                spool.first.push(batch);
                return Ok(());
            }
            let writer = match &mut writer {
                Some(writer) => writer,
                None => {
                    let (file, path) =
                        TemporaryPath::create_file().map_err(Error::write(std::env::temp_dir()))?;
                    spool.rest = Some(path);
                    writer.insert(
                        StreamWriter::try_new_buffered(file, batch.schema_ref())
                            .map_err(Error::unstorable)?,
                    )
                }
            };
            writer.write(&batch).map_err(Error::unstorable)
        })?;
        writer
            .map_or(Ok(()), |mut writer| writer.finish().and_then(|()| writer.flush()))
            .map_err(Error::unstorable)?;
        Ok(Self { schema, rows: spool.into(), ..Self::none(dialect) })
    }

    pub(super) fn reading(dialect: Dialect, relation: &Relation) -> Result<Self> {
        Self::collect(dialect, |take| {
            relation.read()?.try_for_each(|batch| take(batch?)).map(|()| relation.schema.clone())
        })
    }

    /// See [`schema`] for `columns`.
    pub(super) fn of(
        dialect: Dialect,
        columns: &str,
        rows: impl IntoIterator<Item = Vec<Value>>,
    ) -> Result<Self> {
        let rows: Vec<_> = rows.into_iter().collect();
        Self::reading(dialect, &table(columns, move || Ok(rows.clone().into_iter().map(Ok))))
    }

    pub(super) fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub(super) fn batches(&self) -> Result<BatchStream> {
        let open = |path: &TemporaryPath| StreamReader::try_new_buffered(File::open(&**path)?, None);
        let rest = self.rows.rest.as_ref().map(open).transpose().map_err(Error::unstorable)?;
        Ok(Box::new(
            self.rows
                .first
                .clone()
                .into_iter()
                .map(Ok)
                .chain(rest.into_iter().flatten().map(|batch| batch.map_err(Error::unstorable))),
        ))
    }

    pub(super) fn relation(&self) -> Relation {
        let grid = self.clone();
        Relation::new(self.schema.clone(), move || grid.batches())
    }
}

/// Names with commas between them. A name ends in `#` for a number, `@` for a timestamp, or `?`
/// for a boolean.
fn schema(columns: &str) -> SchemaRef {
    let field = |column: &str| {
        let data_type = match column.chars().last() {
            Some('#') => DataType::Int64,
            Some('@') => DataType::Timestamp(TimeUnit::Microsecond, None),
            Some('?') => DataType::Boolean,
            _ => DataType::Utf8,
        };
        Field::new(column.trim().trim_end_matches(['#', '@', '?']), data_type, true)
    };
    Schema::new(columns.split(',').map(field).collect::<Vec<_>>()).into()
}

/// Rows that loadgate makes up itself. A short one ends in NULLs.
pub fn table<I>(columns: &str, rows: impl Fn() -> Result<I> + Send + Sync + 'static) -> Relation
where
    I: Iterator<Item = Result<Vec<Value>>> + Send + 'static,
{
    let schema = schema(columns);
    Relation::new(schema.clone(), move || {
        let (mut rows, schema) = (rows()?.peekable(), schema.clone());
        let batch = move |rows: Vec<Vec<Value>>| {
            let cell = |value: &Value| {
                value.as_str().map(String::from).or_else(|| (!value.is_null()).then(|| value.to_string()))
            };
            let column = |index: usize| {
                Arc::new(rows.iter().map(|row| cell(row.get(index)?)).collect::<StringArray>()) as ArrayRef
            };
            RecordBatch::try_from_iter(
                schema.fields().iter().enumerate().map(|(index, field)| (field.name(), column(index))),
            )
            .map_err(Error::unstorable)
        };
        Ok(Box::new(std::iter::from_fn(move || {
            rows.peek()?;
            Some(rows.by_ref().take(BATCH_ROWS).collect::<Result<_>>().and_then(&batch))
        })))
    })
}

/// A row of cells of any types that JSON has.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(serde_json::json!($cell)),*] };
}
pub(super) use row;
