//! Statements and values that a warehouse refuses although they look loadable, and the reverse.

use loadgate::{Dialect, Input, Load, Outcome};

use crate::convert::text_of;
use crate::support::{check, check_load, folder, load, redshift};

const BY_NAME: &str = "TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE";

/// Returns the first stored row of `line`, which is repeated so that the SIMD path converts it too.
fn convert_line(load: &Load, line: &str) -> String {
    let input = Input::bytes("feed", format!("{line}\n").repeat(300).into_bytes());
    let text = text_of(load.check([input]), "rows.csv");
    let rows: Vec<_> = text.lines().skip(1).collect();
    assert_eq!(rows, [rows[0]; 300]);
    rows[0].into()
}

fn build_matrixone_load(column_type: &str) -> Load {
    let sql = format!("CREATE EXTERNAL TABLE t (c {column_type}) INFILE{{'filepath'='f'}}");
    Load::builder().dialect(Dialect::MatrixOne).sql(sql).on_error("continue").build().unwrap()
}

#[test]
fn a_copy_inside_a_body_is_refused() {
    let build = |dialect, body: &str| {
        Load::builder().dialect(dialect).sql(format!("CREATE TABLE t (a INT); {body}")).build()
    };
    for (dialect, body) in [
        (Dialect::Snowflake, "CREATE PROCEDURE p() RETURNS INT AS $$ BEGIN COPY INTO db.s.t FROM @s; END $$"),
        (Dialect::Snowflake, "CREATE PROCEDURE p() RETURNS INT AS BEGIN copy into t FROM @s; END"),
        (Dialect::Snowflake, "EXECUTE IMMEDIATE 'COPY INTO ' || $name || ' FROM @s'"),
        (
            Dialect::Redshift,
            "CREATE PROCEDURE p() AS $$ BEGIN COPY t FROM 's3://b/'; END $$ LANGUAGE plpgsql",
        ),
    ] {
        assert!(build(dialect, body).unwrap_err().to_string().contains("inside this procedure"), "{body}");
    }
    for body in [
        "EXECUTE IMMEDIATE 'COPY INTO @s FROM t'",
        "EXECUTE IMMEDIATE 'COPY INTO other FROM @s'",
        "COMMENT ON TABLE t IS 'we COPY INTO t daily'",
    ] {
        assert!(build(Dialect::Snowflake, body).is_ok(), "{body}");
    }
}

#[test]
fn a_table_stage_loads_only_its_own_table() {
    let build = |stage: &str| Load::from_sql(format!("CREATE TABLE t (a INT); COPY INTO t FROM {stage}"));
    assert!(build("@db.public.%t/day").is_ok() && build("@~").is_ok());
    let error = build("@%other").unwrap_err().to_string();
    assert!(error.contains("stage area of a table (OTHER) with the schema of another table (T)"), "{error}");
}

#[test]
fn a_parsed_header_must_have_the_width_of_the_table() {
    let options = "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE";
    for data in ["b\n1\n", "b,a,c\n1,2,3\n"] {
        assert_eq!(check("a INT, b INT", options, data).only_reject().code, Some(100_080));
        let lenient = format!("{options} ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE");
        assert_eq!(check("a INT, b INT", &lenient, data).counts(), (1, 1, 0));
    }
}

#[test]
fn a_json_number_casts_to_a_timestamp_as_seconds() {
    for (column_type, value, expected) in [
        ("TIMESTAMP_LTZ", "1772713800.25", "2026-03-05T12:30:00.250000Z"),
        ("TIMESTAMP_TZ", "-1.5e0", "1969-12-31T23:59:58.500000Z"),
        ("TIMESTAMP_NTZ", "1772713800", "2026-03-05T04:30:00"),
        ("TIMESTAMP_NTZ", "\"1772713800000\"", "2026-03-05T12:30:00"),
        ("TIMESTAMP_LTZ", "1000000000000", "+033658-09-27T01:46:40Z"),
    ] {
        let load = load(&format!("c {column_type}"), BY_NAME);
        assert_eq!(convert_line(&load, &format!("{{\"c\":{value}}}")), expected);
    }
}

