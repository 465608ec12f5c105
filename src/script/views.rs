//! The warehouses' views of earlier loads and of the catalog, made from the ledger.

use serde_json::Value;

use super::Session;
use super::catalog::{FILE_FORMAT, Object, STAGE, TABLE};
use super::grid::{row, table};
use super::insert::INSERTED;
use super::select::job_of;
use crate::dialect::sql::{Name, Script};
use crate::engine::BATCH_ROWS;
use crate::query::Relation;
use crate::{Dialect, Error, Job, JobFile, JobState, Reject, Result, Status};

const VALIDATE: &str = "ERROR, FILE, LINE#, CHARACTER#, BYTE_OFFSET#, CATEGORY, CODE#, SQL_STATE, COLUMN_NAME, ROW_NUMBER#, ROW_START_LINE#, REJECTED_RECORD";
const COPY_HISTORY: &str = "FILE_NAME, STAGE_LOCATION, LAST_LOAD_TIME@, ROW_COUNT#, ROW_PARSED#, FILE_SIZE#, FIRST_ERROR_MESSAGE, FIRST_ERROR_LINE_NUMBER#, FIRST_ERROR_CHARACTER_POS#, FIRST_ERROR_COLUMN_NAME, ERROR_COUNT#, ERROR_LIMIT#, STATUS, TABLE_CATALOG_NAME, TABLE_SCHEMA_NAME, TABLE_NAME, PIPE_CATALOG_NAME, PIPE_SCHEMA_NAME, PIPE_NAME, PIPE_RECEIVED_TIME@, BYTES_BILLED#";
const LOAD_HISTORY: &str = "SCHEMA_NAME, FILE_NAME, TABLE_NAME, LAST_LOAD_TIME@, STATUS, ROW_COUNT#, ROW_PARSED#, FIRST_ERROR_MESSAGE, FIRST_ERROR_LINE_NUMBER#, FIRST_ERROR_CHARACTER_POSITION#, FIRST_ERROR_COL_NAME, ERROR_COUNT#, ERROR_LIMIT#";
const SYS_LOAD_HISTORY: &str = "query_id#, status, table_name, start_time@, data_source, loaded_rows#, loaded_bytes#, source_file_count#, source_file_bytes#, file_count_scanned#, file_bytes_scanned#, error_count#, user_id#, transaction_id#, session_id#, database_name, end_time@, duration#, file_format, copy_job_id#";
const SYS_LOAD_ERROR_DETAIL: &str = "query_id#, start_time@, file_name, line_number#, column_name, column_type, column_length, position#, error_code#, error_message, raw_line, raw_field_value, user_id#, transaction_id#, session_id#, database_name, table_id#";
const STL_LOAD_ERRORS: &str = "query#, starttime@, filename, line_number#, colname, type, col_length, position#, err_code#, err_reason, raw_line, raw_field_value, userid#, slice#, tbl#, session#, is_partial#, start_offset#, copy_job_id#";

fn fixed(columns: &str, rows: impl Iterator<Item = Vec<Value>>) -> Relation {
    let rows: Vec<_> = rows.collect();
    table(columns, move || Ok(rows.clone().into_iter().map(Ok)))
}

