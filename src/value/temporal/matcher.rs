//! Matching one pattern against one value.
//!
//! Where each element ends depends only on which bytes are digits, never on which digits they
//! are. So a value with other digits in the same places matches in the same way, and only the
//! ranges can differ. The SIMD path relies on that.

use super::calendar::{self, DAY_NAMES, DAYS_IN_MONTH, MONTH_NAMES, Moment, SECONDS_IN_DAY};
use super::zone::Zone;
use super::{Digits, Element, Freedom, OffsetMinutes, Unit};
use crate::value::ValueError;

/// The parts read so far, and where the next starts.
#[derive(Clone, Copy)]
struct Parts {
    at: usize,
    year: i32,
    month: u32,
    day: u32,
    day_of_year: Option<u32>,
    is_negative: bool,
    /// Where a zone's name stands.
    zone: (usize, usize),
    hour: u32,
    is_afternoon: Option<bool>,
    minute: u32,
    second: u32,
    nanos: u32,
    offset_seconds: Option<i32>,
    epoch_seconds: Option<i64>,
    in_range: bool,
}

pub struct Matcher<'a> {
    text: &'a [u8],
    parts: Parts,
    digits: &'a mut Option<Vec<Digits>>,
}

impl<'a> Matcher<'a> {
    /// Reads the whole of `text`, blanks around it aside; `None` if it has another form. If `digits`
    /// holds a list, the free digits are left in it.
    #[inline]
    pub fn read(
        pattern: &[Element],
        text: &'a [u8],
        digits: &'a mut Option<Vec<Digits>>,
    ) -> Option<Result<Moment, ValueError>> {
        let text = text.trim_ascii_end();
        let parts = Parts {
            at: text.len() - text.trim_ascii_start().len(),
            year: 1970,
            month: 1,
            day: 1,
            day_of_year: None,
            is_negative: false,
            zone: (0, 0),
            hour: 0,
            is_afternoon: None,
            minute: 0,
            second: 0,
            nanos: 0,
            offset_seconds: None,
            epoch_seconds: None,
            in_range: true,
        };
        let mut matcher = Self { text, parts, digits };
        matcher.keep_digits(0);
        matcher.elements(pattern)?;
        (matcher.parts.at == text.len()).then(|| matcher.finish())
    }

    #[inline]
    fn finish(self) -> Result<Moment, ValueError> {
        let Parts {
            year, month, day, day_of_year, hour, minute, second, mut nanos, mut offset_seconds, ..
        } = self.parts;
        let is_past_year = day_of_year.is_some_and(|day| day > 337 + calendar::days_in_month(year, 2));
        if !self.parts.in_range || day > calendar::days_in_month(year, month) || is_past_year {
            return Err(ValueError::Malformed);
        }
        if let Some(digits) = self.digits {
            // Whether there is a day 366 depends on the year's digits.
            digits.retain(|_| day_of_year != Some(366));
            settle_day(digits, month);
        }
        let hour = match self.parts.is_afternoon {
            Some(is_afternoon) if hour <= 12 => hour % 12 + 12 * u32::from(is_afternoon),
            _ => hour,
        };
        let days = calendar::days_since_epoch(year, month, day) + i64::from(day_of_year.unwrap_or(1) - 1);
        let written = days * SECONDS_IN_DAY + i64::from(hour) * 3600 + i64::from(minute * 60 + second);
        // `written` is 0 after a count since 1970, and the time of day after a Julian day.
        let mut seconds = written + self.parts.epoch_seconds.unwrap_or(0);
        if self.parts.is_negative {
            (seconds, nanos) = if nanos == 0 { (-seconds, 0) } else { (-seconds - 1, 1_000_000_000 - nanos) };
        }
        if let name @ [_, ..] = &self.text[self.parts.zone.0..self.parts.zone.1] {
            let zone = str::from_utf8(name).ok().and_then(Zone::named).ok_or(ValueError::Malformed)?;
            offset_seconds = Some(zone.offset_at(seconds));
        }
        Ok(Moment { seconds, nanos, offset_seconds })
    }

    fn elements(&mut self, elements: &[Element]) -> Option<()> {
        for element in elements {
            match element {
                Element::Literal(byte) => self.literal(*byte)?,
                Element::Number(unit) => self.unit(*unit, false)?,
                Element::Full(unit) => self.unit(*unit, true)?,
                Element::Space => self.literal(b' ').map(|()| self.skip_spaces())?,
                Element::MonthName => self.parts.month = self.name(&MONTH_NAMES)? + 1,
                Element::DayName => self.name(&DAY_NAMES).map(drop)?,
                Element::Meridiem => self.parts.is_afternoon = Some(self.name(&["am", "pm"])? == 1),
                Element::Fraction(most) => self.fraction(*most),
                Element::ZoneName => self.zone_name()?,
                Element::Offset(minutes) => self.offset(*minutes)?,
                Element::Epoch => self.epoch()?,
                Element::Count(decimals) => self.count(*decimals)?,
                Element::Julian => self.julian()?,
                Element::Era => self.era()?,
                Element::Minus => self.literal(b'-').map(|()| self.parts.is_negative = true)?,
                Element::Optional(elements) => self.optional(elements),
            }
        }
        Some(())
    }

