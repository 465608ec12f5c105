//! Typed rows to a channel, as Arrow batches.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::SyncSender;

use arrow_array::RecordBatch;

use crate::engine::rows::Extras;
use crate::engine::segment::{Parcel, Route, Step};
use crate::{Error, Result};

pub struct Stream {
    extras: Extras,
    batches: SyncSender<RecordBatch>,
    /// Since the latest checkpoint.
    has_sent: AtomicBool,
}

impl Stream {
    pub fn new(extras: Extras, batches: SyncSender<RecordBatch>) -> Self {
        Self { extras, batches, has_sent: false.into() }
    }
}

impl Route for Stream {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let mut batches = Vec::new();
        parcel.batches(self.extras, &mut |batch| {
            parcel.job.plan.to_arrow(batch).map(|batch| batches.push(batch))
        })?;
        Ok(Box::new(move || {
            self.has_sent.fetch_or(!batches.is_empty(), Relaxed);
            batches.into_iter().try_for_each(|batch| self.batches.send(batch)).map_err(|_| Error::Interrupted)
        }))
    }

    fn checkpoint(&self) -> Result<()> {
        self.has_sent.store(false, Relaxed);
        Ok(())
    }

    fn roll_back(&self) -> Result<()> {
        if self.has_sent.load(Relaxed) {
            Err(Error::Retracted("a file fails after some of its rows were read".into()))
        } else {
            Ok(())
        }
    }
}
