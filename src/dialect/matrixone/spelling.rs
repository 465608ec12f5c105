//! Tweaks as the options of an external table.

use super::format::CODECS;
use crate::dialect::Tweak;
use crate::dialect::sql::quote_literal;

pub fn spell(tweak: &Tweak) -> Option<String> {
    Some(match tweak {
        Tweak::Delimiter(text) => format!("FIELDS TERMINATED BY {}", quote_literal(text)),
        Tweak::Quote(Some(quote)) => format!("ENCLOSED BY {}", quote_literal(quote)),
        Tweak::SkipHeader(records) => format!("IGNORE {records} LINES"),
        Tweak::EndsInCr | Tweak::SkipBlankLines => String::new(),
        Tweak::Compression(codec) => {
            format!("'compression'='{}'", CODECS.into_iter().find(|(_, known)| known == codec)?.0)
        }
        Tweak::NoCompression => "'compression'='none'".into(),
        Tweak::Delimited => "'format'='csv'".into(),
        Tweak::EndsInLf => r"LINES TERMINATED BY '\n'".into(),
        Tweak::NoEscape => "ESCAPED BY ''".into(),
        Tweak::Escape { .. } => r"ESCAPED BY '\\'".into(),
        Tweak::Parquet { .. } => "'format'='parquet'".into(),
        Tweak::Json(rows) => {
            format!("'format'='jsonline', 'jsondata'='{}'", if rows.are_arrays { "array" } else { "object" })
        }
        _ => return None,
    })
}
