//! Long work without the GIL, and with an ear for Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use pyo3::prelude::*;

use crate::sync::lock;
use crate::{Error, Result};

/// How often Python gets to run its signal handlers.
pub const PULSE: Duration = Duration::from_millis(50);
/// For interrupted work to take its files away. Work that waits for a pipe or the network takes
/// longer, and is left to end by itself.
const GRACE: Duration = Duration::from_secs(2);
/// What a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Set once the work is to stop.
pub type Flag = Arc<AtomicBool>;

/// Only the calling thread can run signal handlers, so the work gets another.
pub fn interruptibly<T: Send + 'static>(
    py: Python,
    flag: Flag,
    work: impl FnOnce(&Flag) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let ((sender, result), own_flag) = (mpsc::sync_channel(1), flag.clone());
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || sender.send(unwinding_to_error(|| work(&own_flag))).ok())?;
    let result = Mutex::new(result);
    let wait = |time| py.detach(|| lock(&result).recv_timeout(time));
    loop {
        if let Ok(done) = wait(PULSE) {
            return Ok(done?);
        }
        if let Err(signal) = py.check_signals() {
            flag.store(true, Relaxed);
            wait(GRACE).ok();
            return Err(signal);
        }
    }
}

/// A panic must not reach the interpreter, or a C library that reads a stream.
pub fn unwinding_to_error<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::Internal("a thread panicked".into())))
}
