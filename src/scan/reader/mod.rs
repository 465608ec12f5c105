//! The exact reader: a scalar state machine that splits one record into fields.
//!
//! A record is always passed from its first byte, and every position is relative to that byte.
//! When the input runs out first, the reader keeps its place, and goes on when it is called with a
//! longer slice. So a record of any size is read once, and no byte behind the reader is touched
//! again. Fields are spans: nothing is copied unless a value holds an escape.
//!
//! Throughout, `None` means that only more input can tell.

mod field;
mod record;
mod tokens;

use std::borrow::Cow;

use super::syntax::{Escaping, Quoting, Syntax, is_blank};
use field::{Cursor, State, Stop};
pub use record::{Broken, Field, Record, SyntaxError};
use tokens::{Ahead, Input};

/// Reads records of one [`Syntax`].
#[derive(Clone, Debug)]
pub struct Reader {
    syntax: Syntax,
    /// The bytes at which an unquoted field may end, break or hold an escape.
    special: [u8; 5],
    is_special: [bool; 256],
}

impl Reader {
    pub fn new(syntax: &Syntax) -> Self {
        let mut is_special = [false; 256];
        let bytes = [
            syntax.delimiter.first().copied(),
            syntax.terminator.bytes().first().copied(),
            syntax.terminator.takes_crlf().then_some(b'\r'),
            syntax.bare_escape,
            syntax.quote.filter(|_| syntax.quoting == Quoting::Strict),
        ];
        bytes.into_iter().flatten().for_each(|byte| is_special[usize::from(byte)] = true);
        let any = bytes.into_iter().flatten().next().unwrap_or_default();
        Self { syntax: syntax.clone(), special: bytes.map(|byte| byte.unwrap_or(any)), is_special }
    }

    pub fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    /// Goes on reading the record that starts `bytes`, keeping its first `keep` fields, and says
    /// whether it is complete. `last` means that no input follows.
    pub fn read(&self, bytes: &[u8], last: bool, keep: usize, record: &mut Record) -> bool {
        let is_complete = self.read_record(Input { bytes, last }, keep, record).is_some();
        if is_complete && !self.syntax.widths.is_empty() {
            self.cut_fixed_fields(bytes, keep, record);
        }
        is_complete
    }

    /// The field at `start` of a record that is known to be complete and well formed.
    #[inline]
    pub fn field_at(&self, bytes: &[u8], start: usize) -> Field {
        let mut cursor = Cursor::at_field(start);
        self.read_field(Input { bytes, last: true }, &mut cursor);
        cursor.field
    }

    /// The field's value: its content with escapes and doubled quotes resolved.
    #[inline]
    pub fn value<'a>(&self, bytes: &'a [u8], field: &Field) -> Cow<'a, [u8]> {
        let content = &bytes[field.content.clone()];
        let quote = field.quoted.then(|| bytes[field.content.start - 1]);
        if field.escaped { Cow::Owned(self.unescape(content, quote)) } else { Cow::Borrowed(content) }
    }

    fn unescape(&self, content: &[u8], quote: Option<u8>) -> Vec<u8> {
        let input = Input { bytes: content, last: true };
        let mut value = Vec::with_capacity(content.len());
        let mut at = 0;
        let escape = if quote.is_some() { self.syntax.quoted_escape } else { self.syntax.bare_escape };
        let [a, b] = [escape.or(quote), quote.or(escape)].map(Option::unwrap_or_default);
        while let Some(found) = memchr::memchr2(a, b, &content[at..]) {
            value.extend_from_slice(&content[at..at + found]);
            at += found;
            let literal = quote
                .map_or_else(|| self.bare_literal(input, at), |quote| self.quoted_literal(input, at, quote));
            let literal = &content[at + 1..][..literal.unwrap_or(0)];
            match literal {
                [] => value.push(content[at]),
                &[letter] if self.syntax.escaping == Escaping::Sequences => {
                    value.push(control_character(letter))
                }
                _ => value.extend_from_slice(literal),
            }
            at += 1 + literal.len();
        }
        value.extend_from_slice(&content[at..]);
        value
    }

    fn read_record(&self, input: Input, keep: usize, record: &mut Record) -> Option<()> {
        if matches!(record.cursor.state, State::RecordStart) {
            record.is_comment = !self.find_first_field(input, &mut record.cursor)?;
        }
        loop {
            let cursor = &mut record.cursor;
            let ahead = match self.read_field(input, cursor)? {
                Stop::At(ahead) => ahead,
                Stop::Broken(error, at) => {
                    record.broken = Some(Broken { error, at, field: record.count });
                    cursor.state = State::Recovering;
                    continue;
                }
            };
            if record.count < keep {
                record.fields.push(cursor.field.clone());
            }
            record.count += 1;
            let Ahead::Delimiter(len) = ahead else {
                record.last_field = cursor.field.raw.clone();
                record.terminator = cursor.at..cursor.at + ahead.len();
                return Some(());
            };
            *cursor = Cursor::at_field(cursor.at + len);
        }
    }

    /// Passes over the prefix, and says whether the line holds a record at all.
    fn find_first_field(&self, input: Input, cursor: &mut Cursor) -> Option<bool> {
        let Syntax { comment, prefix, .. } = &self.syntax;
        let mut is_record = cursor.at > 0 || !input.has(0, comment)?;
        while is_record && !prefix.is_empty() && !input.has(cursor.at, prefix)? {
            is_record = self.terminator(input, cursor.at)? == 0 && cursor.at < input.bytes.len();
            cursor.at += usize::from(is_record);
        }
        if is_record {
            *cursor = Cursor::at_field(cursor.at + prefix.len());
        } else {
            cursor.state = State::Recovering;
        }
        Some(is_record)
    }

    /// Fields past the end of a short line are empty. Text past the last field is one field more.
    fn cut_fixed_fields(&self, bytes: &[u8], keep: usize, record: &mut Record) {
        let (mut start, line_end) = (0_usize, record.terminator.start);
        record.fields.clear();
        for width in self.syntax.widths.iter().take(keep) {
            let raw = start..line_end.min(start.saturating_add(*width));
            let blanks = bytes[raw.clone()].iter().rev().take_while(|&&byte| byte == b' ').count();
            start = raw.end;
            record.fields.push(Field { content: raw.start..raw.end - blanks, raw, ..Field::default() });
        }
        let has_surplus = !bytes[start..line_end].iter().all(|&byte| is_blank(byte));
        record.count = self.syntax.widths.len() + usize::from(has_surplus);
    }
}

fn control_character(letter: u8) -> u8 {
    match letter {
        b'0' => 0,
        b'b' => 8,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'Z' => 26,
        other => other,
    }
}
