//! What a query's names stand for: tables, external tables, stages and earlier results.

use std::fs::File;
use std::path::PathBuf;

use arrow_array::RecordBatchReader;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use serde_json::{Value, json};

use super::catalog::{Object, TABLE};
use super::define::is_external;
use super::stage::files_of;
use super::{Grid, Session, query_id};
use crate::dialect::sql::{Cursor, Kind, Name};
use crate::engine::plan::ErrorLimit;
use crate::engine::rows::ERROR_COLUMNS;
use crate::query::{Query, Relation, Scope, mark_unread, mentions, stage_scan};
use crate::{Dialect, Error, Result};

impl Session {
    pub(super) fn select(&self, body: Cursor) -> Result<Grid> {
        Grid::collect(self.setting.dialect, |take| self.query(body)?.run(take))
    }

    pub(super) fn query(&self, body: Cursor) -> Result<Query> {
        Query::new(&self.setting, body, &Names { session: self, query: body })
    }

    /// The value of an expression, as text.
    pub(super) fn evaluate(&self, expression: &str) -> Result<Option<String>> {
        let script = crate::dialect::sql::Script::new("", format!("SELECT {expression}"));
        let grid = self.select(script.lex()?.all())?;
        Ok(grid.rows()?.next().transpose()?.and_then(|row| row.into_iter().next()).flatten())
    }

    fn stored(&self, table: &Object) -> Result<Relation> {
        let (plan, files) = (
            &self.table_load(table, "")?.statement.plan.clone(),
            self.warehouse.table_files(&table.name.to_string())?,
        );
        let open = |path: &PathBuf| -> Result<ParquetRecordBatchReader> {
            let file = File::open(path).map_err(Error::read(path.display()))?;
            ParquetRecordBatchReaderBuilder::try_new(file)
                .and_then(|builder| builder.with_batch_size(8192).build())
                .map_err(Error::unstorable)
        };
        // The first file is the widest.
        let Some(first) = files.first() else {
            return Relation::schema_of(&self.setting, plan).map(Relation::empty);
        };
        let read = move |path: PathBuf| -> crate::query::BatchStream {
            match open(&path) {
                Ok(batches) => Box::new(batches.map(|batch| batch.map_err(Error::unstorable))),
                Err(error) => Box::new([Err(error)].into_iter()),
            }
        };
        Ok(Relation::new(open(first)?.schema(), move || {
            Ok(Box::new(files.clone().into_iter().flat_map(read)))
        })
        .of_table(&self.setting, plan))
    }
}

struct Names<'a> {
    session: &'a Session,
    query: Cursor<'a>,
}

