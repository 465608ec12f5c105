//! The property that SIMD level, chunk size and thread count change no report, reject or output.

use std::cell::OnceCell;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use loadgate::{Check, Error, Input, Load, Report, Simd};
use tempfile::TempDir;

use super::{Scenario, observe};

/// The settings that must not change a result.
#[derive(Clone, Copy, Debug)]
pub struct Execution {
    pub simd: Simd,
    pub chunk_bytes: usize,
    pub threads: usize,
}

impl Execution {
    /// The execution that defines the expected result.
    const REFERENCE: Self = Self::serial(Simd::SCALAR);

    /// One thread, and one chunk for each file.
    pub const fn serial(simd: Simd) -> Self {
        Self { simd, chunk_bytes: 1 << 20, threads: 1 }
    }

    pub fn apply(self, check: Check) -> Check {
        check.simd(self.simd).chunk_bytes(self.chunk_bytes).threads(self.threads)
    }
}

/// The settings that are part of a result, and so are equal in all runs that are compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub row_limit: Option<u64>,
    /// Applies to `check` only.
    pub fail_fast: bool,
    /// Applies to `convert` only.
    pub error_columns: bool,
    /// Tries fixes for each cause, which takes several times as long as the check.
    pub advice: bool,
}

/// A scenario whose SQL is parsed once for all of its runs.
pub struct Comparison<'a> {
    pub scenario: &'a Scenario,
    pub options: Options,
    load: Load,
    directory: OnceCell<TempDir>,
}

impl<'a> Comparison<'a> {
    pub fn new(scenario: &'a Scenario, options: Options) -> Self {
        let mut builder = Load::builder().dialect(scenario.dialect).sql(&scenario.sql);
        let directory = OnceCell::new();
        if let Some(json_paths) = &scenario.json_paths {
            let path = directory.get_or_init(create_directory).path();
            fs::write(path.join("paths"), json_paths).unwrap();
            builder = builder.map("s3://b", path);
        }
        Self { scenario, options, load: builder.build().unwrap(), directory }
    }

    /// Returns a path in the temporary directory, which the first call creates.
    pub fn get_path(&self, file_name: &str) -> PathBuf {
        self.directory.get_or_init(create_directory).path().join(file_name)
    }

    pub fn create_check(&self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Check<'static> {
        let mut check = self.load.check(inputs);
        if let Some(row_limit) = self.options.row_limit {
            check = check.rows(row_limit);
        }
        if !self.options.advice {
            check = check.max_advised(0);
        }
        check
    }

