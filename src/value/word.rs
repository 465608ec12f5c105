//! Short values with a fixed form or from a fixed set, which are stored as text.

use std::sync::Arc;

use super::ValueError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// 32 hexadecimal digits, with the usual hyphens or none.
    Uuid,
    /// 1901 to 2155, or its last one or two digits, or 0000.
    Year,
    /// One of these in any case, or its number from 1.
    OneOf(Arc<[String]>),
}

impl Word {
    /// The value in its one spelling.
    pub fn parse(&self, text: &[u8]) -> Result<String, ValueError> {
        let text = str::from_utf8(text).map_err(|_| ValueError::InvalidUtf8)?.trim_ascii();
        let value = match self {
            Self::Uuid => uuid(text),
            Self::Year => text.parse().ok().and_then(|year: u16| match year {
                0 if text.len() == 4 => Some("0000".into()),
                0..70 => Some((2000 + year).to_string()),
                70..100 => Some((1900 + year).to_string()),
                _ => (1901..=2155).contains(&year).then(|| year.to_string()),
            }),
            Self::OneOf(words) => {
                let by_number = || words.get(text.parse::<usize>().ok()?.checked_sub(1)?);
                words.iter().find(|word| word.eq_ignore_ascii_case(text)).or_else(by_number).cloned()
            }
        };
        value.ok_or(ValueError::Malformed)
    }
}

fn uuid(text: &str) -> Option<String> {
    const HYPHENS: [usize; 4] = [8, 13, 18, 23];
    let mut uuid = text.to_ascii_lowercase();
    if uuid.len() == 32 && uuid.is_ascii() {
        HYPHENS.iter().for_each(|&at| uuid.insert(at, '-'));
    }
    let fits =
        |(at, byte): (usize, u8)| if HYPHENS.contains(&at) { byte == b'-' } else { byte.is_ascii_hexdigit() };
    (uuid.len() == 36 && uuid.bytes().enumerate().all(fits)).then_some(uuid)
}
