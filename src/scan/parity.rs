//! Telling from the bits of quotes what lies between them.

/// Each bit becomes the parity of the bits up to and including it. Over quote bits, that marks
/// every opening quote and the bytes inside, but not the closing quote.
#[inline(always)]
pub fn prefix_xor(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

#[inline(always)]
pub fn spread_top_bit(word: u64) -> u64 {
    (word.cast_signed() >> 63).cast_unsigned()
}
