//! Batches as an Arrow C stream, which another library pulls from any thread.

use std::collections::VecDeque;
use std::thread::ThreadId;
use std::time::Instant;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::waiting::{PULSE, unwinding_to_error};
use crate::Error;

/// Taken at one time, so that the GIL seldom changes hands.
const BURST: usize = 16;

pub fn export(py: Python, reader: impl RecordBatchReader + Send + 'static) -> PyResult<Bound<PyCapsule>> {
    let polite = Polite { reader, ready: VecDeque::new(), caller: std::thread::current().id() };
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(polite)), c"arrow_array_stream")
}

/// On the thread that asked for it, it lets go of the GIL while it waits, and heeds Ctrl-C. Any other
/// leaves the GIL alone: its holder may be waiting for that thread.
struct Polite<R> {
    reader: R,
    ready: VecDeque<Result<RecordBatch, ArrowError>>,
    caller: ThreadId,
}

impl<R: RecordBatchReader + Send> Polite<R> {
    fn take_burst(&mut self) {
        let started = Instant::now();
        while self.ready.len() < BURST && (self.ready.is_empty() || started.elapsed() < PULSE) {
            let next = unwinding_to_error(|| Ok(self.reader.next()))
                .unwrap_or_else(|error| Some(Err(external(error))));
            let is_last = !matches!(next, Some(Ok(_)));
            self.ready.extend(next);
            if is_last {
                break;
            }
        }
    }

    fn take_burst_politely(&mut self, py: Python) {
        py.detach(|| self.take_burst());
        // A stream can end only with a message, of which its reader makes an exception of its own.
        if let Err(signal) = py.check_signals() {
            self.ready =
                [Err(ArrowError::ExternalError(format!("the stream was stopped by {signal}").into()))].into();
        }
    }
}

impl<R: RecordBatchReader + Send> Iterator for Polite<R> {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty() {
            let is_caller = std::thread::current().id() == self.caller;
            if !is_caller || Python::try_attach(|py| self.take_burst_politely(py)).is_none() {
                self.take_burst();
            }
        }
        // The C interface ends a message at a NUL, and its Rust side aborts on one.
        let without_nul = |error: ArrowError| {
            match error {
                ArrowError::ExternalError(error) => error.to_string(),
                other => other.to_string(),
            }
            .replace('\0', "\\0")
        };
        self.ready
            .pop_front()
            .map(|next| next.map_err(|error| ArrowError::ExternalError(without_nul(error).into())))
    }
}

impl<R: RecordBatchReader + Send> RecordBatchReader for Polite<R> {
    fn schema(&self) -> SchemaRef {
        self.reader.schema()
    }
}

pub fn external(error: Error) -> ArrowError {
    ArrowError::ExternalError(error.into())
}
