//! The differential check behind the byte-level fuzz targets.
//!
//! It calls the block validator and the row decoder directly. A [`Check`](crate::Check) also opens inputs,
//! merges blocks and formats every error, which for a short input takes most of the time.

use std::sync::Arc;

use crate::column::TextFormat;
use crate::engine::checker::{Checker, FIRST_WINDOW, Task};
use crate::engine::layout::{Layout, Open};
use crate::engine::position::Position;
use crate::engine::remarks::Muted;
use crate::engine::rows::Extras;
use crate::engine::segment::{Content, Intake, Parcel, Segment};
use crate::engine::share::Share;
use crate::engine::tally::Tally;
use crate::engine::{Job, Plan};
use crate::scan::json::stream::Context;
use crate::scan::matrix::{BLOCK, PADDING};
use crate::source::{Access, Bytes, Entry, Origin};
use crate::{Load, Simd};

/// Validates and decodes the complete records of `input` with the scalar code and with `simd`.
/// Returns the rows that load, as JSON lines.
///
/// # Panics
///
/// If the two differ in a record boundary, an error, a warning or a value, or if the scalar parser finds
/// another first record when it receives `input` in two parts.
pub fn assert_simd_equals_scalar(load: &Load, simd: Simd, input: &[u8]) -> Vec<u8> {
    let block = Block::new(load, input);
    assert_parser_resumes(&block.layout, input);

    let expected = block.validate(&mut Checker::new(None));
    let mut checker = Checker::new(simd.0);
    assert_eq!(block.validate(&mut checker), expected, "validation differs at {simd:?}");
    // The screens now accept values by the patterns that they learned in the first pass.
    assert_eq!(block.validate(&mut checker), expected, "the second validation differs at {simd:?}");

    let expected_rows = block.decode(Simd::SCALAR, &expected);
    let rows = block.decode(simd, &expected);
    assert!(
        rows == expected_rows,
        "decoding differs at {simd:?}\nexpected: {}\n  actual: {}",
        expected_rows.escape_ascii(),
        rows.escape_ascii()
    );
    expected_rows
}

/// Parses the first record of `input` as a whole file: at once, and after a call with only half of the bytes.
fn assert_parser_resumes(layout: &Layout, input: &[u8]) {
    if input.len() < 2 {
        return;
    }
    let mut expected_context = Context::default();
    let expected_len = layout.read(input, true, &mut expected_context, &mut Open::default());

    let mut context = Context::default();
    let mut state = Open::default();
    let mut len = layout.read(&input[..input.len() / 2], false, &mut context, &mut state);
    if len.is_none() {
        len = layout.read(input, true, &mut context, &mut state);
    }
    assert_eq!((len, context), (expected_len, expected_context), "the resumed parser ends another record");
}

/// An input, as a block from the middle of a file.
struct Block<'a> {
    load: &'a Load,
    plan: Arc<Plan>,
    layout: Layout,
    context: Context,
    bytes: Bytes,
}

impl<'a> Block<'a> {
    fn new(load: &'a Load, input: &[u8]) -> Self {
        let plan = Arc::new(load.statement.plan.clone());
        let layout = Layout::by_position(&plan);
        let context = layout.likely_context(Context::default());
        // The SIMD path skips a short block, and the end of any block. An unterminated record, which both
        // paths leave unread, puts all of `input` within its range.
        let mut bytes = input.to_vec();
        bytes.resize(FIRST_WINDOW.max(input.len() + BLOCK + PADDING), b'x');
        Self { load, plan, layout, context, bytes: bytes.into() }
    }

    fn validate(&self, checker: &mut Checker) -> Tally {
        let task = Task {
            bytes: &self.bytes,
            last: false,
            until: self.bytes.len(),
            most_rows: u64::MAX,
            context: self.context,
            marks_all: true,
            muted: &Muted::default(),
        };
        checker.check(&self.layout, task)
    }

    /// Returns the rows that `tally` accepts, as JSON lines.
    fn decode(&self, simd: Simd, tally: &Tally) -> Vec<u8> {
        let mut rows = Vec::new();
        if tally.counts.good.rows == 0 {
            return rows;
        }
        let job = Job {
            plan: self.plan.clone(),
            wording: &*self.load.statement.wording,
            entries: &[Entry::named("input", Origin::Memory(self.bytes.clone()), None)],
            routes: &[],
            intake: Intake::Loaded,
            parcel_bytes: usize::MAX,
            interrupt: None,
            access: Access::default(),
            threads: 1,
            simd,
            fail_fast: false,
            share: Share::All,
            on_progress: None,
        };
        let segment = Segment {
            original_bytes: None,
            file: 0,
            encoding: None,
            layout: self.layout.clone(),
            content: Content::Records,
            bytes: self.bytes.clone(),
            len: tally.end,
            is_last: false,
            context: self.context,
            position: Position::START,
            rows: 0..tally.counts.rows(),
            marks: tally.marks.clone(),
            kept_until: u64::MAX,
            kept_before: 0,
        };
        let parcel = Parcel { job: &job, segments: vec![segment] };
        let result = parcel.batches(Extras::default(), &mut |batch| {
            batch.print(TextFormat::JsonLines, &mut rows).map_err(crate::Error::unstorable)
        });
        // A JSON number can load into a timestamp, and be too large for any output.
        if matches!(&result, Err(crate::Error::Unstorable(reason)) if reason.contains("outside the range"))
            && self.plan.columns.iter().any(|column| column.rule.get_json_number_cast().is_some())
        {
            return Vec::new();
        }
        result.expect("valid records decode without an error");
        let row_count = memchr::memchr_iter(b'\n', &rows).count() as u64;
        assert_eq!(row_count, tally.counts.good.rows, "the decoded row count differs at {simd:?}");
        rows
    }
}
