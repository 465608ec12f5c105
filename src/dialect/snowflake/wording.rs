//! Faults in Snowflake's codes and words.

use super::format::Format;
use super::{MAX_LOB_BYTES, json_errors};
use crate::engine::Plan;
use crate::engine::fault::{FaultKind, FileFault, Finding, Wording};
use crate::scan::reader::SyntaxError;
use crate::scan::syntax::Syntax;
use crate::sink::Reject;
use crate::source::{Refusal, Undecodable};
use crate::value::binary::BinaryFormat;
use crate::value::temporal::TemporalKind;
use crate::value::text::{map_invalid, replace_invalid};
use crate::value::{Kind, ValueError};

const ABORT_HINT: &str = "If you would like to continue loading when an error is encountered, use other values such as 'SKIP_FILE' or 'CONTINUE' for the ON_ERROR option. For more information on loading options, please run 'info loading_data' in a SQL client.";
const COLUMN_COUNT_CODE: u32 = 100_080;
const NOT_FOUND_CODE: u32 = 100_112;
const NOT_FOUND_CAUSES: &str = "There are several potential causes. The file might not exist. The required credentials may be missing or invalid.";
const NOT_FOUND_HINT: &str = "If you are running a copy command, please make sure files are not deleted when they are being loaded or files are not being loaded into two different tables concurrently with auto purge option.";

