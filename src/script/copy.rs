//! `COPY` into a table.

use std::collections::HashMap;

use super::catalog::TABLE;
use super::grid::row;
use super::stage::files_of;
use super::{Grid, Session};
use crate::dialect::sql::Cursor;
use crate::query::Relation;
use crate::source::Entry;
use crate::warehouse::NO_FILES;
use crate::{Dialect, Error, Input, Report, Result, Status};

const COLUMNS: &str = "file, status, rows_parsed#, rows_loaded#, error_limit#, errors_seen#, first_error, first_error_line#, first_error_character#, first_error_column_name";

impl Session {
    pub(super) fn copy(&mut self, mut body: Cursor) -> Result<Grid> {
        let (dialect, table) = (self.setting.dialect, self.catalog.read(TABLE, &mut body)?);
        let (name, list) = (
            self.catalog.spelled(&table.name),
            body.optional_group()?.map_or_default(|list| format!("({})", list.rest())),
        );
        let (verb, own_stage) = (
            if dialect == Dialect::Snowflake { "COPY INTO" } else { "COPY" },
            if body.is_at("FROM") { String::new() } else { format!("FROM @{}", with_percent(&name)) },
        );
        let load = self.table_load(&table, &format!("{verb} {name} {list} {own_stage} {}", body.rest()))?;
        // This mode also looks at files that were loaded in part.
        let looks_again = body.rest().to_uppercase().contains("RETURN_ALL_ERRORS");
        let mut load = load.adjusted(|statement| statement.skips_loaded_files &= !looks_again);
        let entries = files_of(&load)?;
        if load.statement.purges && !load.statement.is_dry_run {
            self.refuse_deleting_objects("PURGE", &entries)?;
        }
        if entries.is_empty() {
            let from = load.statement.selection.from.as_ref().map_or("", |from| &from.spellings[0]);
            return if dialect == Dialect::Snowflake {
                self.done(NO_FILES)
            } else {
                Err(Error::sql(format!("The specified S3 prefix '{from}' does not exist")))
            };
        }
        let (configure, mut lists_failed_only) = (self.configure(), false);
        if load.statement.plan.row_limit.is_some() {
            return Grid::reading(
                dialect,
                &Relation::scanning(&self.setting, move || configure(load.check_staged()))?,
            );
        }
        load = load.adjusted(|statement| {
            lists_failed_only = std::mem::take(&mut statement.lists_failed_only);
            // The files are chosen.
            statement.selection =
                crate::dialect::Selection { from: statement.selection.from.take(), ..Default::default() };
        });
        let report =
            configure(load.check([Input::listed(entries.clone(), Vec::new())])).load_into(&self.warehouse)?;
        let statement = &load.statement;
        if !statement.is_dry_run || dialect == Dialect::Redshift {
            self.last_load = report.job;
        }
        let grid = match dialect {
            Dialect::Snowflake if statement.is_dry_run => {
                Grid::reading(dialect, &self.validation(self.warehouse.job(report.job)?))?
            }
            _ if report.abort.is_some() => return Err(Error::sql(report.message.unwrap_or_default())),
            Dialect::Snowflake => self.copy_result(&report, body.holds("FILES ="), lists_failed_only)?,
            _ => Grid::none(dialect),
        };
        if statement.purges && !statement.is_dry_run {
            self.purge(&entries, &report);
        }
        Ok(grid.with_loads(vec![report]))
    }

    /// Removes the files that loaded, whole or in part.
    fn purge(&mut self, entries: &[Entry], report: &Report) {
        // Paths that are not UTF-8 can share a name in the report. Then all of them must have loaded.
        let mut has_loaded = HashMap::new();
        for file in &report.files {
            *has_loaded.entry(&file.file).or_insert(true) &=
                matches!(file.status, Status::Loaded | Status::PartiallyLoaded);
        }
        for entry in entries.iter().filter(|entry| has_loaded.get(&entry.name.in_results) == Some(&true)) {
            // The warehouse too says nothing of a file that it cannot remove.
            self.remove_from_stage(entry).ok();
        }
    }

    /// A file that is skipped is listed only if the statement names it.
    fn copy_result(&self, report: &Report, names_files: bool, lists_failed_only: bool) -> Result<Grid> {
        let files: Vec<_> =
            report.files.iter().filter(|file| names_files || file.status != Status::LoadSkipped).collect();
        if files.is_empty() {
            return self.done(NO_FILES);
        }
        let rows =
            files.iter().filter(|file| !lists_failed_only || file.status != Status::Loaded).map(|file| {
                row![
                    file.file,
                    file.status,
                    file.rows_parsed,
                    file.rows_loaded,
                    file.error_limit,
                    file.errors_seen,
                    file.first_error,
                    file.first_error_line,
                    file.first_error_character,
                    file.first_error_column_name
                ]
            });
        Grid::of(self.setting.dialect, COLUMNS, rows)
    }
}

/// A table's name as that of its own stage.
fn with_percent(name: &str) -> String {
    name.rsplit_once("\".\"")
        .map_or(format!("%{name}"), |(namespace, table)| format!("{namespace}\".%\"{table}"))
}
