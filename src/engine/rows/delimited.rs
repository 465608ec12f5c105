//! Typed rows from the SIMD index of delimited text.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::Rows;
use crate::column::{Cell, Slots};
use crate::engine::layout::DelimitedLayout;
use crate::scan::fixed::Lines;
use crate::scan::index::{Index, RowShape};
use crate::scan::matrix::{BLOCK, Lengths, MAX_WINDOW, Matrix, PADDING};
use crate::scan::sift::undouble;
use crate::scan::syntax::is_blank;
use crate::{Error, Result};

/// After the index has lost step, windows start this small again, which keeps that linear.
const LEAST_WINDOW: usize = 256;
/// This much stays in the first-level cache while its columns are read, unless it has too few rows.
const USUAL_WINDOW: usize = 24 << 10;
const ENOUGH_ROWS: usize = 64;

impl Rows<'_> {
    /// Takes rows for as long as enough bytes are left for a window.
    pub(super) fn take_windows(
        &mut self,
        level: Level,
        layout: &DelimitedLayout,
        index: &mut Index,
    ) -> Result<()> {
        let (mut shape, mut window) =
            (RowShape { lengths: Lengths::Raw, ..layout.row_shape() }, 16 * LEAST_WINDOW);
        while self.left() > 0 {
            let (start, bytes) = (self.at, &self.segment.bytes[self.at..]);
            let blocks = window
                .min((self.segment.len - start).next_multiple_of(BLOCK))
                .min(bytes.len().saturating_sub(PADDING))
                / BLOCK;
            if blocks == 0 {
                break;
            }
            if self.is_at_mark() {
                self.take_next()?;
                continue;
            }
            index.build(level, &layout.format.syntax, &shape, bytes, blocks);
            let is_in_step = self.take_window(level, layout, index, &mut shape)?;
            window = if is_in_step {
                (2 * window).min(if index.records() < ENOUGH_ROWS {
                    MAX_WINDOW
                } else {
                    window.max(USUAL_WINDOW)
                })
            } else {
                LEAST_WINDOW
            };
            if self.at == start {
                self.take_next()?;
            }
        }
        Ok(())
    }

    /// Takes all the rows of fixed-width text.
    pub(super) fn take_lines(
        &mut self,
        level: Level,
        layout: &DelimitedLayout,
        lines: &mut Lines,
    ) -> Result<()> {
        while self.left() > 0 {
            let (start, bytes, most_rows) =
                (self.at, &self.segment.bytes[self.at..], self.good_ahead() as u64);
            lines.cut(level, &layout.format.syntax, bytes, usize::MAX, most_rows);
            let Lines { text, matrix, edges } = &*lines;
            if matrix.rows == 0 {
                self.take_next()?;
            } else {
                self.convert(level, layout, text, matrix, 0..matrix.rows, true)?;
                self.finish_good(0..matrix.rows, |row| start + edges[row])?;
            }
        }
        Ok(())
    }

    /// Stops, and returns false, at a record that the exact reader ends elsewhere than the index.
    fn take_window(
        &mut self,
        level: Level,
        layout: &DelimitedLayout,
        index: &Index,
        shape: &mut RowShape,
    ) -> Result<bool> {
        let (start, matrix) = (self.at, &index.matrix);
        let bytes = &self.segment.bytes[start..];
        // Bytes that are not UTF-8 load only where they are replaced.
        let replaces = || layout.fields.plan.columns.iter().any(|column| column.rule.replacement.is_some());
        let is_utf8 =
            !matrix.seen.non_ascii || !replaces() || simdutf8::basic::from_utf8(&bytes[..index.end]).is_ok();
        let mut row = 0;
        for irregular in index.irregular.iter().map(Some).chain([None]) {
            let (last, end) = irregular
                .map_or((matrix.rows, index.end), |irregular| (irregular.after_rows, irregular.span.start));
            let start_of = |row: usize| {
                start + if row == last { end } else { usize::from(matrix.starts[row * shape.width]) }
            };
            while row < last && self.left() > 0 {
                let rows = row..last.min(row + self.good_ahead());
                row = rows.end.max(row + 1);
                if rows.is_empty() {
                    self.take_next()?;
                } else {
                    self.convert(level, layout, bytes, matrix, rows.clone(), is_utf8)?;
                    self.finish_good(rows, start_of)?;
                }
            }
            if let Some(irregular) = irregular.filter(|_| self.left() > 0) {
                let is_read = !self.is_at_mark();
                self.take_next()?;
                if is_read {
                    layout.learn_shape(shape, &self.open.record);
                }
                if self.at != start + irregular.span.end {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn convert(
        &mut self,
        level: Level,
        layout: &DelimitedLayout,
        bytes: &[u8],
        matrix: &Matrix,
        rows: Range<usize>,
        is_utf8: bool,
    ) -> Result<()> {
        let (syntax, width) = (&layout.format.syntax, layout.fields.width());
        let quote = syntax.quote.filter(|_| matrix.seen.quote);
        let start_of = |row: usize| usize::from(matrix.starts[row * width]);
        // Most windows hold nothing that could make a field's text differ from its content.
        let may_escape_in_quotes = quote.and(syntax.quoted_escape).is_some_and(|escape| {
            Some(escape) != syntax.bare_escape
                && memchr::memchr(escape, &bytes[start_of(rows.start)..start_of(rows.end)]).is_some()
        });
        let has_escapes = matrix.seen.escape || may_escape_in_quotes;
        let (is_all_plain, may_double) =
            (is_utf8 && !has_escapes && (!syntax.trim || !syntax.widths.is_empty()), matrix.seen.inner_quote);
        let is_unusual = |cell: &Cell| {
            let (content, escape) = (
                &bytes[cell.content.clone()],
                if cell.quoted { syntax.quoted_escape } else { syntax.bare_escape },
            );
            !is_utf8
                || escape.is_some_and(|escape| has_escapes && memchr::memchr(escape, content).is_some())
                || syntax.trim
                    && content.first().into_iter().chain(content.last()).any(|&byte| is_blank(byte))
        };
        for (position, &column) in layout.fields.columns.iter().enumerate() {
            let Some((column, rule)) = column.zip(layout.fields.rule(position)) else { continue };
            if layout.fields.plan.columns[column].is_unread {
                continue;
            }
            let has_quoted_null =
                rule.nulls.words.iter().any(|word| quote.is_some_and(|quote| word.contains(&quote)));
            let exact = |cell: Cell| match (
                &bytes[cell.content.clone()],
                quote.filter(|_| may_double && cell.quoted),
            ) {
                (content, doubled) if (is_all_plain || !is_unusual(&cell)) && !has_quoted_null => {
                    (!rule.nulls.include(content, cell.quoted)).then(|| {
                        let Some(quote) = doubled else { return content.into() };
                        let mut text = vec![0; content.len() + BLOCK];
                        let len =
                            dispatch!(level, simd => undouble(simd, bytes, cell.content, quote, &mut text));
                        text.truncate(len);
                        text.into()
                    })
                }
                _ => layout.value(
                    rule,
                    bytes,
                    &layout.reader.field_at(bytes, usize::from(matrix.starts[cell.slot])),
                ),
            };
            let slots = Slots {
                level,
                bytes,
                matrix,
                first: rows.start * width + position,
                step: width,
                count: rows.len(),
                quote,
                are_raw: true,
                are_walked: false,
                may_double,
                empty_is_null: [false, true].map(|quoted| rule.nulls.include(b"", quoted)),
            };
            self.batch.0[column]
                .extend(&slots, self.scratch, (!is_all_plain).then_some(&is_unusual), exact)
                .map_err(Error::unstorable)?;
        }
        Ok(())
    }
}
