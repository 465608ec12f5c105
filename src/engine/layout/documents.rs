//! The verdict on a JSON document.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Fields, Verdict, value_fault};
use crate::column::{Unstorable, Values};
use crate::engine::fault::{Cause, Fault, FaultKind};
use crate::engine::plan::{Documents, Mapping};
use crate::engine::remarks::{Remarks, Topic};
use crate::scan::json::paths::{Found, Paths, Step};
use crate::scan::json::stream::{Content, Context, Item, Progress};
use crate::scan::json::{Token, TokenKind, decimal_text, has_unpaired_surrogate, minified, unescape};
use crate::value::temporal::Temporal;
use crate::value::{Extent, Kind, Remark, Rule, ValueError};

pub struct DocumentLayout {
    pub fields: Fields,
    pub format: Documents,
    pub paths: Arc<Paths>,
}

#[derive(Default)]
pub struct OpenDocument {
    progress: Progress,
    found: Found,
    item: Option<Item>,
}

impl OpenDocument {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.progress.clear();
    }

    /// The value that fills a field of the document that has been read.
    pub fn token(&self, layout: &DocumentLayout, position: usize) -> Option<&Token> {
        match &self.item.as_ref()?.content {
            // A hole between two commas has no tokens but its root.
            Content::Document(root) if layout.format.mapping == Mapping::Whole => Some(root),
            _ => self.found.values[position].as_ref(),
        }
    }
}

impl DocumentLayout {
    pub(super) fn new(fields: Fields, format: &Documents) -> Self {
        let each =
            |step: &dyn Fn(usize) -> Step| (0..fields.width()).map(|field| vec![step(field)]).collect();
        let paths = match &format.mapping {
            Mapping::Whole => vec![Vec::new()],
            Mapping::Keys { .. } => {
                each(&|field| Step::Key(fields.column(field).map_or_default(|column| column.name.clone())))
            }
            Mapping::Elements => each(&Step::Element),
            Mapping::Paths(paths) => paths.clone(),
        };
        let folds_case = matches!(format.mapping, Mapping::Keys { case_sensitive: false, .. });
        Self { paths: Arc::new(Paths::new(&paths, folds_case)), fields, format: format.clone() }
    }

    pub(super) fn read(
        &self,
        bytes: &[u8],
        last: bool,
        context: &mut Context,
        open: &mut OpenDocument,
    ) -> Option<usize> {
        let OpenDocument { progress, found, item } = open;
        found.clear(self.fields.width());
        *item = self
            .format
            .framing
            .read(bytes, last, context, progress, |token| found.visit(&self.paths, bytes, token));
        item.as_ref().map(|item| item.len)
    }

    /// Whether a document that starts with this byte is of the kind that holds a row.
    #[inline]
    pub fn holds_row(&self, first: u8) -> bool {
        match self.format.mapping {
            Mapping::Whole => true,
            Mapping::Keys { .. } => first == b'{',
            Mapping::Elements => first == b'[',
            Mapping::Paths(_) => first == b'{' || first == b'[',
        }
    }

    pub(super) fn judge(&self, bytes: &[u8], open: &OpenDocument) -> Verdict {
        let Some(Item { len, start, content }) = &open.item else { return Verdict::Gap };
        let (start, found) = (*start, &open.found);
        let fault = |cause, at, span| Fault {
            cause,
            record: start..*len,
            at,
            span,
            content: None,
            field_count: found.members,
        };
        match content {
            Content::Gap => return Verdict::Gap,
            Content::Broken(error) => {
                let cause = Cause { field: 0, kind: FaultKind::Json(error.kind) };
                return Verdict::Bad(fault(cause, error.span.end, error.span.clone()));
            }
            Content::Document(_) => {}
        }
        let of_document = |cause| Verdict::Bad(fault(cause, start, start..start));
        if let Some(cause) = self.shape_fault(bytes[start], found) {
            return of_document(cause);
        }
        for position in 0..self.fields.width() {
            let token = open.token(self, position);
            match (self.check_token(position, bytes, token), token) {
                (Ok(()), _) => {}
                (Err(cause), None) => return of_document(cause),
                (Err(cause), Some(Token { kind, span, .. })) => {
                    let quote = usize::from(*kind == TokenKind::String);
                    let content = Some((span.start + quote..span.end - quote, quote > 0));
                    return Verdict::Bad(Fault { content, ..fault(cause, span.start, span.clone()) });
                }
            }
        }
        self.fields.standing_fault().map_or(Verdict::Good, of_document)
    }

