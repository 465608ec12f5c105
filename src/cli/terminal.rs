//! The report for a terminal: the verdict, the files, then the errors by cause. Its length is
//! bounded, however many files and errors there are.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;
use unicode_width::UnicodeWidthStr;

use super::terms::Terms;
use super::text::{BAD, DOUBTFUL, FAINT, HELPFUL, STRONG, counted, ends, head, paragraph, printable, tail};
use super::verdict;
use crate::{Cause, Example, FileReport, Output, Report, Status};

const MOST_FILES: usize = 10;
const MOST_CAUSES: usize = 6;
const MOST_WARNINGS: usize = 8;
const MOST_SQL_LINES: usize = 30;
const PROSE_WIDTH: usize = 100;
const EXCERPT_WIDTH: usize = 88;
const MESSAGE_WIDTH: usize = 240;
const NAME_WIDTH: usize = 48;

pub struct View<'a> {
    pub report: &'a Report,
    pub rejects_file: Option<&'a Path>,
    pub page: Option<&'a Path>,
}

impl Display for View<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.report;
        writeln!(f, "{}", verdict::line(report))?;
        if !report.complete {
            writeln!(f, "{DOUBTFUL}Reading stopped early, so the counts are incomplete.{DOUBTFUL:#}")?;
        }
        if let Some(diagnosis) = &report.diagnosis {
            writeln!(f, "\n{STRONG}{}{STRONG:#}", paragraph(diagnosis, "", PROSE_WIDTH))?;
        }
        let terms = Terms::of(report.dialect);
        write_files(f, &terms, &report.files)?;
        write_causes(f, &terms, &report.causes, report.diagnosis.as_deref())?;
        for warning in report
            .warnings
            .iter()
            .filter(|warning| report.diagnosis.as_ref() != Some(&warning.text))
            .take(MOST_WARNINGS)
        {
            let text = paragraph(&format!("warning: {}", warning.text), "  ", PROSE_WIDTH);
            writeln!(
                f,
                "\n{DOUBTFUL}warning:{DOUBTFUL:#}{}",
                text.trim_start().trim_start_matches("warning:")
            )?;
        }
        if report.warnings.len() > MOST_WARNINGS {
            writeln!(
                f,
                "\n… and {}, which --json has.",
                counted((report.warnings.len() - MOST_WARNINGS) as u64, "more warning")
            )?;
        }
        write_message(f, report)?;
        write_inferred(f, report)?;
        let outputs = report.outputs.iter().filter(|output| output.path != "-" || output.rows.is_none());
        let mut lines: Vec<_> = outputs.map(|output| output_line(output, report.job)).collect();
        lines.extend(match (self.rejects_file, report.job) {
            _ if report.causes.is_empty() => None,
            (Some(path), _) => Some(format!("Every reject is in {}.", printable(&path.to_string_lossy()))),
            (None, Some(job)) => {
                Some(format!("{FAINT}The job keeps its rejects: loadgate rejects --job {job}{FAINT:#}"))
            }
            (None, None) => Some(format!(
                "{FAINT}Add --rejects rejects.jsonl to get every rejected row with its reason.{FAINT:#}"
            )),
        });
        lines.extend(
            self.page.map(|path| format!("The page to pass on is {}.", printable(&path.to_string_lossy()))),
        );
        if lines.is_empty() { Ok(()) } else { writeln!(f, "\n{}", lines.join("\n")) }
    }
}

fn output_line(output: &Output, job: Option<u64>) -> String {
    let path = printable(&output.path);
    match (output.rows, job, output.kind) {
        (Some(rows), Some(job), _) => format!("Job {job} added {} to {path}.", counted(rows, "row")),
        (None, Some(job), _) => format!("Job {job} left {path} as it was."),
        (Some(rows), _, "rows") => format!("Wrote {} to {path}.", counted(rows, "row")),
        (Some(rows), _, kind) => format!("Wrote {} to {path}.", counted(rows, &format!("{kind} record"))),
        (None, ..) if path == "-" => "No row was written.".into(),
        (None, ..) => format!("No row was written: {path} is as it was."),
    }
}

