//! How one file's fields meet the table's columns, and the verdict on a record.
//!
//! Every rule about whole records is here, once, for the exact path and the SIMD path alike.

mod delimited;
mod documents;
mod suspicion;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::fault::{Cause, Fault, FaultKind};
use super::plan::{Column, Fill, Format, Plan};
use super::remarks::{Muted, Remarks};
use crate::scan::boundary::guess_first_record;
use crate::scan::json::stream::Context;
use crate::scan::reader::Record;
use crate::value::{RemarkSet, Rule, ValueError};
pub use delimited::{DelimitedLayout, MOST_HEADER_NAMES};
pub use documents::{DocumentLayout, OpenDocument};

pub enum Verdict {
    Good,
    /// A blank line that has a row number, and is passed over.
    Skipped,
    /// Bytes between rows: white space, a comment, a bracket of an outer array.
    Gap,
    Bad(Fault),
}

/// The exact reader's place in a record, and what it has found there.
#[derive(Default)]
pub struct Open {
    pub record: Record,
    pub document: OpenDocument,
}

impl Open {
    #[inline]
    pub fn clear(&mut self) {
        self.record.clear();
        self.document.clear();
    }
}

/// The columns that a record's fields fill.
pub struct Fields {
    pub plan: Arc<Plan>,
    /// For each field, its column.
    pub columns: Vec<Option<usize>>,
    /// A column that forbids NULL, and that nothing fills.
    unfed: Option<usize>,
}

impl Fields {
    fn new(plan: &Arc<Plan>, columns: Vec<Option<usize>>) -> Self {
        let fed: HashSet<_> = columns.iter().flatten().collect();
        let is_unfed = |(index, column): (usize, &Column)| {
            !column.rule.nullable && column.fill == Fill::Null && !fed.contains(&index)
        };
        Self { plan: plan.clone(), unfed: plan.columns.iter().enumerate().position(is_unfed), columns }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub fn column(&self, field: usize) -> Option<&Column> {
        (*self.columns.get(field)?).map(|column| &self.plan.columns[column])
    }

    #[inline]
    pub fn rule(&self, field: usize) -> Option<&Rule> {
        self.column(field).map(|column| &column.rule)
    }

    /// One for each field.
    pub fn rules(&self) -> Vec<Option<&Rule>> {
        (0..self.width()).map(|field| self.rule(field)).collect()
    }

    /// For each field, the remarks that are muted.
    pub fn muted(&self, muted: &Muted) -> Vec<RemarkSet> {
        self.columns.iter().map(|&column| column.map_or(RemarkSet::ALL, |_| muted.of(column))).collect()
    }

    /// Whether a field is still of interest once its record has a fault.
    #[inline]
    pub fn can_grow(&self, field: usize) -> bool {
        self.rule(field).is_some_and(Rule::can_grow)
    }

    pub fn column_at_fault(&self, cause: Cause) -> Option<&Column> {
        match cause.kind {
            FaultKind::Unfed => self.unfed.map(|column| &self.plan.columns[column]),
            FaultKind::Json(_) | FaultKind::WrongRoot | FaultKind::RecordTooLarge => None,
            _ => self.column(cause.field),
        }
    }

    /// The fault of a record whose fields all load.
    #[inline]
    pub fn standing_fault(&self) -> Option<Cause> {
        self.unfed.map(|_| Cause { field: self.width(), kind: FaultKind::Unfed })
    }
}

fn value_fault(field: usize) -> impl Fn(ValueError) -> Cause {
    move |error| Cause { field, kind: FaultKind::Value(error) }
}

/// A layout of either kind. Its methods are the exact path.
#[derive(Clone)]
pub enum Layout {
    Delimited(Arc<DelimitedLayout>),
    Json(Arc<DocumentLayout>),
}

impl Layout {
    pub fn by_position(plan: &Arc<Plan>) -> Self {
        let fields = Fields::new(plan, plan.targets.iter().copied().map(Some).collect());
        match &plan.format {
            Format::Delimited(format) => Self::Delimited(Arc::new(DelimitedLayout::new(fields, format))),
            Format::Json(format) => Self::Json(Arc::new(DocumentLayout::new(fields, format))),
        }
    }

    #[inline]
    pub fn fields(&self) -> &Fields {
        match self {
            Self::Delimited(layout) => &layout.fields,
            Self::Json(layout) => &layout.fields,
        }
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.fields().columns == other.fields().columns
    }

    /// Whether a fault can end the load of the file.
    pub fn can_end_file(&self) -> bool {
        matches!(self, Self::Delimited(layout) if layout.can_end_file())
    }

    /// Where a record probably starts in bytes that were cut anywhere.
    pub fn guess_first_record(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Delimited(layout) => guess_first_record(&layout.reader, bytes),
            Self::Json(layout) => layout.format.framing.guess_first_end(bytes),
        }
    }

    /// The context that a later record probably has, given that of an earlier one.
    pub fn likely_context(&self, earlier: Context) -> Context {
        Context { after_document: matches!(self, Self::Json(_)), ..earlier }
    }

    /// Goes on reading the record that starts `bytes`. Once it is complete, returns its length and
    /// moves `context` past it. `last` means that no input follows.
    #[inline]
    pub fn read(&self, bytes: &[u8], last: bool, context: &mut Context, open: &mut Open) -> Option<usize> {
        match self {
            Self::Delimited(layout) => layout
                .reader
                .read(bytes, last, layout.fields.width(), &mut open.record)
                .then(|| open.record.len()),
            Self::Json(layout) => layout.read(bytes, last, context, &mut open.document),
        }
    }

    /// The verdict on the record that has just been read.
    #[inline]
    pub fn judge(&self, bytes: &[u8], open: &Open, is_first: bool) -> Verdict {
        match self {
            Self::Delimited(layout) => layout.judge(bytes, &open.record, is_first),
            Self::Json(layout) => layout.judge(bytes, &open.document),
        }
    }

    /// Makes the remarks on the record that has just been judged, which starts at `offset`.
    #[inline]
    pub fn remark(&self, bytes: &[u8], open: &Open, verdict: &Verdict, offset: usize, remarks: &mut Remarks) {
        let fault = match verdict {
            Verdict::Good => None,
            Verdict::Bad(fault) if !fault.cause.kind.is_structural() => Some(fault.cause.field),
            _ => return,
        };
        match self {
            Self::Delimited(layout) => layout.remark(bytes, &open.record, fault, remarks),
            Self::Json(layout) => layout.remark(bytes, &open.document, fault, offset, remarks),
        }
        remarks.settle(fault.is_none(), offset);
    }

    /// A whole record without its terminator, or a document without what stands before it.
    pub fn body(&self, record: &[u8], context: Context) -> Range<usize> {
        match self {
            Self::Json(layout) => {
                let start = layout.format.framing.lead(record, context);
                start..start + record[start..].trim_ascii_end().len()
            }
            Self::Delimited(layout) => 0..record.len() - layout.format.syntax.terminator.len_at_end(record),
        }
    }

    /// The text of a field's content, or of the start of it.
    pub fn text<'a>(&self, bytes: &'a [u8], content: Range<usize>, quoted: bool) -> Cow<'a, [u8]> {
        match self {
            Self::Delimited(layout) => layout.text(bytes, content, quoted),
            Self::Json(_) => documents::text(bytes, content, quoted),
        }
    }
}
