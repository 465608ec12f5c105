//! Where rows go: each file here is one [`Route`](crate::engine::segment::Route).

mod rejects;
mod split;
mod stream;
mod survey;
mod typed;
mod verbatim;

use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::column::TextFormat;
use crate::sink::{Container, Packing};
use crate::{Error, Result};
pub use rejects::{OnReject, RejectCallback, RejectsFile};
pub use split::Split;
pub use stream::Stream;
pub use survey::Survey;
pub use typed::TypedFile;
pub use verbatim::{Framing, Verbatim};

/// A format that rows or rejects are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FileFormat {
    /// Parquet, compressed with Snappy.
    Parquet,
    /// The Arrow IPC file format.
    Arrow,
    /// A JSON object on each line.
    JsonLines,
    /// Comma-separated, with a header.
    Csv,
}

impl FromStr for FileFormat {
    type Err = Error;

    /// From a file name's usual extension.
    fn from_str(name: &str) -> Result<Self> {
        match &*name.to_lowercase() {
            "parquet" => Ok(Self::Parquet),
            "arrow" | "feather" | "ipc" => Ok(Self::Arrow),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "csv" => Ok(Self::Csv),
            _ => Err(Error::Usage("the format must be parquet, arrow, jsonl or csv".into())),
        }
    }
}

impl FileFormat {
    /// By the name's ending, unless one is stated. Standard output takes JSON lines.
    pub(crate) fn of(path: &Path, stated: Option<Self>) -> Result<Self> {
        let (packing, extension) = Packing::of(path);
        let format =
            stated.or(extension.parse().ok()).or((path == Path::new("-")).then_some(Self::JsonLines));
        format
            .filter(|format| packing.codec.is_none() || matches!(format.family(), Family::Text(_)))
            .ok_or_else(|| {
                Error::Usage(format!(
                    "{}: the name must end in .jsonl or .csv, perhaps compressed, or in .parquet or .arrow",
                    crate::cloud::shown(path)
                ))
            })
    }

    fn family(self) -> Family {
        match self {
            Self::Parquet => Family::Columnar(Container::Parquet),
            Self::Arrow => Family::Columnar(Container::Arrow),
            Self::JsonLines => Family::Text(TextFormat::JsonLines),
            Self::Csv => Family::Text(TextFormat::Csv),
        }
    }
}

#[derive(Clone, Copy)]
enum Family {
    Text(TextFormat),
    Columnar(Container),
}