fn write_inferred(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(sql) = &report.inferred_sql else {
        let heading = "The SQL states no format. This one was inferred; paste it into the SQL:";
        return if report.format_inferred {
            writeln!(f, "\n{heading}\n  {}", printable(&report.format))
        } else {
            Ok(())
        };
    };
    let mut lines: Vec<_> = sql.lines().filter(|line| !line.is_empty()).map(printable).collect();
    if lines.len() > MOST_SQL_LINES {
        let hidden = MOST_SQL_LINES - 5..lines.len() - 3;
        lines.splice(hidden.clone(), [format!("  … {} more lines", hidden.len())]);
    }
    writeln!(
        f,
        "\nNo SQL was given, so this was inferred. loadgate infer prints it, to save and edit:\n  {}",
        lines.join("\n  ")
    )
}

/// Causes that have the `diagnosis` as their advice are shown once, without it.
pub fn write_causes(
    f: &mut Formatter<'_>,
    terms: &Terms,
    causes: &[Cause],
    diagnosis: Option<&str>,
) -> fmt::Result {
    let is_diagnosed = |cause: &Cause| diagnosis.is_some() && cause.advice.as_deref() == diagnosis;
    let (mut shown, mut rest): (Vec<_>, Vec<_>) =
        causes.iter().enumerate().partition(|(index, cause)| *index == 0 || !is_diagnosed(cause));
    rest.extend(shown.split_off(shown.len().min(MOST_CAUSES)));
    for (_, cause) in shown {
        write_cause(f, terms, cause)?;
        let advice =
            cause.advice.iter().filter(|_| !is_diagnosed(cause)).flat_map(|advice| advice.lines().take(3));
        advice.into_iter().try_for_each(|advice| {
            writeln!(f, "{HELPFUL}{}{HELPFUL:#}", paragraph(advice, "  ", PROSE_WIDTH))
        })?;
    }
    if rest.is_empty() {
        return Ok(());
    }
    writeln!(
        f,
        "\n… and {} with {}.",
        counted(rest.iter().map(|(_, cause)| cause.count).sum::<u64>(), "row"),
        counted(rest.len(), "other cause")
    )
}

/// The columns after the first `words` hold numbers. With no rows, there is no grid.
pub fn write_grid(
    f: &mut Formatter<'_>,
    headings: &[&str],
    words: usize,
    rows: Vec<Vec<String>>,
) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let mut grid = Table::new();
    grid.load_style(presets::NOTHING).set_header(headings).add_rows(rows);
    grid.column_iter_mut().skip(words).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    grid.lines().enumerate().try_for_each(|(number, line)| {
        let line = line.trim_end();
        if number == 0 { writeln!(f, "\n {FAINT}{line}{FAINT:#}") } else { writeln!(f, " {line}") }
    })
}

fn write_files(f: &mut Formatter<'_>, terms: &Terms, files: &[FileReport]) -> fmt::Result {
    let mut shown: Vec<_> = files.iter().collect();
    if shown.len() > MOST_FILES {
        shown.sort_by_key(|file| (file.errors_seen == 0, file.status != Status::LoadFailed));
    }
    let hidden = shown.split_off(shown.len().min(MOST_FILES));
    let row = |file: &FileReport| {
        let counts =
            [Some(file.rows_parsed), Some(file.rows_loaded), file.error_limit, Some(file.errors_seen)];
        let counts = counts.map(|count| count.map_or("-".into(), |count| HumanCount(count).to_string()));
        let cells =
            [tail(&file.file, NAME_WIDTH), terms.status(file.status).into()].into_iter().chain(counts);
        cells.zip(terms.grid).filter(|(_, heading)| !heading.is_empty()).map(|(cell, _)| cell).collect()
    };
    let headings: Vec<_> = terms.grid.into_iter().filter(|heading| !heading.is_empty()).collect();
    write_grid(f, &headings, 2, shown.into_iter().map(row).collect())?;
    if !hidden.is_empty() {
        let with_errors = HumanCount(hidden.iter().filter(|file| file.errors_seen > 0).count() as u64);
        writeln!(f, "  … and {}, {with_errors} with errors", counted(hidden.len(), "more file"))?;
    }
    Ok(())
}

