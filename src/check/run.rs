//! The steps that every way to run a load shares.

use std::collections::HashSet;
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, mem};

use super::Check;
use crate::advice::format::Sniffer;
use crate::advice::{Lab, advise};
use crate::cloud::Url;
use crate::cluster::Checking;
use crate::dialect::{Statement, Tweak};
use crate::engine::evidence::Evidence;
use crate::engine::plan::ErrorLimit;
use crate::engine::segment::{Intake, Route};
use crate::engine::share::Share;
use crate::engine::{Job, Plan};
use crate::route::{OnReject, RejectsFile, Survey};
use crate::sink::Finished;
use crate::source::{Entry, Source};
use crate::{Error, Reject, Report, Result, Status, Warning};

const USUAL_PARCEL_BYTES: usize = 1 << 20;

type AfterCluster<'f> = &'f dyn Fn(&Checking, &Report) -> Result<()>;

/// A check whose files are chosen.
pub(crate) struct Prepared<'a> {
    pub check: Check<'a>,
    intake: Intake,
    pub statement: Arc<Statement>,
    pub entries: Vec<Entry>,
    /// How each file stood before anything was read of it.
    stamps: Vec<(PathBuf, Stamp)>,
    pub warnings: Vec<Warning>,
    /// A file that was opened to be sampled.
    opened: Option<(usize, Source)>,
    /// The files' own bytes say how they are compressed, whatever the SQL does.
    pub detects_compression: bool,
    /// Rejects of files that are not read again, which go to the rejects file after those of this run.
    pub earlier_rejects: Option<Box<dyn Iterator<Item = Result<Reject>> + Send>>,
    /// What a query has made of the files, which stands in for them.
    #[cfg(feature = "sql")]
    transformed: Option<crate::temporary::TemporaryPath>,
}

/// A regular file's device, number, size and time of change.
type Stamp = ((u64, u64), u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some(((file.dev(), file.ino()), file.len(), file.mtime(), file.mtime_nsec()))
}

impl<'a> Check<'a> {
    pub(crate) fn prepare(self, intake: Intake) -> Result<Prepared<'a>> {
        let statement = self.load.statement.clone();
        let mut warnings = statement.warnings.clone();
        let entries = statement.selection.select(&self.inputs, &self.load.request, &mut warnings)?;
        if self.fail_fast && intake != Intake::Rejects {
            return Err(Error::Usage(
                "--fail-fast would leave rows out of the output; use it with check".into(),
            ));
        }
        if self.cluster.is_some() && (intake != Intake::Rejects || statement.transform.is_some()) {
            return Err(Error::Usage(
                "only check and convert run on a cluster, and neither with a SELECT in the COPY".into(),
            ));
        }
        // Routes read a file's pages after the check has let go of it.
        let has_routes = intake != Intake::Rejects
            || self.cluster.is_some()
            || self.bystander.is_some()
            || self.survey
            || self.rejects_path.is_some()
            || self.on_reject.is_some();
        let paths = entries.iter().filter(|_| has_routes).filter_map(Entry::path);
        let stamps = paths.filter_map(|path| Some((path.to_owned(), stamp(path)?))).collect();
        let prepared = Prepared {
            check: self,
            intake,
            statement,
            entries,
            stamps,
            warnings,
            opened: None,
            detects_compression: false,
            earlier_rejects: None,
            #[cfg(feature = "sql")]
            transformed: None,
        };
        prepared.refuse_overwriting(&[]).map(|()| prepared)
    }

    pub(crate) fn interrupted(&self) -> impl Fn() -> bool + use<> {
        let flag = self.interrupt.clone();
        move || flag.as_ref().is_some_and(|flag| flag.load(std::sync::atomic::Ordering::Relaxed))
    }

    pub(crate) fn stops_early(&self) -> bool {
        self.rows.is_some()
    }
}

