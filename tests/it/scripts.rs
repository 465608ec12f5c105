//! `loadgate sql`, as its users run it.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{folder, loadgate, run};

const SALES: &str = "id,city,amount\n1,Lyon,1.10\n2,Graz,x\n3,Cork,3,extra\n4,Oslo,4.25\n";
const SETUP: &str = "CREATE TABLE t (id INT, city VARCHAR(4), amount NUMBER(5,2));
    CREATE STAGE s URL = 's3://b/' FILE_FORMAT = (TYPE = CSV SKIP_HEADER = 1);";

/// The exit status, and each statement's rows or error as one line.
fn script(folder: impl AsRef<Path>, options: &str, sql: &str) -> (i32, Vec<String>) {
    let arguments = format!("sql --json --keep-going --map s3://b=in {options}");
    let (status, out, err) = run(loadgate(folder, &arguments).write_stdin(sql));
    assert_eq!(err, "");
    let cells = |row: &Value| {
        let cells = row.as_array().unwrap().iter().map(|cell| cell.as_str().unwrap_or("NULL"));
        cells.collect::<Vec<_>>().join("|")
    };
    let results = out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let shown = results.map(|result| match result["rows"].as_array() {
        Some(rows) => rows.iter().map(cells).collect::<Vec<_>>().join("; "),
        None => format!("error: {}", result["error"].as_str().unwrap().replace('\n', " ")),
    });
    (status, shown.collect())
}

/// The results of the statements that follow `setup`.
fn after(folder: impl AsRef<Path>, options: &str, setup: &str, sql: &str) -> String {
    assert_eq!(script(&folder, options, setup).0, 0);
    let (status, results) = script(&folder, options, sql);
    format!("{}\nstatus {status}", results.join("\n"))
}

