//! ON_ERROR, VALIDATION_MODE, and stopping early.

use loadgate::{Input, Outcome, Status};

use crate::scenario::observe;
use crate::support::{check, check_load, load};

fn rows(good: usize, bad: usize) -> String {
    "x\n".repeat(bad) + &"1\n".repeat(good)
}

#[test]
fn statuses_and_limits() {
    use Status::{LoadFailed, Loaded, PartiallyLoaded};
    for (on_error, good, bad, status, limit) in [
        ("CONTINUE", 0, 0, Loaded, 1),
        ("CONTINUE", 1, 9, PartiallyLoaded, 10),
        ("continue", 0, 2, LoadFailed, 2),
        ("SKIP_FILE", 9, 1, LoadFailed, 1),
        ("SKIP_FILE_0", 9, 0, LoadFailed, 0),
        ("SKIP_FILE_4", 7, 3, PartiallyLoaded, 4),
        ("SKIP_FILE_4", 6, 4, LoadFailed, 4),
        ("SKIP_FILE_4", 0, 3, LoadFailed, 4),
        ("'SKIP_FILE_0%'", 5, 0, Loaded, 1),
        ("'SKIP_FILE_25%'", 9, 2, LoadFailed, 2),
        ("'SKIP_FILE_25%'", 10, 2, PartiallyLoaded, 3),
        ("'skip_file_12.5%'", 71, 9, PartiallyLoaded, 10),
    ] {
        let file = &check("a INT", &format!("ON_ERROR = {on_error}"), rows(good, bad)).report.files[0];
        let loaded = if status == LoadFailed { 0 } else { good as u64 };
        assert_eq!(
            (file.status, file.error_limit, file.rows_loaded),
            (status, Some(limit), loaded),
            "{on_error} {good} {bad}"
        );
    }
}

#[test]
fn a_skipped_file_leaves_the_others_and_an_abort_does_not() {
    let files: [&[u8]; 3] = [b"1\n2\n", b"3\nx\n", b"y\n"];
    let loaded = |on_error: &str| {
        let report = check_load(&load("a INT", &format!("ON_ERROR = {on_error}")), &files).report;
        assert_eq!(report.outcome, Outcome::Failed);
        (
            report.files.iter().map(|file| file.rows_loaded).collect::<Vec<_>>(),
            report.abort.map(|reject| reject.file),
        )
    };
    assert_eq!(loaded("CONTINUE"), (vec![2, 1, 0], None));
    assert_eq!(loaded("SKIP_FILE"), (vec![2, 0, 0], None));
    assert_eq!(loaded("ABORT_STATEMENT"), (vec![0, 0, 0], Some("1.csv".into())));
}

#[test]
fn within_a_batch_a_parsing_error_aborts_before_a_conversion_error() {
    let aborting_row = |wide_row: usize| {
        let data = format!("1\nx\n{}1,2\n", "1\n".repeat(wide_row - 3));
        let report = check("a INT", "ON_ERROR = ABORT_STATEMENT", data).report;
        assert_eq!(report.files[0].first_error_line, Some(2));
        report.abort.unwrap().row_number.unwrap()
    };
    assert_eq!([aborting_row(3), aborting_row(4096), aborting_row(4097)], [3, 4096, 2]);
}

#[test]
fn the_abort_text() {
    let options = "FIELD_OPTIONALLY_ENCLOSED_BY = '\"' SKIP_HEADER = 1 ON_ERROR = ABORT_STATEMENT";
    insta::assert_snapshot!(check("note TEXT, n INT", options, "h\n\"a\nb\",x\n").report.message.unwrap(), @r#"
    100038 (22018): Numeric value 'x' is not recognized
      File '0.csv', line 3, character 4
      Row 1 starts at line 2, column "T"["N":2]
      If you would like to continue loading when an error is encountered, use other values such as 'SKIP_FILE' or 'CONTINUE' for the ON_ERROR option. For more information on loading options, please run 'info loading_data' in a SQL client.
    "#);
}

#[test]
fn return_n_rows_reads_n_rows_and_aborts_on_a_bad_one() {
    let validated =
        |rows: u64| check("a INT", &format!("VALIDATION_MODE = RETURN_{rows}_ROWS"), "1\n2\nx\n4\n").report;
    assert_eq!((validated(2).outcome, validated(2).complete), (Outcome::Loaded, false));
    assert!(validated(3).message.unwrap().ends_with("Row 3, column \"T\"[\"A\":1]"));
    assert!(validated(4).complete);
    assert_eq!(check("a INT", "VALIDATION_MODE = RETURN_ALL_ERRORS", "1\nx\ny\n").counts(), (3, 1, 2));
}

#[test]
fn a_row_limit_runs_over_the_files() {
    let files = ["a", "b", "c"].map(|name| Input::bytes(name, &b"1\n2\n3\n"[..]));
    let report = load("a INT", "").check(files).rows(4).run().unwrap();
    assert_eq!(
        (report.files.iter().map(|file| file.rows_parsed).collect::<Vec<_>>(), report.complete),
        (vec![3, 1], false)
    );
}

#[test]
fn fail_fast_stops_at_the_end_of_the_deciding_batch() {
    let data = [rows(5000, 0), rows(5000, 1), rows(9000, 1)].concat();
    for (on_error, parsed, files) in [
        ("ABORT_STATEMENT", 8192, 1),
        ("SKIP_FILE_2", 12_288, 1),
        ("CONTINUE", 8192, 2),
        ("'SKIP_FILE_1%'", 19_002, 2),
    ] {
        for chunk_bytes in [100, 8192, 1 << 20] {
            let inputs = [Input::bytes("a", data.as_bytes()), Input::bytes("b", &b"1\n"[..])];
            let load = load("a INT", &format!("ON_ERROR = {on_error}"));
            let report = load.check(inputs).fail_fast(true).chunk_bytes(chunk_bytes).run().unwrap();
            assert_eq!(
                (report.files[0].rows_parsed, report.files.len(), report.complete),
                (parsed, files, parsed > 19_000),
                "{on_error}"
            );
        }
    }
}

#[test]
fn causes_are_counted_over_files_and_the_commonest_comes_first() {
    let report = check_load(&load("a INT, b DATE", ""), &[b"x,\n1,p\n1,q\n", b"1,r\n1,s\n1,\n"]).report;
    let causes: Vec<_> =
        report.causes.iter().map(|cause| (cause.code.unwrap(), cause.count, cause.examples.len())).collect();
    assert_eq!(causes, [(100_040, 4, 3), (100_038, 1, 1)]);
}

#[test]
fn return_failed_only_shortens_the_list_and_not_the_totals() {
    let report = check_load(&load("a INT", "RETURN_FAILED_ONLY = TRUE"), &[b"1\n", b"1\nx\n"]).report;
    assert_eq!((report.files.len(), &*report.files[0].file, report.totals.rows), (1, "1.csv", 3));
}

#[test]
fn a_row_limit_inside_any_block() {
    let (load, text) = (load("a INT", ""), "1234567\n".repeat(200));
    for rows in 1..200 {
        let check = load.check([Input::bytes("feed", text.as_bytes())]).chunk_bytes(300).rows(rows);
        assert_eq!(check.run().unwrap().totals.rows, rows);
    }
}

#[test]
fn a_row_limit_that_only_a_line_end_follows() {
    let (load, text) = (load("a VARIANT", "TYPE = JSON"), "{\"a\": 1}\n".repeat(100));
    let check = || load.check([Input::bytes("feed", text.as_bytes())]).rows(100);
    observe(check()).assert_same(&observe(check().chunk_bytes(300)), "small blocks");
}
