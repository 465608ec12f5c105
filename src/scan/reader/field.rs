//! The states of reading one field.

use super::tokens::{Ahead, Input};
use super::{Field, Reader, SyntaxError};
use crate::scan::syntax::{Escaping, Quoting, is_blank};

#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    pub state: State,
    pub field: Field,
}

impl Cursor {
    #[inline]
    pub fn at_field(at: usize) -> Self {
        Self { at, state: State::FieldStart, field: Field { raw: at..at, ..Field::default() } }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub enum State {
    #[default]
    RecordStart,
    FieldStart,
    Bare,
    /// Inside this quote.
    Quoted(u8),
    AfterQuote,
    /// After a syntax error: the next terminator ends the record, whatever surrounds it.
    Recovering,
}

/// Why reading a field stopped. The cursor is on the byte that stopped it.
pub enum Stop {
    At(Ahead),
    Broken(SyntaxError, usize),
}

impl Reader {
    #[inline]
    pub(super) fn read_field(&self, input: Input, cursor: &mut Cursor) -> Option<Stop> {
        let stop = loop {
            match cursor.state {
                State::RecordStart | State::FieldStart => self.open(input, cursor)?,
                State::Bare => break self.read_bare(input, cursor)?,
                State::Quoted(quote) => match self.read_quoted(input, cursor, quote)? {
                    Ok(()) => cursor.state = State::AfterQuote,
                    Err(error) => break Stop::Broken(error, cursor.field.content.start - 1),
                },
                State::AfterQuote => break self.close(input, cursor)?,
                State::Recovering => break self.recover(input, cursor)?,
            }
        };
        cursor.field.raw.end = cursor.at;
        Some(stop)
    }

    #[inline]
    fn open(&self, input: Input, cursor: &mut Cursor) -> Option<()> {
        let syntax = &self.syntax;
        while (syntax.trim || syntax.quoting == Quoting::Strict)
            && self.ahead(input, cursor.at)? == Ahead::Data
            && is_blank(input.bytes[cursor.at])
        {
            cursor.at += 1;
        }
        let field = &mut cursor.field;
        field.quoted = input.has(cursor.at, syntax.quote.as_slice())?
            || syntax.quoting == Quoting::Outer && input.has(cursor.at, b"'")?;
        cursor.state = if field.quoted { State::Quoted(input.bytes[cursor.at]) } else { State::Bare };
        cursor.at += usize::from(field.quoted);
        let start = if field.quoted || syntax.trim { cursor.at } else { field.raw.start };
        field.content = start..start;
        Some(())
    }

    #[inline]
    fn skip_ordinary(&self, input: Input, cursor: &mut Cursor) {
        const STEP: usize = 32;
        let find = |bytes: &[u8]| bytes.iter().position(|&byte| self.is_special[usize::from(byte)]);
        let rest = &input.bytes[cursor.at..];
        cursor.at += find(&rest[..rest.len().min(STEP)]).unwrap_or_else(|| self.ordinary_len(rest));
    }

    /// Each search is bounded, so that one for a rare byte does not make many short fields quadratic.
    fn ordinary_len(&self, bytes: &[u8]) -> usize {
        const PIECE: usize = 2 << 10;
        let [a, b, c, d, e] = self.special;
        let mut pieces = bytes.chunks(PIECE).enumerate();
        let found = pieces.find_map(|(index, piece)| {
            let first = memchr::memchr2(a, b, piece);
            let earlier = memchr::memchr3(c, d, e, &piece[..first.unwrap_or(piece.len())]);
            Some(index * PIECE + earlier.or(first)?)
        });
        found.unwrap_or(bytes.len())
    }

    #[inline]
    fn read_bare(&self, input: Input, cursor: &mut Cursor) -> Option<Stop> {
        let syntax = &self.syntax;
        let ahead = loop {
            self.skip_ordinary(input, cursor);
            let (at, ahead) = (cursor.at, self.ahead(input, cursor.at)?);
            if ahead != Ahead::Data {
                break ahead;
            }
            let (byte, literal) = (Some(input.bytes[at]), self.bare_literal(input, at)?);
            if literal > 0 {
                if !syntax.multi_line && self.terminator(input, at + 1)? > 0 {
                    cursor.at += 1;
                    return Some(Stop::Broken(SyntaxError::TerminatorInField, at));
                }
                cursor.field.escaped = true;
                // Trimming must not take an escaped blank.
                cursor.field.content.end = at + 1 + literal;
            } else if byte == syntax.bare_escape && syntax.escaping == Escaping::Sequences {
                return Some(Stop::Broken(SyntaxError::DanglingEscape, at));
            } else if byte == syntax.quote && syntax.quoting == Quoting::Strict {
                return Some(Stop::Broken(SyntaxError::QuoteInBareField, at));
            }
            cursor.at += 1 + literal;
        };
        let tail = &input.bytes[cursor.field.content.end..cursor.at];
        let blanks =
            if syntax.trim { tail.iter().rev().take_while(|&&byte| is_blank(byte)).count() } else { 0 };
        cursor.field.content.end = cursor.at - blanks;
        Some(Stop::At(ahead))
    }

    /// Reads up to and including the closing quote.
    fn read_quoted(&self, input: Input, cursor: &mut Cursor, quote: u8) -> Option<Result<(), SyntaxError>> {
        let syntax = &self.syntax;
        let escape = syntax.quoted_escape.unwrap_or(quote);
        let line_end = syntax.terminator.bytes().first().filter(|_| !syntax.quotes_span_lines());
        let closes_anywhere = matches!(syntax.quoting, Quoting::Usual | Quoting::Strict);
        loop {
            let rest = &input.bytes[cursor.at..];
            let Some(found) = memchr::memchr3(quote, escape, *line_end.unwrap_or(&quote), rest) else {
                cursor.at = input.bytes.len();
                return input.last.then_some(Err(SyntaxError::UnclosedQuote));
            };
            cursor.at += found;
            let literal = self.quoted_literal(input, cursor.at, quote)?;
            if line_end.is_some() && self.terminator(input, cursor.at)? > 0
                || literal > 0 && !syntax.multi_line && self.terminator(input, cursor.at + 1)? > 0
            {
                return Some(Err(SyntaxError::TerminatorInField));
            }
            if literal == 0
                && rest[found] == quote
                && (closes_anywhere || self.ahead(input, cursor.at + 1)? != Ahead::Data)
            {
                cursor.field.content.end = cursor.at;
                cursor.at += 1;
                return Some(Ok(()));
            }
            cursor.field.escaped |= literal > 0;
            cursor.at += 1 + literal;
        }
    }

    fn close(&self, input: Input, cursor: &mut Cursor) -> Option<Stop> {
        let drops_blanks = self.syntax.trim || self.syntax.quoting == Quoting::Strict;
        loop {
            let ahead = self.ahead(input, cursor.at)?;
            if ahead != Ahead::Data {
                return Some(Stop::At(ahead));
            }
            let byte = input.bytes[cursor.at];
            if byte != b' ' && !(drops_blanks && is_blank(byte)) {
                return Some(Stop::Broken(SyntaxError::JunkAfterQuote, cursor.at));
            }
            cursor.at += 1;
        }
    }

    fn recover(&self, input: Input, cursor: &mut Cursor) -> Option<Stop> {
        loop {
            self.skip_ordinary(input, cursor);
            let len = self.terminator(input, cursor.at)?;
            if len > 0 || cursor.at == input.bytes.len() {
                return Some(Stop::At(Ahead::Terminator(len)));
            }
            cursor.at += 1;
        }
    }
}
