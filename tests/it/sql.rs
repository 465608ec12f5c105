//! SQL as people have it, and what is refused.

use loadgate::{Load, LoadBuilder};

use crate::support::check_load;

pub const REAL_WORLD: &str = r#"
USE ROLE loader; -- it's a comment
create or replace schema SHOP.RAW;
PUT file:///tmp/in/*.csv @feeds AUTO_COMPRESS = FALSE;
CREATE PROCEDURE p() RETURNS STRING AS $$ BEGIN CREATE TABLE other (a INT); END $$;
create or replace TRANSIENT TABLE "Orders" cluster by LINEAR(DAY, trunc(ID, -3))(
    ID NUMBER(38,0) NOT NULL autoincrement start 1 increment 1 noorder,
    "full ""name""" VARCHAR(5) COLLATE 'en-ci' WITH MASKING POLICY gov.p.mask USING ("full ""name""", ID) COMMENT 'a; b',
    DAY DATE DEFAULT CAST(CURRENT_TIMESTAMP() AS DATE) WITH TAG (gov.t.pii = 'no'),
    SEEN TIMESTAMP(3) WITH TIME ZONE DEFAULT '2020-01-01'::TIMESTAMP_TZ(3) NOT NULL,
    TWICE NUMBER AS (ID * 2),
    /* keys */ constraint PK primary key (ID) rely,
    foreign key (DAY) references SHOP.RAW.DAYS(DAY) on delete no action not enforced
) WITH TAG (cost = 'x') COMMENT='orders' DATA_RETENTION_TIME_IN_DAYS = 1;
CREATE FILE FORMAT IF NOT EXISTS pipes TYPE = 'CSV', FIELD_DELIMITER = '|' NULL_IF = ('\\N', 'none') ESCAPE = 'NONE';
CREATE STAGE feeds URL = 's3://bucket/in/' CREDENTIALS = (AWS_KEY_ID = 'id' AWS_SECRET_KEY = 'hunter2')
    DIRECTORY = (ENABLE = TRUE) FILE_FORMAT = (FORMAT_NAME = raw.pipes);
GRANT CREATE TABLE ON SCHEMA raw TO ROLE loader;
COPY INTO raw."Orders" FROM @shop.raw.feeds/2024/ VALIDATION_MODE = RETURN_ERRORS;
COPY INTO shop.raw."Orders" FROM @shop.raw.feeds/2024/ ON_ERROR = 'continue' PURGE = TRUE; // the real one
COPY INTO @feeds/out FROM (SELECT * FROM "Orders");
DROP TABLE "Orders";
"#;

fn rejected(builder: LoadBuilder, data: &str) -> Vec<String> {
    let checked = check_load(&builder.build().unwrap(), &[data.as_bytes()]);
    checked
        .rejects
        .into_iter()
        .map(|reject| format!("{} {}", reject.record_line.unwrap(), reject.column_name.unwrap()))
        .collect()
}

fn sql(text: &str) -> LoadBuilder {
    Load::builder().sql(text)
}

fn refusal(builder: LoadBuilder) -> String {
    builder.build().unwrap_err().to_string()
}

#[test]
fn a_whole_script() {
    let data = "1|Ann|none|2024-01-01\n2|Annabel||2024-01-01\n3|Bo||\n";
    assert_eq!(
        rejected(sql(REAL_WORLD), data),
        ["2 \"Orders\"[\"full \"name\"\":2]", "3 \"Orders\"[\"SEEN\":4]"]
    );
    let report = check_load(&Load::from_sql(REAL_WORLD).unwrap(), &[data.as_bytes()]).report;
    assert_eq!(
        report.format,
        r"FILE_FORMAT = (TYPE = 'CSV' FIELD_DELIMITER = '|' NULL_IF = ('\\N', 'none') ESCAPE = 'NONE')"
    );
    assert!(report.abort.is_none());
}

#[test]
fn a_column_list_leaves_the_other_columns_to_their_defaults() {
    let table = "CREATE TABLE t (id INT NOT NULL IDENTITY(1,1), n INT NOT NULL DEFAULT -1 + 2, day DATE, name TEXT NOT NULL, g GEOGRAPHY);";
    assert_eq!(
        rejected(sql(table).sql("COPY INTO t (name, day) FROM @s"), "a,2024-01-01,extra\nb\nc,x\n"),
        ["3 \"T\"[\"DAY\":2]"]
    );
    assert_eq!(
        rejected(sql(table).sql("COPY INTO t (day) FROM @s"), "2024-01-01\n"),
        ["1 \"T\"[\"NAME\":2]"]
    );
}

#[test]
fn a_primary_key_forbids_null_and_not_repeats() {
    for table in ["CREATE TABLE t (a INT PRIMARY KEY)", "CREATE TABLE t (a INT, PRIMARY KEY (a))"] {
        assert_eq!(rejected(sql(table).with("TYPE = CSV"), "1\n1\n\n"), ["3 \"T\"[\"A\":1]"]);
    }
}

