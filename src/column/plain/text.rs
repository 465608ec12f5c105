//! Text, copied in pieces of a fixed size. That is quicker than copying each value's own length.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use crate::column::run::Run;
use crate::scan::sift::undouble;

/// The most that is written past the end of a value.
const SLACK: usize = 64;

/// Appends a span.
#[inline(always)]
pub fn copy(bytes: &[u8], span: Range<usize>, out: &mut Vec<u8>) {
    let end = out.len() + span.len();
    match bytes[span.start..].first_chunk::<48>().filter(|chunk| span.len() <= chunk.len()) {
        Some(chunk) => out.extend_from_slice(chunk),
        None => out.extend_from_slice(&bytes[span]),
    }
    out.truncate(end);
}

/// Appends some cells, and where each ends. In those with quotes, one `doubled` stands for two.
/// A window's padding must follow them.
pub fn append(
    level: Level,
    bytes: &[u8],
    run: &Run,
    cells: Range<usize>,
    doubled: Option<u8>,
    ends: &mut Vec<i32>,
    data: &mut Vec<u8>,
) {
    let lens = &run.lens[cells.clone()];
    let (longest, total) = lens.iter().fold((0, 0), |(longest, total), &len| (len.max(longest), total + len));
    let (mut at, first_end) = (data.len(), ends.len());
    let needed = at + total as usize;
    if needed + SLACK > data.capacity() {
        // The rows that there is room for are probably like those so far, unless those are very few.
        let growth = (ends.capacity() as f64 / (first_end + cells.len()) as f64).clamp(1.0, 64.0);
        data.reserve((needed as f64 * growth * 1.1) as usize + SLACK - at);
    }
    data.resize(needed + SLACK, 0);
    ends.resize(first_end + cells.len(), 0);
    let (out, cells) = (&mut data[..], ends[first_end..].iter_mut().zip(cells));
    dispatch!(level, simd => match (doubled, longest) {
        (Some(quote), _) => cells.for_each(#[inline(always)] |(end, i)| {
            let quote = run.quoted[i].then_some(quote);
            at += copy_long(simd, bytes, run.content(i), quote, &mut out[at..]);
            *end = at as i32;
        }),
        (_, ..=16) => at = copy_short::<16>(bytes, run, cells, out, at),
        (_, ..=64) => at = copy_short::<SLACK>(bytes, run, cells, out, at),
        _ => cells.for_each(#[inline(always)] |(end, i)| {
            at += copy_long(simd, bytes, run.content(i), None, &mut out[at..]);
            *end = at as i32;
        }),
    });
    data.truncate(at);
}

#[inline(always)]
fn copy_short<'a, const N: usize>(
    bytes: &[u8],
    run: &Run,
    cells: impl Iterator<Item = (&'a mut i32, usize)>,
    out: &mut [u8],
    mut at: usize,
) -> usize {
    for (end, i) in cells {
        let content = run.content(i);
        out[at..at + N].copy_from_slice(&bytes[content.start..content.start + N]);
        at += content.end - content.start;
        *end = at as i32;
    }
    at
}

/// Returns how much it has written.
#[inline(always)]
fn copy_long<S: Simd>(
    simd: S,
    bytes: &[u8],
    span: Range<usize>,
    doubled: Option<u8>,
    out: &mut [u8],
) -> usize {
    let Some(quote) = doubled else {
        out[..span.len()].copy_from_slice(&bytes[span.clone()]);
        return span.len();
    };
    undouble(simd, bytes, span, quote, out)
}
