//! Locks and parallel loops.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use crate::{Error, Result};

/// Ignores poisoning: a run that has panicked fails anyway, and its other threads must end.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn unlocked<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Applies `operation` to `items`, with at least `min_items_per_task` in each parallel task.
///
/// It starts its own threads, because a forked process has none of those of rayon's global pool.
pub fn map_in_parallel<T: Sync, U: Send>(
    items: &[T],
    min_items_per_task: usize,
    operation: impl Fn(&T) -> Result<U> + Sync + Send,
) -> Result<Vec<U>> {
    if items.len() < 2 * min_items_per_task {
        return items.iter().map(operation).collect();
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .build()
        .map_err(|error| Error::Usage(format!("cannot start threads: {error}")))?;
    pool.install(|| items.par_iter().with_min_len(min_items_per_task).map(operation).collect())
}
