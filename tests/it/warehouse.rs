//! Recorded loads, their rejects, and repairs.

use std::fs;
use std::path::Path;

use loadgate::arrow_array::cast::AsArray;
use loadgate::arrow_array::types::Int64Type;
use loadgate::{JobState, Warehouse};
use tempfile::TempDir;

use crate::convert::read_parquet;
use crate::support::{folder, loadgate, run};

const SQL: &str = "CREATE TABLE t (id INT IDENTITY, n INT, s VARCHAR(3) DEFAULT 'x');
    COPY INTO t (n, s) FROM 's3://b/' CREDENTIALS = (AWS_SECRET_KEY = 'hunter2') FILE_FORMAT = (SKIP_HEADER = 1 FIELD_DELIMITER = ';') ON_ERROR = CONTINUE";

fn files() -> TempDir {
    folder(&[("t.sql", SQL), ("feed.csv", "n;s\n1;a\nx;b\n3;long\n4;d")])
}

/// The values of a column of integers, over all files of the only table.
pub fn column(files: impl AsRef<Path>, name: &str) -> Vec<i64> {
    let tables = fs::read_dir(files.as_ref().join("warehouse/tables")).into_iter().flatten();
    let mut paths: Vec<_> = tables
        .flat_map(|table| fs::read_dir(table.unwrap().path()).unwrap())
        .map(|file| file.unwrap().path())
        .collect();
    paths.sort();
    paths
        .iter()
        .flat_map(read_parquet)
        .flat_map(|batch| batch[name].as_primitive::<Int64Type>().values().to_vec())
        .collect()
}

pub fn owed(files: &TempDir) -> Vec<u64> {
    Warehouse::at(files.path().join("warehouse")).history().unwrap().iter().map(|job| job.rows_owed).collect()
}

#[test]
fn from_a_partial_load_to_nothing_owed() {
    let files = files();
    let command = |arguments: &str| run(&mut loadgate(&files, arguments));
    assert_eq!(command("load feed.csv -s t.sql --rejects direct.jsonl").0, 3);
    fs::remove_file(files.path().join("feed.csv")).unwrap();
    assert_eq!(command("rejects --json").1, fs::read_to_string(files.path().join("direct.jsonl")).unwrap());
    assert_eq!(command("rejects --job 1 --raw -").1, "n;s\nx;b\n3;long\n");

    fs::write(files.path().join("mended.csv"), "n;s\n2;b\n3;long\n").unwrap();
    assert_eq!((command("load --retry last mended.csv").0, owed(&files)), (3, vec![1, 0]));
    assert!(command("load --retry 1 mended.csv").2.contains("already loaded, by job 2"));
    fs::write(files.path().join("mended.csv"), "n;s\n2;b\n3;c\n").unwrap();
    assert!(command("load --retry 1 mended.csv").2.contains("repeats 1 row that job 2 has loaded"));
    fs::write(files.path().join("mended.csv"), "n;s\n3;c\n").unwrap();
    assert_eq!((command("load --retry 2 mended.csv -s t.sql").0, owed(&files)), (0, vec![0; 4]));
    assert_eq!((column(&files, "N"), column(&files, "ID")), (vec![1, 4, 2, 3], vec![1, 2, 3, 4]));
    assert!(command("history").1.starts_with("4 jobs loaded 4 rows, with 0 rows still owed."));
    assert!(
        !String::from_utf8_lossy(&fs::read(files.path().join("warehouse/ledger.sqlite")).unwrap())
            .contains("hunter2")
    );
}

#[test]
fn snowflake_skips_a_file_unless_it_changed_or_is_forced() {
    let files = files();
    let load = |more: &str| run(&mut loadgate(&files, &format!("load feed.csv -s t.sql {more}")));
    load("");
    let (status, report, _) = load("");
    assert!(
        status == 0 && report.contains("LOAD_SKIPPED") && report.contains("still owes 2 rows"),
        "{report}"
    );
    assert!(load("--force").1.contains("its rows are repeated"));
    fs::write(files.path().join("feed.csv"), "n;s\n5;e\n").unwrap();
    load("");
    assert_eq!(column(&files, "N"), [1, 4, 1, 4, 5]);
}

#[test]
fn redshift_loads_a_file_each_time() {
    let files =
        folder(&[("t.sql", "CREATE TABLE t (n INT); COPY t FROM 's3://b/' CSV"), ("feed.csv", "1\n")]);
    for more in ["", "", "--with NOLOAD"] {
        assert_eq!(
            run(&mut loadgate(&files, &format!("load feed.csv -s t.sql --dialect redshift {more}"))).0,
            0
        );
    }
    assert_eq!(column(&files, "n"), [1, 1]);
}

