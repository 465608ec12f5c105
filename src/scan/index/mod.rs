//! The SIMD index: where every field of a window of records starts.
//!
//! A window is small enough that its bytes and its index stay in cache. It is indexed in steps:
//!
//! 1. [`separators`] turns the bytes into bit planes that mark delimiters and terminators.
//! 2. [`quotes`] removes the separators that stand inside quotes.
//! 3. [`oddities`] marks the bytes that only the exact reader understands.
//! 4. [`positions`] flattens the planes into field offsets.
//! 5. [`rows`] arranges those as a matrix, and sets aside the records that do not fit it.
//!
//! The index reports no errors. A record that it cannot vouch for goes to the exact reader.

mod oddities;
mod plane;
mod positions;
mod quotes;
mod rows;
mod separators;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::matrix::{BLOCK, Lengths, Matrix, PerSlot, ones, zeroed};
use super::syntax::{Quoting, Syntax};
use plane::{Plane, Words};
use positions::flatten;
pub use rows::{Irregular, RowShape};

const LONGEST_SEPARATOR: usize = 16;

/// Whether the index can read this syntax. Roles must not share bytes, and a separator must not
/// look like part of a value.
pub fn supports(syntax: &Syntax) -> bool {
    let terminator = syntax.terminator.bytes();
    let line_end = syntax.terminator.takes_crlf();
    let separators = || syntax.delimiter.iter().chain(terminator).copied();
    let marks = || [syntax.quote, syntax.quoted_escape, syntax.bare_escape].into_iter().flatten();
    (1..=LONGEST_SEPARATOR).contains(&terminator.len())
        && syntax.widths.is_empty()
        && syntax.prefix.is_empty()
        && syntax.delimiter.len() <= LONGEST_SEPARATOR
        && (syntax.quoting != Quoting::Outer || !separators().any(|byte| byte == b'\''))
        && syntax.delimiter.iter().all(|byte| !line_end || !b"\r\n".contains(byte))
        && (syntax.delimiter.is_empty() || !syntax.separators_nest())
        && !separators().any(|byte| byte.is_ascii_digit())
        && [&syntax.delimiter, terminator].iter().all(|bytes| str::from_utf8(bytes).is_ok())
        && marks().all(|mark| mark.is_ascii_punctuation() && !separators().any(|byte| byte == mark))
        && (syntax.quote.is_none() || ![syntax.quoted_escape, syntax.bare_escape].contains(&syntax.quote))
}

/// The bit planes of a window: one bit for each byte.
struct Planes {
    /// The last byte of each separator.
    separators: Plane,
    /// The last byte of each terminator.
    row_ends: Plane,
    /// The first byte of each separator. After `quotes`, each field's start plus its length.
    field_ends: Plane,
    /// The first byte of each terminator, quoted and escaped ones too, if there may be such.
    raw_row_ends: Plane,
    quotes: Plane,
    /// A byte that makes its record a matter for the exact reader.
    odd: Plane,
    scratch: [Plane; 2],
}

/// The fields of one window.
pub struct Index {
    planes: Planes,
    /// After its last row, `starts` has where the last record ends.
    pub matrix: Matrix,
    spare: [Box<PerSlot>; 2],
    /// The records left out of the matrix, in order.
    pub irregular: Vec<Irregular>,
    /// Where the last whole record ends; 0 if none does.
    pub end: usize,
    /// Terminators in the whole window, quoted and escaped ones included.
    pub raw_terminators: usize,
    /// The rows that had more fields, each with the span of those.
    pub surplus: Vec<(usize, std::ops::Range<usize>)>,
    /// Those that had fewer.
    pub padded: Vec<usize>,
    /// The fields in a block of the latest window.
    per_block: usize,
}

impl Index {
    pub fn new() -> Self {
        let planes = Planes {
            separators: Plane::new(),
            row_ends: Plane::new(),
            field_ends: Plane::new(),
            raw_row_ends: Plane::new(),
            quotes: Plane::new(),
            odd: Plane::new(),
            scratch: [Plane::new(), Plane::new()],
        };
        Self {
            planes,
            matrix: Matrix::new(),
            spare: [zeroed(), zeroed()],
            irregular: Vec::new(),
            end: 0,
            raw_terminators: 0,
            surplus: Vec::new(),
            padded: Vec::new(),
            per_block: 0,
        }
    }

