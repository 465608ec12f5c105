//! Faults in Redshift's codes and words.

use super::MAX_ROW_BYTES;
use super::clauses::Clauses;
use crate::engine::fault::{FaultKind, FileFault, Finding, Wording};
use crate::engine::plan::Column;
use crate::engine::report::Totals;
use crate::scan::json::{JsonErrorKind, MAX_DEPTH};
use crate::scan::reader::SyntaxError;
use crate::sink::Reject;
use crate::source::{Mismatch, Refusal, Undecodable};
use crate::value::temporal::TemporalKind;
use crate::value::text::Measure;
use crate::value::{Kind, ValueError, split_digits, split_sign};

const DETAILS: &str = "Check 'stl_load_errors' system table for details.";

pub struct Words {
    table: String,
    is_json: bool,
    is_fixed_width: bool,
    time_format: Option<String>,
}

impl Words {
    pub fn new(table: &str, clauses: &Clauses) -> Self {
        let time_format = clauses.text("TIMEFORMAT").map(str::to_owned);
        Self {
            table: table.into(),
            is_json: clauses.has("JSON") || clauses.has("PARQUET"),
            is_fixed_width: clauses.has("FIXEDWIDTH"),
            time_format,
        }
    }

    fn message(&self, finding: &Finding) -> (u32, String) {
        let (code, text) = match (finding.fault.cause.kind, finding.column) {
            (FaultKind::Value(ValueError::Nul), _) if self.is_json => {
                (1218, "Invalid null byte - field longer than 1 byte")
            }
            (FaultKind::Value(ValueError::Nul), _) => {
                let before = finding.fault.at.saturating_sub(1);
                return (
                    1216,
                    format!(
                        "Missing newline: Unexpected character 0x{:x} found at location {before}",
                        finding.bytes[before]
                    ),
                );
            }
            (FaultKind::Value(error), Some(column)) if error != ValueError::Null => {
                return self.conversion(column, error, finding.value.unwrap_or_default());
            }
            (FaultKind::Value(_) | FaultKind::Unfed | FaultKind::MissingKey, _) => {
                (1213, "Missing data for not-null field")
            }
            (FaultKind::TooManyFields | FaultKind::WiderThanHeader, _) => (1202, "Extra column(s) found"),
            (FaultKind::TooFewFields | FaultKind::NarrowerThanHeader | FaultKind::FirstRowWidth, _) => {
                (1214, "Delimiter not found")
            }
            (FaultKind::Syntax(SyntaxError::JunkAfterQuote | SyntaxError::QuoteInBareField), _) => {
                (1214, "Invalid quote formatting for CSV")
            }
            (FaultKind::Syntax(_), _) => (1214, "Delimited value missing end quote"),
            (
                FaultKind::FieldTooLarge
                | FaultKind::RecordTooLarge
                | FaultKind::Json(JsonErrorKind::TooLarge),
                _,
            ) => {
                return (1216, format!("The record exceeds the limit of {MAX_ROW_BYTES} bytes"));
            }
            (FaultKind::Json(JsonErrorKind::TooDeep), _) => {
                return (1216, format!("Invalid JSON: nested more than {MAX_DEPTH} levels deep"));
            }
            (FaultKind::Json(error), _) if error.is_truncation() => {
                (1216, "Invalid JSON: the record is incomplete")
            }
            (FaultKind::Json(_), _) => (1216, "Invalid JSON: the record has a syntax error"),
            (FaultKind::WrongRoot, _) => (1216, "Invalid JSONPath format: Member is not an object."),
            (FaultKind::MissingElement, _) => {
                (1216, "Invalid JSONPath format: Not an array or index out of range.")
            }
        };
        (code, text.into())
    }

    fn conversion(&self, column: &Column, error: ValueError, value: &[u8]) -> (u32, String) {
        match (&column.rule.kind, error) {
            (_, ValueError::NotAscii) => {
                let rest = &value[value.iter().take_while(|byte| byte.is_ascii()).count()..];
                (
                    1220,
                    format!(
                        "Multibyte character not supported for CHAR (Hint: try using VARCHAR). Invalid char: {}",
                        hex(&rest[..sequence(rest).0])
                    ),
                )
            }
            (Kind::Decimal(decimal), _) => {
                let (name, code) = match decimal.integer_bits {
                    Some(16) => ("Short", 1207),
                    Some(32) => ("Integer", 1207),
                    Some(_) => ("Long", 1207),
                    None => ("Decimal", 1209),
                };
                (
                    code,
                    match (error, decimal.integer_bits) {
                        (ValueError::OutOfRange, None) => {
                            format!("Overflow for NUMERIC({},{})", decimal.precision, decimal.scale)
                        }
                        (ValueError::OutOfRange, _) if self.is_json => {
                            format!("Overflow, Column type: {name}")
                        }
                        (ValueError::OutOfRange, _) => {
                            format!("Overflow ({name} valid range {} to {})", decimal.least, decimal.most)
                        }
                        (_, bits) => invalid_digit(value, bits.is_none(), name),
                    },
                )
            }
            (Kind::Float(float), _) => {
                (1208, invalid_digit(value, true, if float.single { "Float" } else { "Double" }))
            }
            (Kind::Boolean(_), _) => (1210, "Unknown boolean format".into()),
            (Kind::Temporal(temporal), _) if temporal.kind == TemporalKind::Date => {
                (1205, "Invalid Date Format - length must be 10 or more".into())
            }
            (Kind::Temporal(temporal), _) => {
                let (what, date) = if temporal.kind == TemporalKind::Time {
                    ("time", "")
                } else {
                    ("timestamp", "YYYY-MM-DD ")
                };
                let usual = || {
                    format!("{date}HH24:MI:SS{}", if column.type_name.ends_with("tz") { "OF" } else { "" })
                };
                (
                    1206,
                    format!(
                        "Invalid {what} format or value [{}]",
                        self.time_format.clone().unwrap_or_else(usual)
                    ),
                )
            }
            (_, ValueError::InvalidUtf8) => {
                let rest = &value[value.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len())..];
                let (len, error) = sequence(rest);
                (
                    1220,
                    format!(
                        "String contains invalid or unsupported UTF8 codepoints. Bad UTF8 hex sequence: {} (error {error})",
                        hex(&rest[..len])
                    ),
                )
            }
            (Kind::Text(text), _) if text.measure == Measure::Ascii => {
                (1204, "Char length exceeds DDL length".into())
            }
            (Kind::Text(_) | Kind::Word(_), _) | (Kind::Binary(_), ValueError::TooLong) => {
                (1204, "String length exceeds DDL length".into())
            }
            (Kind::Binary(_), _) => (1219, "Invalid hexadecimal digit for VARBYTE".into()),
            (Kind::Document(_), ValueError::TooLong) => {
                (1224, "The value, or a string in it, exceeds the size limit of SUPER".into())
            }
            (Kind::Document(_), _) => (1224, "Invalid JSON for SUPER".into()),
        }
    }
}

