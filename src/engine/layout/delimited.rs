//! The verdict on a record of delimited or fixed-width text.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::{Fields, Verdict, value_fault};
use crate::engine::fault::{Cause, Fault, FaultKind, FileFault};
use crate::engine::plan::{BlankLines, Column, Delimited, FaultOrder, Header};
use crate::engine::remarks::Remarks;
use crate::scan::index::RowShape;
use crate::scan::matrix::Lengths;
use crate::scan::reader::{Field, Reader, Record, SyntaxError};
use crate::value::{Rule, ValueError};

/// A header may have this many names.
pub const MOST_HEADER_NAMES: usize = 100_000;

pub struct DelimitedLayout {
    pub fields: Fields,
    pub format: Delimited,
    pub reader: Reader,
    /// The fields that a short record may not lack, in order.
    required: Vec<usize>,
}

impl DelimitedLayout {
    pub(super) fn new(fields: Fields, format: &Delimited) -> Self {
        let is_required = |&field: &usize| {
            fields.column(field).is_some_and(|column| !column.rule.nullable && !column.pads_with_empty)
        };
        let required = (0..fields.width()).filter(is_required).collect();
        Self { fields, format: format.clone(), reader: Reader::new(&format.syntax), required }
    }

    /// The layout that a header gives, which `reader` has read.
    pub fn by_name(&self, reader: &Reader, bytes: &[u8], header: &Record) -> Result<Arc<Self>, FileFault> {
        let plan = &self.fields.plan;
        if header.broken.is_some()
            || header.count > MOST_HEADER_NAMES
            || header.len() > self.format.max_field_bytes
        {
            return Err(FileFault::UnreadableHeader);
        }
        let case_sensitive = plan.header == Header::Names { case_sensitive: true };
        let key = |name: &str| if case_sensitive { name.to_owned() } else { name.to_uppercase() };
        let columns: HashMap<_, _> =
            plan.targets.iter().map(|&column| (key(&plan.columns[column].name), column)).collect();
        let mut seen = HashSet::new();
        let fields = header.fields.iter().map(|field| {
            let name = String::from_utf8_lossy(&reader.value(bytes, field)).into_owned();
            let column = columns.get(&key(&name)).copied();
            if name.is_empty() {
                return Err(FileFault::EmptyHeaderName);
            }
            seen.replace(name).map_or(Ok(column), |name| Err(FileFault::RepeatedHeaderName(name)))
        });
        let fields = fields.collect::<Result<_, _>>()?;
        if self.format.refuses_more && header.count != plan.targets.len() {
            return Err(FileFault::HeaderWidth { in_file: header.count, in_table: plan.targets.len() });
        }
        Ok(Arc::new(Self::new(Fields::new(plan, fields), &self.format)))
    }

    pub(super) fn can_end_file(&self) -> bool {
        self.width_fault(self.fields.width() + 1)
            .is_some_and(|cause| cause.kind == FaultKind::WiderThanHeader)
    }

    /// Whether a field may end in another separator than its place suggests.
    pub fn is_ragged(&self) -> bool {
        !self.format.refuses_more || !self.format.refuses_fewer || self.format.trailing_delimiter
    }

    /// The records that the index may treat as if they had exactly the right fields.
    pub fn row_shape(&self) -> RowShape {
        let (width, format) = (self.fields.width(), &self.format);
        // The index stands an empty field in for a missing one, so both must come to the same.
        // Padding far more fields than there are would cost more than the exact reader does.
        let is_like_empty = |&field: &usize| {
            self.fields.column(field).is_none_or(|Column { rule, pads_with_empty, .. }| {
                rule.nullable && rule.nulls.include(b"", false) != *pads_with_empty
            })
        };
        let paddable = (width.div_ceil(4)..width).rev().take_while(is_like_empty).count();
        let least = if format.refuses_fewer { width } else { width - paddable };
        RowShape {
            width,
            accepted: least..=if format.refuses_more { width } else { usize::MAX },
            sets_blanks_aside: format.blank_lines != BlankLines::Records,
            has_trailing_delimiter: false,
            lengths: Lengths::None,
        }
    }