    /// Indexes the first `blocks` blocks of `bytes`, which starts with a record and runs on for
    /// at least a block more.
    pub fn build(&mut self, level: Level, syntax: &Syntax, shape: &RowShape, bytes: &[u8], blocks: usize) {
        dispatch!(level, simd => self.build_simd(simd, syntax, shape, bytes, blocks));
    }

    #[inline(always)]
    fn build_simd<S: Simd>(
        &mut self,
        simd: S,
        syntax: &Syntax,
        shape: &RowShape,
        bytes: &[u8],
        blocks: usize,
    ) {
        let Self { planes, matrix, per_block, .. } = self;
        let Planes { separators, row_ends, field_ends, raw_row_ends, quotes, odd, scratch: [first, second] } =
            planes;
        for plane in [separators, row_ends, field_ends, raw_row_ends, quotes, odd, first, second] {
            plane.resize(blocks);
        }
        let found = separators::find(simd, syntax, bytes, planes);
        (matrix.seen, self.raw_terminators) = (found.seen, found.raw_terminators);
        if matrix.seen.quote {
            matrix.seen.loose_quote |= quotes::resolve(simd, syntax, bytes, planes, matrix.seen);
        }
        oddities::mark(simd, syntax, bytes, planes, &found);
        if shape.has_trailing_delimiter {
            separators::join_trailing_delimiters(planes);
        }
        matrix.starts[0] = 0;
        let upcoming = &bytes[blocks * BLOCK..];
        let fields =
            flatten(simd, planes.separators.as_slice(), *per_block, &mut matrix.starts[1..], upcoming);
        *per_block = fields / blocks.max(1);
        let drops_quotes = shape.lengths == Lengths::Exact && matrix.seen.quote;
        let is_exact = matches!(shape.lengths, Lengths::Raw | Lengths::Exact);
        matrix.seen.inner_quote = is_exact && matrix.seen.quote && quotes::has_inner_quotes(planes);
        let has_long_separators = found.has_long_separators || shape.has_trailing_delimiter;
        matrix.has_own_ends = drops_quotes || is_exact && has_long_separators;
        if drops_quotes && !has_long_separators && quotes::are_all_quoted(planes) {
            for (end, next) in matrix.own_ends[..fields].iter_mut().zip(&matrix.starts[1..]) {
                *end = next.wrapping_sub(2);
            }
        } else if matrix.has_own_ends {
            if drops_quotes {
                quotes::shorten_quoted_fields(planes);
            }
            flatten(simd, planes.field_ends.as_slice(), *per_block, &mut matrix.own_ends[..], upcoming);
        }
        self.arrange(shape, syntax, bytes, fields);
    }

    /// Whether a row after the first may start with an empty field.
    #[inline(always)]
    pub fn may_have_empty_start(&self, delimiter_len: usize) -> bool {
        let Planes { separators, row_ends, .. } = &self.planes;
        !self.padded.is_empty() || separators.bits().and(row_ends.later(delimiter_len)).has_any()
    }

    /// Visits where each line starts that follows a quoted or escaped line feed, if its first byte is
    /// no quote, and no more than `most`. The terminator must be a line feed.
    #[inline(always)]
    pub fn each_inner_line<S: Simd>(&self, simd: S, bytes: &[u8], most: u8, mut visit: impl FnMut(usize)) {
        let (Planes { raw_row_ends, row_ends, quotes, .. }, seen) = (&self.planes, self.matrix.seen);
        if (seen.quote || seen.escape) && self.raw_terminators > self.records() {
            let line_feeds = raw_row_ends.bits().without(row_ends.bits().or(quotes.earlier(1)));
            for (block, (word, next)) in line_feeds.zip(bytes[1..].as_chunks::<BLOCK>().0).enumerate() {
                for bit in ones(word & u8x64::load_array_ref(simd, next).simd_le(most).to_bitmask()) {
                    visit(block * BLOCK + bit + 1);
                }
            }
        }
    }

    /// How many records the window holds.
    pub fn records(&self) -> usize {
        self.matrix.rows + self.irregular.len()
    }
}
