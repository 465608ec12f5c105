//! A case is written once, and run under every configuration.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use loadgate::{Dialect, Input, Load, Reject, Report, Simd};
use tempfile::TempDir;

use crate::scenario::{Observed, observe};

pub const QUOTED: &str = "FIELD_OPTIONALLY_ENCLOSED_BY = '\"'";

/// A load into `t (columns)` with these format and copy options. It goes on after an error, unless
/// they say otherwise.
pub fn load(columns: &str, options: &str) -> Load {
    let sql = format!("CREATE TABLE t ({columns}); COPY INTO t FROM @s ON_ERROR = CONTINUE");
    Load::builder().sql(sql).with(options).build().unwrap()
}

/// The same for Redshift.
pub fn redshift(columns: &str, options: &str) -> Load {
    let sql = format!("CREATE TABLE t ({columns}); COPY t FROM 's3://b/' IGNOREALLERRORS {options}");
    Load::builder().dialect(Dialect::Redshift).sql(sql).build().unwrap()
}

pub fn check(columns: &str, options: &str, data: impl AsRef<[u8]>) -> Observed {
    check_load(&load(columns, options), &[data.as_ref()])
}

/// The files are called `0.csv`, `1.csv` and so on.
pub fn check_load(load: &Load, files: &[&[u8]]) -> Observed {
    let inputs = || files.iter().enumerate().map(|(n, data)| Input::bytes(format!("{n}.csv"), *data));
    let exact = observe(load.check(inputs()).simd(Simd::SCALAR).threads(1));
    let small = 1 + files.iter().map(|data| data.len()).sum::<usize>() / 40;
    for (name, simd) in Simd::available() {
        exact.assert_same(&observe(load.check(inputs()).simd(simd)), name);
    }
    for chunk_bytes in [small, 7 * small] {
        exact.assert_same(&observe(load.check(inputs()).threads(3).chunk_bytes(chunk_bytes)), "small chunks");
    }
    exact
}

impl Observed {
    /// Rows parsed, loaded and rejected in the first file.
    pub fn counts(&self) -> (u64, u64, u64) {
        let file = &self.report.files[0];
        (file.rows_parsed, file.rows_loaded, file.errors_seen)
    }

    pub fn errors(&self) -> Vec<&str> {
        self.rejects.iter().map(|reject| &*reject.error).collect()
    }

    pub fn only_reject(&self) -> &Reject {
        assert_eq!(self.rejects.len(), 1, "{:#?}", self.rejects);
        &self.rejects[0]
    }

    pub fn rejected_lines(&self) -> Vec<u64> {
        self.rejects.iter().filter_map(|reject| reject.record_line).collect()
    }
}

/// What a reject says, and where it points: line and character.
pub fn said(reject: &Reject) -> (&str, u64, i64) {
    (&reject.error, reject.line.unwrap(), reject.character.unwrap())
}

pub fn warning_kinds(report: &Report) -> Vec<&str> {
    report.warnings.iter().map(|warning| warning.kind).collect()
}

/// A temporary folder with these files.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// Returns the sorted names in `directory`, or none if it does not exist.
pub fn list_names(directory: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The command, run in `folder`. The arguments are split at spaces.
pub fn loadgate(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_loadgate"));
    command.current_dir(folder).env_clear().args(arguments.split_whitespace());
    command
}

/// Its status, standard output and standard error.
pub fn run(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}
