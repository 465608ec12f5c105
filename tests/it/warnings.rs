//! Rows that load, but probably wrongly.

use loadgate::{Dialect, Input, Load, Outcome, Report};

use crate::advice::proposed;
use crate::support::{QUOTED, check, check_load, load, redshift, warning_kinds};

const BY_NAME: &str = "TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE";

fn found(report: &Report) -> Vec<(&str, u64, Option<u64>)> {
    report.warnings.iter().map(|warning| (warning.kind, warning.count, warning.first_line)).collect()
}

/// The odd row stands among many, where the screens have learned the usual ones.
#[track_caller]
fn assert_warns(load: &Load, usual: &str, odd: &[u8], kind: &str) {
    let many = usual.repeat(1500).into_bytes();
    assert_eq!(found(&check_load(load, &[&many]).report), [], "{usual}");
    let report = check_load(load, &[&[&many, odd, &many].concat()]).report;
    assert_eq!(
        (report.outcome, found(&report)),
        (Outcome::Loaded, vec![(kind, 1, Some(1501))]),
        "{}",
        odd.escape_ascii()
    );
}

#[test]
fn one_changed_value_among_many_is_found() {
    for (column, options, usual, odd, kind) in [
        ("NUMBER(9,2)", "", "1.500", &b"1.501"[..], "values_rounded"),
        ("INT", "", "15", b"1.5", "values_rounded"),
        ("TIMESTAMP(3)", "", "2024-01-02 03:04:05.678000", b"2024-01-02 03:04:05.678001", "values_rounded"),
        ("DATE", "", "2024-01-02 00:00:00", b"2024-01-02 00:00:01", "values_truncated"),
        ("VARCHAR(3)", "TRUNCATECOLUMNS = TRUE", "née", b"abcd", "values_truncated"),
        ("TEXT", "REPLACE_INVALID_CHARACTERS = TRUE", "né", b"n\xE9", "characters_replaced"),
        ("DATE", "", "1700000000", b"20240305", "date_read_as_epoch"),
        ("DATE", "", "01/25/2024", b"01/25/24", "two_digit_year"),
        ("DATE", "", "01/01/2024", b"01/02/2024", "day_month_swapped"),
        ("TEXT", "", "5\" nail", b"\"nail\"", "quotes_loaded"),
        ("TEXT", QUOTED, " a", b" \"a\"", "quotes_loaded"),
        ("TIMESTAMP_NTZ", "", "2024-01-02T03:04:05+00:00", b"2024-01-02T03:04:05+00:30", "offsets_dropped"),
        ("TEXT", "ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE", "a,,", b"a,,b", "fields_dropped"),
        ("TEXT", QUOTED, "\"a\"", b"\"a\n2,b\"", "records_swallowed"),
    ] {
        assert_warns(
            &load(&format!("id INT, c {column}"), options),
            &format!("1,{usual}\n"),
            &[b"1,", odd, b"\n"].concat(),
            kind,
        );
    }
    assert_warns(
        &load("a INT, b TEXT", "ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE"),
        "1,\n",
        b"1\n",
        "fields_missing",
    );
    assert_warns(&load("a TEXT", ""), "C:\\data\n", b"C:\\\nD:\n", "records_swallowed");
    assert_warns(&load("a INT, b TEXT", ""), ",x\r\n", b",\r\n", "empty_rows");
    assert_warns(&redshift("d DATE", "ACCEPTANYDATE"), "2024-01-02\n", b"2024-13-02\n", "values_nulled");
    assert_warns(&load("a INT", BY_NAME), "{\"a\":1}\n", b"{\"a\":1,\"b\":{\"c\":2}}\n", "keys_unmatched");
    assert_warns(&load("a INT", BY_NAME), "{\"a\":1.0}\n", b"{\"a\":1.1}\n", "values_rounded");
}

