//! Parquet files as input.

use std::sync::Arc;

use loadgate::arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use loadgate::arrow_array::{ArrayRef, Int32Array, RecordBatch};
use loadgate::{Dialect, Input, Load, Outcome};
use parquet::arrow::ArrowWriter;
use parquet::data_type::{
    ByteArrayType, DataType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type, Int96, Int96Type,
};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::convert::text_of;
use crate::scenario::observe;
use crate::support::{folder, load, loadgate, redshift, run, warning_kinds};

const COLUMNS: &str = "n INT, s VARCHAR(9), d DECIMAL(5,2), at TIMESTAMP, x DOUBLE PRECISION";
const TEXT: &[u8] = b"1,one,1.5,2024-01-02 03:04:05,NaN\n70000,,,,\n";

fn parquet() -> Vec<u8> {
    convert_to_parquet(&redshift(COLUMNS, "CSV EMPTYASNULL"), TEXT)
}

pub fn convert_to_parquet(load: &Load, text: &[u8]) -> Vec<u8> {
    let directory = folder(&[]);
    load.check([Input::bytes("feed", text)]).convert(directory.path().join("f.parquet")).unwrap();
    std::fs::read(directory.path().join("f.parquet")).unwrap()
}

fn table(dialect: Dialect, columns: &str) -> Load {
    Load::builder().dialect(dialect).sql(format!("CREATE TABLE t ({columns})")).build().unwrap()
}

fn errors(dialect: Dialect, columns: &str) -> Vec<String> {
    observe(table(dialect, columns).check([Input::bytes("f", parquet())]))
        .rejects
        .into_iter()
        .map(|reject| reject.error)
        .collect()
}

#[test]
fn every_dialect_reads_the_values_that_were_written() {
    let expected = text_of(load(COLUMNS, "").check([Input::bytes("feed", TEXT)]), "rows.csv").to_lowercase();
    for dialect in [Dialect::Snowflake, Dialect::Redshift, Dialect::MatrixOne] {
        assert_eq!(
            text_of(table(dialect, COLUMNS).check([Input::bytes("f", parquet())]), "rows.csv").to_lowercase(),
            expected
        );
    }
}

#[test]
fn a_mismatch_is_named() {
    assert_eq!(
        errors(Dialect::Redshift, "a INT"),
        ["Unmatched number of columns between table and file. Table columns: 1, Data columns: 5"]
    );
    assert!(
        errors(Dialect::Redshift, &COLUMNS.replace("VARCHAR(9)", "INT"))[0]
            .starts_with("incompatible Parquet schema for column 's'")
    );
    assert_eq!(
        errors(Dialect::Redshift, &COLUMNS.replace("(9)", "(2)")),
        ["String length exceeds DDL length"]
    );
    assert!(errors(Dialect::MatrixOne, "n INT, other INT")[0].ends_with("column other not found"));
    assert_eq!(
        errors(Dialect::Snowflake, "s TEXT NOT NULL, other INT"),
        ["NULL result in a non-nullable column"]
    );
}

#[test]
fn it_has_no_lines_and_a_damaged_one_fails() {
    let load = table(Dialect::MatrixOne, COLUMNS);
    assert!(
        load.check([Input::bytes("f", parquet())])
            .error_columns(true)
            .batches()
            .is_err_and(|error| error.to_string().contains("no error columns"))
    );
    assert_eq!(load.check([Input::bytes("f", &parquet()[..90])]).run().unwrap().totals.files_failed, 1);
}

/// A file of one column, as other writers make them.
fn written<T: DataType>(column: &str, values: &[T::T]) -> Vec<u8> {
    write_one_leaf::<T>(&format!("required {column};"), values)
}

