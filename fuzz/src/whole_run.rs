//! The harness of the whole-run targets, whose input drives the generators of [`Scenario`].

use arbitrary::{Result, Unstructured};

use crate::scenario::Scenario;
use crate::scenario::differential::{Execution, Options};
use crate::select_simd;

/// A scenario, and the settings under which it is compared with the scalar code.
pub struct Case {
    pub scenario: Scenario,
    pub options: Options,
    pub execution: Execution,
    pub task_bytes: usize,
    /// Selects `convert`, in a target that has another operation too.
    pub converts: bool,
}

impl Case {
    pub fn generate(input: &[u8]) -> Result<Self> {
        let u = &mut Unstructured::new(input);
        let options = Options {
            row_limit: u.arbitrary::<Option<u8>>()?.map(u64::from),
            fail_fast: u.arbitrary()?,
            error_columns: u.arbitrary()?,
            advice: false,
        };
        let execution = Execution {
            simd: select_simd(u.arbitrary()?),
            chunk_bytes: 8 + usize::from(u.arbitrary::<u8>()?).pow(2) / 32,
            // A thread pool is slow to start, and makes the coverage of a case vary.
            threads: *u.choose(&[1, 1, 1, 1, 1, 1, 2, 3])?,
        };
        let task_bytes = 40 + usize::from(u.arbitrary::<u8>()?).pow(2) / 8;
        let converts = u.arbitrary()?;
        Ok(Self { scenario: Scenario::new(u)?, options, execution, task_bytes, converts })
    }
}
