//! Step 4: from a plane to the offsets of its bits.

use fearless_simd::{mask8x64, prelude::*, u8x64, u16x8, u16x32};

use crate::scan::cache::prefetch;
use crate::scan::matrix::BLOCK;

/// Writes the offset after each bit, and returns how many there are. Up to a block's worth of entries
/// past those is overwritten. The way is chosen for about `per_block` bits in a word.
///
/// This loop leaves the memory bus idle, so it also fetches the `upcoming` bytes into cache.
#[inline(always)]
pub fn flatten<S: Simd>(simd: S, words: &[u64], per_block: usize, out: &mut [u16], upcoming: &[u8]) -> usize {
    match per_block {
        // A store that crosses cache lines costs double, so no more is stored than is likely used.
        11.. if S::u8s::LEN == BLOCK => compress::<S, 32>(simd, words, out, upcoming),
        _ if S::u8s::LEN == BLOCK => compress::<S, 16>(simd, words, out, upcoming),
        5.. => byte_by_byte(simd, words, out, upcoming),
        3.. => bit_by_bit::<6>(words, out, upcoming),
        _ => bit_by_bit::<4>(words, out, upcoming),
    }
}

/// With AVX-512, one instruction packs the numbers of the marked lanes.
#[inline(always)]
fn compress<S: Simd, const USUAL: usize>(simd: S, words: &[u64], out: &mut [u16], upcoming: &[u8]) -> usize {
    let lanes = u8x64::from_fn(simd, |lane| lane as u8);
    let (mut count, mut bases) = (0, u16x32::splat(simd, 1));
    for (block, &word) in words.iter().enumerate() {
        prefetch(upcoming, block * BLOCK);
        let (found, out) = (word.count_ones() as usize, &mut out[count..][..BLOCK]);
        let (low, high) = simd.widen_u8x64(lanes.compress(mask8x64::from_bitmask(simd, word)));
        let low = low + bases;
        out[..USUAL].copy_from_slice(&low.as_slice()[..USUAL]);
        if found > USUAL {
            low.store_slice(&mut out[..32]);
            (high + bases).store_slice(&mut out[32..]);
        }
        bases += BLOCK as u16;
        count += found;
    }
    count
}

/// For each byte, the places of its bits.
static PLACES: [[u16; 8]; 256] = {
    let (mut places, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut left, mut entry) = (byte as u8, 0);
        while left != 0 {
            places[byte][entry] = left.trailing_zeros() as u16;
            (left, entry) = (left & (left - 1), entry + 1);
        }
        byte += 1;
    }
    places
};

/// It takes the same time for any number of bits, and has no branch.
#[inline(always)]
fn byte_by_byte<S: Simd>(simd: S, words: &[u64], out: &mut [u16], upcoming: &[u8]) -> usize {
    let (mut count, mut bases) = (0, u16x8::splat(simd, 1));
    for (block, word) in words.iter().enumerate() {
        prefetch(upcoming, block * BLOCK);
        let (out, mut found) = (&mut out[count..][..BLOCK], 0);
        for byte in word.to_le_bytes() {
            (u16x8::load_array_ref(simd, &PLACES[usize::from(byte)]) + bases)
                .store_slice(&mut out[found..found + 8]);
            bases += 8;
            found += usize::from(byte).count_ones() as usize;
        }
        count += found;
    }
    count
}

/// For few bits. Writing some entries too many is cheaper than a branch for each.
#[inline(always)]
fn bit_by_bit<const BATCH: usize>(words: &[u64], out: &mut [u16], upcoming: &[u8]) -> usize {
    let mut count = 0;
    for (block, &word) in words.iter().enumerate() {
        prefetch(upcoming, block * BLOCK);
        let (mut left, base) = (word, (block * BLOCK + 1) as u16);
        for batch in out[count..][..BLOCK.next_multiple_of(BATCH)].as_chunks_mut::<BATCH>().0 {
            for entry in batch {
                *entry = base + left.trailing_zeros() as u16;
                left &= left.wrapping_sub(1);
            }
            if left == 0 {
                break;
            }
        }
        count += word.count_ones() as usize;
    }
    count
}
