//! Text: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (Snowflake, "VARCHAR(4)", r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Snowflake, "VARCHAR(70) NOT NULL", "NULL_IF = ('NULL', '') TRIM_SPACE = TRUE"),
    (Snowflake, "VARCHAR(4)", "TRUNCATECOLUMNS = TRUE REPLACE_INVALID_CHARACTERS = TRUE"),
    (Redshift, "VARCHAR(4)", "CSV"),
    (Redshift, "CHAR(4)", ""),
    (Redshift, "VARCHAR(4)", "TRUNCATECOLUMNS TRIMBLANKS ACCEPTINVCHARS BLANKSASNULL"),
    (MatrixOne, "VARCHAR(4)", ""),
    (MatrixOne, "TEXT", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
