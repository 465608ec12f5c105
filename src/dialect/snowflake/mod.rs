//! Snowflake: `CREATE TABLE`, `CREATE FILE FORMAT`, `CREATE STAGE` and `COPY INTO`.

mod copy;
mod copy_options;
mod format;
mod json_errors;
mod script;
mod settings;
mod spelling;
mod table;
mod time_format;
mod types;
mod wording;

use super::sql::{Case, Cursor, Flavor, Script, choose_load, quote_name, refuse_nested_copy};
use super::{Request, Selection, Statement};
use crate::engine::Plan;
use crate::engine::plan::{Header, Mapping};
use crate::value::Kind;
use crate::{Error, Result};
use copy::Stated;
use copy_options::CopyOptions;
use format::Format;
use script::Definitions;
use settings::{Setting, Settings};
pub use spelling::spell;
use table::Table;
use wording::Words;

const CASE: Case = Case::Upper;
/// The size of the largest value.
const MAX_LOB_BYTES: usize = 128 << 20;

pub fn resolve(request: &Request, tweaks: &[Script]) -> Result<Statement> {
    let scripts = request.scripts.iter().map(Script::lex).collect::<Result<Vec<_>>>()?;
    let definitions = Definitions::collect(&scripts)?;
    let is_dry_run = |body: Cursor| body.rest().to_uppercase().contains("VALIDATION_MODE");
    let (name, copy) =
        choose_load(&definitions.tables, &definitions.copies, request.table.as_deref(), CASE, is_dry_run)?;
    if copy.is_none() {
        refuse_nested_copy(&scripts, &name)?;
    }
    let table = Table::find(&definitions, &name, copy.map(|copy| copy.body))?;

    let mut stated = Stated::gather(&definitions, &table, copy)?;
    for with in &request.with {
        stated.override_with(&definitions, with)?;
    }
    let states_format = stated.states_format;
    if stated.unchosen_formats && !states_format {
        return Err(Error::sql(
            "the SQL has several file formats and no COPY; pick one with --with FORMAT_NAME=NAME",
        ));
    }
    for tweak in tweaks {
        stated.override_with(&definitions, tweak)?;
    }

    let session = definitions.session(copy.map(|copy| copy.body))?;
    let format = Format::new(&stated.format, &session)?;
    let options = CopyOptions::new(&stated.copy, &table)?;
    let header = header(&format, &options, &stated)?;
    if let Some(evolution) = table.properties.get("ENABLE_SCHEMA_EVOLUTION")
        && evolution.flag()?
        && options.match_case.is_some()
    {
        return Err(evolution.unsupported());
    }
    let mut targets = stated.columns.clone().unwrap_or_else(|| table.stored_columns());
    targets.retain(|column| options.metadata_columns.iter().all(|(filled, _)| filled != column));
    let columns = types::columns(&table, &targets, &format, &options)?;
    let mapping = options
        .match_case
        .map_or(Mapping::Whole, |case_sensitive| Mapping::Keys { case_sensitive, all_required: false });
    refuse_with_transform(&stated, &options, &table)?;
    if let Some(owner) = stated.stage_owner.as_ref().filter(|owner| **owner != table.name)
        && stated.transform.is_none()
        && !options.validates
    {
        return Err(Error::sql(format!(
            "SQL compilation error:\nAccess to the stage area of a table ({owner}) with the schema of another table ({}) is not allowed.",
            table.name
        )));
    }
    if format.is_json
        && stated.transform.is_none()
        && mapping == Mapping::Whole
        && !matches!(targets[..], [only] if matches!(columns[only].rule.kind, Kind::Document(_)))
    {
        return Err(Error::sql(format!(
            "002019 (0A000): SQL compilation error:\n{} file format can produce one and only one column of type variant, object, or array. Load data into separate columns using the MATCH_BY_COLUMN_NAME copy option or copy with transformation.",
            format.kind
        )));
    }
    let plan = Plan {
        columns,
        targets,
        header,
        decoding: format.decoding,
        parquet: format.get_parquet_options(&mapping),
        skip_byte_order_mark: format.skip_byte_order_mark || format.is_json,
        format: if format.is_json {
            format.documents(mapping)
        } else {
            format.delimited(stated.columns.is_none())
        },
        limit: options.limit,
        fatal: &[],
        row_limit: options.row_limit,
    };
    Ok(Statement {
        key: table.definition.choose_key(&plan.targets),
        wording: std::sync::Arc::new(Words::new(&table.name, &format, &plan)),
        plan,
        qualified_table: name.to_string(),
        states_limit: stated.copy.get("ON_ERROR").is_some(),
        is_dry_run: options.validates,
        skips_loaded_files: !stated.copy.get("FORCE").map_or(Ok(false), Setting::flag)?,
        restated: restate(&table, &stated, &session),
        imposed: Vec::new(),
        purges: stated.copy.get("PURGE").map_or(Ok(false), Setting::flag)?,
        transform: stated.transform.clone(),
        table: table.name,
        format: stated.format_clause(),
        states_format,
        selection: Selection {
            from: stated.from,
            filter: options.filter,
            size_limit: options.size_limit,
            ..Selection::default()
        },
        warnings: Vec::new(),
        lists_failed_only: options.lists_failed_only,
    })
}

