//! What the reader finds.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::field::Cursor;

/// Where one field lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    /// From its first raw byte to its separator.
    pub raw: Range<usize>,
    /// Without enclosing quotes and trimmed blanks.
    pub content: Range<usize>,
    pub quoted: bool,
    /// The content holds an escape or a doubled quote.
    pub escaped: bool,
}

/// A way in which a record breaks its syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SyntaxError {
    /// Something other than a separator follows a closing quote.
    JunkAfterQuote,
    QuoteInBareField,
    UnclosedQuote,
    /// A field holds a terminator, which the syntax forbids.
    TerminatorInField,
    /// The input ends with an escape.
    DanglingEscape,
}

/// A [`SyntaxError`], the byte that shows it, and the index of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Broken {
    pub error: SyntaxError,
    pub at: usize,
    pub field: usize,
}

/// One record, as far as it has been read.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The leading fields, up to the number asked for.
    pub fields: Vec<Field>,
    /// How many fields there are in all.
    pub count: usize,
    /// The raw span of the last of them, which may not be among those kept.
    pub last_field: Range<usize>,
    /// The terminator, which is empty at the end of the input.
    pub terminator: Range<usize>,
    pub broken: Option<Broken>,
    /// The line is a comment, or lacks the prefix that records have.
    pub is_comment: bool,
    pub(super) cursor: Cursor,
}

impl Record {
    /// Forgets the record, ready for the next.
    pub fn clear(&mut self) {
        self.fields.clear();
        self.count = 0;
        self.broken = None;
        self.cursor = Cursor::default();
    }

    /// Its length, terminator included.
    pub fn len(&self) -> usize {
        self.terminator.end
    }

    /// Whether it holds nothing but its terminator.
    pub fn is_blank(&self) -> bool {
        self.terminator.start == 0
    }
}
