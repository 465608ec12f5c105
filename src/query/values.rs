//! Loads whose rows come from a query, as one JSON array each.

use std::sync::Arc;

use arrow_schema::Field;

use super::relation::is_document;
use crate::dialect::Statement;
use crate::dialect::parquet::read_typed_values;
use crate::engine::fault::{FaultKind, FileFault, Finding, Wording};
use crate::engine::plan::Mapping;
use crate::value::decimal::Excess;
use crate::value::{Kind, Nulls};
use crate::{Dialect, Error, Load, Reject, Result, Totals};

/// Makes a load take rows with these fields. A string in place of a row is a reject, and its text
/// the message.
pub fn taking_values(load: Load, fields: &[Arc<Field>]) -> Result<Load> {
    let expected = load.statement.plan.targets.len();
    if fields.len() != expected {
        return Err(Error::sql(format!(
            "SQL compilation error: Insert value list does not match column list expecting {expected} but got {}",
            fields.len()
        )));
    }
    Ok(load.adjusted(|statement: &mut Statement| {
        let plan = &mut statement.plan;
        read_typed_values(plan, Mapping::Elements, false);
        plan.parquet = None;
        for (&column, field) in plan.targets.iter().zip(fields) {
            let rule = &mut plan.columns[column].rule;
            rule.nulls = Nulls::default();
            if let Kind::Temporal(temporal) = &mut rule.kind
                && !is_document(field)
            {
                temporal.json_number_zone = None;
            }
            // Only text that is loaded from a file has its decimals cut, and only text is refused for them.
            if let Kind::Decimal(decimal) = &mut rule.kind
                && (decimal.excess == Excess::Truncate || field.data_type().is_numeric())
            {
                decimal.excess = Excess::Round;
            }
        }
        statement.wording = Arc::new(OfValues(statement.wording.clone()));
    }))
}

/// A value that does not convert, as the error of a statement.
pub fn first_fault(dialect: Dialect, reject: &Reject) -> Error {
    Error::sql(match (dialect, reject.code, &reject.sql_state) {
        (Dialect::Snowflake, Some(code), Some(state)) => format!("{code} ({state}): {}", reject.error),
        _ => reject.error.clone(),
    })
}

struct OfValues(Arc<dyn Wording>);

impl Wording for OfValues {
    fn reject(&self, finding: &Finding) -> Reject {
        let reject = self.0.reject(finding);
        let message = serde_json::from_slice(&finding.bytes[finding.fault.record.clone()])
            .ok()
            .filter(|_| finding.fault.cause.kind == FaultKind::WrongRoot);
        let line = reject.record_line;
        // Only the line is that of the file.
        Reject {
            error: message.unwrap_or(reject.error),
            line,
            row_start_line: line,
            character: None,
            byte_offset: None,
            record_offset: None,
            ..reject
        }
    }

    fn file_reject(&self, file: &str, fault: &FileFault) -> Reject {
        self.0.file_reject(file, fault)
    }

    fn abort_message(&self, reject: &Reject) -> String {
        self.0.abort_message(reject)
    }

    fn success_message(&self, totals: &Totals) -> Option<String> {
        self.0.success_message(totals)
    }
}
