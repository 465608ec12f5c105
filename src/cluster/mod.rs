//! A check or a conversion that is spread over other machines.
//!
//! This module decides what the tasks are and what they carry. Getting them run, again if a machine
//! dies, is the [`Cluster`]'s business.

mod checking;
mod converting;
mod queue;
mod task;
mod worker;

use crate::Result;
pub(crate) use checking::Checking;
pub use worker::run_task;

/// Waits for the result of a task. If it is dropped, the task is no longer wanted.
pub type Answer = Box<dyn FnOnce() -> Result<Vec<u8>> + Send>;

/// Machines that can call [`run_task`], for [`Check::cluster`](crate::Check::cluster).
///
/// Each needs the same version of loadgate, and must find the files at the same paths. Tasks hold
/// no credentials: a machine reads S3 by its own environment.
pub trait Cluster: Send + Sync {
    /// Has `run_task(&task)` called somewhere. That may happen more than once.
    fn start(&self, task: Vec<u8>) -> Result<Answer>;

    /// How many tasks can run at one time.
    fn slots(&self) -> usize;

    /// The most input for one task. A compressed or transcoded file is never cut.
    fn task_bytes(&self) -> u64 {
        128 << 20
    }
}
