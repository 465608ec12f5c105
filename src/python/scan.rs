//! Typed rows for other libraries, any number of times.

use std::ffi::OsString;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::rejects::Keeper;
use super::report::Finished;
use super::stream::{export, external};
use super::waiting::{Flag, interruptibly};
use crate::cli::args::Reading;
use crate::cli::reading::Ready;
use crate::sync::lock;
use crate::{Batches, Check, Error, Result};

#[pyclass(frozen, module = "loadgate._native")]
pub struct Scan(Arc<Shared>);

struct Shared {
    ready: Arc<Ready>,
    schema: SchemaRef,
    /// The run that settled the schema, until its rows are read.
    first: Mutex<Option<Run>>,
    finished: Mutex<Option<Finished>>,
}

struct Run {
    batches: Batches,
    keeper: Option<Arc<Keeper>>,
    stop: Flag,
}

impl Run {
    fn start(ready: &Ready, stop: Flag) -> Result<Self> {
        let keeper = Keeper::for_command(&ready.command)?;
        let error_columns = matches!(&ready.command, Reading::Convert(args) if args.error_columns);
        let check = keeper.watch(ready.check()).error_columns(error_columns).interrupt_on(stop.clone());
        let check = ready.command.args().output.rejects.iter().fold(check, Check::rejects_to);
        Ok(Self { batches: check.batches()?, keeper: Some(keeper), stop })
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}

#[pymethods]
impl Scan {
    /// Takes the arguments of `convert`.
    #[new]
    fn new(py: Python, arguments: Vec<OsString>, sql: Vec<String>) -> PyResult<Self> {
        let command = super::parse(arguments)?;
        interruptibly(py, Flag::default(), move |flag| {
            let ready = Arc::new(super::ready(command, &sql, flag)?);
            let run = Run::start(&ready, flag.clone())?;
            let schema = run.batches.schema();
            Ok(Self(Shared { ready, schema, first: Some(run).into(), finished: Mutex::default() }.into()))
        })
    }

    /// It reads nothing until its first batch is pulled: some libraries take one only for its schema.
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        export(py, Rows { shared: self.0.clone(), run: None })
    }

    /// Of the latest stream that was read to its end.
    fn finished(&self) -> Option<Finished> {
        lock(&self.0.finished).clone()
    }
}

struct Rows {
    shared: Arc<Shared>,
    run: Option<Run>,
}

impl Rows {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>, ArrowError> {
        let shared = &*self.shared;
        let run = match &mut self.run {
            Some(run) => run,
            none => {
                let first = lock(&shared.first).take();
                let run =
                    first.map_or_else(|| Run::start(&shared.ready, Flag::default()), Ok).map_err(external)?;
                if run.batches.schema() != shared.schema {
                    return Err(external(Error::Changed { name: "the input".into() }));
                }
                none.insert(run)
            }
        };
        let batch = run.batches.next().transpose();
        if let Some(report) = run.batches.report()
            && let Some(keeper) = run.keeper.take()
        {
            *lock(&shared.finished) =
                Some(Finished::new(report.clone(), keeper, shared.ready.clone()).map_err(external)?);
        }
        batch
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

impl RecordBatchReader for Rows {
    fn schema(&self) -> SchemaRef {
        self.shared.schema.clone()
    }
}
