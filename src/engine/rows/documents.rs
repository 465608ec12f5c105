//! Typed rows from the walker's matrix of JSON values.

use fearless_simd::Level;

use super::Rows;
use crate::column::{Cell, Slots};
use crate::engine::checker::Task;
use crate::engine::document_index::{DocumentIndex, value_in};
use crate::engine::remarks::Muted;
use crate::scan::json::TokenKind;
use crate::{Error, Result};

impl Rows<'_> {
    pub(super) fn take_documents(&mut self, level: Level, index: &mut DocumentIndex) -> Result<()> {
        while self.left() > 0 {
            let (start, bytes, context) = (self.at, &self.segment.bytes[self.at..], self.context);
            let until = self
                .marks
                .first()
                .map_or(self.segment.len, |mark| mark.offset as usize)
                .saturating_sub(start);
            let most_rows = if DocumentIndex::can_start(context) { self.good_ahead() as u64 } else { 0 };
            index.walk(
                level,
                Task {
                    bytes,
                    last: false,
                    until,
                    most_rows,
                    context,
                    marks_all: false,
                    muted: &Muted::default(),
                },
            );
            let DocumentIndex { layout, matrix, edges, escaped, .. } = &*index;
            if matrix.rows == 0 {
                self.take_next()?;
                continue;
            }
            let is_unusual = |cell: &Cell| {
                !cell.quoted
                    || layout.format.trim
                    || !escaped.is_empty() && memchr::memchr(b'\\', &bytes[cell.content.clone()]).is_some()
            };
            let width = layout.fields.width();
            for (position, &column) in layout.fields.columns.iter().enumerate() {
                let Some((column, rule)) = column.zip(layout.fields.rule(position)) else { continue };
                let values = &mut self.batch.0[column];
                let mut tokens =
                    (0..matrix.rows).map(|row| value_in(matrix, bytes, row * width + position).1);
                if rule.get_json_number_cast().is_some()
                    && tokens.clone().flatten().any(|token| token.kind == TokenKind::Number)
                {
                    tokens
                        .try_for_each(|token| layout.push_token(rule, bytes, token.as_ref(), values))
                        .map_err(Error::unstorable)?;
                    continue;
                }
                let exact =
                    |cell: Cell| layout.stored(rule, bytes, value_in(matrix, bytes, cell.slot).1.as_ref());
                let slots = Slots {
                    level,
                    bytes,
                    matrix,
                    first: position,
                    step: width,
                    count: matrix.rows,
                    quote: Some(b'"'),
                    are_raw: false,
                    are_walked: true,
                    may_double: false,
                    empty_is_null: [false; 2],
                };
                values.extend(&slots, self.scratch, Some(&is_unusual), exact).map_err(Error::unstorable)?;
            }
            self.finish_good(0..matrix.rows, |row| start + edges[row])?;
        }
        Ok(())
    }
}
