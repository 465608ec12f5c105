//! Tweaks as COPY parameters.

use super::format::{CODECS, ENCODINGS};
use crate::dialect::sql::quote_literal;
use crate::dialect::{Tweak, encodings, error_limit};
use crate::engine::plan::ErrorLimit;

pub fn spell(tweak: &Tweak) -> Option<String> {
    Some(match tweak {
        Tweak::OnError(action) => match error_limit::named(action)? {
            ErrorLimit::AbortStatement => "MAXERROR 0".into(),
            ErrorLimit::Continue => "IGNOREALLERRORS".into(),
            _ => return None,
        },
        Tweak::MaxError(errors) => format!("MAXERROR {errors}"),
        Tweak::Delimiter(text) => format!("DELIMITER {}", quote_literal(text)),
        Tweak::Quote(Some(quote)) if quote == "\"" => "CSV".into(),
        Tweak::Quote(Some(quote)) => format!("CSV QUOTE AS {}", quote_literal(quote)),
        Tweak::SkipHeader(lines) => format!("IGNOREHEADER {lines}"),
        Tweak::SkipBlankLines => "IGNOREBLANKLINES".into(),
        Tweak::Nulls(words) => match &words[..] {
            [word] => format!("NULL AS {}", quote_literal(word)),
            _ => return None,
        },
        Tweak::Encoding(name) => {
            format!("ENCODING {}", ENCODINGS.into_iter().find(|&known| known == encodings::plain(name))?)
        }
        Tweak::Compression(codec) => CODECS.into_iter().find(|(_, known)| known == codec)?.0.into(),
        Tweak::Parquet { has_documents: true, .. } => "FORMAT AS PARQUET SERIALIZETOJSON".into(),
        Tweak::Parquet { .. } => "FORMAT AS PARQUET".into(),
        Tweak::Json(rows) => format!("JSON '{}'", if rows.are_whole { "noshred" } else { "auto ignorecase" }),
        Tweak::Trim => "TRIMBLANKS".into(),
        Tweak::Escape { in_quotes } => if *in_quotes { "REMOVEQUOTES ESCAPE" } else { "ESCAPE" }.into(),
        Tweak::AllowFewer => "FILLRECORD".into(),
        Tweak::ReplaceInvalid => "ACCEPTINVCHARS".into(),
        Tweak::DateFormat(format) => format!("DATEFORMAT {}", quote_literal(format)),
        // Its seconds take in their decimals, and no letter needs quotes.
        Tweak::TimestampFormat(format) => {
            format!("TIMEFORMAT {}", quote_literal(&format.replace(".FF", "").replace('"', "")))
        }
        _ if removed_by(tweak).is_empty() => return None,
        _ => String::new(),
    })
}

/// The parameters that a tweak does away with.
pub fn removed_by(tweak: &Tweak) -> &'static [&'static str] {
    match tweak {
        Tweak::NoCompression => &["GZIP", "BZIP2", "ZSTD"],
        Tweak::Delimited => &["JSON", "PARQUET", "SERIALIZETOJSON", "FIXEDWIDTH"],
        Tweak::NoEscape => &["ESCAPE"],
        Tweak::Escape { .. } => &["CSV", "QUOTE"],
        Tweak::KeepEmpty => &["EMPTYASNULL", "BLANKSASNULL"],
        _ => &[],
    }
}
