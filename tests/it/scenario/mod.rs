//! Generated loads and files, and the properties that must hold for all of them. The property tests and
//! the whole-run fuzz targets both use this module.

pub mod cluster;
pub mod delimited;
pub mod differential;
pub mod documents;
mod values;

use std::fmt;

use arbitrary::{Result, Unstructured};
use loadgate::{Check, Dialect, Reject, Report};

/// All that a caller can see of a check.
pub struct Observed {
    pub report: Report,
    pub rejects: Vec<Reject>,
}

pub fn observe(check: Check) -> Observed {
    let mut rejects = Vec::new();
    let report = check.on_reject(|reject| rejects.push(reject.clone())).run().unwrap();
    Observed { report, rejects }
}

impl Observed {
    #[track_caller]
    pub fn assert_same(&self, actual: &Self, context: impl fmt::Debug) {
        for (expected, actual) in self.rejects.iter().zip(&actual.rejects) {
            assert_eq!(expected, actual, "{context:?}");
        }
        assert_eq!(self.rejects.len(), actual.rejects.len(), "{context:?}");
        assert_eq!(self.report, actual.report, "{context:?}");
    }
}

/// The SQL of a load, and files for it.
#[derive(Default)]
pub struct Scenario {
    pub dialect: Dialect,
    pub sql: String,
    /// The content of `s3://b/paths`, if `sql` names that JSONPaths file.
    pub json_paths: Option<String>,
    pub files: Vec<Vec<u8>>,
}

impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {} {:?}", self.dialect, self.sql, self.json_paths)?;
        self.files.iter().try_for_each(|file| writeln!(f, "b\"{}\"", file.escape_ascii()))
    }
}

impl Scenario {
    pub fn new(u: &mut Unstructured) -> Result<Self> {
        u.choose(&[delimited::snowflake, delimited::redshift, delimited::matrixone, documents::any])?(u)
    }
}
