//! Numbers of up to 16 characters: a minus sign, digits and a point. No step branches on a value.

use fearless_simd::{Level, dispatch, prelude::*, u16x32, u32x16, u64x8};

use crate::column::run::{LANES, RUN, Run, Words};
use crate::scan::matrix::ones;
use crate::value::decimal::POWERS_OF_TEN;
use crate::value::digits::{EACH_BYTE, ZEROS, non_digits};

/// From the first `len` bytes of a word in which the digit 0 is a zero byte: the digits without
/// the point, a 1 in the point's place, and not zero if there is anything else.
#[inline(always)]
fn split(word: u64, len: u32) -> (u64, u64, u64) {
    // The shift drops what follows, and pads the number with leading zeros.
    let text = word.unbounded_shl(64 - 8 * len.min(8));
    let point = non_digits(text) >> 7;
    let (before, point_byte) = (point.saturating_sub(1), (point << 8).wrapping_sub(point));
    let odd = point & before | (text ^ (EACH_BYTE * u64::from(b'.' ^ b'0'))) & point_byte;
    (text & !(before | point_byte) | (text & before) << 8, point, odd)
}

/// Turns eight digits, a byte each, into their number. Each product joins neighbours: first digits,
/// then pairs of them.
#[inline(always)]
fn join_digits<S: Simd>(simd: S, run: &Run, words: &mut [u64; RUN]) {
    for words in words.as_chunks_mut::<LANES>().0.iter_mut().take(run.len.div_ceil(LANES)) {
        let pairs = (u64x8::load_array_ref(simd, words).bitcast::<u16x32<S>>() * (10 << 8 | 1)) >> 8;
        let quads = ((pairs.bitcast::<u32x16<S>>() * (100 << 16 | 1)) >> 16).bitcast::<u64x8<S>>();
        ((quads & 0xFFFF_FFFF) * 10_000 + (quads >> 32)).store_slice(words);
    }
}

/// Gives each cell its digits as a number, the power of ten that the point divides those by or else
/// zero, all ones if it is negative, and not zero if it is spelled otherwise.
#[inline(always)]
fn read_digits<S: Simd>(
    simd: S,
    bytes: &[u8],
    run: &Run,
    [values, powers, signs, odd, high, high_powers]: &mut Words,
) {
    let is_long = run.longest() > 8;
    run.gather(bytes, values, |_| 0);
    run.each(
        #[inline(always)]
        |i| {
            signs[i] = if values[i] & 0xFF == u64::from(b'-') { u64::MAX } else { 0 };
            values[i] = (values[i] ^ ZEROS) & !(signs[i] & 0xFF);
        },
    );
    if is_long {
        run.gather(bytes, powers, |len| len.saturating_sub(8));
        run.each(
            #[inline(always)]
            |i| {
                (high[i], high_powers[i], odd[i]) = split(values[i], run.lens[i].saturating_sub(8));
                values[i] = if run.lens[i] > 8 { powers[i] ^ ZEROS } else { values[i] };
            },
        );
    }
    let kept_odd = if is_long { u64::MAX } else { 0 };
    run.each(
        #[inline(always)]
        |i| {
            let (len, is_odd);
            (len, (values[i], powers[i], is_odd)) = (u64::from(run.lens[i]), split(values[i], run.lens[i]));
            let digits = len.wrapping_add(signs[i]).wrapping_sub(u64::from(powers[i] != 0));
            odd[i] = odd[i] & kept_odd | is_odd | (digits.wrapping_sub(1) | len.wrapping_sub(1)) >> 4;
        },
    );
    join_digits(simd, run, values);
    join_digits(simd, run, powers);
    if is_long {
        join_digits(simd, run, high);
        join_digits(simd, run, high_powers);
        run.each(
            #[inline(always)]
            |i| {
                values[i] += (high[i] & 0xFFFF_FFFF) * if powers[i] != 0 { 10_000_000 } else { 100_000_000 };
                powers[i] += (high_powers[i] & 0xFFFF_FFFF) * 100_000_000;
            },
        );
    }
}

/// Numbers times ten to the power of `scale`, where that needs no rounding.
pub fn scaled(
    level: Level,
    bytes: &[u8],
    run: &Run,
    scale: u8,
    words: &mut Words,
    out: &mut [i64; RUN],
) -> u64 {
    dispatch!(level, simd => {
        read_digits(simd, bytes, run, words);
        let [values, powers, signs, odd, ..] = &*words;
        run.each(|i| out[i] = (values[i] ^ signs[i]).wrapping_sub(signs[i]).cast_signed());
        run.mask(|i| odd[i] != 0) | rescale(run, powers, scale, out)
    })
}

/// Returns the cells that have too many decimals, or would be too large.
#[inline(always)]
fn rescale(run: &Run, powers: &[u64; RUN], scale: u8, values: &mut [i64; RUN]) -> u64 {
    let factor = |missing: u32| POWERS_OF_TEN[..=18].get(missing as usize).map(|&factor| factor as i64);
    let usual_power = if scale == 0 { 0 } else { factor(scale.into()).map_or(u64::MAX, i64::cast_unsigned) };
    Run::among(run.mask(|i| powers[i] != usual_power), |i| {
        // Ten has one factor of two.
        let factor = u32::from(scale).checked_sub(powers[i].max(1).trailing_zeros()).and_then(factor);
        factor.and_then(|factor| values[i].checked_mul(factor)).map(|value| values[i] = value).is_none()
    })
}

pub fn floats(
    level: Level,
    bytes: &[u8],
    run: &Run,
    single: bool,
    words: &mut Words,
    out: &mut [f64; RUN],
) -> u64 {
    /// An integer below this becomes a float by taking the place of this one's fraction.
    const WHOLE: u64 = 1 << 52;
    let as_float = |integer: u64| f64::from_bits((WHOLE as f64).to_bits() | integer) - WHOLE as f64;
    if single {
        let parse = |i| {
            lexical_core::parse::<f32>(&bytes[run.content(i)]).map(|value| out[i] = value.into()).is_err()
        };
        return Run::among(run.all(), parse);
    }
    let odd = dispatch!(level, simd => {
        read_digits(simd, bytes, run, words);
        let [values, powers, signs, odd, ..] = &*words;
        // Both numbers are exact as floats, so their quotient is rounded correctly.
        run.each(|i| out[i] = f64::from_bits((as_float(values[i]) / as_float(powers[i].max(1))).to_bits() | signs[i] << 63));
        run.mask(|i| odd[i] | (values[i] / WHOLE) != 0)
    });
    Run::among(odd, |i| lexical_core::parse(&bytes[run.content(i)]).map(|value| out[i] = value).is_err())
}

/// The run without the spaces and the plus sign before each of its `odd` numbers, if it has any.
pub fn undress(bytes: &[u8], run: &Run, odd: u64) -> Option<Run> {
    let has_lead = |i: usize| matches!(bytes[run.content(i)], [b' ' | b'+', ..]);
    let dressed = Some(Run::among(odd, has_lead)).filter(|&dressed| dressed != 0)?;
    let mut bare = run.clone();
    for i in ones(dressed) {
        let word = bytes[run.content(i).start..].first_chunk().map_or(0, |word| u128::from_le_bytes(*word));
        let spaces = (word ^ u128::from_le_bytes([b' '; 16])).trailing_zeros() / 8;
        let lead = run.lens[i].min(spaces + u32::from(word.unbounded_shr(8 * spaces) as u8 == b'+'));
        (bare.starts[i], bare.lens[i]) = (run.starts[i] + lead, run.lens[i] - lead);
    }
    Some(bare)
}