    /// Whether an empty last field is one too many tells how a feed ends its rows.
    pub fn learn_shape(&self, shape: &mut RowShape, record: &Record) {
        let format = &self.format;
        if format.trailing_delimiter
            && format.syntax.delimiter.len() == 1
            && record.last_field.is_empty()
            && record.count >= shape.width
        {
            shape.has_trailing_delimiter = record.count > shape.width;
        }
    }

    /// The fault of any well-formed record with `count` fields, other than the first, if the count
    /// alone decides.
    #[inline]
    pub fn sure_width_fault(&self, count: usize) -> Option<Cause> {
        self.width_fault(count)
            .filter(|_| self.format.order == FaultOrder::StructureFirst && !self.format.trailing_delimiter)
    }

    #[inline]
    fn width_fault(&self, count: usize) -> Option<Cause> {
        let (width, format) = (self.fields.width(), &self.format);
        let has_names = matches!(self.fields.plan.header, Header::Names { .. });
        let kind =
            match (has_names, count > width && format.refuses_more, count < width && format.refuses_fewer) {
                (_, false, false) => return None,
                (false, true, _) => FaultKind::TooManyFields,
                (false, false, _) => FaultKind::TooFewFields,
                (true, true, _) => FaultKind::WiderThanHeader,
                (true, false, _) => FaultKind::NarrowerThanHeader,
            };
        // Read from left to right, a short record fails in its last field, which has no end.
        let lacks_delimiter = count < width && format.order == FaultOrder::LeftToRight;
        Some(Cause { field: count.min(width - 1).saturating_sub(usize::from(lacks_delimiter)), kind })
    }

