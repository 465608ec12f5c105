//! Lines of fixed-width text as a matrix.
//!
//! The screens find a value's end by its separator. So plain lines are copied, with a line feed
//! after each field in place of its padding.

use fearless_simd::{Level, dispatch, prelude::*, u8x32, u8x64};

use super::matrix::{BLOCK, MAX_WINDOW, Matrix, PADDING};
use super::syntax::Syntax;

/// No line is added to a copy of this length, and no line's copy is longer.
const WINDOW: usize = 16 << 10;

pub struct Lines {
    /// The copy, which the matrix refers to.
    pub text: Vec<u8>,
    pub matrix: Matrix,
    /// Where each line starts in the input, and the last ends.
    pub edges: Vec<usize>,
}

impl Lines {
    /// `fields` is how many a row is to have.
    pub fn supports(syntax: &Syntax, fields: usize) -> bool {
        let copy_len = syntax.widths.iter().fold(0, |len, width| width.saturating_add(len).saturating_add(1));
        [&syntax.delimiter, &syntax.comment, &syntax.prefix].iter().all(|bytes| bytes.is_empty())
            && syntax.quote.or(syntax.bare_escape).is_none()
            && syntax.terminator.bytes() == b"\n"
            && syntax.widths.len() == fields
            && (1..=WINDOW).contains(&copy_len)
    }

    pub fn new() -> Self {
        Self { text: vec![0; MAX_WINDOW + PADDING], matrix: Matrix::new(), edges: Vec::new() }
    }

    /// Takes the plain lines that start before `until`, up to the first that is not plain.
    pub fn cut(&mut self, level: Level, syntax: &Syntax, bytes: &[u8], until: usize, most_rows: u64) {
        dispatch!(level, simd => self.cut_simd(simd, syntax, bytes, until, most_rows));
    }

    #[inline(always)]
    fn cut_simd<S: Simd>(&mut self, simd: S, syntax: &Syntax, bytes: &[u8], until: usize, most_rows: u64) {
        let Self { text, matrix, edges } = self;
        let Syntax { widths, terminator, .. } = syntax;
        let (mut start, mut written) = (0, 0);
        edges.clear();
        edges.push(0);
        (matrix.rows, matrix.starts[0]) = (0, 0);
        while start < until && written < WINDOW && (matrix.rows as u64) < most_rows {
            let Some(line_end) = plain_end(simd, bytes, start) else { break };
            let next = match bytes[line_end..] {
                [b'\n', ..] => line_end + 1,
                [b'\r', b'\n', ..] if terminator.takes_crlf() => line_end + 2,
                _ => break,
            };
            let (mut at, row_start) = (start, written);
            for (end, width) in matrix.starts[matrix.rows * widths.len() + 1..].iter_mut().zip(widths) {
                let len = (line_end - at).min(*width);
                written += copy_trimmed(simd, &bytes[at..], len, &mut text[written..]);
                text[written] = b'\n';
                (written, at) = (written + 1, at + len);
                *end = written as u16;
            }
            // A blank line, and text past the last field, have rules of their own.
            if written - row_start == widths.len() || bytes[at..line_end].iter().any(|&byte| byte != b' ') {
                break;
            }
            (matrix.rows, start) = (matrix.rows + 1, next);
            edges.push(next);
        }
    }
}

/// Where the printable ASCII from `start` ends, if that is near and has padding after it. A double
/// quote ends it too, since that may earn a remark.
#[inline(always)]
fn plain_end<S: Simd>(simd: S, bytes: &[u8], start: usize) -> Option<usize> {
    for at in (start..start + WINDOW).step_by(BLOCK) {
        let block = u8x64::load_array_ref(simd, bytes.get(at..at + BLOCK + PADDING)?.first_chunk()?);
        let others = ((block - b' ').simd_ge(0x5F) | block.simd_eq(b'"')).to_bitmask();
        if others != 0 {
            return Some(at + others.trailing_zeros() as usize);
        }
    }
    None
}

/// Copies the first `len` bytes, and perhaps more. Returns their length without trailing spaces.
#[inline(always)]
fn copy_trimmed<S: Simd>(simd: S, bytes: &[u8], len: usize, out: &mut [u8]) -> usize {
    const STEP: usize = 32;
    let (mut at, mut kept) = (0, 0);
    loop {
        let piece = u8x32::from_slice(simd, &bytes[at..at + STEP]);
        piece.store_slice(&mut out[at..at + STEP]);
        let filled = piece.simd_ne(b' ').to_bitmask() & !(u64::MAX << STEP.min(len - at));
        kept = if filled == 0 { kept } else { at + filled.bit_width() as usize };
        at += STEP;
        if at >= len {
            return kept;
        }
    }
}
