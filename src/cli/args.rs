//! The command line. Its help text is the short manual.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::{Dialect, FileFormat, Simd};

const CHECK_HELP: &str = "\
Examples:
  loadgate check feed.csv
  loadgate check feed.csv -s load.sql --report for_supplier.html
  loadgate check feeds/ -s table.sql --on-error continue --rejects rejects.jsonl
  loadgate check -s load.sql --map @feeds=./incoming

Exit status:
  0  every row loads
  1  the load fails: the statement aborts, or a file is LOAD_FAILED
  2  loadgate could not run: usage, bad SQL or I/O
  3  the warehouse would report success with rows missing
  4  warnings only, under --fail-on warning";

/// Rehearse a warehouse bulk load offline: the exact verdict on every row, before the load runs.
#[derive(Parser)]
#[command(name = "loadgate", bin_name = "loadgate", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Reading(Box<Reading>),
    /// Run a load script against local files and the local warehouse
    #[command(
        after_help = "Examples:\n  loadgate sql nightly.sql --map s3://feeds/=./incoming\n  loadgate sql -c 'SELECT count(*) FROM orders'"
    )]
    Sql(SqlArgs),
    /// Show the rejects of an earlier load, or write them out to be mended
    Rejects(RejectsArgs),
    /// List earlier loads, and the rows that they still owe
    History(HistoryArgs),
    /// Print the script that makes a shell complete these commands
    #[command(
        after_help = "Example:\n  loadgate completions bash > ~/.local/share/bash-completion/completions/loadgate"
    )]
    Completions { shell: clap_complete::Shell },
}

/// The commands that read files.
#[derive(Subcommand)]
pub enum Reading {
    /// Say what the warehouse would do with these files, and load nothing
    #[command(after_help = CHECK_HELP)]
    Check(CheckArgs),
    /// Write the good records and the bad ones to two places, byte for byte
    #[command(
        after_help = "Example:\n  loadgate split feed.csv -s load.sql --good clean.csv.gz --bad to_mend.csv"
    )]
    Split(SplitArgs),
    /// Write the rows that the warehouse would keep, typed, as Parquet, Arrow, JSON lines or CSV
    #[command(
        after_help = "Examples:\n  loadgate convert feed.csv -s load.sql --out feed.parquet\n  loadgate convert feed.csv -s load.sql --out - --error-columns | jq ."
    )]
    Convert(ConvertArgs),
    /// Load into a table in a local folder, as a recorded job
    #[command(
        after_help = "Examples:\n  loadgate load feed.csv -s load.sql --on-error continue --rejects rejects.csv\n  loadgate load --retry last mended.csv"
    )]
    Load(LoadIntoArgs),
    /// Print a CREATE TABLE and a format under which the files load whole, with no value changed
    #[command(after_help = "Example:\n  loadgate infer feed.csv --dialect redshift > load.sql")]
    Infer(CheckArgs),
}

#[derive(Args)]
pub struct CheckArgs {
    /// Files, folders, globs, s3:// objects or prefixes, or - for standard input. They replace the COPY's FROM
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub load: LoadArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Args)]
pub struct SplitArgs {
    /// A file for the good records, compressed if it ends in .gz, .zst, .bz2 or .lz4; or a folder/
    /// with a file for each input
    #[arg(long, value_name = "PATH", required_unless_present = "bad")]
    pub good: Option<PathBuf>,
    /// The same for the bad records
    #[arg(long, value_name = "PATH")]
    pub bad: Option<PathBuf>,
    #[command(flatten)]
    pub check: CheckArgs,
}

#[derive(Args)]
pub struct ConvertArgs {
    /// A .parquet, .arrow, .jsonl or .csv file, or - for standard output
    #[arg(short, long, value_name = "PATH", default_value = "-")]
    pub out: PathBuf,
    /// parquet, arrow, jsonl or csv [default: by the name's ending, and jsonl for standard output]
    #[arg(long)]
    pub format: Option<FileFormat>,
    /// Keep bad records too, and add __mo_file_line, __mo_error_message and __mo_error_text
    #[arg(long)]
    pub error_columns: bool,
    #[command(flatten)]
    pub check: CheckArgs,
}