impl Prepared<'_> {
    /// No output, the rejects included, may be an input or another output.
    pub fn refuse_overwriting(&self, outputs: &[PathBuf]) -> Result<()> {
        let scripts = self.check.load.sql_files.iter().filter_map(|path| stamp(path));
        let inputs: HashSet<_> =
            self.stamps.iter().map(|&(_, stamp)| stamp).chain(scripts).map(|stamp| stamp.0).collect();
        let objects: HashSet<_> = self.entries.iter().filter_map(Entry::url).collect();
        let mut targets = HashSet::new();
        for path in outputs.iter().chain(&self.check.rejects_path).chain(&self.check.page_path) {
            let folder =
                path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let target = path.canonicalize().or_else(|_| {
                folder.canonicalize().map(|folder| folder.join(path.file_name().unwrap_or_default()))
            });
            let role = match stamp(path) {
                Some(stamp) if inputs.contains(&stamp.0) => "an input",
                _ if Url::of(path).is_some_and(|url| objects.contains(&url)) => "an input",
                _ if path != Path::new("/dev/null") && !targets.insert(target.unwrap_or(path.clone())) => {
                    "another output"
                }
                _ => continue,
            };
            return Err(Error::Usage(format!(
                "{} is also {role}; write it somewhere else",
                crate::cloud::shown(path)
            )));
        }
        Ok(())
    }

    /// Infers a missing format from the first file that has data. If the statement has a query, it
    /// is run, and its rows take the place of the files.
    pub fn settle_statement(&mut self) -> Result<()> {
        if !self.check.load.is_adjusted {
            self.resolve_again()?;
        }
        #[cfg(feature = "sql")]
        if self.statement.transform.is_some() {
            let (threads, interrupt) = (self.check.threads, self.check.interrupt.clone());
            let configure = |check: Check<'static>| Check { threads, interrupt: interrupt.clone(), ..check };
            let (statement, folder) = crate::query::with_large_stack(|| {
                crate::query::transform(&self.check.load, &self.statement, &mut self.entries, &configure)
            })?;
            (self.statement, self.transformed) = (statement, Some(folder));
        }
        Ok(())
    }

    fn resolve_again(&mut self) -> Result<()> {
        let (load, mut tweaks) = (&self.check.load, Vec::new());
        let first = self.entries.iter().enumerate().find(|(_, entry)| entry.size != Some(0));
        if let Some((file, entry)) = first.filter(|_| !self.statement.states_format) {
            let sniffer = Sniffer {
                dialect: load.dialect,
                plan: &load.statement.plan,
                given: &load.request.shorthands,
                has_table: true,
            };
            let (source, sniffed) =
                sniffer.open(entry, &self.check.access).map_err(Error::read(&entry.name.in_results))?;
            tweaks = sniffed.tweaks;
            self.warnings.extend(sniffed.warning);
            self.opened = Some((file, source));
        }
        // A default can be the time now.
        if !tweaks.is_empty() || self.intake != Intake::Rejects {
            self.statement = load.dialect.resolve(&load.request, &tweaks)?.into();
        }
        if self.intake == Intake::Every && !self.statement.states_limit {
            tweaks.push(Tweak::OnError("CONTINUE".into()));
            self.statement = load.dialect.resolve(&load.request, &tweaks)?.into();
        }
        Ok(())
    }

    /// Returns the report, and the file of rejects, which is yet to be published.
    pub fn run(
        &mut self,
        routes: &[&dyn Route],
        parcel_bytes: Option<usize>,
    ) -> Result<(Report, Option<Finished>)> {
        self.run_then(routes, parcel_bytes, &|_, _| Ok(()))
    }

    /// The same, with more to do once a cluster has checked the files.
    pub fn run_then(
        &mut self,
        routes: &[&dyn Route],
        parcel_bytes: Option<usize>,
        then: AfterCluster,
    ) -> Result<(Report, Option<Finished>)> {
        let rejects_file = self.check.rejects_path.as_deref().map(RejectsFile::create).transpose()?;
        let (on_reject, survey) = (
            self.check.on_reject.take().map(|callback| OnReject(callback.into())),
            self.check.survey.then(Survey::default),
        );
        let bystander = self.check.bystander.take();
        let own = [
            bystander.as_deref().map(|route| route as &dyn Route),
            rejects_file.as_ref().map(|file| file as &dyn Route),
            on_reject.as_ref().map(|callback| callback as &dyn Route),
            survey.as_ref().map(|survey| survey as &dyn Route),
        ];
        let routes: Vec<_> = routes.iter().copied().chain(own.into_iter().flatten()).collect();
        let format_inferred = self.opened.is_some() || self.check.load.inferred_sql.is_some();
        let (mut report, evidence) = self.scan_then(&routes, parcel_bytes, then)?;
        if let Some((file, rejects)) = rejects_file.as_ref().zip(self.earlier_rejects.take()) {
            file.write_all(rejects)?;
        }
        if let Some(survey) = survey {
            report.survey = survey.finish(&self.entries, &report.files)?;
            self.refuse_changes()?;
        }
        report.warnings.splice(..0, self.warnings.drain(..));
        let (load, statement) = (&self.check.load, &*self.statement);
        advise(
            &Lab {
                load,
                statement,
                entries: &self.entries,
                is_inferred: format_inferred,
                max_advised: self.check.max_advised,
                heads: Default::default(),
            },
            &evidence,
            &mut report,
        );
        let assumes_continue = self.intake == Intake::Every && !load.statement.states_limit;
        let (dialect, table, format, inferred_sql) = (
            load.dialect.name(),
            statement.table.clone(),
            statement.format.clone(),
            load.inferred_sql.clone(),
        );
        Ok((
            Report { dialect, table, format, format_inferred, inferred_sql, assumes_continue, ..report },
            rejects_file.map(RejectsFile::finish).transpose()?,
        ))
    }

    /// The engine's part of a run.
    pub fn scan(&mut self, routes: &[&dyn Route], parcel_bytes: Option<usize>) -> Result<(Report, Evidence)> {
        self.scan_then(routes, parcel_bytes, &|_, _| Ok(()))
    }

    /// Reads the entries at `indexes` again with no error limit, for `route` alone.
    pub fn rescan(&mut self, indexes: &[usize], route: &dyn Route, parcel_bytes: usize) -> Result<()> {
        let selected = indexes.iter().map(|&index| self.entries[index].clone()).collect();
        let mut unlimited = Statement::clone(&self.statement);
        (unlimited.plan.limit, unlimited.plan.fatal) = (ErrorLimit::NONE, &[]);
        let entries = mem::replace(&mut self.entries, selected);
        let statement = mem::replace(&mut self.statement, unlimited.into());
        self.check.on_progress = None;
        let scanned = self.scan(&[route], Some(parcel_bytes));
        (self.entries, self.statement) = (entries, statement);
        scanned.map(drop)
    }

    fn scan_then(
        &mut self,
        routes: &[&dyn Route],
        parcel_bytes: Option<usize>,
        then: AfterCluster,
    ) -> Result<(Report, Evidence)> {
        let (check, statement) = (&self.check, &self.statement);
        let mut plan = Plan {
            row_limit: check.rows.into_iter().chain(statement.plan.row_limit).min(),
            ..statement.plan.clone()
        };
        if self.detects_compression && plan.parquet.is_none() {
            plan.decoding.compression = crate::advice::format::ANY_COMPRESSION;
        }
        let job = Job {
            plan: Arc::new(plan),
            wording: &*statement.wording,
            entries: &self.entries,
            routes,
            intake: if check.cluster.is_some() { Intake::Rejects } else { self.intake },
            share: Share::All,
            // Smaller blocks make smaller parcels, so that small files can put them to the test.
            parcel_bytes: parcel_bytes.unwrap_or(USUAL_PARCEL_BYTES).min(64 * check.access.block_bytes),
            interrupt: check.interrupt.as_deref(),
            access: check.access.clone(),
            threads: check
                .threads
                .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get)),
            simd: check.simd,
            fail_fast: check.fail_fast,
            on_progress: check.on_progress.as_deref(),
        };
        let scanned = match &check.cluster {
            None => job.run(self.opened.take()),
            Some(cluster) => {
                Checking::new(&**cluster, &check.load, statement, &job, self.intake).and_then(|checking| {
                    let (report, evidence) =
                        Job { share: Share::Merging(&checking), ..job }.run(self.opened.take())?;
                    then(&checking, &report).map(|()| (report, evidence))
                })
            }
        };
        self.refuse_changes()?;
        // Ctrl-C also ends the writer of a pipe, and what it has written is then not the whole input.
        if check.interrupted()() { Err(Error::Interrupted) } else { scanned }
    }

    fn refuse_changes(&self) -> Result<()> {
        let changed = self.stamps.iter().find(|(path, then)| stamp(path) != Some(*then));
        changed.map_or(Ok(()), |(path, _)| Err(Error::Changed { name: path.display().to_string() }))
    }

    /// The report with the files that the statement lists.
    pub fn as_listed(&self, mut report: Report) -> Report {
        report.files.retain(|file| !self.statement.lists_failed_only || file.status != Status::Loaded);
        report
    }
}
