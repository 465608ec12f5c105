//! Dates, times and timestamps, read by patterns that the caller supplies.

mod calendar;
mod json_number;
mod matcher;
mod suspicion;
mod zone;

use std::sync::Arc;

use super::{RemarkSet, ValueError};
pub use calendar::{DAYS_IN_MONTH, Moment, SECONDS_IN_DAY, civil_date, days_since_epoch};
use matcher::Matcher;
pub use matcher::epoch_units;
pub use zone::Zone;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemporalKind {
    Date,
    Time,
    Timestamp,
}

/// A numeric part of a date or time. Each may have fewer digits than its usual width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Year,
    /// Two digits, for one of the hundred years from this one on.
    ShortYear {
        century_start: u16,
    },
    Month,
    Day,
    DayOfYear,
    Hour,
    Hour12,
    /// Any number of hours, as in a length of time.
    Hours,
    Minute,
    Second,
}

/// How the minutes of an offset from UTC are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetMinutes {
    Absent,
    AfterColon,
    Packed,
}

/// One step of a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Element {
    Number(Unit),
    /// The same with all its digits. Such a year is not 0.
    Full(Unit),
    /// In English, short or in full.
    MonthName,
    DayName,
    /// AM or PM.
    Meridiem,
    /// Up to this many digits of a second, even none.
    Fraction(usize),
    /// An offset from UTC, or `Z`.
    Offset(OffsetMinutes),
    /// A zone's usual abbreviation, or its name in the time zone database.
    ZoneName,
    /// A count since 1970, in the finest unit that keeps it within a thousand years.
    Epoch,
    /// A count since 1970, of units that have this many digits after the second.
    Count(u8),
    /// A Julian day number.
    Julian,
    /// BC or AD.
    Era,
    /// A minus sign before a length of time.
    Minus,
    /// This byte, in either case.
    Literal(u8),
    /// One space or more.
    Space,
    /// These steps if they all match, else nothing.
    Optional(Vec<Element>),
}

pub type Pattern = Vec<Element>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Temporal {
    pub kind: TemporalKind,
    /// The first that fits a value's form decides.
    pub patterns: Arc<[Pattern]>,
    /// How many decimals of a second are kept, and whether the rest round them.
    pub digits: u8,
    pub rounds: bool,
    /// Readings are moved to UTC, from this zone if they name none. Without it, offsets are dropped.
    pub zone: Option<Zone>,
    /// It is declared to be an instant, rather than the reading of a clock.
    pub is_instant: bool,
    /// A value that rounds up into the year 10000 does not load.
    pub ends_with_year_9999: bool,
    /// If set, a JSON number is cast as seconds since 1970 in this session time zone, and not parsed as text.
    pub json_number_zone: Option<Zone>,
}

/// A run of digits in a value, and the numbers that could stand there instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digits {
    pub at: usize,
    pub len: usize,
    pub freedom: Freedom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    Any,
    /// Any, in an offset from UTC.
    Offset,
    /// One or two digits, from the first number to the second.
    Between(u8, u8),
    /// 1 to 12.
    Month,
    /// From 1 to the length of the month that the value's [`Freedom::Month`] digits give.
    DayOfMonth,
}

impl Temporal {
    pub fn new(kind: TemporalKind, patterns: Arc<[Pattern]>, digits: u8) -> Self {
        Self {
            kind,
            patterns,
            digits,
            rounds: false,
            zone: None,
            is_instant: false,
            ends_with_year_9999: false,
            json_number_zone: None,
        }
    }

    /// Whether it is a length of time, which may be negative or longer than a day.
    pub fn is_span(&self) -> bool {
        self.patterns.iter().flatten().any(|element| *element == Element::Number(Unit::Hours))
    }

    /// The seconds and nanoseconds that a column keeps: since 1970, or for a time since midnight.
    pub fn stored(&self, text: &[u8]) -> Result<(i64, u32), ValueError> {
        self.parse(text).map(|moment| self.normalize(moment))
    }

    /// Converts `moment` to UTC if the column has a zone, and reduces it to the column's precision.
    #[inline]
    fn normalize(&self, moment: Moment) -> (i64, u32) {
        let Moment { mut seconds, nanos, offset_seconds } = moment;
        if self.kind == TemporalKind::Date {
            return (seconds - seconds.rem_euclid(SECONDS_IN_DAY), 0);
        }
        if let Some(zone) = &self.zone {
            seconds -= i64::from(offset_seconds.unwrap_or_else(|| zone.offset_at(seconds)));
        }
        let unit = 10_u32.pow(9 - u32::from(self.digits));
        // A tie in a negative length of time goes away from zero.
        let half = (unit - u32::from(seconds < 0 && self.kind == TemporalKind::Time)) / 2;
        let nanos = (nanos + if self.rounds { half } else { 0 }) / unit * unit;
        seconds += i64::from(nanos / 1_000_000_000);
        let is_time_of_day = self.kind == TemporalKind::Time && !self.is_span();
        (if is_time_of_day { seconds.rem_euclid(SECONDS_IN_DAY) } else { seconds }, nanos % 1_000_000_000)
    }

    #[inline]
    pub fn parse(&self, text: &[u8]) -> Result<Moment, ValueError> {
        const LAST_SECOND_OF_9999: i64 = 253_402_300_799;
        let moment = self.read(text, &mut None).ok_or(ValueError::Malformed)?;
        if self.ends_with_year_9999
            && moment.seconds == LAST_SECOND_OF_9999
            && self.normalize(moment).0 > LAST_SECOND_OF_9999
        {
            return Err(ValueError::Malformed);
        }
        Ok(moment)
    }

    /// The digits of a valid value that can change, within limits, and leave it valid and without a
    /// remark that is not muted.
    pub fn free_digits(&self, text: &[u8], muted: RemarkSet) -> Option<Vec<Digits>> {
        let mut digits = Some(Vec::new());
        self.read(text, &mut digits)?;
        self.unremarkable(text, digits?, muted)
    }

    #[inline]
    fn read(&self, text: &[u8], digits: &mut Option<Vec<Digits>>) -> Option<Moment> {
        // The first byte that is no digit rules most patterns out, which keeps a bad value cheap.
        let (leading_digits, rest) = super::split_digits(text.trim_ascii_start());
        let may_fit = |pattern: &&Pattern| match (&pattern[..], rest.first()) {
            ([Element::Number(_) | Element::Full(_), Element::Literal(literal), ..], next)
                if !literal.is_ascii_digit() =>
            {
                next.is_some_and(|byte| byte.eq_ignore_ascii_case(literal))
            }
            ([Element::DayName | Element::MonthName, ..], _) => leading_digits.is_empty(),
            _ => true,
        };
        self.patterns.iter().filter(may_fit).find_map(|pattern| Matcher::read(pattern, text, digits))?.ok()
    }
}
