//! Dates, times and timestamps: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::{MatrixOne, Redshift, Snowflake};
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (Snowflake, "DATE", r#"FIELD_OPTIONALLY_ENCLOSED_BY = '"'"#),
    (Snowflake, "TIMESTAMP_NTZ", ""),
    (Snowflake, "TIME", ""),
    (Snowflake, "TIMESTAMP_LTZ(3)", ""),
    (Snowflake, "TIMESTAMP_TZ", "TRIM_SPACE = TRUE"),
    (Snowflake, "DATE NOT NULL", "DATE_FORMAT = 'DD/MM/YYYY' NULL_IF = ('01/01/1900')"),
    (Snowflake, "TIMESTAMP_NTZ(0)", "TIMESTAMP_FORMAT = 'MM/DD/YY HH12:MI:SS.FF AM'"),
    (Redshift, "DATE", ""),
    (Redshift, "DATE", "DATEFORMAT 'auto' ACCEPTANYDATE"),
    (Redshift, "TIMESTAMP", ""),
    (Redshift, "TIMESTAMPTZ", "TIMEFORMAT 'auto'"),
    (Redshift, "TIMESTAMP", "TIMEFORMAT 'epochmillisecs'"),
    (Redshift, "TIMETZ", ""),
    (MatrixOne, "DATE", ""),
    (MatrixOne, "DATETIME(3)", ""),
    (MatrixOne, "TIME(6)", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
