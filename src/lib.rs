//! Rehearse a warehouse bulk load offline.
//!
//! A [`Load`] is the `CREATE TABLE` and `COPY` that you already have. A [`Check`] runs it against
//! files. The [`Report`] says what the warehouse would do, in its own words. The same scan can route
//! the rows: to files, to Arrow [`Batches`], or into a local [`Warehouse`].
//!
//! ```
//! use loadgate::{Input, Load, Outcome};
//!
//! let load = Load::from_sql(
//!     "CREATE TABLE sales (id INT, amount NUMBER(10,2));
//!      COPY INTO sales FROM @feeds FILE_FORMAT = (SKIP_HEADER = 1) ON_ERROR = CONTINUE;",
//! )?;
//! let feed = Input::bytes("sales.csv", &b"id,amount\n1,9.50\n2,free\n"[..]);
//!
//! let mut errors = Vec::new();
//! let report = load.check([feed]).on_reject(|reject| errors.push(reject.error.clone())).run()?;
//!
//! assert_eq!(report.outcome, Outcome::Partial);
//! assert_eq!(report.files[0].rows_loaded, 1);
//! assert_eq!(errors, ["Numeric value 'free' is not recognized"]);
//! # Ok::<(), loadgate::Error>(())
//! ```
//!
//! Bad rows are results. An [`Error`] means that there is no verdict at all.

mod advice;
mod check;
mod cli;
mod cloud;
mod cluster;
mod column;
mod dialect;
mod engine;
mod error;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod infer;
mod load;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "sql")]
mod query;
mod route;
mod scan;
mod screen;
#[cfg(feature = "sql")]
mod script;
mod sink;
mod source;
mod sync;
mod temporary;
mod value;
mod warehouse;

pub use arrow_array;
pub use arrow_schema;
pub use check::{Batches, Check};
#[doc(hidden)]
pub use cli::command;
pub use cluster::{Answer, Cluster, run_task};
pub use dialect::Dialect;
pub use engine::report::{
    Cause, Example, FileReport, FileSurvey, Outcome, Output, Report, Status, Totals, Warning,
};
pub use engine::{Progress, Simd};
pub use error::{Error, Result, SqlPlace};
pub use infer::Inferred;
pub use load::{Load, LoadBuilder};
pub use route::FileFormat;
#[cfg(feature = "sql")]
pub use script::{Grid, Session};
pub use sink::{RawRecord, Reject};
pub use source::Input;
pub use warehouse::{Job, JobFile, JobState, Outstanding, Warehouse};
