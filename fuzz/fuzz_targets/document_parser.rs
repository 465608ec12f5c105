//! JSON in a field: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (Snowflake, "VARIANT", "ESCAPE_UNENCLOSED_FIELD = NONE"),
    (Snowflake, "VARIANT NOT NULL", r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Snowflake, "OBJECT", r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Snowflake, "ARRAY", ""),
    (Redshift, "SUPER", ""),
    (Redshift, "SUPER", "CSV"),
    (MatrixOne, "JSON", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
