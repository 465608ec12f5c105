//! File format options.

use super::MAX_LOB_BYTES;
use super::settings::{Setting, Settings};
use super::time_format::TimeFormats;
use crate::Result;
use crate::column::{ColumnMatching, ParquetOptions};
use crate::dialect::encodings;
use crate::dialect::sql::{as_text, decode_escapes};
use crate::engine::plan::{self, BlankLines, Delimited, Documents, FaultOrder, Mapping};
use crate::scan::json::Grammar;
use crate::scan::json::stream::Framing;
use crate::scan::syntax::{Syntax, Terminator};
use crate::source::{Codec, Compression, Decoding, Encoding};
use crate::value::binary::BinaryFormat;
use crate::value::{Empty, Nulls};

const AUTO: Compression = Compression::Detected {
    by_content: true,
    endings: &[(".deflate", Codec::Zlib), (".raw_deflate", Codec::RawDeflate)],
};
const COMPRESSIONS: &[(&str, Compression)] = &[
    ("AUTO", AUTO),
    ("NONE", Compression::Stated(None)),
    ("GZIP", Compression::Stated(Some(Codec::Gzip))),
    ("BZ2", Compression::Stated(Some(Codec::Bzip2))),
    ("BROTLI", Compression::Stated(Some(Codec::Brotli))),
    ("ZSTD", Compression::Stated(Some(Codec::Zstd))),
    ("DEFLATE", Compression::Stated(Some(Codec::Zlib))),
    ("RAW_DEFLATE", Compression::Stated(Some(Codec::RawDeflate))),
];
const ENCODINGS: &str = "UTF8 BIG5 EUCJP EUCKR GB18030 IBM420 IBM424 IBM949 ISO2022CN ISO2022JP ISO2022KR ISO88591 ISO88592 ISO88595 \
    ISO88596 ISO88597 ISO88598 ISO88599 ISO885915 KOI8R SHIFTJIS UTF16 UTF16BE UTF16LE UTF32 UTF32BE UTF32LE \
    WINDOWS874 WINDOWS949 WINDOWS1250 WINDOWS1251 WINDOWS1252 WINDOWS1253 WINDOWS1254 WINDOWS1255 WINDOWS1256";
const LONGEST_SEPARATOR: usize = 20;

const COMMON_OPTIONS: &[&str] = &[
    "TYPE",
    "FORMAT_NAME",
    "COMMENT",
    "COMPRESSION",
    "DATE_FORMAT",
    "TIME_FORMAT",
    "TIMESTAMP_FORMAT",
    "BINARY_FORMAT",
    "TRIM_SPACE",
    "NULL_IF",
    "MULTI_LINE",
    "FILE_EXTENSION",
    "REPLACE_INVALID_CHARACTERS",
    "SKIP_BYTE_ORDER_MARK",
];
const CSV_OPTIONS: &[&str] = &[
    "RECORD_DELIMITER",
    "FIELD_DELIMITER",
    "SKIP_HEADER",
    "PARSE_HEADER",
    "SKIP_BLANK_LINES",
    "ESCAPE",
    "ESCAPE_UNENCLOSED_FIELD",
    "FIELD_OPTIONALLY_ENCLOSED_BY",
    "ERROR_ON_COLUMN_COUNT_MISMATCH",
    "EMPTY_FIELD_AS_NULL",
    "ENCODING",
    "VALIDATE_UTF8",
];
const JSON_OPTIONS: &[&str] =
    &["ENABLE_OCTAL", "ALLOW_DUPLICATE", "STRIP_OUTER_ARRAY", "STRIP_NULL_VALUES", "IGNORE_UTF8_ERRORS"];

const PARQUET_OPTIONS: &[&str] = &[
    "TYPE",
    "FORMAT_NAME",
    "COMMENT",
    "COMPRESSION",
    "SNAPPY_COMPRESSION",
    "BINARY_AS_TEXT",
    "USE_LOGICAL_TYPE",
    "USE_VECTORIZED_SCANNER",
    "TRIM_SPACE",
    "NULL_IF",
    "REPLACE_INVALID_CHARACTERS",
];

/// Whether this is the name of a format option, rather than a copy option.
pub fn is_option(name: &str) -> bool {
    ["CSV", "JSON", "PARQUET"].iter().any(|kind| has_option(kind, name))
}

pub fn has_option(kind: &str, name: &str) -> bool {
    match kind {
        "PARQUET" => PARQUET_OPTIONS.contains(&name),
        _ => {
            COMMON_OPTIONS.contains(&name)
                || if kind == "JSON" { JSON_OPTIONS } else { CSV_OPTIONS }.contains(&name)
        }
    }
}

pub struct Format {
    /// Its TYPE.
    pub kind: &'static str,
    /// Parquet's rows are documents too.
    pub is_json: bool,
    pub decoding: Decoding,
    pub grammar: Grammar,
    strip_outer_array: bool,
    pub strip_nulls: bool,
    pub syntax: Syntax,
    pub skip_header: u64,
    pub parse_header: bool,
    pub skip_blank_lines: bool,
    pub skip_byte_order_mark: bool,
    pub strict_width: bool,
    pub nulls: Nulls,
    pub replace_invalid: bool,
    pub binary: BinaryFormat,
    pub times: TimeFormats,
    binary_as_text: bool,
    use_logical_type: bool,
    use_vectorized_scanner: bool,
}

