//! The first line of the terminal report: the verdict, in words.

use indicatif::HumanCount;

use super::text::{BAD, DOUBTFUL, GOOD, STRONG, counted, head};
use crate::{Outcome, Report, Totals};

pub fn line(report: &Report) -> String {
    let (style, label) = match report.outcome {
        Outcome::Loaded => (GOOD, "LOADED"),
        Outcome::Partial => (DOUBTFUL, "PARTIAL"),
        Outcome::Failed => (BAD, "FAILED"),
    };
    format!("{style}{label}{style:#}  {STRONG}{}{STRONG:#}", sentence(report))
}

pub fn sentence(report: &Report) -> String {
    let Totals { files, files_failed, rows, rows_loaded, rows_rejected, .. } = report.totals;
    let table = head(&report.table, 60);
    let read =
        if report.complete { counted(rows, "row") } else { format!("the first {}", counted(rows, "row")) };
    let missing = format!("{} of {read}{}", HumanCount(rows - rows_loaded), share(rows - rows_loaded, rows));
    // A job that only validates has not loaded anything either.
    let has_run = report.job.is_some()
        && (report.abort.is_some() || report.outputs.iter().any(|output| output.rows.is_some()));
    let tense = |would: &'static str, did: &'static str| if has_run { did } else { would };
    let (load, fail) = (tense("would load", "loaded"), tense("would fail", "failed"));
    let be_missing =
        tense("would be missing", if rows - rows_loaded == 1 { "is missing" } else { "are missing" });
    match report.outcome {
        Outcome::Loaded if rows == 0 => format!("There are no rows to load into {table}."),
        Outcome::Loaded if rows == 1 && report.complete => format!("The one row {load} into {table}."),
        Outcome::Loaded if report.complete => format!("All {read} {load} into {table}."),
        Outcome::Loaded => format!("All of {read} {load} into {table}."),
        Outcome::Partial => format!(
            "{missing} {be_missing} from {table}{}.",
            if report.assumes_continue { "" } else { tense(", and the load would report success", "") }
        ),
        Outcome::Failed if report.abort.is_some() => {
            let aborted =
                tense("The load would abort, and no row would reach", "The load aborted, and no row reached");
            match rows_rejected {
                0 => format!("{aborted} {table}."),
                bad => format!(
                    "{aborted} {table}: {} of {read} {} bad.",
                    HumanCount(bad),
                    if bad == 1 { "is" } else { "are" }
                ),
            }
        }
        Outcome::Failed => {
            let which = if files == 1 {
                "The file".into()
            } else {
                format!("{} of {}", HumanCount(files_failed), counted(files, "file"))
            };
            if rows == rows_loaded {
                format!("{which} {fail} to load into {table}.")
            } else {
                format!("{which} {fail}: {missing} {be_missing} from {table}.")
            }
        }
    }
}

/// A percentage that never rounds to none or all, unless it is.
fn share(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        _ if part == whole => String::new(),
        ..0.1 => " (under 0.1%)".into(),
        99.9.. => " (over 99.9%)".into(),
        percent => format!(" ({}%)", format!("{percent:.1}").trim_end_matches(".0")),
    }
}
