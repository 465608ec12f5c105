//! How the options have files read.

use super::options::Options;
use crate::Result;
use crate::engine::plan::{BlankLines, Delimited, Documents, FaultOrder, Format, Mapping};
use crate::scan::json::Grammar;
use crate::scan::json::stream::Framing;
use crate::scan::syntax::{Escaping, Quoting, Syntax, Terminator};
use crate::source::{Codec, Compression, Decoding};

pub const GRAMMAR: Grammar = Grammar { duplicate_keys: true, invalid_utf8: true, ..Grammar::STRICT };
pub const CODECS: [(&str, Codec); 7] = [
    ("gzip", Codec::Gzip),
    ("gz", Codec::Gzip),
    ("bzip2", Codec::Bzip2),
    ("bz2", Codec::Bzip2),
    ("flate", Codec::RawDeflate),
    ("zlib", Codec::Zlib),
    ("lz4", Codec::Lz4),
];
const ENDINGS: &[(&str, Codec)] = &[
    (".gz", Codec::Gzip),
    (".gzip", Codec::Gzip),
    (".bz2", Codec::Bzip2),
    (".bzip2", Codec::Bzip2),
    (".lz4", Codec::Lz4),
];
/// A longer record is refused.
const MAX_RECORD_BYTES: usize = 128 << 20;

pub fn decoding(options: &Options) -> Result<Decoding> {
    if let Some(path) = options.get("filepath").filter(|path| path.text.contains(".tar.")) {
        return Err(path.error("loadgate cannot rehearse a tar archive; unpack it, and check its files"));
    }
    let auto = Compression::Detected { by_content: false, endings: ENDINGS };
    let compression =
        options.get("compression").map_or(Ok(auto), |setting| match &*setting.text.to_lowercase() {
            "" | "auto" => Ok(auto),
            "none" => Ok(Compression::Stated(None)),
            name => match CODECS.into_iter().find(|&(known, _)| known == name) {
                Some((_, codec)) => Ok(Compression::Stated(Some(codec))),
                None if name.starts_with("tar.") => {
                    Err(setting.error(format!("loadgate cannot rehearse the compression {name}")))
                }
                None => Err(setting
                    .error(format!("invalid configuration: the compress type '{name}' is not support now"))),
            },
        })?;
    Ok(Decoding { compression, encoding: None })
}

pub fn format(options: &Options) -> Result<Format> {
    let mut is_json = options.get("jsondata").is_some();
    if let Some(format) = options.get("format") {
        match &*format.text.to_lowercase() {
            "csv" | "parquet" => {}
            "jsonline" if is_json => {}
            "jsonline" => return Err(format.error("invalid configuration: the jsondata must be specified")),
            other => {
                return Err(
                    format.error(format!("invalid configuration: the format '{other}' is not supported"))
                );
            }
        }
        is_json &= !format.text.eq_ignore_ascii_case("csv");
    }
    let Some(shape) = options.get("jsondata").filter(|_| is_json) else { return delimited(options) };
    let mapping = match &*shape.text.to_lowercase() {
        "object" => Mapping::Keys { case_sensitive: true, all_required: true },
        "array" => Mapping::Elements,
        other => {
            return Err(
                shape.error(format!("invalid configuration: the jsondata '{other}' is not supported"))
            );
        }
    };
    let changes_lines = |name: &&str| options.text(name).is_some_and(|text| !["\n", "\r\n"].contains(&text));
    if let Some(name) =
        ["comment", "LINES STARTING BY", "LINES TERMINATED BY"].into_iter().find(changes_lines)
    {
        return Err(shape.error(format!("loadgate cannot rehearse {name} with jsonline")));
    }
    let framing = Framing {
        grammar: GRAMMAR,
        commas: false,
        strip_outer_array: false,
        multi_line: false,
        one_per_line: true,
        max_bytes: MAX_RECORD_BYTES,
    };
    Ok(Format::Json(Documents {
        framing,
        mapping,
        trim: false,
        booleans_are_numbers: false,
        nul_ends_text: false,
    }))
}

fn delimited(options: &Options) -> Result<Format> {
    let byte = |name: &str, usual: u8, if_empty: Option<u8>| match options
        .get(name)
        .map(|setting| (setting, setting.text.as_bytes()))
    {
        None => Ok(Some(usual)),
        Some((_, [])) => Ok(if_empty),
        Some((_, &[byte])) => Ok(Some(byte)),
        Some((setting, _)) => Err(setting.error(format!("invalid input: {name} must be one character"))),
    };
    let quote = byte("FIELDS ENCLOSED BY", b'"', Some(b'"'))?;
    // A quote already escapes itself by doubling.
    let escape = byte("FIELDS ESCAPED BY", b'\\', None)?.filter(|&escape| Some(escape) != quote);
    let syntax = Syntax {
        terminator: match options.text("LINES TERMINATED BY") {
            None | Some("\n" | "\r\n") => Terminator::AnyLineEnd,
            Some(other) => Terminator::Bytes(other.into()),
        },
        quote,
        quoting: Quoting::Loose,
        quoted_escape: escape,
        bare_escape: escape,
        escaping: Escaping::Sequences,
        comment: options.text("comment").unwrap_or_default().into(),
        prefix: options.text("LINES STARTING BY").unwrap_or_default().into(),
        ..Syntax::delimited(options.text("FIELDS TERMINATED BY").unwrap_or(",").as_bytes())
    };
    let first = syntax.delimiter.first().copied();
    if (syntax.separators_nest() || [Some(b'\n'), Some(b'\r'), quote].contains(&first))
        && let Some(blamed) = ["FIELDS TERMINATED BY", "LINES TERMINATED BY", "FIELDS ENCLOSED BY"]
            .into_iter()
            .find_map(|name| options.get(name))
    {
        return Err(blamed.error("invalid input: invalid field delimiter"));
    }
    Ok(Format::Delimited(Delimited {
        syntax,
        blank_lines: BlankLines::Gaps,
        refuses_more: false,
        refuses_fewer: true,
        trailing_delimiter: false,
        first_row_apart: false,
        order: FaultOrder::StructureFirst,
        max_field_bytes: usize::MAX,
        max_record_bytes: MAX_RECORD_BYTES,
    }))
}