#[derive(Args)]
pub struct LoadIntoArgs {
    #[command(flatten)]
    pub warehouse: WarehouseArg,
    /// Load a file again although it was loaded before, or a retry although it repeats rows
    #[arg(long)]
    pub force: bool,
    /// The files mend rejects of this job, or of the last one. Its SQL is used unless -s is given
    #[arg(long, value_name = "JOB")]
    pub retry: Option<JobId>,
    #[command(flatten)]
    pub check: CheckArgs,
}

#[derive(Args)]
pub struct SqlArgs {
    /// The script [default: standard input]
    #[arg(value_name = "SCRIPT")]
    pub script: Option<PathBuf>,
    /// The statements themselves
    #[arg(short, long, value_name = "TEXT", conflicts_with = "script", allow_hyphen_values = true)]
    pub command: Option<String>,
    /// The warehouse whose SQL it is: snowflake, redshift or matrixone
    #[arg(long, env = "LOADGATE_DIALECT", default_value_t)]
    pub dialect: Dialect,
    #[command(flatten)]
    pub warehouse: WarehouseArg,
    /// Read and write a @stage or s3:// prefix in a local folder (repeatable)
    #[arg(long, value_name = "URL=DIR", value_parser = parse_map)]
    pub map: Vec<(String, PathBuf)>,
    /// Print a line of JSON for each statement
    #[arg(long)]
    pub json: bool,
    /// Let PURGE and REMOVE delete the files of a mapped directory
    #[arg(long)]
    pub delete_files: bool,
    /// Go on after a statement that fails
    #[arg(long)]
    pub keep_going: bool,
    /// The mildest outcome of a load that exits non-zero
    #[arg(long, value_name = "OUTCOME", value_enum, default_value_t = FailOn::Partial)]
    pub fail_on: FailOn,
    /// Memory for a query's sorts, joins and groups, past which they spill to disk [default: 128]
    #[arg(long, value_name = "MIB")]
    pub memory_limit: Option<NonZero<u32>>,
    /// Threads to read files with [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
}

#[derive(Args)]
pub struct RejectsArgs {
    #[command(flatten)]
    pub warehouse: WarehouseArg,
    /// The job's id, last, or all for every job that owes rows
    #[arg(long, value_name = "JOB", default_value = "last")]
    pub job: JobSelection,
    /// Only the jobs of this table
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// Only the reject whose record starts on this line (repeatable)
    #[arg(long, value_name = "N")]
    pub line: Vec<u64>,
    /// Also take the rejects that have since been loaded or written off
    #[arg(long)]
    pub include_settled: bool,
    /// Record that the outstanding rows will not be loaded, so that they are no longer owed
    #[arg(long, conflicts_with = "include_settled")]
    pub write_off: bool,
    /// Write every outstanding reject, with its reason, to a .jsonl, .csv or .parquet file
    #[arg(short, long, value_name = "PATH", visible_alias = "rejects")]
    pub out: Option<PathBuf>,
    /// Write the outstanding records as they were, under their header; - for standard output
    #[arg(long, value_name = "PATH", visible_alias = "bad")]
    pub raw: Option<PathBuf>,
    /// Print every outstanding reject as a line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct HistoryArgs {
    #[command(flatten)]
    pub warehouse: WarehouseArg,
    /// Only the jobs of this table
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// Only this job, with all its files
    #[arg(long, value_name = "JOB")]
    pub job: Option<JobId>,
    /// Print the jobs as one JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct WarehouseArg {
    /// The folder of the local warehouse
    #[arg(long = "warehouse", value_name = "DIR", env = "LOADGATE_WAREHOUSE", default_value = "warehouse")]
    pub folder: PathBuf,
}

#[derive(Clone, Copy)]
pub enum JobSelection {
    One(JobId),
    All,
}

impl std::str::FromStr for JobSelection {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        text.parse().map(Self::One).or(Err("expected a job's number, last or all"))
    }
}