    fn optional(&mut self, elements: &[Element]) {
        if self.parts.at == self.text.len() {
            return;
        }
        let (parts, digits) = (self.parts, self.digits.as_ref().map_or(0, Vec::len));
        if self.elements(elements).is_none() {
            self.parts = parts;
            self.keep_digits(digits);
        }
    }

    fn keep_digits(&mut self, count: usize) {
        if let Some(digits) = self.digits {
            digits.truncate(count);
        }
    }

    #[inline]
    fn literal(&mut self, expected: u8) -> Option<()> {
        let byte = *self.text.get(self.parts.at)?;
        (byte == expected || byte ^ expected == 0x20 && byte.is_ascii_alphabetic())
            .then(|| self.parts.at += 1)
    }

    #[inline]
    fn skip_spaces(&mut self) {
        while self.text.get(self.parts.at) == Some(&b' ') {
            self.parts.at += 1;
        }
    }

    /// Takes up to `most` digits, and notes their freedom.
    #[inline]
    fn digits(&mut self, most: usize, freedom: Freedom) -> &'a [u8] {
        let (at, rest) = (self.parts.at, &self.text[self.parts.at..]);
        let len = rest.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        self.parts.at += len;
        if let Some(digits) = self.digits {
            digits.push(Digits { at, len, freedom });
        }
        &rest[..len]
    }

    #[inline]
    fn number(&mut self, most: usize, freedom: Freedom) -> Option<u32> {
        let digits = self.digits(most, freedom);
        (!digits.is_empty())
            .then(|| digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')))
    }

    #[inline]
    fn unit(&mut self, unit: Unit, is_full: bool) -> Option<()> {
        let (width, freedom, range) = match unit {
            Unit::Year => (4, Freedom::Any, u32::from(is_full)..=9999),
            Unit::DayOfYear => (3, Freedom::Any, 1..=366),
            Unit::Hours => (9, Freedom::Any, 0..=u32::MAX),
            Unit::ShortYear { .. } => (2, Freedom::Any, 0..=99),
            Unit::Month => (2, Freedom::Month, 1..=12),
            Unit::Day => (2, Freedom::DayOfMonth, 1..=31),
            Unit::Hour => (2, Freedom::Between(0, 23), 0..=23),
            Unit::Hour12 => (2, Freedom::Between(1, 12), 1..=12),
            Unit::Minute | Unit::Second => (2, Freedom::Between(0, 59), 0..=59),
        };
        self.skip_spaces();
        let at = self.parts.at;
        let value = self.number(width, freedom).filter(|_| !is_full || self.parts.at == at + width)?;
        match unit {
            // No year of a later century is 0.
            Unit::Year if is_full => self.bound_lead(1, 99),
            Unit::DayOfYear => self.fix_last_digits(),
            _ => {}
        }
        let parts = &mut self.parts;
        parts.in_range &= range.contains(&value);
        match unit {
            Unit::Year => parts.year = value.cast_signed(),
            Unit::DayOfYear => parts.day_of_year = Some(value),
            Unit::ShortYear { century_start } => {
                let start = u32::from(century_start);
                parts.year = (start + (value + 100 - start % 100) % 100).cast_signed();
            }
            Unit::Month => parts.month = value,
            Unit::Day => parts.day = value,
            Unit::Hour | Unit::Hour12 | Unit::Hours => parts.hour = value,
            Unit::Minute => parts.minute = value,
            Unit::Second => parts.second = value,
        }
        Some(())
    }

    /// Narrows the first two of the digits just read.
    fn bound_lead(&mut self, least: u8, most: u8) {
        if let Some(digits) = self.digits
            && let Some(Digits { at, len, freedom }) = digits.pop()
        {
            digits.extend([
                Digits { at, len: 2, freedom: Freedom::Between(least, most) },
                Digits { at: at + 2, len: len - 2, freedom },
            ]);
        }
    }

    /// Leaves the digits just read no freedom.
    fn fix_last_digits(&mut self) {
        self.digits.as_mut().map(Vec::pop);
    }

    /// The index of the name that stands here, whole or as its first three letters.
    fn name<'n>(&mut self, names: &[&'n str]) -> Option<u32> {
        self.skip_spaces();
        let rest = &self.text[self.parts.at..];
        // Names are in lower case, and only a letter differs from one of those in this bit alone.
        let starts_with = |name: &[u8]| {
            rest.len() >= name.len() && rest.iter().zip(name).all(|(byte, letter)| byte | 0x20 == *letter)
        };
        let short = |name: &'n str| &name.as_bytes()[..name.len().min(3)];
        let (index, name) = (0..).zip(names).find(|(_, name)| starts_with(short(name)))?;
        let len = if starts_with(name.as_bytes()) { name.len() } else { short(name).len() };
        self.parts.at += len;
        Some(index)
    }

    fn fraction(&mut self, most: usize) {
        let digits = self.digits(most, Freedom::Any).iter().chain(std::iter::repeat(&b'0'));
        self.parts.nanos = digits.take(9).fold(0, |nanos, digit| nanos * 10 + u32::from(digit - b'0'));
    }

    fn offset(&mut self, minutes: OffsetMinutes) -> Option<()> {
        self.skip_spaces();
        if self.literal(b'Z').is_some() {
            self.parts.offset_seconds = Some(0);
            return Some(());
        }
        let follows_digit = self.text[..self.parts.at].last().is_some_and(u8::is_ascii_digit);
        let negative = self.literal(b'-').is_some();
        if !negative && self.literal(b'+').is_none() && follows_digit {
            return None;
        }
        let hours = self.number(2, Freedom::Offset)?;
        if minutes == OffsetMinutes::AfterColon {
            self.literal(b':')?;
        }
        let minutes = if minutes == OffsetMinutes::Absent { 0 } else { self.number(2, Freedom::Offset)? };
        let total = 60 * (hours * 60 + minutes).cast_signed();
        self.parts.offset_seconds = Some(if negative { -total } else { total });
        Some(())
    }

    fn zone_name(&mut self) -> Option<()> {
        self.skip_spaces();
        let (start, rest) = (self.parts.at, &self.text[self.parts.at..]);
        self.parts.at +=
            rest.iter().take_while(|byte| byte.is_ascii_alphabetic() || b"/_-".contains(byte)).count();
        self.parts.zone = (start, self.parts.at);
        rest.first().is_some_and(u8::is_ascii_alphabetic).then_some(())
    }

    fn era(&mut self) -> Option<()> {
        if self.name(&["ad", "bc"])? == 1 {
            self.parts.in_range &= self.parts.year > 0;
            self.parts.year = 1 - self.parts.year;
            self.keep_digits(0);
        }
        Some(())
    }

    fn julian(&mut self) -> Option<()> {
        const EPOCH_DAY: i64 = 2_440_588;
        let day = self.number(7, Freedom::Any)?;
        self.parts.epoch_seconds = Some((i64::from(day) - EPOCH_DAY) * SECONDS_IN_DAY);
        Some(())
    }

    fn epoch(&mut self) -> Option<()> {
        // No count of this many digits can pass the year 9999, or, if negative, precede the year 0.
        let count = self.whole_count(20, 10)?;
        self.set_count(count, epoch_units(i64::try_from(count).unwrap_or(i64::MAX)).into());
        Some(())
    }

    fn count(&mut self, decimals: u8) -> Option<()> {
        // More seconds than this would not fit 64 bits as microseconds.
        const LEAD_LIMIT: u8 = 92;
        let (most, start) = (13 + usize::from(decimals), self.parts.at);
        let count = self.whole_count(most, 10 + usize::from(decimals))?;
        if !self.parts.is_negative && self.parts.at == start + most {
            self.parts.in_range &= count / 10_i128.pow(most as u32 - 2) < i128::from(LEAD_LIMIT);
            self.bound_lead(0, LEAD_LIMIT - 1);
        }
        self.set_count(count, 10_i128.pow(decimals.into()));
        Some(())
    }

    /// Reads the rest of the text as a sign and digits, and returns their magnitude.
    fn whole_count(&mut self, most: usize, most_if_negative: usize) -> Option<i128> {
        self.parts.is_negative = self.literal(b'-').is_some();
        let digits = self.digits(if self.parts.is_negative { most_if_negative } else { most }, Freedom::Any);
        (!digits.is_empty() && self.parts.at == self.text.len())
            .then(|| digits.iter().fold(0, |count, digit| count * 10 + i128::from(digit - b'0')))
    }

    fn set_count(&mut self, count: i128, units_in_second: i128) {
        self.parts.epoch_seconds = Some((count / units_in_second) as i64);
        self.parts.nanos = (count % units_in_second * (1_000_000_000 / units_in_second)) as u32;
        self.parts.offset_seconds = Some(0);
    }
}

/// How many units of an [`Element::Epoch`] make a second.
#[inline(always)]
pub fn epoch_units(count: i64) -> i64 {
    const THOUSAND_YEARS: i64 = 31_536_000_000;
    [1, 1_000, 1_000_000].into_iter().find(|units| count < THOUSAND_YEARS * units).unwrap_or(1_000_000_000)
}

/// Leaves [`Freedom::DayOfMonth`] only where exactly one run of digits decides the month.
fn settle_day(digits: &mut [Digits], month: u32) {
    let months = digits.iter().filter(|run| run.freedom == Freedom::Month).count();
    let last_day = if months == 0 { DAYS_IN_MONTH[month as usize] } else { DAYS_IN_MONTH[2] };
    for run in digits.iter_mut().filter(|run| run.freedom == Freedom::DayOfMonth && months != 1) {
        run.freedom = Freedom::Between(1, last_day);
    }
}
