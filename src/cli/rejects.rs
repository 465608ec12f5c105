//! `rejects`: the outstanding rows of earlier loads.

use std::fmt::{self, Display, Formatter};
use std::path::Path;
use std::time::Duration;

use indicatif::HumanCount;

use super::args::{JobSelection, RejectsArgs};
use super::history::is_for_table;
use super::signals::install_handlers;
use super::terminal::write_causes;
use super::terms::Terms;
use super::text::{FAINT, STRONG, counted, head, printable};
use super::{Exit, Failure, print};
use crate::sink::is_stdout;
use crate::{Error, Job, JobState, Warehouse};

pub fn run(args: &RejectsArgs) -> Result<Exit, Failure> {
    install_handlers(Duration::ZERO).map_err(Failure::Signals)?;
    let warehouse = Warehouse::at(&args.warehouse.folder);
    let jobs = select_jobs(&warehouse, args)?;
    let job_ids: Vec<_> = jobs.iter().map(|job| job.id).collect();
    let outstanding = warehouse
        .outstanding(&job_ids)?
        .include_settled(args.include_settled)
        .on_lines(args.line.iter().copied());
    outstanding.rejects().map(drop)?;
    let reports: Vec<_> =
        args.out.as_deref().into_iter().chain(args.json.then_some(Path::new("-"))).collect();
    reports.iter().try_for_each(|path| outstanding.write_rejects(path))?;
    args.raw.iter().try_for_each(|path| outstanding.write_records(path))?;
    let written_off = args.write_off.then(|| outstanding.write_off()).transpose()?;
    if reports.into_iter().chain(args.raw.as_deref()).any(is_stdout) {
        return Ok(Exit::Loaded);
    }
    print(&match written_off {
        Some(count) => format!("{STRONG}Wrote off {}.{STRONG:#}\n", counted(count, "row")),
        None => {
            let has_records = args.raw.is_some() && outstanding.rejects()?.next().is_some();
            Summary { jobs: &jobs, args, has_records, good_rows: outstanding.count_good_rows() }.to_string()
        }
    })?;
    Ok(Exit::Loaded)
}

fn select_jobs(warehouse: &Warehouse, args: &RejectsArgs) -> crate::Result<Vec<Job>> {
    let mut jobs = warehouse.history()?;
    jobs.retain(|job| args.table.as_ref().is_none_or(|name| is_for_table(job, name)));
    let JobSelection::One(id) = args.job else {
        let has_ended = |job: &Job| !matches!(job.state, JobState::Running | JobState::Interrupted);
        jobs.retain(|job| job.rows_owed > 0 || args.include_settled && has_ended(job));
        return Ok(jobs);
    };
    let job = jobs.into_iter().rfind(|job| id.0.is_none_or(|id| job.id == id));
    job.map(|job| vec![job]).ok_or_else(|| {
        let id = id.0.map_or_default(|id| format!(" {id}"));
        let table = args.table.as_ref().map_or_default(|name| format!(" for table {name}"));
        Error::Warehouse(format!("{} has no job{id}{table}", args.warehouse.folder.display()))
    })
}

struct Summary<'a> {
    jobs: &'a [Job],
    args: &'a RejectsArgs,
    /// The file of `--raw` has a record.
    has_records: bool,
    /// Outstanding rows that have no reject.
    good_rows: u64,
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(last) = self.jobs.last() else { return writeln!(f, "{STRONG}No rows are owed.{STRONG:#}") };
        for job in self.jobs {
            let rejected = counted(job.files.iter().map(|file| file.rows_rejected).sum::<u64>(), "row");
            let (id, parsed, table) = (job.id, HumanCount(job.rows_parsed), head(&job.table, 60));
            write!(f, "{STRONG}Job {id} rejected {rejected} of {parsed} for {table}.{STRONG:#}")?;
            match job.retry_of {
                Some(repaired) => writeln!(f, " It is a retry of job {repaired}."),
                None if job.rows_missing > 0 => {
                    writeln!(f, " It still owes {}.", counted(job.rows_owed, "row"))
                }
                None => writeln!(f),
            }?;
        }
        if let [job] = self.jobs {
            if job.retry_of.is_none() && job.rows_owed < job.rows_missing && !job.causes.is_empty() {
                writeln!(
                    f,
                    "{FAINT}The causes below are those of all its rejects, settled or not.{FAINT:#}"
                )?;
            }
            write_causes(f, &Terms::of(&job.dialect), &job.causes, None)?;
        }
        let shown = |path: &Path| printable(&path.to_string_lossy());
        if let Some(path) = &self.args.out {
            let which = if self.args.include_settled { "" } else { "outstanding " };
            writeln!(f, "\nEvery {which}reject is in {}.", shown(path))?;
        }
        match self.args.raw.as_deref().map(shown) {
            Some(path) if self.good_rows > 0 => writeln!(
                f,
                "\n{path} has only the bad records, and {} did not load either. Mend each file that failed, and load it again.",
                counted(self.good_rows, "good row")
            ),
            Some(path) if !self.has_records => writeln!(f, "\nNo record is outstanding, so {path} has none."),
            Some(path) if self.args.include_settled => writeln!(f, "\nEvery rejected record is in {path}."),
            Some(path) => writeln!(
                f,
                "\nMend the records in {path}, then run: loadgate load --retry {} {path}",
                last.id
            ),
            None if last.causes.is_empty() || self.args.out.is_some() => Ok(()),
            None => writeln!(
                f,
                "\n{FAINT}Add --out rejects.csv for every outstanding reject, or --raw to_mend.csv for the records themselves.{FAINT:#}"
            ),
        }
    }
}
