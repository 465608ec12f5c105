//! `history`: what earlier loads did.

use std::fmt::{self, Display, Formatter};
use std::io;

use indicatif::HumanCount;

use super::args::HistoryArgs;
use super::terminal::write_grid;
use super::terms::Terms;
use super::text::{DOUBTFUL, FAINT, STRONG, counted, printable, tail};
use super::{Exit, Failure, print};
use crate::{Job, JobState, Status, Warehouse};

const MOST_JOBS: usize = 30;
const MOST_FILES: usize = 5;

pub fn run(args: &HistoryArgs) -> Result<Exit, Failure> {
    let warehouse = Warehouse::at(&args.warehouse.folder);
    let mut jobs =
        args.job.map_or_else(|| warehouse.history(), |job| warehouse.job(job.0).map(|job| vec![job]))?;
    jobs.retain(|job| args.table.as_ref().is_none_or(|name| is_for_table(job, name)));
    let most_files = if args.job.is_some() { usize::MAX } else { MOST_FILES };
    print(&if args.json {
        serde_json::to_string(&jobs).map_err(io::Error::from)? + "\n"
    } else {
        History { jobs: &jobs, most_files }.to_string()
    })?;
    Ok(Exit::Loaded)
}

/// `name` may be in any case, and may leave out the database and the schema.
pub fn is_for_table(job: &Job, name: &str) -> bool {
    format!(".{}", job.table.to_lowercase()).ends_with(&format!(".{}", name.to_lowercase()))
}

struct History<'a> {
    jobs: &'a [Job],
    most_files: usize,
}

impl Display for History<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let owed: u64 = self.jobs.iter().map(|job| job.rows_owed).sum();
        let style = if owed > 0 { DOUBTFUL } else { STRONG };
        let loaded = counted(self.jobs.iter().map(|job| job.rows_loaded).sum::<u64>(), "row");
        writeln!(
            f,
            "{style}{} loaded {loaded}, with {} still owed.{style:#}",
            counted(self.jobs.len(), "job"),
            counted(owed, "row")
        )?;
        let (hidden, shown) = self.jobs.split_at(self.jobs.len().saturating_sub(MOST_JOBS));
        let (mut rows, count) = (Vec::new(), |count| HumanCount(count).to_string());
        for job in shown {
            let state = job
                .retry_of
                .map_or(job.state.to_string(), |repaired| format!("{}, retry of {repaired}", job.state));
            let counts = [job.rows_parsed, job.rows_loaded, job.rows_missing, job.rows_owed].map(count);
            rows.push(
                [job.id.to_string(), job.started.replace('T', " "), tail(&job.table, 40), state]
                    .into_iter()
                    .chain(counts)
                    .collect(),
            );
            let mut files: Vec<_> = job.files.iter().collect();
            files.sort_by_key(|file| {
                job.files.len() > self.most_files
                    && matches!(file.status, Status::Loaded | Status::LoadSkipped)
            });
            for file in files.iter().take(self.most_files) {
                let missing =
                    if job.state == JobState::Validated { 0 } else { file.rows_parsed - file.rows_loaded };
                let names = [
                    String::new(),
                    String::new(),
                    format!("  {}", tail(&file.file, 38)),
                    Terms::of(&job.dialect).status(file.status).into(),
                ];
                rows.push(
                    names
                        .into_iter()
                        .chain([file.rows_parsed, file.rows_loaded, missing].map(count))
                        .collect(),
                );
            }
            let more = files.len().checked_sub(self.most_files).filter(|&more| more > 0);
            rows.extend(more.map(|more| {
                vec![String::new(), String::new(), format!("  … and {}", counted(more, "more file"))]
            }));
        }
        write_grid(
            f,
            &["job", "started", "table and files", "status", "parsed", "loaded", "missing", "owed"],
            4,
            rows,
        )?;
        for (id, path) in self.jobs.iter().filter_map(|job| Some((job.id, job.missing_file.as_ref()?))) {
            let path = printable(path);
            writeln!(
                f,
                "{DOUBTFUL}warning:{DOUBTFUL:#} {path} is missing, so the table has lost the rows of job {id}."
            )?;
        }
        if hidden.is_empty() {
            Ok(())
        } else {
            writeln!(f, "  {FAINT}--json has the {} too.{FAINT:#}", counted(hidden.len(), "earlier job"))
        }
    }
}
