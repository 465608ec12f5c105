//! Faults in MatrixOne's words.

use crate::engine::fault::{FaultKind, FileFault, Finding, Wording};
use crate::engine::plan::{Column, Mapping};
use crate::scan::json::JsonErrorKind;
use crate::scan::reader::SyntaxError;
use crate::sink::Reject;
use crate::value::text::replace_invalid;
use crate::value::{Kind, ValueError};

/// A message's row counts from the start of a batch of this many.
const BATCH_ROWS: u64 = 8192;

pub struct Words {
    /// For JSON lines.
    pub mapping: Option<Mapping>,
}

impl Words {
    fn message(&self, finding: &Finding) -> String {
        let row = (finding.row - 1) % BATCH_ROWS + 1;
        let name = finding.column.map_or("", |column| &column.name);
        let (is_json, is_array) = (self.mapping.is_some(), self.mapping == Some(Mapping::Elements));
        let detail = match (finding.fault.cause.kind, finding.column) {
            (FaultKind::Value(ValueError::TooLong), _) => {
                return format!("internal error: Data too long for column '{name}' at row {row}");
            }
            (FaultKind::Value(error), Some(column)) if error != ValueError::Null => {
                return conversion(
                    column,
                    finding.fault.cause.field,
                    replace_invalid(finding.value.unwrap_or_default()).trim(),
                );
            }
            (FaultKind::Value(_) | FaultKind::Unfed, _) => {
                return format!("constraint violation: Column '{name}' cannot be null");
            }
            (FaultKind::TooFewFields | FaultKind::MissingElement, _) if is_json => {
                return "internal error: the table column is larger than input data column".into();
            }
            (FaultKind::TooManyFields | FaultKind::WiderThanHeader, _) => {
                format!("{} , wrong number of colunms", replace_invalid(finding.echo(finding.body())))
            }
            (FaultKind::MissingKey, _) => format!("the attr {name} is not in json"),
            (
                FaultKind::FieldTooLarge
                | FaultKind::RecordTooLarge
                | FaultKind::Json(JsonErrorKind::TooLarge),
                _,
            ) => "the record is too large".into(),
            (FaultKind::Json(error), _) if error.is_truncation() => "incomplete json record".into(),
            (FaultKind::Json(_), _) => {
                format!("the line is not a well-formed json {}", if is_array { "array" } else { "object" })
            }
            (FaultKind::WrongRoot, _) => if is_array { "not a json array" } else { "not a object" }.into(),
            (FaultKind::Syntax(SyntaxError::DanglingEscape), _) => {
                "csvParser error: no character after backslash".into()
            }
            (FaultKind::Syntax(_), _) => "csvParser error: unterminated quoted field".into(),
            _ => format!("the data of row {row} contained is less than input columns"),
        };
        format!("invalid input: {detail}")
    }
}

fn conversion(column: &Column, index: usize, value: &str) -> String {
    let what = match &column.rule.kind {
        Kind::Boolean(_) => return format!("invalid input: '{value}' is not a valid bool expression"),
        Kind::Decimal(decimal) => match decimal.integer_bits {
            Some(bits) => format!("not {}int{bits}", if decimal.least == 0 { "u" } else { "" }),
            None => format!("invalid Decimal{}", if decimal.precision <= 18 { 64 } else { 128 }),
        },
        Kind::Float(float) => format!("not float{}", if float.single { 32 } else { 64 }),
        _ if ["JSON", "UUID"].contains(&&*column.type_name) => {
            format!("not {}", column.type_name.to_lowercase())
        }
        _ => format!("not {}{}", &column.type_name[..1], column.type_name[1..].to_lowercase()),
    };
    format!("internal error: the input value '{value}' is {what} type for column {index}")
}

impl Wording for Words {
    fn reject(&self, finding: &Finding) -> Reject {
        let mut record = finding.body();
        // A lone carriage return ends a record too.
        record.end -= usize::from(
            record.end == finding.fault.record.end && finding.bytes[record.clone()].ends_with(b"\r"),
        );
        let reject = finding.reject(self.message(finding), record);
        Reject {
            line: reject.record_line,
            column_name: finding.column.map(|column| column.name.clone()),
            ..reject
        }
    }

    fn file_reject(&self, file: &str, fault: &FileFault) -> Reject {
        let cause = if let FileFault::Undecodable(cause) = fault {
            cause.to_string()
        } else {
            "it cannot be read".into()
        };
        Reject { error: format!("internal error: {file}: {cause}"), file: file.into(), ..Reject::default() }
    }

    fn abort_message(&self, reject: &Reject) -> String {
        reject.error.clone()
    }
}