#[test]
fn an_aborted_job_loads_nothing_and_keeps_its_rejects() {
    let files = files();
    assert_eq!(run(&mut loadgate(&files, "load feed.csv -s t.sql --on-error abort")).0, 1);
    let warehouse = Warehouse::at(files.path().join("warehouse"));
    let job = warehouse.job(None).unwrap();
    assert_eq!(
        (job.state, job.rows_owed, warehouse.rejects(&job).unwrap().count(), column(&files, "N").len()),
        (JobState::Aborted, 4, 2, 0)
    );
    run(&mut loadgate(&files, "load feed.csv -s t.sql"));
    assert_eq!(owed(&files), [0, 2]);
}

#[test]
fn a_second_round_on_the_same_records_is_refused() {
    let files = files();
    let command = |arguments: &str| run(&mut loadgate(&files, arguments));
    let mend = |text: &str| fs::write(files.path().join("mended.csv"), text).unwrap();
    fs::write(files.path().join("feed.csv"), "n;s\n1;a\nx;b\ny;c\nz;d\n").unwrap();
    command("load feed.csv -s t.sql");
    mend("n;s\n2;b\ny;c\nz;d\n");
    command("load --retry 1 mended.csv");
    mend("n;s\n2;b\n3;c\nz;d\n");
    assert!(command("load --retry 1 mended.csv").2.contains("loadgate rejects --job 1 --raw"));
    assert_eq!((column(&files, "N"), owed(&files)[0]), (vec![1, 2], 2));
    assert_eq!(command("rejects --job 2 --raw mended.csv").0, 0);
    assert!(command("rejects --job 2 --raw feed.csv").2.contains("is an input of job 1"));
}

#[test]
fn the_rows_that_a_quote_swallowed_can_be_retried() {
    let files = files();
    let command = |arguments: &str| run(&mut loadgate(&files, arguments));
    fs::write(files.path().join("feed.csv"), "n;s\n1;a\n2;\"b\n3;c\nx;d\n").unwrap();
    command("load feed.csv -s t.sql --quote \"");
    fs::write(files.path().join("mended.csv"), "n;s\n2;b\n3;c\nx;d\n").unwrap();
    assert_eq!((command("load --retry 1 mended.csv").0, owed(&files)), (3, vec![1, 0]));
    fs::write(files.path().join("mended.csv"), "n;s\n4;d\n").unwrap();
    assert_eq!((command("load --retry 1 mended.csv").0, owed(&files)), (0, vec![0; 3]));
    assert_eq!(column(&files, "N"), [1, 2, 3, 4]);
}

#[test]
fn a_failed_file_is_owed_until_it_is_loaded_mended() {
    let files = files();
    let load = |text: &str| {
        fs::write(files.path().join("feed.csv"), text).unwrap();
        run(&mut loadgate(&files, "load feed.csv -s t.sql --on-error abort"));
        owed(&files)[0]
    };
    assert_eq!(load("n;s\n1;a\nx;b\n3;c\n"), 3);
    assert!(run(&mut loadgate(&files, "rejects --raw m.csv")).1.contains("2 good rows did not load either"));
    assert_eq!(load("n;s\n7;z\n"), 3);
    assert_eq!(load("n;s\n1;a\n2;b\n3;c\n"), 0);
}

#[test]
fn rows_that_are_probably_repeated_get_a_warning() {
    let files = files();
    let load = |names: &str| run(&mut loadgate(&files, &format!("load {names} -s t.sql"))).1;
    load("feed.csv");
    fs::write(files.path().join("feed.csv"), "n;s\n1;a\n2;b\n3;c\n4;d").unwrap();
    assert!(load("feed.csv").contains("already had 2 rows with the same values"));
    ["a", "b"].iter().for_each(|name| fs::write(files.path().join(name), "n;s\n9;i\n").unwrap());
    assert!(load("a b").contains("b has the same bytes as a"));
}

#[test]
fn a_retry_keeps_options_that_the_dialect_lacks() {
    let sql = "CREATE TABLE t (n INT, m INT)";
    let files = folder(&[("t.sql", sql), ("feed", "1,NA\nx,NA\n"), ("mended", "2,NA\n")]);
    run(&mut loadgate(&files, "load feed -s t.sql --dialect matrixone --null NA --on-error continue"));
    assert_eq!((run(&mut loadgate(&files, "load --retry 1 mended")).0, column(&files, "n")), (0, vec![1, 2]));
}

#[test]
fn a_load_that_cannot_be_stored_leaves_the_table_as_it_was() {
    let files = folder(&[("t.sql", "CREATE TABLE t (at TIMESTAMP_NTZ)")]);
    let moments = ["2020-01-01", "9999-12-31", "2020-01-01 00:00:00.123456789", "2021-01-01"];
    let load = |moment| run(loadgate(&files, "load - -s t.sql").write_stdin(moment)).0;
    assert_eq!(moments.map(load), [0, 0, 2, 0]);
}