impl Format {
    pub fn new(settings: &Settings, session: &Settings) -> Result<Self> {
        let kind = match settings.get("TYPE") {
            Some(kind) if ["AVRO", "ORC", "XML"].contains(&&*kind.keyword()?) => {
                return Err(kind.unsupported());
            }
            Some(kind) => kind.choice(&["CSV", "JSON", "PARQUET"].map(|name| (name, name)))?,
            None => "CSV",
        };
        let mut format = Self {
            kind,
            is_json: kind != "CSV",
            decoding: Decoding { compression: AUTO, encoding: None },
            grammar: Grammar { lenient: true, ..Grammar::STRICT },
            strip_outer_array: false,
            strip_nulls: false,
            syntax: Syntax { bare_escape: Some(b'\\'), ..Syntax::delimited(b",") },
            skip_header: 0,
            parse_header: false,
            skip_blank_lines: false,
            skip_byte_order_mark: true,
            strict_width: true,
            nulls: Nulls {
                words: vec![br"\N".into()],
                empty: Empty::Bare,
                after_escapes: true,
                ..Nulls::default()
            },
            replace_invalid: false,
            binary: BinaryFormat::Hex,
            times: TimeFormats::new(settings, session)?,
            binary_as_text: true,
            use_logical_type: false,
            use_vectorized_scanner: false,
        };
        settings.iter().try_for_each(|setting| format.set(setting))?;
        format.settle_syntax(settings)?;
        format.grammar.invalid_utf8 = format.replace_invalid;
        Ok(format)
    }

    /// A column list turns the check of the number of fields off.
    pub fn delimited(&self, counts_fields: bool) -> plan::Format {
        let is_strict = self.strict_width && counts_fields;
        plan::Format::Delimited(Delimited {
            syntax: self.syntax.clone(),
            blank_lines: if self.skip_blank_lines { BlankLines::SkippedRows } else { BlankLines::Records },
            refuses_more: is_strict,
            refuses_fewer: is_strict,
            trailing_delimiter: false,
            first_row_apart: true,
            order: FaultOrder::StructureFirst,
            max_field_bytes: MAX_LOB_BYTES,
            max_record_bytes: usize::MAX,
        })
    }

    pub fn documents(&self, mapping: Mapping) -> plan::Format {
        let framing = Framing {
            grammar: self.grammar,
            commas: true,
            strip_outer_array: self.strip_outer_array,
            multi_line: self.syntax.multi_line,
            one_per_line: false,
            max_bytes: MAX_LOB_BYTES,
        };
        plan::Format::Json(Documents {
            framing,
            mapping,
            trim: self.syntax.trim,
            booleans_are_numbers: true,
            nul_ends_text: false,
        })
    }

    /// Returns `None` for other types. The vectorized scanner overrides the other two options.
    pub fn get_parquet_options(&self, mapping: &Mapping) -> Option<ParquetOptions> {
        let is_vectorized = self.use_vectorized_scanner;
        (self.kind == "PARQUET").then(|| ParquetOptions {
            matching: match mapping {
                Mapping::Whole => ColumnMatching::WholeRow,
                _ => ColumnMatching::ByName { all_required: false },
            },
            uses_logical_types: self.use_logical_type || is_vectorized,
            binary_as_text: Some(self.binary_as_text && !is_vectorized),
            has_legacy_nesting: !is_vectorized,
            int96_is_instant: is_vectorized,
            session_zone: self.times.zone.clone(),
        })
    }