#[test]
fn alterations_apply_up_to_the_copy() {
    let script = "CREATE TABLE base (a VARCHAR(1), gone INT, b INT NOT NULL); CREATE TABLE t LIKE base;
        ALTER TABLE t ALTER COLUMN a SET DATA TYPE VARCHAR(2), b DROP NOT NULL; ALTER TABLE t DROP COLUMN gone;
        ALTER TABLE t ADD COLUMN c DATE; ALTER TABLE t RENAME COLUMN c TO day; ALTER TABLE t ADD CONSTRAINT u UNIQUE (a);
        CREATE FILE FORMAT f; ALTER FILE FORMAT f SET FIELD_DELIMITER = ';';
        ALTER SESSION SET DATE_INPUT_FORMAT = 'DD.MM.YYYY';
        COPY INTO t FROM @s FILE_FORMAT = f;
        ALTER TABLE t ADD late INT;";
    assert_eq!(rejected(sql(script), "ab;;31.01.2024\nab;;2024-01-31\n"), ["2 \"T\"[\"DAY\":3]"]);
}

#[test]
fn later_options_override_earlier_ones_one_by_one() {
    let script = "CREATE TABLE t (a INT, b INT); COPY INTO t FROM @s FILE_FORMAT = (SKIP_HEADER = 1 FIELD_DELIMITER = '|' NULL_IF = ('-'))";
    let load = sql(script)
        .with("field_delimiter=';' SKIP_HEADER=5")
        .skip_header(2)
        .null("n/a")
        .null("it's")
        .max_error(7)
        .build()
        .unwrap();
    let report = check_load(&load, &[b"h\nh\n1;n/a\n2;it's\n3;-\n"]).report;
    assert_eq!(
        report.format,
        "FILE_FORMAT = (TYPE = CSV SKIP_HEADER = 2 FIELD_DELIMITER = ';' NULL_IF = ('n/a', 'it''s'))"
    );
    assert_eq!((report.files[0].rows_loaded, report.files[0].error_limit), (2, Some(7)));
}

#[test]
fn a_format_in_the_copy_replaces_the_stages() {
    let script =
        "CREATE TABLE t (a INT); CREATE STAGE s FILE_FORMAT = (SKIP_HEADER = 1); COPY INTO t FROM @s";
    assert!(rejected(sql(script), "a\n1\n").is_empty());
    assert_eq!(rejected(sql(&format!("{script} FILE_FORMAT = (TYPE = CSV)")), "a\n1\n").len(), 1);
}

#[test]
fn a_pipe_skips_a_bad_file() {
    let load =
        Load::from_sql("CREATE TABLE t (a INT); CREATE PIPE p AUTO_INGEST = TRUE AS COPY INTO t FROM @s")
            .unwrap();
    assert_eq!(check_load(&load, &[b"1\n", b"x\n"]).report.totals.rows_loaded, 1);
}

#[test]
fn one_table_of_several_is_picked() {
    let script = "USE SCHEMA a; CREATE TABLE t (n INT); USE SCHEMA b; CREATE TABLE t (d DATE); CREATE TABLE \"low\" (b BOOLEAN);";
    assert_eq!(refusal(sql(script)), "the SQL has several tables; pick one with --table: A.T, B.T, B.low");
    assert_eq!(refusal(sql(script).table("t")), "T could be any of A.T, B.T: qualify it");
    assert_eq!(rejected(sql(script).table("b.t"), "x\n"), ["1 \"T\"[\"D\":1]"]);
    assert_eq!(rejected(sql(script).table("low"), "x\n"), ["1 \"low\"[\"B\":1]"]);
    assert_eq!(rejected(sql(script).sql("COPY INTO a.t FROM @s"), "x\n"), ["1 \"T\"[\"N\":1]"]);
}

