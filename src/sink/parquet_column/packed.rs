//! Parquet's bit-packed encodings.

use arrow_array::{Array, ArrayRef};

pub fn write_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Each value in `width` bits, from the lowest, padded to a multiple of eight values.
#[inline(always)]
pub fn write_bits(values: &[u64], width: u32, out: &mut Vec<u8>) {
    let (start, len) = (out.len(), values.len().div_ceil(8) * width as usize);
    out.resize(start + len + 16, 0);
    let bytes = &mut out[start..];
    if width <= 16 {
        // Eight such values fill whole bytes, and fit two words.
        let quad = |values: &[u64]| values.iter().rev().fold(0, |bits, value| bits << width | value);
        let mut write = |group: usize, low, high| {
            bytes[group * width as usize..][..16]
                .copy_from_slice(&(u128::from(low) | u128::from(high) << (4 * width)).to_le_bytes())
        };
        let (groups, rest) = values.as_chunks::<8>();
        groups
            .iter()
            .enumerate()
            .for_each(|(group, values)| write(group, quad(&values[..4]), quad(&values[4..])));
        let (low, high) = rest.split_at(rest.len().min(4));
        write(groups.len(), quad(low), quad(high));
    } else {
        let (mut pending, mut used, mut at) = (0_u128, 0, 0);
        for &value in values {
            pending |= u128::from(value) << used;
            bytes[at..][..16].copy_from_slice(&pending.to_le_bytes());
            let whole = (used + width) / 8;
            (pending, used, at) = (pending >> (8 * whole), (used + width) % 8, at + whole as usize);
        }
    }
    out.truncate(start + len);
}

/// The same as one run of the hybrid encoding.
pub fn write_run(values: &[u64], width: u32, out: &mut Vec<u8>) {
    write_varint((values.len().div_ceil(8) as u64) << 1 | 1, out);
    write_bits(values, width, out);
}

/// The definition levels: one bit for each row, set where it is not NULL.
pub fn write_presence(array: &ArrayRef, out: &mut Vec<u8>) {
    let (mut levels, groups) = (Vec::new(), array.len().div_ceil(8));
    if let Some(nulls) = array.nulls() {
        write_varint((groups as u64) << 1 | 1, &mut levels);
        levels.extend_from_slice(&nulls.inner().sliced()[..groups]);
    } else {
        write_varint((array.len() as u64) << 1, &mut levels);
        levels.push(1);
    }
    out.extend((levels.len() as u32).to_le_bytes().into_iter().chain(levels));
}
