//! Vouching for plain numbers without computing their values.
//!
//! A marker bit starts at each cell's first byte and is moved through the grammar by addition:
//! adding the marker to itself steps over one byte, and adding it to a run of ones carries it past
//! the run. A number is good if its marker ends on a separator. The top bit of each class is
//! cleared, so that no marker can leave its cell.

use fearless_simd::prelude::*;

use super::cells::{Cell, Cells, Ends, Words};
use crate::scan::syntax::Syntax;
use crate::value::Kind;
use crate::value::float::Float;

/// What a column of numbers is certain to accept.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// Digits that fit on each side of the point. More after it are rounded away.
    Decimal { whole: usize, scale: usize },
    /// The same, where any more must be zeros.
    Unrounded { whole: usize, scale: usize },
    /// Any digits that fit a cell, times ten to a power of up to two digits.
    Float,
}

/// What a column's numbers hold besides digits. Each costs a little, so is looked for only once it
/// has been seen in a value that loads, which also shows that the type takes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dressing {
    signs: Option<[u8; 2]>,
    points: Option<[u8; 2]>,
    exponents: Option<[u8; 2]>,
    spaces: Option<[u8; 2]>,
    quotes: Option<[u8; 2]>,
    /// Zeros may stand where other digits would not fit.
    has_spare_zeros: bool,
}

impl Dressing {
    /// Takes note of a field that loads into a column of type `kind`.
    pub fn learn(&mut self, raw: &[u8], quote: Option<u8>, kind: &Kind) {
        let known = *self;
        let is_unsigned = matches!(kind, Kind::Decimal(decimal) if decimal.least == 0);
        for &byte in raw {
            let class = match byte {
                // It is the sign of an exponent, and the screen would accept it before a number too.
                b'-' if is_unsigned => continue,
                b'-' | b'+' => &mut self.signs,
                b'.' => &mut self.points,
                b'e' | b'E' => &mut self.exponents,
                b' ' => &mut self.spaces,
                _ if Some(byte) == quote => &mut self.quotes,
                _ => continue,
            };
            let bytes = class.get_or_insert([byte; 2]);
            if bytes[0] != byte {
                bytes[1] = byte;
            }
        }
        self.has_spare_zeros |= *self == known;
    }
}

impl Number {
    pub fn new(syntax: &Syntax, kind: &Kind, may_round: bool) -> Option<Self> {
        let marks = [syntax.quote, syntax.quoted_escape, syntax.bare_escape];
        let mut special =
            syntax.delimiter.iter().chain(syntax.terminator.bytes()).chain(marks.iter().flatten());
        match kind {
            _ if special.any(|byte| b"+-.eE".contains(byte)) => None,
            Kind::Decimal(decimal) => {
                let (whole, scale) = (decimal.sure_digits(), decimal.scale.into());
                Some(if may_round {
                    Self::Decimal { whole, scale }
                } else {
                    Self::Unrounded { whole, scale }
                })
            }
            Kind::Float(Float { single: true, .. }) => {
                Some(Self::Decimal { whole: f32::MAX_10_EXP as usize, scale: 0 })
            }
            Kind::Float(_) => Some(Self::Float),
            _ => None,
        }
    }

    /// Sets `good` to the verdict on each cell.
    #[inline(always)]
    pub fn vouch<S: Simd, const W: usize>(
        self,
        cells: Cells<S, W>,
        ends: &Ends,
        dressing: Dressing,
        classes: &mut Classes,
        good: &mut Words,
    ) {
        let number = match self {
            Self::Unrounded { whole, scale } if dressing.points.is_none() => Self::Decimal { whole, scale },
            number => number,
        };
        classes.fill(cells, ends, dressing, number);
        let classes = &*classes;
        match number {
            Self::Unrounded { whole, scale } => {
                let (too_long, kept) = (Longer::<W>::than(whole.max(1)), Longer::<W>::than(scale));
                let no_whole = if whole == 0 { u64::MAX } else { 0 };
                cells.each_word(
                    #[inline(always)]
                    |i| {
                        let number = classes.mantissa::<W>(i);
                        let (whole, fraction) = (
                            number.point.wrapping_sub(number.whole),
                            number.end.wrapping_sub(number.fraction),
                        );
                        let lost = (whole & no_whole | fraction & (fraction & kept.starts) << kept.len)
                            & classes.nonzero.0[i];
                        good.0[i] = classes.finish::<W>(i, &number)
                            & !(too_long.test((number.whole, number.point)) | Cell::<W>::marked(lost));
                    },
                );
            }
            Self::Decimal { whole, .. } if whole >= W => cells.each_word(
                #[inline(always)]
                |i| {
                    good.0[i] = classes.finish::<W>(i, &classes.mantissa::<W>(i));
                },
            ),
            Self::Decimal { whole, scale } => {
                let (too_long, full, rounded) = (
                    Longer::<W>::than(whole.max(1)),
                    Longer::<W>::than(whole.saturating_sub(1)),
                    Longer::<W>::than(scale),
                );
                let no_whole = if whole == 0 { u64::MAX } else { 0 };
                cells.each_word(
                    #[inline(always)]
                    |i| {
                        let number = classes.mantissa::<W>(i);
                        let (whole, fraction) = ((number.whole, number.point), (number.fraction, number.end));
                        let too_long = too_long.test(whole)
                            | no_whole & Cell::<W>::marked(number.whole & classes.nonzero.0[i]);
                        // Rounding can add a digit, which matters only if there is none to spare.
                        let may_overflow = (full.test(whole) | no_whole) & rounded.test(fraction);
                        good.0[i] = classes.finish::<W>(i, &number) & !(too_long | may_overflow);
                    },
                );
            }
            Self::Float => cells.each_word(
                #[inline(always)]
                |i| {
                    let (mut number, inner) = (classes.mantissa::<W>(i), !Cell::<W>::TOP);
                    let digits = classes.digits.0[i] & inner;
                    let letter = number.end & classes.exponents.0[i] & inner;
                    let exponent = over_one(letter << 1, classes.signs.0[i] & inner) & digits;
                    number.end = number.end ^ letter | over_one(exponent << 1, digits);
                    good.0[i] = classes.finish::<W>(i, &number);
                },
            ),
        }
    }
}

