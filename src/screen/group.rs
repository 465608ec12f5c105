//! A group: the fields that are screened together, and what has been learned about them.

use fearless_simd::prelude::*;

use super::Doubts;
use super::cells::{Cell, Cells, Ends, Tray, Words};
use super::null_words::NullWords;
use super::number::{Classes, Dressing, Number};
use super::shape::Shape;
use crate::scan::matrix::{Matrix, ones};
use crate::scan::reader::Field;
use crate::scan::syntax::Syntax;
use crate::value::{Kind, Remark, RemarkSet, Rule};

const NARROWEST_CELL: usize = 8;
const WIDEST_CELL: usize = 64;
/// Cells are widened once more than one value in this many is too long for them.
const TOO_LONG_SHARE: usize = 32;
/// Shapes that are kept. A column with more gets the exact converter for the rest.
const MOST_SHAPES: usize = 24;
/// Attempts to learn in each window, so that values with nothing to teach cost little more.
const LESSONS: usize = 4;

/// Columns with one rule, whose fields end alike.
pub struct Group {
    rule: Rule,
    row_width: usize,
    fields: Vec<u16>,
    /// The slots of those fields, row after row, for as many rows as have been needed.
    slots: Vec<u16>,
    quote: Option<u8>,
    /// The separators that may follow, in a window without carriage returns and in one with.
    ends: [Ends; 2],
    /// For while rounding is remarked on, and for after.
    numbers: [Option<Number>; 2],
    null_words: Option<NullWords>,

    /// The remarks that none of its fields needs made any more.
    muted: RemarkSet,
    cell_width: usize,
    dressing: Dressing,
    shapes: Vec<Shape>,
    /// In the latest window: the values screened, those too long for a cell, the lessons left.
    screened: usize,
    too_long: usize,
    lessons: usize,
}

impl Group {
    /// `None` if lengths are all that the rule needs checked.
    pub fn new(syntax: &Syntax, rule: &Rule, row_width: usize, is_last: bool, ragged: bool) -> Option<Self> {
        let null_words = NullWords::new(syntax, rule);
        if matches!(rule.kind, Kind::Text(_)) && null_words.is_none() {
            return None;
        }
        let delimiter = (!is_last || ragged).then_some(&syntax.delimiter[..]);
        let terminator = (is_last || ragged).then_some(syntax.terminator.bytes());
        let crlf = terminator.filter(|_| syntax.terminator.takes_crlf()).map(|_| &b"\r\n"[..]);
        Some(Self {
            rule: rule.clone(),
            row_width,
            fields: Vec::new(),
            slots: Vec::new(),
            quote: syntax.quote,
            ends: [None, crlf].map(|crlf| Ends::new([delimiter, terminator, crlf].into_iter().flatten())),
            numbers: [false, true].map(|may_round| Number::new(syntax, &rule.kind, may_round)),
            muted: RemarkSet::default(),
            null_words,
            cell_width: NARROWEST_CELL,
            dressing: Dressing::default(),
            shapes: Vec::new(),
            screened: 0,
            too_long: 0,
            lessons: 0,
        })
    }

    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    pub fn holds_text(&self) -> bool {
        matches!(self.rule.kind, Kind::Text(_))
    }

    pub fn mute(&mut self, muted: &[RemarkSet]) {
        let muted =
            self.fields.iter().fold(RemarkSet::ALL, |all, &field| all.shared_with(muted[usize::from(field)]));
        if std::mem::replace(&mut self.muted, muted) != muted {
            self.shapes.clear();
        }
    }

    pub fn add_field(&mut self, field: usize) {
        self.fields.push(field as u16);
    }