impl Wording for Words {
    fn reject(&self, finding: &Finding) -> Reject {
        let ((code, error), fault) = (self.message(finding), finding.fault);
        let reject = finding.reject(error, finding.body());
        let is_nul = fault.cause.kind == FaultKind::Value(ValueError::Nul) && !self.is_json;
        let column = finding.column.filter(|_| !is_nul && fault.cause.kind != FaultKind::TooManyFields);
        let position =
            if self.is_json || is_nul { 0 } else { fault.span.start as i64 - i64::from(self.is_fixed_width) };
        Reject {
            line: if self.is_json {
                Some(finding.position_of(fault.record.end).line)
            } else {
                reject.record_line
            },
            character: Some(position),
            code: Some(code),
            column_name: column.map(|column| column.name.clone()),
            column_type: column
                .map(|column| column.type_name.chars().take_while(|&c| c != '(').take(10).collect()),
            value: reject.value.clone().filter(|_| !is_nul),
            ..reject
        }
    }

    fn file_reject(&self, file: &str, fault: &FileFault) -> Reject {
        let (code, error) = match fault {
            FileFault::Refused(Refusal::Absent) => {
                (Some(1212), format!("Mandatory url is not present in manifest file: {file}"))
            }
            FileFault::Refused(Refusal::BadInstructions(reason)) => (None, reason.clone()),
            FileFault::Undecodable(cause @ Undecodable::WrongByteOrderMark) => {
                (Some(1221), format!("The file is not in the stated ENCODING: {cause}"))
            }
            FileFault::Undecodable(Undecodable::Mismatch(reason)) => (Some(15_007), mismatch(reason)),
            FileFault::Undecodable(cause) => (None, format!("Failed to decompress the file: {cause}")),
            _ => (Some(1200), "The header cannot be read".into()),
        };
        Reject { error, file: file.into(), code, ..Reject::default() }
    }

    fn abort_message(&self, reject: &Reject) -> String {
        if reject.rejected_record.is_none() {
            reject.error.clone()
        } else {
            format!("Load into table '{}' failed.  {DETAILS}", self.table)
        }
    }

    fn success_message(&self, totals: &Totals) -> Option<String> {
        let completed = format!("Load into table '{}' completed,", self.table);
        let loaded = format!("{completed} {} record(s) loaded successfully.", totals.rows_loaded);
        Some(match totals.rows_rejected {
            0 => loaded,
            rejected => format!("{loaded}\n{completed} {rejected} record(s) could not be loaded.  {DETAILS}"),
        })
    }
}

/// Names the first byte at which `value` stops being a number.
fn invalid_digit(value: &[u8], has_fraction: bool, type_name: &str) -> String {
    let mut rest = split_digits(split_sign(value.trim_ascii_start()).1).1;
    if has_fraction && let Some(fraction) = rest.strip_prefix(b".") {
        rest = split_digits(fraction).1;
    }
    let at = (value.len() - rest.len()).min(value.len().saturating_sub(1));
    let shown = value.get(at).filter(|byte| byte.is_ascii()).map_or('.', |&byte| char::from(byte));
    format!("Invalid digit, Value '{shown}', Pos {at}, Type: {type_name}")
}

/// How many bytes of the UTF-8 sequence that starts `bytes` are shown, and its error's number.
fn sequence(bytes: &[u8]) -> (usize, u8) {
    let needed = match bytes.first() {
        None => return (0, 2),
        Some(0xC2..=0xDF) => 2,
        Some(0xE0..=0xEF) => 3,
        Some(0xF0..=0xF7) => 4,
        Some(0xF8..=0xFD) => return (1, 1),
        Some(_) => return (1, 3),
    };
    let present = 1 + bytes[1..].iter().take(needed - 1).take_while(|&&byte| byte & 0xC0 == 0x80).count();
    match bytes[0] {
        _ if present < needed && present == bytes.len() => (present, 2),
        _ if present < needed => (present + 1, 4),
        0xED => (needed, 5),
        0xF4.. => (needed, 8),
        _ => (needed, 9),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

fn mismatch(reason: &Mismatch) -> String {
    match reason {
        Mismatch::Count { in_table, in_file } => {
            format!(
                "Unmatched number of columns between table and file. Table columns: {in_table}, Data columns: {in_file}"
            )
        }
        Mismatch::Type { column, in_table, in_file } => {
            format!(
                "incompatible Parquet schema for column '{column}'. Column type: {in_table}, Parquet type: {in_file}"
            )
        }
        Mismatch::Absent(_) => reason.to_string(),
    }
}
