//! The table that is inferred when there is no SQL at all.

use loadgate::{Dialect, Input, Load, Outcome};

use crate::support::{check_load, folder, loadgate, run, warning_kinds};

const DIALECTS: [Dialect; 3] = [Dialect::Snowflake, Dialect::Redshift, Dialect::MatrixOne];

/// The SQL is the same however the file is cut, and loads it whole with no warning.
#[track_caller]
fn infer(dialect: Dialect, data: impl AsRef<[u8]>) -> String {
    let (builder, input) = (|| Load::builder().dialect(dialect), [Input::bytes("feed.csv", data.as_ref())]);
    let sql = builder().infer(input.clone()).unwrap().sql().to_owned();
    assert_eq!(builder().infer_with(input, |check| check.chunk_bytes(1).threads(2)).unwrap().sql(), sql);
    let report = check_load(&builder().sql(&sql).build().unwrap(), &[data.as_ref()]).report;
    assert_eq!((report.outcome, warning_kinds(&report)), (Outcome::Loaded, vec![]), "{sql}");
    sql
}

fn rows(dialect: Dialect, data: &str) -> String {
    let folder = folder(&[]);
    let (load, out) = (
        Load::builder().dialect(dialect).sql(infer(dialect, data)).build().unwrap(),
        folder.path().join("rows.jsonl"),
    );
    load.check([Input::bytes("feed", data.as_bytes())]).convert(&out).unwrap();
    std::fs::read_to_string(out).unwrap().to_lowercase()
}

#[test]
fn a_type_holds_every_value_of_its_column() {
    for (values, expected) in [
        ("1 -20", "BIGINT"),
        ("1 12345678901234567890", "NUMBER(38,0)"),
        ("1.5 20.25", "NUMBER(18,2)"),
        ("1.5e-9 2", "FLOAT"),
        ("12 007", "VARCHAR(16)"),
        ("12 +4420", "VARCHAR(16)"),
        ("12E3 45E6", "VARCHAR(16)"),
        ("true FALSE", "BOOLEAN"),
        ("2024-01-02 2024-02-29", "DATE"),
        ("2024-01-02 2023-02-29", "VARCHAR(16)"),
        ("2024-01-02 2024-01-02T03:04:05", "TIMESTAMP_NTZ"),
        ("2024-01-02T03:04:05Z 2024-01-02T03:04:05+02:00", "TIMESTAMP_TZ"),
        ("2024-01-02T03:04:05Z 2024-01-02T03:04:05", "VARCHAR(32)"),
        ("03:04:05 23:00:00", "TIME"),
        ("01/02/2024 25/02/2024", "DATE"),
        ("01/02/2024 03/04/2024", "VARCHAR(16)  -- dates, but both"),
        ("1 NA", "BIGINT"),
    ] {
        let lines: String = values.split(' ').map(|value| format!("1,{value}\n").repeat(20)).collect();
        let data = format!("id,c\n{lines}");
        assert!(
            infer(Dialect::Snowflake, &data).contains(&format!("\"C\"  {expected}")),
            "{values}: {}",
            infer(Dialect::Snowflake, &data)
        );
        for dialect in &DIALECTS[1..] {
            infer(*dialect, &data);
        }
    }
}