impl Session {
    pub(super) fn view(&self, name: &Name) -> Result<Option<Relation>> {
        let listing = |kind: &'static str, prefix: &str| {
            let database = name.database.as_ref().or(self.catalog.database.as_ref());
            let objects = self
                .catalog
                .objects
                .iter()
                .filter(move |object| object.kind == kind && object.name.database.as_ref() == database);
            let usual = self.setting.dialect.folded("public");
            let columns =
                self.setting.dialect.folded(&format!("{prefix}_CATALOG, {prefix}_SCHEMA, {prefix}_NAME"));
            fixed(
                &columns,
                objects.map(|Object { name, .. }| {
                    row![name.database, name.schema.as_ref().unwrap_or(&usual), name.object]
                }),
            )
        };
        let schema = name.schema.as_deref().unwrap_or("pg_catalog").to_uppercase();
        Ok(Some(match (self.setting.dialect, &*schema, &*name.object.to_uppercase()) {
            (_, "INFORMATION_SCHEMA", "TABLES") => listing(TABLE, "TABLE"),
            (Dialect::Snowflake, "INFORMATION_SCHEMA", "STAGES") => listing(STAGE, "STAGE"),
            (Dialect::Snowflake, "INFORMATION_SCHEMA", "FILE_FORMATS") => listing(FILE_FORMAT, "FILE_FORMAT"),
            (Dialect::Snowflake, "INFORMATION_SCHEMA", "LOAD_HISTORY") => self.load_history()?,
            (Dialect::Redshift, "PG_CATALOG", "SYS_LOAD_HISTORY") => self.sys_load_history()?,
            (Dialect::Redshift, "PG_CATALOG", "SYS_LOAD_ERROR_DETAIL") => {
                self.load_errors(SYS_LOAD_ERROR_DETAIL)?
            }
            (Dialect::Redshift, "PG_CATALOG", "STL_LOAD_ERRORS") => self.load_errors(STL_LOAD_ERRORS)?,
            _ => return Ok(None),
        }))
    }

    /// The jobs that have read files to their end, each with its start by the session's clock.
    fn loads(&self) -> Result<Vec<Job>> {
        let zone = self.setting.time_zone();
        let mut jobs = self.warehouse.list_jobs(None)?;
        jobs.retain(|job| {
            job.dialect == self.setting.dialect.name()
                && job.files.first().is_some_and(|file| file.file != INSERTED)
        });
        for job in &mut jobs {
            job.started =
                zone.to_datetime(job.started.parse().unwrap_or_default()).strftime("%F %T").to_string();
        }
        Ok(jobs)
    }

    pub(super) fn validate(&self, table: &Object, id: &str) -> Result<Relation> {
        let job = if id.eq_ignore_ascii_case("_last") { self.last_load } else { job_of(id) };
        let job = job
            .and_then(|job| self.warehouse.job(Some(job)).ok())
            .filter(|job| job.table == table.name.to_string());
        let job = job.ok_or_else(|| {
            Error::sql("002018 (22023): SQL compilation error:\nInvalid argument [The specified Job UUID does not load into the specified table] for table function. Table function argument is required to be a constant.")
        })?;
        if job.load().build()?.statement.transform.is_some() {
            return Err(Error::sql("SQL compilation error: VALIDATE does not support COPY with transform."));
        }
        Ok(if job.state == JobState::Aborted {
            fixed(VALIDATE, std::iter::empty())
        } else {
            self.validation(job)
        })
    }

    /// In each batch of rows, faults of structure come first.
    pub(super) fn validation(&self, job: Job) -> Relation {
        let warehouse = self.warehouse.clone();
        table(VALIDATE, move || {
            let mut rejects = warehouse.rejects(&job)?.peekable();
            let batch_of = |reject: &Result<Reject>| {
                reject.as_ref().ok().map(|reject| {
                    (reject.file.clone(), reject.row_number.unwrap_or(0).saturating_sub(1) / BATCH_ROWS)
                })
            };
            let batches = std::iter::from_fn(move || {
                let batch = batch_of(rejects.peek()?);
                let mut batch: Vec<_> =
                    std::iter::from_fn(|| rejects.next_if(|reject| batch_of(reject) == batch))
                        .take(BATCH_ROWS as usize)
                        .collect();
                batch.sort_by_key(|reject| {
                    reject.as_ref().is_ok_and(|reject| reject.category.as_deref() != Some("parsing"))
                });
                Some(batch)
            });
            Ok(batches.flatten().map(|reject| {
                reject.map(|r| {
                    row![
                        r.error,
                        r.file,
                        r.line,
                        r.character,
                        r.byte_offset,
                        r.category,
                        r.code,
                        r.sql_state,
                        r.column_name,
                        r.row_number,
                        r.row_start_line,
                        r.rejected_record
                    ]
                })
            }))
        })
    }

    /// A statement that aborts, and a table that has been cleared, leave no trace in these.
    fn loaded_files(&self) -> Result<Vec<(Job, JobFile)>> {
        let jobs = self.loads()?.into_iter().filter(|job| job.state == JobState::Committed);
        let files = jobs.flat_map(|mut job| {
            std::mem::take(&mut job.files).into_iter().map(move |file| (job.clone(), file))
        });
        Ok(files.filter(|(_, file)| file.status != Status::LoadSkipped).collect())
    }

    pub(super) fn copy_history(&self, name: &str, [start, end]: [Option<String>; 2]) -> Result<Relation> {
        let table = self.catalog.read(TABLE, &mut Script::new("", name).lex()?.all())?.name;
        // Times in this form sort as their text does.
        let to_second = |time: String| format!("{time} 00:00:00").chars().take(19).collect::<String>();
        let (start, end) = (
            start.map(to_second).ok_or_else(|| Error::sql("COPY_HISTORY needs a START_TIME"))?,
            end.map(to_second),
        );
        let files = self.loaded_files()?;
        let files = files.iter().filter(|(job, _)| {
            job.table == table.to_string()
                && job.started >= start
                && end.as_ref().is_none_or(|end| job.started <= *end)
        });
        Ok(fixed(
            COPY_HISTORY,
            files.map(|(job, file)| {
                let (location, name) = file.file.split_at(file.file.rfind('/').map_or(0, |slash| slash + 1));
                let status = super::catalog::sentence_case(&file.status.to_string().replace('_', " "));
                row![
                    name,
                    location,
                    job.started,
                    file.rows_loaded,
                    file.rows_parsed,
                    file.bytes,
                    file.first_error,
                    file.first_error_line,
                    file.first_error_character,
                    file.first_error_column_name,
                    file.rows_rejected,
                    file.error_limit,
                    status,
                    table.database,
                    table.schema,
                    table.object
                ]
            }),
        ))
    }

    fn load_history(&self) -> Result<Relation> {
        Ok(fixed(
            LOAD_HISTORY,
            self.loaded_files()?.iter().map(|(job, file)| {
                let mut parts = job.table.rsplit('.');
                let (name, schema, status) = (
                    parts.next(),
                    parts.next().unwrap_or("PUBLIC"),
                    file.status.to_string().replace('_', " "),
                );
                row![
                    schema,
                    file.file,
                    name,
                    job.started,
                    status,
                    file.rows_loaded,
                    file.rows_parsed,
                    file.first_error,
                    file.first_error_line,
                    file.first_error_character,
                    file.first_error_column_name,
                    file.rows_rejected,
                    file.error_limit
                ]
            }),
        ))
    }

    fn sys_load_history(&self) -> Result<Relation> {
        Ok(fixed(
            SYS_LOAD_HISTORY,
            self.loads()?.iter().map(|job| {
                let (bytes, errors) = job.files.iter().fold((0, 0), |sums, file| {
                    (sums.0 + file.bytes.unwrap_or(0), sums.1 + file.rows_rejected)
                });
                let (status, loaded_bytes) = (
                    if job.files.iter().any(|file| file.status == Status::LoadFailed) {
                        "aborted"
                    } else {
                        "completed"
                    },
                    if job.rows_loaded > 0 { bytes } else { 0 },
                );
                row![
                    job.id,
                    status,
                    job.table.rsplit('.').next(),
                    job.started,
                    job.source,
                    job.rows_loaded,
                    loaded_bytes,
                    job.files.len(),
                    bytes,
                    job.files.len(),
                    bytes,
                    errors
                ]
            }),
        ))
    }

    fn load_errors(&self, columns: &str) -> Result<Relation> {
        let (warehouse, mut jobs) = (self.warehouse.clone(), self.loads()?);
        jobs.retain(|job| !job.causes.is_empty());
        Ok(table(columns, move || {
            let warehouse = warehouse.clone();
            Ok(jobs.clone().into_iter().flat_map(move |job| {
                let (rejects, error) = warehouse
                    .rejects(&job)
                    .map_or_else(|error| (None, Some(Err(error))), |rejects| (Some(rejects), None));
                rejects.into_iter().flatten().chain(error).map(move |reject| {
                    let reject = reject?;
                    let typed = reject.column_type.as_deref().unwrap_or_default();
                    let (name, length) = typed
                        .strip_suffix(')')
                        .and_then(|typed| typed.split_once('('))
                        .unwrap_or((typed, "0"));
                    let line = reject
                        .rejected_record
                        .as_ref()
                        .map(|record| record.to_string().trim_end_matches(['\r', '\n']).to_owned());
                    Ok(row![
                        job.id,
                        job.started,
                        reject.file,
                        reject.line,
                        reject.column_name,
                        name.get(..10).unwrap_or(name),
                        length.replace(',', ", "),
                        reject.character,
                        reject.code,
                        reject.error,
                        line,
                        reject.value
                    ])
                })
            }))
        }))
    }
}
