//! A JSON document in a field.

use std::cell::RefCell;

use super::ValueError;
use crate::scan::json::{self, Grammar, Parser, Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Document {
    pub grammar: Grammar,
    /// Only an object or null will do.
    pub object_only: bool,
    /// Any other value is stored as an array that holds it.
    pub is_array: bool,
    /// Members whose value is null are not stored.
    pub strip_nulls: bool,
    pub max_bytes: usize,
    /// The longest string in it.
    pub max_string_bytes: usize,
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::default();
}

impl Document {
    pub fn new(grammar: Grammar) -> Self {
        Self {
            grammar,
            object_only: false,
            is_array: false,
            strip_nulls: false,
            max_bytes: usize::MAX,
            max_string_bytes: usize::MAX,
        }
    }

    pub fn check(&self, text: &[u8]) -> Result<(), ValueError> {
        let (mut root, mut is_too_long) = (TokenKind::Null, text.len() > self.max_bytes);
        let visit = |token: Token| {
            root = token.kind;
            is_too_long |= token.span.len() > self.max_string_bytes
                && token.kind == TokenKind::String
                && json::unescape(&text[token.span]).len() > self.max_string_bytes;
        };
        let end = PARSER.with_borrow_mut(|parser| parser.value(self.grammar, text, 0, visit));
        if !end.is_ok_and(|end| json::skip_space(text, end) == text.len()) {
            Err(ValueError::Malformed)
        } else if is_too_long {
            Err(ValueError::TooLong)
        } else {
            self.check_root(root)
        }
    }

    /// The same for a value that a parser has accepted.
    pub fn check_parsed(&self, root: TokenKind, text: &[u8]) -> Result<(), ValueError> {
        if text.len() > self.max_bytes.min(self.max_string_bytes) {
            self.check(text)
        } else {
            self.check_root(root)
        }
    }

    /// Appends a document that loads, as strict JSON.
    pub fn write(&self, text: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        PARSER
            .with_borrow_mut(|parser| json::write_strict(parser, self.grammar, self.strip_nulls, text, out));
        if self.is_array && !matches!(out.get(start), Some(b'[' | b'n')) {
            out.insert(start, b'[');
            out.push(b']');
        }
    }

    fn check_root(&self, root: TokenKind) -> Result<(), ValueError> {
        if self.object_only && !matches!(root, TokenKind::Object | TokenKind::Null) {
            Err(ValueError::WrongKind)
        } else {
            Ok(())
        }
    }
}
