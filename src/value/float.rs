//! Floating point.

use super::{ValueError, split_sign};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    /// 32 bits, instead of 64.
    pub single: bool,
    /// Hexadecimal numbers are read too.
    pub hex: bool,
}

impl Float {
    pub const DOUBLE: Self = Self { single: false, hex: false };

    /// Reads a number, `NaN` or an infinity. Underflow gives zero; overflow is an error.
    #[inline]
    pub fn parse(self, text: &[u8]) -> Result<f64, ValueError> {
        let text = text.trim_ascii();
        let (negative, unsigned) = split_sign(text);
        let value = match unsigned {
            [b'0', b'x' | b'X', hex @ ..] if self.hex => {
                parse_hex(hex).map(|value| if negative { -value } else { value })
            }
            _ if self.single => lexical_core::parse::<f32>(text).ok().map(f64::from),
            _ => lexical_core::parse(text).ok(),
        };
        let is_word = || unsigned.first().is_some_and(u8::is_ascii_alphabetic);
        value.filter(|value| value.is_finite() || is_word()).ok_or(ValueError::Malformed)
    }
}

fn parse_hex(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let (mantissa, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.chars().chain(fraction.chars()).peekable();
    digits.peek()?;
    let value = digits.try_fold(0.0, |value, digit| Some(value * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(if value == 0.0 { value } else { value * exponent.exp2() })
}
