//! JSON files: the SIMD walker finds the documents and values that the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

const COLUMNS: &str = "a VARCHAR(8), b INT, c VARCHAR(40)";

static FORMATS: Formats = Formats::new(&[
    (Snowflake, COLUMNS, "TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"),
    (Snowflake, "v VARIANT", "TYPE = JSON"),
    (MatrixOne, COLUMNS, "'jsondata'='array'"),
    (Snowflake, COLUMNS, "TYPE = JSON STRIP_OUTER_ARRAY = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"),
    (
        Snowflake,
        "a VARIANT, b FLOAT NOT NULL, c DATE",
        "TYPE = JSON ALLOW_DUPLICATE = TRUE TRIM_SPACE = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE",
    ),
    (
        Snowflake,
        COLUMNS,
        "TYPE = JSON MULTI_LINE = FALSE NULL_IF = ('a', '') MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE",
    ),
    (
        Snowflake,
        "v VARIANT",
        "TYPE = JSON ENABLE_OCTAL = TRUE STRIP_NULL_VALUES = TRUE IGNORE_UTF8_ERRORS = TRUE",
    ),
    (Redshift, COLUMNS, "JSON 'auto'"),
    (Redshift, "a CHAR(4) NOT NULL, b BOOLEAN, c SUPER", "JSON 'auto ignorecase' EMPTYASNULL ACCEPTINVCHARS"),
    (Redshift, "v SUPER", "JSON 'noshred'"),
    (MatrixOne, COLUMNS, "'jsondata'='object'"),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_records(input));
