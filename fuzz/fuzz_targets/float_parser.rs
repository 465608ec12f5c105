//! Floats: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (Snowflake, "FLOAT", r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Snowflake, "FLOAT NOT NULL", "TRIM_SPACE = TRUE NULL_IF = ('-1', 'NaN')"),
    (Redshift, "REAL", "CSV"),
    (Redshift, "FLOAT8", ""),
    (MatrixOne, "FLOAT", ""),
    (MatrixOne, "DOUBLE", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
