//! Why a check could not run. Bad rows are not errors: they are in the report.

use std::fmt;
use std::io;
use std::path::PathBuf;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A reason why loadgate could not give a verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The SQL is wrong, or asks for something that loadgate cannot rehearse.
    #[error("{}{message}", .place.as_ref().map_or_default(|place| format!("{place}: ")))]
    Sql {
        /// What is wrong, in the warehouse's words where it has some.
        message: String,
        /// Where, if one place is to blame.
        place: Option<SqlPlace>,
    },
    /// An input could not be read.
    #[error("cannot read {name}: {source}")]
    Read {
        /// The input's path or name.
        name: String,
        /// What the system said.
        source: io::Error,
    },
    /// An output could not be written.
    #[error("cannot write {}: {source}", crate::cloud::shown(.path))]
    Write {
        /// The output's path.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// An input shrank or was written to while it was read, so no verdict on it would be true.
    #[error("{name} changed while it was read; check it again once it is complete")]
    Changed {
        /// The input's path or name.
        name: String,
    },
    /// The flag that was given to [`Check::interrupt_on`](crate::Check::interrupt_on) was set.
    #[error("interrupted; nothing was written")]
    Interrupted,
    /// A local warehouse cannot be used, or refuses the request.
    #[error("{0}")]
    Warehouse(String),
    /// A cluster could not run a task.
    #[error("the cluster failed: {0}")]
    Cluster(String),
    /// Rows were handed out, and the warehouse would not keep them after all.
    #[error("the rows so far must be discarded: {0}")]
    Retracted(String),
    /// Values cannot be written as they are.
    #[error("cannot store the rows: {0}")]
    Unstorable(String),
    /// There is no file to check.
    #[error("{0}")]
    NoInput(String),
    /// An option's value cannot be used.
    #[error("{0}")]
    Usage(String),
    /// One of loadgate's checks on itself failed.
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

/// A position in SQL text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SqlPlace {
    /// The file's path, or the option that gave the text.
    pub source: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
}

impl fmt::Display for SqlPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source, self.line, self.column)
    }
}

impl Error {
    pub(crate) fn read(name: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |source| match source.kind() {
            io::ErrorKind::StaleNetworkFileHandle => Self::Changed { name: name.to_string() },
            _ => Self::Read { name: name.to_string(), source },
        }
    }

    pub(crate) fn write(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Write { path: path.into(), source }
    }

    pub(crate) fn unstorable(reason: impl fmt::Display) -> Self {
        Self::Unstorable(reason.to_string())
    }

    /// Whether the warehouse too would fail. SQL that only loadgate refuses says "loadgate cannot".
    #[cfg(feature = "sql")]
    pub(crate) fn is_warehouse_verdict(&self) -> bool {
        matches!(self, Self::Sql { message, .. } if !message.starts_with("loadgate cannot"))
    }

    pub(crate) fn sql(message: impl Into<String>) -> Self {
        Self::Sql { message: message.into(), place: None }
    }
}
