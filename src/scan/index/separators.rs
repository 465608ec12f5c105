//! Step 1: the planes that mark delimiters and terminators, quotes aside.

use fearless_simd::{prelude::*, u8x64};

use super::Planes;
use super::plane::Words;
use crate::scan::cache::prefetch;
use crate::scan::matrix::{BLOCK, Seen};
use crate::scan::syntax::{Escaping, Syntax};

/// How far ahead bytes are fetched.
const AHEAD: usize = 4 << 10;

pub struct Found {
    pub seen: Seen,
    pub has_nul: bool,
    pub raw_terminators: usize,
    /// Some separator has more than one byte, so `field_ends` differs from `separators`.
    pub has_long_separators: bool,
}

/// Fills every plane but the scratch ones.
#[inline(always)]
pub fn find<S: Simd>(simd: S, syntax: &Syntax, bytes: &[u8], planes: &mut Planes) -> Found {
    let (delimiter, terminator) = (&syntax.delimiter[..], syntax.terminator.bytes());
    let is_multi_byte = delimiter.len() > 1 || terminator.len() > 1;
    let (seen, has_nul) = classify(simd, syntax, bytes, planes);
    let raw_terminators = planes.row_ends.count();
    planes.odd.as_mut_slice().fill(0);
    if seen.quote || seen.escape {
        planes.raw_row_ends.set(planes.row_ends.bits());
    }

    // Until the last step, both planes mark first bytes.
    if is_multi_byte {
        planes.separators.mark(simd, bytes, delimiter);
        planes.row_ends.mark(simd, bytes, terminator);
        drop_overlaps(planes, delimiter.len(), terminator.len());
    }
    if seen.carriage_return {
        planes.scratch[0].mark(simd, bytes, b"\r");
    }
    if seen.escape {
        drop_escaped(simd, syntax, bytes, planes, seen);
    }
    let Planes { separators, row_ends, field_ends, scratch: [crlf, moved], .. } = planes;
    if seen.carriage_return {
        crlf.keep(row_ends.earlier(1));
        field_ends.set(separators.bits().or(crlf.bits()).without(crlf.later(1)));
    } else {
        field_ends.set(separators.bits());
    }
    if is_multi_byte {
        moved.set(separators.bits().without(row_ends.bits()));
        separators.set(moved.later(delimiter.len().saturating_sub(1)));
        moved.set(row_ends.later(terminator.len() - 1));
        row_ends.set(moved.bits());
        separators.add(row_ends.bits());
    }
    Found { seen, has_nul, raw_terminators, has_long_separators: is_multi_byte || seen.carriage_return }
}

/// The one pass that every byte takes, and in a plain window the only one.
#[inline(always)]
fn classify<S: Simd>(simd: S, syntax: &Syntax, bytes: &[u8], planes: &mut Planes) -> (Seen, bool) {
    let terminator = syntax.terminator.bytes()[0];
    let delimiter = syntax.delimiter.first().copied().unwrap_or(terminator);
    let (quote, escape) = (syntax.quote.unwrap_or(b'"'), syntax.bare_escape.unwrap_or_default());
    // A byte's XOR with what is looked for is zero only at a match, so the least one tells.
    let [mut from_escape, mut from_return, mut from_nul] = [u8x64::splat(simd, u8::MAX); 3];

    let mut all_bits = u8x64::splat(simd, 0);
    let words = planes
        .separators
        .as_mut_slice()
        .iter_mut()
        .zip(planes.row_ends.as_mut_slice())
        .zip(planes.quotes.as_mut_slice());
    let mut all_quotes = 0;
    for (((separators, row_ends), quotes), block) in words.zip(bytes.as_chunks::<BLOCK>().0) {
        prefetch(block, AHEAD);
        let block = u8x64::load_array_ref(simd, block);
        *row_ends = block.simd_eq(terminator).to_bitmask();
        *separators = block.simd_eq(delimiter).to_bitmask() | *row_ends;
        *quotes = block.simd_eq(quote).to_bitmask();
        all_quotes |= *quotes;
        from_escape = from_escape.min(block ^ escape);
        from_return = from_return.min(block ^ b'\r');
        from_nul = from_nul.min(block);
        all_bits |= block;
    }
    let has_quote = all_quotes != 0;
    let seen = Seen {
        quote: syntax.quote.is_some() && has_quote,
        loose_quote: syntax.quote.is_none() && has_quote,
        inner_quote: false,
        escape: syntax.bare_escape.is_some() && from_escape.simd_eq(0).any_true(),
        carriage_return: syntax.terminator.takes_crlf() && from_return.simd_eq(0).any_true(),
        non_ascii: all_bits.simd_ge(0x80).any_true(),
    };
    (seen, from_nul.simd_eq(0).any_true())
}

