//! Writing a document of any grammar as strict JSON, with no white space.
//!
//! Numbers keep their digits. Those that JSON has no spelling for, such as `NaN`, become strings.

use std::collections::HashMap;
use std::ops::Range;

use super::{Grammar, Parser, Token, TokenKind, decimal_text, scalar, unescape};

/// An open container: where its content starts in the output, and the key and end of each member.
struct Open {
    start: usize,
    members: Vec<(Range<usize>, usize)>,
}

/// `text` is one value that `grammar` accepts.
pub fn write_strict(
    parser: &mut Parser,
    grammar: Grammar,
    strip_nulls: bool,
    text: &[u8],
    out: &mut Vec<u8>,
) {
    let (mut open, edits_members) = (Vec::<Open>::new(), grammar.duplicate_keys || strip_nulls);
    let write = |Token { kind, span, depth }: Token| {
        let (token, start) = (&text[span], out.len());
        match kind {
            TokenKind::Open => {
                out.extend_from_slice(token);
                return open.extend(edits_members.then(|| Open { start: start + 1, members: Vec::new() }));
            }
            TokenKind::Object | TokenKind::Array => {
                if let Some(closed) = open.pop() {
                    closed.edit(strip_nulls, out);
                }
                out.pop_if(|last| *last == b',');
                out.push(if kind == TokenKind::Object { b'}' } else { b']' });
            }
            TokenKind::Key | TokenKind::String => write_string(&unescape(token), out),
            TokenKind::Number => write_number(grammar, token, out),
            TokenKind::Boolean => out.extend(token.iter().map(u8::to_ascii_lowercase)),
            TokenKind::Null => out.extend_from_slice(b"null"),
        }
        out.extend((depth > 0).then_some(if kind == TokenKind::Key { b':' } else { b',' }));
        match open.last_mut().map(|container| &mut container.members) {
            Some(members) if kind == TokenKind::Key => members.push((start..out.len(), 0)),
            Some(members) => members.last_mut().into_iter().for_each(|(_, end)| *end = out.len()),
            None => {}
        }
    };
    // The grammar has accepted it, so there is no error.
    parser.value(Grammar { duplicate_keys: true, ..grammar }, text, 0, write).ok();
}

impl Open {
    /// Takes out the members that a later one with the same key replaces, and perhaps nulls.
    fn edit(&self, strip_nulls: bool, out: &mut Vec<u8>) {
        if self.members.is_empty() {
            while strip_nulls && (out[self.start..] == *b"null," || out[self.start..].ends_with(b",null,")) {
                out.truncate(out.len() - b"null,".len());
            }
            return;
        }
        let last: HashMap<_, _, rustc_hash::FxBuildHasher> =
            self.members.iter().map(|(key, end)| (&out[key.clone()], *end)).collect();
        let stays = |(key, end): &&(Range<usize>, usize)| {
            last[&out[key.clone()]] == *end && !(strip_nulls && out[key.end..*end] == *b"null,")
        };
        if !self.members.iter().all(|member| stays(&member)) {
            let kept: Vec<u8> = self
                .members
                .iter()
                .filter(stays)
                .flat_map(|(key, end)| &out[key.start..*end])
                .copied()
                .collect();
            out.splice(self.start.., kept);
        }
    }
}

/// Bytes that are not UTF-8 become U+FFFD.
#[inline]
pub fn write_string(text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() || simdutf8::basic::from_utf8(text).is_ok() {
        write_raw_string(text, out);
    } else {
        write_raw_string(String::from_utf8_lossy(text).as_bytes(), out);
    }
}

/// Bytes that are not UTF-8 stay as they are.
#[inline]
pub fn write_raw_string(mut rest: &[u8], out: &mut Vec<u8>) {
    out.reserve(rest.len() + 2);
    out.push(b'"');
    while let Some(at) = first_special(rest) {
        out.extend_from_slice(&rest[..at]);
        match rest[at] {
            byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
            byte @ (8..=10 | 12 | 13) => out.extend_from_slice(&[b'\\', b"btn_fr"[usize::from(byte - 8)]]),
            byte => out.extend(format!("\\u{byte:04x}").bytes()),
        }
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

/// The first byte that needs an escape, looked for eight at a time.
#[inline]
fn first_special(text: &[u8]) -> Option<usize> {
    const EACH_BYTE: u64 = u64::MAX / 255;
    // Subtracting sets the top bit of a byte that was less. A borrow can only mark later bytes.
    let below = |word: u64, limit: u64| word.wrapping_sub(EACH_BYTE * limit) & !word & (EACH_BYTE * 0x80);
    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().copied().map(u64::from_le_bytes).enumerate() {
        let found =
            below(word, 0x20) | below(word ^ (EACH_BYTE * 0x22), 1) | below(word ^ (EACH_BYTE * 0x5C), 1);
        if found != 0 {
            return Some(8 * index + found.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|&byte| byte < 0x20 || byte == b'"' || byte == b'\\').map(|at| 8 * words.len() + at)
}

fn write_number(grammar: Grammar, token: &[u8], out: &mut Vec<u8>) {
    if scalar::number(Grammar::STRICT, token, 0).is_ok() {
        return out.extend_from_slice(token);
    }
    let text = decimal_text(grammar, token);
    let unsigned = &text[usize::from(matches!(text.first(), Some(b'+' | b'-')))..];
    let (digits, exponent) =
        unsigned.split_at(unsigned.iter().position(|byte| byte | 0x20 == b'e').unwrap_or(unsigned.len()));
    if !digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.') {
        return write_string(&text, out);
    }
    let digits = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
    out.extend(text.first().filter(|&&sign| sign == b'-'));
    out.extend((!digits.first().is_some_and(u8::is_ascii_digit)).then_some(b'0'));
    out.extend_from_slice(digits.strip_suffix(b".").unwrap_or(digits));
    out.extend_from_slice(exponent);
}
