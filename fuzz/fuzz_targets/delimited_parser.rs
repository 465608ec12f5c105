//! Delimited and fixed-width text: the SIMD index finds the records and fields that the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

const COLUMNS: &str = "a VARCHAR(8), b INT, c VARCHAR(40)";

static FORMATS: Formats = Formats::new(&[
    (Snowflake, COLUMNS, r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Redshift, COLUMNS, "CSV"),
    (MatrixOne, COLUMNS, "FIELDS TERMINATED BY ','"),
    (Redshift, COLUMNS, "FIXEDWIDTH 'a:4,b:3,c:40'"),
    (
        Snowflake,
        COLUMNS,
        r#"FIELD_DELIMITER = '||' RECORD_DELIMITER = '~;~' FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#,
    ),
    (Snowflake, COLUMNS, "TYPE = CSV"),
    (Snowflake, COLUMNS, r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"' ESCAPE = '\\'"#),
    (
        Snowflake,
        COLUMNS,
        r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"' ESCAPE = '!' ESCAPE_UNENCLOSED_FIELD = NONE TRIM_SPACE = TRUE"#,
    ),
    (Snowflake, COLUMNS, r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"' MULTI_LINE = FALSE SKIP_BLANK_LINES = TRUE"#),
    (Snowflake, COLUMNS, r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"' ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE"#),
    (
        Snowflake,
        COLUMNS,
        r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"' RECORD_DELIMITER = '\r\n' REPLACE_INVALID_CHARACTERS = TRUE"#,
    ),
    (Snowflake, COLUMNS, "FIELD_DELIMITER = '¦' TRIM_SPACE = TRUE"),
    (
        Snowflake,
        "a VARCHAR(8) NOT NULL",
        r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"' FIELD_DELIMITER = NONE SKIP_BLANK_LINES = TRUE"#,
    ),
    (Redshift, COLUMNS, "DELIMITER ','"),
    (Redshift, COLUMNS, "DELIMITER ',' ESCAPE FILLRECORD"),
    (Redshift, COLUMNS, "DELIMITER ',' REMOVEQUOTES IGNOREBLANKLINES"),
    (Redshift, COLUMNS, r"DELIMITER ',' REMOVEQUOTES ESCAPE NULL AS '\000'"),
    (Redshift, COLUMNS, "CSV FILLRECORD TRIMBLANKS BLANKSASNULL ACCEPTINVCHARS"),
    (MatrixOne, COLUMNS, "FIELDS TERMINATED BY ',' ESCAPED BY ''"),
    (MatrixOne, COLUMNS, "'comment'='#' FIELDS TERMINATED BY '||' LINES TERMINATED BY '~'"),
    (MatrixOne, COLUMNS, "FIELDS TERMINATED BY ',' LINES STARTING BY '>'"),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_records(input));
