//! Absolute positions in a file.

use serde::{Deserialize, Serialize};

/// The place of one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// From 0.
    pub offset: u64,
    /// From 1. Every line feed starts a line, whatever ends a record.
    pub line: u64,
    /// The offset of that line's first byte.
    pub line_start: u64,
}

impl Default for Position {
    fn default() -> Self {
        Self::START
    }
}

impl Position {
    pub const START: Self = Self { offset: 0, line: 1, line_start: 0 };

    /// The position after `bytes`, which start here.
    pub fn after(self, bytes: &[u8]) -> Self {
        self.after_counted(bytes, count_line_feeds(bytes))
    }

    /// The same where the line feeds are already counted, so that only the last line is read.
    pub fn after_counted(self, bytes: &[u8], line_feeds: u64) -> Self {
        let last = if line_feeds > 0 { memchr::memrchr(b'\n', bytes) } else { None };
        Self {
            offset: self.offset + bytes.len() as u64,
            line: self.line + line_feeds,
            line_start: last.map_or(self.line_start, |at| self.offset + at as u64 + 1),
        }
    }

    /// A position that was counted from here, as if this were the start of a file.
    pub fn plus(self, relative: Self) -> Self {
        Self {
            offset: self.offset + relative.offset,
            line: self.line + relative.line - 1,
            line_start: if relative.line > 1 { self.offset + relative.line_start } else { self.line_start },
        }
    }

    /// Bytes from the start of the line, from 0.
    pub fn in_line(self) -> u64 {
        self.offset - self.line_start
    }
}

pub fn count_line_feeds(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
