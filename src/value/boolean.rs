//! Booleans.

use super::ValueError;
use super::float::Float;

/// The words for each value, matched in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Boolean {
    pub truthy: &'static [&'static str],
    pub falsy: &'static [&'static str],
    /// Any number will do too, and only zero is false.
    pub numbers: bool,
}

impl Boolean {
    pub fn parse(&self, text: &[u8]) -> Result<bool, ValueError> {
        let text = text.trim_ascii();
        let is_among = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
        let value = is_among(self.truthy);
        if value || is_among(self.falsy) {
            return Ok(value);
        }
        let number = self
            .numbers
            .then(|| Float::DOUBLE.parse(text).ok())
            .flatten()
            .filter(|number| number.is_finite());
        number.map(|number| number != 0.0).ok_or(ValueError::Malformed)
    }
}
