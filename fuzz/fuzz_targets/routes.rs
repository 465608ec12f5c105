//! `convert` and `split` write the same bytes for any SIMD level, chunk size and thread count.

#![no_main]

use loadgate_fuzz::scenario::differential::{Comparison, Options};
use loadgate_fuzz::whole_run::Case;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(case) = Case::generate(input) else { return };
    let comparison = Comparison::new(&case.scenario, Options { row_limit: None, ..case.options });
    if case.converts {
        comparison.assert_conversions_agree(&[case.execution]);
    } else {
        comparison.assert_splits_agree(&[case.execution]);
    }
});
