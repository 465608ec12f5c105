//! The cast of a JSON number to a timestamp. Unlike a string of digits, a number always counts seconds.

use super::{Digits, Freedom, Moment, Temporal, TemporalKind};
use crate::value::decimal::{Decimal, Excess};
use crate::value::{Remark, RemarkSet, ValueError, split_digits};

const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// Eleven digits of seconds reach the year 5138, so a longer number is in a finer unit.
const MAX_PLAUSIBLE_DIGITS: usize = 11;

impl Temporal {
    /// Returns the seconds and nanoseconds that the column stores for the JSON number `text`.
    pub fn cast_json_number(&self, text: &[u8]) -> Result<(i64, u32), ValueError> {
        let Some(session_zone) =
            self.json_number_zone.as_ref().filter(|_| self.kind == TemporalKind::Timestamp)
        else {
            return Err(ValueError::WrongKind);
        };
        let total_nanos = Decimal::new(38, 9, Excess::Truncate).parse(text).or(Err(ValueError::WrongKind))?;
        let utc_seconds =
            i64::try_from(total_nanos.div_euclid(NANOS_PER_SECOND)).or(Err(ValueError::WrongKind))?;
        let shift = if self.is_instant { 0 } else { session_zone.get_offset_at_instant(utc_seconds) };
        Ok(self.normalize(Moment {
            seconds: utc_seconds.saturating_add(shift.into()),
            nanos: total_nanos.rem_euclid(NANOS_PER_SECOND) as u32,
            offset_seconds: Some(0),
        }))
    }

    /// Calls `note` with each remark on the JSON number `text`, which loads.
    pub fn remark_on_json_number(&self, text: &[u8], mut note: impl FnMut(Remark)) {
        let extent = Decimal::extent(text).unwrap_or_default();
        if extent.len > MAX_PLAUSIBLE_DIGITS {
            return note(Remark::NumberReadAsSeconds);
        }
        if extent.scale > usize::from(self.digits) {
            note(Remark::NumberFractionLost);
        }
        if !self.is_instant && self.json_number_zone.as_ref().is_some_and(|zone| !zone.is_utc()) {
            note(Remark::NumberShifted);
        }
    }

    /// Returns the digits of the JSON number `text` that can change without an error or an unmuted remark.
    pub fn find_free_number_digits(&self, text: &[u8], muted: RemarkSet) -> Option<Vec<Digits>> {
        const MAX_I64_DIGITS: usize = 18;
        let (whole, rest) = split_digits(text);
        let (fraction, exponent) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        // The walker passes no leading zeros, so the largest number of this shape has the remarks of all others.
        let largest: Vec<u8> =
            text.iter().map(|&byte| if byte.is_ascii_digit() { b'9' } else { byte }).collect();
        let mut has_remark = false;
        self.remark_on_json_number(&largest, |remark| has_remark |= !muted.has(remark));
        if has_remark || !exponent.is_empty() || whole.len() > MAX_I64_DIGITS {
            return None;
        }
        let runs = [(0, whole.len()), (whole.len() + 1, fraction.len())];
        Some(runs.map(|(at, len)| Digits { at, len, freedom: Freedom::Any }).into())
    }
}
