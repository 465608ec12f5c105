//! The structure of a document: a loop over what may come next.

use super::keys::Keys;
use super::scalar::{self, skip_space};
use super::{Grammar, JsonError, JsonErrorKind as Error, MAX_DEPTH, Token, TokenKind};

/// Scratch space, kept from one document to the next.
#[derive(Debug, Default)]
pub struct Parser {
    /// Where each open container starts.
    open: Vec<usize>,
    keys: Keys,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    Value,
    /// A value, or the end of the array.
    Element {
        first: bool,
    },
    /// A key, or the end of the object.
    Key {
        first: bool,
    },
    Colon,
    /// A comma, or the end of the container.
    Comma,
}

impl Parser {
    /// Reads the one value at or after `start`, passes its tokens to `visit`, and returns its end.
    #[inline]
    pub fn value(
        &mut self,
        grammar: Grammar,
        bytes: &[u8],
        start: usize,
        mut visit: impl FnMut(Token),
    ) -> Result<usize, JsonError> {
        self.open.clear();
        self.keys.clear();
        let (mut at, mut expect) = (start, Expect::Value);
        loop {
            at = skip_space(bytes, at);
            let container = self.open.last().map(|&start| bytes[start]);
            let Some(&byte) = bytes.get(at) else {
                return Err(match container {
                    Some(b'{') => Error::IncompleteObject.at(at),
                    Some(_) => Error::IncompleteArray.at(at),
                    None => Error::NoValue.at(at),
                });
            };
            let next_item = |first| {
                if container == Some(b'{') { Expect::Key { first } } else { Expect::Element { first } }
            };
            let may_close = match expect {
                Expect::Element { first } | Expect::Key { first } => first || grammar.lenient,
                other => other == Expect::Comma,
            };
            let (kind, span) = match (byte, expect) {
                (b':', Expect::Colon) | (b',', Expect::Comma) => {
                    expect = if byte == b':' { Expect::Value } else { next_item(false) };
                    at += 1;
                    continue;
                }
                // In ASCII, each closing bracket stands two after its opening one.
                (b'}' | b']', _) if may_close && container == Some(byte - 2) => self.close(byte, at),
                (_, Expect::Colon) => return Err(Error::MissingColon.at(at)),
                (b',', Expect::Element { .. }) if grammar.lenient => (TokenKind::Null, at..at),
                (b'{' | b'[', Expect::Value | Expect::Element { .. }) => {
                    expect = self.open(byte, at)?;
                    visit(Token { kind: TokenKind::Open, span: at..at + 1, depth: self.open.len() - 1 });
                    at += 1;
                    continue;
                }
                (b'}' | b']' | b',' | b':', _) | (b'{' | b'[', Expect::Key { .. }) => {
                    return Err(Error::Misplaced.at(at));
                }
                (_, Expect::Comma) if starts_token(byte) => return Err(Error::MissingComma.at(at)),
                (_, Expect::Key { .. }) => (TokenKind::Key, at..self.key(grammar, bytes, at)?),
                _ => {
                    let (kind, end) = read_scalar(grammar, bytes, at)?;
                    (kind, at..end)
                }
            };
            at = span.end;
            visit(Token { kind, span, depth: self.open.len() });
            if self.open.is_empty() {
                return Ok(at);
            }
            expect = if kind == TokenKind::Key { Expect::Colon } else { Expect::Comma };
        }
    }

    #[inline]
    fn open(&mut self, bracket: u8, at: usize) -> Result<Expect, JsonError> {
        if self.open.len() == MAX_DEPTH {
            return Err(Error::TooDeep.at(at));
        }
        self.open.push(at);
        if bracket == b'[' {
            return Ok(Expect::Element { first: true });
        }
        self.keys.open();
        Ok(Expect::Key { first: true })
    }

    #[inline]
    fn close(&mut self, bracket: u8, at: usize) -> (TokenKind, std::ops::Range<usize>) {
        let span = self.open.pop().unwrap_or(at)..at + 1;
        if bracket == b']' {
            return (TokenKind::Array, span);
        }
        self.keys.close();
        (TokenKind::Object, span)
    }

    #[inline]
    fn key(&mut self, grammar: Grammar, bytes: &[u8], at: usize) -> Result<usize, JsonError> {
        let (end, plain) = match bytes[at] {
            b'"' => scalar::string(grammar, bytes, at)?,
            b'\'' if grammar.lenient => (scalar::string(grammar, bytes, at)?.0, false),
            byte if grammar.lenient && scalar::starts_word(byte) => (scalar::word_end(bytes, at), false),
            byte if starts_number(byte) => return Err(Error::NumberAsKey.at(at)),
            _ => return Err(Error::InvalidCharacter.at(at)),
        };
        // A bare key at the end of the input may yet go on.
        if grammar.duplicate_keys || end == bytes.len() || self.keys.insert(bytes, at..end, plain) {
            Ok(end)
        } else {
            Err(Error::DuplicateKey.over(at..end - 1))
        }
    }
}

fn starts_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.')
}

fn starts_token(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'{' | b'[') || starts_number(byte) || scalar::starts_word(byte)
}

#[inline]
fn read_scalar(grammar: Grammar, bytes: &[u8], at: usize) -> Result<(TokenKind, usize), JsonError> {
    match bytes[at] {
        byte if byte == b'"' || byte == b'\'' && grammar.lenient => {
            Ok((TokenKind::String, scalar::string(grammar, bytes, at)?.0))
        }
        byte if starts_number(byte) => Ok((TokenKind::Number, scalar::number(grammar, bytes, at)?)),
        byte if scalar::starts_word(byte) => scalar::keyword(grammar, bytes, at),
        _ => Err(Error::InvalidCharacter.at(at)),
    }
}
