//! Errors as the package's exceptions.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::Error;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let class = match &error {
            Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
            Error::Sql { .. } => "SqlError",
            Error::Usage(_) => "UsageError",
            Error::NoInput(_) => "NoInputError",
            Error::Read { source, .. } if source.kind() == std::io::ErrorKind::NotFound => "NoInputError",
            Error::Read { .. } | Error::Write { .. } => "FileError",
            Error::Changed { .. } => "ChangedError",
            _ => "Error",
        };
        Python::attach(|py| {
            let raised = py
                .import("loadgate._errors")
                .and_then(|errors| errors.call_method1(class, (error.to_string(),)));
            raised.map_or_else(|failure| failure, Self::from_value)
        })
    }
}
