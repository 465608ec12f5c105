//! Each kind of fault in plain words, for a reader who has never seen the warehouse.

use crate::engine::evidence::Exhibit;
use crate::engine::fault::FaultKind;
use crate::scan::json::JsonErrorKind;
use crate::scan::reader::SyntaxError;
use crate::value::temporal::TemporalKind;
use crate::value::{Kind, ValueError};

pub fn of_cause(kind: Option<FaultKind>, exhibit: Option<&Exhibit>) -> String {
    let column = exhibit
        .and_then(|exhibit| exhibit.layout.fields().column_at_fault(exhibit.samples.first()?.fault.cause));
    let Some(kind) = kind else { return "The file as a whole cannot be read.".into() };
    match kind {
        FaultKind::Syntax(SyntaxError::UnclosedQuote) => "A quote is opened and never closed.",
        FaultKind::Syntax(SyntaxError::JunkAfterQuote) => "A field goes on after its closing quote.",
        FaultKind::Syntax(SyntaxError::QuoteInBareField) => {
            "A quote stands inside a field that is not quoted."
        }
        FaultKind::Syntax(SyntaxError::TerminatorInField) => "A field runs over the end of its line.",
        FaultKind::Syntax(SyntaxError::DanglingEscape) => "The file ends in a backslash.",
        FaultKind::TooManyFields | FaultKind::WiderThanHeader => "The row has too many fields.",
        FaultKind::TooFewFields | FaultKind::NarrowerThanHeader | FaultKind::MissingElement => {
            "The row has too few fields."
        }
        FaultKind::FirstRowWidth => "The row has the wrong number of fields.",
        FaultKind::FieldTooLarge | FaultKind::RecordTooLarge | FaultKind::Json(JsonErrorKind::TooLarge) => {
            "The row is larger than the warehouse allows."
        }
        FaultKind::Json(_) => "The line is not valid JSON.",
        FaultKind::WrongRoot | FaultKind::Value(ValueError::WrongKind) => {
            "The JSON is not of the kind that is expected."
        }
        FaultKind::MissingKey => "The document lacks a key.",
        FaultKind::Unfed | FaultKind::Value(ValueError::Null) => "A required value is missing.",
        FaultKind::Value(ValueError::OutOfRange) => "The number is too large for its column.",
        FaultKind::Value(ValueError::TooLong) => "The value is too long for its column.",
        FaultKind::Value(ValueError::InvalidUtf8) => "The text is not UTF-8.",
        FaultKind::Value(ValueError::NotAscii) => "The column takes only ASCII characters.",
        FaultKind::Value(ValueError::Nul) => "The value holds a NUL byte.",
        FaultKind::Value(ValueError::Malformed) => match column.map(|column| &column.rule.kind) {
            Some(Kind::Decimal(_) | Kind::Float(_)) => "The value is not a number.",
            Some(Kind::Temporal(temporal)) if temporal.kind == TemporalKind::Time => {
                "The value is not a time of day."
            }
            Some(Kind::Temporal(_)) => "The value is not a date in the expected format.",
            Some(Kind::Boolean(_)) => "The value is neither true nor false.",
            Some(Kind::Document(_)) => "The value is not valid JSON.",
            _ => "The value does not suit its column's type.",
        },
    }
    .into()
}