#[test]
fn a_json_number_does_not_cast_to_a_date_or_a_time() {
    let data = "{\"c\":\"1772713800\"}\n".repeat(300) + "{\"c\":1772713800}\n" + &"{}\n".repeat(300);
    for column_type in ["DATE", "TIME"] {
        assert_eq!(
            check(&format!("c {column_type}"), BY_NAME, &data).errors(),
            [format!("Failed to cast variant value 1772713800 to {column_type}")]
        );
    }
}

#[test]
fn a_value_that_no_output_type_holds_is_an_error_and_not_null() {
    let directory = folder(&[]);
    let input = Input::bytes("feed", &b"{\"c\":1772713800000000000}\n"[..]);
    let result = load("c TIMESTAMP_LTZ", BY_NAME).check([input]).convert(directory.path().join("rows.csv"));
    assert!(result.unwrap_err().to_string().contains("column C has the value '1772713800000000000'"));
}

#[test]
fn invalid_utf8_in_a_document_is_rejected() {
    let checked =
        check_load(&redshift("c SUPER", "JSON 'auto'"), &[b"{\"c\":[\"caf\xE9\"]}\n{\"c\":[\"tea\"]}\n"]);
    assert_eq!(checked.rejected_lines(), [1]);
}

#[test]
fn matrixone_ranges_end_where_its_types_do() {
    for (column_type, good, bad) in [
        ("MEDIUMINT", "8388607", "8388608"),
        ("MEDIUMINT", "-8388608", "-8388609"),
        ("MEDIUMINT UNSIGNED", "16777215", "16777216"),
        ("DATETIME", "9999-12-31 23:59:59.499999", "9999-12-31 23:59:59.500000"),
        ("DATETIME(3)", "2026-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"),
    ] {
        let many = format!("{good}\n").repeat(300);
        let checked =
            check_load(&build_matrixone_load(column_type), &[format!("{many}{bad}\n{many}").as_bytes()]);
        assert_eq!(checked.rejected_lines(), [301], "{column_type}");
    }
}

#[test]
fn rounding_past_9999_is_found_after_the_rounding_warning_is_muted() {
    let many = "2026-12-31 23:59:59.9\n".repeat(110_000);
    let input = Input::bytes("feed", format!("{many}9999-12-31 23:59:59.9\n{}", &many[..2200]).into_bytes());
    let report = build_matrixone_load("DATETIME").check([input]).threads(1).run().unwrap();
    assert_eq!((report.outcome, report.totals.rows_rejected), (Outcome::Partial, 1));
}

#[test]
fn redshift_recognizes_its_documented_timestamp_forms() {
    let load = redshift("c TIMESTAMPTZ", "TIMEFORMAT 'auto'");
    for (value, expected) in [
        ("Jan-08-95", "1995-01-08T00:00:00Z"),
        ("Jan-08-95 BC", "-000094-01-08T00:00:00Z"),
        ("17 Dec 07:37:16 1997 PST", "1997-12-17T15:37:16Z"),
        ("J2451187 04:05:06.789", "1999-01-08T04:05:06.789000Z"),
    ] {
        assert_eq!(convert_line(&load, value), expected);
    }
}

#[test]
fn inferred_sql_has_no_control_characters() {
    let data = format!("id,n\n{}2,\u{202E}abc\n", "1,1\n".repeat(30));
    let builder = Load::builder().dialect(Dialect::Redshift);
    let inferred = builder.infer([Input::bytes("feed\u{9B}31m.csv", data.into_bytes())]).unwrap();
    assert!(
        inferred.sql().contains("abc") && !inferred.sql().contains(['\u{202E}', '\u{9B}']),
        "{}",
        inferred.sql()
    );
}
