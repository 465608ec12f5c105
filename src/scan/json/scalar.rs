//! Strings, numbers and keywords.

use std::borrow::Cow;

use super::{Grammar, JsonError, JsonErrorKind as Error, TokenKind};

/// The first position from `at` on that is not white space.
#[inline]
pub fn skip_space(bytes: &[u8], at: usize) -> usize {
    skip(bytes, at, |byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))
}

#[inline]
fn skip(bytes: &[u8], mut at: usize, wanted: impl Fn(u8) -> bool) -> usize {
    while bytes.get(at).is_some_and(|&byte| wanted(byte)) {
        at += 1;
    }
    at
}

pub fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'$')
}

pub fn word_end(bytes: &[u8], at: usize) -> usize {
    skip(bytes, at, |byte| starts_word(byte) || byte.is_ascii_digit())
}

/// Reads the string whose opening quote is at `start`. Returns its end, and whether it is free of
/// escapes.
#[inline]
pub fn string(grammar: Grammar, bytes: &[u8], start: usize) -> Result<(usize, bool), JsonError> {
    let quote = bytes[start];
    let (mut at, mut plain) = (start + 1, true);
    loop {
        at = skip(bytes, at, |byte| byte != quote && byte != b'\\' && (0x20..0x80).contains(&byte));
        match bytes.get(at) {
            None => return Err(Error::UnfinishedString.at(at)),
            Some(&byte) if byte == quote => return Ok((at + 1, plain)),
            Some(b'\\') => (at, plain) = (escape_end(grammar, bytes, at + 1)?, false),
            Some(b'\n' | b'\r') => return Err(Error::LineBreakInString.at(at)),
            Some(0x80..) if grammar.invalid_utf8 => at += 1,
            Some(0x80..) => {
                let run = at..skip(bytes, at, |byte| byte >= 0x80);
                match str::from_utf8(&bytes[run.clone()]) {
                    Ok(_) => at = run.end,
                    Err(_) if run.end == bytes.len() => return Err(Error::UnfinishedString.at(run.end)),
                    Err(error) => return Err(Error::InvalidUtf8.at(at + error.valid_up_to())),
                }
            }
            Some(_) if grammar.lenient => at += 1,
            Some(_) => return Err(Error::InvalidCharacter.at(at)),
        }
    }
}

/// The end of the escape whose letter is at `at`.
pub fn escape_end(grammar: Grammar, bytes: &[u8], at: usize) -> Result<usize, JsonError> {
    match bytes.get(at) {
        None => Err(Error::UnfinishedString.at(at)),
        Some(b'u') => {
            match skip(&bytes[..bytes.len().min(at + 5)], at + 1, |byte| byte.is_ascii_hexdigit()) {
                end if end == at + 5 => Ok(end),
                end if end == bytes.len() => Err(Error::UnfinishedString.at(end)),
                end => Err(Error::BadEscape.at(end)),
            }
        }
        Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => Ok(at + 1),
        Some(byte) if grammar.lenient => Ok(at + usize::from(byte.is_ascii())),
        Some(_) => Err(Error::BadEscape.at(at)),
    }
}

/// The text of a key or string token that the parser has accepted.
pub fn unescape(token: &[u8]) -> Cow<'_, [u8]> {
    let [b'"' | b'\'', content @ .., _] = token else { return Cow::Borrowed(token) };
    let mut rest = content;
    let mut text = Vec::new();
    while let Some(at) = memchr::memchr(b'\\', rest) {
        text.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let units: Vec<u16> = rest.as_chunks::<6>().0.iter().map_while(|escape| code_unit(escape)).collect();
        if units.is_empty() {
            text.extend(rest.get(1).map(|&letter| match letter {
                b'b' => 8,
                b'f' => 12,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                other => other,
            }));
        }
        text.extend_from_slice(String::from_utf16_lossy(&units).as_bytes());
        rest = rest.get((6 * units.len()).max(2)..).unwrap_or_default();
    }
    if rest.len() == content.len() {
        return Cow::Borrowed(content);
    }
    text.extend_from_slice(rest);
    Cow::Owned(text)
}

/// Returns whether the JSON text `json` has a `\u` escape for only one half of a surrogate pair.
pub fn has_unpaired_surrogate(json: &[u8]) -> bool {
    let mut rest = json;
    while let Some(at) = memchr::memchr(b'\\', rest) {
        let units = rest[at..].as_chunks::<6>().0.iter().map_while(|escape| code_unit(escape));
        let unit_count = units.clone().count();
        if char::decode_utf16(units).any(|decoded| decoded.is_err()) {
            return true;
        }
        rest = rest.get(at + (6 * unit_count).max(2)..).unwrap_or_default();
    }
    false
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    u16::from_str_radix(str::from_utf8(escape.strip_prefix(b"\\u")?).ok()?, 16).ok()
}

