//! Typed rows.

use std::fs::{self, File};
use std::path::Path;

use loadgate::arrow_array::cast::AsArray;
use loadgate::arrow_array::types::{Decimal128Type, Int64Type, TimestampNanosecondType};
use loadgate::arrow_array::{RecordBatch, RecordBatchReader};
use loadgate::{Check, Dialect, Input, Load, Simd};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::support::{QUOTED, folder, load, loadgate, run};

pub fn text_of(check: Check, name: &str) -> String {
    let folder = folder(&[]);
    check.convert(folder.path().join(name)).unwrap();
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// What column `c` stores for each line. The lines are repeated, so that the SIMD path has them too.
fn stored(load: &Load, lines: &[&str]) -> Vec<String> {
    let check = || load.check([Input::bytes("feed", (lines.join("\n") + "\n").repeat(200).into_bytes())]);
    let text = text_of(check().simd(Simd::SCALAR), "rows.jsonl");
    for &(name, simd) in &Simd::available()[1..] {
        assert_eq!(text, text_of(check().simd(simd), "rows.jsonl"), "{name}");
    }
    text.lines().take(lines.len()).map(|row| row["{\"c\":".len()..row.len() - 1].into()).collect()
}

fn snowflake(column: &str, options: &str, lines: &[&str]) -> Vec<String> {
    stored(&load(&format!("c {column}"), &format!("FIELD_DELIMITER = '|' {options}")), lines)
}

fn other(dialect: Dialect, column: &str, options: &str, lines: &[&str]) -> Vec<String> {
    stored(
        &Load::builder()
            .dialect(dialect)
            .sql(format!("CREATE TABLE t (c {column})"))
            .with(options)
            .build()
            .unwrap(),
        lines,
    )
}

pub fn read_parquet(path: impl AsRef<Path>) -> Vec<RecordBatch> {
    ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap())
        .unwrap()
        .build()
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn numbers() {
    assert_eq!(
        snowflake(
            "NUMBER(20,2)",
            "",
            &["1", "-.5", "2.675", "123456789012.3", "1e3", "-0", "", "999999999999999999.99"]
        ),
        ["1.00", "-0.50", "2.68", "123456789012.30", "1000.00", "0.00", "null", "999999999999999999.99"]
    );
    assert_eq!(snowflake("INT", "NULL_IF = ('-1', '.')", &["-1", ".", "-2"]), ["null", "null", "-2"]);
    assert_eq!(
        snowflake("FLOAT", "", &["0.1", "nan", "-inf", "0x10"]),
        ["0.1", "\"NaN\"", "\"-inf\"", "16.0"]
    );
    assert_eq!(other(Dialect::Redshift, "REAL", "CSV", &["0.1", "16777217"]), ["0.1", "16777216.0"]);
}

#[test]
fn short_cuts_stop_where_they_would_be_wrong() {
    assert_eq!(
        snowflake("FLOAT", "", &["9007199254740993", "4503599627370497"]),
        ["9007199254740992.0", "4503599627370497.0"]
    );
    let days = ["0001-01-01", "1600-03-01", "1900-03-01", "2400-02-29", "9999-12-31"];
    assert_eq!(snowflake("DATE", "", &days), days.map(|day| format!("\"{day}\"")));

    let day_first = snowflake(
        "DATE",
        "DATE_FORMAT = 'DD.MM.YYYY'",
        &["3.2.2024", "03.2.2024", "3.02.2024", "03.02.2024"],
    );
    assert_eq!(day_first, ["\"2024-02-03\""; 4]);
    let counts = snowflake(
        "TIMESTAMP",
        "",
        &["1700000000", "1700000000000", "1700000000000000", "1700000000000000000"],
    );
    assert_eq!(counts, ["\"2023-11-14T22:13:20\""; 4]);

    let in_tokyo = |format: &str, lines: &[&str]| {
        let sql = format!(
            "ALTER SESSION SET TIMEZONE = 'Asia/Tokyo'; CREATE TABLE t (c TIMESTAMP_LTZ);
             COPY INTO t FROM @s FILE_FORMAT = (TIMESTAMP_FORMAT = '{format}')"
        );
        stored(&Load::from_sql(sql).unwrap(), lines)
    };
    let moments =
        in_tokyo("AUTO", &["1950-07-01 10:00:00", "1950-07-01T01:30:00+01:30", "1950-07-01T00:00:00Z"]);
    assert_eq!(moments, ["\"1950-07-01T00:00:00Z\""; 3]);
    let in_summer = Load::from_sql(
        "ALTER SESSION SET TIMEZONE = 'CET'; CREATE TABLE t (c TIMESTAMP_LTZ); COPY INTO t FROM @s",
    );
    assert_eq!(stored(&in_summer.unwrap(), &["2024-07-01 12:00:00"]), ["\"2024-07-01T10:00:00Z\""]);
    let spelled_out = in_tokyo(r#"YYYY-MM-DD HH24:MI:SS"+00:00""#, &["2026-07-01 09:00:00+00:00"]);
    assert_eq!(spelled_out, ["\"2026-07-01T00:00:00Z\""]);
}

#[test]
fn text_and_bytes() {
    assert_eq!(
        snowflake(
            "VARCHAR(3)",
            &format!("{QUOTED} TRUNCATECOLUMNS = TRUE"),
            &["néée", "\"a\"\"\"", "\"\"", "", r"a\|"]
        ),
        ["\"néé\"", r#""a\"""#, "\"\"", "null", "\"a|\""]
    );
    assert_eq!(
        other(Dialect::Redshift, "VARCHAR(2)", "TRUNCATECOLUMNS", &["né", "a  "]),
        ["\"n\"", "\"a \""]
    );
    assert_eq!(other(Dialect::Redshift, "CHAR(4)", "CSV", &["a  "]), ["\"a\""]);
    assert_eq!(snowflake("BINARY", "BINARY_FORMAT = BASE64", &["AP8="]), ["\"00FF\""]);
}

#[test]
fn dates_and_times() {
    let moments = [
        "2024-07-01 12:00:00",
        "2024-01-01T12:00:00.5Z",
        "2024-01-01 00:00:00.123456789 +01:00",
        "1700000000",
    ];
    assert_eq!(
        snowflake("TIMESTAMP", "", &moments),
        [
            "2024-07-01T12:00:00",
            "2024-01-01T12:00:00.500000",
            "2024-01-01T00:00:00.123456789",
            "2023-11-14T22:13:20"
        ]
        .map(|text| format!("\"{text}\""))
    );
    assert_eq!(
        snowflake("TIMESTAMP_LTZ(0)", "", &moments),
        ["2024-07-01T19:00:00Z", "2024-01-01T12:00:00Z", "2023-12-31T23:00:00Z", "2023-11-14T22:13:20Z"]
            .map(|text| format!("\"{text}\""))
    );
    assert_eq!(
        snowflake("DATE", "DATE_FORMAT = 'YYYY-DD-MM'", &["2024-01-02", "1-31-12"]),
        ["\"2024-02-01\"", "\"0001-12-31\""]
    );
    assert_eq!(snowflake("TIME", "", &["1:05 PM"]), ["\"13:05:00\""]);
    assert_eq!(other(Dialect::MatrixOne, "TIME", "IGNORE 0 LINES", &["-100:00:01.5"]), ["\"-100:00:02\""]);
    assert_eq!(other(Dialect::Redshift, "DATE", "ACCEPTANYDATE", &["2023-02-30"]), ["null"]);
}

#[test]
fn documents_become_strict_json() {
    assert_eq!(
        snowflake("VARIANT", "", &["{a: [1,,+.50, 0x10, NaN,], 'b': TRUE}", "007"]),
        [r#"{"a":[1,null,0.50,16,"NaN"],"b":true}"#, "7"]
    );
    assert_eq!(snowflake("ARRAY", "", &["1", "[]"]), ["[1]", "[]"]);
    let load = load("c VARIANT", "TYPE = JSON STRIP_NULL_VALUES = TRUE ALLOW_DUPLICATE = TRUE");
    assert_eq!(
        stored(&load, &[r#"{"a":1,"b":null,"c":[null,2,null],"a":{"d":null}}"#]),
        [r#"{"c":[null,2],"a":{}}"#]
    );
}

#[test]
fn columns_without_a_field_take_their_defaults() {
    let sql = |default: &str| {
        format!(
            "CREATE TABLE t (id INT IDENTITY(10, 5), n INT, d DATE DEFAULT '2024-01-02'::DATE, s TEXT DEFAULT {default}, z INT); COPY INTO t (n) FROM @s FILE_FORMAT = (DATE_FORMAT = 'DD.MM.YY') ON_ERROR = CONTINUE"
        )
    };
    let check = |default| {
        Load::from_sql(sql(default))
            .unwrap()
            .check([&b"1\nx\n"[..], b"2\n"].map(|data| Input::bytes("feed", data)))
    };
    assert_eq!(
        text_of(check("'a,b'"), "rows.csv"),
        "ID,N,D,S,Z\n10,1,2024-01-02,\"a,b\",\n15,2,2024-01-02,\"a,b\",\n"
    );
    let error = check("UUID_STRING()").convert(folder(&[]).path().join("rows.csv")).unwrap_err().to_string();
    assert!(error.contains("cannot work out DEFAULT UUID_STRING()"), "{error}");
}

#[test]
fn error_columns_keep_every_record() {
    let check = load("a INT", &format!("{QUOTED} SKIP_HEADER = 1 ON_ERROR = ABORT_STATEMENT"))
        .check([Input::bytes("feed", &b"a\n\"x\ny\"\r\n2\n"[..])]);
    let expected = "A,__mo_file_line,__mo_error_message,__mo_error_text\n,2,\"Numeric value 'x\ny' is not recognized\",\"\"\"x\ny\"\"\"\n2,4,,\n";
    assert_eq!(text_of(check.error_columns(true), "rows.csv"), expected);
}

fn numbered(rows: std::ops::Range<i64>, last: &str) -> Input {
    Input::bytes(
        "feed",
        (rows.map(|n| format!("{n},2024-01-02 03:04:05\n")).collect::<String>() + last).into_bytes(),
    )
}

#[test]
fn a_file_that_fails_late_is_taken_back_in_every_format() {
    let (load, folder) = (load("n INT, at TIMESTAMP", "ON_ERROR = SKIP_FILE"), folder(&[]));
    let check = || {
        load.check([numbered(0..900, ""), numbered(5000..9000, "x,\n"), numbered(900..2000, "")])
            .chunk_bytes(100)
            .threads(2)
    };
    let expected: Vec<_> = (0..2000).collect();
    let numbers = |batches: Vec<RecordBatch>| {
        batches
            .iter()
            .flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values().to_vec())
            .collect::<Vec<_>>()
    };
    let [parquet, arrow] = ["rows.parquet", "rows.arrow"].map(|name| folder.path().join(name));
    assert_eq!(
        [&parquet, &arrow].map(|path| check().convert(path).unwrap().outputs[0].rows),
        [Some(2000); 2]
    );
    assert_eq!(numbers(read_parquet(parquet)), expected);
    assert_eq!(
        numbers(
            arrow_ipc::reader::FileReader::try_new(File::open(arrow).unwrap(), None)
                .unwrap()
                .map(Result::unwrap)
                .collect()
        ),
        expected
    );
    assert!(
        text_of(check(), "rows.csv")
            .lines()
            .skip(1)
            .map(|line| line.split(',').next().unwrap().parse::<i64>().unwrap())
            .eq(expected)
    );
    assert!(
        check().batches().unwrap().last().unwrap().unwrap_err().to_string().contains("must be discarded")
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_late_value_widens_its_column() {
    let (load, folder) = (load("n INT, at TIMESTAMP", ""), folder(&[]));
    let check = |last| load.check([numbered(0..3000, last)]).chunk_bytes(100);
    let path = folder.path().join("rows.parquet");
    check("100000000000000000000,2024-01-02 03:04:05.000000001\n").convert(&path).unwrap();
    let batches = read_parquet(&path);
    let numbers =
        batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Decimal128Type>().values().to_vec());
    assert!(numbers.eq((0..3000).chain([10_i128.pow(20)])));
    let moments = batches.last().unwrap().column(1).as_primitive::<TimestampNanosecondType>().values();
    assert_eq!(moments[moments.len() - 2..], [1_704_164_645_000_000_000, 1_704_164_645_000_000_001]);
    let error =
        check("1,9999-12-31\n2,2024-01-02 03:04:05.000000001\n").convert(&path).unwrap_err().to_string();
    assert!(error.contains("column AT has both nanoseconds and a year"), "{error}");
}

/// The Arrow file has the batches as they were, so the two differ only if the pages are wrong.
#[test]
fn parquet_holds_what_arrow_does() {
    let row = |n: u64| {
        let random = n.wrapping_mul(0x9E37_79B9_7F4A_7C15) as i64 >> (n / 300 % 64);
        let (few, late) = (n * n % 7 * 1_000_000_007, if n < 9000 { n % 5 } else { n });
        let cells = [
            format!("{random}"),
            format!("{few}"),
            format!("{}.{}", random % 9999, n % 99),
            format!("{random}.5"),
            format!("{}.25", n % 3),
            format!("{random}e-3"),
            format!("{}", n.is_multiple_of(3)),
            format!("a long é {late} in the middle"),
            format!("{:04}-02-03", n % 9999),
            format!("{}", n % 2),
            String::new(),
        ];
        cells
            .iter()
            .enumerate()
            .map(|(column, cell)| if n > 5000 && n % 11 == column as u64 { "" } else { cell })
            .collect::<Vec<_>>()
            .join(",")
            + "\n"
    };
    let load = load(
        "a INT, b INT, c NUMBER(6,2), d NUMBER(30,1), e FLOAT, f FLOAT, g BOOLEAN, h TEXT, i DATE, j TIMESTAMP, k TEXT",
        "",
    );
    let (folder, feed) = (folder(&[]), (0..30_000).map(row).collect::<String>());
    let [parquet, arrow] = ["rows.parquet", "rows.arrow"].map(|name| folder.path().join(name));
    assert_eq!(
        [&parquet, &arrow].map(|path| load
            .check([Input::bytes("feed", feed.as_bytes())])
            .convert(path)
            .unwrap()
            .outputs[0]
            .rows),
        [Some(30_000); 2]
    );
    let rows = |batches: Vec<RecordBatch>| {
        batches.into_iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| batch.slice(row, 1)))
    };
    let expected = arrow_ipc::reader::FileReader::try_new(File::open(arrow).unwrap(), None)
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert!(rows(read_parquet(&parquet)).eq(rows(expected)));

    let expected = read_parquet(&parquet);
    for (name, simd) in Simd::available() {
        load.check([Input::bytes("feed", feed.as_bytes())]).simd(simd).convert(&parquet).unwrap();
        assert!(read_parquet(&parquet) == expected, "{name}");
    }
}

#[test]
fn rows_after_a_fault_that_ends_the_file_are_lost_with_their_batch() {
    let data = "n\n".to_owned() + &"1\n".repeat(5000) + "1,2\n1\n";
    let load = load("n INT", "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE");
    assert_eq!(
        text_of(load.check([Input::bytes("feed", data.into_bytes())]).chunk_bytes(30), "rows.jsonl")
            .lines()
            .count(),
        4096
    );
}

#[test]
fn a_stream_has_the_table_s_schema_even_with_no_rows() {
    let batches = load("n INT, d NUMBER(5,2), at TIMESTAMP_TZ", "")
        .check([Input::bytes("feed", &b""[..])])
        .batches()
        .unwrap();
    let types: Vec<_> = batches.schema().fields().iter().map(|field| field.data_type().to_string()).collect();
    assert_eq!(
        (types.join("; "), batches.count()),
        ("Int64; Decimal128(5, 2); Timestamp(µs, \"UTC\")".into(), 0)
    );
}

#[test]
fn an_abort_leaves_the_output_alone_and_writes_the_rejects() {
    let files = folder(&[("t.sql", "CREATE TABLE t (a INT)"), ("feed.csv", "1\nx\n"), ("rows.jsonl", "old")]);
    let (status, report, _) =
        run(&mut loadgate(&files, "convert feed.csv -s t.sql --out rows.jsonl --rejects r.parquet"));
    assert!(status == 1 && report.contains("rows.jsonl is as it was"), "{report}");
    assert_eq!(fs::read_to_string(files.path().join("rows.jsonl")).unwrap(), "old");
    assert_eq!(read_parquet(files.path().join("r.parquet"))[0]["value"].as_string::<i32>().value(0), "x");
    assert_eq!(run(&mut loadgate(&files, "convert feed.csv -s t.sql")).1, "");
    assert_eq!(run(&mut loadgate(&files, "convert feed.csv -s t.sql --on-error continue")).1, "{\"A\":1}\n");
}
