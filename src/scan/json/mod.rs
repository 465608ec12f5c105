//! A JSON parser that builds nothing: it reports tokens as spans, so numbers keep their text.
//!
//! Warehouses differ in what they forgive and say precisely what they do not, which no general
//! library reproduces. Nesting is kept on the heap, so no input can overflow the stack.

mod keys;
mod parser;
pub mod paths;
mod scalar;
pub mod stream;
mod strict;
pub mod walker;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use parser::Parser;
pub use scalar::{decimal_text, has_unpaired_surrogate, minified, skip_space, unescape};
pub use strict::{write_raw_string, write_strict, write_string};

/// Containers may nest this deep.
pub const MAX_DEPTH: usize = 1000;

/// What is accepted beyond RFC 8259.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grammar {
    /// Much of what JavaScript allows: bare keys, single quotes, trailing commas, holes in arrays,
    /// `undefined`, `NaN`, keywords in any case, loose numbers and unknown escapes.
    pub lenient: bool,
    pub duplicate_keys: bool,
    /// A number with a leading zero is octal, and so has no 8 or 9.
    pub octal: bool,
    /// Bytes in a string that are not UTF-8 are let through, to be replaced.
    pub invalid_utf8: bool,
}

impl Grammar {
    pub const STRICT: Self =
        Self { lenient: false, duplicate_keys: false, octal: false, invalid_utf8: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Key,
    String,
    Number,
    Boolean,
    Null,
    /// The opening bracket of an object or array.
    Open,
    /// Reported when it closes, with the span of the whole object.
    Object,
    /// Reported when it closes, with the span of the whole array.
    Array,
}

/// A key or a value, quotes included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Range<usize>,
    /// How many containers are around it.
    pub depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum JsonErrorKind {
    UnknownKeyword,
    MissingColon,
    MissingComma,
    /// A comma, colon or bracket that cannot stand here.
    Misplaced,
    IncompleteObject,
    IncompleteArray,
    LineBreakInString,
    UnfinishedString,
    BadEscape,
    DuplicateKey,
    InvalidCharacter,
    InvalidUtf8,
    GarbageInNumber,
    StraySign,
    NoNumberAfterSign,
    MissingExponent,
    LonePoint,
    EmptyHexNumber,
    NumberAsKey,
    TooDeep,
    /// The input ends where a value should start.
    NoValue,
    TooLarge,
    /// More follows on a line that should hold one document.
    AfterDocument,
    AfterOuterArray,
}

/// A syntax error. Its span runs from the token at fault to the byte that exposed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonError {
    pub kind: JsonErrorKind,
    pub span: Range<usize>,
}

impl JsonErrorKind {
    /// Whether the document is merely cut short.
    pub fn is_truncation(self) -> bool {
        matches!(self, Self::IncompleteObject | Self::IncompleteArray | Self::UnfinishedString)
    }

    fn over(self, span: Range<usize>) -> JsonError {
        JsonError { kind: self, span }
    }

    fn at(self, at: usize) -> JsonError {
        self.over(at..at)
    }
}