/// A code with its SQLSTATE, where they are known, and a message.
type Message = (Option<(u32, &'static str)>, String);

pub struct Words {
    table: String,
    syntax: Syntax,
    /// By [`TemporalKind`], where the file format states one.
    time_formats: [Option<String>; 3],
    /// An abort suggests other values of ON_ERROR.
    hints: bool,
    is_json: bool,
    /// The column that takes whole documents.
    only_column: Option<String>,
}

impl Words {
    pub fn new(table: &str, format: &Format, plan: &Plan) -> Self {
        let kinds = [TemporalKind::Date, TemporalKind::Time, TemporalKind::Timestamp];
        let time_formats = kinds.map(|kind| format.times.get(kind).stated.clone());
        let only_column =
            if let [only] = plan.targets[..] { Some(plan.columns[only].name.clone()) } else { None };
        Self {
            table: table.into(),
            syntax: format.syntax.clone(),
            time_formats,
            hints: plan.row_limit.is_none(),
            is_json: format.is_json,
            only_column,
        }
    }

    fn column_name(&self, finding: &Finding) -> String {
        let (table, number) = (&self.table, finding.fault.cause.field + 1);
        match finding.column {
            Some(column) => format!("\"{table}\"[\"{}\":{number}]", column.name),
            None => format!("\"{table}\"[{number}]"),
        }
    }

    fn message(&self, finding: &Finding) -> Message {
        let (fault, width) = (finding.fault, finding.width);
        let (count, syntax) = (fault.field_count, &self.syntax);
        let delimiter = || printed(&syntax.delimiter);
        let terminator = || printed(syntax.terminator.bytes());
        let parsing = |code| Some((code, "22000"));
        match fault.cause.kind {
            FaultKind::FirstRowWidth => (parsing(COLUMN_COUNT_CODE), format_column_count_error(count, width)),
            FaultKind::TooManyFields => (
                parsing(100_016),
                format!(
                    "Field delimiter '{}' found while expecting record delimiter '{}'",
                    delimiter(),
                    terminator()
                ),
            ),
            FaultKind::TooFewFields | FaultKind::MissingKey | FaultKind::MissingElement => (
                parsing(100_068),
                format!(
                    "End of record reached while expected to parse column '{}'",
                    self.column_name(finding)
                ),
            ),
            FaultKind::WiderThanHeader => (
                None,
                format!(
                    "Error with CSV header: header defined ({width}) columns while data contains more columns"
                ),
            ),
            FaultKind::NarrowerThanHeader => (
                None,
                format!(
                    "Error with CSV header: header defined {width} columns while data contains {count} columns. "
                ),
            ),
            FaultKind::Syntax(SyntaxError::JunkAfterQuote | SyntaxError::QuoteInBareField) => {
                let rest = &finding.bytes[fault.at..];
                let len = rest[..rest.len().min(4)]
                    .utf8_chunks()
                    .next()
                    .and_then(|chunk| chunk.valid().chars().next())
                    .map_or(1, char::len_utf8);
                let found = printed(&rest[..len.min(rest.len())]);
                if syntax.delimiter.is_empty() || fault.cause.field + 1 == width {
                    (
                        None,
                        format!("Found character '{found}' instead of record delimiter '{}'", terminator()),
                    )
                } else {
                    (
                        parsing(100_065),
                        format!("Found character '{found}' instead of field delimiter '{}'", delimiter()),
                    )
                }
            }
            FaultKind::Syntax(SyntaxError::UnclosedQuote | SyntaxError::DanglingEscape) => (
                None,
                format!(
                    "matching enclosing character '{}' not found before end of file",
                    printed(syntax.quote.as_slice())
                ),
            ),
            FaultKind::Syntax(SyntaxError::TerminatorInField) => (
                None,
                format!("Record delimiter '{}' found inside a field while MULTI_LINE is FALSE", terminator()),
            ),
            FaultKind::Json(error) => {
                let detail =
                    json_errors::detail(error, finding.echo(fault.span.clone()), &finding.bytes[fault.at..]);
                (Some((100_069, "22P02")), format!("Error parsing JSON: {detail}"))
            }
            FaultKind::WrongRoot => (None, "MATCH_BY_COLUMN_NAME needs each record to be an object".into()),
            FaultKind::FieldTooLarge | FaultKind::RecordTooLarge => {
                let size = fault.content.as_ref().map_or(0, |(content, _)| content.len());
                (
                    parsing(100_082),
                    format!(
                        "Max LOB size ({MAX_LOB_BYTES}) exceeded, actual size of parsed column is {size}"
                    ),
                )
            }
            FaultKind::Value(ValueError::Null) | FaultKind::Unfed => {
                (parsing(100_072), "NULL result in a non-nullable column".into())
            }
            FaultKind::Value(error) => {
                let value = finding.value.unwrap_or_default();
                match finding.column.filter(|_| error != ValueError::InvalidUtf8) {
                    Some(column) => {
                        let (kind, json) = (
                            &column.rule.kind,
                            self.is_json.then(|| replace_invalid(finding.echo(fault.span.clone()))),
                        );
                        let cast = json
                            .and_then(|json| json_errors::cast(kind, error, &json))
                            .map(|(code, message)| (Some(code), message));
                        cast.unwrap_or_else(|| self.conversion(kind, error, &replace_invalid(value)))
                    }
                    None => (
                        parsing(100_144),
                        format!("Invalid UTF8 detected in string '{}'", map_invalid(value, hex)),
                    ),
                }
            }
        }
    }

    fn conversion(&self, kind: &Kind, error: ValueError, value: &str) -> Message {
        let unrecognized = |code, state, what: &str, value: &str| {
            (Some((code, state)), format!("{what} '{value}' is not recognized"))
        };
        match (kind, error) {
            (_, ValueError::OutOfRange) => {
                (Some((100_039, "22003")), format!("Numeric value '{value}' is out of range"))
            }
            (Kind::Decimal(_) | Kind::Word(_), _) => unrecognized(100_038, "22018", "Numeric value", value),
            (Kind::Float(_), _) => {
                let value = value.trim_ascii();
                unrecognized(100_038, "22018", "Numeric value", value.strip_prefix('+').unwrap_or(value))
            }
            (Kind::Boolean(_), _) => unrecognized(100_037, "22018", "Boolean value", value),
            (Kind::Text(text), _) => (
                Some((100_074, "54000")),
                format!("User character length limit ({}) exceeded by string '{value}'", text.max_len),
            ),
            (Kind::Binary(_), ValueError::TooLong) => {
                (None, format!("Binary value '{value}' is too long and would be truncated"))
            }
            (Kind::Binary(binary), _) => {
                let (code, name) =
                    if binary.format == BinaryFormat::Hex { (100_115, "hex") } else { (100_114, "base64") };
                (
                    Some((code, "22000")),
                    format!("The following string is not a legal {name}-encoded value: '{value}'"),
                )
            }
            (Kind::Temporal(temporal), _) => {
                let (name, auto_code, format_code) = match temporal.kind {
                    TemporalKind::Date => ("Date", 100_040, Some(100_097)),
                    TemporalKind::Time => ("Time", 100_108, None),
                    TemporalKind::Timestamp => ("Timestamp", 100_035, Some(100_096)),
                };
                let Some(format) = &self.time_formats[temporal.kind as usize] else {
                    return unrecognized(auto_code, "22007", name, value);
                };
                (
                    format_code.map(|code| (code, "22007")),
                    format!("Can't parse '{value}' as {} with format '{format}'", name.to_lowercase()),
                )
            }
            (Kind::Document(_), ValueError::WrongKind) => {
                (Some((100_071, "22000")), format!("Failed to cast variant value {value} to OBJECT"))
            }
            (Kind::Document(_), _) => (Some((100_069, "22P02")), format!("Error parsing JSON: {value}")),
        }
    }
}

impl Wording for Words {
    fn reject(&self, finding: &Finding) -> Reject {
        let (code, error) = self.message(finding);
        let (fault, kind) = (finding.fault, finding.fault.cause.kind);
        let loses_line_feed = finding.is_last_record && finding.bytes[fault.record.clone()].ends_with(b"\n");
        let reject = Reject {
            category: Some(
                match kind {
                    FaultKind::Value(ValueError::Null) | FaultKind::Unfed => "check_constraint",
                    FaultKind::Value(_) => "conversion",
                    _ => "parsing",
                }
                .into(),
            ),
            code: code.map(|(code, _)| code),
            sql_state: code.map(|(_, state)| state.into()),
            row_number: Some(finding.row - u64::from(self.is_json)),
            row_start_line: Some(finding.position.line),
            ..finding.reject(error, fault.record.start..fault.record.end - usize::from(loses_line_feed))
        };
        if self.is_json && !matches!(kind, FaultKind::Json(_)) {
            return Reject { line: reject.record_line, ..reject };
        }
        let at = finding.position_of(fault.at);
        let is_bad_document = kind == FaultKind::Value(ValueError::Malformed)
            && finding.column.is_some_and(|column| matches!(column.rule.kind, Kind::Document(_)));
        let is_past_line = self.is_json && finding.bytes.get(fault.at) == Some(&b'\n');
        Reject {
            line: Some(at.line + u64::from(is_past_line)),
            character: Some(if is_bad_document || is_past_line { 0 } else { at.in_line().cast_signed() + 1 }),
            byte_offset: Some(at.offset),
            column_name: if self.is_json {
                self.only_column.clone()
            } else {
                Some(self.column_name(finding))
            },
            ..reject
        }
    }

    fn file_reject(&self, file: &str, fault: &FileFault) -> Reject {
        let header = |detail: &str| (None, "parsing", format!("Error with CSV header: {detail}"));
        let (code, category, error) = match fault {
            FileFault::Refused(Refusal::Absent) => (
                Some(NOT_FOUND_CODE),
                "other",
                format!("Remote file '{file}' was not found. {NOT_FOUND_CAUSES} {NOT_FOUND_HINT}"),
            ),
            FileFault::Refused(Refusal::BadInstructions(reason)) => (None, "other", reason.clone()),
            FileFault::Undecodable(Undecodable::Damaged(cause)) => (
                Some(100_079),
                "other",
                format!("Invalid data encountered during decompression for file: '{file}', cause: '{cause}'"),
            ),
            FileFault::Undecodable(Undecodable::Mismatch(reason)) => (None, "other", reason.to_string()),
            FileFault::Undecodable(cause) => {
                (None, "other", format!("The file is not in the stated ENCODING: {cause}"))
            }
            FileFault::EmptyHeaderName => header("empty string in the header is not allowed"),
            FileFault::RepeatedHeaderName(name) => {
                header(&format!("duplicated column names \"{name}\" is not allowed in the header"))
            }
            &FileFault::HeaderWidth { in_file, in_table } => {
                (Some(COLUMN_COUNT_CODE), "parsing", format_column_count_error(in_file, in_table))
            }
            FileFault::UnreadableHeader => header("the header has a broken quote, or no end"),
        };
        Reject {
            error,
            file: file.into(),
            category: Some(category.into()),
            code,
            sql_state: code.map(|_| "22000".into()),
            row_number: Some(0),
            row_start_line: Some(0),
            ..Reject::default()
        }
    }

    fn abort_message(&self, reject: &Reject) -> String {
        let file = &reject.file;
        if reject.code == Some(NOT_FOUND_CODE) {
            return format!("091016 (22000): Remote file '{file}' was not found. {NOT_FOUND_HINT}");
        }
        let code = reject
            .code
            .zip(reject.sql_state.as_ref())
            .map_or_default(|(code, state)| format!("{code:06} ({state}): "));
        let mut message = format!("{code}{}\n  File '{file}'", reject.error);
        if let (Some(line), Some(row), Some(start)) = (reject.line, reject.row_number, reject.row_start_line)
        {
            let character = reject.character.map_or_default(|character| format!(", character {character}"));
            let starts = if start == line { String::new() } else { format!(" starts at line {start}") };
            let column = reject.column_name.as_ref().map_or_default(|column| format!(", column {column}"));
            message += &format!(", line {line}{character}\n  Row {row}{starts}{column}");
        }
        if self.hints { format!("{message}\n  {ABORT_HINT}") } else { message }
    }
}

fn format_column_count_error(in_file: usize, in_table: usize) -> String {
    format!(
        "Number of columns in file ({in_file}) does not match that of the corresponding table ({in_table}), use file format option error_on_column_count_mismatch=false to ignore this error"
    )
}

fn hex(byte: u8) -> String {
    format!("0x{byte:02X}")
}

/// A delimiter or a stray character, as messages show it.
fn printed(bytes: &[u8]) -> String {
    let escaped = |character: char| match character {
        '\n' | '\r' | '\t' => character.escape_default().to_string(),
        _ if character.is_control() => format!("\\u{:04X}", u32::from(character)),
        _ => character.into(),
    };
    map_invalid(bytes, hex).chars().map(escaped).collect()
}
