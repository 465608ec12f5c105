//! A warehouse directory that a release with format version 1 wrote must open, whole, in every later release.
//!
//! `tests/data/warehouse_format_1/generate.sh` lists its jobs. The directory and the recorded output are frozen:
//! if a test here fails, fix the code or add a migration.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use loadgate::{JobState, Warehouse};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::{loadgate, run};

const JOB_COUNT: u64 = 20;
const INTERRUPTED_JOB: u64 = 10;
/// It loads from a SELECT, so its rejects are not records of its files.
const TRANSFORM_JOB: u64 = 16;

/// Each table's directory, and its rows.
const TABLES: &[(&str, &[&str])] = &[
    ("CITIES", &[r#""Oslo", 717710"#, r#""Bergen", 291940"#]),
    (
        "DEPOT.INBOUND.PARTS",
        &[r#"1, "nail""#, r#"3, "bolt""#, r#"101, "nail""#, r#"102, "screw""#, r#"7, "inserted""#],
    ),
    (
        "SHOP.SALES.ORDERS",
        &[
            r#"1, "A1", 10.50, 1.5, true, 2026-01-31, 2026-02-01 09:00:00.125000 +00:00, [0, 255], "{"tags":[1,2]}", "web""#,
            r#"2, "A4", 40.00, 4.5, true, 2026-02-13, 2026-02-14 16:30:00.000000 +00:00, [171], "7", "web""#,
            r#"3, "A2", 20.00, 2.5, false, 2026-02-01, null, null, null, "web""#,
            r#"4, "A5", 50.00, 5.5, true, 2026-02-14, null, null, null, "web""#,
        ],
    ),
    ("STOCK", &[r#"1, "café""#, "3, null", r#"11, "washer""#, r#"21, "rivet""#]),
    ("bins", &[r#"1, "nail""#, r#"3, "bolt""#]),
    ("events", &[r#"1, 1.25, "open", 2026-01-05 09:00:00.000000 +00:00"#, r#"3, null, "close", null"#]),
    ("plant.received", &[r#"1, "nail""#, r#"2, "screw""#]),
    ("readings", &[r#"1, 0.5, ""ok""#, r#"3, null, "café""#]),
    ("staging.tools", &[r#"1, "nail""#, r#"3, "bolt""#]),
];

fn get_fixture_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/warehouse_format_1").join(relative_path)
}

/// Returns a temporary directory with a copy of `warehouse/` and `feeds/`.
fn copy_fixture() -> TempDir {
    let directory = TempDir::new().unwrap();
    let root = get_fixture_path("");
    for entry in WalkDir::new(&root) {
        let entry = entry.unwrap();
        let copy = directory.path().join(entry.path().strip_prefix(&root).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::write(copy, fs::read(entry.path()).unwrap()).unwrap();
        }
    }
    directory
}

fn list_sorted(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Returns the rows of `tables/TABLE/*.parquet` as text that does not depend on the width of a column.
fn read_table(directory: &TempDir, table: &str) -> Vec<String> {
    let mut rows = Vec::new();
    for path in list_sorted(&directory.path().join("warehouse/tables").join(table)) {
        let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
        for row in reader.get_row_iter(None).unwrap() {
            let values: Vec<_> = row.unwrap().get_column_iter().map(|(_, value)| value.to_string()).collect();
            rows.push(values.join(", "));
        }
    }
    rows
}

/// Returns the standard output of a command that must exit with `expected_status`.
#[track_caller]
fn run_expecting(expected_status: i32, directory: &TempDir, arguments: &str) -> Vec<u8> {
    let output = loadgate(directory, arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(expected_status), "{arguments}: {output:?}");
    output.stdout
}

fn parse_json_values(text: &[u8]) -> Value {
    serde_json::Deserializer::from_slice(text).into_iter::<Value>().map(Result::unwrap).collect()
}

/// Asserts equality, except that an object in `actual` may have keys that a later release added.
fn assert_contains(actual: &Value, expected: &Value, path: &str) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            for (key, expected) in expected {
                let actual = actual.get(key).unwrap_or_else(|| panic!("{path}.{key} is missing"));
                assert_contains(actual, expected, &format!("{path}.{key}"));
            }
        }
        (Value::Array(actual), Value::Array(expected)) => {
            assert_eq!(actual.len(), expected.len(), "length of {path}");
            for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                assert_contains(actual, expected, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

fn assert_matches_recorded_json(actual: &[u8], file_name: &str) {
    let expected = fs::read(get_fixture_path("expected").join(file_name)).unwrap();
    assert_contains(&parse_json_values(actual), &parse_json_values(&expected), file_name);
}

#[test]
fn history_and_tables_are_read_whole() {
    let directory = copy_fixture();
    assert_matches_recorded_json(&run_expecting(0, &directory, "history --json"), "history.json");
    assert_eq!(list_sorted(&directory.path().join("warehouse/tables")).len(), TABLES.len());
    for (table, expected_rows) in TABLES {
        assert_eq!(read_table(&directory, table), *expected_rows, "{table}");
    }
}

#[test]
fn rejects_and_raw_records_of_every_job_are_read_whole() {
    let directory = copy_fixture();
    let mut rejects = Vec::new();
    let mut records = Vec::new();
    for job in (1..=JOB_COUNT).filter(|&job| job != INTERRUPTED_JOB) {
        rejects.extend(run_expecting(
            0,
            &directory,
            &format!("rejects --job {job} --json --include-settled"),
        ));
        if job != TRANSFORM_JOB {
            records.extend(run_expecting(
                0,
                &directory,
                &format!("rejects --job {job} --raw - --include-settled"),
            ));
        }
    }
    assert_matches_recorded_json(&rejects, "rejects.jsonl");
    let expected_records = fs::read(get_fixture_path("expected/records.txt")).unwrap();
    assert_eq!(records.escape_ascii().to_string(), expected_records.escape_ascii().to_string());
}

#[test]
fn retries_use_the_stored_sql_and_shorthands() {
    // Each input loads as shown only under the options of its job.
    let retries: &[(u64, &[u8], &str, &[&str])] = &[
        (
            1,
            b"header\nA3,30,n/a,no,03/02/2026,n/a,n/a,\"[1,2]\"\n",
            "SHOP.SALES.ORDERS",
            &[r#"5, "A3", 30.00, null, false, 2026-02-03, null, null, "[1,2]", "web""#],
        ),
        (4, b"31,a\n32,b\n33,c\n", "STOCK", &[r#"31, "a""#, r#"32, "b""#, r#"33, "c""#]),
        (5, b"sku;name\nNA;th\xe9\n", "STOCK", &[r#"null, "thé""#]),
        (6, b"NAME,SKU\nspring,12\n", "STOCK", &[r#"12, "spring""#]),
        (7, br#"{"name": "hinge", "sku": 22}"#, "STOCK", &[r#"22, "hinge""#]),
        (12, b"header\n2|2.50|\"a|b\"|\n", "events", &[r#"2, 2.50, "a|b", null"#]),
        (13, b"2,NA,\"h\xe9\n", "readings", &[r#"2, null, ""hé""#]),
        (14, b"2,screw\n", "bins", &[r#"2, "screw""#]),
        (15, b"2, screw \n", "DEPOT.INBOUND.PARTS", &[r#"2, "screw""#]),
        (19, b"2,\"screw\"\n", "staging.tools", &[r#"2, "screw""#]),
    ];
    let directory = copy_fixture();
    for &(job, input, table, added_rows) in retries {
        let mut expected_rows = read_table(&directory, table);
        expected_rows.extend(added_rows.iter().copied().map(String::from));
        fs::write(directory.path().join("retry"), input).unwrap();
        run_expecting(0, &directory, &format!("load --retry {job} retry"));
        assert_eq!(read_table(&directory, table), expected_rows, "retry of job {job}");
    }
    let history = Warehouse::at(directory.path().join("warehouse")).history().unwrap();
    assert_eq!(history.len(), JOB_COUNT as usize + retries.len());
    // The retries of these jobs have other values in fields that were valid, so they are not the missing rows.
    let owing = history.iter().filter(|job| job.rows_owed > 0).map(|job| job.id);
    assert_eq!(Vec::from_iter(owing), [1, 4, 12, 13]);
    assert_eq!(history[INTERRUPTED_JOB as usize - 1].state, JobState::Interrupted);
}

#[test]
fn reading_changes_nothing_and_the_migration_keeps_what_is_owed() {
    let directory = copy_fixture();
    let read_ledger = || fs::read(directory.path().join("warehouse/ledger.sqlite")).unwrap();
    let original = read_ledger();
    let outstanding = run_expecting(0, &directory, "rejects --job all --json");
    assert!(read_ledger() == original);
    run_expecting(0, &directory, "rejects --job 3 --write-off");
    assert!(read_ledger() != original);
    assert_matches_recorded_json(&run_expecting(0, &directory, "history --json"), "history.json");
    assert_eq!(run_expecting(0, &directory, "rejects --job all --json"), outstanding);
    let of_first_job = run_expecting(0, &directory, "rejects --job 1 --json");
    assert_eq!(of_first_job, run_expecting(0, &directory, "rejects --job 2 --json"));
    assert_eq!(parse_json_values(&of_first_job).as_array().unwrap().len(), 1);
}

#[test]
fn retries_use_the_stored_error_limits() {
    // Without its stored shorthand, each of these dialects aborts at the first error.
    let retries = [(12, "header\nx|||\n2|\"a|\n"), (13, "x,1,a\ny,1,a\n"), (14, "x,a\ny,b\n")];
    let directory = copy_fixture();
    let warehouse = Warehouse::at(directory.path().join("warehouse"));
    for (job, input) in retries {
        let load = warehouse.job(Some(job)).unwrap().load().build().unwrap();
        let report = load.check([loadgate::Input::bytes("retry", input.as_bytes())]).run().unwrap();
        assert_eq!((report.abort, report.totals.rows_rejected), (None, 2), "job {job}");
    }
}

#[test]
fn stored_file_hashes_prevent_a_repeated_retry() {
    let directory = copy_fixture();
    let (status, _, error) = run(&mut loadgate(&directory, "load --retry 1 feeds/orders.retry.csv"));
    assert!(status == 2 && error.contains("by job 2"), "{error}");
}

#[cfg(feature = "sql")]
mod scripts {
    use serde_json::json;

    use super::*;

    /// Runs `script`, and returns the rows of its last statement.
    #[track_caller]
    fn query_rows(directory: &TempDir, dialect: &str, script: &str) -> Value {
        let arguments = format!("sql --json --map s3://feeds=feeds --dialect {dialect} -c");
        let (status, output, error) = run(loadgate(directory, &arguments).arg(script));
        assert_eq!(status, 0, "{script}: {output}{error}");
        serde_json::from_str::<Value>(output.lines().last().unwrap()).unwrap()["rows"].take()
    }

    #[test]
    fn every_table_can_be_queried() {
        let directory = copy_fixture();
        for (dialect, table, row_count) in [
            ("snowflake", "cities", 2),
            ("snowflake", "stock", 4),
            ("snowflake", "shop.sales.orders", 4),
            ("snowflake", "depot.inbound.parts", 5),
            ("snowflake", "depot.inbound.scratch", 0),
            ("snowflake", r#"depot.inbound."Unused Table""#, 0),
            ("redshift", "events", 2),
            ("redshift", "staging.tools", 2),
            ("matrixone", "readings", 2),
            ("matrixone", "bins", 2),
            ("matrixone", "plant.supply", 2),
            ("matrixone", "plant.received", 2),
        ] {
            let rows = query_rows(&directory, dialect, &format!("SELECT * FROM {table}"));
            assert_eq!(rows.as_array().unwrap().len(), row_count, "{table}");
        }
    }

    #[test]
    fn stages_formats_procedures_and_altered_tables_are_usable() {
        let directory = copy_fixture();
        let query =
            |script| query_rows(&directory, "snowflake", &format!("USE SCHEMA depot.inbound; {script}"));
        assert_eq!(query("SELECT $2 FROM @inbox/stock.csv"), json!([["nail"], ["screw"], ["bolt"]]));
        assert_eq!(query("CALL load_parts('@inbox/later')"), json!([["Loaded @inbox/later"]]));
        // The stage's file format trims the value, and only the altered column is long enough for it.
        fs::write(directory.path().join("feeds/long.csv"), "9,  more than eight \n").unwrap();
        let script = "COPY INTO parts FROM @supplier/long.csv; SELECT sku, name FROM parts WHERE sku IN (2, 9) ORDER BY sku";
        assert_eq!(query(script), json!([["2", "screw"], ["9", "more than eight"]]));
    }
}
