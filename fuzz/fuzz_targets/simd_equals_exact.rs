//! Every SIMD level gives the scalar code's report and rejects.

#![no_main]

use loadgate_fuzz::scenario::differential::{Comparison, Execution, Options};
use loadgate_fuzz::whole_run::Case;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(case) = Case::generate(input) else { return };
    let comparison = Comparison::new(&case.scenario, Options::default());
    comparison.assert_checks_agree(&[Execution::serial(case.execution.simd)]);
});
