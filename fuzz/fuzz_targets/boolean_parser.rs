//! Booleans: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (Snowflake, "BOOLEAN", ""),
    (
        Snowflake,
        "BOOLEAN NOT NULL",
        r#"TRIM_SPACE = TRUE NULL_IF = ('n') FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#,
    ),
    (Redshift, "BOOLEAN", ""),
    (MatrixOne, "BOOL", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
