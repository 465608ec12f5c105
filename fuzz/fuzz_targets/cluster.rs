//! A cluster gives the report, the rejects and the rows of one machine.

#![no_main]

use loadgate_fuzz::scenario::cluster::ClusterComparison;
use loadgate_fuzz::scenario::differential::{Comparison, Execution};
use loadgate_fuzz::whole_run::Case;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(case) = Case::generate(input) else { return };
    let comparison = Comparison::new(&case.scenario, case.options);
    let cluster =
        ClusterComparison::new(&comparison, case.task_bytes, 3, Execution::serial(case.execution.simd));
    if case.converts {
        cluster.assert_conversions_agree();
    } else {
        cluster.assert_checks_agree();
    }
});
