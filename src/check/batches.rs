//! A run whose rows are a stream of Arrow batches.

use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::Check;
use super::outputs::is_kept;
use crate::column::{widen, wider_schema};
use crate::route::Stream;
use crate::{Error, Report, Result};

/// Typed rows in file order, made by [`Check::batches`] on other threads while they are read.
///
/// Rows are handed out before the verdict is known. If the statement then aborts, or a file fails
/// after some of its rows were handed out, the last item is [`Error::Retracted`], inside an
/// [`ArrowError::ExternalError`].
///
/// A stream has one schema, settled by its first batch. A later integer beyond 64 bits, or a later
/// moment with nanoseconds, ends it with an error; [`Check::convert`] has no such limit.
pub struct Batches {
    schema: SchemaRef,
    first: Option<RecordBatch>,
    batches: Option<Receiver<RecordBatch>>,
    run: Option<JoinHandle<Result<(Report, bool)>>>,
    report: Option<Report>,
}

impl Check<'static> {
    /// Starts a run that gives the rows of [`convert`](Self::convert) as Arrow batches.
    ///
    /// ```
    /// # use loadgate::{Input, Load};
    /// let load = Load::from_sql("CREATE TABLE t (n INT); COPY INTO t FROM @s ON_ERROR = CONTINUE")?;
    /// let mut batches = load.check([Input::bytes("feed", &b"1\nx\n3\n"[..])]).batches()?;
    /// let rows = batches.by_ref().map(|batch| Ok(batch?.num_rows())).sum::<Result<usize, Box<dyn std::error::Error>>>()?;
    /// assert_eq!((rows, batches.report().map(|report| report.totals.rows_rejected)), (2, Some(1)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn batches(self) -> Result<Batches> {
        let (mut prepared, extras, intake) = self.prepare_typed()?;
        let plan = &prepared.statement.plan;
        let schema = plan.to_arrow(extras.empty_batch(plan))?.schema();
        // Each batch costs something for each column.
        let parcel_bytes = (plan.columns.len() << 15).clamp(1 << 20, 16 << 20);
        let (sender, batches) = mpsc::sync_channel(8);
        let run = thread::Builder::new().spawn(move || {
            let (report, rejects) = prepared.run(&[&Stream::new(extras, sender)], Some(parcel_bytes))?;
            rejects.into_iter().try_for_each(|file| file.publish())?;
            let is_kept = is_kept(&report, intake);
            Ok((prepared.as_listed(report), is_kept))
        });
        let run = run.map_err(|error| Error::Usage(format!("cannot start a thread: {error}")))?;
        let first = batches.recv().ok();
        let schema = first.as_ref().map_or(schema.clone(), |first| wider_schema(&schema, first.schema_ref()));
        Ok(Batches { schema, first, batches: Some(batches), run: Some(run), report: None })
    }
}

impl Batches {
    /// The verdict, once the last batch has been read.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(batches) = &self.batches else { return Ok(None) };
        if let Some(batch) = self.first.take().or_else(|| batches.recv().ok()) {
            let wider = wider_schema(&self.schema, batch.schema_ref());
            if let Some((field, _)) =
                wider.fields().iter().zip(self.schema.fields()).find(|(needed, field)| needed != field)
            {
                return Err(Error::unstorable(format!(
                    "column {} turns out to need the type {}",
                    field.name(),
                    field.data_type()
                )));
            }
            return widen(&batch, &self.schema).map(Some).map_err(Error::unstorable);
        }
        let Some(run) = self.run.take() else { return Ok(None) };
        let (report, is_kept) = run.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))?;
        let report = self.report.insert(report);
        if is_kept { Ok(None) } else { Err(Error::Retracted(report.message.clone().unwrap_or_default())) }
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch()
            .inspect_err(|_| self.batches = None)
            .map_err(|error| ArrowError::ExternalError(error.into()))
            .transpose()
    }
}

impl RecordBatchReader for Batches {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
