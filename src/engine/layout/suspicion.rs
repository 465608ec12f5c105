//! Remarks on a whole record of delimited text that loads.

use super::DelimitedLayout;
use crate::engine::position::count_line_feeds;
use crate::engine::remarks::{Remarks, Topic};
use crate::scan::reader::Record;
use crate::scan::syntax::{Escaping, is_blank};
use crate::value::{Extent, Kind, Remark, Rule};

/// Only so much of a record is looked at.
const REACH: usize = 64 << 10;

impl DelimitedLayout {
    pub fn remark_on_record(&self, bytes: &[u8], record: &Record, remarks: &mut Remarks) {
        let (syntax, whole) = (&self.format.syntax, &bytes[..record.terminator.start]);
        let body = &whole[..whole.len().min(REACH)];
        for (position, field) in record.fields.iter().enumerate().filter(|(_, field)| !field.quoted) {
            if self.holds_text(position)
                && self.may_load_quotes(&bytes[field.raw.clone()])
                && let value = &bytes[field.content.clone()]
                && let [b'"', .., b'"'] = value.trim_ascii_start()
            {
                let topic = Topic { remark: Remark::QuoteMarks, column: self.fields.columns[position] };
                remarks.propose(topic, Extent::default(), value);
            }
        }
        if let Some(escape) = self.get_droppable_escape(remarks) {
            let escaped = record.fields.iter().enumerate().filter(|(_, field)| field.escaped);
            let mut loaded = escaped.filter(|&(position, field)| {
                self.fields.rule(position).is_some_and(|rule| self.value(rule, bytes, field).is_some())
            });
            if let Some((_, field)) =
                loaded.find(|(_, field)| self.drops_escape_in(&bytes[field.content.clone()], escape))
            {
                remarks.propose(
                    Topic::of_rows(Remark::EscapeDropped),
                    Extent::default(),
                    &bytes[field.content.clone()],
                );
            }
        }
        if syntax.delimiter.is_empty() {
            return;
        }
        let kept_end = record.fields.last().map_or(0, |field| field.raw.end + syntax.delimiter.len());
        if let Some(surplus) = body.get(kept_end..).filter(|surplus| self.holds_data(surplus)) {
            remarks.propose(Topic::of_rows(Remark::Surplus), Extent::of_len(record.count), surplus);
        } else if self.fields.width() > 1 && record.fields.iter().all(|field| field.raw.is_empty()) {
            remarks.propose(Topic::of_rows(Remark::EmptyRow), Extent::default(), b"");
        } else if record.count < self.fields.width() {
            remarks.propose(Topic::of_rows(Remark::Short), Extent::of_len(record.count), body);
        }
        if self.watches_lines(remarks) && self.has_swallowed(body) {
            let lines = count_line_feeds(whole) + 1;
            remarks.propose_lines(Topic::of_rows(Remark::Swallows), Extent::default(), body, lines);
        }
    }

    /// Returns the escape character, if the format drops it before any byte and the remark is not muted.
    pub fn get_droppable_escape(&self, remarks: &Remarks) -> Option<u8> {
        let syntax = &self.format.syntax;
        let is_muted = remarks.muted.has(Topic::of_rows(Remark::EscapeDropped));
        syntax.bare_escape.filter(|_| syntax.escaping != Escaping::Separators && !is_muted)
    }

    fn drops_escape_in(&self, content: &[u8], escape: u8) -> bool {
        let mut rest = content;
        while let Some(at) = memchr::memchr(escape, rest) {
            if self.is_needless_escape(&rest[at..]) {
                return true;
            }
            rest = rest.get(at + 2..).unwrap_or_default();
        }
        false
    }

    /// Returns whether the escape character that starts `text` precedes a byte that has no need of one.
    pub fn is_needless_escape(&self, text: &[u8]) -> bool {
        let syntax = &self.format.syntax;
        let [escape, next, after @ ..] = text else { return false };
        let is_null_marker = *next == b'N' && !after.first().is_some_and(u8::is_ascii_alphabetic);
        let is_control_sequence = syntax.escaping == Escaping::Sequences && b"0bnrtZ".contains(next);
        let is_special = next == escape
            || b"\"'\r\n".contains(next)
            || syntax.quote == Some(*next)
            || syntax.delimiter.contains(next)
            || syntax.terminator.bytes().contains(next);
        !(is_null_marker || is_control_sequence || is_special)
    }