fn write_cause(f: &mut Formatter<'_>, terms: &Terms, cause: &Cause) -> fmt::Result {
    let Some(example) = cause.examples.first() else { return Ok(()) };
    let count = counted(cause.count, if example.line.is_some() { "row" } else { "file" });
    writeln!(f, "\n{BAD}{count}:{BAD:#} {STRONG}{}{STRONG:#}", ends(&example.error, MESSAGE_WIDTH))?;
    let place = |example: &Example| {
        let file = tail(&example.file, NAME_WIDTH);
        example.line.map_or(file.clone(), |line| format!("{file}:{line}"))
    };
    let details = [
        Some(place(example)),
        cause.column_name.as_ref().map(|column| format!("{} {}", terms.column, ends(column, 2 * NAME_WIDTH))),
        cause.code.map(|code| format!("{} {code}", terms.code)),
    ];
    writeln!(f, "  {FAINT}{}{FAINT:#}", details.into_iter().flatten().collect::<Vec<_>>().join(", "))?;
    if let Some(line) = example.line {
        write_excerpt(f, line, example)?;
    }
    let place = |other: &Example| {
        other
            .line
            .filter(|_| other.file == example.file)
            .map_or_else(|| place(other), |line| format!("line {line}"))
    };
    let others = cause.examples[1..].iter().map(|other| match &other.value {
        Some(value) if other.value != example.value => format!("{} '{}'", place(other), head(value, 24)),
        _ => place(other),
    });
    let others: Vec<_> = others.collect();
    if !others.is_empty() {
        let more = if cause.count > cause.examples.len() as u64 { ", …" } else { "" };
        writeln!(f, "  {FAINT}also {}{more}{FAINT:#}", others.join(", "))?;
    }
    Ok(())
}

/// The line, cut to fit, with carets under the fault.
fn write_excerpt(f: &mut Formatter<'_>, line: u64, example: &Example) -> fmt::Result {
    let (text, fault) = (&example.excerpt, &example.highlight);
    let marked = head(&text[fault.clone()], EXCERPT_WIDTH / 2);
    let room = EXCERPT_WIDTH.saturating_sub(marked.width());
    let before = tail(&text[..fault.start], room - printable(&text[fault.end..]).width().min(room / 3));
    let after = head(&text[fault.end..], room.saturating_sub(before.width()));
    let number = line.to_string();
    writeln!(f, "  {FAINT}{number} |{FAINT:#} {before}{marked}{after}")?;
    let (gutter, indent, carets) =
        (" ".repeat(number.len()), " ".repeat(before.width()), "^".repeat(marked.width().max(1)));
    writeln!(f, "  {FAINT}{gutter} |{FAINT:#} {indent}{BAD}{carets}{BAD:#}")
}

/// The warehouse's own text. Its line breaks are kept, but not those of a value inside it.
fn write_message(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Some(message) = &report.message else { return Ok(()) };
    let quoted = report.abort.iter().flat_map(|abort| [&abort.error, &abort.file]);
    let message =
        quoted.fold(message.clone(), |message, text| message.replace(text, &ends(text, MESSAGE_WIDTH)));
    writeln!(f, "\nThe warehouse would say:")?;
    message.lines().take(8).try_for_each(|line| writeln!(f, "  {}", ends(line, 2 * MESSAGE_WIDTH)))
}