/// Format and copy options meet here, and some of them exclude each other.
fn header(format: &Format, options: &CopyOptions, stated: &Stated) -> Result<Header> {
    let refusal = match (options.match_case, format.parse_header) {
        (None, false) if options.metadata_columns.is_empty() => return Ok(Header::Skip(format.skip_header)),
        (None, false) => "INCLUDE_METADATA is only supported with MATCH_BY_COLUMN_NAME",
        (None, true) => "PARSE_HEADER = TRUE needs MATCH_BY_COLUMN_NAME",
        (Some(_), false) if !format.is_json => {
            "match_by_column_name option is not supported for file format CSV without PARSE_HEADER = TRUE"
        }
        _ if format.skip_header > 0 => "SKIP_HEADER is not supported with PARSE_HEADER = TRUE",
        _ if stated.columns.is_some() => "MATCH_BY_COLUMN_NAME is not supported with a column list",
        _ if options.validates => "MATCH_BY_COLUMN_NAME is not supported with VALIDATION_MODE",
        _ if format.is_json => return Ok(Header::Skip(0)),
        _ if format.strict_width && !options.metadata_columns.is_empty() => {
            "INCLUDE_METADATA with CSV needs ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE"
        }
        (Some(case_sensitive), _) => return Ok(Header::Names { case_sensitive }),
    };
    Err(Error::sql(format!("SQL compilation error: {refusal}")))
}

fn refuse_with_transform(stated: &Stated, options: &CopyOptions, table: &Table) -> Result<()> {
    let first = stated.columns.iter().flatten().next().map(|&column| &table.definition.columns[column].name);
    Err(Error::sql(match first {
        _ if stated.transform.is_none() => return Ok(()),
        Some(name) if options.validates => format!(
            "002302 (0A000): SQL Compilation error: Expression '{name}' not supported within a VALIDATE expression."
        ),
        None if options.validates => {
            "SQL compilation error: VALIDATION_MODE does not support COPY with transform.".into()
        }
        _ if options.match_case.is_some() => {
            "SQL compilation error: MATCH_BY_COLUMN_NAME is not supported with a SELECT".into()
        }
        _ => return Ok(()),
    }))
}

fn restate(table: &Table, stated: &Stated, session: &Settings) -> String {
    let spelled = |settings: &Settings, wanted: &dyn Fn(&str) -> bool| {
        settings
            .iter()
            .filter(|setting| wanted(&setting.name))
            .map(|setting| format!(" {setting}"))
            .collect::<String>()
    };
    let parameters =
        spelled(session, &|name| ["TIME", "DATE_", "TWO_DIGIT"].iter().any(|start| name.starts_with(start)));
    let options = spelled(&stated.copy, &|name| {
        ["ON_ERROR", "TRUNCATECOLUMNS", "ENFORCE_LENGTH", "INCLUDE_METADATA"].contains(&name)
    });
    let (name, columns) = (quote_name(&table.name, '"'), table.definition.restated(Flavor::Standard));
    let (list, format) = (table.definition.restated_list(stated.columns.as_deref()), stated.format_clause());
    let from = stated.transform.as_ref().map_or_default(|query| format!(" FROM ({query})"));
    format!(
        "ALTER SESSION SET{parameters}; CREATE TABLE {name} ({columns}); COPY INTO {name}{list}{from} {format}{options};"
    )
}
