//! Exact numbers of up to 38 digits. No floating point is involved.

use super::digits::{MOST_JOINED, join};
use super::temporal::{Digits, Freedom};
use super::{Extent, ValueError, split_digits, split_sign};

/// `precision` digits, of which `scale` follow the point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    pub precision: u8,
    pub scale: u8,
    /// The range of the value times ten to the power of the scale.
    pub least: i128,
    pub most: i128,
    pub excess: Excess,
    /// A number beyond this, once scaled, is not even recognized as one.
    pub carrier: Option<i128>,
    /// It is declared as an integer, and stored as one of this many bits if it fits.
    pub integer_bits: Option<u8>,
}

/// What becomes of digits beyond the scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    /// Ties go away from zero.
    Round,
    Truncate,
    /// Neither a point nor an exponent may be written.
    Refuse,
}

impl Decimal {
    pub fn new(precision: u8, scale: u8, excess: Excess) -> Self {
        let most = POWERS_OF_TEN[usize::from(precision)].cast_signed() - 1;
        Self { precision, scale, least: -most, most, excess, carrier: None, integer_bits: None }
    }

    pub fn integer(bits: u8, is_signed: bool, excess: Excess) -> Self {
        let most = (1_i128 << (bits - u8::from(is_signed))) - 1;
        let least = if is_signed { -most - 1 } else { 0 };
        Self { least, most, integer_bits: Some(bits), ..Self::new(most.ilog10() as u8 + 1, 0, excess) }
    }

    /// Any number with no more digits than this before its point fits, unless rounding adds one.
    pub fn sure_digits(&self) -> usize {
        ((self.most + 1).ilog10() as usize).saturating_sub(usize::from(self.scale))
    }

    /// The value times ten to the power of the scale.
    #[inline]
    pub fn parse(&self, text: &[u8]) -> Result<i128, ValueError> {
        let Written { negative, whole, fraction, exponent } =
            Written::read(text, self.excess == Excess::Refuse).ok_or(ValueError::Malformed)?;
        let kept = whole.len() as i64 + i64::from(exponent) + i64::from(self.scale);
        let magnitude =
            keep_digits([whole, fraction], kept, self.excess == Excess::Round).unwrap_or(u128::MAX);
        if self.carrier.is_some_and(|carrier| magnitude > carrier.cast_unsigned() + u128::from(negative)) {
            return Err(ValueError::Malformed);
        }
        // An unsigned column takes no minus sign at all, so one that loads vouches for others.
        match negative {
            true if self.least < 0 && magnitude <= self.least.unsigned_abs() => Ok(-magnitude.cast_signed()),
            false if magnitude <= self.most.cast_unsigned() => Ok(magnitude.cast_signed()),
            _ => Err(ValueError::OutOfRange),
        }
    }

    /// The digits that a number needs on each side of its point.
    pub fn extent(text: &[u8]) -> Option<Extent> {
        let Written { whole, fraction, exponent, .. } = Written::read(text, false)?;
        let (digits, point) = (whole.iter().chain(fraction), whole.len() as i64 + i64::from(exponent));
        let Some(leading) = digits.clone().position(|&digit| digit != b'0') else {
            return Some(Extent::default());
        };
        let end = whole.len() + fraction.len() - digits.rev().take_while(|&&digit| digit == b'0').count();
        Some(Extent {
            len: (point - leading as i64).max(0) as usize,
            scale: (end as i64 - point).max(0) as usize,
        })
    }

    /// For an integer with one digit more than is sure to fit: others that start low enough.
    pub fn free_digits(&self, text: &[u8]) -> Option<Vec<Digits>> {
        let (digits, len) = (split_sign(text).1, self.sure_digits() + 1);
        let lead = u8::try_from(self.most / POWERS_OF_TEN[len.checked_sub(2)?].cast_signed()).ok()?;
        let at = text.len() - digits.len();
        (self.scale == 0 && digits.len() == len && lead > 10 && digits.iter().all(u8::is_ascii_digit)).then(
            || {
                vec![
                    Digits { at, len: 2, freedom: Freedom::Between(0, lead - 1) },
                    Digits { at: at + 2, len: len - 2, freedom: Freedom::Any },
                ]
            },
        )
    }
}

/// The parts of a number's text.
struct Written<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i32,
}

impl<'a> Written<'a> {
    #[inline]
    fn read(text: &'a [u8], digits_only: bool) -> Option<Self> {
        let (negative, rest) = split_sign(text.trim_ascii());
        let (whole, rest) = split_digits(rest);
        if digits_only && !rest.is_empty() {
            return None;
        }
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let exponent = match rest {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
            _ => return None,
        };
        Some(Self { negative, whole, fraction, exponent })
    }
}

pub const POWERS_OF_TEN: [u128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// The first `kept` digits as an integer, padded with zeros and perhaps rounded by the next.
#[inline]
fn keep_digits(parts: [&[u8]; 2], kept: i64, rounds: bool) -> Option<u128> {
    let Ok(mut left) = usize::try_from(kept) else { return Some(0) };
    let (mut value, mut dropped) = (0_u128, None);
    for part in parts {
        let (taken, rest) = part.split_at(left.min(part.len()));
        for step in taken.chunks(MOST_JOINED) {
            value = value.checked_mul(POWERS_OF_TEN[step.len()])?.checked_add(join(step).into())?;
        }
        (left, dropped) = (left - taken.len(), dropped.or(rest.first()));
    }
    match dropped {
        Some(&dropped) => value.checked_add(u128::from(rounds && dropped >= b'5')),
        None if value == 0 => Some(0),
        None => value.checked_mul(*POWERS_OF_TEN.get(left)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(precision: u8, scale: u8, text: &str) -> Result<i128, ValueError> {
        Decimal { carrier: Some(i128::MAX), ..Decimal::new(precision, scale, Excess::Round) }
            .parse(text.as_bytes())
    }

    #[test]
    fn scales_and_rounds_ties_away_from_zero() {
        for (text, scaled) in [
            ("7", 700),
            ("-.5", -50),
            ("2.675", 268),
            ("-2.675", -268),
            ("2.6749999", 267),
            ("5e-3", 1),
            ("4e-3", 0),
        ] {
            assert_eq!(parse(6, 2, text), Ok(scaled), "{text}");
        }
    }

    #[test]
    fn is_exact_at_38_digits() {
        let nines = "9".repeat(38);
        assert_eq!(parse(38, 0, &format!("{nines}.4")), Ok(10_i128.pow(38) - 1));
        assert_eq!(parse(38, 0, &format!("{nines}.5")), Err(ValueError::OutOfRange));
        assert_eq!(parse(38, 0, &format!("{nines}9")), Err(ValueError::Malformed));
    }

    #[test]
    fn zeros_and_exponents_cost_no_precision() {
        assert_eq!(parse(3, 0, &format!("{}12", "0".repeat(90))), Ok(12));
        assert_eq!(parse(3, 0, &format!("0.{}5e91", "0".repeat(90))), Ok(5));
        assert_eq!(parse(3, 0, "0e2000000000"), Ok(0));
        assert_eq!(parse(3, 0, "1e2000000000"), Err(ValueError::Malformed));
        assert_eq!(parse(3, 0, "0e4000000000"), Err(ValueError::Malformed));
    }
}
