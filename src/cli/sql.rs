//! `sql`: a script's statements, and the grid or the error of each.

use std::fmt::{self, Display, Formatter};
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::time::Duration;

use super::args::SqlArgs;
use super::check::exit_status;
use super::reading::name_job;
use super::signals::install_handlers;
use super::terminal::write_grid;
use super::text::{BAD, DOUBTFUL, FAINT, counted, head, paragraph, printable};
use super::{Exit, Failure, print, verdict};
use crate::load::read_sql;
use crate::{Grid, Outcome, Session, Warehouse};

const MOST_ROWS: usize = 1000;
const CELL_WIDTH: usize = 200;

pub fn run(args: &SqlArgs) -> Result<Exit, Failure> {
    install_handlers(Duration::ZERO).map_err(Failure::Signals)?;
    let (name, script) = read(args)?;
    let mut session =
        Session::new(args.dialect, Warehouse::at(&args.warehouse.folder))?.delete_files(args.delete_files);
    session = args.map.iter().fold(session, |session, (prefix, folder)| session.map(prefix, folder));
    session = args.threads.iter().fold(session, |session, threads| session.threads(threads.get()));
    if let Some(mebibytes) = args.memory_limit {
        session = session.memory_limit((mebibytes.get() as usize) << 20);
    }
    let (mut outcome, mut has_warnings, mut could_not_run, mut shown) =
        (Outcome::Loaded, false, false, Ok(()));
    let (mut follows_grid, mut last_load) = (false, None);
    session.run(&script, |line, result| {
        shown = if args.json {
            write_json(&result, line)
        } else {
            write_text(&result, &name, line, &mut follows_grid)
        };
        match &result {
            Ok(grid) => {
                last_load = grid.loads().last().cloned().or(last_load.take());
                (outcome, has_warnings) = (
                    outcome.max(grid.outcome()),
                    has_warnings || grid.loads().iter().any(|load| !load.warnings.is_empty()),
                )
            }
            Err(error) if error.is_warehouse_verdict() => outcome = Outcome::Failed,
            Err(_) => could_not_run = true,
        }
        if shown.is_ok() && (result.is_ok() || args.keep_going) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    let with_job =
        |failure| last_load.and_then(|report| name_job(&report, &failure)).map_or(failure, Failure::Check);
    shown.map_err(with_job).map(|()| {
        if could_not_run { Exit::CouldNotRun } else { exit_status(outcome, has_warnings, args.fail_on) }
    })
}

fn read(args: &SqlArgs) -> crate::Result<(String, String)> {
    if let Some(text) = &args.command {
        return Ok(("-c".into(), text.clone()));
    }
    let path = args.script.as_ref().filter(|path| path.as_os_str() != "-");
    let name = path.map_or("-".into(), |path| path.display().to_string());
    let text = match path {
        Some(path) => read_sql(&name, std::fs::File::open(path)),
        None => read_sql(&name, Ok(io::stdin())),
    }?;
    Ok((name, text))
}

fn write_json(result: &crate::Result<Grid>, line: usize) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match result {
        Err(error) => writeln!(out, "{}", serde_json::json!({ "error": error.to_string(), "line": line }))?,
        Ok(grid) => {
            write!(out, "{{\"columns\":{},\"rows\":[", serde_json::json!(grid.columns()))?;
            for (index, row) in grid.rows()?.enumerate() {
                out.write_all(if index > 0 { b"," } else { b"" })?;
                serde_json::to_writer(&mut out, &row?).map_err(io::Error::from)?;
            }
            writeln!(out, "]}}")?;
        }
    }
    Ok(out.flush()?)
}

fn write_text(
    result: &crate::Result<Grid>,
    name: &str,
    line: usize,
    follows_grid: &mut bool,
) -> Result<(), Failure> {
    match result {
        Ok(grid) => {
            let text =
                View { grid, rows: grid.rows()?.take(MOST_ROWS).collect::<Result<_, _>>()? }.to_string();
            if text.is_empty() {
                return Ok(());
            }
            let is_grid = text.starts_with('\n');
            let gap = if std::mem::replace(follows_grid, is_grid) && !is_grid { "\n" } else { "" };
            Ok(print(&format!("{gap}{text}"))?)
        }
        Err(error) => {
            let lines: Vec<_> = error.to_string().lines().map(printable).collect();
            Ok(writeln!(
                anstream::stderr(),
                "\n{BAD}error:{BAD:#} {}:{line}: {}",
                printable(name),
                lines.join("\n")
            )?)
        }
    }
}

struct View<'a> {
    grid: &'a Grid,
    rows: Vec<Vec<Option<String>>>,
}

impl Display for View<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (columns, count) =
            (self.grid.columns().into_iter().map(printable).collect::<Vec<_>>(), self.grid.row_count());
        let cell = |cell: &Option<String>| {
            let text = cell.as_deref().unwrap_or("NULL").trim_end_matches(['\r', '\n']);
            // A lone row, such as a table's SQL, keeps its lines.
            let lines = text.splitn(if count == 1 { MOST_ROWS } else { 1 }, '\n');
            lines.map(|line| head(line, CELL_WIDTH)).collect::<Vec<_>>().join("\n")
        };
        match (&columns[..], &self.rows[..]) {
            ([], _) => {}
            ([only], [row]) if only == "status" => writeln!(f, "{FAINT}{}{FAINT:#}", cell(&row[0]))?,
            (_, []) => writeln!(f, "\n  {FAINT}{}{FAINT:#}\n  (no rows)", columns.join("  "))?,
            _ => {
                let rows = self.rows.iter().map(|row| row.iter().map(cell).collect()).collect();
                write_grid(f, &columns.iter().map(String::as_str).collect::<Vec<_>>(), columns.len(), rows)?;
                let more = count - self.rows.len() as u64;
                if more > 0 {
                    writeln!(f, "  … and {}, which --json has.", counted(more, "more row"))?;
                }
            }
        }
        // What the warehouse would leave unsaid.
        for load in self.grid.loads() {
            load.message
                .iter()
                .filter(|_| columns.is_empty())
                .flat_map(|message| message.lines())
                .try_for_each(|line| writeln!(f, "{}", printable(line)))?;
            if load.outcome != Outcome::Loaded && self.grid.outcome() != Outcome::Loaded {
                writeln!(f, "\n{}", verdict::line(load))?;
            }
            for warning in &load.warnings {
                writeln!(
                    f,
                    "{DOUBTFUL}warning:{DOUBTFUL:#} {}",
                    paragraph(&warning.text, "  ", 100).trim_start()
                )?;
            }
        }
        Ok(())
    }
}
