//! One change to how files are read, in terms that name no warehouse.
//!
//! Shorthands, inferred formats and advice are all tweaks. A dialect spells each as the option
//! that a user would have typed, and reads that back, so the clause that is printed is the one
//! that was run.

use serde::{Deserialize, Serialize};

use super::sql::{as_text, decode_escapes};
use super::{encodings, error_limit};
use crate::engine::Plan;
use crate::engine::plan::{Delimited, ErrorLimit, Format};
use crate::scan::syntax::Quoting;
use crate::source::Codec;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tweak {
    /// As it was typed.
    OnError(String),
    MaxError(u64),
    Delimiter(String),
    Quote(Option<String>),
    /// Lines end in a carriage return alone.
    EndsInCr,
    SingleLine,
    SkipHeader(u64),
    /// The header's names pick the columns.
    MatchHeader,
    SkipBlankLines,
    Nulls(Vec<String>),
    Encoding(String),
    Compression(Codec),
    NoCompression,
    /// Delimited text, where the SQL says otherwise.
    Delimited,
    /// Lines end in a line feed, with or without a carriage return.
    EndsInLf,
    Trim,
    /// A backslash is data.
    NoEscape,
    /// A backslash escapes what follows, outside quotes and perhaps inside them.
    Escape {
        in_quotes: bool,
    },
    /// Fields past the last column are dropped.
    AllowMore,
    /// Missing fields are NULL.
    AllowFewer,
    /// Empty text is not NULL.
    KeepEmpty,
    ReplaceInvalid,
    AllowRepeatedKeys,
    /// The external table stands for a plain one, whose NOT NULL constraints apply.
    EnforceNotNull,
    /// In the notation of Snowflake, or a keyword.
    DateFormat(String),
    TimestampFormat(String),
    Json(JsonRows),
    /// Each row is the value of the table's one column, or not.
    Parquet {
        are_whole: bool,
        /// The table has a column of bytes.
        has_binary: bool,
        /// The table has a column of documents.
        has_documents: bool,
    },
}

/// Where a JSON file has its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonRows {
    pub in_outer_array: bool,
    pub are_arrays: bool,
    /// Each is the value of the table's one column.
    pub are_whole: bool,
}

impl Tweak {
    /// `\t` and `\x1f` stand for one character each.
    pub fn delimiter(typed: &str) -> Self {
        let is_escape = typed.len() > 1 && typed.starts_with('\\');
        Self::Delimiter(if is_escape { as_text(decode_escapes(typed.as_bytes())) } else { typed.into() })
    }

    pub fn quote(typed: &str) -> Self {
        Self::Quote((!typed.is_empty() && !typed.eq_ignore_ascii_case("none")).then(|| typed.into()))
    }

    /// Whether the later of the two takes the place of the earlier.
    pub fn replaces(&self, other: &Self) -> bool {
        let is_limit = |tweak: &Self| matches!(tweak, Self::OnError(_) | Self::MaxError(_));
        std::mem::discriminant(self) == std::mem::discriminant(other) || is_limit(self) && is_limit(other)
    }

    /// The same as an option of the command, if there is one.
    pub fn flag(&self) -> Option<String> {
        Some(match self {
            Self::Encoding(name) => format!("--encoding {name}"),
            Self::SkipHeader(lines) => format!("--skip-header {lines}"),
            Self::SingleLine => "--single-line".into(),
            _ => return None,
        })
    }

    /// Applies a shorthand that the dialect has no option for. Returns its name, unless the
    /// warehouse has another way to the same result.
    pub(super) fn impose(&self, plan: &mut Plan) -> Result<Option<&'static str>> {
        let invalid =
            |option: &str, value: &str| Error::Usage(format!("invalid value [{value}] for {option}"));
        Ok(Some(match (self, &mut plan.format) {
            (Self::OnError(action), _) => {
                plan.limit = match error_limit::named(action).ok_or_else(|| invalid("--on-error", action))? {
                    ErrorLimit::AbortStatement => ErrorLimit::FIRST_ERROR,
                    ErrorLimit::Continue => ErrorLimit::NONE,
                    limit => limit,
                };
                if plan.limit.for_statement().is_some() {
                    return Ok(None);
                }
                "--on-error skip_file"
            }
            (&Self::MaxError(errors), _) => {
                plan.limit = ErrorLimit::Statement { errors: errors.max(1), shown: None };
                "--max-error"
            }
            (Self::Quote(None), Format::Delimited(Delimited { syntax, .. })) if syntax.quote.is_some() => {
                (syntax.quote, syntax.quoted_escape, syntax.quoting) = (None, None, Quoting::Usual);
                "--quote none"
            }
            (Self::SingleLine, format) => {
                match format {
                    Format::Delimited(format) => format.syntax.multi_line = false,
                    Format::Json(format) => format.framing.multi_line = false,
                }
                return Ok(None);
            }
            (Self::Nulls(words), _) => {
                for column in &mut plan.columns {
                    column.rule.nulls.words = words.iter().map(|word| word.clone().into_bytes()).collect();
                }
                "--null"
            }
            (Self::Encoding(name), _) => {
                plan.decoding.encoding = encodings::named(name).ok_or_else(|| invalid("--encoding", name))?;
                if plan.decoding.encoding.is_none() {
                    return Ok(None);
                }
                "--encoding"
            }
            (Self::Compression(codec), _) => {
                return Err(Error::Usage(format!(
                    "the file is compressed with {codec}, which this warehouse cannot read"
                )));
            }
            _ => return Ok(None),
        }))
    }
}
