//! One rejected row, as the warehouse would describe it.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, Range};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::source::Bytes;

/// A rejected row, in the dialect's wording and numbering. What the dialect lacks is `None`.
///
/// A file that fails as a whole, such as a missing one, has a reject with no record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reject {
    /// The warehouse's message.
    pub error: String,
    /// The file that holds the row.
    pub file: String,
    /// The line of the fault, from 1.
    pub line: Option<u64>,
    /// The fault's place in that line.
    pub character: Option<i64>,
    /// The fault's offset in the file, from 0.
    pub byte_offset: Option<u64>,
    /// The class of the error, such as `parsing` or `conversion`.
    pub category: Option<Cow<'static, str>>,
    /// The warehouse's error code.
    pub code: Option<u32>,
    /// The SQLSTATE that goes with the code.
    pub sql_state: Option<Cow<'static, str>>,
    /// The column at fault, as the warehouse spells it.
    pub column_name: Option<String>,
    /// The row's number in its file.
    pub row_number: Option<u64>,
    /// The line on which the warehouse says that the row starts.
    pub row_start_line: Option<u64>,
    /// The row as it stands in the file.
    pub rejected_record: Option<RawRecord>,
    /// The type of the column at fault.
    pub column_type: Option<String>,
    /// The value at fault. A very long one is cut.
    pub value: Option<String>,
    /// The physical line on which the row starts, from 1, in every dialect.
    pub record_line: Option<u64>,
    /// The offset at which the row starts, from 0, in every dialect.
    pub record_offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rejected_record_base64: Option<Base64>,
}

impl Reject {
    /// Reads back a line of a `.jsonl` file of rejects.
    pub(crate) fn from_json(line: &[u8]) -> serde_json::Result<Self> {
        let reject: Self = serde_json::from_slice(line)?;
        Ok(Self {
            rejected_record: reject
                .rejected_record_base64
                .clone()
                .map(|exact| exact.0)
                .or(reject.rejected_record),
            ..reject
        })
    }
    pub(crate) fn with_record(self, record: RawRecord) -> Self {
        let is_utf8 = record.0.pieces().all(|piece| simdutf8::basic::from_utf8(piece).is_ok());
        let rejected_record_base64 = (!is_utf8).then(|| Base64(record.clone()));
        Self { rejected_record: Some(record), rejected_record_base64, ..self }
    }
}

const MOST_COPIED: usize = 1 << 20;

/// The bytes of a record, whole. As text, it has U+FFFD wherever it is not UTF-8.
#[derive(Clone)]
pub struct RawRecord(Bytes);

impl RawRecord {
    /// A small record is copied, so that it does not keep a whole block alive.
    pub(crate) fn new(bytes: &Bytes, span: Range<usize>) -> Self {
        Self(if span.len() <= MOST_COPIED { bytes[span].to_vec().into() } else { bytes.slice(span) })
    }
}

impl Deref for RawRecord {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl PartialEq for RawRecord {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for RawRecord {}

impl fmt::Display for RawRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.pieces().try_for_each(|piece| f.write_str(&String::from_utf8_lossy(piece)))
    }
}

impl fmt::Debug for RawRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.escape_ascii())
    }
}

impl Serialize for RawRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match simdutf8::basic::from_utf8(&self[..self.len().min(MOST_COPIED)]) {
            Ok(text) if text.len() == self.len() => serializer.serialize_str(text),
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for RawRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(text.into_bytes().into()))
    }
}

/// A record that text cannot carry exactly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base64(RawRecord);

impl Deref for Base64 {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Base64 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Base64 takes three bytes at a time, so what is left of a piece waits for the next.
        let mut waiting = Vec::new();
        for piece in self.0.0.pieces() {
            waiting.extend_from_slice(piece);
            let whole = waiting.len() / 3 * 3;
            f.write_str(&STANDARD.encode(waiting.drain(..whole)))?;
        }
        f.write_str(&STANDARD.encode(waiting))
    }
}

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
        Ok(Self(RawRecord(bytes.into())))
    }
}
