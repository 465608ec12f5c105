//! What is worth a word about a value or a row, although the warehouse says nothing.

use serde::{Deserialize, Serialize};

use super::decimal::{Decimal, Excess};
use super::{Kind, Rule, ValueError};
use crate::scan::json::has_unpaired_surrogate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Remark {
    /// A quoted or escaped line end joins lines that look like records.
    Swallows,
    /// A file ends inside its outer array.
    OpenArray,
    /// Fields past the last column hold something.
    Surplus,
    /// The last columns have no field.
    Short,
    EmptyRow,
    QuoteMarks,
    Rounded,
    Cut,
    /// A date loses its time, or a time some decimals.
    TimeLost,
    /// An offset from UTC, other than zero, is dropped.
    OffsetLost,
    Nulled,
    Replaced,
    /// A number that is unlikely to be an epoch is read as one.
    Epoch,
    /// Two digits are read as a year of the first century.
    ShortYear,
    /// A date that is read month first would be another one if it were read day first.
    EitherOrder,
    /// One can only be read month first.
    MonthFirst,
    /// An escape character before an ordinary character is dropped.
    EscapeDropped,
    /// Text is cut at a NUL character.
    CutAtNul,
    /// A `\u` escape for half of a surrogate pair is stored as U+FFFD.
    UnpairedSurrogate,
    /// Two keys of a document have different values for one column.
    KeyRepeated,
    /// A JSON number that is too large to be seconds since 1970 is cast as that.
    NumberReadAsSeconds,
    /// A JSON number has more decimals than its timestamp column keeps.
    NumberFractionLost,
    /// A JSON number is stored as the wall-clock time of the session's time zone.
    NumberShifted,
    /// A Parquet time or timestamp is read without its logical type.
    LogicalTypeIgnored,
    /// A Parquet file loads by position, and has a column's name at another position.
    ColumnsReordered,
    /// The value does not load, and a larger column would take it.
    TooBig,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RemarkSet(u32);

impl RemarkSet {
    pub const ALL: Self = Self(u32::MAX);

    #[inline]
    pub fn has(self, remark: Remark) -> bool {
        self.0 >> remark as u32 & 1 == 1
    }

    pub fn with(self, remark: Remark) -> Self {
        Self(self.0 | 1 << remark as u32)
    }

    pub fn shared_with(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The room that values need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    /// The length of text, or a number's digits before its point.
    pub len: usize,
    pub scale: usize,
}

impl Extent {
    pub fn of_len(len: usize) -> Self {
        Self { len, scale: 0 }
    }

    pub fn max(self, other: Self) -> Self {
        Self { len: self.len.max(other.len), scale: self.scale.max(other.scale) }
    }
}

impl Rule {
    /// Passes on the remarks about a value that loads.
    #[inline]
    pub fn remarks(&self, value: &[u8], mut note: impl FnMut(Remark, Extent)) {
        let text =
            self.as_utf8(value).ok().filter(|text| !self.null_on_error || self.kind.check(text).is_ok());
        let Some(text) = text else { return note(Remark::Nulled, Extent::default()) };
        if matches!(text, std::borrow::Cow::Owned(_)) {
            note(Remark::Replaced, Extent::default());
        }
        match &self.kind {
            Kind::Decimal(decimal) => {
                let lost = Decimal::extent(&text).filter(|extent| extent.scale > decimal.scale.into());
                lost.into_iter().for_each(|extent| note(Remark::Rounded, extent));
            }
            Kind::Text(limits) if limits.truncate && text.len() > limits.max_len => {
                let len = Some(limits.len(&text)).filter(|&len| len > limits.max_len);
                len.into_iter().for_each(|len| note(Remark::Cut, Extent::of_len(len)));
            }
            Kind::Temporal(temporal) => temporal.remarks(&text, |remark| note(remark, Extent::default())),
            Kind::Document(_) if has_unpaired_surrogate(&text) => {
                note(Remark::UnpairedSurrogate, Extent::default());
            }
            _ => {}
        }
    }

    /// Whether a larger column of its kind takes more values.
    #[inline]
    pub fn can_grow(&self) -> bool {
        matches!(self.kind, Kind::Decimal(_) | Kind::Text(_))
    }

    /// For a value that does not load: the room that it needs, if room is all that it lacks.
    #[inline]
    pub fn shortfall(&self, value: &[u8], error: ValueError) -> Option<Extent> {
        match (&self.kind, error) {
            (Kind::Text(limits), ValueError::TooLong | ValueError::NotAscii) => {
                Some(Extent::of_len(limits.len(value)))
            }
            (Kind::Decimal(decimal), ValueError::Malformed | ValueError::OutOfRange) => {
                let extent = Decimal::extent(value)?;
                // Rounding can add a digit.
                let rounded = Decimal::new(38, decimal.scale, Excess::Round)
                    .parse(value)
                    .ok()
                    .filter(|_| decimal.excess == Excess::Round);
                let digits = rounded
                    .and_then(|rounded| rounded.unsigned_abs().checked_ilog10())
                    .map_or(0, |log| log as usize + 1);
                Some(extent.max(Extent::of_len(digits.saturating_sub(decimal.scale.into()))))
            }
            _ => None,
        }
    }
}