    fn shape_fault(&self, first: u8, found: &Found) -> Option<Cause> {
        let width = self.fields.width();
        let (field, kind) = match self.format.mapping {
            _ if !self.holds_row(first) => (0, FaultKind::WrongRoot),
            Mapping::Keys { all_required: true, .. } | Mapping::Elements if found.members < width => {
                (found.values.iter().position(Option::is_none)?, FaultKind::TooFewFields)
            }
            Mapping::Elements if found.members > width => (width, FaultKind::TooManyFields),
            Mapping::Keys { all_required: true, .. } => {
                (found.values.iter().position(Option::is_none)?, FaultKind::MissingKey)
            }
            _ => (found.missing_element?, FaultKind::MissingElement),
        };
        Some(Cause { field, kind })
    }

    /// Whether this value, or the lack of one, loads into the column of a field.
    #[inline]
    pub fn check_token(&self, position: usize, bytes: &[u8], token: Option<&Token>) -> Result<(), Cause> {
        let Some(rule) = self.fields.rule(position) else { return Ok(()) };
        let checked = match (&rule.kind, self.present(token)) {
            (_, None) => rule.check_value(None),
            (Kind::Document(document), Some(token)) => {
                let text = &bytes[token.span.clone()];
                rule.as_utf8(text).and_then(|_| document.check_parsed(token.kind, text))
            }
            _ if let Some((temporal, number)) = self.get_cast_number(rule, bytes, token) => {
                if rule.null_on_error { Ok(()) } else { temporal.cast_json_number(&number).map(drop) }
            }
            (_, Some(token)) => {
                self.value(rule, bytes, token).and_then(|value| rule.check_value(value.as_deref()))
            }
        };
        checked.map_err(value_fault(position))
    }

    /// Makes the remarks on a value, given its verdict.
    #[inline]
    pub fn remark_on_token(
        &self,
        position: usize,
        bytes: &[u8],
        token: Option<&Token>,
        verdict: Result<(), Cause>,
        remarks: &mut Remarks,
    ) {
        let verdict = match verdict {
            Ok(()) => Ok(()),
            Err(Cause { kind: FaultKind::Value(error), .. }) => Err(error),
            Err(_) => return,
        };
        let (Some(rule), Some(token)) = (self.fields.rule(position), token) else { return };
        let (column, raw) = (self.fields.columns[position], &bytes[token.span.clone()]);
        if verdict.is_ok() {
            let mut propose = |remark| remarks.propose(Topic { remark, column }, Extent::default(), raw);
            if let Some((temporal, number)) = self.get_cast_number(rule, bytes, Some(token)) {
                return temporal.remark_on_json_number(&number, propose);
            }
            if token.kind == TokenKind::String && !matches!(rule.kind, Kind::Document(_)) {
                if has_unpaired_surrogate(raw) {
                    propose(Remark::UnpairedSurrogate);
                }
                if self.format.nul_ends_text && raw.contains(&b'\\') && unescape(raw).contains(&0) {
                    propose(Remark::CutAtNul);
                }
            }
        }
        if let Some(value) = self.stored(rule, bytes, Some(token)) {
            remarks.on_value(column, rule, &value, verdict);
        }
    }

    /// Returns the column's type and the decimal text of `token`, if that is a number that the column casts.
    #[inline]
    pub fn get_cast_number<'r, 'a>(
        &self,
        rule: &'r Rule,
        bytes: &'a [u8],
        token: Option<&Token>,
    ) -> Option<(&'r Temporal, Cow<'a, [u8]>)> {
        let temporal = rule.get_json_number_cast()?;
        let token = token.filter(|token| token.kind == TokenKind::Number)?;
        Some((temporal, decimal_text(self.format.framing.grammar, &bytes[token.span.clone()])))
    }

    /// Appends the value of `token`, which loads, to `values`.
    pub fn push_token(
        &self,
        rule: &Rule,
        bytes: &[u8],
        token: Option<&Token>,
        values: &mut Values,
    ) -> Result<(), Unstorable> {
        match self.get_cast_number(rule, bytes, token) {
            Some((_, number)) => values.push_json_number(&number),
            None => values.push(self.stored(rule, bytes, token).as_deref()),
        }
    }

