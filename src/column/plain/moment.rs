//! `YYYY-MM-DD`, and the same with ` HH:MI:SS.FFFFFF`, perhaps with a `T`, and a `Z` or `+HH:MI`, as microseconds.

use crate::column::run::{RUN, Run, Words};
use crate::value::digits::{ZEROS, non_digits};
use crate::value::temporal::{SECONDS_IN_DAY, Temporal, TemporalKind, Zone, days_since_epoch};

const DATE_LEN: u32 = 10;
const SECONDS_LEN: u32 = 19;

#[inline(always)]
pub fn read(bytes: &[u8], run: &Run, temporal: &Temporal, words: &mut Words, out: &mut [i64; RUN]) -> u64 {
    let [first, second, tails, odd, lasts, _] = words;
    run.gather(bytes, first, |_| 0);
    run.gather(bytes, second, |_| 8);
    run.each(
        #[inline(always)]
        |i| (out[i], odd[i]) = midnight(first[i], second[i]),
    );
    if temporal.kind == TemporalKind::Date {
        return run.mask(|i| odd[i] | u64::from(run.lens[i] ^ DATE_LEN) != 0);
    }
    let most_len = SECONDS_LEN + 1 + u32::from(temporal.digits.min(6));
    let needs_zone = temporal.zone.as_ref().is_some_and(|zone| *zone != Zone::UTC);
    let offset_unit = if temporal.zone.is_some() { 1_000_000 } else { 0 };
    let times = first;
    run.gather(bytes, times, |_| DATE_LEN + 1);
    run.gather(bytes, tails, |_| SECONDS_LEN);
    run.gather(bytes, lasts, |len| len.saturating_sub(8));
    run.each(
        #[inline(always)]
        |i| {
            let (offset, zone_len) = zone(lasts[i]);
            (out[i], lasts[i]) = (out[i] - offset * offset_unit, zone_len);
        },
    );
    run.each(
        #[inline(always)]
        |i| {
            let len = run.lens[i].wrapping_sub(lasts[i] as u32);
            let (time, odd_time) = numbers(times[i], b"00:00:00");
            let (micros, odd_fraction) = fraction(tails[i], len.wrapping_sub(SECONDS_LEN).into());
            let seconds = (time & 0xFF) * 3600 + (time >> 24 & 0xFF) * 60 + (time >> 48 & 0xFF);
            out[i] += (seconds * 1_000_000 + micros).cast_signed();
            let joint = second[i] >> 16 & 0xFF;
            let is_usual = (joint == u64::from(b' ')) | (joint == u64::from(b'T'));
            let fits = (SECONDS_LEN..=most_len).contains(&len) & ((lasts[i] > 0) | !needs_zone);
            odd[i] |= odd_time | odd_fraction | u64::from(!(is_usual & fits));
        },
    );
    run.mask(|i| odd[i] != 0)
}

/// The seconds and the length of the offset that ends a word, if one does.
#[inline(always)]
fn zone(word: u64) -> (i64, u64) {
    let ((numbers, odd), sign) = (numbers(word >> 24 | ZEROS << 40, b"00:00000"), word >> 16 & 0xFF);
    let seconds = ((numbers & 0xFF) * 3600 + (numbers >> 24 & 0xFF) * 60).cast_signed();
    match (odd == 0, sign == u64::from(b'+'), sign == u64::from(b'-')) {
        (true, true, _) => (seconds, 6),
        (true, _, true) => (-seconds, 6),
        _ => (0, u64::from(word >> 56 == u64::from(b'Z'))),
    }
}

/// The two-digit numbers of a word, a byte each, and not zero unless it has the form of `template`.
#[inline(always)]
fn numbers(word: u64, template: &[u8; 8]) -> (u64, u64) {
    let template = u64::from_le_bytes(*template);
    let values = word ^ template;
    // Of the template's bytes, only `0` is free to differ.
    let fixed = (non_digits(template ^ ZEROS) >> 7) * 0xFF;
    (pairs(values), non_digits(values) | values & fixed)
}

#[inline(always)]
pub fn midnight(first: u64, second: u64) -> (i64, u64) {
    /// The day on which the count below is zero.
    const ORIGIN: i64 = days_since_epoch(0, 3, 1) - 146_097 - 1;
    let ((month, odd_month), (day, odd_day)) =
        (numbers(first, b"0000-00-"), numbers(second & 0xFFFF | ZEROS << 16, b"00000000"));
    let [century, year, month, day] = [month, month >> 16, month >> 40, day].map(|number| number & 0xFF);
    // Years that start in March end in their leap day. 400 more keep them above zero.
    let (years, months) =
        (century * 100 + year + 400 - u64::from(month <= 2), if month <= 2 { month + 9 } else { month - 3 });
    // For numbers so small, the first shift divides by 100, and the second sums the months' days.
    let centuries = (years * 5243) >> 19;
    let days = 365 * years + years / 4 - centuries + centuries / 4 + ((979 * months + 15) >> 5) + day;
    let micros = (days.cast_signed() + ORIGIN) * (SECONDS_IN_DAY * 1_000_000);
    (micros, odd_month | odd_day | u64::from(month == 0) | u64::from(day == 0))
}

/// A point and up to six digits, or nothing, as microseconds.
#[inline(always)]
fn fraction(word: u64, len: u64) -> (u64, u64) {
    const TEMPLATE: &[u8; 8] = b".0000000";
    let kept = (1 << (8 * (len % 8))) - 1;
    let (digits, odd) = numbers(word & kept | u64::from_le_bytes(*TEMPLATE) & !kept, TEMPLATE);
    ((digits >> 8 & 0xFF) * 10_000 + (digits >> 24 & 0xFF) * 100 + (digits >> 40 & 0xFF), odd)
}

/// Each byte becomes ten times itself plus the next.
#[inline(always)]
fn pairs(digits: u64) -> u64 {
    digits.wrapping_mul(10).wrapping_add(digits >> 8)
}
