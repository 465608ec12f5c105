//! What stands at one position: a separator, an escape, or data.

use super::Reader;
use crate::scan::syntax::{Escaping, Quoting, Terminator};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ahead {
    Delimiter(usize),
    /// Of this length; 0 at the end of the input.
    Terminator(usize),
    Data,
}

impl Ahead {
    /// The length of the separator.
    pub fn len(self) -> usize {
        if let Self::Delimiter(len) | Self::Terminator(len) = self { len } else { 0 }
    }
}

/// The bytes at hand, and whether they are all there will be.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub bytes: &'a [u8],
    pub last: bool,
}

impl Input<'_> {
    /// Whether `pattern` stands at `at`. An empty one never does.
    #[inline]
    pub fn has(self, at: usize, pattern: &[u8]) -> Option<bool> {
        for (i, expected) in pattern.iter().enumerate() {
            match self.bytes.get(at + i) {
                Some(byte) if byte == expected => {}
                None if !self.last => return None,
                _ => return Some(false),
            }
        }
        Some(!pattern.is_empty())
    }

    /// 1 if there is a byte at `at`, else 0.
    #[inline]
    fn any_byte(self, at: usize) -> Option<usize> {
        if at < self.bytes.len() { Some(1) } else { self.last.then_some(0) }
    }
}

impl Reader {
    /// How many bytes the escape at `at` makes literal, outside quotes; 0 if there is none.
    #[inline]
    pub(super) fn bare_literal(&self, input: Input, at: usize) -> Option<usize> {
        let escape = self.syntax.bare_escape.as_slice();
        if !input.has(at, escape)? {
            return Some(0);
        }
        if self.syntax.escaping != Escaping::Separators {
            return input.any_byte(at + 1);
        }
        Some(match self.ahead(input, at + 1)? {
            Ahead::Data => usize::from(input.has(at + 1, escape)?),
            separator => separator.len(),
        })
    }

    /// The same inside quotes, where a quote may also escape a second one.
    #[inline]
    pub(super) fn quoted_literal(&self, input: Input, at: usize, quote: u8) -> Option<usize> {
        let escape = self.syntax.quoted_escape.as_slice();
        let literal = if input.has(at, &[quote])? {
            self.syntax.quoting != Quoting::Outer && input.has(at + 1, &[quote])?
        } else if self.syntax.escaping == Escaping::Separators {
            input.has(at, escape)? && (input.has(at + 1, &[quote])? || input.has(at + 1, escape)?)
        } else {
            input.has(at, escape)? && input.any_byte(at + 1)? > 0
        };
        Some(usize::from(literal))
    }

    #[inline]
    pub(super) fn ahead(&self, input: Input, at: usize) -> Option<Ahead> {
        if input.has(at, &self.syntax.delimiter)? {
            return Some(Ahead::Delimiter(self.syntax.delimiter.len()));
        }
        let len = self.terminator(input, at)?;
        Some(if len > 0 || at == input.bytes.len() { Ahead::Terminator(len) } else { Ahead::Data })
    }

    /// The length of the terminator at `at`; 0 if there is none.
    #[inline]
    pub(super) fn terminator(&self, input: Input, at: usize) -> Option<usize> {
        let terminator = &self.syntax.terminator;
        match input.bytes.get(at) {
            None => input.last.then_some(0),
            Some(b'\r') if terminator.takes_crlf() => Some(if input.has(at + 1, b"\n")? {
                2
            } else {
                usize::from(*terminator == Terminator::AnyLineEnd)
            }),
            Some(_) => Some(if input.has(at, terminator.bytes())? { terminator.bytes().len() } else { 0 }),
        }
    }
}
