//! One job: choosing its files, running it, and committing it.

use std::path::PathBuf;

use super::facts::{Facts, FileFacts};
use super::reconcile::{Fingerprinter, Reconciler, Reconciliation, StagedRows};
use super::repeats::{
    Identity, SkippedFile, identify, pass_over_loaded, refuse_bad_retry, refuse_repeat, warn_of_rows,
};
use super::table::{Table, move_durably};
use super::{Job, JobFile, JobState, Ledger, Outstanding, Warehouse};
use crate::check::Prepared;
use crate::engine::Plan;
use crate::engine::plan::Header;
use crate::engine::rows::Extras;
use crate::engine::segment::{Intake, Route};
use crate::route::{RejectsFile, TypedFile};
use crate::sync::map_in_parallel;
use crate::{Check, Error, FileReport, Output, Report, Result, Status, Warning};

pub const NO_FILES: &str = "Copy executed with 0 files processed.";

impl Check<'_> {
    /// Loads the rows that the warehouse would keep into a local table, as one recorded job.
    ///
    /// The statement commits whole or not at all. The job keeps its rejects, even if it aborts.
    pub fn load_into(self, warehouse: &Warehouse) -> Result<Report> {
        if self.stops_early() {
            return Err(Error::Usage(
                "--rows would load part of a file, and record it as loaded; use it with check or convert"
                    .into(),
            ));
        }
        let (retries, interrupted) = (self.retries, self.interrupted());
        let mut prepared = self.prepare(Intake::Loaded)?;
        let repaired = retries.map(|id| warehouse.open_ledger()?.job(id)).transpose()?;
        let mut ledger = Ledger::open_for_writing(&warehouse.folder)?;
        warehouse.end_dead_sessions()?;
        let name = repaired.as_ref().map_or(&prepared.statement.qualified_table, |job| &job.table).clone();
        let table = Table::new(&warehouse.folder, &name);
        let _lock = table.lock(interrupted)?;
        ledger.end_abandoned_jobs(&name)?;
        warehouse.remove_cleared_files(&ledger, &name, &table)?;

        let earlier = ledger.list_jobs(Some(&name))?;
        let columns = describe_columns(&prepared.statement.plan);
        let has_rows = earlier.iter().any(Job::has_rows);
        if let Some(known) = ledger.columns(&name)?.filter(|known| has_rows && !are_alike(known, &columns)) {
            let source = if prepared.check.load.inferred_sql.is_some() {
                "the files need"
            } else {
                "the SQL gives it"
            };
            return Err(Error::Warehouse(format!(
                "table {name} has the columns ({known}), and {source} ({columns}); load into another table or warehouse"
            )));
        }
        prepared.warnings.extend(warn_of_missing_files(&earlier));

        let retry_of = repaired.map(|job| job.get_root());
        let mut identities = map_in_parallel(&prepared.entries, 1, identify)?;
        let mut skipped = Vec::new();
        if retry_of.is_none() {
            skipped = pass_over_loaded(&mut prepared, &mut identities, &earlier);
            let job_ids: Vec<_> = skipped.iter().map(|file| file.loaded_by).collect();
            let hashes = skipped.iter().map(|file| file.identity.hash.clone()).collect();
            let outstanding = Outstanding::new(warehouse, &earlier, &job_ids).of_files(hashes);
            prepared.earlier_rejects = Some(Box::new(outstanding.rejects()?));
        } else if !prepared.check.forces_retry {
            refuse_repeat(&earlier, &prepared.entries, &identities)?;
        }
        prepared.detects_compression = retry_of.is_some();
        let mut key = prepared.statement.key.clone();
        if key.is_empty() {
            key = ledger.get_key(&name)?;
        }
        prepared.settle_statement()?;
        let id = ledger.start(prepared.check.load.dialect.name(), &name, retry_of)?;
        if table.file(id).exists() {
            ledger.set_state(id, JobState::Interrupted)?;
            return Err(Error::Warehouse(format!(
                "{} exists, and the ledger has no job that wrote it; nothing was loaded",
                table.file(id).display()
            )));
        }
        let mut running =
            Running { warehouse, table, earlier, job: ledger.job(id)?, identities, skipped, columns, key };
        let report = running.finish(prepared, &mut ledger);
        // The next load clears it if this cannot.
        running.table.clear_staging().ok();
        report.map_err(|error| match running.table.file(id).exists() {
            true => Error::Warehouse(format!("job {id} is committed, but {error}")),
            false => error,
        })
    }
}

/// Returns the columns as text that is the same for the same columns.
pub fn describe_columns(plan: &Plan) -> String {
    let columns: Vec<_> =
        plan.columns.iter().map(|column| format!("{} {}", column.name, column.type_name)).collect();
    columns.join(", ")
}

