//! Runs of digits, read eight at a time where there are so many.

pub const EACH_BYTE: u64 = u64::MAX / 255;
pub const ZEROS: u64 = EACH_BYTE * b'0' as u64;

/// The top bit of each byte that is over 9. One that is far over may mark the next too.
#[inline(always)]
pub fn non_digits(values: u64) -> u64 {
    (values.wrapping_add(EACH_BYTE * 0x76) | values) & (EACH_BYTE * 0x80)
}

/// Whether the text starts with a minus sign, and what follows any sign.
#[inline]
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// The leading digits, and the rest.
#[inline]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    let mut len = 0;
    for word in text.as_chunks::<8>().0 {
        match non_digits(u64::from_le_bytes(*word) ^ ZEROS) {
            0 => len += 8,
            others => return text.split_at(len + others.trailing_zeros() as usize / 8),
        }
    }
    text.split_at(len + text[len..].iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// So many digits fit 64 bits.
pub const MOST_JOINED: usize = 19;

/// The number that up to [`MOST_JOINED`] digits make.
#[inline]
pub fn join(digits: &[u8]) -> u64 {
    let (words, rest) = digits.as_chunks::<8>();
    let number = words.iter().fold(0, |number, word| {
        // Each product joins neighbours: first digits, then pairs of them, then fours.
        let pairs = (u64::from_le_bytes(*word) ^ ZEROS).wrapping_mul(10 << 8 | 1) >> 8;
        let fours = (pairs & 0x00FF_00FF_00FF_00FF).wrapping_mul(100 << 16 | 1) >> 16;
        number * 100_000_000 + ((fours & 0x0000_FFFF_0000_FFFF).wrapping_mul(10_000 << 32 | 1) >> 32)
    });
    rest.iter().fold(number, |number, digit| number * 10 + u64::from(digit - b'0'))
}