#[test]
fn a_partial_load_is_validated_and_recorded() {
    let folder = folder(&[("in/a.csv", SALES), ("in/b.csv", "id\nno good row\n")]);
    let sql = "COPY INTO t FROM @s ON_ERROR = CONTINUE;
        SELECT file, line, rejected_record FROM TABLE(VALIDATE(t, JOB_ID => '_last')) ORDER BY 1, 2;
        SELECT * FROM t;
        SELECT file_name, status, row_count FROM TABLE(information_schema.copy_history(
            TABLE_NAME => 't', START_TIME => DATEADD(hours, -1, CURRENT_TIMESTAMP())));";
    insta::assert_snapshot!(after(&folder, "", SETUP, sql), @r#"
    s3://b/a.csv|PARTIALLY_LOADED|4|2|4|2|Numeric value 'x' is not recognized|3|8|"T"["AMOUNT":3]; s3://b/b.csv|LOAD_FAILED|1|0|1|1|Number of columns in file (1) does not match that of the corresponding table (3), use file format option error_on_column_count_mismatch=false to ignore this error|2|12|"T"["ID":1]
    a.csv|3|2,Graz,x
    ; a.csv|4|3,Cork,3,extra
    ; b.csv|2|no good row
    1|Lyon|1.10; 4|Oslo|4.25
    a.csv|Partially loaded|2; b.csv|Load failed|0
    status 1
    "#);
}

#[test]
fn an_aborted_or_validated_load_purges_nothing() {
    let folder = folder(&[("in/a.csv", SALES), ("in/0.csv", "id\n9,Bern,1\n")]);
    let sql = "COPY INTO t FROM @s PURGE = TRUE;
        COPY INTO t FROM @s PURGE = TRUE VALIDATION_MODE = RETURN_1_ROWS;
        SELECT count(*) FROM t;";
    insta::assert_snapshot!(after(&folder, "", SETUP, sql), @r#"
    error: 100016 (22000): Field delimiter ',' found while expecting record delimiter '\n'   File 'a.csv', line 4, character 9   Row 3, column "T"["AMOUNT":3]   If you would like to continue loading when an error is encountered, use other values such as 'SKIP_FILE' or 'CONTINUE' for the ON_ERROR option. For more information on loading options, please run 'info loading_data' in a SQL client.
    9|Bern|1.00
    0
    status 1
    "#);
    assert_eq!(fs::read_dir(folder.path().join("in")).unwrap().count(), 2);
}

#[test]
fn a_file_loads_once_until_its_table_is_truncated() {
    let folder = folder(&[("in/a.csv", "id\n9,Bern,1\n")]);
    let sql = "COPY INTO t FROM @s; SELECT count(*) FROM t; TRUNCATE t; SELECT count(*) FROM t;
        COPY INTO t FROM @s; COPY INTO t FROM @s FORCE = TRUE; SELECT count(*) FROM t; DROP TABLE t; SELECT * FROM t";
    insta::assert_snapshot!(after(&folder, "", &format!("{SETUP} COPY INTO t FROM @s"), sql), @"
    Copy executed with 0 files processed.
    1
    Statement executed successfully.
    0
    s3://b/a.csv|LOADED|1|1|1|0|NULL|NULL|NULL|NULL
    s3://b/a.csv|LOADED|1|1|1|0|NULL|NULL|NULL|NULL
    2
    T successfully dropped.
    error: 002003 (42S02): SQL compilation error: Table 'T' does not exist or not authorized.
    status 1
    ");
}

#[test]
fn credentials_are_never_stored_or_shown() {
    let folder = folder(&[("in/a.csv", "1\n")]);
    let sql = "CREATE TABLE t (n INT);
        CREATE STAGE s URL = 's3://b/' CREDENTIALS = (AWS_KEY_ID = 'hunter2' AWS_SECRET_KEY = 'hunter2');
        COPY INTO t FROM 's3://b/' CREDENTIALS = (AWS_KEY_ID = 'hunter2' AWS_SECRET_KEY = 'hunter2');
        CREATE PROCEDURE p() RETURNS STRING AS $$ BEGIN COPY INTO t FROM 's3://b/' CREDENTIALS = (AWS_SECRET_KEY = 'hunter2'); END $$;
        CREATE USER u PASSWORD = 'hunter2';";
    let (status, results) = script(&folder, "", sql);
    assert_eq!(
        (status, results[2].contains("LOADED"), results.concat().contains("hunter2")),
        (2, true, false)
    );
    for file in walkdir::WalkDir::new(folder.path().join("warehouse")).into_iter().flatten() {
        let bytes = fs::read(file.path()).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, b"hunter2").is_none(), "{}", file.path().display());
    }
}

#[test]
fn casts_and_inserts_obey_the_dialect() {
    let sql = "SELECT 1.10, '12345678901234567890123456789012345678'::INT, 2.5::INT, '9999-12-31 23:59:59'::TIMESTAMP;
        SELECT TRY_CAST('x' AS INT), TRY_TO_DATE('31/01/2026', 'DD/MM/YYYY'), 'a' || NULL, PARSE_JSON('{\"a\":[1,2]}'):a[1]::INT;
        SELECT '5' + 1, '10' > 9, SUBSTR('abc', '2'::INT), 7 / 2, sum(n), avg(n) FROM (SELECT 9223372036854775807 n UNION ALL SELECT 1);
        SELECT DATEADD(month, column1, '2026-01-31'::DATE), DATEADD(hour, -1, '2026-01-31'::DATE), PARSE_JSON('[5]')[0] FROM VALUES (1);
        SELECT absent FROM t; SELECT 1 / 0; SELECT 9223372036854775807 + 1;
        SELECT 'x'::INT;
        INSERT INTO t VALUES (1, 'Lyon', 1.005), (2, 'Porto', 1);
        INSERT INTO t (amount, id) VALUES (1.005, '7');
        INSERT INTO t VALUES (1);
        SELECT * FROM t;";
    insta::assert_snapshot!(after(folder(&[]), "", SETUP, sql), @"
    1.10|12345678901234567890123456789012345678|3|9999-12-31 23:59:59.000
    NULL|2026-01-31|NULL|2
    6.00000|true|bc|3.500000|9223372036854775808|4611686018427387904.0000
    2026-02-28|2026-01-30 23:00:00.000|5
    error: 000904 (42000): SQL compilation error: invalid identifier 'ABSENT'
    error: Division by zero
    error: loadgate cannot hold this result in 64 bits; cast an operand to a decimal
    error: 100038 (22018): Numeric value 'x' is not recognized
    error: 100074 (54000): User character length limit (4) exceeded by string 'Porto'
    1
    error: SQL compilation error: Insert value list does not match column list expecting 3 but got 1
    7|NULL|1.01
    status 2
    ");
}

#[test]
fn an_internal_stage_takes_files_and_unloads() {
    let folder = folder(&[("a.csv", "1,\"x,y\"\n2,\n")]);
    let sql = "PUT file://a.csv @i/in; PUT file://a.csv @i/in;
        SELECT METADATA$FILENAME, METADATA$FILE_ROW_NUMBER, $2 FROM @i/in;
        COPY INTO u FROM @i/in; COPY INTO @i/out/ FROM u; COPY INTO @i/out/ FROM u;
        COPY INTO u FROM @i/out/; SELECT * FROM u; REMOVE @i/in; LIST @i/../..;";
    let setup = "CREATE TABLE u (n INT, s STRING); CREATE STAGE i FILE_FORMAT = (FIELD_OPTIONALLY_ENCLOSED_BY = '\"')";
    insta::assert_snapshot!(after(&folder, "", setup, sql), @"
    a.csv|a.csv.gz|11|31|NONE|GZIP|UPLOADED|
    a.csv|a.csv.gz|11|0|NONE|GZIP|SKIPPED|
    in/a.csv.gz|1|x,y; in/a.csv.gz|2|NULL
    i/in/a.csv.gz|LOADED|2|2|1|0|NULL|NULL|NULL|NULL
    2|13|34
    error: 001030 (22000): SQL compilation error: Files already existing at the unload destination: @i/out/. Use overwrite option to force unloading.
    i/out/data_0_0_0.csv.gz|LOADED|2|2|1|0|NULL|NULL|NULL|NULL
    1|x,y; 2|NULL; 1|x,y; 2|NULL
    i/in/a.csv.gz|removed
    error: @i/../.. leads out of its stage
    status 1
    ");
    assert!(folder.path().join("a.csv").exists());
}

#[test]
fn a_mapped_location_cannot_be_left() {
    let folder = folder(&[("in/a.csv", "1\n"), ("outside.csv", "1\n")]);
    let sql = "REMOVE @s/../outside.csv; COPY INTO t FROM 's3://b/../outside.csv' PURGE = TRUE;
        COPY INTO t FROM @s FILES = ('../outside.csv'); COPY INTO 's3://b/../new' FROM (SELECT 1)";
    let results = after(&folder, "", SETUP, sql);
    assert_eq!(results.matches("error: ").count(), 4, "{results}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn a_copy_loads_from_a_select() {
    let copy = "COPY INTO t FROM (SELECT $1 * 10, UPPER($2), $3 FROM @s) ON_ERROR = CONTINUE;";
    let folder = folder(&[("in/a.csv", SALES), ("load.sql", &format!("{SETUP} {copy}"))]);
    let sql = format!("{copy} SELECT * FROM t; COPY INTO t FROM (SELECT $1, $2, $3 FROM @s WHERE $1 = 1)");
    insta::assert_snapshot!(after(&folder, "", SETUP, &sql), @r#"
    s3://b/a.csv|PARTIALLY_LOADED|4|3|4|1|Numeric value 'x' is not recognized|3|NULL|"T"["AMOUNT":3]
    10|LYON|1.10; 30|CORK|3.00; 40|OSLO|4.25
    error: 002098 (0A000): SQL compilation error: COPY statement only supports simple SELECT from stage statements for import.
    status 1
    "#);
    let (status, out, _) = run(&mut loadgate(&folder, "convert in/a.csv -s load.sql --format csv"));
    insta::assert_snapshot!(format!("{out}status {status}"), @"
    ID,CITY,AMOUNT
    10,LYON,1.10
    30,CORK,3.00
    40,OSLO,4.25
    status 3
    ");
}

#[test]
fn naming_an_error_column_turns_error_mode_on() {
    let setup =
        "CREATE EXTERNAL TABLE e (id INT, city VARCHAR(4), amount DECIMAL(5,2)) INFILE{'filepath'='in/a.csv'}
        FIELDS TERMINATED BY ',' IGNORE 1 LINES;
        CREATE TABLE good (id INT); CREATE TABLE bad (line BIGINT, record TEXT);";
    let sql = "SELECT id FROM e; SELECT __mo_file_line FROM e;
        SELECT * FROM e WHERE __mo_error_text IS NULL; DESC e;
        INSERT FIRST WHEN why IS NULL THEN INTO good VALUES (id) ELSE INTO bad VALUES (line, record)
            SELECT id, __mo_file_line line, __mo_error_message why, __mo_error_text record FROM e;
        SELECT * FROM good; SELECT * FROM bad; CREATE TABLE r (__mo_error_text INT)";
    insta::assert_snapshot!(after(folder(&[("in/a.csv", SALES)]), "--dialect matrixone", setup, sql), @"
    error: internal error: the input value 'x' is invalid Decimal64 type for column 2
    error: internal error: the input value 'x' is invalid Decimal64 type for column 2
    1|Lyon|1.10; 3|Cork|3.00; 4|Oslo|4.25
    id|int|YES||NULL||; city|varchar(4)|YES||NULL||; amount|decimal(5,2)|YES||NULL||

    1; 3; 4
    3|2,Graz,x
    error: invalid input: column name __mo_error_text is reserved for external table scans
    status 1
    ");
}

#[test]
fn a_record_fails_whichever_columns_are_read() {
    let record = |n: u32| match n % 50 {
        0 => format!("{n},a,x,1\n"),
        7 => format!("{n},\"two\nlines\",1,1\n"),
        _ => format!("{n},a,1,1\n"),
    };
    let text: String = (1..=5000).map(record).collect();
    let setup = r#"CREATE EXTERNAL TABLE e (id INT, s TEXT, n INT, z INT) INFILE{'filepath'='a.csv'}
        FIELDS TERMINATED BY ',' ENCLOSED BY '"'"#;
    // Each record of two lines puts those after it one line further on.
    let sql = "SELECT count(*), count(id), count(__mo_error_text) FROM e;
        SELECT count(*) FROM e WHERE __mo_error_text IS NULL AND __mo_file_line = id + floor((id + 42) / 50)";
    assert_eq!(
        after(folder(&[("a.csv", &text)]), "--dialect matrixone", setup, sql),
        "5000|4900|100\n4900\nstatus 0"
    );
}

#[test]
fn redshift_records_each_load_in_its_views() {
    let copy = "COPY t FROM 's3://b/' IAM_ROLE default CSV IGNOREHEADER 1";
    let sql = format!(
        "{copy} NOLOAD; {copy} MAXERROR 3;
        SELECT query_id, status, loaded_rows FROM sys_load_history WHERE start_time > dateadd(hour, -1, getdate());
        SELECT line_number, error_code, raw_line FROM sys_load_error_detail WHERE query_id = pg_last_copy_id();
        SELECT count(*) FROM stl_load_errors; SELECT id / 3, amount::INT FROM t WHERE city ~ '^[LO]'"
    );
    let setup = "CREATE TABLE t (id INT, city VARCHAR(4), amount DECIMAL(5,2))";
    insta::assert_snapshot!(after(folder(&[("in/a.csv", SALES)]), "--dialect redshift", setup, &sql), @"
    error: Load into table 't' failed.  Check 'stl_load_errors' system table for details.

    1|aborted|0; 2|completed|2
    3|1209|2,Graz,x; 4|1202|3,Cork,3,extra
    4
    0|1; 1|4
    status 1
    ");
}

#[test]
fn a_script_stops_at_the_first_failure() {
    let folder = folder(&[]);
    let stopped = ["SELECT * FROM absent", "MERGE INTO t", "CREATE VIEW v AS SELECT 1"].map(|failing| {
        let (status, out, err) =
            run(loadgate(&folder, "sql").write_stdin(format!("\n{failing};\nCREATE TABLE t (n INT)")));
        format!("{status} {out}{}", err.trim())
    });
    insta::assert_snapshot!(stopped.join("\n"), @"
    1 error: -:2: 002003 (42S02): SQL compilation error:
    Table 'ABSENT' does not exist or not authorized.
    2 error: -:2: loadgate cannot run MERGE, on line 2
    2 error: -:2: loadgate cannot run CREATE VIEW, on line 2
    ");
    assert_eq!(script(&folder, "", "SELECT count(*) FROM information_schema.tables"), (0, vec!["0".into()]));
}

#[test]
fn no_statement_takes_over_another_table() {
    let folder = folder(&[]);
    let sql = r#"CREATE OR REPLACE TEMPORARY TABLE "t" (n INT); SELECT * FROM "t""#;
    insta::assert_snapshot!(after(&folder, "", r#"CREATE TABLE "t" (n INT); INSERT INTO "t" VALUES (1)"#, sql), @"
    error: loadgate cannot run CREATE TABLE where a temporary and a lasting one would share a name, on line 1
    1
    status 2
    ");
    assert_eq!(script(&folder, "--dialect redshift", "CREATE TABLE t (n INT); DROP TABLE IF EXISTS t").0, 2);
    assert_eq!(script(&folder, "", r#"SELECT * FROM "t""#).1, ["1"]);
}

#[test]
fn a_stage_tells_when_its_files_were_written() {
    let folder = folder(&[("in/a.csv", "id\n1\n")]);
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(86_401);
    fs::File::open(folder.path().join("in/a.csv")).unwrap().set_modified(written).unwrap();
    let sql =
        "SELECT METADATA$FILE_LAST_MODIFIED, METADATA$START_SCAN_TIME > '2020-01-01'::TIMESTAMP_LTZ FROM @s";
    assert_eq!(after(&folder, "", SETUP, sql), "1970-01-02 00:00:01.000|true\nstatus 0");
}
