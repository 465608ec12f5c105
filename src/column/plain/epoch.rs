//! Timestamps that are counts of seconds, milliseconds or microseconds since 1970.

use fearless_simd::Level;

use super::scaled;
use crate::column::run::{RUN, Run, Words};
use crate::value::temporal::{Element, Temporal, TemporalKind, epoch_units};

/// A count with fewer digits could be a date that has no separators.
const LEAST: i64 = 1_000_000_000;
const MICROS: i64 = 1_000_000;

pub fn read(
    level: Level,
    bytes: &[u8],
    run: &Run,
    temporal: &Temporal,
    words: &mut Words,
    out: &mut [i64; RUN],
) -> u64 {
    let stated_units = match temporal.patterns.last().map(Vec::as_slice) {
        _ if temporal.kind != TemporalKind::Timestamp || temporal.digits < 6 => return run.all(),
        Some([Element::Epoch]) => None,
        Some(&[Element::Count(decimals @ ..=6)]) => Some(10_i64.pow(decimals.into())),
        _ => return run.all(),
    };
    // Sixteen digits never count nanoseconds.
    let odd = scaled(level, bytes, run, 0, words, out) | run.mask(|i| out[i] < LEAST);
    run.each(|i| {
        let units = stated_units.unwrap_or_else(|| epoch_units(out[i]));
        out[i] = out[i].wrapping_mul(i64::from(MICROS as u32 / units as u32));
    });
    odd
}
