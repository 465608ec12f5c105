//! From the arguments of a command that reads files to its report. It prints nothing, and Python
//! goes the same way.

use super::args::{CheckArgs, LoadArgs, Reading, ReadingArgs};
use super::page::PageFile;
use super::text::counted;
use crate::{Check, Dialect, Error, Input, Load, LoadBuilder, Report, Result, Warehouse};

/// A command whose load is known.
pub struct Ready {
    pub command: Reading,
    load: Load,
    inputs: Vec<Input>,
    page: Option<PageFile>,
    repaired_job: Option<u64>,
}

impl Reading {
    pub fn args(&self) -> &CheckArgs {
        match self {
            Self::Check(args) | Self::Infer(args) => args,
            Self::Split(args) => &args.check,
            Self::Convert(args) => &args.check,
            Self::Load(args) => &args.check,
        }
    }

    pub fn inputs(&self) -> Vec<Input> {
        let input = |path: &std::path::PathBuf| {
            if path.as_os_str() == "-" { Input::stdin() } else { Input::path(path) }
        };
        self.args().files.iter().map(input).collect()
    }

    /// Whether rows or rejects go to standard output.
    pub fn takes_stdout(&self) -> bool {
        let outputs = match self {
            Self::Split(args) => [args.good.as_deref(), args.bad.as_deref()],
            Self::Convert(args) => [Some(&*args.out), None],
            _ => [None, None],
        };
        outputs
            .into_iter()
            .chain([self.args().output.rejects.as_deref()])
            .flatten()
            .any(crate::sink::is_stdout)
    }

    /// Reads the SQL, to which `sql` is added. If there is none, the inputs are read for a table,
    /// by runs that `configure` has seen.
    pub fn ready(
        self,
        sql: &[String],
        inputs: Vec<Input>,
        configure: impl Fn(Check<'static>) -> Check<'static>,
    ) -> Result<Ready> {
        let args = self.args();
        let has_sql = !args.load.schema.is_empty() || !sql.is_empty();
        let (mut load, mut repaired_job) = (Load::builder().dialect(args.load.dialect), None);
        if let Self::Load(into) = &self {
            if let Some(job) = into.retry {
                let job = Warehouse::at(&into.warehouse.folder).job(job.0)?;
                load = if has_sql { Load::builder().dialect(job.dialect.parse()?) } else { job.load() };
                repaired_job = Some(job.id);
            } else if into.force && args.load.dialect == Dialect::Snowflake {
                // The other warehouses never pass over a file.
                load = load.with("FORCE = TRUE");
            }
        }
        let load = sql.iter().fold(with_options(load, &args.load), LoadBuilder::sql);
        let page = args.output.report.as_deref().map(PageFile::create).transpose()?;
        let (load, inputs) = if matches!(self, Self::Infer(_)) || !has_sql && repaired_job.is_none() {
            let inferred = load.infer_with(inputs, |check| configure(with_reading(check, &args.reading)))?;
            let load = match &self {
                Self::Load(into) => {
                    Warehouse::at(&into.warehouse.folder).adopt_stored_columns(inferred.load)?
                }
                _ => inferred.load,
            };
            (load, vec![inferred.files])
        } else {
            (load.build()?, inputs)
        };
        Ok(Ready { command: self, load, inputs, page, repaired_job })
    }
}

impl Ready {
    /// A run that would write nothing.
    pub fn check(&self) -> Check<'static> {
        with_reading(self.load.check(self.inputs.clone()), &self.command.args().reading)
    }

    /// Gives that run the command's outputs, and runs it.
    pub fn run(&self, check: Check<'static>) -> Result<Report> {
        let output = &self.command.args().output;
        let mut check = output.rejects.iter().fold(check.survey(self.page.is_some()), Check::rejects_to);
        check.page_path.clone_from(&output.report);
        let report = match &self.command {
            Reading::Check(_) | Reading::Infer(_) => check.run(),
            Reading::Split(args) => check.split(args.good.as_deref(), args.bad.as_deref()),
            Reading::Convert(args) => args
                .format
                .into_iter()
                .fold(check, Check::format)
                .error_columns(args.error_columns)
                .convert(&args.out),
            Reading::Load(args) => self
                .repaired_job
                .into_iter()
                .fold(check, Check::retry)
                .force_retry(args.force)
                .load_into(&Warehouse::at(&args.warehouse.folder)),
        }?;
        if let Some(page) = &self.page {
            page.publish(&report, output.mask).map_err(|error| name_job(&report, &error).unwrap_or(error))?;
        }
        Ok(report)
    }
}

/// Returns `error` with the job that `report` has recorded, if any, so that nobody runs the load again.
pub fn name_job(report: &Report, error: &dyn std::fmt::Display) -> Option<Error> {
    let (job, rows) = (report.job?, report.outputs.iter().find_map(|output| output.rows).unwrap_or(0));
    Some(Error::Warehouse(format!("job {job} has ended and loaded {}, but {error}", counted(rows, "row"))))
}

fn with_options(load: LoadBuilder, args: &LoadArgs) -> LoadBuilder {
    let mut load = load.single_line(args.single_line);
    load = args.schema.iter().fold(load, |load, path| load.sql_file(path));
    load = args.map.iter().fold(load, |load, (prefix, folder)| load.map(prefix, folder));
    load = args.table.iter().fold(load, |load, name| load.table(name));
    load = args.with.iter().fold(load, |load, options| load.with(options));
    load = args.on_error.iter().fold(load, |load, action| load.on_error(action));
    load = args.max_error.iter().fold(load, |load, &errors| load.max_error(errors));
    load = args
        .delimiter
        .iter()
        .fold(load, |load, text| load.delimiter(if text == "tab" { "\t" } else { text }));
    load = args.quote.iter().fold(load, |load, text| load.quote(text));
    load = args.skip_header.iter().fold(load, |load, &lines| load.skip_header(lines));
    load = args.null.iter().fold(load, |load, word| load.null(word));
    args.encoding.iter().fold(load, |load, name| load.encoding(name))
}

fn with_reading<'a>(check: Check<'a>, args: &ReadingArgs) -> Check<'a> {
    let mut check = check.fail_fast(args.fail_fast).mmap(!args.no_mmap).simd(args.simd.unwrap_or_default());
    check = args.rows.iter().fold(check, |check, rows| check.rows(rows.get()));
    check = args.threads.iter().fold(check, |check, threads| check.threads(threads.get()));
    args.chunk_bytes.iter().fold(check, |check, bytes| check.chunk_bytes(bytes.get()))
}
