//! Finding the fields that may be NULL, in a column that forbids it and would otherwise vouch for
//! them: `\N` as text, or a date that stands for "none".

use fearless_simd::prelude::*;

use super::cells::{Cell, Cells, Words};
use crate::scan::matrix::Seen;
use crate::scan::syntax::Syntax;
use crate::value::{Empty, Kind, Rule};

#[derive(Clone, Debug)]
pub struct NullWords {
    words: Vec<Vec<u8>>,
    quote: Option<u8>,
    /// Bytes that make a value differ from its raw text, so that anything might follow them.
    disguises: Vec<u8>,
    /// So does a blank, as a value's first byte.
    trims_to_null: bool,
    /// Every word holds the escape byte, so none can occur in a window that has no escape.
    need_escape: bool,
}

impl NullWords {
    /// `None` if the other screens already doubt every NULL.
    pub fn new(syntax: &Syntax, rule: &Rule) -> Option<Self> {
        let passes_as_value = |word: &&Vec<u8>| !word.is_empty() && rule.kind.check(word).is_ok();
        let words: Vec<_> =
            rule.nulls.words.iter().chain(&rule.nulls.bare_words).filter(passes_as_value).cloned().collect();
        let is_text = matches!(rule.kind, Kind::Text(_));
        let trims_to_null =
            syntax.trim && (is_text || !words.is_empty()) || is_text && rule.nulls.empty == Empty::Blank;
        if rule.nullable || words.is_empty() && !trims_to_null {
            return None;
        }
        let has_escape = |word: &Vec<u8>| syntax.bare_escape.is_some_and(|escape| word.contains(&escape));
        Some(Self {
            need_escape: !trims_to_null && words.iter().all(has_escape),
            quote: syntax.quote,
            disguises: [syntax.quote, syntax.quoted_escape, syntax.bare_escape]
                .into_iter()
                .flatten()
                .collect(),
            trims_to_null,
            words,
        })
    }

    pub fn may_occur(&self, seen: Seen) -> bool {
        seen.escape || !self.need_escape
    }

    /// Sets `good` to the verdict "is certainly not NULL", from the first bytes of each value.
    #[inline(always)]
    pub fn vouch<S: Simd, const W: usize>(&self, cells: Cells<S, W>, good: &mut Words) {
        const COMPARED: usize = 4;
        let [mut found, mut starts, mut disguises, mut suspects] = [Words::ZERO; 4];
        if let Some(quote) = self.quote {
            cells.find(&mut found, [quote; 2]);
        }
        cells.each_word(|i| starts.0[i] = Cell::<W>::FIRST + (Cell::<W>::FIRST & found.0[i]));
        for &byte in &self.disguises {
            cells.find(&mut found, [byte; 2]);
            cells.each_word(|i| disguises.0[i] |= found.0[i]);
        }
        if self.trims_to_null {
            cells.find(&mut found, *b" \t");
            cells.each_word(|i| suspects.0[i] = starts.0[i] & found.0[i]);
        }
        for word in &self.words {
            let mut matched = starts;
            for &byte in word.iter().take(COMPARED) {
                cells.find(&mut found, [byte; 2]);
                cells.each_word(|i| {
                    suspects.0[i] |= matched.0[i] & disguises.0[i];
                    matched.0[i] = (matched.0[i] & found.0[i]) << 1;
                });
            }
            cells.each_word(|i| suspects.0[i] |= matched.0[i]);
        }
        cells.each_word(|i| good.0[i] = Cell::<W>::TOP & !Cell::<W>::any(suspects.0[i]));
    }
}