#[test]
fn no_value_changes() {
    for dialect in DIALECTS {
        let rows = rows(
            dialect,
            "zip,price,path,land,n\n02134,0.10,c:\\new\\,NA,NA\n10001,1234567890123456.78,,DE,2\n",
        );
        assert!(
            rows.starts_with(r#"{"zip":"02134","price":0.10,"path":"c:\\new\\","land":"na","n":"na"}"#),
            "{rows}"
        );
        assert!(rows.contains("1234567890123456.78"));
    }
}

#[test]
fn files_as_people_save_them_give_the_same_rows() {
    let clean = "id,name,day\n1,\"Li, Ann\",2024-01-02\n2,Bo,2024-01-03\n";
    let separated = |delimiter| clean.replace(',', delimiter).replace(&format!("Li{delimiter}"), "Li,");
    for data in [
        separated(";"),
        separated("\t"),
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', ", ").replace("  ", " "),
        format!("Who,,\n{clean}"),
        format!("Orders,,\n\n{clean}"),
        clean.replace('\n', "\n\n"),
    ] {
        assert_eq!(rows(Dialect::Snowflake, &data), rows(Dialect::Snowflake, clean), "{data:?}");
    }
}

#[test]
fn a_first_row_of_data_is_kept_and_odd_names_are_made_usable() {
    assert_eq!(
        rows(Dialect::Snowflake, "1,Ann\n2,Bo\n").lines().next(),
        Some(r#"{"column_1":1,"column_2":"ann"}"#)
    );
    assert_eq!(
        rows(Dialect::Redshift, "Net (€),,net,select\n1,2,3,4\n"),
        "{\"net\":1,\"column_2\":2,\"net_3\":3,\"select\":4}\n"
    );
}

#[test]
fn documents_get_a_column_for_each_key_unless_they_are_irregular() {
    let data = "{\"id\":1,\"code\":\"12\",\"tags\":[1],\"on\":\"2024-01-02\"}\n{\"id\":2.5,\"code\":null,\"tags\":{},\"on\":null}\n";
    for dialect in DIALECTS {
        assert!(rows(dialect, data).starts_with(r#"{"id":1.0,"code":"12","tags":[1],"on":"2024-01-02"}"#));
    }
    assert!(infer(Dialect::Snowflake, "{\"a\":1}\n{\"A\":2}\n").contains("\"DOCUMENT\" VARIANT"));
}

#[test]
fn another_encoding_is_assumed_with_a_warning() {
    let inferred = Load::builder().infer([Input::bytes("feed", &b"id,name\n1,Ren\xE9\n"[..])]).unwrap();
    let report = inferred.check().run().unwrap();
    assert!(inferred.sql().contains("ENCODING = 'WINDOWS1252'"));
    assert_eq!((report.outcome, warning_kinds(&report)), (Outcome::Loaded, vec!["encoding_assumed"]));
}

#[test]
fn the_command_needs_no_sql_and_shows_rows_that_no_table_takes() {
    let folder =
        folder(&[("good.csv", "a,b\n1,x\n"), ("ragged.csv", "a,b\n1,x\n2,y,z\n3,w\n"), ("empty.csv", "")]);
    let (status, sql, errors) = run(loadgate(&folder, "infer - --table mine").write_stdin("a,b\n1,x\n"));
    assert_eq!((status, &*errors), (0, ""));
    assert!(sql.starts_with("CREATE TABLE \"MINE\" (\n  \"A\" BIGINT,"), "{sql}");
    assert_eq!(run(&mut loadgate(&folder, "convert good.csv")).1, "{\"A\":1,\"B\":\"x\"}\n");
    let (status, sql, errors) = run(&mut loadgate(&folder, "infer ragged.csv"));
    assert!(status == 1 && sql.contains("COPY INTO") && errors.contains("ragged.csv:3"), "{errors}");
    assert_eq!(run(&mut loadgate(&folder, "check empty.csv")).0, 2);
}

#[test]
fn a_first_line_is_not_taken_for_a_header_in_silence() {
    let read = |with: &str, data: &str| {
        let inferred = Load::builder().with(with).infer([Input::bytes("feed", data.as_bytes())]).unwrap();
        let report = inferred.check().run().unwrap();
        (report.totals.rows, warning_kinds(&report).concat(), inferred.sql().contains("\"NAME\""))
    };
    assert_eq!(read("", "Ann,Leeds\nBob,York\n"), (1, "header_assumed".into(), false));
    assert_eq!(read("", "1,Ann,N/A,N/A\n2,Bob,2026-01-01,3\n3,Cy,2026-01-02,4\n"), (3, String::new(), false));
    assert_eq!(read("", "Sales,March\nid,name,n\n1,Ann,2\n2,Bo,3\n"), (2, String::new(), true));
    assert_eq!(read("SKIP_HEADER = 2", "Sales,March\nid,name\n1,Ann\n"), (1, String::new(), true));
}

#[test]
fn a_space_after_each_delimiter_but_those_before_quotes() {
    assert!(rows(Dialect::Snowflake, "id, name\n1, Ann\n2,\"Bo\"\n3, Cy\n").contains(r#""name":"ann""#));
}
