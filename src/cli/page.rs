//! The report as one web page for whoever made the files. It has no script, and loads nothing.

use std::fmt::{self, Display, Formatter};
use std::io::Write;
use std::path::{Path, PathBuf};

use indicatif::HumanCount;

use super::text::{counted, ends};
use super::verdict;
use crate::sink::Staged;
use crate::{Cause, Error, Example, FileSurvey, Outcome, Report, Status};

const MOST_CAUSES: usize = 50;
const MOST_FILES: usize = 200;
const MOST_PICTURES: usize = 10;
const LONGEST_TEXT: usize = 2000;

/// A page that is yet to be written.
pub struct PageFile(PathBuf);

impl PageFile {
    /// A path that cannot be written should be known before the work is done.
    pub fn create(path: &Path) -> crate::Result<Self> {
        if !path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("html") || ending.eq_ignore_ascii_case("htm"))
        {
            return Err(Error::Usage(format!(
                "{}: the report's name must end in .html",
                crate::cloud::shown(path)
            )));
        }
        Staged::create(path).map(|_| Self(path.into()))
    }

    pub fn publish(&self, report: &Report, mask: bool) -> crate::Result<()> {
        let mut file = Staged::create(&self.0)?;
        file.with(|file| write!(file, "{}", Page { report, mask }))?;
        file.finish()?.publish()
    }
}

/// Text that stays text.
fn safe(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(|line| ends(line, LONGEST_TEXT)).collect();
    html_escape::encode_quoted_attribute(&lines.join("\n")).into()
}

/// Keeps only the form: a letter becomes `x`, and a digit `9`.
fn masked(text: &str) -> String {
    let mask = |c: char| match c {
        '0'..='9' => '9',
        _ if c.is_ascii() && !c.is_alphabetic() || c == '…' || c == '\u{FFFD}' => c,
        _ => 'x',
    };
    text.chars().map(mask).collect()
}

/// A column's own name, out of a spelling such as `"T"["NAME":2]`.
fn column_of(cause: &Cause) -> &str {
    let name = cause.column_name.as_deref().unwrap_or_default();
    let inner = name.split_once("[\"").and_then(|(_, rest)| rest.rsplit_once("\":"));
    inner.map_or(if name.ends_with(']') { "" } else { name }, |(name, _)| name)
}

pub struct Page<'a> {
    pub report: &'a Report,
    pub mask: bool,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.report;
        let class = match report.outcome {
            Outcome::Loaded => "loaded",
            Outcome::Partial => "partial",
            Outcome::Failed => "failed",
        };
        writeln!(
            f,
            r#"<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">"#
        )?;
        writeln!(
            f,
            r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#
        )?;
        writeln!(
            f,
            "<title>Load check: {}</title><style>{}</style></head><body>",
            safe(&report.table),
            include_str!("page.css")
        )?;
        writeln!(f, r#"<h1 class="{class}">{}</h1>"#, safe(&verdict::sentence(report)))?;
        if !report.complete {
            writeln!(f, "<p>Reading stopped early, so the counts are incomplete.</p>")?;
        }
        if let Some(cause) = report.causes.first().filter(|_| report.diagnosis.is_some()) {
            writeln!(f, "<p><strong>{}</strong></p>", safe(&cause.summary))?;
        }
        self.write_causes(f)?;
        self.write_pictures(f)?;
        self.write_examples(f)?;
        self.write_warnings(f)?;
        self.write_files(f)?;
        let (version, dialect) = (env!("CARGO_PKG_VERSION"), report.dialect);
        writeln!(
            f,
            "<footer><small>Checked by loadgate {version}, by the rules of {dialect}.</small></footer></body></html>"
        )
    }
}