/// Reads the bare word at `start` as a value.
pub fn keyword(grammar: Grammar, bytes: &[u8], start: usize) -> Result<(TokenKind, usize), JsonError> {
    let end = word_end(bytes, start);
    let word = &bytes[start..end];
    let is = |keyword: &[u8]| word == keyword || grammar.lenient && word.eq_ignore_ascii_case(keyword);
    let kind = if is(b"true") || is(b"false") {
        TokenKind::Boolean
    } else if is(b"null") || grammar.lenient && is(b"undefined") {
        TokenKind::Null
    } else if grammar.lenient && is_number_word(word) {
        TokenKind::Number
    } else {
        return Err(Error::UnknownKeyword.over(start..end));
    };
    Ok((kind, end))
}

fn is_number_word(word: &[u8]) -> bool {
    [&b"nan"[..], b"inf", b"infinity"].iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// The end of the number at `start`.
#[inline]
pub fn number(grammar: Grammar, bytes: &[u8], start: usize) -> Result<usize, JsonError> {
    let digits = |at| skip(bytes, at, |byte| byte.is_ascii_digit());
    let is_at = |at: usize, any_of: &[u8]| bytes.get(at).is_some_and(|byte| any_of.contains(byte));
    let whole = start + usize::from(is_at(start, b"+-"));
    let point = digits(whole);
    let has_point = is_at(point, b".");
    let mut end = if has_point { digits(point + 1) } else { point };
    if end == whole {
        end = word_end(bytes, whole);
        return match &bytes[whole..end] {
            [] => Err(Error::StraySign.over(start..end)),
            word if grammar.lenient && is_number_word(word) => Ok(end),
            _ => Err(Error::NoNumberAfterSign.over(start..end)),
        };
    }
    if has_point && end == whole + 1 {
        return Err(Error::LonePoint.over(start..end));
    }
    let is_loose = bytes[start] == b'+'
        || point == whole
        || has_point && end == point + 1
        || bytes[whole] == b'0' && point > whole + 1;
    if is_at(end, b"eE") {
        let exponent = end + 1 + usize::from(is_at(end + 1, b"+-"));
        end = digits(exponent);
        if end == exponent {
            return Err(Error::MissingExponent.over(start..end));
        }
    } else if grammar.lenient && is_at(end, b"xX") && &bytes[whole..end] == b"0" {
        end = skip(bytes, end + 1, |byte| byte.is_ascii_hexdigit());
        if end == whole + 2 {
            return Err(Error::EmptyHexNumber.over(start..end));
        }
    }
    let garbage_end = skip(bytes, end, |byte| byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte));
    let is_bad_octal = grammar.octal
        && end == point
        && bytes[whole] == b'0'
        && bytes[whole..end].iter().any(|&digit| digit > b'7');
    if garbage_end > end || is_loose && !grammar.lenient || is_bad_octal {
        return Err(Error::GarbageInNumber.over(start..garbage_end));
    }
    Ok(end)
}

/// A number token in decimal digits, if it is hexadecimal or octal.
pub fn decimal_text(grammar: Grammar, token: &[u8]) -> Cow<'_, [u8]> {
    let (sign, unsigned) = token.split_at(usize::from(matches!(token.first(), Some(b'-' | b'+'))));
    let (digits, radix) = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', digits @ ..] if grammar.octal => (digits, 8),
        _ => return token.into(),
    };
    let value = str::from_utf8(digits).ok().and_then(|digits| u128::from_str_radix(digits, radix).ok());
    value.map_or(token.into(), |value| [sign, value.to_string().as_bytes()].concat().into())
}

/// A value that the parser has accepted, without the white space between its tokens.
pub fn minified(value: &[u8]) -> Vec<u8> {
    let (mut quote, mut is_escaped) = (None, false);
    let mut keeps = |byte: u8| {
        match quote {
            None if byte == b'"' || byte == b'\'' => quote = Some(byte),
            None => return !byte.is_ascii_whitespace(),
            Some(open) if byte == open && !is_escaped => quote = None,
            Some(_) => is_escaped = byte == b'\\' && !is_escaped,
        }
        true
    };
    value.iter().copied().filter(|&byte| keeps(byte)).collect()
}
