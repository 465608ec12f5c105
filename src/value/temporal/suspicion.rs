//! Dates and times that load, but perhaps not as they were meant.
//!
//! Each test looks at a value's form, and at few of its digits. So a shape that leaves those digits
//! fixed vouches only for values that deserve no remark.

use std::ops::Range;

use super::{Digits, Element, Freedom, SECONDS_IN_DAY, Temporal, TemporalKind, Unit, days_since_epoch};
use crate::value::{Remark, RemarkSet, split_digits};

/// A date that is read month first for want of a format.
struct Guess {
    month: u8,
    day: u8,
    /// Where the two end.
    end: usize,
}

impl Temporal {
    /// Passes on the remarks about a value that loads.
    pub fn remarks(&self, text: &[u8], mut note: impl FnMut(Remark)) {
        if self.dropped(text).is_some_and(|dropped| !is_nothing(text, dropped)) {
            note(Remark::TimeLost);
        }
        if self.loses_offset(text) {
            note(Remark::OffsetLost);
        }
        if self.is_unlikely_epoch(text) {
            note(Remark::Epoch);
        }
        if self.has_short_year(text) {
            note(Remark::ShortYear);
        }
        match self.guess(text) {
            Some(Guess { day: 13.., .. }) => note(Remark::MonthFirst),
            Some(Guess { month, day, .. }) if month != day => note(Remark::EitherOrder),
            _ => {}
        }
    }

    /// Narrows the free digits of a value to those of values with no remark but the muted ones.
    pub(super) fn unremarkable(
        &self,
        text: &[u8],
        mut digits: Vec<Digits>,
        muted: RemarkSet,
    ) -> Option<Vec<Digits>> {
        let mut is_remarkable = false;
        self.remarks(text, |remark| is_remarkable |= !muted.has(remark));
        if let Some(dropped) = self.dropped(text).filter(|_| !muted.has(Remark::TimeLost)) {
            fix(&mut digits, dropped);
        }
        if self.ends_with_year_9999 && self.dropped(text).is_some() {
            // Rounding can carry a value of the last century out of range.
            for run in digits.iter_mut().filter(|run| run.freedom == Freedom::Between(1, 99)) {
                run.freedom = Freedom::Between(1, 98);
            }
        }
        if self.is_epoch(text)
            && !muted.has(Remark::Epoch)
            && let [run @ Digits { len: 12, .. }] = &mut digits[..]
        {
            // The first two of twelve digits decide whether the value has a remark.
            (run.at, run.len) = (run.at + 2, run.len - 2);
        }
        if self.drops_offsets() && !muted.has(Remark::OffsetLost) {
            digits.retain(|run| run.freedom != Freedom::Offset);
        }
        match self.guess(text).filter(|_| !muted.has(Remark::MonthFirst)) {
            Some(_) if muted.has(Remark::EitherOrder) => {
                let days = digits.iter_mut().filter(|run| run.freedom != Freedom::Month).take(1);
                days.for_each(|day| day.freedom = Freedom::Between(1, 12));
            }
            Some(Guess { end, .. }) => fix(&mut digits, 0..end),
            None => {}
        }
        (!is_remarkable).then_some(digits)
    }

    /// The part of the text that the column has no room for.
    fn dropped(&self, text: &[u8]) -> Option<Range<usize>> {
        let colon = text.iter().position(|&byte| byte == b':')?;
        let end = colon + text[colon..].iter().take_while(|byte| matches!(byte, b'0'..=b':' | b'.')).count();
        if self.kind == TemporalKind::Date {
            return Some(colon.saturating_sub(2)..end);
        }
        let start =
            colon + text[colon..end].iter().position(|&byte| byte == b'.')? + 1 + usize::from(self.digits);
        (start < end).then_some(start..end)
    }

    fn drops_offsets(&self) -> bool {
        self.zone.is_none() && self.kind == TemporalKind::Timestamp
    }

    /// Only an offset in digits counts, since that of a named zone depends on the date.
    fn loses_offset(&self, text: &[u8]) -> bool {
        let is_shift = |run: &Digits| {
            run.freedom == Freedom::Offset && text[run.at..][..run.len].iter().any(|&digit| digit != b'0')
        };
        let mut digits = Some(Vec::new());
        self.drops_offsets()
            && self.parse(text).is_ok_and(|moment| moment.offset_seconds.is_some_and(|offset| offset != 0))
            && self.read(text, &mut digits).and(digits).is_some_and(|digits| digits.iter().any(is_shift))
    }

    /// Eight digits reach only 1973, and 14 or 17 start in the 2200s. Twelve that start with 19 or 20 are
    /// more likely `YYYYMMDDHHMI` than milliseconds in 1976.
    fn is_unlikely_epoch(&self, text: &[u8]) -> bool {
        let has_date_length = match text.trim_ascii() {
            digits if digits.len() == 12 => digits.starts_with(b"19") || digits.starts_with(b"20"),
            digits => matches!(digits.len(), 0..=8 | 14 | 17),
        };
        has_date_length && self.is_epoch(text)
    }

    fn is_epoch(&self, text: &[u8]) -> bool {
        text.trim_ascii().iter().all(u8::is_ascii_digit)
            && self.kind != TemporalKind::Time
            && self.patterns.iter().any(|pattern| pattern[..] == [Element::Epoch])
    }

    fn has_short_year(&self, text: &[u8]) -> bool {
        self.kind != TemporalKind::Time
            && text.split(|byte| !byte.is_ascii_digit()).all(|digits| digits.len() <= 2)
            && !text.last().is_some_and(|byte| byte.eq_ignore_ascii_case(&b'c'))
            && self
                .parse(text)
                .is_ok_and(|moment| moment.seconds < days_since_epoch(100, 1, 1) * SECONDS_IN_DAY)
    }

    fn guess(&self, text: &[u8]) -> Option<Guess> {
        let (month, [separator, rest @ ..]) = split_digits(text.trim_ascii_start()) else { return None };
        let (day, rest) = split_digits(rest);
        let number = |digits: &[u8]| {
            (1..=2)
                .contains(&digits.len())
                .then(|| digits.iter().fold(0, |sum, digit| 10 * sum + (digit - b'0')))
        };
        let guess = Guess { month: number(month)?, day: number(day)?, end: text.len() - rest.len() };
        let start = [Element::Number(Unit::Month), Element::Literal(*separator), Element::Number(Unit::Day)];
        (self.patterns.len() > 1 && self.patterns.iter().any(|pattern| pattern.starts_with(&start)))
            .then_some(guess)
    }
}

/// Zeros, or midnight by a twelve-hour clock.
fn is_nothing(text: &[u8], mut dropped: Range<usize>) -> bool {
    let is_am =
        text[dropped.end..].trim_ascii_start().get(..2).is_some_and(|word| word.eq_ignore_ascii_case(b"am"));
    if is_am && text[dropped.clone()].starts_with(b"12:") {
        dropped.start += 2;
    }
    !text[dropped].iter().any(|byte| matches!(byte, b'1'..=b'9'))
}

/// Leaves no freedom to the digits in `span`.
fn fix(digits: &mut Vec<Digits>, span: Range<usize>) {
    digits.retain_mut(|run| {
        let is_apart = run.at >= span.end || run.at + run.len <= span.start;
        if !is_apart && run.freedom == Freedom::Any && run.at < span.start {
            run.len = span.start - run.at;
            return true;
        }
        is_apart
    });
}