    fn create_memory_check(&self, execution: Execution) -> Check<'static> {
        let inputs = self.scenario.files.iter().map(|file| Input::bytes("feed", &file[..]));
        execution.apply(self.create_check(inputs))
    }

    /// Compares the report and the rejects of each execution with those of the scalar code.
    pub fn assert_checks_agree(&self, executions: &[Execution]) {
        let create_check = |execution| self.create_memory_check(execution).fail_fast(self.options.fail_fast);
        let expected = observe(create_check(Execution::REFERENCE));
        for &execution in executions {
            expected.assert_same(&observe(create_check(execution)), execution);
            // Without a consumer of rejects, workers record only the first few of each cause.
            let report = create_check(execution).run().unwrap();
            assert_eq!(expected.report, report, "without a reject callback, {execution:?}");
        }
    }

    /// Compares the rows that `convert` writes in each execution with those of the scalar code.
    pub fn assert_conversions_agree(&self, executions: &[Execution]) {
        let (report, expected) = self.convert(self.create_memory_check(Execution::REFERENCE));
        let row_count = count_json_lines(expected.as_deref().unwrap_or_default());
        if let Some(report) = report
            && report.files.iter().all(|file| file.rows_parsed > 0)
            && report.abort.is_none()
        {
            let totals = report.totals;
            assert_eq!(row_count, if self.options.error_columns { totals.rows } else { totals.rows_loaded });
        }
        for &execution in executions {
            let (_, actual) = self.convert(self.create_memory_check(execution));
            assert_same_output(&expected, &actual, execution);
        }
    }

    /// Compares the records that `split` writes in each execution with those of the scalar code.
    pub fn assert_splits_agree(&self, executions: &[Execution]) {
        let [expected_good, expected_bad] = self.split(Execution::REFERENCE);
        for &execution in executions {
            let [good, bad] = self.split(execution);
            assert_same_output(&expected_good, &good, execution);
            assert_same_output(&expected_bad, &bad, execution);
        }
    }

    /// Checks the good file of `split` with the same load, and the Parquet of `convert` with the same table.
    pub fn assert_outputs_load(&self) {
        let execution = Execution::serial(Simd::default());
        if let [Some(good), _] = self.split(execution) {
            let observed = observe(self.create_check([Input::bytes("good", good)]));
            assert_eq!(observed.rejects, [], "the good file of split");
        }
        let path = self.get_path("rows.parquet");
        let report = match self.create_memory_check(execution).convert(&path) {
            Err(Error::Unstorable(_)) => return,
            result => result.unwrap(),
        };
        let Some(parquet) = take_file(&path) else { return };
        let sql = self.scenario.sql.replace("EXTERNAL ", "");
        let table = sql.split([';']).next().and_then(|table| table.split(" INFILE").next()).unwrap();
        // Parquet holds a document as a string, which Snowflake does not cast to OBJECT.
        if !table.contains("OBJECT") {
            let load = Load::builder().dialect(self.scenario.dialect).sql(table).build().unwrap();
            let observed = observe(load.check([Input::bytes("rows", parquet)]).max_advised(0));
            assert_eq!(observed.rejects, [], "the Parquet of convert");
            assert_eq!(observed.report.totals.rows_loaded, report.totals.rows_loaded);
        }
    }

    /// Returns the report, and the rows as JSON lines unless the statement aborts. There is no report if a value
    /// loads that no output can hold.
    pub fn convert(&self, check: Check) -> (Option<Report>, Option<Vec<u8>>) {
        let path = self.get_path("rows.jsonl");
        match check.error_columns(self.options.error_columns).convert(&path) {
            Err(Error::Unstorable(_)) => (None, None),
            report => (Some(report.unwrap()), take_file(&path)),
        }
    }

    /// Returns the good file and the bad file.
    fn split(&self, execution: Execution) -> [Option<Vec<u8>>; 2] {
        let good_path = self.get_path("good");
        let bad_path = self.get_path("bad");
        if let Err(error) = self.create_memory_check(execution).split(Some(&good_path), Some(&bad_path)) {
            assert!(error.to_string().contains("differ in their headers"), "{error}");
        }
        [take_file(&good_path), take_file(&bad_path)]
    }
}

fn create_directory() -> TempDir {
    TempDir::new().unwrap()
}

/// Reads and removes the file at `path`. Returns `None` if it does not exist.
fn take_file(path: &Path) -> Option<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        result => {
            fs::remove_file(path).unwrap();
            Some(result.unwrap())
        }
    }
}

/// Panics if a line of `text` is not valid JSON.
pub fn count_json_lines(text: &[u8]) -> u64 {
    let mut line_count = 0;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let parsed = serde_json::from_slice::<serde::de::IgnoredAny>(line);
        assert!(parsed.is_ok(), "invalid JSON: {}", line.escape_ascii());
        line_count += 1;
    }
    line_count
}

/// Panics with the first line that differs.
#[track_caller]
pub fn assert_same_output(expected: &Option<Vec<u8>>, actual: &Option<Vec<u8>>, execution: Execution) {
    if expected == actual {
        return;
    }
    let split_lines = |output: &Option<Vec<u8>>| -> Vec<String> {
        let lines = output.iter().flat_map(|bytes| bytes.split(|&byte| byte == b'\n'));
        lines.map(|line| line.escape_ascii().to_string()).collect()
    };
    let expected = split_lines(expected);
    let actual = split_lines(actual);
    let index = expected.iter().zip(&actual).take_while(|(expected, actual)| expected == actual).count();
    panic!(
        "line {} differs, {execution:?}\nexpected: {:?}\n  actual: {:?}",
        index + 1,
        expected.get(index),
        actual.get(index)
    );
}
