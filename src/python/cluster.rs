//! A cluster that Python reaches: an object with `slots`, `task_bytes`, `start(task)` and
//! `poll(future, seconds)`.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::waiting::{Flag, PULSE};
use crate::sync::lock;
use crate::{Answer, Cluster, Error, Result};

pub struct PyCluster {
    link: Arc<Link>,
    slots: usize,
    task_bytes: u64,
}

struct Link {
    cluster: Py<PyAny>,
    flag: Flag,
    /// The first exception, which is raised again as it was.
    failure: Mutex<Option<PyErr>>,
}

impl Link {
    fn call<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
        if self.flag.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        Python::try_attach(|py| call(self.cluster.bind(py))).ok_or(Error::Interrupted)?.map_err(|error| {
            lock(&self.failure).get_or_insert(error);
            Error::Cluster("a task raised an exception".into())
        })
    }
}

impl PyCluster {
    pub fn new(cluster: Bound<PyAny>, flag: Flag) -> PyResult<Self> {
        Ok(Self {
            slots: cluster.getattr("slots")?.extract()?,
            task_bytes: cluster.getattr("task_bytes")?.extract()?,
            link: Link { cluster: cluster.unbind(), flag, failure: Mutex::default() }.into(),
        })
    }

    pub fn failure(&self) -> Option<PyErr> {
        lock(&self.link.failure).take()
    }
}

impl Cluster for PyCluster {
    fn start(&self, task: Vec<u8>) -> Result<Answer> {
        let link = self.link.clone();
        let future = link.call(|cluster| {
            Ok(cluster.call_method1("start", (PyBytes::new(cluster.py(), &task),))?.unbind())
        })?;
        Ok(Box::new(move || {
            loop {
                let poll = |cluster: &Bound<PyAny>| {
                    cluster.call_method1("poll", (&future, 4.0 * PULSE.as_secs_f64()))?.extract()
                };
                if let Some(answer) = link.call(poll)? {
                    return Ok(answer);
                }
            }
        }))
    }

    fn slots(&self) -> usize {
        self.slots
    }

    fn task_bytes(&self) -> u64 {
        self.task_bytes
    }
}