    /// Whether a field starts with a double quote that encloses nothing: none is declared, or a
    /// space comes first.
    #[inline]
    pub fn may_load_quotes(&self, field: &[u8]) -> bool {
        match self.format.syntax.quote {
            None => field.starts_with(b"\"") || field.starts_with(b" \""),
            Some(quote) => quote == b'"' && field.starts_with(b" \""),
        }
    }

    pub fn watches_lines(&self, remarks: &Remarks) -> bool {
        let syntax = &self.format.syntax;
        syntax.terminator.bytes() == b"\n"
            && !syntax.delimiter.is_empty()
            && !remarks.muted.has(Topic::of_rows(Remark::Swallows))
    }

    /// Of a line that is like a row. No word is like a number.
    pub fn greatest_first_byte(&self) -> u8 {
        if matches!(self.fields.rule(0), Some(Rule { kind: Kind::Decimal(_), .. })) {
            b'A' - 1
        } else {
            u8::MAX
        }
    }

    /// A quick test of the line that starts `bytes`. One that fails it is not taken for a swallowed row.
    pub fn may_be_row(&self, bytes: &[u8]) -> bool {
        let syntax = &self.format.syntax;
        let line = &bytes[..memchr::memchr(b'\n', bytes).unwrap_or(bytes.len())];
        line.first()
            .is_none_or(|&byte| byte <= self.greatest_first_byte() && byte != syntax.quote.unwrap_or(b'"'))
            && memchr::memchr_iter(syntax.delimiter[0], line).count() + 1 >= self.fields.width()
    }

    pub fn holds_text(&self, position: usize) -> bool {
        self.fields.rule(position).is_some_and(|rule| matches!(rule.kind, Kind::Text(_)))
    }

    /// Whether there is more than separators, blanks and quotes.
    #[inline]
    pub fn holds_data(&self, bytes: &[u8]) -> bool {
        let delimiter = &self.format.syntax.delimiter;
        bytes.iter().any(|byte| !delimiter.contains(byte) && !is_blank(*byte) && !b"\"\r\n".contains(byte))
    }

    /// Whether most of its lines would be rows if there were no quotes and escapes. Text alone is
    /// weak evidence, and needs all of them.
    fn has_swallowed(&self, body: &[u8]) -> bool {
        let Some(first_end) = memchr::memchr(b'\n', body) else { return false };
        let (width, delimiter) = (self.fields.width(), &self.format.syntax.delimiter[..]);
        let typed = |position: usize| self.fields.rule(position).filter(|_| !self.holds_text(position));
        let is_row = |line: &[u8]| {
            let (line, mut start, mut fields) = (line.strip_suffix(b"\r").unwrap_or(line), 0, 0);
            for end in memchr::memmem::find_iter(line, delimiter).chain([line.len()]) {
                let field = &line[start..end];
                let bare = field.strip_circumfix(b"\"", b"\"").unwrap_or(field);
                if fields >= width && !field.is_empty()
                    || typed(fields).is_some_and(|rule| rule.check(bare, false).is_err())
                {
                    return false;
                }
                (start, fields) = (end + delimiter.len(), fields + 1);
            }
            fields >= width
        };
        let (mut lines, mut rows) = (0, 0);
        for line in body.split(|&byte| byte == b'\n') {
            rows += usize::from((lines == 0 || self.may_be_row(line)) && is_row(line));
            lines += 1;
        }
        if (0..width).any(|position| typed(position).is_some()) {
            rows > 1 && 2 * rows > lines
        } else {
            let is_escaped = self
                .format
                .syntax
                .bare_escape
                .is_some_and(|escape| body[..first_end].trim_ascii_end().ends_with(&[escape]));
            rows == lines && (is_escaped || width > 1 && lines + width > 4)
        }
    }
}