    fn set(&mut self, setting: &Setting) -> Result<()> {
        let syntax = &mut self.syntax;
        match &*setting.name {
            name if is_option(name) && !has_option(self.kind, name) => {
                let kind = self.kind;
                return Err(setting.error(format!("002135 (42601): SQL compilation error:\nOption {name} is not valid for file format type {kind}.")));
            }
            "FIELD_DELIMITER" => syntax.delimiter = separator(setting)?,
            "RECORD_DELIMITER" => {
                let bytes = separator(setting)?;
                syntax.terminator =
                    if bytes == b"\n" { Terminator::LineEnd } else { Terminator::Bytes(bytes) };
            }
            "FIELD_OPTIONALLY_ENCLOSED_BY" => match character(setting)? {
                quote @ (None | Some(b'"' | b'\'')) => syntax.quote = quote,
                _ => return Err(setting.invalid()),
            },
            "ESCAPE" => syntax.quoted_escape = character(setting)?,
            "ESCAPE_UNENCLOSED_FIELD" => syntax.bare_escape = character(setting)?,
            "TRIM_SPACE" => syntax.trim = setting.flag()?,
            "MULTI_LINE" => syntax.multi_line = setting.flag()?,
            "SKIP_HEADER" => self.skip_header = setting.count()?,
            "PARSE_HEADER" => self.parse_header = setting.flag()?,
            "SKIP_BLANK_LINES" => self.skip_blank_lines = setting.flag()?,
            "SKIP_BYTE_ORDER_MARK" => self.skip_byte_order_mark = setting.flag()?,
            "ERROR_ON_COLUMN_COUNT_MISMATCH" => self.strict_width = setting.flag()?,
            "REPLACE_INVALID_CHARACTERS" | "IGNORE_UTF8_ERRORS" => self.replace_invalid |= setting.flag()?,
            "ENABLE_OCTAL" => self.grammar.octal = setting.flag()?,
            "ALLOW_DUPLICATE" => self.grammar.duplicate_keys = setting.flag()?,
            "STRIP_OUTER_ARRAY" => self.strip_outer_array = setting.flag()?,
            "STRIP_NULL_VALUES" => self.strip_nulls = setting.flag()?,
            "EMPTY_FIELD_AS_NULL" => {
                self.nulls.empty = if setting.flag()? { Empty::Bare } else { Empty::Never }
            }
            "NULL_IF" => {
                self.nulls.words = setting.list()?.iter().map(|word| word.clone().into_bytes()).collect()
            }
            "BINARY_FORMAT" => {
                let formats = [
                    ("HEX", BinaryFormat::Hex),
                    ("BASE64", BinaryFormat::Base64),
                    ("UTF8", BinaryFormat::Utf8),
                    ("UTF-8", BinaryFormat::Utf8),
                ];
                self.binary = setting.choice(&formats)?;
            }
            // A Parquet file says for itself how it is compressed.
            "COMPRESSION" if self.kind == "PARQUET" => {
                setting.choice(&[("AUTO", ()), ("SNAPPY", ()), ("LZO", ()), ("NONE", ())])?
            }
            "SNAPPY_COMPRESSION" => drop(setting.flag()?),
            "BINARY_AS_TEXT" => self.binary_as_text = setting.flag()?,
            "USE_LOGICAL_TYPE" => self.use_logical_type = setting.flag()?,
            "USE_VECTORIZED_SCANNER" => self.use_vectorized_scanner = setting.flag()?,
            "COMPRESSION" => self.decoding.compression = setting.choice(COMPRESSIONS)?,
            "ENCODING" => self.decoding.encoding = encoding(setting)?,
            "VALIDATE_UTF8" if setting.flag()? => {}
            "VALIDATE_UTF8" => return Err(setting.unsupported()),
            // Read elsewhere, or of use only in unloading.
            "TYPE" | "DATE_FORMAT" | "TIME_FORMAT" | "TIMESTAMP_FORMAT" | "COMMENT" | "FILE_EXTENSION" => {}
            _ => return Err(setting.unknown()),
        }
        Ok(())
    }

    /// Refuses options that give one byte two roles.
    fn settle_syntax(&mut self, settings: &Settings) -> Result<()> {
        let syntax = &mut self.syntax;
        // A quote already escapes itself by doubling.
        syntax.quoted_escape =
            syntax.quoted_escape.filter(|&escape| syntax.quote.is_some_and(|quote| quote != escape));
        let is_separator = |mark: Option<u8>| {
            mark.is_some_and(|mark| syntax.delimiter == [mark] || syntax.terminator.bytes() == [mark])
        };
        let blamed = if syntax.separators_nest() {
            settings.get("RECORD_DELIMITER").or(settings.get("FIELD_DELIMITER"))
        } else if is_separator(syntax.quote) {
            settings.get("FIELD_OPTIONALLY_ENCLOSED_BY")
        } else {
            None
        };
        blamed.map_or(Ok(()), |setting| Err(setting.invalid()))
    }
}

/// A delimiter, which has a second layer of spellings inside its string: `0x5e`, `\\136`, `\\t`.
fn separator(setting: &Setting) -> Result<Vec<u8>> {
    let text = setting.text()?;
    let hex = text
        .strip_prefix("0x")
        .or(text.strip_prefix("0X"))
        .filter(|hex| !hex.is_empty() && hex.len().is_multiple_of(2));
    let hex = hex.and_then(|hex| {
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
    });
    let bytes = match hex {
        Some(bytes) => bytes,
        None if text.eq_ignore_ascii_case("NONE") => return Ok(Vec::new()),
        None if !setting.typed.starts_with(['\'', '$']) => return Err(setting.invalid()),
        None if text.starts_with('\\') => decode_escapes(text.as_bytes()),
        None => text.into(),
    };
    let text = as_text(bytes);
    if text.chars().count() <= LONGEST_SEPARATOR { Ok(text.into_bytes()) } else { Err(setting.invalid()) }
}

fn character(setting: &Setting) -> Result<Option<u8>> {
    match separator(setting)?[..] {
        [] => Ok(None),
        [byte] => Ok(Some(byte)),
        _ => Err(setting.invalid()),
    }
}

fn encoding(setting: &Setting) -> Result<Option<Encoding>> {
    let name = encodings::plain(setting.text()?);
    if !ENCODINGS.split(' ').any(|known| known == name) {
        return Err(setting.invalid());
    }
    encodings::named(&name).ok_or_else(|| setting.unsupported())
}
