//! Guessing where the first record starts in bytes that were cut at an arbitrary offset.
//!
//! Only the quote context is used, never whether rows look valid: bad rows are normal input. The
//! merge verifies every guess, so a wrong one costs time and nothing else.

use super::reader::{Reader, Record};
use super::syntax::Syntax;

/// How far to look for a quote that tells whether the cut fell inside a field.
const LOOKAHEAD: usize = 32 << 10;

/// The likeliest start of the first record in `bytes`, if one ends there at all.
pub fn guess_first_record(reader: &Reader, bytes: &[u8]) -> Option<usize> {
    let syntax = reader.syntax();
    let outside = match syntax.quote.filter(|_| syntax.quotes_span_lines()) {
        Some(quote) => outside_quotes(syntax, quote, &bytes[..bytes.len().min(LOOKAHEAD)]),
        None => 0,
    };
    let mut record = Record::default();
    reader.read(&bytes[outside..], false, 0, &mut record).then(|| outside + record.len())
}

/// A position that is probably not inside quotes.
fn outside_quotes(syntax: &Syntax, quote: u8, bytes: &[u8]) -> usize {
    let separates = |byte: u8| {
        byte == b'\r' || syntax.delimiter.contains(&byte) || syntax.terminator.bytes().contains(&byte)
    };
    for (seen, at) in memchr::memchr_iter(quote, bytes).enumerate() {
        let Some(&[before, _, after]) = at.checked_sub(1).and_then(|from| bytes.get(from..at + 2)) else {
            continue;
        };
        if before == quote || after == quote || Some(before) == syntax.quoted_escape {
            continue;
        }
        match (separates(before), separates(after)) {
            (true, false) => return if seen == 0 { 0 } else { at },
            (false, true) => return at + 1,
            _ => {}
        }
    }
    0
}
