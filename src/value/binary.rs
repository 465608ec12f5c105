//! Binary values, written as text.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, PAD};

use super::ValueError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryFormat {
    Hex,
    /// The standard alphabet, padded.
    Base64,
    Utf8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binary {
    pub format: BinaryFormat,
    pub max_bytes: usize,
}

impl Binary {
    pub fn check(&self, text: &[u8]) -> Result<(), ValueError> {
        let len = self.format.decoded_len(text).ok_or(ValueError::Malformed)?;
        if len <= self.max_bytes { Ok(()) } else { Err(ValueError::TooLong) }
    }
}

impl BinaryFormat {
    /// Appends the bytes that text which loads stands for.
    pub fn decode(self, text: &[u8], bytes: &mut Vec<u8>) {
        let digit = |digit: u8| char::from(digit).to_digit(16).unwrap_or_default() as u8;
        match self {
            Self::Utf8 => bytes.extend_from_slice(text),
            Self::Hex => {
                bytes.extend(text.as_chunks().0.iter().map(|&[high, low]| digit(high) << 4 | digit(low)))
            }
            Self::Base64 => drop(
                GeneralPurpose::new(&STANDARD, PAD.with_decode_allow_trailing_bits(true))
                    .decode_vec(text, bytes),
            ),
        }
    }
    fn decoded_len(self, text: &[u8]) -> Option<usize> {
        // Without an early exit, these loops vectorize.
        let all =
            |text: &[u8], allowed: fn(u8) -> bool| text.iter().fold(true, |all, &byte| all & allowed(byte));
        match self {
            Self::Utf8 => Some(text.len()),
            Self::Hex => (text.len().is_multiple_of(2) && all(text, |byte| byte.is_ascii_hexdigit()))
                .then_some(text.len() / 2),
            Self::Base64 => {
                let digits = text.strip_suffix(b"==").or(text.strip_suffix(b"=")).unwrap_or(text);
                let in_alphabet =
                    all(digits, |byte| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/'));
                (text.len().is_multiple_of(4) && in_alphabet).then_some(digits.len() * 3 / 4)
            }
        }
    }
}
