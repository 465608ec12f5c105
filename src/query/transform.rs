//! A stage as a table of `$1`, `$2` and so on, and a COPY that loads from a SELECT of one.
//!
//! Each file goes through the query into a temporary file, with every row on its record's line and
//! a message in place of each row that fails. The load then runs on those, with its own limits.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::Fields;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_expr::PhysicalExpr;

use super::translate::{last_field, mentions};
use super::{Query, Relation, Scope, Setting, failed, taking_values, write_rows};
use crate::dialect::Statement;
use crate::dialect::sql::{Cursor, Kind, Name, Script};
use crate::engine::plan::{ErrorLimit, Fill};
use crate::engine::rows::ERROR_COLUMNS;
use crate::scan::json::write_string;
use crate::source::{Entry, Origin};
use crate::temporary::TemporaryPath;
use crate::{Check, Error, Input, Load, LoadBuilder, Result, Warning};

/// The warnings of a stage's scan that hold whatever the query selects.
const SCAN_WARNINGS: [&str; 4] =
    ["logical_types_ignored", "characters_replaced", "records_swallowed", "array_not_closed"];

/// Each with its type.
const METADATA: [(&str, &str); 5] = [
    ("METADATA$FILENAME", "VARCHAR"),
    ("METADATA$FILE_ROW_NUMBER", "INT"),
    ("METADATA$FILE_LAST_MODIFIED", "TIMESTAMP_NTZ DEFAULT CURRENT_TIMESTAMP()"),
    ("METADATA$START_SCAN_TIME", "TIMESTAMP_LTZ DEFAULT CURRENT_TIMESTAMP()"),
    ("METADATA$FILE_CONTENT_KEY", "VARCHAR"),
];

/// A load into a table of what the query reads. `load` is given that table, and the start of a COPY.
pub fn stage_scan(query: Cursor, load: impl Fn(&str) -> Result<LoadBuilder>) -> Result<Load> {
    let metadata = METADATA.iter().filter(|(name, _)| mentions(query, name));
    let metadata: String = metadata.map(|(name, type_name)| format!(", {name} {type_name}")).collect();
    let build = |fields: usize, type_name: &str| {
        let list = |after: &str| {
            (1..=fields).map(|field| format!("\"${field}\" {after}")).collect::<Vec<_>>().join(", ")
        };
        load(&format!(
            "CREATE TABLE \"stage\" ({}{metadata}); COPY INTO \"stage\" ({})",
            list(type_name),
            list("")
        ))?
        .build()
    };
    // JSON and Parquet have one field, which is a document.
    let load = build(last_field(query)?, "VARCHAR(134217728)")
        .or_else(|error| build(1, "VARIANT").map_err(|_| error))?;
    Ok(load.adjusted(|statement| {
        for column in &mut statement.plan.columns {
            column.fill = match column.name.strip_prefix("METADATA$") {
                Some("FILENAME") => Fill::FileName,
                Some("FILE_ROW_NUMBER") => Fill::RowNumber,
                Some("FILE_LAST_MODIFIED") => column.fill.with_file_time(),
                Some("FILE_CONTENT_KEY") => Fill::Unknown(column.name.clone()),
                _ => continue,
            };
        }
    }))
}

/// The one stage of a COPY's query.
struct OnlyStage(arrow_schema::SchemaRef);

impl Scope for OnlyStage {
    fn table(&self, name: &Name) -> Result<Relation> {
        Err(Error::sql(format!("SQL compilation error: a COPY cannot read the table {name}")))
    }

    fn source(&self, at: &mut Cursor) -> Result<Option<Relation>> {
        Ok(at
            .take(Kind::Location, "")
            .ok()
            .map(|_| Relation::empty(self.0.clone()).hiding(|name| name.starts_with("METADATA$"))))
    }

    fn constant(&self, _: &str, _: Option<i64>) -> Option<serde_json::Value> {
        None
    }
}

