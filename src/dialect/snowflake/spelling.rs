//! Tweaks as Snowflake options.

use crate::dialect::sql::quote_literal;
use crate::dialect::{JsonRows, Tweak};
use crate::source::Codec;

pub fn spell(tweak: &Tweak) -> Option<String> {
    Some(match tweak {
        Tweak::OnError(action) => format!("ON_ERROR = {}", keyword(action)),
        Tweak::MaxError(errors) => format!("ON_ERROR = SKIP_FILE_{}", errors.max(&1)),
        Tweak::Delimiter(text) => format!("FIELD_DELIMITER = {}", quote_literal(text)),
        Tweak::Quote(quote) => format!(
            "FIELD_OPTIONALLY_ENCLOSED_BY = {}",
            quote.as_deref().map_or("NONE".into(), quote_literal)
        ),
        Tweak::EndsInCr => r"RECORD_DELIMITER = '\r'".into(),
        Tweak::SingleLine => "MULTI_LINE = FALSE".into(),
        Tweak::SkipHeader(lines) => format!("SKIP_HEADER = {lines}"),
        Tweak::MatchHeader => "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE".into(),
        Tweak::SkipBlankLines => "SKIP_BLANK_LINES = TRUE".into(),
        Tweak::Nulls(words) => format!(
            "NULL_IF = ({})",
            words.iter().map(|word| quote_literal(word)).collect::<Vec<_>>().join(", ")
        ),
        Tweak::Encoding(name) => format!("ENCODING = {}", quote_literal(name)),
        Tweak::Compression(Codec::Brotli) => "COMPRESSION = BROTLI".into(),
        Tweak::Compression(Codec::Lz4) | Tweak::KeepEmpty | Tweak::EnforceNotNull => return None,
        Tweak::Compression(_) | Tweak::NoCompression => "COMPRESSION = AUTO".into(),
        Tweak::Delimited => "TYPE = CSV MATCH_BY_COLUMN_NAME = NONE".into(),
        Tweak::EndsInLf => r"RECORD_DELIMITER = '\n'".into(),
        Tweak::Trim => "TRIM_SPACE = TRUE".into(),
        Tweak::NoEscape => "ESCAPE_UNENCLOSED_FIELD = NONE".into(),
        Tweak::Escape { in_quotes: true } => r"ESCAPE = '\\'".into(),
        Tweak::Escape { .. } => r"ESCAPE_UNENCLOSED_FIELD = '\\'".into(),
        Tweak::AllowMore | Tweak::AllowFewer => "ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE".into(),

        Tweak::ReplaceInvalid => "REPLACE_INVALID_CHARACTERS = TRUE".into(),
        Tweak::AllowRepeatedKeys => "ALLOW_DUPLICATE = TRUE".into(),
        Tweak::DateFormat(format) => format!("DATE_FORMAT = {}", quote_literal(format)),
        Tweak::TimestampFormat(format) => format!("TIMESTAMP_FORMAT = {}", quote_literal(format)),
        Tweak::Parquet { are_whole, has_binary, .. } => {
            let binary = if *has_binary { " BINARY_AS_TEXT = FALSE" } else { "" };
            let matching = if *are_whole { "" } else { " MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE" };
            format!("TYPE = PARQUET USE_LOGICAL_TYPE = TRUE{binary}{matching}")
        }
        Tweak::Json(JsonRows { in_outer_array, are_whole, .. }) => {
            let strip = if *in_outer_array { " STRIP_OUTER_ARRAY = TRUE" } else { "" };
            let matching = if *are_whole { "" } else { " MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE" };
            format!("TYPE = JSON{strip}{matching}")
        }
    })
}

/// Bare if it can be, so that an error repeats it as it was given.
fn keyword(text: &str) -> String {
    let is_word =
        text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { text.into() } else { quote_literal(text) }
}
