//! What each warehouse calls the parts of a result.

use crate::{Dialect, Status};

pub struct Terms {
    /// The headings of the grid of files. An empty one is left out.
    pub grid: [&'static str; 6],
    pub column: &'static str,
    pub code: &'static str,
    /// For a file that loads whole, in part, and not at all.
    statuses: [&'static str; 3],
}

impl Terms {
    pub fn of(dialect: &str) -> Self {
        match dialect.parse() {
            Ok(Dialect::Redshift) => Self {
                grid: ["file_name", "status", "lines_scanned", "loaded_rows", "MAXERROR", "error_count"],
                column: "colname",
                code: "err_code",
                statuses: ["completed", "completed with errors", "aborted"],
            },
            Ok(Dialect::MatrixOne) => Self {
                grid: ["file", "status", "records", "rows", "", "bad records"],
                column: "column",
                code: "code",
                statuses: ["read", "read with errors", "failed"],
            },
            _ => Self {
                grid: ["file", "status", "rows_parsed", "rows_loaded", "error_limit", "errors_seen"],
                column: "column",
                code: "code",
                statuses: ["LOADED", "PARTIALLY_LOADED", "LOAD_FAILED"],
            },
        }
    }

    pub fn status(&self, status: Status) -> &'static str {
        match status {
            Status::Loaded => self.statuses[0],
            Status::PartiallyLoaded => self.statuses[1],
            Status::LoadFailed => self.statuses[2],
            _ => "LOAD_SKIPPED",
        }
    }
}
