//! Dates such as `3/25/2024` and `25.03.2024`, which are read by putting their bytes in ISO order.

use super::moment::midnight;
use crate::column::run::{RUN, Run, Words};
use crate::value::temporal::{Element, Temporal, TemporalKind, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    is_day_first: bool,
    separator: u8,
}

impl Order {
    /// That of a column of dates, if all its patterns that could read such a date agree.
    pub fn of(temporal: &Temporal) -> Option<Self> {
        let unit = |element: &Element| match element {
            Element::Number(unit) | Element::Full(unit) => Some(*unit),
            _ => None,
        };
        let mut orders = temporal.patterns.iter().filter_map(|pattern| {
            let [first, Element::Literal(separator), second, Element::Literal(again), third, ..] =
                &pattern[..]
            else {
                return None;
            };
            let is_day_first = match [unit(first)?, unit(second)?, unit(third)?] {
                [Unit::Day, Unit::Month, Unit::Year] => true,
                [Unit::Month, Unit::Day, Unit::Year] => false,
                _ => return None,
            };
            (separator == again && separator.is_ascii_punctuation())
                .then_some(Self { is_day_first, separator: *separator })
        });
        let first = orders.next().filter(|_| temporal.kind == TemporalKind::Date)?;
        orders.all(|other| other.separator != first.separator || other == first).then_some(first)
    }

    #[inline(always)]
    pub fn read(
        self,
        bytes: &[u8],
        run: &Run,
        [heads, tails, odd, ..]: &mut Words,
        out: &mut [i64; RUN],
    ) -> u64 {
        const DASHES: u64 = u64::from_le_bytes(*b"\0\0\0\0-\0\0-");
        run.gather(bytes, heads, |_| 0);
        run.gather(bytes, tails, |len| len.saturating_sub(8));
        run.each(
            #[inline(always)]
            |i| {
                let (first, rest, first_len) = self.take(heads[i]);
                let (second, _, second_len) = self.take(rest);
                let (month, day) = if self.is_day_first { (second, first) } else { (first, second) };
                (out[i], odd[i]) = midnight(tails[i] >> 32 | month << 40 | DASHES, day);
                odd[i] |= u64::from(run.lens[i]) ^ (first_len + second_len + 4);
            },
        );
        run.mask(|i| odd[i] != 0)
    }

    /// The one or two bytes before a separator, as two; what follows it; and the length of both. If
    /// none follows, they are not digits.
    #[inline(always)]
    fn take(self, word: u64) -> (u64, u64, u64) {
        let ends_at = |at: u32| (word >> (8 * at)) & 0xFF == u64::from(self.separator);
        match (ends_at(1), ends_at(2)) {
            (true, _) => ((word & 0xFF) << 8 | u64::from(b'0'), word >> 16, 2),
            (_, true) => (word & 0xFFFF, word >> 24, 3),
            _ => (0, 0, 0),
        }
    }
}
