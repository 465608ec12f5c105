//! String literals, both ways.

use crate::value::text::is_unprintable;

/// The value of a string token. It is bytes, because `\xC2\xA2` spells one character.
pub fn decode_string(token: &str) -> Vec<u8> {
    match token.strip_prefix("$$") {
        Some(rest) => rest.as_bytes()[..rest.len() - 2].to_vec(),
        None => decode(&token.as_bytes()[1..token.len() - 1], token.bytes().next()),
    }
}

/// Escapes that do not spell UTF-8 are code points.
pub fn as_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
}

/// Resolves the backslash escapes in text that has no quotes around it.
pub fn decode_escapes(text: &[u8]) -> Vec<u8> {
    decode(text, None)
}

fn decode(mut rest: &[u8], quote: Option<u8>) -> Vec<u8> {
    let mut value = Vec::with_capacity(rest.len());
    while let [byte, after @ ..] = rest {
        rest = match after {
            [_, after @ ..] if Some(*byte) == quote => {
                value.push(*byte);
                after
            }
            [_, ..] if *byte == b'\\' => &after[decode_escape(after, &mut value)..],
            _ => {
                value.push(*byte);
                after
            }
        };
    }
    value
}

/// Appends the escape that starts `text`, after its backslash, and returns its length.
fn decode_escape(text: &[u8], value: &mut Vec<u8>) -> usize {
    let number = |from: usize, len: usize, radix: u32| {
        text.get(from..from + len)?
            .iter()
            .try_fold(0, |number, &digit| Some(number * radix + char::from(digit).to_digit(radix)?))
    };
    if let (b'u', Some(character)) = (text[0], number(1, 4, 16).and_then(char::from_u32)) {
        value.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        return 5;
    }
    let coded = if text[0] == b'x' { number(1, 2, 16) } else { number(0, 3, 8) };
    if let Some(byte) = coded.and_then(|code| u8::try_from(code).ok()) {
        value.push(byte);
        return 3;
    }
    value.push(match text[0] {
        b'0' => 0,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        other => other,
    });
    1
}

/// A string literal whose value is `text`.
pub fn quote_literal(text: &str) -> String {
    let mut literal = String::from("'");
    for character in text.chars() {
        match character {
            '\'' => literal += "''",
            '\\' | '\n' | '\r' | '\t' => literal.extend(character.escape_default()),
            _ if character.is_ascii_control() => literal += &format!("\\{:03o}", u32::from(character)),
            _ if is_unprintable(character) => literal += &format!("\\u{:04X}", u32::from(character)),
            _ => literal.push(character),
        }
    }
    literal + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_decode() {
        assert_eq!(
            decode_string(r"'a''b\'\\N\t\x1f\037\u00A2\xC2\xA2\0\z'"),
            "a'b'\\N\t\x1f\x1f¢¢\0z".as_bytes()
        );
        assert_eq!(decode_string(r"$$a\n'$$"), br"a\n'");
    }

    #[test]
    fn a_quoted_literal_decodes_to_itself() {
        let text: String = (0..=0x7F_u8).map(char::from).chain("é\\n''\u{9B}\u{202E}".chars()).collect();
        assert_eq!(decode_string(&quote_literal(&text)), text.as_bytes());
    }
}