fn write_one_leaf<T: DataType>(field: &str, values: &[T::T]) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ {field} }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut writer = group.next_column().unwrap().unwrap();
    writer.typed::<T>().write_batch(values, None, None).unwrap();
    writer.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn values_of_other_writers_are_not_changed() {
    let stored = |dialect, column: &str, file: Vec<u8>| {
        let text =
            text_of(table(dialect, &format!("c {column}")).check([Input::bytes("f", file)]), "rows.csv");
        text.lines().nth(1).unwrap().to_owned()
    };
    let moment =
        |julian_day, nanos| written::<Int96Type>("int96 c", &[Int96::from(vec![nanos, 0, julian_day])]);
    let uuid = written::<FixedLenByteArrayType>("fixed_len_byte_array(16) c (UUID)", &[vec![1; 16].into()]);
    for (column, file, expected) in [
        ("TIMESTAMP", moment(5_373_484, 0), "9999-12-31T00:00:00"),
        ("TIMESTAMP", moment(2_440_588, 7), "1970-01-01T00:00:00.000000007"),
        ("TEXT", uuid, "01010101-0101-0101-0101-010101010101"),
        ("DOUBLE", written::<FloatType>("float c", &[16_793_993_216.0]), "16793993216.0"),
    ] {
        assert_eq!(stored(Dialect::Snowflake, column, file), expected);
    }
    assert_eq!(
        stored(Dialect::MatrixOne, "TEXT", written::<ByteArrayType>("binary c", &[r"\N".into()])),
        r"\N"
    );
}

#[test]
fn bytes_that_are_not_utf8_are_a_bad_row() {
    let file = written::<ByteArrayType>("binary c", &[b"caf\xE9".to_vec().into(), "tea".into()]);
    let totals = table(Dialect::Snowflake, "c TEXT").check([Input::bytes("f", file)]).run().unwrap().totals;
    assert_eq!((totals.rows, totals.rows_rejected), (2, 1));
}

#[test]
fn no_changed_byte_loses_rows_unnoticed() {
    let load = Load::builder()
        .sql("CREATE TABLE t (c TEXT)")
        .with("TYPE = PARQUET MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE")
        .build()
        .unwrap();
    let file = written::<ByteArrayType>("binary c", &["a".into(), "b".into(), "a".into()]);
    for at in 0..file.len() {
        let mut file = file.clone();
        file[at] = 0;
        if let Ok(report) = load.check([Input::bytes("f", file)]).run() {
            assert!(report.totals.rows == 3 || report.totals.files_failed == 1, "byte {at}");
        }
    }
}

/// Returns the stored CSV value of a Snowflake load of `file`, or else its error, and the kinds of its warnings.
fn load_into_snowflake(column: &str, options: &str, file: &[u8]) -> (String, Vec<String>) {
    let load = load(column, &format!("TYPE = PARQUET MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE {options}"));
    let observed = observe(load.check([Input::bytes("f", file)]));
    let warnings = warning_kinds(&observed.report).into_iter().map(String::from).collect();
    match observed.errors()[..] {
        [error, ..] => (error.into(), warnings),
        [] => (
            text_of(load.check([Input::bytes("f", file)]), "rows.csv").lines().nth(1).unwrap().into(),
            warnings,
        ),
    }
}

#[test]
fn snowflake_reads_timestamps_by_its_options() {
    const SECONDS: i64 = 1_772_713_800;
    let write = |annotation: &str, count| {
        written::<Int64Type>(&format!("int64 c (TIMESTAMP({annotation}))"), &[count])
    };
    let (instant, wall_clock) = (write("MILLIS,true", SECONDS * 1000), write("MILLIS,false", SECONDS * 1000));
    let nanos = write("NANOS,false", SECONDS * 1_000_000_000);
    let ignored = &["logical_types_ignored"][..];
    for (column_type, options, file, expected, warnings) in [
        ("TIMESTAMP_NTZ", "USE_LOGICAL_TYPE = TRUE", &nanos, "2026-03-05T12:30:00", &[][..]),
        ("TIMESTAMP_NTZ", "USE_VECTORIZED_SCANNER = TRUE", &wall_clock, "2026-03-05T12:30:00", &[]),
        ("TIMESTAMP_LTZ", "USE_LOGICAL_TYPE = TRUE", &instant, "2026-03-05T12:30:00Z", &[]),
        ("TIMESTAMP_NTZ", "USE_LOGICAL_TYPE = TRUE", &instant, "2026-03-05T04:30:00", &["offsets_dropped"]),
        ("TIMESTAMP_LTZ", "", &instant, "2026-03-05T20:30:00Z", ignored),
        ("TIMESTAMP_LTZ", "USE_LOGICAL_TYPE = FALSE", &wall_clock, "2026-03-05T12:30:00Z", ignored),
        ("INT", "", &nanos, "1772713800000000000", ignored),
        ("DATE", "", &nanos, "Failed to cast variant value 1772713800000000000 to DATE", ignored),
    ] {
        let actual = load_into_snowflake(&format!("c {column_type}"), options, file);
        assert_eq!(
            (&*actual.0, actual.1),
            (expected, warnings.iter().map(|kind| kind.to_string()).collect()),
            "{column_type} {options}"
        );
    }
}