/// `None` for the last job.
#[derive(Clone, Copy)]
pub struct JobId(pub Option<u64>);

impl std::str::FromStr for JobId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_last = text.trim_start_matches('_').eq_ignore_ascii_case("last");
        if is_last {
            Ok(Self(None))
        } else {
            text.parse().map(|id| Self(Some(id))).map_err(|_| "expected a job's number, or last")
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "The load")]
pub struct LoadArgs {
    /// SQL file with the table and, if you have them, a file format, a stage and a COPY
    /// (repeatable). Given only a table, the format is inferred; given no SQL, the table is too
    #[arg(short, long, value_name = "PATH")]
    pub schema: Vec<PathBuf>,
    /// The table to load, where the SQL has several; or the name for an inferred one
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// The warehouse whose rules apply: snowflake, redshift or matrixone
    #[arg(long, env = "LOADGATE_DIALECT", default_value_t)]
    pub dialect: Dialect,
    /// Format and copy options as typed in that dialect, such as "SKIP_HEADER=1 TRIM_SPACE=TRUE".
    /// Each overrides the SQL file's (repeatable)
    #[arg(long, value_name = "TEXT")]
    pub with: Vec<String>,
    /// What a bad row does: abort_statement, continue, skip_file, skip_file_N or skip_file_N%
    #[arg(long, value_name = "ACTION")]
    pub on_error: Option<String>,
    /// Fail once the errors reach N
    #[arg(long, value_name = "N", conflicts_with = "on_error")]
    pub max_error: Option<u64>,
    /// What separates fields; \t for a tab
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub delimiter: Option<String>,
    /// What may enclose a field; none if nothing does
    #[arg(long, value_name = "CHAR")]
    pub quote: Option<String>,
    /// Lines to skip at the start of each file
    #[arg(long, value_name = "N")]
    pub skip_header: Option<u64>,
    /// A value that means NULL (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Vec<String>,
    /// The files' character encoding
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// Keep each record to one line, so that an unclosed quote costs only its own
    #[arg(long)]
    pub single_line: bool,
    /// Read a @stage or s3:// prefix of the SQL from a local folder (repeatable)
    #[arg(long, value_name = "URL=DIR", value_parser = parse_map)]
    pub map: Vec<(String, PathBuf)>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write every rejected row, with its reason, to a .jsonl, .csv or .parquet file
    #[arg(long, value_name = "PATH")]
    pub rejects: Option<PathBuf>,
    /// Write the report as one web page, to send to whoever made the files
    #[arg(long, value_name = "PATH.html")]
    pub report: Option<PathBuf>,
    /// Hide the files' values in that page
    #[arg(long, requires = "report")]
    pub mask: bool,
    /// Print the report as one JSON object
    #[arg(long)]
    pub json: bool,
    /// The mildest outcome that exits non-zero
    #[arg(long, value_name = "OUTCOME", value_enum, default_value_t = FailOn::Partial)]
    pub fail_on: FailOn,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadingArgs {
    /// Stop once the verdict is certain
    #[arg(long)]
    pub fail_fast: bool,
    /// Read only N rows
    #[arg(long, value_name = "N")]
    pub rows: Option<NonZero<u64>>,
    /// Threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
    /// Read files instead of mapping them into memory
    #[arg(long)]
    pub no_mmap: bool,
    #[arg(long, hide = true)]
    pub chunk_bytes: Option<NonZero<usize>>,
    #[arg(long, env = "LOADGATE_SIMD", hide = true)]
    pub simd: Option<Simd>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Failed,
    Partial,
    Warning,
}

/// A partitioned path, such as `day=1/`, may stand on either side. The split is at the `=` that
/// has a folder after it.
fn parse_map(text: &str) -> Result<(String, PathBuf), &'static str> {
    let splits =
        || text.match_indices('=').map(|(at, _)| (text[..at].to_owned(), PathBuf::from(&text[at + 1..])));
    splits()
        .find(|(_, folder)| folder.is_dir())
        .or(splits().next_back())
        .ok_or("expected URL=DIR, such as @feeds=./incoming")
}
