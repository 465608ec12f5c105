//! Text to a value or a fault: the exact rules of each type, one file for each family.

pub mod binary;
pub mod boolean;
pub mod decimal;
pub mod digits;
pub mod document;
pub mod float;
pub mod nulls;
mod remark;
pub mod temporal;
pub mod text;
pub mod word;

use std::borrow::Cow;

use binary::Binary;
use boolean::Boolean;
use decimal::Decimal;
use document::Document;
use float::Float;
use serde::{Deserialize, Serialize};

pub use digits::{split_digits, split_sign};
pub use nulls::{Empty, Nulls};
pub use remark::{Extent, Remark, RemarkSet};
use temporal::{Digits, Temporal};
use text::{Measure, Text};
use word::Word;

/// Why a value does not load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ValueError {
    /// The text is not a value of the type.
    Malformed,
    OutOfRange,
    TooLong,
    InvalidUtf8,
    NotAscii,
    /// A NUL byte, in a column that cannot hold one there.
    Nul,
    /// NULL in a column that forbids it.
    Null,
    /// A well-formed document that is not of the kind that the column holds.
    WrongKind,
}

/// A type, with every option that affects how its text is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Decimal(Decimal),
    Float(Float),
    Boolean(Boolean),
    Text(Text),
    Word(Word),
    Binary(Binary),
    Temporal(Temporal),
    Document(Document),
}

/// What a column accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub kind: Kind,
    pub nullable: bool,
    pub nulls: Nulls,
    /// Read each byte that is not UTF-8 as this.
    pub replacement: Option<char>,
    /// A value that does not convert is NULL. Only for a nullable column.
    pub null_on_error: bool,
}

impl Rule {
    pub fn new(kind: Kind, nullable: bool, nulls: Nulls) -> Self {
        Self { kind, nullable, nulls, replacement: None, null_on_error: false }
    }

    /// Whether a field with this content, and no escape in it, loads.
    #[inline]
    pub fn check(&self, content: &[u8], quoted: bool) -> Result<(), ValueError> {
        self.check_value((!self.nulls.include(content, quoted)).then_some(content))
    }

    /// Whether this value, or NULL, loads.
    #[inline]
    pub fn check_value(&self, value: Option<&[u8]>) -> Result<(), ValueError> {
        match value {
            _ if self.null_on_error => Ok(()),
            None if self.nullable => Ok(()),
            None => Err(ValueError::Null),
            Some(value) => self.kind.check(&self.as_utf8(value)?),
        }
    }

    /// The value as the text that its type is given.
    #[inline]
    pub fn as_utf8<'a>(&self, value: &'a [u8]) -> Result<Cow<'a, [u8]>, ValueError> {
        match self.replacement {
            _ if value.is_ascii() => Ok(value.into()),
            _ if self.is_ascii_only() => Err(ValueError::NotAscii),
            _ if simdutf8::basic::from_utf8(value).is_ok() => Ok(value.into()),
            Some(replacement) => {
                Ok(text::map_invalid(value, |_| String::from(replacement)).into_bytes().into())
            }
            None => Err(ValueError::InvalidUtf8),
        }
    }

    #[inline]
    pub fn is_ascii_only(&self) -> bool {
        matches!(self.kind, Kind::Text(Text { measure: Measure::Ascii, .. }))
    }

    /// Returns the column's type if it casts a JSON number instead of parsing its text.
    #[inline]
    pub fn get_json_number_cast(&self) -> Option<&Temporal> {
        match &self.kind {
            Kind::Temporal(temporal) if temporal.json_number_zone.is_some() => Some(temporal),
            _ => None,
        }
    }

    /// For a value that loads: the digits in it that may differ, within their ranges, in other
    /// values that load and have no remark but the `muted` ones. `None` if it is no use as a pattern.
    pub fn free_digits(&self, value: &[u8], quoted: bool, muted: RemarkSet) -> Option<Vec<Digits>> {
        match &self.kind {
            _ if self.nulls.include(value, quoted) => Some(Vec::new()),
            Kind::Temporal(temporal) if temporal.json_number_zone.is_some() && !quoted => {
                temporal.find_free_number_digits(value, muted)
            }
            Kind::Temporal(temporal) => temporal.free_digits(value, muted),
            Kind::Decimal(decimal) => decimal.free_digits(value),
            Kind::Boolean(_) => Some(Vec::new()),
            Kind::Float(_) if !value.iter().any(u8::is_ascii_digit) => Some(Vec::new()),
            _ => None,
        }
    }
}

impl Kind {
    /// Whether this UTF-8 text, which is not NULL, converts.
    #[inline]
    pub fn check(&self, text: &[u8]) -> Result<(), ValueError> {
        match self {
            Self::Decimal(decimal) => decimal.parse(text).map(drop),
            Self::Float(float) => float.parse(text).map(drop),
            Self::Boolean(boolean) => boolean.parse(text).map(drop),
            Self::Text(limits) => limits.check(text),
            Self::Word(word) => word.parse(text).map(drop),
            Self::Binary(binary) => binary.check(text),
            Self::Temporal(temporal) => temporal.parse(text).map(drop),
            Self::Document(document) => document.check(text),
        }
    }
}
