//! Redshift: `CREATE TABLE` and `COPY`.

mod clauses;
mod format;
mod json_paths;
mod spelling;
mod table;
mod time_format;
mod types;
mod wording;

use super::location::Location;
use super::selection::Listing;
use super::sql::{
    Case, Catalog, Cursor, Definition, Effect, Flavor, Heading, Lexed, Script, TableDef, Verb, as_text,
    choose_load, quote_name, refuse_nested_copy,
};
use super::{Request, Selection, Statement, manifest};
use crate::column::{ColumnMatching, ParquetOptions};
use crate::engine::Plan;
use crate::engine::fault::FaultKind;
use crate::engine::plan::{ErrorLimit, Header};
use crate::scan::json::JsonErrorKind;
use crate::value::Kind;
use crate::{Error, Result};
use clauses::Clauses;
pub use spelling::{removed_by, spell};
use wording::Words;

const CASE: Case = Case::Lower;
const MOST_ERRORS: u64 = 100_000;
const MAX_ROW_BYTES: usize = 4 << 20;

pub fn resolve(request: &Request, tweaks: &[Script], removed: &[&str]) -> Result<Statement> {
    let scripts = request.scripts.iter().map(Script::lex).collect::<Result<Vec<_>>>()?;
    let (tables, copies) = collect(&scripts)?;
    let (name, copy) =
        choose_load(&tables, &copies, request.table.as_deref(), CASE, |body| body.holds("NOLOAD"))?;
    if copy.is_none() {
        refuse_nested_copy(&scripts, &name)?;
    }
    let table = table::find(&tables, &name, copy.map(|copy| copy.body), 0)?;

    let (listed, from, mut clauses) =
        copy.map(|copy| read_copy(&table, copy.body)).transpose()?.unwrap_or_default();
    let read = |options: &Script| Clauses::read(options.lex()?.all());
    let mut states_format = copy.is_some();
    for options in &request.with {
        states_format |= clauses.override_with(read(options)?);
    }
    clauses.remove(removed);
    for tweak in tweaks {
        clauses.override_with(read(tweak)?);
    }
    clauses.check()?;

    let (quoted, list) = (quote_name(&name.object, '"'), table.restated_list(listed.as_deref()));
    let (format, limit) = (clauses.format_clause(), clauses.limit_clause());
    let restated = format!(
        "CREATE TABLE {quoted} ({}); COPY {quoted}{list} FROM 's3://' {format} {};",
        table.restated(Flavor::Standard),
        limit.as_deref().unwrap_or_default()
    );
    let targets = targets(&table, listed, clauses.has("EXPLICIT_IDS"))?;
    let columns = types::columns(&table, &targets, &clauses)?;
    if let Some(clause) = clauses.get("PARQUET").filter(|_| !clauses.has("SERIALIZETOJSON"))
        && targets.iter().any(|&column| matches!(columns[column].rule.kind, Kind::Document(_)))
    {
        return Err(clause.error("SUPER column in COPY query requires SERIALIZETOJSON option"));
    }
    let (mapping, refusal) = match clauses
        .get("JSON")
        .map(|json| json_paths::mapping(json, &targets, &columns, &request.maps))
        .transpose()?
    {
        Some(Err((file, reason))) => (Some(json_paths::AUTO), Some(manifest::refusal(&file, reason))),
        mapping => (mapping.and_then(Result::ok), None),
    };
    let decoding = format::decoding(&clauses)?;
    let plan = Plan {
        format: match mapping {
            Some(mapping) => format::documents(mapping),
            None => format::delimited(&clauses, targets.len())?,
        },
        columns,
        targets,
        parquet: clauses.has("PARQUET").then(|| ParquetOptions::new(ColumnMatching::ByPosition)),
        skip_byte_order_mark: decoding.encoding.is_some(),
        decoding,
        header: Header::Skip(clauses.count("IGNOREHEADER", u64::MAX)?),
        limit: match clauses.count("MAXERROR", MOST_ERRORS)? {
            _ if clauses.has("IGNOREALLERRORS") => ErrorLimit::NONE,
            errors => ErrorLimit::Statement { errors: errors.max(1), shown: Some(errors) },
        },
        fatal: &[FaultKind::Json(JsonErrorKind::TooLarge)],
        row_limit: None,
    };
    let listing = if clauses.has("MANIFEST") {
        Listing::Manifest { needs_lengths: clauses.has("PARQUET") }
    } else {
        Listing::Prefix
    };
    Ok(Statement {
        key: table.choose_key(&plan.targets),
        wording: std::sync::Arc::new(Words::new(&name.object, &clauses)),
        plan,
        qualified_table: name.to_string(),
        states_limit: limit.is_some() || clauses.has("PARQUET"),
        is_dry_run: clauses.has("NOLOAD"),
        skips_loaded_files: false,
        restated,
        table: name.object,
        format,
        states_format,
        selection: Selection { from, listing, refusal, ..Selection::default() },
        lists_failed_only: false,
        transform: None,
        imposed: Vec::new(),
        purges: false,
        warnings: Vec::new(),
    })
}

