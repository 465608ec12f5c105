//! `loadgate._native`, which the Python package wraps.
//!
//! A call arrives as the command's own arguments, so no option is defined twice.

mod cluster;
mod errors;
mod rejects;
mod report;
mod scan;
mod stream;
mod waiting;

use std::ffi::OsString;
use std::sync::Arc;

use clap::Parser;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::cli::args::{Cli, Command, Reading};
use crate::cli::reading::Ready;
use crate::{Error, Input, Result};
use cluster::PyCluster;
use rejects::Keeper;
use report::Finished;
use waiting::{Flag, interruptibly};

/// The system's allocator gives each batch's memory back to the kernel, and faults it in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{command, report::Finished, run, run_task, scan::Scan};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// The `loadgate` command.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| crate::command(arguments))
}

/// `check`, `split`, `convert`, `load` or `infer`.
#[pyfunction]
fn run(
    py: Python,
    arguments: Vec<OsString>,
    sql: Vec<String>,
    cluster: Option<Bound<PyAny>>,
) -> PyResult<Finished> {
    let (command, flag) = (parse(arguments)?, Flag::default());
    let cluster = cluster.map(|cluster| PyCluster::new(cluster, flag.clone())).transpose()?.map(Arc::new);
    let spread = cluster.clone();
    let finished = interruptibly(py, flag, move |flag| {
        let ready = Arc::new(ready(command, &sql, flag)?);
        let keeper = Keeper::for_command(&ready.command)?;
        let mut check = keeper.watch(ready.check()).interrupt_on(flag.clone());
        check = spread.into_iter().fold(check, |check, cluster| check.cluster(cluster));
        Finished::new(ready.run(check)?, keeper, ready)
    });
    finished.map_err(|error| cluster.and_then(|cluster| cluster.failure()).unwrap_or(error))
}

/// One task of a cluster.
#[pyfunction]
fn run_task<'py>(py: Python<'py>, task: Vec<u8>) -> PyResult<Bound<'py, PyBytes>> {
    Ok(PyBytes::new(py, &py.detach(|| waiting::unwinding_to_error(|| crate::run_task(&task)))?))
}

fn parse(arguments: Vec<OsString>) -> Result<Reading> {
    match Cli::try_parse_from(std::iter::once("loadgate".into()).chain(arguments)).map(|cli| cli.command) {
        Ok(Command::Reading(command)) => Ok(*command),
        Ok(_) => Err(Error::Usage("that command reads no files".into())),
        Err(error) => {
            let text = error.to_string();
            let reason = text.split("\n\n").next().unwrap_or_default();
            Err(Error::Usage(reason.trim_start_matches("error: ").into()))
        }
    }
}

/// The files are listed once, so that a second reading is of the same ones.
fn ready(command: Reading, sql: &[String], flag: &Flag) -> Result<Ready> {
    let named = command.inputs();
    let inputs = (!named.is_empty()).then(|| Input::rereadable(named.into_iter())).transpose()?;
    command.ready(sql, inputs.into_iter().collect(), |check| check.interrupt_on(flag.clone()))
}
