//! UUIDs, years and enumerations: the SIMD path accepts and decodes each value as the scalar parser does.

#![no_main]

use loadgate::Dialect::MatrixOne;
use loadgate_fuzz::Formats;

static FORMATS: Formats = Formats::new(&[
    (MatrixOne, "UUID", ""),
    (MatrixOne, "YEAR", ""),
    (MatrixOne, "ENUM('small', 'Large', '3')", ""),
]);

libfuzzer_sys::fuzz_target!(|input: &[u8]| FORMATS.fuzz_values(input));