impl Page<'_> {
    fn write_causes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let causes = &self.report.causes;
        if causes.is_empty() {
            return Ok(());
        }
        writeln!(
            f,
            r#"<h2>What is wrong</h2><table><tr><th class="count">Rows</th><th>Column</th><th>Fault</th></tr>"#
        )?;
        let (shown, rest) = causes.split_at(causes.len().min(MOST_CAUSES));
        for (index, cause) in shown.iter().enumerate() {
            let count = if is_of_files(cause) {
                counted(cause.count, "file")
            } else {
                HumanCount(cause.count).to_string()
            };
            writeln!(
                f,
                r##"<tr><td class="count"><a href="#cause-{index}">{count}</a></td><td class="column">{}</td><td>{}</td></tr>"##,
                safe(column_of(cause)),
                safe(&cause.summary)
            )?;
        }
        if !rest.is_empty() {
            let count = HumanCount(rest.iter().map(|cause| cause.count).sum());
            writeln!(
                f,
                r#"<tr><td class="count">{count}</td><td></td><td>{}.</td></tr>"#,
                counted(rest.len(), "other fault")
            )?;
        }
        writeln!(f, "</table>")
    }

    fn write_pictures(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut files: Vec<_> = self.report.survey.iter().filter(|file| !file.rejects.is_empty()).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.rejects.iter().sum::<u64>()));
        files.first().map_or(Ok(()), |_| writeln!(f, "<h2>Where the bad rows are</h2>"))?;
        files.iter().take(MOST_PICTURES).try_for_each(|file| write_picture(f, file))
    }

    fn write_examples(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let hidden = if self.mask {
            "<small>Values are hidden: x stands for any letter, and 9 for any digit.</small>"
        } else {
            ""
        };
        self.report.causes.first().map_or(Ok(()), |_| writeln!(f, "<h2>Examples</h2>{hidden}"))?;
        for (index, cause) in self.report.causes.iter().take(MOST_CAUSES).enumerate() {
            let column = Some(column_of(cause))
                .filter(|name| !name.is_empty())
                .map_or_default(|name| format!(", in {}", safe(name)));
            let count = counted(cause.count, if is_of_files(cause) { "file" } else { "row" });
            let words = cause.advice.as_ref().filter(|_| !self.mask).unwrap_or(&cause.summary);
            writeln!(f, r#"<section id="cause-{index}"><h3>{count}{column}</h3><p>{}</p>"#, safe(words))?;
            cause.examples.iter().try_for_each(|example| self.write_example(f, example))?;
            writeln!(f, "</section>")?;
        }
        Ok(())
    }

    fn write_example(&self, f: &mut Formatter<'_>, example: &Example) -> fmt::Result {
        let line = example.line.map_or_default(|line| format!(", line {}", HumanCount(line)));
        let error = if self.mask { String::new() } else { format!(": {}", safe(&ends(&example.error, 240))) };
        writeln!(f, "<small>{}{line}{error}</small>", safe(&example.file))?;
        let (text, fault) = (&example.excerpt, &example.highlight);
        let [before, marked, after] = [&text[..fault.start], &text[fault.clone()], &text[fault.end..]]
            .map(|part| if self.mask { safe(&masked(part)) } else { safe(part) });
        example.line.map_or(Ok(()), |_| writeln!(f, "<pre>{before}<mark>{marked}</mark>{after}</pre>"))
    }

    fn write_warnings(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.report
            .warnings
            .first()
            .map_or(Ok(()), |_| writeln!(f, "<h2>Worth a look, although it loads</h2>"))?;
        let mut shown = self.report.warnings.iter().take(MOST_CAUSES);
        shown.try_for_each(|warning| {
            writeln!(f, "<p>{}</p>", safe(if self.mask { &warning.summary } else { &warning.text }))
        })
    }

    fn write_files(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            r#"<h2>The files</h2><table><tr><th>File and SHA-256</th><th>Result</th><th class="count">Bytes</th><th class="count">Rows</th><th class="count">Bad rows</th></tr>"#
        )?;
        let statuses: std::collections::HashMap<_, _> =
            self.report.files.iter().map(|file| (&file.file, file.status)).collect();
        let mut files: Vec<_> = self.report.survey.iter().collect();
        files.sort_by_key(|file| file.rejects.is_empty());
        for file in files.iter().take(MOST_FILES) {
            let result = match statuses.get(&file.file) {
                Some(Status::LoadFailed) => "not loaded",
                Some(Status::PartiallyLoaded) => "rows missing",
                _ => "whole",
            };
            let (name, hash) = (safe(&file.file), file.sha256.as_deref().unwrap_or("not known of a pipe"));
            let [bytes, rows, bad] = [file.bytes, Some(file.rows), Some(file.rejects.iter().sum())]
                .map(|count| count.map_or_default(|count| HumanCount(count).to_string()));
            writeln!(
                f,
                r#"<tr><td>{name}<br><small><code>{hash}</code></small></td><td>{result}</td><td class="count">{bytes}</td><td class="count">{rows}</td><td class="count">{bad}</td></tr>"#
            )?;
        }
        writeln!(f, "</table>")?;
        let more = files.len().checked_sub(MOST_FILES).filter(|&more| more > 0);
        more.map_or(Ok(()), |more| writeln!(f, "<p>And {}.</p>", counted(more, "more file")))
    }
}

fn is_of_files(cause: &Cause) -> bool {
    cause.examples.first().is_some_and(|example| example.line.is_none())
}

/// A bar for each part of the file. One bad row among millions still shows.
fn write_picture(f: &mut Formatter<'_>, file: &FileSurvey) -> fmt::Result {
    const LEAST_HEIGHT: f64 = 6.0;
    let (parts, most) = (file.rejects.len(), file.rejects.iter().copied().max().unwrap_or(1));
    let scale = if file.rows_in_part > 1 {
        format!(" The tallest bar is {} among {}.", counted(most, "bad row"), HumanCount(file.rows_in_part))
    } else {
        String::new()
    };
    writeln!(f, "<figure><figcaption>{} <small>{scale}</small></figcaption>", safe(&file.file))?;
    writeln!(
        f,
        r#"<svg viewBox="0 0 {parts} 100" preserveAspectRatio="none" role="img" aria-label="Bad rows along the file">"#
    )?;
    for (part, &rejects) in (0..).zip(&file.rejects).filter(|(_, rejects)| **rejects > 0) {
        let (height, first) =
            ((100.0 * rejects as f64 / most as f64).max(LEAST_HEIGHT), part * file.rows_in_part + 1);
        let title = format!(
            "Rows {} to {}: {}",
            HumanCount(first),
            HumanCount(file.rows.min(first + file.rows_in_part - 1)),
            counted(rejects, "bad row")
        );
        writeln!(
            f,
            r#"<rect x="{part}.05" y="{:.1}" width=".9" height="{height:.1}"><title>{title}</title></rect>"#,
            100.0 - height
        )?;
    }
    writeln!(
        f,
        r#"</svg><small class="axis"><span>row 1</span><span>row {}</span></small></figure>"#,
        HumanCount(file.rows)
    )
}
