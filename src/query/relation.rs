//! Rows that a query reads, as a stream that is opened again for each reading.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;

use super::functions::strict_cast;
use super::{Setting, external};
use crate::engine::Plan;
use crate::engine::rows::Extras;
use crate::sync::lock;
use crate::value::Kind;
use crate::{Batches, Check, Error, Result};

/// The key of the metadata that marks a column of JSON text.
const DOCUMENT: &str = "loadgate.document";

pub type BatchStream = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub struct Relation {
    pub schema: SchemaRef,
    /// Columns that `*` leaves out.
    pub hidden: Vec<String>,
    open: Box<dyn Fn() -> Result<BatchStream> + Send + Sync>,
}

impl Relation {
    /// Each batch's columns are taken by name, and converted to the schema's types.
    pub fn new(schema: SchemaRef, open: impl Fn() -> Result<BatchStream> + Send + Sync + 'static) -> Self {
        Self { schema, hidden: Vec::new(), open: Box::new(open) }
    }

    /// The rows of a run of the engine. Its first batch settles the types.
    pub fn scanning(
        setting: &Setting,
        check: impl Fn() -> Check<'static> + Send + Sync + 'static,
    ) -> Result<Self> {
        let first = check();
        let statement = first.load.statement.clone();
        let first = first.batches()?;
        let (schema, first) = (marked(setting, &first.schema(), &statement.plan), Mutex::new(Some(first)));
        Ok(Self::new(schema, move || {
            let batches = lock(&first).take().map_or_else(|| check().batches(), Ok)?;
            Ok(until_verdict(batches))
        }))
    }

    /// The schema that a table has while its values need no wider one.
    pub fn schema_of(setting: &Setting, plan: &Plan) -> Result<SchemaRef> {
        Ok(marked(setting, &plan.to_arrow(Extras::default().empty_batch(plan))?.schema(), plan))
    }

    /// Gives a table's own columns their marks.
    pub fn of_table(self, setting: &Setting, plan: &Plan) -> Self {
        Self { schema: marked(setting, &self.schema, plan), ..self }
    }

    pub fn empty(schema: SchemaRef) -> Self {
        Self::new(schema, || Ok(Box::new(std::iter::empty())))
    }

    pub fn hiding(self, is_hidden: impl Fn(&str) -> bool) -> Self {
        Self {
            hidden: self
                .schema
                .fields()
                .iter()
                .map(|field| field.name().clone())
                .filter(|name| is_hidden(name))
                .collect(),
            ..self
        }
    }

    /// Keeps only some columns.
    pub fn retaining(self, keep: impl Fn(&str) -> bool) -> Self {
        let fields: Vec<_> =
            self.schema.fields().iter().filter(|field| keep(field.name())).cloned().collect();
        Self { schema: Schema::new(fields).into(), ..self }
    }

    pub fn read(&self) -> Result<BatchStream> {
        let schema = self.schema.clone();
        let conform = move |batch: RecordBatch| {
            let column = |(index, field): (usize, &Arc<Field>)| {
                let is_in_place =
                    batch.schema_ref().fields().get(index).is_some_and(|own| own.name() == field.name());
                let place = if is_in_place { index } else { batch.schema_ref().index_of(field.name())? };
                strict_cast(batch.column(place), field.data_type())
            };
            RecordBatch::try_new(
                schema.clone(),
                schema.fields().iter().enumerate().map(column).collect::<Result<_, _>>()?,
            )
        };
        Ok(Box::new((self.open)()?.map(move |batch| conform(batch?).map_err(Error::unstorable))))
    }

    pub(super) fn provider(self) -> Result<Arc<dyn TableProvider>, DataFusionError> {
        Ok(Arc::new(StreamingTable::try_new(self.schema.clone(), vec![Arc::new(self)])?))
    }
}

impl fmt::Debug for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.fmt(f)
    }
}

impl PartitionStream for Relation {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = self.read().unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            futures::stream::iter(batches.map(|batch| batch.map_err(external))),
        ))
    }
}

/// A scan that aborts fails its query, even if it has made a row of every record.
fn until_verdict(batches: Batches) -> BatchStream {
    let mut batches = Some(batches);
    Box::new(std::iter::from_fn(move || match batches.as_mut()?.next() {
        Some(batch) => Some(batch.map_err(own_error)),
        None => batches
            .take()?
            .report()
            .filter(|report| report.abort.is_some())
            .map(|report| Err(Error::sql(report.message.clone().unwrap_or_default()))),
    }))
}

/// The error of a scan, in the warehouse's words if it has aborted.
pub fn own_error(error: ArrowError) -> Error {
    let ArrowError::ExternalError(error) = error else { return Error::unstorable(error) };
    match error.downcast::<Error>().map(|error| *error) {
        Ok(Error::Retracted(message)) => Error::sql(message),
        own => own.unwrap_or_else(Error::unstorable),
    }
}

/// Marks documents as such, and puts instants in the session's time zone.
pub fn marked(setting: &Setting, schema: &Schema, plan: &Plan) -> SchemaRef {
    let columns: Vec<_> = plan.columns.iter().filter(|column| !column.is_unread).collect();
    let field = |(index, field): (usize, &Arc<Field>)| match (
        field.data_type(),
        columns.get(index).map(|column| &column.rule.kind),
    ) {
        (_, Some(Kind::Document(_))) => document(field.name()),
        (DataType::Timestamp(unit, Some(_)), _) => {
            Field::new(field.name(), DataType::Timestamp(*unit, Some(setting.zone().into())), true)
        }
        (data_type, _) => Field::new(field.name(), data_type.clone(), true),
    };
    Schema::new(schema.fields().iter().enumerate().map(field).collect::<Vec<_>>()).into()
}

pub fn document(name: &str) -> Field {
    Field::new(name, DataType::Utf8, true)
        .with_metadata(HashMap::from([(DOCUMENT.to_owned(), String::new())]))
}

pub fn is_document(field: &Field) -> bool {
    field.metadata().contains_key(DOCUMENT)
}