#[test]
fn bad_sql_is_refused_with_its_position() {
    let refusals = [
        "CREATE TABLE t (\n  a INT\n  b INT)",
        "CREATE TABLE t (a INT DEFAULT 0 b INT)",
        "CREATE TABLE t (a INT,)",
        "CREATE TABLE t (a INT",
        "CREATE TABLE t (a INT COMMENT 'open)",
        "CREATE TABLE t (a INT, A INT)",
        "CREATE TABLE t (a INTEGR)",
        "CREATE TABLE t (a NUMBER(39))",
        "CREATE TABLE t (a GEOGRAPHY)",
        "CREATE TABLE t (a INT CHECK (a > 0))",
        "CREATE HYBRID TABLE t (a INT PRIMARY KEY)",
        "CREATE TABLE t AS SELECT 1",
        "CREATE TABLE t (a INT)\nCOPY INTO t FROM @s",
        "CREATE TABLE t (a INT); TRUNCATE t\nCOPY INTO t FROM @s",
        "CREATE TABLE t (a INT); COPY INTO u FROM @s",
        "CREATE TABLE t (a INT); COPY INTO t (b) FROM @s",
        "CREATE TABLE t (a INT); COPY INTO t FROM @s FILE_FORMAT = (FORMAT_NAME = 'f')",
        "CREATE TABLE t (a INT); COPY INTO t FROM @s; COPY INTO t FROM @s ON_ERROR = CONTINUE",
        "CREATE TABLE t (a INT); CREATE FILE FORMAT f; CREATE FILE FORMAT g",
        "SELECT 1",
    ];
    insta::assert_snapshot!(refusals.map(|text| refusal(sql(text))).join("\n"), @"
    SQL:3:3: syntax error: expected ',' or ')', found 'b'
    SQL:1:33: syntax error: expected ',' or ')', found 'b'
    SQL:1:23: syntax error: expected a name, found ')'
    SQL:1:16: syntax error: this ( is never closed
    SQL:1:31: syntax error: this ' is never closed
    SQL:1:24: duplicate column name 'A'
    SQL:1:19: SQL compilation error: Unsupported data type 'INTEGR'.
    SQL:1:26: invalid size 39 for NUMBER: it must be from 1 to 38
    SQL:1:19: loadgate cannot check values of type GEOGRAPHY
    SQL:1:23: loadgate cannot rehearse CHECK: it could reject rows
    SQL:1:23: loadgate cannot rehearse a load into this kind of table: HYBRID
    SQL:1:16: this table's columns come from a query; give loadgate its column list, as GET_DDL prints it
    SQL:2:1: syntax error: expected ';', found 'COPY'
    SQL:2:1: syntax error: expected ';', found 'COPY'
    SQL:1:37: Table 'U' does not exist. Add its CREATE TABLE, or another --schema file
    SQL:1:38: invalid identifier 'B': the table has no such column
    SQL:1:60: SQL compilation error: File format 'F' does not exist. Add its CREATE FILE FORMAT, or another --schema file
    SQL:1:58: this statement and the one at SQL:1:37 both load T; check one at a time
    the SQL has several file formats and no COPY; pick one with --with FORMAT_NAME=NAME
    the SQL has no CREATE TABLE
    ");
}

#[test]
fn options_are_checked_by_name() {
    let refusals = [
        "ON_ERROR = SHRUG",
        "ON_ERROR = 'SKIP_FILE_101%'",
        "VALIDATION_MODE = RETURN_SOME_ROWS",
        "SKIP_HEADERS = 1",
        "FILE_FORMAT = (SKIP_HEADER = -1)",
        "FILE_FORMAT = (TRIM_SPACE = MAYBE)",
        "FILE_FORMAT = (FIELD_OPTIONALLY_ENCLOSED_BY = '#')",
        "FILE_FORMAT = (FIELD_DELIMITER = 'ab' RECORD_DELIMITER = 'abc')",
        "FILE_FORMAT = (STRIP_OUTER_ARRAY = TRUE)",
        "FILE_FORMAT = (TYPE = XML)",
        "SKIP_HEADER = 1",
        "FORCE = TRUE FORCE = FALSE",
        "TRUNCATECOLUMNS = TRUE ENFORCE_LENGTH = TRUE",
        "MATCH_BY_COLUMN_NAME = CASE_SENSITIVE",
        "PATTERN = '('",
        "LOAD_MODE = ADD_FILES_COPY",
    ];
    let refuse = |options| {
        refusal(sql("CREATE TABLE t (a INT)").sql(format!("COPY INTO t FROM @s {options}")))
            .replace('\n', " ")
    };
    insta::assert_snapshot!(refusals.map(refuse).join("\n"), @"
    SQL:1:21: 001008 (22023): SQL compilation error: invalid value [SHRUG] for parameter 'ON_ERROR'
    SQL:1:21: 001008 (22023): SQL compilation error: invalid value ['SKIP_FILE_101%'] for parameter 'ON_ERROR'
    SQL:1:21: 001008 (22023): SQL compilation error: invalid value [RETURN_SOME_ROWS] for parameter 'VALIDATION_MODE'
    SQL:1:21: 001006 (22023): SQL compilation error: invalid parameter 'SKIP_HEADERS'
    SQL:1:36: 001008 (22023): SQL compilation error: invalid value [-1] for parameter 'SKIP_HEADER'
    SQL:1:36: 001008 (22023): SQL compilation error: invalid value [MAYBE] for parameter 'TRIM_SPACE'
    SQL:1:36: 001008 (22023): SQL compilation error: invalid value ['#'] for parameter 'FIELD_OPTIONALLY_ENCLOSED_BY'
    SQL:1:59: 001008 (22023): SQL compilation error: invalid value ['abc'] for parameter 'RECORD_DELIMITER'
    SQL:1:36: 002135 (42601): SQL compilation error: Option STRIP_OUTER_ARRAY is not valid for file format type CSV.
    SQL:1:36: loadgate cannot rehearse TYPE = XML
    SQL:1:21: 001006 (22023): SQL compilation error: invalid parameter 'SKIP_HEADER'
    SQL:1:34: SQL compilation error: conflicting values for copy option 'FORCE'
    SQL:1:21: SQL compilation error: conflicting values for copy option 'TRUNCATECOLUMNS'
    SQL compilation error: match_by_column_name option is not supported for file format CSV without PARSE_HEADER = TRUE
    SQL:1:21: 001008 (22023): SQL compilation error: invalid value ['('] for parameter 'PATTERN'
    SQL:1:21: loadgate cannot rehearse LOAD_MODE = ADD_FILES_COPY
    ");
}
