//! Text needs only its length checked, which is done for every column at once, in file order.

use fearless_simd::{prelude::*, u16x32};

use super::Doubts;
use crate::scan::matrix::{Lengths, MAX_WINDOW, Matrix, ones};
use crate::scan::syntax::Syntax;
use crate::value::{Kind, Remark, RemarkSet, Rule};

const STEP: usize = 64;
/// Exact lengths are asked for once rough ones cause a needless doubt in one row of this many, or a
/// second look at one field of this many.
const NEEDLESS_SHARE: usize = 8;
const TRIAL_ROWS: usize = 256;

pub struct LengthScreen {
    width: usize,
    rough: Bounds,
    exact: Bounds,
    /// The fields that take nothing but ASCII.
    ascii_only: Vec<usize>,
    wanted: Lengths,
    /// In the current trial: the rows, and the doubts that exact lengths might have spared.
    rows: usize,
    needless: usize,
    second_looks: usize,
    quote: Option<u8>,
}

/// The lengths in bytes that are certain to load, each plus one. They are given for a row's fields
/// and then a step's worth more, so that a step may start at any field.
struct Bounds {
    least: Vec<u16>,
    /// The greatest, less the least.
    spread: Vec<u16>,
    /// The entries of fields that cut what is longer, each with its first spread.
    cutting: Vec<(usize, u16)>,
}

impl Bounds {
    /// `excess` is the most by which the index may overstate the length of an empty field.
    fn new(rules: &[Option<&Rule>], excess: impl Fn(usize, &Rule) -> usize) -> Self {
        let bounds = |(field, rule): (usize, &Option<&Rule>)| match rule {
            Some(rule @ Rule { kind: Kind::Text(text), .. }) => {
                // A character takes a byte at least, so counting bytes errs on the safe side.
                let most = if text.max_len >= MAX_WINDOW { u16::MAX } else { text.max_len as u16 + 1 };
                let empty_loads = rule.check(b"", false).is_ok() && rule.check(b"", true).is_ok();
                let least = if empty_loads { 0 } else { 2 + excess(field, rule) as u16 };
                // Where no length is certain, only 0 passes, which no field has.
                most.checked_sub(least).map_or((0, 0), |spread| (least, spread))
            }
            _ => (0, u16::MAX),
        };
        let (least, spread): (_, Vec<_>) =
            rules.iter().enumerate().map(bounds).cycle().take(rules.len() + STEP).unzip();
        let cuts = |entry: usize| matches!(rules[entry % rules.len()], Some(Rule { kind: Kind::Text(text), .. }) if text.truncate);
        let cutting =
            spread.iter().copied().enumerate().filter(|&(entry, spread)| cuts(entry) && spread > 0).collect();
        Self { least, spread, cutting }
    }

    fn mute(&mut self, muted: &[RemarkSet]) {
        for &(entry, spread) in &self.cutting {
            self.spread[entry] = if muted[entry % muted.len()].has(Remark::Cut) {
                u16::MAX - self.least[entry]
            } else {
                spread
            };
        }
    }
}

impl LengthScreen {
    pub fn new(syntax: &Syntax, rules: &[Option<&Rule>], ragged: bool) -> Self {
        let excess = |field: usize, rule: &Rule| {
            // A ragged record may end in a delimiter and a terminator both.
            let separator = match (ragged, field + 1 == rules.len()) {
                (true, _) => syntax.delimiter.len() + syntax.terminator.longest(),
                (false, true) => syntax.terminator.longest(),
                (false, false) => syntax.delimiter.len(),
            };
            let quotes = if syntax.quote.is_some() && rule.check(b"", true).is_err() { 2 } else { 0 };
            quotes + separator.max(1) - 1
        };
        let (rough, exact) = (Bounds::new(rules, excess), Bounds::new(rules, |_, _| 0));
        let ascii_only: Vec<_> =
            (0..rules.len()).filter(|&field| rules[field].is_some_and(Rule::is_ascii_only)).collect();
        let any_is_limited = exact.spread.iter().any(|&spread| spread < u16::MAX) || !ascii_only.is_empty();
        let wanted = if any_is_limited { Lengths::Rough } else { Lengths::None };
        Self {
            width: rules.len(),
            rough,
            exact,
            ascii_only,
            wanted,
            rows: 0,
            needless: 0,
            second_looks: 0,
            quote: syntax.quote,
        }
    }

    pub fn mute(&mut self, muted: &[RemarkSet]) {
        self.rough.mute(muted);
        self.exact.mute(muted);
    }

    pub fn make_exact(&mut self) {
        if self.wanted == Lengths::Rough {
            self.wanted = Lengths::Exact;
        }
    }

    /// What the next window's index must supply.
    pub fn wanted(&mut self) -> Lengths {
        if self.rows >= TRIAL_ROWS {
            if self.needless * NEEDLESS_SHARE > self.rows
                || self.second_looks * NEEDLESS_SHARE > self.rows * self.width
            {
                self.make_exact();
            }
            (self.rows, self.needless, self.second_looks) = (0, 0, 0);
        }
        self.wanted
    }

    fn doubt_non_ascii(&self, bytes: &[u8], matrix: &Matrix, doubts: &mut Doubts) {
        let ends = matrix.ends();
        for &field in &self.ascii_only {
            for slot in (field..matrix.rows * self.width).step_by(self.width) {
                if !bytes[usize::from(matrix.starts[slot])..usize::from(ends[slot])].is_ascii() {
                    doubts.add(slot);
                }
            }
        }
    }

    /// Takes note of text that was doubted, and loads.
    #[inline]
    pub fn learn(&mut self) {
        self.needless += 1;
    }

    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, bytes: &[u8], matrix: &Matrix, doubts: &mut Doubts) {
        self.rows += matrix.rows;
        if matrix.seen.non_ascii {
            self.doubt_non_ascii(bytes, matrix, doubts);
        }
        let bounds = match self.wanted {
            Lengths::None => return,
            Lengths::Rough | Lengths::Raw => &self.rough,
            Lengths::Exact => &self.exact,
        };
        let (mut field, advance) = (0, STEP % self.width);
        let spans = matrix.starts.as_chunks::<STEP>().0.iter().zip(matrix.ends().as_chunks::<STEP>().0);
        let quote = self.quote.filter(|_| matrix.seen.quote && self.wanted == Lengths::Rough);
        for (word, (starts, ends)) in doubts.words_mut().iter_mut().zip(spans) {
            let (least, spread) = (&bounds.least[field..][..STEP], &bounds.spread[field..][..STEP]);
            let mut unfit = 0;
            for half in [0, 32] {
                let load = |entries: &[u16]| u16x32::from_slice(simd, &entries[half..half + 32]);
                unfit |= (load(ends) - load(starts) - load(least)).simd_gt(load(spread)).to_bitmask() << half;
            }
            // A rough length counts the quotes.
            for slot in ones(if quote.is_some() { unfit } else { 0 }) {
                let excess = ends[slot].wrapping_sub(starts[slot]).wrapping_sub(least[slot]).wrapping_sub(2);
                let fits = excess <= spread[slot] && bytes.get(usize::from(starts[slot])) == quote.as_ref();
                (unfit, self.second_looks) = (unfit ^ u64::from(fits) << slot, self.second_looks + 1);
            }
            *word |= unfit;
            field += advance;
            field -= if field >= self.width { self.width } else { 0 };
        }
    }
}
