//! A parcel's records as typed rows.
//!
//! The check has marked every record that does not load, so this finds the fields of the others
//! again, with the same index, and converts them a column at a time.

mod delimited;
mod documents;
pub mod partial;

use std::cell::OnceCell;
use std::ops::Range;

use arrow_array::RecordBatch;

use serde::{Deserialize, Serialize};

use super::Plan;
use super::document_index::DocumentIndex;
use super::layout::{Layout, Open};
use super::plan::Fill;
use super::position::count_line_feeds;
use super::segment::{Content, Parcel, Segment};
use super::tally::{Aside, Mark};
use crate::column::{Batch, Scratch, Values};
use crate::scan::fixed::Lines;
use crate::scan::index::Index;
use crate::scan::json::stream::Context;
use crate::value::decimal::{Decimal, Excess};
use crate::value::text::Text;
use crate::value::{Kind, Nulls, Rule};
use crate::{Error, Result};

/// A batch of this many values stays in the processor's cache until it is written.
const BATCH_CELLS: usize = 1 << 16;
const LEAST_BATCH_ROWS: usize = 1024;

pub const ERROR_COLUMNS: [&str; 3] = ["__mo_file_line", "__mo_error_message", "__mo_error_text"];

/// What the rows have beside the table's own values.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extras {
    /// Bad records are rows too, and every row has the [`ERROR_COLUMNS`].
    pub error_columns: bool,
    /// Sequences go on after this many rows.
    pub earlier_rows: u64,
}

impl Extras {
    pub fn empty_batch(self, plan: &Plan) -> Batch {
        let text = Kind::Text(Text::characters(usize::MAX, false));
        let kinds = [Kind::Decimal(Decimal::integer(64, true, Excess::Refuse)), text.clone(), text];
        let rule = |kind| Rule {
            replacement: Some(char::REPLACEMENT_CHARACTER),
            ..Rule::new(kind, true, Nulls::default())
        };
        let errors = ERROR_COLUMNS
            .into_iter()
            .zip(kinds)
            .filter(|_| self.error_columns)
            .map(|(name, kind)| Values::new(name, &rule(kind)));
        Batch(
            plan.columns.iter().map(|column| Values::new(&column.name, &column.rule)).chain(errors).collect(),
        )
    }
}

impl Plan {
    /// The columns that are read, as Arrow.
    pub fn to_arrow(&self, mut batch: Batch) -> Result<RecordBatch> {
        let mut columns = self.columns.iter();
        batch.0.retain(|_| columns.next().is_none_or(|column| !column.is_unread));
        batch.into_arrow().map_err(Error::unstorable)
    }
}

impl Parcel<'_> {
    /// Passes on the rows that are kept, in order.
    pub fn batches(&self, extras: Extras, take: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let batch = extras.empty_batch(&self.job.plan);
        // Batches are of about equal size, so that the last is not tiny. A window's rows may come on top.
        let rows = self.segments.iter().map(Segment::rows_in_reach).sum::<u64>() as usize;
        let batch_rows =
            rows.div_ceil((rows / LEAST_BATCH_ROWS.max(BATCH_CELLS / batch.0.len().max(1))).max(1));
        let mut batch = batch.with_room(room_for(batch_rows));
        let (mut index, mut lines, mut documents, mut open) = (None, None, None, Open::default());
        let mut scratch = Scratch::default();
        for segment in &self.segments {
            if !matches!(segment.content, Content::Records | Content::Faulty(_))
                || segment.rows_in_reach() == 0
            {
                continue;
            }
            let mut is_fed = vec![false; self.job.plan.columns.len()];
            segment.layout.fields().columns.iter().flatten().for_each(|&column| is_fed[column] = true);
            let mut errors = Vec::new();
            segment.findings(
                self.job,
                segment.rejected().filter(|_| extras.error_columns),
                |_, finding| {
                    errors.push(self.job.word(finding).error);
                    Ok(())
                },
            )?;
            let mut rows = Rows {
                parcel: self,
                segment,
                extras,
                batch: &mut batch,
                take,
                batch_rows,
                unfed: (0..is_fed.len()).filter(|&column| !is_fed[column]).collect(),
                at: 0,
                row: 0,
                kept: segment.kept_before,
                context: segment.context,
                marks: &segment.marks,
                errors: errors.into_iter(),
                line: (0, segment.position.line),
                open: &mut open,
                scratch: &mut scratch,
            };
            match (self.job.simd.0.filter(|_| segment.rows_in_reach() > 1), &segment.layout) {
                (Some(level), Layout::Delimited(layout))
                    if crate::scan::index::supports(&layout.format.syntax) =>
                {
                    rows.take_windows(level, layout, index.get_or_insert_with(Index::new))?;
                }
                (Some(level), Layout::Delimited(layout))
                    if Lines::supports(&layout.format.syntax, layout.fields.width()) =>
                {
                    rows.take_lines(level, layout, lines.get_or_insert_with(Lines::new))?;
                }
                (Some(level), Layout::Json(layout)) if DocumentIndex::supports(layout) => {
                    rows.take_documents(level, documents.get_or_insert_with(|| DocumentIndex::new(layout)))?;
                }
                _ => {}
            }
            while rows.left() > 0 {
                rows.take_next()?;
            }
        }
        if batch.rows() > 0 { take(batch) } else { Ok(()) }
    }
}

