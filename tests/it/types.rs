//! What each type accepts, and what it says of the rest.

use crate::support::check;

/// Checks the values many times over, so that the SIMD screens learn them and then meet them.
#[track_caller]
fn assert_type(column: &str, options: &str, good: &[&str], bad: &[&str]) {
    let round: String = good.iter().chain(bad).map(|value| format!("{value}\n")).collect();
    let checked =
        check(&format!("c {column}"), &format!("FIELD_DELIMITER = NONE {options}"), round.repeat(60));
    let rejected: Vec<_> = checked.rejects.iter().map(|reject| reject.value.as_deref().unwrap()).collect();
    assert_eq!(rejected[..bad.len().min(rejected.len())], *bad);
    assert_eq!(rejected, bad.repeat(60));
}

fn message(column: &str, options: &str, value: &str) -> String {
    let checked = check(&format!("c {column}"), &format!("FIELD_DELIMITER = NONE {options}"), value);
    let reject = checked.only_reject();
    format!("{} {} {}", reject.code.unwrap_or(0), reject.sql_state.as_deref().unwrap_or("-"), reject.error)
}

#[test]
fn number() {
    let good = [
        "0",
        "-999.99",
        "+12",
        ".25",
        "7.",
        "0000000000000000000001",
        " 8 ",
        "9.9e2",
        "999.994",
        "1E-99",
        "12.3456789",
    ];
    let bad = [
        "1000", "-999.995", "1e3", ".", "-", "+-1", "1-", "1.2.3", "1 2", "1,5", "$1", "0x1", "e1", "1e",
        "NaN", "١",
    ];
    assert_type("NUMBER(5,2)", "", &good, &bad);
    assert_type("NUMBER(2,2)", "", &["0.99", "-.5", "0", "00.1"], &["1", "0.995", "1.0"]);
    assert_type("TINYINT", "", &["300", "1.5", &"9".repeat(38)], &[&"9".repeat(39)]);
}

#[test]
fn a_number_too_large_for_its_carrier_is_not_recognized() {
    assert_eq!(
        message("NUMBER(10,2)", "", "92233720368547758"),
        "100039 22003 Numeric value '92233720368547758' is out of range"
    );
    assert_eq!(
        message("NUMBER(10,2)", "", "92233720368547759"),
        "100038 22018 Numeric value '92233720368547759' is not recognized"
    );
    assert!(message("NUMBER(19,2)", "", "922337203685477590").ends_with("out of range"));
}

#[test]
fn float() {
    let good =
        ["1", "-0.5", "+.5e-3", "1E+10", "1.7e308", "1e-999", "nan", "-INF", "Infinity", "0x1.8p1", " 2 "];
    assert_type(
        "FLOAT",
        "",
        &good,
        &["1.8e308", "1e", "1e+", "e5", ".", "1f", "infinit", "0x", "1e5.5", "--1"],
    );
    assert_eq!(message("DOUBLE", "", " +1x "), "100038 22018 Numeric value '1x' is not recognized");
}

#[test]
fn boolean() {
    assert_type(
        "BOOLEAN",
        "",
        &["TRUE", "f", "Yes", "n", "ON", "off", "1", " 0 "],
        &["2", "-1", "1.0", "00", "tru", "nope"],
    );
    assert_eq!(message("BOOLEAN", "", "maybe"), "100037 22018 Boolean value 'maybe' is not recognized");
}

#[test]
fn text_is_measured_in_characters() {
    assert_type("VARCHAR(3)", "", &["abc", "東京駅", "🙂🙂🙂", "a"], &["abcd", "abc ", "東京駅前"]);
    assert_type("CHAR", "", &["é"], &["ab"]);
    assert_type("CHAR(2)", "TRUNCATECOLUMNS = TRUE", &["abcdef"], &[]);
    assert_type("CHAR(2)", "ENFORCE_LENGTH = FALSE", &["abcdef"], &[]);
    assert_eq!(
        message("STRING(2)", "", "abc"),
        "100074 54000 User character length limit (2) exceeded by string 'abc'"
    );
}

#[test]
fn binary() {
    assert_type("BINARY(2)", "", &["00", "aBcD"], &["0", "0g", "0x00", "000000"]);
    assert_type("BINARY(2)", "BINARY_FORMAT = BASE64", &["AA==", "+/8="], &["AA", "A===", "AAAA", "A-=="]);
    assert_type("BINARY(2)", "BINARY_FORMAT = UTF8", &["é"], &["€"]);
    assert_eq!(
        message("BINARY", "", "zz"),
        "100115 22000 The following string is not a legal hex-encoded value: 'zz'"
    );
}