/// Keeps, from left to right, the separators that do not start inside an earlier one, and merges
/// the terminators into `separators`.
#[inline(always)]
fn drop_overlaps(planes: &mut Planes, delimiter_len: usize, terminator_len: usize) {
    let Planes { separators, row_ends, scratch: [inside, _], .. } = planes;
    inside.set(separators.bits().and(row_ends.bits()));
    for (plane, len) in [(&*separators, delimiter_len), (&*row_ends, terminator_len)] {
        for offset in 1..len {
            inside.add(plane.later(offset));
        }
    }
    if !separators.bits().or(row_ends.bits()).and(inside.bits()).has_any() {
        return separators.add(row_ends.bits());
    }
    let mut covered = 0_u128;
    let words = separators.as_mut_slice().iter_mut().zip(row_ends.as_mut_slice());
    for (delimiters, terminators) in words {
        let mut kept = 0;
        let mut left = (*delimiters | *terminators) & !(covered as u64);
        while left != 0 {
            let first = left.isolate_lowest_one();
            let len = if *delimiters & first != 0 { delimiter_len } else { terminator_len };
            covered |= (u128::from(first) << len) - u128::from(first);
            kept |= first;
            left &= !(covered as u64);
        }
        *terminators &= kept & !*delimiters;
        *delimiters = kept;
        covered >>= 64;
    }
}

/// Removes escaped separators. Inside quotes the escape has no such power, but there no separator
/// counts anyway. Expects the carriage returns in the first scratch plane, if any were seen.
#[inline(always)]
fn drop_escaped<S: Simd>(simd: S, syntax: &Syntax, bytes: &[u8], planes: &mut Planes, seen: Seen) {
    let Planes { separators, row_ends, field_ends: escaped_crlf, odd, scratch: [returns, escaped], .. } =
        planes;
    escaped.mark(simd, bytes, syntax.bare_escape.as_slice());
    escaped.escapes_to_escaped();
    if syntax.escaping != Escaping::Separators {
        // An escape takes one byte, after which a long separator could start again.
        if syntax.delimiter.len() > 1 || syntax.terminator.bytes().len() > 1 {
            odd.add(escaped.bits());
        }
        if seen.carriage_return {
            if !syntax.multi_line {
                odd.add(escaped.bits().and(returns.bits()));
            }
            returns.remove(escaped.bits());
        }
    } else if seen.carriage_return {
        // An escape takes the whole of a CRLF.
        escaped_crlf.set(escaped.bits().and(returns.bits()).and(row_ends.earlier(1)));
        escaped.add(escaped_crlf.later(1));
    }
    if !syntax.multi_line {
        odd.add(escaped.bits().and(row_ends.bits()));
    }
    separators.remove(escaped.bits());
    row_ends.remove(escaped.bits());
}

/// Makes a one-byte delimiter that stands just before a terminator a part of that terminator.
#[inline(always)]
pub fn join_trailing_delimiters(planes: &mut Planes) {
    let Planes { separators, row_ends, field_ends, scratch: [trailing, terminators], .. } = planes;
    trailing.set(separators.bits().without(row_ends.bits()));
    terminators.set(field_ends.bits().without(trailing.bits()));
    trailing.keep(terminators.earlier(1));
    separators.remove(trailing.bits());
    field_ends.remove(trailing.later(1));
}