/// The place in one segment, and the batch that its rows go to.
struct Rows<'a> {
    parcel: &'a Parcel<'a>,
    segment: &'a Segment,
    extras: Extras,
    batch: &'a mut Batch,
    take: &'a mut dyn FnMut(Batch) -> Result<()>,
    batch_rows: usize,
    /// The columns that no field fills.
    unfed: Vec<usize>,
    at: usize,
    /// Rows that are passed in the segment, and good ones in the statement.
    row: u64,
    kept: u64,
    context: Context,
    /// Those that are yet to come, and the messages of the rejects among them.
    marks: &'a [Mark],
    errors: std::vec::IntoIter<String>,
    /// An offset, and its line.
    line: (usize, u64),
    open: &'a mut Open,
    scratch: &'a mut Scratch,
}

impl Rows<'_> {
    /// Rows that are yet to be passed.
    fn left(&self) -> u64 {
        self.segment.rows_in_reach() - self.row
    }

    fn is_at_mark(&self) -> bool {
        self.marks.first().is_some_and(|mark| mark.offset as usize == self.at)
    }

    /// Good rows before the next mark.
    fn good_ahead(&self) -> usize {
        self.marks
            .first()
            .map_or(u64::MAX, |mark| u64::from(mark.row).saturating_sub(self.row))
            .min(self.left()) as usize
    }

    /// Takes whatever comes next, on the exact path.
    fn take_next(&mut self) -> Result<()> {
        let (layout, bytes, start) = (&self.segment.layout, &self.segment.bytes[self.at..], self.at);
        if let Some((mark, later)) = self.marks.split_first().filter(|_| self.is_at_mark()) {
            if mark.aside == Aside::Rejected && self.extras.error_columns {
                let body = layout.body(&bytes[..mark.len], mark.context);
                let columns = self.batch.0.len() - ERROR_COLUMNS.len();
                self.batch.0[..columns].iter_mut().for_each(Values::push_null);
                let error = self.errors.next().unwrap_or_default();
                let line = self.line_at(start + body.start);
                self.push_error_columns(line, Some((error.as_bytes(), &bytes[body])))?;
            }
            if mark.aside == Aside::Gap && matches!(layout, Layout::Json(_)) {
                self.open.clear();
                layout.read(bytes, true, &mut self.context, self.open);
            } else {
                self.context.after_document = true;
            }
            (self.marks, self.at, self.row) =
                (later, start + mark.len, self.row + u64::from(mark.aside != Aside::Gap));
            return self.pass_on_if_full();
        }
        self.open.clear();
        let len = layout
            .read(bytes, true, &mut self.context, self.open)
            .filter(|&len| len > 0 && start + len <= self.segment.len);
        let len = len.ok_or_else(|| {
            Error::Internal(format!("two readings of row {} differ", self.segment.rows.start + self.row + 1))
        })?;
        let fields = layout.fields();
        for (position, index) in
            fields.columns.iter().enumerate().filter_map(|(position, column)| Some((position, (*column)?)))
        {
            let column = &fields.plan.columns[index];
            let values = &mut self.batch.0[index];
            let pushed = match (layout, self.open.record.fields.get(position)) {
                (Layout::Json(layout), _) => {
                    layout.push_token(&column.rule, bytes, self.open.document.token(layout, position), values)
                }
                (Layout::Delimited(layout), Some(field)) => {
                    values.push(layout.value(&column.rule, bytes, field).as_deref())
                }
                (Layout::Delimited(_), None) => values.push(column.pads_with_empty.then_some(b"")),
            };
            pushed.map_err(Error::unstorable)?;
        }
        self.finish_good(0..1, |row| start + row * len)
    }

    /// Completes adjacent good rows whose fields are in the batch. `start_of` also gives their end.
    fn finish_good(&mut self, rows: Range<usize>, start_of: impl Fn(usize) -> usize) -> Result<()> {
        let (job, count) = (self.parcel.job, rows.len() as u64);
        for &index in &self.unfed {
            let (column, values) = (&job.plan.columns[index], &mut self.batch.0[index]);
            let modified = OnceCell::new();
            for offset in 0..count {
                let number = |number: i128| (number.to_string().into(), &column.rule.kind);
                let (text, kind): (std::borrow::Cow<str>, _) = match &column.fill {
                    Fill::Null => {
                        values.push_null();
                        continue;
                    }
                    Fill::Literal(text, kind) => (text.into(), kind),
                    &Fill::Sequence { start, step } => number(
                        i128::from(start)
                            + i128::from(step) * i128::from(self.extras.earlier_rows + self.kept + offset),
                    ),
                    Fill::RowNumber => number((self.segment.rows.start + self.row + offset + 1).into()),
                    Fill::FileName => {
                        ((&job.entries[self.segment.file].name.in_rejects).into(), &column.rule.kind)
                    }
                    Fill::FileModified(kind) => {
                        let time =
                            || job.entries[self.segment.file].modified().strftime("%F %T%:z").to_string();
                        (modified.get_or_init(time).into(), kind)
                    }
                    Fill::Unknown(what) => {
                        return Err(Error::Usage(format!(
                            "loadgate cannot work out {what}, which fills column {}",
                            column.name
                        )));
                    }
                };
                let unfit = |_| {
                    Error::Usage(format!(
                        "column {} is to be filled with '{text}', which is not a {}",
                        column.name, column.type_name
                    ))
                };
                values.push_as(kind, text.as_bytes()).map_err(unfit)?;
            }
        }
        if self.extras.error_columns {
            self.number_good(rows.clone(), &start_of)?;
        }
        (self.at, self.row, self.kept) = (start_of(rows.end), self.row + count, self.kept + count);
        self.pass_on_if_full()
    }

    fn number_good(&mut self, rows: Range<usize>, start_of: impl Fn(usize) -> usize) -> Result<()> {
        let (segment, span) = (self.segment, start_of(rows.start)..start_of(rows.end));
        // Where each row is one line, one count serves them all.
        let are_lines = count_line_feeds(&segment.bytes[span.clone()]) == rows.len() as u64
            && rows.clone().all(|row| segment.bytes[start_of(row + 1) - 1] == b'\n');
        if are_lines {
            let first = self.line_at(span.start);
            self.line = (span.end, first + rows.len() as u64);
            return (first..self.line.1).try_for_each(|line| self.push_error_columns(line, None));
        }
        for record in rows.map(|row| start_of(row)..start_of(row + 1)) {
            let line =
                self.line_at(record.start + segment.layout.body(&segment.bytes[record], self.context).start);
            self.push_error_columns(line, None)?;
        }
        Ok(())
    }

    fn line_at(&mut self, offset: usize) -> u64 {
        self.line = (offset, self.line.1 + count_line_feeds(&self.segment.bytes[self.line.0..offset]));
        self.line.1
    }

    #[inline]
    fn push_error_columns(&mut self, line: u64, error: Option<(&[u8], &[u8])>) -> Result<()> {
        if let [.., lines, messages, records] = &mut self.batch.0[..] {
            let (message, record) = error.unzip();
            lines.push_count(line).map_err(Error::unstorable)?;
            messages.push(message).map_err(Error::unstorable)?;
            records.push(record).map_err(Error::unstorable)?;
        }
        Ok(())
    }

    fn pass_on_if_full(&mut self) -> Result<()> {
        if self.batch.rows() < self.batch_rows {
            Ok(())
        } else {
            (self.take)(self.batch.take(room_for(self.batch_rows)))
        }
    }
}

fn room_for(rows: usize) -> usize {
    rows + rows / 8
}