#[test]
fn a_compact_timestamp_among_epochs_is_found() {
    let load = load("c TIMESTAMP", "");
    assert_warns(&load, "946684800000\n", b"202603051230\n", "date_read_as_epoch");
    assert_warns(&load, "1772713800000\n", b"20260305123000123\n", "date_read_as_epoch");
}

#[test]
fn a_dropped_escape_is_found_at_any_offset() {
    let escaped = redshift("a INT, b TEXT, c TEXT", "ESCAPE");
    for padding in (0..70).step_by(3) {
        let odd = format!("1|\\N|{}C:\\New\n", "x".repeat(padding));
        assert_warns(&escaped, "1|\\N|C:\\\\data\\|\n", odd.as_bytes(), "escapes_dropped");
    }
    let sql = "CREATE EXTERNAL TABLE t (a INT, b TEXT) INFILE{'filepath'='f'}";
    let matrixone = Load::builder().dialect(Dialect::MatrixOne).sql(sql).build().unwrap();
    assert_warns(&matrixone, "1,\"a\\tb\\\"\"\n", b"1,\"C:\\data\"\n", "escapes_dropped");
}

#[test]
fn text_that_a_json_escape_changes_is_found() {
    let usual = "{\"a\":\"\\ud83d\\ude00\\\\ud83d \\u00e9\\uD83D\\uDE00\\ud55c\"}\n";
    for odd in
        [r"\ud83d", r"\uDE00\uD83D", r"\n\ud83d\ude00\ud83d!", &(r"\ud83d\ude00".repeat(5) + r"\ude00")]
    {
        for column in ["a TEXT", "a VARIANT"] {
            let odd = format!("{{\"a\":\"{odd}\"}}\n");
            assert_warns(&load(column, BY_NAME), usual, odd.as_bytes(), "characters_replaced");
        }
    }
    let in_field = load("a VARIANT", "FIELD_DELIMITER = '|'");
    assert_warns(&in_field, "[\"\\ud83d\\ude00\"]\n", b"[\"\\ud83d\"]\n", "characters_replaced");
    let odd = b"{\"a\":\"paid\\u0000 in part\"}\n";
    assert_warns(&redshift("a TEXT", "JSON 'auto'"), "{\"a\":\"\\\\u0000\"}\n", odd, "values_truncated");
}

#[test]
fn two_keys_for_one_column_are_found() {
    let odd = b"{\"a\":1,\"A\":2}\n";
    assert_warns(&load("a INT", BY_NAME), "{\"a\":1}\n", odd, "keys_repeated");
    assert_warns(&load("a INT", BY_NAME), "{\"a\":1,\"A\":1}\n", odd, "keys_repeated");
    assert_warns(&redshift("a INT", "JSON 'auto'"), "{\"a\":1}\n", b"{\"a\":1,\"a\":2}\n", "keys_repeated");
}

#[test]
fn a_json_number_that_a_timestamp_misreads_is_found() {
    let (string, seconds) = ("{\"a\":\"1772713800000\"}\n", "{\"a\":1772713800.250}\n");
    assert_warns(&load("a TIMESTAMP_NTZ", BY_NAME), string, seconds.as_bytes(), "timestamps_shifted");
    let instants = load("a TIMESTAMP_LTZ(2)", BY_NAME);
    assert_warns(&instants, string, b"{\"a\":1772713800000}\n", "number_read_as_seconds");
    assert_warns(&instants, seconds, b"{\"a\":1772713800.251}\n", "values_rounded");
}

#[test]
fn a_rejected_row_earns_no_warning() {
    assert_eq!(found(&check("a INT, b INT", "", "1.5,x\n".repeat(200)).report), []);
}

#[test]
fn one_date_that_is_only_month_first_settles_the_order_for_all_files() {
    let (either, load) = ("04/03/2024\n".repeat(200), load("d DATE", ""));
    assert_eq!(found(&check_load(&load, &[either.as_bytes(), b"04/13/2024\n"]).report), []);
    let report = check("d DATE", "", &either).report;
    assert_eq!(proposed(&report.warnings[0].text), "DATE_FORMAT = 'DD/MM/YYYY'");
    assert_eq!(found(&check("d DATE", "DATE_FORMAT = 'MM/DD/YYYY'", &either).report), []);
}