/// The tables, and the statements that load them.
fn collect<'a>(scripts: &'a [Lexed]) -> Result<(Catalog<'a>, Vec<Definition<'a>>)> {
    let (mut tables, mut copies) = (Catalog::default(), Vec::new());
    for mut body in scripts.iter().flat_map(Lexed::statements) {
        body.refuse_hidden_statement(&[
            "COPY INTO",
            "CREATE TABLE",
            "CREATE TEMP",
            "CREATE TEMPORARY",
            "ALTER TABLE",
        ])?;
        body.refuse_foreign_statement(&[
            "COPY INTO",
            "CREATE OR REPLACE TABLE",
            "CREATE FILE FORMAT",
            "CREATE OR REPLACE FILE FORMAT",
            "LOAD DATA",
        ])?;
        if body.eat("COPY") {
            copies.push(Definition {
                verb: Verb::Create,
                name: table::name(&mut body)?,
                modifiers: Vec::new(),
                body,
            });
        } else if body.holds("COPY")
            && body.holds("FROM")
            && ["IAM_ROLE", "CREDENTIALS", "ACCESS_KEY_ID"].iter().any(|word| body.holds(word))
        {
            return Err(body.error("syntax error: expected ';' between this statement and the COPY after it"));
        } else if body.holds("INFILE") {
            return Err(body.error("syntax error: this dialect has no INFILE"));
        } else if let Some(heading) = Heading::read(&mut body, &["LOCAL", "TEMPORARY", "TEMP"], &["TABLE"]) {
            tables.0.push(heading.define(table::name(&mut body)?, body));
        }
    }
    Ok((tables, copies))
}

/// The column list, the location and the options.
fn read_copy(table: &TableDef, mut body: Cursor) -> Result<(Option<Vec<usize>>, Option<Location>, Clauses)> {
    let listed = body.optional_group()?.map(|list| table.find_all(list, CASE)).transpose()?;
    body.expect("FROM")?;
    let (at, from) = (body, as_text(body.string()?));
    if from.starts_with("dynamodb://") {
        return Err(at.error("loadgate cannot rehearse a load from DynamoDB"));
    }
    Ok((listed, Some(Location::plain(&from)), Clauses::read(body)?))
}

fn targets(table: &TableDef, listed: Option<Vec<usize>>, explicit_ids: bool) -> Result<Vec<usize>> {
    let targets = listed.unwrap_or_else(|| {
        table.columns_without(if explicit_ids { Effect::Computed } else { Effect::Identity })
    });
    let has_identity = targets.iter().any(|&column| table.columns[column].has(Effect::Identity));
    let refusal = match (has_identity, explicit_ids) {
        _ if targets.is_empty() => "the table has no column to load",
        (true, false) => "cannot set an identity column to a value without EXPLICIT_IDS",
        (false, true) if table.columns.iter().any(|column| column.has(Effect::Identity)) => {
            "EXPLICIT_IDS needs the IDENTITY column in the column list"
        }
        _ => return Ok(targets),
    };
    Err(Error::sql(refusal))
}