#[test]
fn all_files_of_a_table_have_one_schema() {
    let files = folder(&[
        ("t.sql", "CREATE TABLE \"../t\" (n INT)"),
        ("u.sql", "CREATE TABLE \"../t\" (n DATE)"),
        ("a", "1\n"),
        ("b", "100000000000000000000\n"),
        ("c", "2\n"),
    ]);
    for name in ["a", "b", "c"] {
        assert_eq!(run(&mut loadgate(&files, &format!("load {name} -s t.sql"))).0, 0);
    }
    for job in 1..=3 {
        let batches =
            read_parquet(files.path().join(format!("warehouse/tables/%2E.%2Ft/00000{job}.parquet")));
        assert_eq!(batches[0]["N"].data_type().to_string(), "Decimal128(38, 0)");
    }
    assert!(run(&mut loadgate(&files, "load a -s u.sql")).2.contains("has the columns (N NUMBER(38,0))"));
}

#[test]
fn a_ledger_of_a_later_version_is_refused_untouched() {
    let files = files();
    run(&mut loadgate(&files, "load feed.csv -s t.sql"));
    let ledger = files.path().join("warehouse/ledger.sqlite");
    rusqlite::Connection::open(&ledger).unwrap().pragma_update(None, "user_version", 3).unwrap();
    let before = fs::read(&ledger).unwrap();
    for command in ["history", "rejects", "load feed.csv -s t.sql --force"] {
        let (status, _, error) = run(&mut loadgate(&files, command));
        assert!(status == 2 && error.contains("format version 3"), "{error}");
    }
    assert_eq!(fs::read(&ledger).unwrap(), before);
}

#[test]
fn a_lost_or_stale_ledger_is_named_and_nothing_is_overwritten() {
    let files = files();
    let ledger = files.path().join("warehouse/ledger.sqlite");
    let load = || run(&mut loadgate(&files, "load feed.csv -s t.sql --force"));
    load();
    let backup = fs::read(&ledger).unwrap();
    load();
    for content in [Some(&backup[..]), Some(b""), Some(&[7; 4096]), None] {
        content.map_or_else(|| fs::remove_file(&ledger), |content| fs::write(&ledger, content)).unwrap();
        for (status, _, error) in [load(), run(&mut loadgate(&files, "history"))] {
            assert!(status == 2 && error.contains("ledger.sqlite"), "{error}");
        }
        assert_eq!(column(&files, "ID"), [1, 2, 3, 4]);
    }
}

#[test]
fn a_missing_table_file_is_named() {
    let files = files();
    run(&mut loadgate(&files, "load feed.csv -s t.sql"));
    fs::remove_file(files.path().join("warehouse/tables/T/000001.parquet")).unwrap();
    for command in ["history", "load feed.csv -s t.sql"] {
        let report = run(&mut loadgate(&files, command)).1;
        assert!(report.contains("warehouse/tables/T/000001.parquet is missing"), "{report}");
    }
}

#[test]
fn a_rerun_keeps_the_outstanding_rejects_of_a_skipped_file() {
    let files = files();
    let count_rejects = || {
        run(&mut loadgate(&files, "load feed.csv -s t.sql --rejects rejects.jsonl"));
        fs::read_to_string(files.path().join("rejects.jsonl")).unwrap().lines().count()
    };
    assert_eq!([count_rejects(), count_rejects()], [2, 2]);
    fs::write(files.path().join("mended.csv"), "n;s\n2;b\n").unwrap();
    run(&mut loadgate(&files, "load --retry 1 mended.csv"));
    assert_eq!(count_rejects(), 1);
}

#[test]
fn a_failure_after_the_commit_names_the_job() {
    let files = files();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_loadgate"));
    let output = command
        .args(["load", "feed.csv", "-s", "t.sql"])
        .env_clear()
        .current_dir(&files)
        .stdout(writer)
        .output()
        .unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2) && error.contains("job 1 has ended and loaded 2 rows"),
        "{error}"
    );
}

#[test]
fn a_retry_keeps_the_not_null_of_a_plain_matrixone_table() {
    let files = folder(&[
        ("t.sql", "CREATE TABLE t (n INT NOT NULL, s TEXT)"),
        ("feed", "1,a\n\\N,b\n"),
        ("same", "\\N,b\n"),
    ]);
    run(&mut loadgate(&files, "load feed -s t.sql --dialect matrixone --on-error continue"));
    for job in [1, 2] {
        assert_ne!(run(&mut loadgate(&files, &format!("load --retry {job} same"))).0, 0);
    }
    assert_eq!((column(&files, "n"), owed(&files)), (vec![1], vec![1, 0, 0]));
}

#[test]
fn a_load_without_sql_uses_the_stored_columns_if_no_value_changes() {
    let files = folder(&[
        ("a.csv", "id,amount\n1,1.50\n2,2.25\n"),
        ("b.csv", "id,amount\n3,5\n4,7\n"),
        ("c.csv", "id,amount\n5,1.125\n6,2\n"),
    ]);
    let statuses =
        ["a", "b", "c"].map(|name| run(&mut loadgate(&files, &format!("load {name}.csv --table t"))).0);
    assert_eq!((statuses, column(&files, "ID")), ([0, 0, 2], vec![1, 2, 3, 4]));
}