impl Names<'_> {
    /// Naming either error column, anywhere, turns the error mode on.
    fn external(&self, table: &Object) -> Result<Relation> {
        let (session, named) = (self.session, ERROR_COLUMNS.map(|name| mentions(self.query, name)));
        let load = session.table_load(table, "")?;
        if let Some(at) =
            named.iter().rposition(|&is_named| is_named).filter(|_| load.statement.plan.parquet.is_some())
        {
            return Err(Error::sql(format!("invalid input: column {} not found", ERROR_COLUMNS[at])));
        }
        let (has_errors, configure) = (named.contains(&true), session.configure());
        let limit = if named[1] || named[2] { ErrorLimit::NONE } else { ErrorLimit::FIRST_ERROR };
        let load = load.adjusted(|statement| {
            statement.plan.limit = limit;
            mark_unread(self.query, &mut statement.plan);
        });
        let relation = Relation::scanning(&session.setting, move || {
            configure(load.check_staged()).error_columns(has_errors)
        })?;
        Ok(relation
            .retaining(|name| !ERROR_COLUMNS.contains(&name) || mentions(self.query, name))
            .hiding(|name| ERROR_COLUMNS.contains(&name)))
    }

    fn stage(&self, at: &mut Cursor) -> Result<Relation> {
        let (session, location) = (self.session, at.advance());
        let options = at.optional_group()?.map_or_default(Cursor::rest);
        let load =
            stage_scan(self.query, |start| session.builder(&format!("{start} FROM {location} {options}")))?;
        let load = load.adjusted(|statement| statement.plan.limit = ErrorLimit::AbortStatement);
        let configure = session.configure();
        let relation = match files_of(&load)?.is_empty() {
            true => Relation::empty(Relation::schema_of(&session.setting, &load.statement.plan)?),
            false => Relation::scanning(&session.setting, move || configure(load.check_staged()))?,
        };
        Ok(relation.hiding(|name| name.starts_with("METADATA$")))
    }

    fn table_function(&self, mut call: Cursor) -> Result<Relation> {
        let session = self.session;
        let name = call.name(session.setting.case())?.object;
        let arguments = call.group()?.list(|argument| {
            let mut ahead = *argument;
            let word = ahead.advance().to_uppercase();
            let key = ahead.eat("= >").then_some(word).inspect(|_| *argument = ahead);
            Ok((key.unwrap_or_default(), argument.skip_to(&[","])?))
        })?;
        let value = |keys: &[&str]| {
            let found = arguments.iter().rfind(|(key, _)| keys.contains(&key.as_str()));
            found.map_or(Ok(None), |(_, argument)| session.evaluate(&argument.rest()))
        };
        match &*name {
            "VALIDATE" => session.validate(
                &session.catalog.read(TABLE, &mut { arguments[0].1 })?,
                &value(&["JOB_ID", "STATEMENT_ID"])?.unwrap_or_default(),
            ),
            "COPY_HISTORY" => session.copy_history(
                &value(&["TABLE_NAME"])?.unwrap_or_default(),
                [value(&["START_TIME"])?, value(&["END_TIME"])?],
            ),
            "RESULT_SCAN" => {
                let id = value(&[""])?.unwrap_or_default();
                let grid = session
                    .results
                    .iter()
                    .find(|(known, _)| *known == id)
                    .and_then(|(_, grid)| grid.as_ref());
                grid.map(Grid::relation)
                    .ok_or_else(|| Error::sql(format!("000709 (02000): Statement {id} not found")))
            }
            _ => Err(super::refusal(call, format!("the table function {name}"))),
        }
    }
}

impl Scope for Names<'_> {
    fn table(&self, name: &Name) -> Result<Relation> {
        if let Some(view) = self.session.view(name)? {
            return Ok(view);
        }
        let table = self.session.catalog.get(TABLE, name)?;
        if is_external(&table) { self.external(&table) } else { self.session.stored(&table) }
    }

    fn source(&self, at: &mut Cursor) -> Result<Option<Relation>> {
        match at.kind() {
            _ if self.session.setting.dialect != Dialect::Snowflake => Ok(None),
            Some(Kind::Location | Kind::String) if at.text().trim_start_matches('\'').starts_with('@') => {
                self.stage(at).map(Some)
            }
            _ if at.is_at("TABLE (") && at.eat("TABLE") => self.table_function(at.group()?).map(Some),
            _ => Ok(None),
        }
    }

    fn constant(&self, name: &str, argument: Option<i64>) -> Option<Value> {
        let Session { catalog, results, last_load, setting, warehouse, .. } = self.session;
        Some(match (name, setting.dialect) {
            ("current_database", Dialect::Snowflake) => json!(catalog.database),
            ("current_database" | "database", Dialect::MatrixOne) => json!(catalog.schema),
            ("current_schema", _) => {
                json!(catalog.schema.clone().unwrap_or(setting.dialect.folded("public")))
            }
            ("last_query_id", Dialect::Snowflake) => {
                // A positive number counts from the session's first statement.
                let back = argument.map_or(0, |number| {
                    if number < 0 { -1 - number } else { self.session.statements as i64 - number }
                });
                json!(usize::try_from(back).ok().and_then(|back| results.get(back)).map(|(id, _)| id))
            }
            ("pg_last_copy_id", Dialect::Redshift) => json!(last_load.map_or(-1, u64::cast_signed)),
            ("pg_last_copy_count", Dialect::Redshift) => json!(
                last_load.and_then(|job| warehouse.job(Some(job)).ok()).map_or(0, |job| job.rows_loaded)
            ),
            _ => return None,
        })
    }
}

/// The job of a load's query id.
pub fn job_of(id: &str) -> Option<u64> {
    id.rsplit('-').next()?.parse().ok().filter(|&job| query_id(1, job) == id)
}
