//! Step 3: marking the rare bytes that send a record to the exact reader.

use fearless_simd::prelude::*;

use super::Planes;
use super::plane::Words;
use super::separators::Found;
use crate::scan::syntax::{Quoting, Syntax, Terminator};

#[inline(always)]
pub fn mark<S: Simd>(simd: S, syntax: &Syntax, bytes: &[u8], planes: &mut Planes, found: &Found) {
    let Planes { separators, row_ends, odd, scratch: [marked, line_feeds], .. } = planes;
    if syntax.minds_nul && found.has_nul {
        marked.mark(simd, bytes, b"\0");
        odd.add(marked.bits());
    }
    if syntax.terminator == Terminator::AnyLineEnd && found.seen.carriage_return {
        marked.mark(simd, bytes, b"\r");
        line_feeds.mark(simd, &bytes[1..], b"\n");
        odd.add(marked.bits().without(line_feeds.bits()));
    }
    for (first_byte, after) in [
        (syntax.comment.first(), row_ends),
        ((syntax.quoting == Quoting::Outer).then_some(&b'\''), separators),
    ] {
        if let Some(&byte) = first_byte {
            marked.mark(simd, bytes, &[byte]);
            odd.add(marked.bits().and(after.later(1)));
            odd.as_mut_slice()[0] |= u64::from(bytes[0] == byte);
        }
    }
}
