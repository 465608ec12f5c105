//! Binary values: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (Snowflake, "BINARY(8)", ""),
    (Snowflake, "BINARY(8)", "BINARY_FORMAT = BASE64"),
    (Snowflake, "BINARY(8) NOT NULL", r#"BINARY_FORMAT = UTF8 FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Redshift, "VARBYTE(40)", ""),
    (MatrixOne, "BINARY(3)", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
