//! The SIMD column pass: finding the few fields of a window that need the exact converter.
//!
//! A screen never rejects a value. It proves that most values load and deserve no remark, several
//! fields a step, and leaves the rest in [`Doubts`]. So an unusual value slows only itself, and the rules stay in
//! [`crate::value`].
//!
//! - [`lengths`] covers text, in file order.
//! - [`number`] covers plain numbers.
//! - [`shape`] covers dates, times, booleans and NULLs, by patterns learned from values that the
//!   exact converter accepted.
//! - [`documents`] covers JSON in a field.
//! - [`null_words`] finds possible NULLs in columns that forbid them.

mod cells;
mod documents;
mod doubts;
mod group;
mod lengths;
mod null_words;
mod number;
mod shape;

use fearless_simd::{Level, dispatch, prelude::*};

use crate::scan::matrix::{Lengths, Matrix};
use crate::scan::reader::Field;
use crate::scan::syntax::Syntax;
use crate::value::{RemarkSet, Rule};
use documents::DocumentScreen;
pub use doubts::Doubts;
use group::{Bench, Group};
use lengths::LengthScreen;

/// Up to this many columns, a window has rows enough to screen each column by itself.
const NARROW_TABLE: usize = 32;

/// What the rows of a matrix are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Records {
    /// Delimited, with a field for each rule.
    Regular,
    /// Delimited, perhaps with more or fewer.
    Ragged,
    /// Lines that were cut into fields, whose lengths are exact.
    Cut,
    /// Values picked out of JSON, in any order, whose lengths are exact.
    Documents,
}

/// The screens for one arrangement of columns, with all that they have learned.
pub struct Screen {
    lengths: LengthScreen,
    documents: Option<DocumentScreen>,
    groups: Vec<Group>,
    bench: Box<Bench>,
    /// For each field of a record, its group.
    group_of: Vec<Option<usize>>,
}

impl Screen {
    /// `rules` has one entry for each field; a field with none is not loaded.
    pub fn new(syntax: &Syntax, rules: &[Option<&Rule>], records: Records) -> Self {
        let (width, ragged) = (rules.len(), matches!(records, Records::Ragged | Records::Documents));
        let documents = DocumentScreen::new(syntax, rules).filter(|_| records != Records::Documents);
        let mut groups: Vec<Group> = Vec::new();
        let mut group_of = Vec::with_capacity(width);
        for (field, rule) in rules.iter().enumerate() {
            let is_last = field + 1 == width;
            let is_document = documents.as_ref().is_some_and(|documents| documents.covers(field));
            let group = rule.filter(|_| !is_document).and_then(|rule| {
                let shared = (width > NARROW_TABLE && !is_last)
                    .then(|| groups.iter().position(|group| group.rule() == rule));
                shared.flatten().or_else(|| {
                    groups.push(Group::new(syntax, rule, width, is_last, ragged)?);
                    Some(groups.len() - 1)
                })
            });
            if let Some(group) = group {
                groups[group].add_field(field);
            }
            group_of.push(group);
        }
        let mut lengths = LengthScreen::new(syntax, rules, ragged);
        if documents.is_some() || matches!(records, Records::Cut | Records::Documents) {
            lengths.make_exact();
        }
        Self { lengths, documents, groups, bench: Box::default(), group_of }
    }

    /// Lets values pass whose remarks are in their field's set.
    pub fn mute(&mut self, muted: &[RemarkSet]) {
        self.lengths.mute(muted);
        self.groups.iter_mut().for_each(|group| group.mute(muted));
    }

    /// What the next window's index must know of lengths.
    pub fn lengths_wanted(&mut self) -> Lengths {
        if self.documents.is_some() { Lengths::Exact } else { self.lengths.wanted() }
    }

    /// Sets `doubts` to the slots of the matrix whose values may not load.
    pub fn run(&mut self, level: Level, bytes: &[u8], matrix: &Matrix, doubts: &mut Doubts) {
        dispatch!(level, simd => self.run_simd(simd, bytes, matrix, doubts));
    }

    #[inline(always)]
    fn run_simd<S: Simd>(&mut self, simd: S, bytes: &[u8], matrix: &Matrix, doubts: &mut Doubts) {
        let slots = matrix.rows * self.group_of.len();
        doubts.reset(slots);
        self.lengths.run(simd, bytes, matrix, doubts);
        for group in &mut self.groups {
            group.run(simd, bytes, matrix, &mut self.bench, doubts);
        }
        if let Some(documents) = &mut self.documents {
            simd.vectorize(
                #[inline(always)]
                || documents.run(simd, bytes, matrix, doubts),
            );
        }
    }

    /// Takes note of a doubted field that turned out to load. `bytes` starts where its spans do.
    #[inline]
    pub fn learn(&mut self, position: usize, bytes: &[u8], field: &Field) {
        match self.group_of[position].map(|group| &mut self.groups[group]) {
            Some(group) if !group.holds_text() => group.learn(bytes, field),
            _ => self.lengths.learn(),
        }
    }
}

/// Separators and quotes are whole characters, so valid records hold only valid fields.
pub fn doubt_invalid_utf8(records: &[u8], starts: &[u16], doubts: &mut Doubts) {
    if simdutf8::basic::from_utf8(records).is_ok() {
        return;
    }
    let (mut at, mut fields_before) = (0, 0);
    while let Err(error) = simdutf8::compat::from_utf8(&records[at..]) {
        at += error.valid_up_to();
        fields_before += starts[fields_before..].partition_point(|&start| usize::from(start) <= at);
        if let Some(slot) = fields_before.checked_sub(1) {
            doubts.add(slot);
        }
        at = starts.get(fields_before).map_or(records.len(), |&next| usize::from(next));
    }
}