#[test]
fn line_breaks_in_prose_are_not_swallowed_records() {
    let prose = "1,\"Dear all,\nthanks, Jo\"\n".repeat(3000);
    assert_eq!(found(&check("a INT, b TEXT", QUOTED, &prose).report), []);
    let stray = format!("{prose}2,\"b\n3,c\n4,5\"\n{prose}");
    assert_eq!(found(&check("a INT, b TEXT", QUOTED, stray).report), [("records_swallowed", 2, Some(6001))]);
}

#[test]
fn an_outer_array_that_is_cut_short() {
    let kinds = |end: &str| {
        let text = format!("[{}{end}", "{},\n".repeat(200));
        check("a VARIANT", "TYPE = JSON STRIP_OUTER_ARRAY = TRUE", text)
            .report
            .warnings
            .first()
            .map(|warning| warning.kind)
    };
    assert_eq!(["{}]\n", "{}", ""].map(kinds), [None, Some("array_not_closed"), Some("array_not_closed")]);
}

#[test]
fn text_that_is_all_skipped_as_a_header() {
    let report = |text| check("id INT, name TEXT", "SKIP_HEADER = 1", text).report;
    assert_eq!(warning_kinds(&report("Access denied\n")), ["no_rows"]);
    assert!(report("PK\x03\x04").warnings[0].text.contains("zip archive"));
    assert!(report("id,name\n").warnings.is_empty());
    let report = check("id TEXT, name TEXT", "SKIP_HEADER = 2", "id,name\n2,b\n3,c\n").report;
    assert_eq!(warning_kinds(&report), ["row_skipped"]);
}

#[test]
fn a_count_stops_at_the_same_number_however_the_file_is_cut() {
    let data = "1.25,1\n".repeat(120_000) + "1,1.5\n";
    for (threads, chunk_bytes) in [(1, 1 << 20), (3, 50_000)] {
        let check = load("a INT, b INT", "").check([Input::bytes("feed", data.as_bytes())]);
        let report = check.threads(threads).chunk_bytes(chunk_bytes).run().unwrap();
        assert_eq!(
            found(&report),
            [("values_rounded", 100_000, Some(1)), ("values_rounded", 1, Some(120_001))]
        );
        assert!(
            report.warnings[0].text.contains("100,000 or more")
                && report.warnings[1].text.contains("NUMBER(38,1)")
        );
    }
}

#[test]
fn a_header_is_compared_with_the_table() {
    for (options, header, kinds) in [
        ("SKIP_HEADER = 1", "Order ID,customer_name,TOWN", &[][..]),
        ("SKIP_HEADER = 1", "order_id,town,name", &["header_reordered"]),
        ("SKIP_HEADER = 1", "order_id,email,town", &["header_mismatch"]),
        ("SKIP_HEADER = 1", "7,Bo,Hull", &["row_skipped"]),
        (
            "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE",
            "order_id,nmae,town",
            &["header_mismatch"],
        ),
    ] {
        let report =
            check("order_id INT, name TEXT, town TEXT", options, format!("{header}\n1,Ann,York\n")).report;
        assert_eq!(warning_kinds(&report), kinds, "{header}");
    }
    assert_eq!(warning_kinds(&check("a TEXT, b TEXT", "", "A,B\nx,y\n").report), ["header_loaded"]);
    let later =
        check_load(&load("a INT, b INT", "SKIP_HEADER = 1"), &[b"a,b\n1,2\n", b"b,a\n1,2\n", b"b,a\n"])
            .report;
    assert!(later.warnings[0].count == 2 && later.warnings[0].text.contains("1.csv"));
}
