//! `PURGE` and `REMOVE` on the user's own files.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{folder, list_names, loadgate, run};

/// Runs `script` with `@s` mapped to `inbox`, and returns the rows of its last statement.
#[track_caller]
fn query_rows(directory: &TempDir, flags: &str, script: &str) -> Value {
    let arguments = format!("sql --json --map @s=inbox {flags} -c");
    let script = format!("CREATE OR REPLACE TABLE t (n INT); {script}");
    let (status, output, error) = run(loadgate(directory, &arguments).arg(script));
    assert_ne!(status, 2, "{output}{error}");
    serde_json::from_str::<Value>(output.lines().last().unwrap()).unwrap()["rows"].take()
}

#[test]
fn removed_file_stays_on_disk_and_leaves_its_stage() {
    let directory = folder(&[("inbox/a.csv", "1\n"), ("inbox/b.csv", "x\n")]);
    let purge = "COPY INTO t FROM @s ON_ERROR = SKIP_FILE PURGE = TRUE; SELECT $1 FROM @s";
    assert_eq!(query_rows(&directory, "", purge), json!([["x"]]));
    assert_eq!(query_rows(&directory, "", "REMOVE @s; LIST @s"), json!([]));
    assert_eq!(list_names(directory.path().join("inbox")), ["a.csv", "b.csv"]);

    assert_eq!(query_rows(&directory, "--delete-files", purge), json!([["x"]]));
    assert_eq!(list_names(directory.path().join("inbox")), ["b.csv"]);
}

#[test]
fn removed_file_is_listed_again_once_it_is_rewritten() {
    let directory = folder(&[("inbox/a.csv", "1\n"), ("a.csv", "2\n")]);
    let script = "REMOVE @s; PUT file://a.csv @s AUTO_COMPRESS = FALSE; SELECT $1 FROM @s";
    assert_eq!(query_rows(&directory, "", script), json!([["2"]]));
}

#[test]
#[cfg(target_os = "linux")]
fn purge_keeps_a_failed_file_whose_name_prints_like_a_loaded_one() {
    use std::os::unix::ffi::OsStrExt;
    let directory = folder(&[("inbox/a.csv", "1\n")]);
    let [loaded, failed] = [b"inbox/caf\xE9", b"inbox/caf\xE8"]
        .map(|name| directory.path().join(std::ffi::OsStr::from_bytes(name)));
    std::fs::write(loaded, "2\n").unwrap();
    std::fs::write(&failed, "x\n").unwrap();
    query_rows(&directory, "--delete-files", "COPY INTO t FROM @s ON_ERROR = SKIP_FILE PURGE = TRUE");
    assert!(failed.exists() && !directory.path().join("inbox/a.csv").exists());
}