    /// Whether a key that fills no column is likely to be a mistake.
    pub fn minds_stray_keys(&self) -> bool {
        matches!(self.format.mapping, Mapping::Keys { .. })
    }

    /// `fault` is the field whose value does not load.
    pub(super) fn remark(
        &self,
        bytes: &[u8],
        open: &OpenDocument,
        fault: Option<usize>,
        offset: usize,
        remarks: &mut Remarks,
    ) {
        let start = offset + open.item.as_ref().map_or(0, |item| item.start);
        for key in open.found.strays.iter().filter(|_| self.minds_stray_keys()) {
            remarks.on_stray_key(&unescape(&bytes[key.clone()]), start);
        }
        for (field, span) in &open.found.overwritten {
            let topic = Topic { remark: Remark::KeyRepeated, column: self.fields.columns[*field] };
            remarks.propose(topic, Extent::default(), &bytes[span.clone()]);
        }
        for position in (fault.unwrap_or(0)..self.fields.width())
            .filter(|&position| fault.is_none() || self.fields.can_grow(position))
        {
            let token = open.token(self, position);
            let verdict = fault.map_or(Ok(()), |_| self.check_token(position, bytes, token));
            self.remark_on_token(position, bytes, token, verdict, remarks);
        }
    }

    /// The text that a field's column is given, or `None` for NULL.
    #[inline]
    pub fn stored<'a>(&self, rule: &Rule, bytes: &'a [u8], token: Option<&Token>) -> Option<Cow<'a, [u8]>> {
        match (&rule.kind, self.present(token)?) {
            // A hole between two commas has no text.
            (Kind::Document(_), token) if token.span.is_empty() => Some(b"null".into()),
            (Kind::Document(_), token) => Some(bytes[token.span.clone()].into()),
            (_, token) => self.value(rule, bytes, token).ok()?,
        }
    }

    /// The token, unless it stands for NULL. A whole document never does.
    #[inline]
    pub fn present<'t>(&self, token: Option<&'t Token>) -> Option<&'t Token> {
        token.filter(|token| token.kind != TokenKind::Null || self.format.mapping == Mapping::Whole)
    }

    /// A value as the text that a column of a scalar type reads, or `None` for NULL.
    #[inline]
    pub fn value<'a>(
        &self,
        rule: &Rule,
        bytes: &'a [u8],
        token: &Token,
    ) -> Result<Option<Cow<'a, [u8]>>, ValueError> {
        let raw = &bytes[token.span.clone()];
        let is_number = matches!(rule.kind, Kind::Decimal(_) | Kind::Float(_));
        Ok(Some(match token.kind {
            TokenKind::Number => decimal_text(self.format.framing.grammar, raw),
            TokenKind::Boolean => {
                match (raw.len() == "true".len(), is_number && self.format.booleans_are_numbers) {
                    (true, true) => &b"1"[..],
                    (false, true) => b"0",
                    (true, false) => b"true",
                    (false, false) => b"false",
                }
                .into()
            }
            TokenKind::String => return self.string(rule, raw),
            _ => minified(raw).into(),
        }))
    }

    fn string<'a>(&self, rule: &Rule, raw: &'a [u8]) -> Result<Option<Cow<'a, [u8]>>, ValueError> {
        let text = unescape(raw);
        let mut kept = 0..text.len();
        if self.format.trim {
            kept.start = text.len() - text.trim_ascii_start().len();
            kept.end = kept.start + text.trim_ascii().len();
        }
        // Only an escape can spell a NUL.
        if let Cow::Owned(text) = &text
            && self.format.nul_ends_text
        {
            kept.end = match memchr::memchr(0, text) {
                Some(0) if text.len() > 1 => return Err(ValueError::Nul),
                nul => nul.unwrap_or(kept.end),
            };
        }
        let text = match text {
            Cow::Borrowed(text) => Cow::Borrowed(&text[kept]),
            Cow::Owned(text) if kept.len() == text.len() => Cow::Owned(text),
            Cow::Owned(text) => Cow::Owned(text[kept].to_vec()),
        };
        Ok(Some(text).filter(|text| !rule.nulls.include(text, true)))
    }
}

pub(super) fn text(bytes: &[u8], content: Range<usize>, quoted: bool) -> Cow<'_, [u8]> {
    if quoted { unescape(&bytes[content.start - 1..=content.end]) } else { bytes[content].into() }
}
