//! The latest bad value of each column. A feed that has one, such as `n/a`, often has it throughout.

use crate::engine::fault::{Cause, FaultKind};
use crate::engine::layout::DelimitedLayout;
use crate::scan::reader::Field;

/// Attempts to remember in each window, so that bad values that all differ cost little more.
const LESSONS: usize = 4;

pub struct Refusals {
    /// A field's bytes with its separator, the mask of those, and its fault.
    latest: Vec<Option<(u128, u128, Cause)>>,
    lessons: usize,
}

impl Refusals {
    pub fn new(width: usize) -> Self {
        Self { latest: vec![None; width], lessons: 0 }
    }

    pub fn start_window(&mut self) {
        self.lessons = LESSONS;
    }

    /// The fault of the field that starts `bytes`, if it is known.
    #[inline]
    pub fn recall(&self, position: usize, bytes: &[u8]) -> Option<Cause> {
        let (known, mask, cause) = self.latest[position]?;
        (u128::from_le_bytes(*bytes.first_chunk()?) & mask == known).then_some(cause)
    }

    #[inline]
    pub fn learn(&mut self, layout: &DelimitedLayout, bytes: &[u8], field: &Field, cause: Cause) {
        if self.lessons > 0 {
            self.lessons -= 1;
            self.latest[cause.field] = Self::lesson(layout, bytes, field, cause);
        }
    }

    fn lesson(
        layout: &DelimitedLayout,
        bytes: &[u8],
        field: &Field,
        cause: Cause,
    ) -> Option<(u128, u128, Cause)> {
        let (syntax, rule) = (&layout.format.syntax, layout.fields.rule(cause.field)?);
        let FaultKind::Value(error) = cause.kind else { return None };
        // A value that is merely too large must reach the remarks of every tally.
        if layout.value(rule, bytes, field).is_some_and(|value| rule.shortfall(&value, error).is_some()) {
            return None;
        }
        let separators = [&syntax.delimiter[..], syntax.terminator.bytes(), b"\r\n"];
        let separator = separators
            .into_iter()
            .find(|separator| !separator.is_empty() && bytes[field.raw.end..].starts_with(separator))?;
        let mask = u128::MAX >> (8 * size_of::<u128>().checked_sub(field.raw.len() + separator.len())?);
        Some((u128::from_le_bytes(*bytes[field.raw.start..].first_chunk()?) & mask, mask, cause))
    }
}