/// Where each class of byte stands. One that is not looked for is empty, or if it is `nonzero`, full.
pub struct Classes {
    ends: Words,
    digits: Words,
    nonzero: Words,
    signs: Words,
    points: Words,
    exponents: Words,
    spaces: Words,
    quotes: Words,
}

impl Default for Classes {
    fn default() -> Self {
        let [ends, digits, nonzero, signs, points, exponents, spaces, quotes] = [Words::ZERO; 8];
        Self { ends, digits, nonzero, signs, points, exponents, spaces, quotes }
    }
}

/// Markers at the parts of a number. A part that is missing starts where the next does.
struct Markers {
    whole: u64,
    point: u64,
    fraction: u64,
    end: u64,
}

impl Classes {
    #[inline(always)]
    fn fill<S: Simd, const W: usize>(
        &mut self,
        cells: Cells<S, W>,
        ends: &Ends,
        dressing: Dressing,
        number: Number,
    ) {
        ends.find(cells, &mut self.ends);
        cells.mark(
            &mut self.digits,
            #[inline(always)]
            |cells| (cells - b'0').simd_le(9),
        );
        if dressing.has_spare_zeros
            && matches!(number, Number::Decimal { whole: 0, .. } | Number::Unrounded { .. })
        {
            cells.mark(
                &mut self.nonzero,
                #[inline(always)]
                |cells| (cells - b'1').simd_le(8),
            );
        } else {
            cells.fill(&mut self.nonzero, u64::MAX);
        }
        let optional = [
            (&mut self.signs, dressing.signs),
            (&mut self.points, dressing.points),
            (&mut self.exponents, dressing.exponents),
            (&mut self.spaces, dressing.spaces),
            (&mut self.quotes, dressing.quotes),
        ];
        for (words, bytes) in optional {
            match bytes {
                Some(bytes) => cells.find(words, bytes),
                None => cells.fill(words, 0),
            }
        }
    }

    #[inline(always)]
    fn mantissa<const W: usize>(&self, i: usize) -> Markers {
        let inner = !Cell::<W>::TOP;
        let digits = self.digits.0[i] & inner;
        let start = over_one(Cell::<W>::FIRST, self.quotes.0[i]);
        let start = over_run(start, self.spaces.0[i] & !self.ends.0[i] & inner);
        let whole = over_one(start, self.signs.0[i] & inner);
        let point = over_run(whole, digits);
        let fraction = over_one(point, self.points.0[i] & inner);
        Markers { whole, point, fraction, end: over_run(fraction, digits) }
    }

    /// The verdict "has a digit, and after its end only what closes the field".
    #[inline(always)]
    fn finish<const W: usize>(&self, i: usize, number: &Markers) -> u64 {
        let (inner, marked) = (!Cell::<W>::TOP, Cell::<W>::marked);
        let (ends, quotes) = (self.ends.0[i], self.quotes.0[i] & inner);
        let end = over_run(number.end, self.spaces.0[i] & !ends & inner);
        let has_lone_quote = marked(Cell::<W>::FIRST & quotes) ^ marked(end & quotes);
        marked((number.whole | number.fraction) & self.digits.0[i] & inner)
            & marked(over_one(end, quotes) & ends)
            & !has_lone_quote
    }
}

/// Moves each marker over one byte of the class, if it stands on one.
#[inline(always)]
fn over_one(markers: u64, class: u64) -> u64 {
    markers.wrapping_add(markers & class)
}

/// Moves each marker past the run of the class that it stands on.
#[inline(always)]
fn over_run(markers: u64, class: u64) -> u64 {
    markers.wrapping_add(class) & !class
}

/// A test of the length of a run.
struct Longer<const W: usize> {
    len: usize,
    /// Where a longer run can start without leaving its cell.
    starts: u64,
}

impl<const W: usize> Longer<W> {
    #[inline(always)]
    fn than(len: usize) -> Self {
        Self { len: len.min(W - 1), starts: Cell::<W>::below_top(len) }
    }

    /// The verdict on the runs between these markers. Subtraction fills the bits between them.
    #[inline(always)]
    fn test(&self, (start, end): (u64, u64)) -> u64 {
        Cell::<W>::marked(start & self.starts & end.wrapping_sub(start) >> self.len)
    }
}
