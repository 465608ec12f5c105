//! Copying text without some of its bytes, which its quotes decide.
//!
//! Up to a block past the end of the span, and of the copy, may be touched.

use std::ops::Range;

use fearless_simd::{mask8x64, prelude::*, u8x64};

use super::matrix::BLOCK;
use super::parity::{prefix_xor, spread_top_bit};

/// The content of a quoted field, with one quote for each two. Returns its length.
#[inline(always)]
pub fn undouble<S: Simd>(simd: S, bytes: &[u8], span: Range<usize>, quote: u8, out: &mut [u8]) -> usize {
    sift(
        simd,
        bytes,
        span,
        quote,
        out,
        #[inline(always)]
        |_, quotes| quotes,
    )
}

/// Strict JSON that has no escape, without its white space. Returns its length.
#[inline(always)]
pub fn minify<S: Simd>(simd: S, bytes: &[u8], span: Range<usize>, out: &mut [u8]) -> usize {
    sift(
        simd,
        bytes,
        span,
        b'"',
        out,
        #[inline(always)]
        |block, _| block.simd_le(b' ').to_bitmask(),
    )
}

/// Drops the bytes that `unwanted` marks, given a block and its quotes, unless they open quotes or
/// stand inside them.
#[inline(always)]
fn sift<S: Simd>(
    simd: S,
    bytes: &[u8],
    span: Range<usize>,
    quote: u8,
    out: &mut [u8],
    unwanted: impl Fn(u8x64<S>, u64) -> u64,
) -> usize {
    let (mut written, mut carried) = (0, 0);
    for at in span.clone().step_by(BLOCK) {
        let (mut block, len) = (u8x64::from_slice(simd, &bytes[at..at + BLOCK]), BLOCK.min(span.end - at));
        let quotes = block.simd_eq(quote).to_bitmask();
        let inside = prefix_xor(quotes) ^ carried;
        let dropped = unwanted(block, quotes) & !inside & u64::MAX >> (BLOCK - len);
        if dropped != 0 {
            block = block.compress(mask8x64::from_bitmask(simd, !dropped));
        }
        block.store_slice(&mut out[written..written + BLOCK]);
        written += len - dropped.count_ones() as usize;
        carried = spread_top_bit(inside);
    }
    written
}
