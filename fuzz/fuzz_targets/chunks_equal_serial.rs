//! Any chunk size and thread count gives the serial report and rejects.

#![no_main]

use loadgate_fuzz::scenario::differential::Comparison;
use loadgate_fuzz::whole_run::Case;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(case) = Case::generate(input) else { return };
    Comparison::new(&case.scenario, case.options).assert_checks_agree(&[case.execution]);
});
