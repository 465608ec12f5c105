//! The command: its statuses, its outputs, and what a terminal shows.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{folder, loadgate, run};

fn feeds() -> TempDir {
    folder(&[
        ("t.sql", "CREATE TABLE t (id INT, note VARCHAR(5)); COPY INTO t FROM @s"),
        ("good.csv", "1,a\n"),
        ("bad.csv", "1,a\n=1+1,\"b\"\n"),
    ])
}

#[test]
fn exit_statuses() {
    let feeds = feeds();
    for (arguments, status) in [
        ("good.csv", 0),
        ("bad.csv", 1),
        ("bad.csv --on-error continue", 3),
        ("bad.csv --on-error continue --fail-on failed", 0),
        ("bad.csv --on-error skip_file_50% --fail-on failed", 1),
        ("bad.csv --max-error 2 --fail-on warning", 3),
        ("bad.csv --rows 1", 0),
        ("good.csv --with PATTERN='x' --fail-on warning", 4),
        ("good.csv --with PATTERN='x'", 0),
        ("good.csv --on-error shrug", 2),
        ("good.csv --threads 0", 2),
        ("gone.csv", 2),
        ("", 2),
    ] {
        let (found, out, error) = run(&mut loadgate(&feeds, &format!("check -s t.sql {arguments}")));
        assert_eq!(
            (found, out.is_empty(), error.is_empty()),
            (status, status == 2, status != 2),
            "{arguments}: {error}"
        );
    }
}

#[test]
fn the_json_report() {
    let feeds = feeds();
    let (_, out, _) = run(loadgate(&feeds, "check - -s t.sql --json").write_stdin("1,a\nx,b\n"));
    let report: Value = serde_json::from_str(&out).unwrap();
    insta::assert_snapshot!(serde_json::to_string_pretty(&report).unwrap());
}

#[test]
fn a_clean_run_replaces_old_rejects_with_none() {
    let feeds = feeds();
    let lines = |file: &str| {
        run(&mut loadgate(&feeds, &format!("check {file} -s t.sql --rejects r.jsonl")));
        fs::read_to_string(feeds.path().join("r.jsonl")).unwrap().lines().count()
    };
    assert_eq!([lines("bad.csv"), lines("gone.csv"), lines("good.csv")], [1, 1, 0]);
}

#[test]
fn rejects_in_csv_stay_text_in_a_spreadsheet() {
    let feeds = feeds();
    run(&mut loadgate(&feeds, "check bad.csv -s t.sql --rejects r.csv"));
    let mut reader = csv::Reader::from_path(feeds.path().join("r.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let cells = ["line", "rejected_record", "value", "column_name"].map(|name| &*rows[0][name]);
    assert_eq!((rows.len(), cells), (1, ["2", "'=1+1,\"b\"", "'=1+1", "\"T\"[\"ID\":1]"]));
}

#[test]
fn the_terminal_report_escapes_what_a_terminal_would_obey() {
    let feeds = feeds();
    fs::write(
        feeds.path().join("\x1b[2J.csv"),
        b"1,a\n\x1b]0;x\x07\xE2\x80\xAE,b\n2,\xE6\x9D\xB1\xE4\xBA\xAC\t\xFF\n",
    )
    .unwrap();
    let (_, out, _) = run(&mut loadgate(&feeds, "check \x1b[2J.csv -s t.sql"));
    assert!(!out.contains(|c: char| c.is_control() && c != '\n'));
    insta::assert_snapshot!(out);
}

#[test]
fn the_terminal_report_is_bounded() {
    let columns: Vec<_> = (0..30).map(|n| format!("c{n} INT")).collect();
    let feeds = folder(&[("t.sql", &format!("CREATE TABLE t ({})", columns.join(", ")))]);
    for file in 0..30 {
        let row = format!("{}{}{}\n", "1234567,".repeat(file), "x".repeat(9000), ",1".repeat(29 - file));
        fs::write(
            feeds.path().join(format!("{file:02}.csv")),
            row.repeat(30 - file) + &"1,".repeat(29) + "1\n",
        )
        .unwrap();
    }
    let (_, out, _) = run(&mut loadgate(&feeds, "check *.csv -s t.sql --with ON_ERROR=CONTINUE"));
    assert!(out.lines().count() < 65 && out.lines().all(|line| line.chars().count() < 300), "{out}");
    assert!(out.contains("… and 20 more files, 20 with errors") && out.contains("24 other causes"), "{out}");
}

#[test]
fn colour_is_for_terminals() {
    let feeds = feeds();
    let is_coloured = |force| run(loadgate(&feeds, "check bad.csv -s t.sql").envs(force)).1.contains('\x1b');
    assert_eq!([is_coloured(None), is_coloured(Some(("CLICOLOR_FORCE", "1")))], [false, true]);
}

#[test]
fn the_environment_picks_the_simd_level() {
    let feeds = feeds();
    let status = |level| run(loadgate(&feeds, "check good.csv -s t.sql").env("LOADGATE_SIMD", level)).0;
    assert_eq!([status("scalar"), status("abacus")], [0, 2]);
}