    /// The text of a field, or `None` for NULL.
    #[inline]
    pub fn value<'a>(&self, rule: &Rule, bytes: &'a [u8], field: &Field) -> Option<Cow<'a, [u8]>> {
        if rule.nulls.include(&bytes[field.content.clone()], field.quoted) {
            return None;
        }
        Some(self.reader.value(bytes, field))
            .filter(|value| !(field.escaped && rule.nulls.after_escapes && rule.nulls.has_word(value)))
    }

    pub(super) fn text<'a>(&self, bytes: &'a [u8], content: Range<usize>, quoted: bool) -> Cow<'a, [u8]> {
        let syntax = &self.format.syntax;
        let marks = if quoted {
            [Some(bytes[content.start - 1]), syntax.quoted_escape]
        } else {
            [syntax.bare_escape, None]
        };
        let escaped = bytes[content.clone()].iter().any(|&byte| marks.contains(&Some(byte)));
        self.reader.value(bytes, &Field { raw: content.clone(), content, quoted, escaped })
    }

    /// Whether the field at this position of a record loads.
    #[inline]
    pub fn check_field(&self, position: usize, bytes: &[u8], field: &Field) -> Result<(), Cause> {
        let Some(rule) = self.fields.rule(position) else { return Ok(()) };
        rule.check_value(self.value(rule, bytes, field).as_deref()).map_err(value_fault(position))
    }

    /// The same, with its remarks.
    #[inline]
    pub fn inspect_field(
        &self,
        position: usize,
        bytes: &[u8],
        field: &Field,
        remarks: &mut Remarks,
    ) -> Result<(), Cause> {
        let Some(rule) = self.fields.rule(position) else { return Ok(()) };
        let value = self.value(rule, bytes, field);
        let verdict = rule.check_value(value.as_deref());
        value.inspect(|value| remarks.on_value(self.fields.columns[position], rule, value, verdict));
        verdict.map_err(value_fault(position))
    }

    /// `fault` is the field whose value does not load.
    pub(super) fn remark(&self, bytes: &[u8], record: &Record, fault: Option<usize>, remarks: &mut Remarks) {
        let fields = record.fields.iter().enumerate();
        let Some(fault) = fault else {
            for (position, field) in fields {
                if let Some(rule) = self.fields.rule(position)
                    && let Some(value) = self.value(rule, bytes, field)
                {
                    remarks.on_value(self.fields.columns[position], rule, &value, Ok(()));
                }
            }
            return self.remark_on_record(bytes, record, remarks);
        };
        // The values of a misshapen record may be those of other columns.
        if self.structural_fault(record, false).is_none() {
            let later = fields.skip(fault).filter(|&(position, _)| self.fields.can_grow(position));
            for (position, field) in later {
                self.inspect_field(position, bytes, field, remarks).ok();
            }
        }
    }

    pub(super) fn judge(&self, bytes: &[u8], record: &Record, is_first: bool) -> Verdict {
        match self.format.blank_lines {
            _ if record.is_comment => return Verdict::Gap,
            BlankLines::SkippedRows if record.is_blank() => return Verdict::Skipped,
            BlankLines::Gaps if record.is_blank() => return Verdict::Gap,
            _ => {}
        }
        let fault = |cause: Cause, at: usize, has_value: bool| {
            let field = record.fields.get(cause.field);
            Verdict::Bad(Fault {
                cause,
                record: 0..record.len(),
                at,
                span: field.map_or(at..at, |field| field.raw.clone()),
                content: field.filter(|_| has_value).map(|field| (field.content.clone(), field.quoted)),
                field_count: record.count,
            })
        };
        let structural = self.structural_fault(record, is_first);
        let values_before = match structural {
            None => record.fields.len(),
            Some(_) if self.format.order == FaultOrder::StructureFirst => 0,
            Some((cause, _)) => cause.field + usize::from(cause.kind == FaultKind::TooManyFields),
        };
        for (position, field) in record.fields.iter().enumerate() {
            if let Some(nul) =
                self.forbidden_nul(position, bytes, field).filter(|_| position <= values_before)
            {
                return fault(value_fault(position)(ValueError::Nul), nul, true);
            }
            if position < values_before
                && let Err(cause) = self.check_field(position, bytes, field)
            {
                return fault(cause, field.raw.start, true);
            }
        }
        if let Some((cause, at)) = structural {
            return fault(cause, at, cause.kind == FaultKind::FieldTooLarge);
        }
        let missing = self.required.get(self.required.partition_point(|&field| field < record.count));
        let missing = missing.map(|&field| value_fault(field)(ValueError::Null));
        missing
            .or(self.fields.standing_fault())
            .map_or(Verdict::Good, |cause| fault(cause, record.terminator.start, false))
    }

    #[inline]
    fn forbidden_nul(&self, position: usize, bytes: &[u8], field: &Field) -> Option<usize> {
        let raw = self.format.syntax.minds_nul.then(|| {
            &bytes[field.raw.start..field.raw.end.min(self.format.max_record_bytes).max(field.raw.start)]
        })?;
        let means_null = || {
            self.fields.rule(position).is_some_and(|rule| rule.nulls.has_word(&bytes[field.content.clone()]))
        };
        memchr::memchr(0, raw).filter(|_| !means_null()).map(|at| field.raw.start + at)
    }

    fn structural_fault(&self, record: &Record, is_first: bool) -> Option<(Cause, usize)> {
        let (width, format) = (self.fields.width(), &self.format);
        if let Some(broken) = record.broken {
            let is_already_too_wide = format.refuses_more && broken.field >= width;
            if !is_already_too_wide || broken.error == SyntaxError::UnclosedQuote {
                return Some((
                    Cause { field: broken.field, kind: FaultKind::Syntax(broken.error) },
                    broken.at,
                ));
            }
        }
        if record.terminator.start > format.max_record_bytes {
            return Some((Cause { field: 0, kind: FaultKind::RecordTooLarge }, 0));
        }
        let is_trailing =
            format.trailing_delimiter && record.count == width + 1 && record.last_field.is_empty();
        if let Some(cause) = self.width_fault(record.count - usize::from(is_trailing)) {
            return Some(match cause.kind {
                FaultKind::TooManyFields | FaultKind::TooFewFields if is_first && format.first_row_apart => {
                    (Cause { field: record.count - 1, kind: FaultKind::FirstRowWidth }, record.len())
                }
                FaultKind::TooManyFields | FaultKind::WiderThanHeader => {
                    (cause, record.fields[cause.field].raw.end)
                }
                _ => (cause, record.terminator.clone().last().unwrap_or(record.len())),
            });
        }
        let field = record.fields.iter().position(|field| field.content.len() > format.max_field_bytes)?;
        Some((Cause { field, kind: FaultKind::FieldTooLarge }, record.fields[field].raw.start))
    }
}
