//! The typed values of the valid fields of a rejected record.

use std::sync::Arc;

use crate::column::{Batch, Unstorable};
use crate::engine::Plan;
use crate::engine::layout::{DelimitedLayout, Layout, MOST_HEADER_NAMES, Open, Verdict};
use crate::engine::plan::Header;
use crate::engine::position::count_line_feeds;
use crate::scan::json::stream::Context;
use crate::scan::reader::{Reader, Record};
use crate::scan::syntax::Syntax;
use crate::source::BYTE_ORDER_MARK;
use crate::value::Kind;

/// What is known of a record beside its values.
pub struct PartialRow {
    /// For each column of the table, whether the record gives it a valid value or NULL.
    pub is_valid: Vec<bool>,
    /// The further lines that a broken quote has joined to the record. Each may be a row of its own.
    pub swallowed_lines: u64,
}

/// Reads single records of one file.
pub struct RecordReader {
    layout: Layout,
    open: Open,
}

impl RecordReader {
    /// Returns `None` if `plan` matches columns by name, and `header` is not valid for it.
    pub fn new(plan: &Arc<Plan>, header: &[u8]) -> Option<Self> {
        let mut layout = Layout::by_position(plan);
        if let (Header::Names { .. }, Layout::Delimited(delimited)) = (plan.header, &layout) {
            let header = header.strip_prefix(BYTE_ORDER_MARK).unwrap_or(header);
            let reader = Reader::new(&Syntax { bare_escape: None, ..delimited.format.syntax.clone() });
            let mut names = Record::default();
            reader.read(header, true, MOST_HEADER_NAMES, &mut names);
            layout = Layout::Delimited(delimited.by_name(&reader, header, &names).ok()?);
        }
        Some(Self { layout, open: Open::default() })
    }

    pub fn get_plan(&self) -> &Plan {
        &self.layout.fields().plan
    }

    /// Parses `record`, and returns whether all of it is one row that loads.
    pub fn parse(&mut self, record: &[u8]) -> bool {
        self.open.clear();
        let mut context = self.layout.likely_context(Context::default());
        let len = self.layout.read(record, true, &mut context, &mut self.open);
        len.is_some_and(|len| record[len..].trim_ascii().is_empty())
            && matches!(self.layout.judge(record, &self.open, false), Verdict::Good)
    }

    /// Appends a row for `record` to `batch`, with NULL for each value that is not valid. `key` has the names
    /// of the table's key columns.
    pub fn read(
        &mut self,
        record: &[u8],
        key: &[String],
        batch: &mut Batch,
    ) -> Result<PartialRow, Unstorable> {
        self.parse(record);
        let (fields, parsed) = (self.layout.fields(), &self.open.record);
        let mut row = PartialRow { is_valid: vec![false; fields.plan.columns.len()], swallowed_lines: 0 };
        for (position, &column) in fields.columns.iter().enumerate() {
            let Some((column, rule)) = column.zip(fields.rule(position)) else { continue };
            match &self.layout {
                Layout::Json(layout) => {
                    // An absent key can be a part of the fault, so only a value that is present counts.
                    let token = self.open.document.token(layout, position);
                    if token.is_some() && layout.check_token(position, record, token).is_ok() {
                        layout.push_token(rule, record, token, &mut batch.0[column])?;
                        row.is_valid[column] = true;
                    }
                }
                Layout::Delimited(layout) => {
                    let field = match parsed.fields.get(position) {
                        field if is_aligned(layout, parsed) => field.cloned(),
                        _ if position != choose_edge_position(layout, key) => None,
                        field if position == 0 => {
                            field.cloned().filter(|_| parsed.broken.is_none_or(|broken| broken.field > 0))
                        }
                        _ if parsed.broken.is_some() => None,
                        _ => Some(layout.reader.field_at(record, parsed.last_field.start)),
                    };
                    if let Some(field) =
                        field.filter(|field| layout.check_field(position, record, field).is_ok())
                    {
                        batch.0[column].push(layout.value(rule, record, &field).as_deref())?;
                        row.is_valid[column] = true;
                    }
                }
            }
        }
        for (values, _) in batch.0.iter_mut().zip(&row.is_valid).filter(|(_, is_valid)| !**is_valid) {
            values.push_null();
        }
        if parsed.broken.is_some() {
            row.swallowed_lines = count_line_feeds(record.trim_ascii_end());
        }
        Ok(row)
    }
}

/// Returns whether each field of `record` is at the position of its column.
fn is_aligned(layout: &DelimitedLayout, record: &Record) -> bool {
    let (width, format) = (layout.fields.width(), &layout.format);
    let has_trailing_delimiter = record.count == width + 1 && record.last_field.is_empty();
    record.broken.is_none()
        && (record.count == width
            || has_trailing_delimiter
            || record.count > width && !format.refuses_more
            || record.count < width && !format.refuses_fewer)
}

/// In a misaligned record, only the first and the last field are in place. A stray delimiter can have cut either
/// if it is text, so this returns the first unless it is text outside the key and the last is not text.
fn choose_edge_position(layout: &DelimitedLayout, key: &[String]) -> usize {
    let last = layout.fields.width() - 1;
    let is_free_text = |position| {
        let column = layout.fields.column(position);
        column.is_none_or(|column| matches!(column.rule.kind, Kind::Text(_)) && !key.contains(&column.name))
    };
    let is_delimited = !layout.format.syntax.delimiter.is_empty();
    if is_delimited && is_free_text(0) && !is_free_text(last) { last } else { 0 }
}
