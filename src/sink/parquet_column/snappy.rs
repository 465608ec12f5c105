//! Snappy compression of a `PLAIN` page of 64-bit integers, without a search for matches.
//!
//! Each value is a literal of the low bytes in which it differs from the one before, and a copy of the others.
//! That is about what the general compressor finds, in a fraction of its time.

use snap::raw::Encoder;

use super::packed::write_varint;

const VALUE_BYTES: usize = size_of::<u64>();
/// The shortest length that Snappy's two-byte copy element can have.
const MIN_COPY_BYTES: usize = 4;

/// Returns whether values from `min` to `max` share enough high bytes for [`compress_integers`].
pub fn share_high_bytes(min: i64, max: i64) -> bool {
    (min ^ max).leading_zeros() as usize >= 8 * MIN_COPY_BYTES
}

/// Compresses `page`, whose last `value_count` values [share their high bytes](share_high_bytes).
pub fn compress_integers(
    page: &[u8],
    value_count: usize,
    encoder: &mut Encoder,
) -> Result<Vec<u8>, snap::Error> {
    let (head, values) = page.split_at(page.len() - VALUE_BYTES * value_count.saturating_sub(1));
    let mut out = Vec::new();
    write_varint(page.len() as u64, &mut out);
    // The head has the levels and the first value. Its own length prefix is dropped.
    let compressed_head = encoder.compress_vec(head)?;
    out.extend(compressed_head.iter().skip_while(|&&byte| byte >= 0x80).skip(1));

    let mut end = out.len();
    out.resize(end + values.len() + VALUE_BYTES, 0);
    let mut previous = head.last_chunk().copied().map_or(0, u64::from_le_bytes);
    for value in values.as_chunks().0.iter().copied().map(u64::from_le_bytes) {
        let literal_len = (u64::BITS - (value ^ previous).leading_zeros()).div_ceil(8) as usize;
        let literal_tag = (literal_len.saturating_sub(1) as u64) << 2;
        let literal = literal_tag | (value & !(u64::MAX << (8 * literal_len))) << 8;
        let literal_element_len = literal_len + usize::from(literal_len > 0);
        let copy_tag = 1 | ((VALUE_BYTES - literal_len - MIN_COPY_BYTES) as u64) << 2;
        let copy = copy_tag | (VALUE_BYTES as u64) << 8;
        out[end..][..VALUE_BYTES]
            .copy_from_slice(&(literal | copy << (8 * literal_element_len)).to_le_bytes());
        (end, previous) = (end + literal_element_len + 2, value);
    }
    out.truncate(end);
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_decompresses_to_itself() {
        for base in [0, -1 << 32, 7 << 40] {
            let offsets = [0, 0, 1, 0x100, 0x1_0000, 0xFFFF_FFFF, 0xFFFF_FFFF, 5];
            for count in [1, offsets.len()] {
                let values = offsets[..count].iter().flat_map(|offset: &i64| (base + offset).to_le_bytes());
                let page: Vec<u8> = (0..200).chain(values).collect();
                let compressed = compress_integers(&page, count, &mut Encoder::new()).unwrap();
                assert_eq!(snap::raw::Decoder::new().decompress_vec(&compressed).unwrap(), page);
            }
        }
        assert!(
            share_high_bytes(0, u32::MAX.into()) && !share_high_bytes(-1, 0) && !share_high_bytes(0, 1 << 32)
        );
    }
}
