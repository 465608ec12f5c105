//! Real processes that die, run out of room, or meet each other.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use loadgate::{JobState, Warehouse};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::convert::read_parquet;
use crate::support::{folder, list_names, loadgate, run};
use crate::warehouse::column;

const ROWS: usize = 20_000;
/// About 5 MB.
const FEED_COPIES: usize = 40;

fn files() -> TempDir {
    let feed: String = (0..ROWS).map(|n| format!("{}\n", n * n % 1_000_003)).chain(["x\n".into()]).collect();
    folder(&[
        ("t.sql", "CREATE TABLE t (n INT); COPY INTO t FROM @s ON_ERROR = CONTINUE"),
        ("feed.csv", &feed),
    ])
}

/// `shell` runs first, in the same process.
fn start(files: &TempDir, shell: &str, arguments: &str) -> Child {
    let line = format!("{shell} exec {} {arguments}", env!("CARGO_BIN_EXE_loadgate"));
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", &line])
        .env_clear()
        .current_dir(files)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// The table holds whole statements, and the ledger agrees. Returns how many.
fn whole_statements(files: &TempDir) -> usize {
    let jobs = Warehouse::at(files.path().join("warehouse")).history().unwrap_or_default();
    let rows = column(files, "N").len();
    assert_eq!((rows % ROWS, rows as u64), (0, jobs.iter().map(|job| job.rows_loaded).sum()), "{jobs:#?}");
    assert!(jobs.iter().all(|job| job.state != JobState::Running));
    rows / ROWS
}

/// Writes `FEED_COPIES` of feed.csv to the standard input of `child`. They are more than the pipe and the
/// format sample hold, so this returns only after `child` has started its scan.
fn write_until_scanning(child: &mut Child, files: &TempDir) {
    let feed = fs::read(files.path().join("feed.csv")).unwrap();
    child.stdin.as_mut().unwrap().write_all(&feed.repeat(FEED_COPIES)).unwrap();
}

/// Returns the path, size and modification time of everything below `directory`.
fn list_metadata(directory: &Path) -> Vec<(PathBuf, u64, SystemTime)> {
    let mut listing = Vec::new();
    // A running load removes files between the listing and the `stat`.
    for entry in WalkDir::new(directory).into_iter().flatten() {
        if let Ok(metadata) = entry.metadata() {
            listing.push((entry.path().to_owned(), metadata.len(), metadata.modified().unwrap()));
        }
    }
    listing
}

/// Kills `child` after `change_count` observed changes below `directory`, unless it exits first.
fn kill_after_changes(mut child: Child, directory: &Path, mut change_count: u32) {
    let mut previous = list_metadata(directory);
    while change_count > 0 && child.try_wait().unwrap().is_none() {
        let current = list_metadata(directory);
        if current != previous {
            change_count -= 1;
            previous = current;
        }
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_load_that_is_killed_at_any_point() {
    let (files, load) = (files(), "load feed.csv -s t.sql --force");
    start(&files, "", load).wait().unwrap();
    for change_count in 0..40 {
        kill_after_changes(start(&files, "", load), &files.path().join("warehouse"), change_count);
        whole_statements(&files);
    }
    let before = whole_statements(&files);
    start(&files, "", load).wait().unwrap();
    assert_eq!(
        (whole_statements(&files), list_names(files.path().join("warehouse/staging/T")).len()),
        (before + 1, 0)
    );
}

/// These two moments are too short to hit by timing, so their state is made by hand.
#[test]
fn a_load_that_dies_on_either_side_of_its_commit() {
    for is_renamed in [false, true] {
        let files = files();
        run(&mut loadgate(&files, "load feed.csv -s t.sql"));
        rusqlite::Connection::open(files.path().join("warehouse/ledger.sqlite"))
            .unwrap()
            .execute("UPDATE jobs SET state = 'running'", [])
            .unwrap();
        if !is_renamed {
            fs::rename(
                files.path().join("warehouse/tables/T/000001.parquet"),
                files.path().join("warehouse/staging/T/rows.parquet"),
            )
            .unwrap();
        }
        assert_eq!(whole_statements(&files), usize::from(is_renamed));
        run(&mut loadgate(&files, "load feed.csv -s t.sql"));
        assert_eq!(whole_statements(&files), 1);
    }
}

#[test]
fn loads_at_once_take_a_file_once() {
    let files = files();
    let children: Vec<_> = (0..4).map(|_| start(&files, "", "load feed.csv -s t.sql")).collect();
    let mut statuses: Vec<_> =
        children.into_iter().map(|mut child| child.wait().unwrap().code().unwrap()).collect();
    statuses.sort();
    assert_eq!((statuses, whole_statements(&files)), (vec![0, 0, 0, 3], 1));
}

#[test]
fn a_reader_during_a_load_sees_only_earlier_ones() {
    let files = files();
    run(&mut loadgate(&files, "load feed.csv -s t.sql"));
    let mut child = start(&files, "", "load - -s t.sql");
    write_until_scanning(&mut child, &files);
    let warehouse = Warehouse::at(files.path().join("warehouse"));
    assert_eq!((warehouse.job(None).unwrap().state, column(&files, "N").len()), (JobState::Running, ROWS));
    assert_eq!((child.wait().unwrap().code(), whole_statements(&files)), (Some(3), 1 + FEED_COPIES));
}

#[test]
fn no_room_to_write() {
    let files = files();
    let feed: String = (0..400_000_u64)
        .map(|n| format!("{}\n", n.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(n as u32) >> 2))
        .collect();
    fs::write(files.path().join("large.csv"), feed).unwrap();
    run(&mut loadgate(&files, "load feed.csv -s t.sql"));
    for (blocks, arguments) in [
        (1000, "load large.csv"),
        (20, "load feed.csv --force"),
        (1000, "convert large.csv --out rows.parquet"),
        (1000, "split large.csv --good good.csv"),
    ] {
        let output =
            start(&files, &format!("trap '' XFSZ; ulimit -f {blocks};"), &format!("{arguments} -s t.sql"))
                .wait_with_output()
                .unwrap();
        assert_eq!((output.status.code(), whole_statements(&files)), (Some(2), 1), "{arguments}: {output:?}");
    }
    assert_eq!(list_names(&files), ["feed.csv", "large.csv", "t.sql", "warehouse"]);
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    for (arguments, staging) in [("split - --good good.csv", "."), ("load -", "warehouse/staging/T")] {
        let files = files();
        let mut child = start(&files, "", &format!("{arguments} -s t.sql"));
        write_until_scanning(&mut child, &files);
        assert!(list_names(files.path().join(staging)).iter().any(|name| name.ends_with(".partial")));
        Command::new("/bin/sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        let mut input = child.stdin.take().unwrap();
        while input.write_all(&b"1\n".repeat(4096)).is_ok() {}
        assert_eq!((child.wait().unwrap().code(), whole_statements(&files)), (Some(130), 0));
        assert!(
            list_names(files.path().join(staging))
                .iter()
                .all(|name| ["feed.csv", "t.sql"].contains(&&**name))
        );
    }
}

#[test]
fn a_widening_load_that_is_killed_leaves_one_schema() {
    for change_count in (0..60).step_by(6) {
        let files = folder(&[
            ("t.sql", "CREATE TABLE t (n INT)"),
            ("narrow", "1\n"),
            ("wide", "100000000000000000000\n"),
        ]);
        for _ in 0..3 {
            run(&mut loadgate(&files, "load narrow -s t.sql --force"));
        }
        let table = files.path().join("warehouse/tables/T");
        kill_after_changes(
            start(&files, "", "load wide -s t.sql"),
            &files.path().join("warehouse"),
            change_count,
        );
        let types: Vec<_> = list_names(&table)
            .iter()
            .map(|name| read_parquet(table.join(name))[0]["N"].data_type().to_string())
            .collect();
        assert!(types == ["Int64"; 3] || types == ["Decimal128(38, 0)"; 4], "{types:?}");
    }
}

#[cfg(feature = "sql")]
mod scripts {
    use super::*;

    fn run_sql(files: &TempDir, script: &str) -> (i32, String) {
        let (status, output, _) = run(loadgate(files, "sql --json -c").arg(script));
        (status, output)
    }

    #[test]
    fn a_replace_that_is_killed_leaves_the_old_table_or_the_new() {
        for change_count in 0..10 {
            let files = folder(&[]);
            run_sql(&files, "CREATE TABLE t (n INT); INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)");
            let child = start(&files, "", "sql -c 'CREATE OR REPLACE TABLE t (n INT)'");
            kill_after_changes(child, &files.path().join("warehouse"), change_count);
            let (_, output) = run_sql(&files, "SELECT count(*) FROM t");
            let row_count = column(&files, "N").len();
            assert!(row_count != 1 && output.contains(&format!(r#"[["{row_count}"]]"#)), "{output}");
        }
    }

    #[test]
    fn a_temporary_table_ends_with_its_process() {
        let files = folder(&[]);
        Command::new("mkfifo").arg(files.path().join("pipe")).status().unwrap();
        let script = "CREATE TEMP TABLE t (n INT); INSERT INTO t VALUES (1)";
        // The script blocks on its last result, which is larger than the pipe.
        let blocking = format!("sql --json -c \"{script}; SELECT repeat('x', 1000000)\" >pipe");
        let mut child = start(&files, "", &blocking);
        let mut output = fs::File::open(files.path().join("pipe")).unwrap();
        std::io::Read::read_exact(&mut output, &mut [0; 1000]).unwrap();
        assert_eq!((run_sql(&files, "SELECT * FROM t").0, column(&files, "N")), (1, vec![1]));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!((run_sql(&files, script).0, column(&files, "N")), (0, vec![]));
    }

    #[test]
    fn a_table_that_load_made_outlives_a_truncate() {
        let files = files();
        run(&mut loadgate(&files, "load feed.csv -s t.sql"));
        run_sql(&files, "TRUNCATE t");
        assert!(run_sql(&files, "SELECT count(*) FROM t").1.contains(r#"[["0"]]"#));
    }

    #[test]
    fn no_credential_is_stored() {
        let files = folder(&[]);
        let script = "CREATE TABLE t (n INT) CREDENTIALS = (AWS_SECRET_KEY = 'hunter2') STAGE_FILE_FORMAT = (SKIP_HEADER = 7);
            CREATE PROCEDURE p() RETURNS INT AS $$ BEGIN COPY INTO t FROM 's3://user:hunter2@b/'; END $$;
            CREATE PROCEDURE q() RETURNS INT AS $$ BEGIN COPY INTO t FROM 's3://b/?code=hunter2'; END $$;
            ALTER TABLE t SET CREDENTIALS = (AWS_SECRET_KEY = 'hunter2')";
        assert_eq!(run_sql(&files, script).1.matches("successfully created").count(), 3);
        let ledger = fs::read(files.path().join("warehouse/ledger.sqlite")).unwrap();
        let ledger = String::from_utf8_lossy(&ledger);
        assert!(ledger.contains("SKIP_HEADER = 7") && !ledger.contains("hunter2"));
    }
}
