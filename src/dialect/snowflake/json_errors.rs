//! What Snowflake says of a broken document, and of a value in one that does not convert.

use super::MAX_LOB_BYTES;
use crate::scan::json::{JsonErrorKind as Error, MAX_DEPTH, unescape};
use crate::value::temporal::TemporalKind;
use crate::value::text::replace_invalid;
use crate::value::{Kind, ValueError};

/// What follows `Error parsing JSON: `. `rest` starts at the byte that exposed the fault.
pub fn detail(error: Error, token: &[u8], rest: &[u8]) -> String {
    let token = replace_invalid(token);
    let next = rest[..rest.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    match (error, next) {
        (Error::UnknownKeyword, _) => format!("unknown keyword \"{token}\""),
        (Error::MissingColon, _) => "missing colon".into(),
        (Error::MissingComma, _) => "missing comma".into(),
        (Error::Misplaced, Some(',')) => "misplaced comma".into(),
        (Error::Misplaced, Some(':')) => "misplaced colon".into(),
        (Error::Misplaced, _) => format!("misplaced {}", next.unwrap_or_default()),
        (Error::IncompleteObject, _) => "incomplete object value".into(),
        (Error::IncompleteArray, _) => "incomplete array value".into(),
        (Error::LineBreakInString, _) => "unterminated string".into(),
        (Error::UnfinishedString, _) => "unfinished string".into(),
        (Error::BadEscape, _) => "bad escape sequence in the string".into(),
        (Error::DuplicateKey, _) => {
            let key = format!("{token}{}", next.unwrap_or_default());
            format!("duplicate object attribute \"{}\"", replace_invalid(&unescape(key.as_bytes())))
        }
        (Error::InvalidCharacter, Some(next)) if next.is_ascii_graphic() => {
            format!("invalid character outside of a string: '{next}'")
        }
        (Error::InvalidCharacter, Some(next)) => {
            format!("invalid character outside of a string: U+{:04X}", u32::from(next))
        }
        (Error::InvalidCharacter | Error::InvalidUtf8, _) => {
            format!("invalid UTF-8 sequence: 0x{:02X}", rest.first().unwrap_or(&0))
        }
        (Error::GarbageInNumber, _) => {
            format!("garbage in the numeric literal: {token}{}", String::from_iter(next))
        }
        (Error::StraySign, _) => format!("stray {} sign", if token == "+" { "plus" } else { "minus" }),
        (Error::NoNumberAfterSign, _) => "no number after a sign".into(),
        (Error::MissingExponent, _) => format!("missing decimal exponent digits: '{token}'"),
        (Error::LonePoint, _) => format!("not a number: '{token}'"),
        (Error::EmptyHexNumber, _) => format!("hexadecimal integer number conversion error: {token}"),
        (Error::NumberAsKey, _) => "object attribute name cannot be a number".into(),
        (Error::TooDeep, _) => format!("document is nested more than {MAX_DEPTH} levels deep"),
        (Error::TooLarge, _) => format!("document is too large, max size {MAX_LOB_BYTES} bytes"),
        (Error::AfterOuterArray, _) => "garbage after outer ]".into(),
        (Error::NoValue | Error::AfterDocument, _) => "no single document".into(),
    }
}

/// The code, state and message for a value, given as JSON, unless they are those of a CSV field.
pub fn cast(kind: &Kind, error: ValueError, json: &str) -> Option<((u32, &'static str), String)> {
    let target = match kind {
        Kind::Decimal(_) => match json.parse::<f64>() {
            Ok(number) if number.is_finite() => {
                let value = if json.contains(['.', 'e', 'E']) { six_digits(number) } else { json.into() };
                return Some((
                    (100_046, "22003"),
                    format!("Number out of representable range: type FIXED, value {value}"),
                ));
            }
            _ => "FIXED",
        },
        Kind::Float(_) => "REAL",
        Kind::Boolean(_) => "BOOLEAN",
        Kind::Binary(_) if error != ValueError::TooLong => "BINARY",
        Kind::Temporal(temporal) => match temporal.kind {
            TemporalKind::Date => "DATE",
            TemporalKind::Time => "TIME",
            TemporalKind::Timestamp => "TIMESTAMP_NTZ",
        },
        Kind::Document(_) => "OBJECT",
        _ => return None,
    };
    Some(((100_071, "22000"), format!("Failed to cast variant value {json} to {target}")))
}

/// As C's `%g` prints a number that is too large for its column.
fn six_digits(number: f64) -> String {
    let scientific = format!("{number:.5e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent @ 6..)) => {
            format!("{}e+{exponent:02}", digits.trim_end_matches('0').trim_end_matches('.'))
        }
        _ => scientific.parse().unwrap_or(number).to_string(),
    }
}
