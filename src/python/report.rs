//! A finished run, as Python holds it.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::rejects::{self, Keeper, Rejects};
use super::stream::export;
use super::waiting::{Flag, interruptibly};
use crate::cli::page::Page;
use crate::cli::reading::Ready;
use crate::cli::terminal::View;
use crate::{Error, Report, Result};

#[pyclass(frozen, module = "loadgate._native")]
#[derive(Clone)]
pub struct Finished(Arc<(Report, Mutex<Rejects>)>);

impl Finished {
    pub fn new(report: Report, keeper: Arc<Keeper>, ready: Arc<Ready>) -> Result<Self> {
        let rejects = Rejects::new(keeper, &report, ready)?;
        Ok(Self((report, rejects.into()).into()))
    }
}

#[pymethods]
impl Finished {
    fn json(&self) -> PyResult<String> {
        Ok(serde_json::to_string(&self.0.0).map_err(Error::unstorable)?)
    }

    fn text(&self) -> String {
        let view = View { report: &self.0.0, rejects_file: None, page: None };
        anstream::adapter::strip_str(&view.to_string()).to_string()
    }

    fn html(&self) -> String {
        Page { report: &self.0.0, mask: false }.to_string()
    }

    fn reject_count(&self) -> u64 {
        rejects::count(&self.0.0)
    }

    fn rejects<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let run = self.0.clone();
        let open = move |flag: &Flag| Rejects::open(&run.1, &run.0, |check| check.interrupt_on(flag.clone()));
        export(py, interruptibly(py, Flag::default(), open)?)
    }
}
