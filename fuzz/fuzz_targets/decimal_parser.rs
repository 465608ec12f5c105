//! Integers and decimals: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (Snowflake, "NUMBER(5,2)", r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Snowflake, "INT", ""),
    (Snowflake, "NUMBER(38,10)", ""),
    (Snowflake, "NUMBER(2,2)", ""),
    (Snowflake, "NUMBER(18,0) NOT NULL", "TRIM_SPACE = TRUE NULL_IF = ('-1', '0')"),
    (Snowflake, "NUMBER(17,16)", ""),
    (Redshift, "SMALLINT", "CSV"),
    (Redshift, "INT", ""),
    (Redshift, "BIGINT", ""),
    (Redshift, "DECIMAL(19,2)", ""),
    (Redshift, "DECIMAL(8,3)", "ROUNDEC"),
    (MatrixOne, "TINYINT", ""),
    (MatrixOne, "BIGINT UNSIGNED", ""),
    (MatrixOne, "DECIMAL(10,4)", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
