//! Trying fixes never panics, and gives the same advice for any SIMD level, chunk size and thread count.

#![no_main]

use loadgate_fuzz::scenario::differential::{Comparison, Options};
use loadgate_fuzz::whole_run::Case;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(case) = Case::generate(input) else { return };
    let comparison = Comparison::new(&case.scenario, Options { advice: true, ..case.options });
    comparison.assert_checks_agree(&[case.execution]);
});