#[test]
fn date() {
    let good = [
        "2024-02-29",
        "2000-02-29",
        "2023-12-31",
        "2023-04-30",
        "0000-01-01",
        "99-1-5",
        "7-aug-2021",
        "07-August-2021",
        "12/31/2023",
        "2023-01-02T03",
        "01/02/2023 03:04:05",
        "1700000000",
    ];
    let bad = [
        "2023-02-29",
        "1900-02-29",
        "2023-04-31",
        "2023-13-01",
        "2023-00-10",
        "2023-01-00",
        "12023-01-01",
        "2023/01/02",
        "01-02-2023",
        "31/12/2023",
        "01/02/2023 03:04",
        "31-Jun-2021",
        "2023-01-02 25:00",
    ];
    assert_type("DATE", "", &good, &bad);
    assert_eq!(message("DATE", "", "soon"), "100040 22007 Date 'soon' is not recognized");
}

#[test]
fn time() {
    let good =
        ["23:59:59", "0:0", "12:00 am", "01:02:03.0123456789", "11:59:59PM", "10:00:00.", "10:00:00.5+02:00"];
    assert_type(
        "TIME",
        "",
        &good,
        &["24:00:00", "23:60:00", "23:59:60", "13:00 PM", "00:30 AM", "7 PM", "10:00:00+02:00"],
    );
    assert_eq!(message("TIME", "", "noon"), "100108 22007 Time 'noon' is not recognized");
}

#[test]
fn timestamp() {
    let good = [
        "2023-06-30 23:59:59",
        "2023-06-30T23:59:59.123Z",
        "2023-06-30 23:59-07:00",
        "2023-06-30 23:59:59.5 +0530",
        "2023-06-30 23:59:59+99",
        "2023-06-30",
        "Fri, 30 Jun 2023 11:59:59 PM +0200",
        "Fri Jun 30 23:59:59 +0000 2023",
        "1700000000123456789",
    ];
    let bad = [
        "2023-06-31 23:59:59",
        "2023-06-30 24:00:00",
        "2023-06-30 23:59:59 UTC",
        "2023-06-30 +02:00",
        "2023-06-30 11:59 PM",
        "2023-06-30 23:59:59+100:00",
        "1700000000.5",
    ];
    for name in ["TIMESTAMP", "TIMESTAMP_TZ(3)", "TIMESTAMP WITH LOCAL TIME ZONE"] {
        assert_type(name, "", &good, &bad);
    }
}

#[test]
fn a_stated_format_replaces_auto() {
    assert_type(
        "DATE",
        "DATE_FORMAT = 'dd.mm.yy'",
        &["31.01.24", "1.2.70", "29.02.00"],
        &["31.04.24", "29.02.23", "2024-01-31"],
    );
    assert_type("DATE", "DATE_FORMAT = 'YYYYMMDD'", &["20240131"], &["20241301", "202401311"]);
    assert_type(
        "TIMESTAMP",
        "TIMESTAMP_FORMAT = 'MMMM D, YYYY \"at\" HH12:MI AM'",
        &["March 5, 2024 at 1:30 pm", "Mar  5,  2024 at 01:30 AM"],
        &["March 5,2024 at 1:30 pm"],
    );
    assert_eq!(
        message("DATE", "DATE_FORMAT = 'DD/MM/YYYY'", "x"),
        "100097 22007 Can't parse 'x' as date with format 'DD/MM/YYYY'"
    );
    assert_eq!(
        message("DATETIME", "TIMESTAMP_FORMAT = 'YYYY'", "x"),
        "100096 22007 Can't parse 'x' as timestamp with format 'YYYY'"
    );
}

#[test]
fn variant() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let good =
        ["{\"a\":[1,2.5e3,null]}", "{a:'b',}", "[1,,2]", "\"text\"", "-Infinity", "TRUE", " ", &nested(1000)];
    let bad = ["text", "{\"a\":1,\"\\u0061\":2}", "{\"a\":1} x", "[1", "{1:2}", "[1 2]", "1a", &nested(1001)];
    assert_type("VARIANT", "", &good, &bad);
    assert_type("OBJECT", "", &["{}", "null"], &["[]", "1"]);
    assert_eq!(message("ARRAY", "", "[1"), "100069 22P02 Error parsing JSON: [1");
}