    #[inline(always)]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8],
        matrix: &Matrix,
        bench: &mut Bench,
        doubts: &mut Doubts,
    ) {
        self.prepare(matrix.rows);
        let window = Window { bytes, matrix };
        if let Some(null_words) = self.null_words.as_ref().filter(|words| words.may_occur(matrix.seen)) {
            for slots in self.slots[..self.screened].chunks(Cell::<NARROWEST_CELL>::IN_BATCH) {
                let cells =
                    Cells::<S, NARROWEST_CELL>::gather(simd, bytes, &matrix.starts, slots, &mut bench.tray);
                null_words.vouch(cells, &mut bench.good);
                doubt_the_rest::<NARROWEST_CELL>(slots, &bench.good, doubts);
            }
        }
        match self.cell_width {
            _ if self.holds_text() => {}
            8 => self.screen_values::<S, 8>(simd, window, bench, doubts),
            16 => self.screen_values::<S, 16>(simd, window, bench, doubts),
            32 => self.screen_values::<S, 32>(simd, window, bench, doubts),
            _ => self.screen_values::<S, 64>(simd, window, bench, doubts),
        }
    }

    fn prepare(&mut self, rows: usize) {
        if self.too_long * TOO_LONG_SHARE > self.screened && self.cell_width < WIDEST_CELL {
            self.cell_width *= 2;
            self.shapes.clear();
        }
        while self.slots.len() < rows * self.fields.len() {
            let row = self.slots.len() / self.fields.len();
            self.slots.extend(self.fields.iter().map(|field| (row * self.row_width) as u16 + field));
        }
        (self.screened, self.too_long, self.lessons) = (rows * self.fields.len(), 0, LESSONS);
    }

    #[inline(always)]
    fn screen_values<S: Simd, const W: usize>(
        &self,
        simd: S,
        window: Window,
        bench: &mut Bench,
        doubts: &mut Doubts,
    ) {
        let ends = &self.ends[usize::from(window.matrix.seen.carriage_return)];
        let Bench { tray, classes, scratch, good } = bench;
        for slots in self.slots[..self.screened].chunks(Cell::<W>::IN_BATCH) {
            let cells = Cells::<S, W>::gather(simd, window.bytes, &window.matrix.starts, slots, tray);
            match self.numbers[usize::from(self.muted.has(Remark::Rounded))] {
                Some(number) => number.vouch(cells, ends, self.dressing, classes, good),
                None => cells.fill(good, 0),
            }
            // The cells past the last field pass.
            let (full_words, in_last) = (slots.len() / Cell::<W>::IN_WORD, slots.len() % Cell::<W>::IN_WORD);
            if let Some((last, unused)) = good.0[full_words..cells.words()].split_first_mut() {
                *last |= Cell::<W>::TOP << (in_last * W);
                unused.fill(Cell::<W>::TOP);
            }
            let mut shapes = self.shapes.iter();
            while !cells.all(good) {
                let Some(shape) = shapes.next() else {
                    doubt_the_rest::<W>(slots, good, doubts);
                    break;
                };
                shape.vouch(cells, scratch, good);
            }
        }
    }

    /// Takes note of a field that loads although it was doubted.
    #[inline]
    pub fn learn(&mut self, bytes: &[u8], field: &Field) {
        let Some(end_len) = self.ends[1].len_at(&bytes[field.raw.end..]) else { return };
        let raw = &bytes[field.raw.start..field.raw.end + end_len];
        if raw.len() > self.cell_width {
            self.too_long += usize::from(raw.len() <= WIDEST_CELL);
        } else if self.lessons > 0
            && (!field.escaped || self.rule.nulls.include(&bytes[field.content.clone()], field.quoted))
        {
            self.lessons -= 1;
            self.learn_shape(raw, &bytes[field.content.clone()], field);
        }
    }

    fn learn_shape(&mut self, raw: &[u8], value: &[u8], field: &Field) {
        let Some(free) = self.rule.free_digits(value, field.quoted, self.muted) else {
            self.dressing.learn(&raw[..field.raw.len()], self.quote, &self.rule.kind);
            return;
        };
        let shape = Shape::new(raw, field.content.start - field.raw.start, &free, self.cell_width);
        if self.shapes.len() < MOST_SHAPES && !self.shapes.contains(&shape) {
            self.shapes.push(shape);
        }
    }
}

#[derive(Clone, Copy)]
struct Window<'a> {
    bytes: &'a [u8],
    matrix: &'a Matrix,
}

/// Scratch space that the groups take turns at.
pub struct Bench {
    tray: Tray,
    classes: Classes,
    scratch: Words,
    good: Words,
}

impl Default for Bench {
    fn default() -> Self {
        Self { tray: Tray::default(), classes: Classes::default(), scratch: Words::ZERO, good: Words::ZERO }
    }
}

/// Doubts each of `slots` whose cell is not `good`.
#[inline(always)]
fn doubt_the_rest<const W: usize>(slots: &[u16], good: &Words, doubts: &mut Doubts) {
    let mut words = 0_u64;
    for (i, word) in good.0[..slots.len().div_ceil(Cell::<W>::IN_WORD)].iter().enumerate() {
        words |= u64::from(*word != Cell::<W>::TOP) << i;
    }
    for word in ones(words) {
        for bit in ones(Cell::<W>::TOP & !good.0[word]) {
            slots.get((word * 64 + bit) / W).inspect(|&&slot| doubts.add(usize::from(slot)));
        }
    }
}
