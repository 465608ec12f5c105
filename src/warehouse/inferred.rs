//! A load with no SQL into a table that already has rows.

use super::Warehouse;
use super::load::{are_alike, describe_columns};
use crate::dialect::sql::restated_columns;
use crate::dialect::{Request, Script};
use crate::value::Kind;
use crate::value::temporal::TemporalKind;
use crate::{Load, Result};

impl Warehouse {
    /// Returns `inferred` with the column types of the stored table, if it has the same column names and those types
    /// change none of the values. Otherwise it returns `inferred` as it is.
    pub(crate) fn adopt_stored_columns(&self, inferred: Load) -> Result<Load> {
        let (dialect, statement) = (inferred.dialect, &inferred.statement);
        let jobs = self.list_jobs(Some(&statement.qualified_table))?;
        let Some(job) = jobs.iter().rfind(|job| job.has_rows() && job.dialect == dialect.name()) else {
            return Ok(inferred);
        };
        let columns = restated_columns(&job.sql)?;
        let columns = format!("  {}\n", columns.strip_circumfix('(', ')').unwrap_or(&columns));
        let sql = dialect.script(&statement.table, &columns, &statement.format, "...");
        let request = Request {
            scripts: vec![Script::new("the stored table", &sql)],
            ..Request::clone(&inferred.request)
        };
        let Ok(mut stored) = dialect.resolve(&request, &[]) else { return Ok(inferred) };
        let (stored_plan, plan) = (&stored.plan, &statement.plan);
        let fits = stored_plan.columns.len() == plan.columns.len()
            && stored_plan.columns.iter().zip(&plan.columns).all(|(stored, inferred)| {
                stored.name == inferred.name && !changes_values(&stored.rule.kind, &inferred.rule.kind)
            });
        if !fits || are_alike(&describe_columns(stored_plan), &describe_columns(plan)) {
            return Ok(inferred);
        }
        stored.warnings.clone_from(&statement.warnings);
        Ok(Load { request: request.into(), statement: stored.into(), inferred_sql: Some(sql), ..inferred })
    }
}

/// Returns whether a column of the kind `stored` would accept values of the kind `inferred` and lose part of them.
fn changes_values(stored: &Kind, inferred: &Kind) -> bool {
    match (stored, inferred) {
        (Kind::Decimal(stored), Kind::Decimal(inferred)) => stored.scale < inferred.scale,
        (Kind::Decimal(_), Kind::Float(_)) | (Kind::Temporal(_), Kind::Decimal(_)) => true,
        (Kind::Temporal(stored), Kind::Temporal(inferred)) => {
            stored.kind != inferred.kind && inferred.kind != TemporalKind::Date
                || stored.is_instant != inferred.is_instant
        }
        _ => false,
    }
}