#[test]
fn snowflake_reads_bytes_by_its_options() {
    let write = |column, value: &[u8]| written::<ByteArrayType>(column, &[value.to_vec().into()]);
    let (bytes, string) = (write("binary c", b"0a"), write("binary c (STRING)", b"caf\xE9"));
    for (column, options, file, expected) in [
        ("c BINARY", "", &bytes, "0A"),
        ("c BINARY", "BINARY_AS_TEXT = FALSE", &bytes, "3061"),
        ("c BINARY", "USE_VECTORIZED_SCANNER = TRUE", &bytes, "3061"),
        ("c TEXT", "", &bytes, "0a"),
        ("c TEXT", "BINARY_AS_TEXT = FALSE", &string, "Invalid UTF8 detected in string 'caf0xE9'"),
        ("c VARIANT", "", &string, "Invalid UTF8 detected in string 'caf0xE9'"),
        ("c TEXT", "REPLACE_INVALID_CHARACTERS = TRUE", &string, "caf\u{FFFD}"),
    ] {
        assert_eq!(load_into_snowflake(column, options, file).0, expected, "{column} {options}");
    }
}

#[test]
fn the_snowflake_scanners_differ_in_maps_and_nulls() {
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    map.keys().append_value("k");
    map.values().append_value(1);
    map.append(true).unwrap();
    let columns: [(_, ArrayRef); 2] =
        [("m", Arc::new(map.finish())), ("n", Arc::new(Int32Array::new_null(1)))];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let file = writer.into_inner().unwrap();
    for (options, expected) in [
        ("", r#"{"V":{"m":{"key_value":[{"key":"k","value":1}]}}}"#),
        ("USE_VECTORIZED_SCANNER = TRUE", r#"{"V":{"m":{"k":1},"n":null}}"#),
    ] {
        let load = load("v VARIANT", &format!("TYPE = PARQUET {options}"));
        assert_eq!(text_of(load.check([Input::bytes("f", &file[..])]), "rows.jsonl").trim_end(), expected);
    }
}

#[test]
fn unusual_types_are_read_or_refused_by_name() {
    let fixed = |field: &str, value: Vec<u8>| write_one_leaf::<FixedLenByteArrayType>(field, &[value.into()]);
    let uuid = fixed("required group c { required fixed_len_byte_array(16) u (UUID); }", vec![0x41; 16]);
    assert!(load_into_snowflake("c VARIANT", "", &uuid).0.contains("41414141-4141-4141-4141-414141414141"));
    let half = fixed("required fixed_len_byte_array(2) c (FLOAT16);", vec![0, 0x3E]);
    assert_eq!(load_into_snowflake("c FLOAT", "", &half).0, "1.5");
    let wide =
        fixed("required fixed_len_byte_array(21) c (DECIMAL(50,2));", [vec![0; 20], vec![150]].concat());
    assert_eq!(load_into_snowflake("c NUMBER(5,2)", "", &wide).0, "1.50");

    let interval = fixed("required fixed_len_byte_array(12) c (INTERVAL);", vec![0; 12]);
    assert_eq!(load_into_snowflake("other INT", "", &interval).1, ["keys_unmatched"]);
    let error = table(Dialect::Snowflake, "c TEXT").check([Input::bytes("f", interval)]).run().unwrap_err();
    assert!(error.to_string().contains("type INTERVAL of column c"), "{error}");
}

#[test]
fn redshift_takes_only_the_parquet_type_of_each_column_type() {
    let decimal = |length: usize, size: &str| {
        written::<FixedLenByteArrayType>(
            &format!("fixed_len_byte_array({length}) c (DECIMAL({size}))"),
            &[vec![0; length].into()],
        )
    };
    let column_types = [
        "SMALLINT",
        "INTEGER",
        "BIGINT",
        "REAL",
        "DOUBLE PRECISION",
        "DECIMAL(18,2)",
        "DECIMAL(18,0)",
        "VARCHAR",
    ];
    for (file, expected) in [
        (written::<Int32Type>("int32 c (INT_16)", &[1]), &["SMALLINT", "INTEGER"][..]),
        (written::<Int32Type>("int32 c", &[1]), &["INTEGER"]),
        (written::<Int64Type>("int64 c", &[1]), &["BIGINT"]),
        (written::<FloatType>("float c", &[1.0]), &["REAL"]),
        (written::<Int64Type>("int64 c (DECIMAL(12,2))", &[1]), &["DECIMAL(18,2)"]),
        (decimal(8, "18,2"), &["DECIMAL(18,2)"]),
        (decimal(16, "38,2"), &[]),
    ] {
        let loads = |column_type: &&str| {
            let report = table(Dialect::Redshift, &format!("c {column_type}"))
                .check([Input::bytes("f", &file[..])])
                .run();
            report.unwrap().outcome == Outcome::Loaded
        };
        assert_eq!(Vec::from_iter(column_types.into_iter().filter(loads)), expected);
    }
}

#[test]
fn redshift_checks_the_options_of_a_parquet_copy() {
    let build = |column_type: &str, options: &str| {
        let sql = format!("CREATE TABLE t (c {column_type}); COPY t FROM 's3://b/' PARQUET {options}");
        Load::builder().dialect(Dialect::Redshift).sql(sql).build().map_err(|error| error.to_string())
    };
    assert!(build("INT", "MAXERROR 0").is_ok() && build("SUPER", "SERIALIZETOJSON").is_ok());
    assert!(build("INT", "MAXERROR 1").unwrap_err().contains("MAXERROR"));
    assert!(build("SUPER", "").unwrap_err().contains("requires SERIALIZETOJSON"));

    let swapped = table(Dialect::Redshift, &COLUMNS.replace("n INT, s VARCHAR", "s INT, n VARCHAR"));
    assert_eq!(
        warning_kinds(&swapped.check([Input::bytes("f", parquet())]).run().unwrap()),
        ["columns_reordered"]
    );
}

#[test]
fn a_parquet_manifest_needs_the_size_of_each_file() {
    let sql = format!("CREATE TABLE t ({COLUMNS}); COPY t FROM 's3://b/manifest' PARQUET MANIFEST");
    let size = parquet().len();
    let format_meta = |size| format!(r#", "meta": {{"content_length": {size}}}"#);
    for (meta, expected_status) in [(format_meta(size), 0), (format_meta(size + 1), 1), (String::new(), 1)] {
        let manifest = format!(r#"{{"entries": [{{"url": "s3://b/f"{meta}}}]}}"#);
        let directory = folder(&[("load.sql", &sql), ("manifest", &manifest)]);
        std::fs::write(directory.path().join("f"), parquet()).unwrap();
        let (status, report, _) =
            run(&mut loadgate(&directory, "check -s load.sql --dialect redshift --map s3://b=."));
        assert_eq!(status, expected_status, "{report}");
    }
}

#[test]
fn convert_writes_only_version_1_encodings() {
    let text: String = (0..30_000).map(|row| format!("{},{},{row}\n", row % 7, -row)).collect();
    let load = redshift("a SMALLINT, b INT, c BIGINT", "CSV");
    let file = convert_to_parquet(&load, text.as_bytes());
    let reader = SerializedFileReader::new(bytes::Bytes::from(file.clone())).unwrap();
    for column in reader.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        let encodings: Vec<_> = column.encodings().map(|encoding| encoding.to_string()).collect();
        assert!(
            encodings.iter().all(|encoding| ["PLAIN", "RLE", "RLE_DICTIONARY"].contains(&&**encoding)),
            "{encodings:?}"
        );
    }
    let reloaded = table(Dialect::Redshift, "a SMALLINT, b INT, c BIGINT");
    assert!(text_of(reloaded.check([Input::bytes("f", file)]), "rows.csv") == format!("a,b,c\n{text}"));
}

#[test]
fn a_matrixone_time_loads_again_from_parquet() {
    let text = "12:30:00,1\n100:00:01,2\n-25:00:00,3\n";
    let load = table(Dialect::MatrixOne, "a TIME, b TINYINT UNSIGNED");
    let file = convert_to_parquet(&load, text.as_bytes());
    assert_eq!(text_of(load.check([Input::bytes("f", file)]), "rows.csv"), format!("a,b\n{text}"));
}