fn warn_of_missing_files(jobs: &[Job]) -> Option<Warning> {
    let mut missing = jobs.iter().filter_map(|job| Some((job.id, job.missing_file.as_ref()?)));
    let (job, path) = missing.next()?;
    let text = format!("{path} is missing, so the table has lost the rows of job {job}.");
    Some(Warning::of_files("table_file_missing", 1 + missing.count() as u64, text))
}

/// A longer VARCHAR is the same column to the files that hold it.
pub fn are_alike(a: &str, b: &str) -> bool {
    let without_lengths = regex::Regex::new(r"(?i)(char|binary|varbyte)\(\d+\)");
    without_lengths.is_ok_and(|lengths| lengths.replace_all(a, "$1") == lengths.replace_all(b, "$1"))
}

struct Running<'w> {
    warehouse: &'w Warehouse,
    table: Table,
    earlier: Vec<Job>,
    job: Job,
    identities: Vec<Option<Identity>>,
    skipped: Vec<SkippedFile>,
    columns: String,
    key: Vec<String>,
}

impl Running<'_> {
    fn finish(&mut self, mut prepared: Prepared, ledger: &mut Ledger) -> Result<Report> {
        let (statement, table, id) = (prepared.statement.clone(), &self.table, self.job.id);
        let with_rows: Vec<_> = self.earlier.iter().filter(|job| job.has_rows()).collect();
        let extras =
            Extras { error_columns: false, earlier_rows: with_rows.iter().map(|job| job.rows_loaded).sum() };
        let with_files: Vec<_> =
            with_rows.iter().map(|job| job.id).filter(|&id| table.file(id).exists()).collect();
        let earlier_schema = with_files.first().map(|&id| table.schema_of(id)).transpose()?;
        let (staged_rows, staged_rejects) =
            (table.staging.join("rows.parquet"), table.staging.join("rejects.jsonl.zst"));
        let rows =
            TypedFile::create_for_table(&staged_rows, &statement.plan, extras, earlier_schema.as_ref())?;
        let (rejects, facts) = (RejectsFile::create(&staged_rejects)?, Facts::new(prepared.entries.len()));
        let routes: [&dyn Route; 3] = [&rejects, &facts, &rows];
        let routes = &routes[..routes.len() - usize::from(statement.is_dry_run)];
        let (mut report, own_rejects) = table.syncing(|| prepared.run(routes, Some(rows.parcel_bytes())))?;

        let (state, loaded) = match report.abort {
            _ if statement.is_dry_run => (JobState::Validated, 0),
            Some(_) => (JobState::Aborted, 0),
            None => (JobState::Committed, report.totals.rows_loaded),
        };
        let (file, written, schema) = rows.finish()?;
        if loaded > 0 {
            if written != loaded {
                return Err(Error::Internal(format!(
                    "{written} rows were written of the {loaded} that load"
                )));
            }
            file.publish()?;
        }
        rejects.finish()?.publish()?;
        self.describe(&mut report, facts.finish(), state);
        self.job.imposed.clone_from(&statement.imposed);
        (self.job.sql, self.job.matches_headers) =
            (statement.restated.clone(), matches!(statement.plan.header, Header::Names { .. }));
        self.job.source = statement.selection.from.as_ref().map(|from| from.spellings[0].clone());
        self.job.state = state;
        self.job.sum_files();

        let mut reconciliation = Reconciliation::default();
        let staged_unloaded = self.stage_unloaded_rows(&mut prepared)?;
        if self.job.tracks_rows() && self.job.rows_parsed > 0 {
            let staged = StagedRows {
                loaded: (loaded > 0).then_some(&staged_rows),
                unloaded: staged_unloaded.as_deref(),
                rejects: &staged_rejects,
            };
            reconciliation = self.reconcile(&prepared, &staged, &mut report)?;
        }
        let widened_copy =
            if loaded > 0 { self.table.stage_widened_copy(&with_files, &schema)? } else { None };
        move_durably(&staged_rejects, &self.warehouse.rejects_path(id))?;
        staged_unloaded.map_or(Ok(()), |path| move_durably(&path, &self.warehouse.get_unloaded_path(id)))?;
        own_rejects.into_iter().try_for_each(|file| file.publish())?;

        if loaded > 0 {
            self.job.state = JobState::Running;
        }
        ledger.record(&self.job, &reconciliation.settlements, &self.columns, &self.key)?;
        if loaded > 0 {
            self.table.commit(id, &staged_rows, widened_copy.as_deref())?;
            // The rows are in, and the next load will record that if this cannot.
            ledger.set_state(id, state).ok();
        }
        report.outputs.push(Output {
            kind: "table",
            path: self.table.folder.display().to_string(),
            rows: (state == JobState::Committed).then_some(loaded),
        });
        Ok(prepared.as_listed(Report { job: Some(id), ..report }))
    }

    /// Writes the good rows of failed files, so that they can be recognized later. Returns their file, if any.
    fn stage_unloaded_rows(&self, prepared: &mut Prepared) -> Result<Option<PathBuf>> {
        let files = &self.job.files;
        let indexes: Vec<_> = (0..files.len()).filter(|&index| files[index].count_kept_rows() > 0).collect();
        if indexes.is_empty() || !self.job.tracks_rows() {
            return Ok(None);
        }
        let path = self.table.staging.join("unloaded.parquet");
        let rows = TypedFile::create_for_table(&path, &prepared.statement.plan, Extras::default(), None)?;
        let written = prepared.rescan(&indexes, &rows, rows.parcel_bytes()).and_then(|()| rows.finish());
        match written {
            Ok((file, row_count, _))
                if row_count == files.iter().map(JobFile::count_kept_rows).sum::<u64>() =>
            {
                file.publish().map(|()| Some(path))
            }
            Err(error @ (Error::Interrupted | Error::Write { .. })) => Err(error),
            // A damaged file, or a value that no column type holds, leaves the rows outstanding and unrecognizable.
            _ => Ok(None),
        }
    }

    /// Identifies the job's rows with those of earlier jobs, and adds the warnings about them to `report`.
    fn reconcile(
        &self,
        prepared: &Prepared,
        staged: &StagedRows,
        report: &mut Report,
    ) -> Result<Reconciliation> {
        let fingerprinter = Fingerprinter::new(&prepared.statement.plan, &self.key);
        let is_forced = prepared.check.forces_retry && self.job.retry_of.is_some();
        let reconciler =
            Reconciler::new(self.warehouse, &self.table, &self.earlier, &self.job, &fingerprinter, is_forced);
        let reconciliation = reconciler.reconcile(staged)?;
        if let Some(root) = self.job.retry_of.filter(|_| !is_forced) {
            refuse_bad_retry(root, &reconciliation)?;
        }
        let mut warnings = warn_of_rows(&self.job, &reconciliation, &fingerprinter.key);
        warnings.retain(|warning| report.warnings.iter().all(|known| known.kind != warning.kind));
        report.warnings.extend(warnings);
        Ok(reconciliation)
    }

    /// Puts the result of each file into the job, and the skipped files into both.
    fn describe(&mut self, report: &mut Report, facts: Vec<FileFacts>, state: JobState) {
        if report.files.is_empty() {
            report.message = Some(NO_FILES.into());
        }
        let skipped = self.skipped.drain(..).map(|SkippedFile { entry, identity, .. }| {
            (skipped_file(entry.name.in_results), Some(identity), FileFacts::default())
        });
        let read = report
            .files
            .drain(..)
            .zip(self.identities.drain(..))
            .zip(facts)
            .map(|((file, identity), facts)| (file, identity, facts));
        for (file, identity, facts) in read.chain(skipped).collect::<Vec<_>>() {
            let bytes = identity.as_ref().map(|identity| identity.bytes);
            let (path, hash) = identity.map(|identity| (identity.path, identity.hash)).unzip();
            self.job.files.push(JobFile {
                file: file.file.clone(),
                status: file.status,
                rows_parsed: file.rows_parsed - facts.blank_rows,
                rows_loaded: if state == JobState::Committed { file.rows_loaded } else { 0 },
                rows_rejected: facts.rejected_rows,
                first_error: file.first_error.clone(),
                first_error_line: file.first_error_line,
                first_error_character: file.first_error_character,
                first_error_column_name: file.first_error_column_name.clone(),
                error_limit: file.error_limit,
                bytes,
                hash,
                opening: facts.opening,
                path,
                header: if facts.rejected_rows > 0 || self.job.files.is_empty() {
                    facts.header
                } else {
                    Vec::new()
                },
            });
            report.files.push(file);
        }
        (self.job.message, self.job.causes) = (report.message.clone(), report.causes.clone());
    }
}

fn skipped_file(file: String) -> FileReport {
    FileReport {
        file,
        status: Status::LoadSkipped,
        rows_parsed: 0,
        rows_loaded: 0,
        error_limit: None,
        errors_seen: 1,
        first_error: Some("File was loaded before.".into()),
        first_error_line: None,
        first_error_character: None,
        first_error_column_name: None,
    }
}