/// Puts what the query makes of each file in its place. Returns the statement that loads those.
pub fn transform(
    load: &Load,
    statement: &Statement,
    entries: &mut [Entry],
    configure: &dyn Fn(Check<'static>) -> Check<'static>,
) -> Result<(Arc<Statement>, TemporaryPath)> {
    let parameters = statement
        .restated
        .split_inclusive("; CREATE TABLE")
        .next()
        .and_then(|start| start.strip_suffix("CREATE TABLE"));
    let setting = Setting::new(load.dialect, parameters.unwrap_or_default().into());
    let script = Script::new("the COPY's SELECT", statement.transform.clone().unwrap_or_default());
    let lexed = script.lex()?;
    let scan = stage_scan(lexed.all(), |start| Ok(setting.load(&format!("{start} {}", statement.format))))?;
    let scan = scan.adjusted(|scan| scan.plan.limit = ErrorLimit::NONE);
    let plan = &scan.statement.plan;
    let schema = Relation::schema_of(&setting, plan)?;

    let query = Query::new(&setting, lexed.all(), &OnlyStage(schema.clone()))?;
    let is_scan =
        |plan: &LogicalPlan| matches!(plan, LogicalPlan::TableScan(_) | LogicalPlan::SubqueryAlias(_));
    let Some(LogicalPlan::Projection(projection)) =
        Some(&query.plan).filter(|plan| plan.inputs().into_iter().all(is_scan))
    else {
        return Err(Error::sql(
            "002098 (0A000): SQL compilation error:\nCOPY statement only supports simple SELECT from stage statements for import.",
        ));
    };
    let items = projection
        .expr
        .iter()
        .map(|item| query.context.create_physical_expr(item.clone(), projection.input.schema()));
    let rows = Rows {
        items: items.collect::<Result<_, _>>().map_err(failed)?,
        fields: projection.schema.fields().clone(),
        schema,
    };

    let mut target =
        taking_values(Load::builder().dialect(load.dialect).sql(&statement.restated).build()?, &rows.fields)?;
    target = target.adjusted(|target| {
        (target.selection, target.lists_failed_only) =
            (statement.selection.clone(), statement.lists_failed_only);
        (target.plan.limit, target.format) = (statement.plan.limit, statement.format.clone());
    });
    let mut warnings: Vec<Warning> = Vec::new();
    let folder = TemporaryPath::create_directory().map_err(Error::write(std::env::temp_dir()))?;
    for (index, entry) in
        entries.iter_mut().enumerate().filter(|(_, entry)| !matches!(entry.origin, Origin::Refused(_)))
    {
        let (path, input) = (folder.join(index.to_string()), Input::listed(vec![entry.clone()], Vec::new()));
        let (mut file, mut line, mut text) =
            (File::create(&path).map_err(Error::write(&path))?, 1, Vec::new());
        let mut batches = configure(scan.check([input])).error_columns(plan.parquet.is_none()).batches()?;
        for batch in &mut batches {
            rows.write(&batch.map_err(super::relation::own_error)?, &mut line, &mut text)?;
            file.write_all(&text).map_err(Error::write(&path))?;
            text.clear();
        }
        for warning in batches.report().into_iter().flat_map(|report| &report.warnings) {
            if SCAN_WARNINGS.contains(&warning.kind)
                && warnings.iter().all(|known| known.kind != warning.kind)
            {
                warnings.push(warning.clone());
            }
        }
        (entry.origin, entry.size) = (Origin::File(path), None);
    }
    Ok((target.adjusted(|target| target.warnings.extend(warnings)).statement, folder))
}

struct Rows {
    schema: arrow_schema::SchemaRef,
    items: Vec<Arc<dyn PhysicalExpr>>,
    fields: Fields,
}

impl Rows {
    /// A batch that fails is halved, until each failure is one row's.
    fn write(&self, batch: &RecordBatch, line: &mut i64, out: &mut Vec<u8>) -> Result<()> {
        let [lines, errors, _] = ERROR_COLUMNS.map(|name| batch.column_by_name(name));
        let mut go_to = |row: usize, out: &mut Vec<u8>| {
            let next = lines.map_or(*line + i64::from(!out.is_empty()), |lines| {
                lines.as_primitive::<Int64Type>().value(row)
            });
            out.extend((*line..next).map(|_| b'\n').chain(*b" "));
            *line = next.max(*line);
        };
        let (count, errors) = (batch.num_rows(), errors.map(|errors| errors.as_string::<i32>()));
        let values = match errors.and_then(|errors| errors.iter().flatten().next()) {
            Some(error) => Err(error.to_owned()),
            None => {
                let input = RecordBatch::try_new(
                    self.schema.clone(),
                    batch.columns()[..self.schema.fields().len()].into(),
                )
                .map_err(Error::unstorable)?;
                let values = self.items.iter().map(|item| item.evaluate(&input)?.into_array(count));
                values
                    .collect::<Result<Vec<_>, _>>()
                    .map_err(|error| without_code(&failed(error).to_string()).into())
            }
        };
        match values {
            Ok(values) => write_rows(&self.fields, &values, go_to, out),
            Err(error) if count == 1 => {
                go_to(0, out);
                write_string(error.as_bytes(), out);
                Ok(())
            }
            Err(_) => [batch.slice(0, count / 2), batch.slice(count / 2, count - count / 2)]
                .iter()
                .try_for_each(|half| self.write(half, line, out)),
        }
    }
}

fn without_code(message: &str) -> &str {
    message.split_once("): ").filter(|(code, _)| code.len() == 13).map_or(message, |(_, rest)| rest)
}
