//! How the parameters have files read.

use super::MAX_ROW_BYTES;
use super::clauses::{Clause, Clauses};
use crate::Result;
use crate::dialect::encodings;
use crate::engine::plan::{BlankLines, Delimited, Documents, FaultOrder, Format, Mapping};
use crate::scan::json::Grammar;
use crate::scan::json::stream::Framing;
use crate::scan::syntax::{Escaping, Quoting, Syntax};
use crate::source::{Codec, Compression, Decoding, Encoding};

pub const GRAMMAR: Grammar = Grammar { duplicate_keys: true, invalid_utf8: true, ..Grammar::STRICT };
pub const CODECS: [(&str, Codec); 3] =
    [("GZIP", Codec::Gzip), ("BZIP2", Codec::Bzip2), ("ZSTD", Codec::Zstd)];
pub const ENCODINGS: [&str; 5] = ["UTF8", "UTF16", "UTF16LE", "UTF16BE", "ISO88591"];

pub fn decoding(clauses: &Clauses) -> Result<Decoding> {
    let codec = CODECS.into_iter().find(|(name, _)| clauses.has(name)).map(|(_, codec)| codec);
    let encoding = clauses.get("ENCODING").map(|clause| match &*encodings::plain(clause.text()) {
        "UTF8" => Ok(None),
        name if !ENCODINGS.contains(&name) => {
            Err(clause.error(format!("ENCODING must be one of {}", ENCODINGS.join(", "))))
        }
        _ if clauses.has("FIXEDWIDTH") => {
            Err(clause.error("FIXEDWIDTH is not compatible with an ENCODING other than UTF8"))
        }
        "UTF16" => Ok(Some(Encoding::Utf16 { otherwise: None })),
        name => Ok(encodings::named(name).flatten()),
    });
    Ok(Decoding { compression: Compression::Stated(codec), encoding: encoding.transpose()?.flatten() })
}

pub fn documents(mapping: Mapping) -> Format {
    let framing = Framing {
        grammar: GRAMMAR,
        commas: false,
        strip_outer_array: false,
        multi_line: true,
        one_per_line: false,
        max_bytes: MAX_ROW_BYTES,
    };
    Format::Json(Documents {
        framing,
        mapping,
        trim: false,
        booleans_are_numbers: false,
        nul_ends_text: true,
    })
}

/// Text, CSV or fixed widths, for this many columns.
pub fn delimited(clauses: &Clauses, width: usize) -> Result<Format> {
    let is_csv = clauses.has("CSV");
    let mut syntax = Syntax {
        minds_nul: true,
        escaping: Escaping::AnyByte,
        ..Syntax::delimited(if is_csv { b"," } else { b"|" })
    };
    if is_csv {
        syntax.quote = Some(clauses.get("QUOTE").map_or(Ok(b'"'), Clause::byte)?);
        syntax.quoting = Quoting::Strict;
    } else if let Some(clause) = clauses.get("FIXEDWIDTH") {
        (syntax.delimiter, syntax.widths) = (Vec::new(), widths(clause, width)?);
        clauses.get("REMOVEQUOTES").map_or(Ok(()), |clause| {
            Err(clause.error("loadgate cannot rehearse REMOVEQUOTES with FIXEDWIDTH"))
        })?;
    } else if clauses.has("REMOVEQUOTES") {
        (syntax.quote, syntax.quoting) = (Some(b'"'), Quoting::Outer);
    }
    if clauses.has("ESCAPE") {
        (syntax.bare_escape, syntax.quoted_escape) = (Some(b'\\'), syntax.quote.and(Some(b'\\')));
    }
    if let Some(clause) = clauses.get("DELIMITER") {
        // Scripts that are kept in another language's strings have their backslash doubled.
        syntax.delimiter = if clause.text() == r"\t" { "\t" } else { clause.text() }.into();
        let is_taken =
            |&byte: &u8| [Some(b'\n'), Some(b'\r'), syntax.quote, syntax.bare_escape].contains(&Some(byte));
        if syntax.delimiter.is_empty() || syntax.delimiter.iter().any(is_taken) {
            return Err(
                clause.error("DELIMITER cannot be empty, or hold a line end, the quote or the escape")
            );
        }
    }
    if let Some(quote) = clauses.get("QUOTE").filter(|_| syntax.quote.as_slice() == syntax.delimiter) {
        return Err(quote.error("QUOTE cannot be the delimiter"));
    }
    Ok(Format::Delimited(Delimited {
        blank_lines: if clauses.has("IGNOREBLANKLINES") { BlankLines::Gaps } else { BlankLines::Records },
        refuses_more: true,
        refuses_fewer: !clauses.has("FILLRECORD"),
        trailing_delimiter: !is_csv && syntax.widths.is_empty(),
        first_row_apart: false,
        order: FaultOrder::LeftToRight,
        max_field_bytes: usize::MAX,
        max_record_bytes: MAX_ROW_BYTES,
        syntax,
    }))
}

fn widths(clause: &Clause, columns: usize) -> Result<Vec<usize>> {
    let width = |part: &str| {
        part.rsplit_once(':')?.1.trim().parse().ok().filter(|width| (1..=MAX_ROW_BYTES).contains(width))
    };
    match clause.text().split(',').map(width).collect::<Option<Vec<_>>>() {
        None => Err(clause.error("FIXEDWIDTH must be a list of label:width")),
        Some(widths) if widths.len() == columns => Ok(widths),
        Some(widths) => {
            Err(clause.error(format!("FIXEDWIDTH has {} widths for {columns} columns", widths.len())))
        }
    }
}
